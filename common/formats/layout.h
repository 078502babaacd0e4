/* Describes and unpacks packed little-endian point records, as lidar drivers and data sets store
 * them. */
#pragma once

#include "field.h"
#include "kernels/core/records.h"

G_BEGIN_DECLS

#define GST_DEPTH_LAYOUT_BLURB                                                             \
  "xyz, xyzi, kitti, nuscenes, xyzirc, xyzirct, xyzircaedt, xyziradrt, or fields such as " \
  "x,y,z,intensity:u8@16,size=32"

typedef struct {
  GstDepthFileField fields[DK_MAX_FIELDS]; /* recognised, and without the padding */
  guint n_fields, record_bytes;
  gboolean states_size; /* It has size=. */
} GstDepthLayout;

gboolean gst_depth_layout_parse (GstDepthLayout *layout, const gchar *text, GError **error);
/* Returns the names of the layouts whose records have so many bytes, or null if there are none. */
gchar *gst_depth_layout_names_of_size (guint record_bytes);

/* Returns whether unpacking only moves bytes. The records of any other layout are converted on the
 * host, by gst_depth_point_file_read(). */
gboolean gst_depth_layout_only_copies (const GstDepthLayout *layout);
/* Starts a @cloud with the arrays that the records of such a layout fill. They have no memory
 * yet. */
void gst_depth_layout_describe (const GstDepthLayout *layout, guint n_records,
                                GstDepthFrame *cloud);
/* Queues the unpacking of @records into such a @cloud. Both are on the stream's device. */
void gst_depth_layout_unpack (const GstDepthLayout *layout, DkStream *stream, const guint8 *records,
                              const GstDepthFrame *cloud);
/* Returns where @field lies in a record and in its @array. The two must have the same type. */
DkField gst_depth_layout_place (const GstDepthFileField *field, const GstDepthArray *array);

G_END_DECLS
