/* A frame is a set of named, typed, shaped arrays: a point cloud, a voxel grid, a network's input,
 * or a camera's motion. */
#pragma once

#include "common/camera/rig.h"
#include "common/memory/array.h"
#include "common/memory/memory.h"
#include "kernels/core/grid.h"
#include "kernels/core/types.h"

G_BEGIN_DECLS

#define GST_DEPTH_MAX_ARRAYS 64
#define GST_DEPTH_MAX_NAMED_COUNTERS 8
/* This limit covers the named counters, and those that an element keeps for its statistics. */
#define GST_DEPTH_MAX_COUNTERS 4096
#define GST_DEPTH_COUNTERS_BYTES (GST_DEPTH_MAX_COUNTERS * sizeof (guint32))
typedef enum {
  GST_DEPTH_POINTS,
  GST_DEPTH_GRID,
  GST_DEPTH_TENSORS,
  GST_DEPTH_MOTION, /* see motionframe.h */
  GST_DEPTH_N_FRAME_KINDS
} GstDepthFrameKind;

typedef struct {
  GstDepthFrameKind kind;

  /* These fields describe the frame's geometry. */
  GstDepthRig *cameras; /* the cameras that saw it, or null; owned */
  guint width, height;  /* of motion, or of a cloud with a row for each pixel; else 0 */
  DkGrid grid;          /* of a voxel grid */
  gdouble origin[3];    /* the place in the world that positions are relative to */

  const gchar *counter_names[GST_DEPTH_MAX_NAMED_COUNTERS]; /* static strings */
  guint n_counters;
  guint32 *counters; /* beside the arrays; NULL in a frame that came in the plain form */

  guint n_arrays;
  GstDepthArray arrays[GST_DEPTH_MAX_ARRAYS + 1]; /* the last takes any overflow */
} GstDepthFrame;

/* @cameras may be NULL. */
void gst_depth_frame_init (GstDepthFrame *frame, GstDepthFrameKind kind, GstDepthRig *cameras);
/* Starts a voxel grid, and returns the array of its values. */
GstDepthArray *gst_depth_frame_init_grid (GstDepthFrame *frame, const DkGrid *grid,
                                          GstDepthRig *cameras);
void gst_depth_frame_copy (GstDepthFrame *to, const GstDepthFrame *from);
void gst_depth_frame_clear (GstDepthFrame *frame);

/* Returns the new counter's index. */
gint gst_depth_frame_add_counter (GstDepthFrame *frame, const gchar *name);
/* Adds an array of shape [@rows], or [@rows, @width] if @width isn't 0. A frame with too many
 * arrays is refused when it is written. */
GstDepthArray *gst_depth_frame_add (GstDepthFrame *frame, const gchar *name, DkType type,
                                    guint rows, guint width, gint counter);
/* Adds an array like @model, but with this number of @rows. */
GstDepthArray *gst_depth_frame_add_like (GstDepthFrame *frame, const GstDepthArray *model,
                                         guint rows, gint counter);
const GstDepthArray *gst_depth_frame_find (const GstDepthFrame *frame, const gchar *name);
DkRows gst_depth_frame_rows (const GstDepthFrame *frame, const GstDepthArray *array);
/* Makes every shape exact, from the counters' values. */
void gst_depth_frame_trim (GstDepthFrame *frame, const guint32 *counts);

gboolean gst_depth_frame_has_origin (const GstDepthFrame *frame);

/* A resident frame's memory begins with its counters. The pointers in a buffer's frame say only
 * where the arrays lie relative to those, since the memory may have been copied. */
void gst_depth_buffer_set_frame (GstBuffer *buffer, const GstDepthFrame *frame);
const GstDepthFrame *gst_depth_buffer_get_frame (GstBuffer *buffer);
/* Returns the API type of the frame meta. In an allocation query, it says that downstream accepts
 * resident memory. */
GType gst_depth_frame_meta_api (void);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (GstDepthFrame, gst_depth_frame_clear)

G_END_DECLS
