/* The work on one frame. An element reads its inputs and declares its output through the job, which
 * gives it pointers that are good on the device, and then queues an operator on the job's stream.
 * Uploads, downloads and the order between streams are the job's business. */
#pragma once

#include "engine.h"
#include "kernels/core/image.h"
#include "kernels/core/picture.h"

G_BEGIN_DECLS

struct GstDepthJob {
  DkStream *stream;
  /* Their device side comes with gst_depth_job_write_frame(). Nobody zeroes them. */
  DkCounters counters;

  /*< private >*/
  GstDepthEngine *engine;
  GstDepthFlight *flight;
  GPtrArray *read;    /* GstMemory of ours that the operator reads */
  GArray *mapped;     /* GstDepthMapping of others' */
  GstMemory *written; /* by the operator */
  GstBuffer *output;  /* if it isn't made from that */
  gboolean writes_frame;
  const gdouble *pose;
  gsize header_room;
  GstDepthFrame frame;
  gpointer staging;
  GstDepthFrame staged;
};

/* Says, before anything is read, that the operator will read one picture and write one uncounted
 * array, each once and in whole cache lines. If that array is bound for the host, the GPU then
 * works on host memory itself, so that both directions of the bus are busy at once. */
void gst_depth_job_stream_through (GstDepthJob *job);

/* The first component: luma, depth, or packed RGB. */
gboolean gst_depth_job_read_image (GstDepthJob *job, GstDepthInputPort *port, GstBuffer *buffer,
                                   DkImage *image, GError **error);
/* Of one of GST_DEPTH_COLOR_FORMATS. */
gboolean gst_depth_job_read_picture (GstDepthJob *job, GstDepthInputPort *port, GstBuffer *buffer,
                                     DkPicture *picture, GError **error);
gboolean gst_depth_job_read_bytes (GstDepthJob *job, GstDepthInputPort *port, GstBuffer *buffer,
                                   const guint8 **bytes, GError **error);
/* Clear @frame afterwards, whatever the outcome. */
gboolean gst_depth_job_read_frame (GstDepthJob *job, GstDepthInputPort *port, GstBuffer *buffer,
                                   GstDepthFrame *frame, GError **error);

/* FALSE if the caps are not those of frames. */
gboolean gst_depth_input_port_frame_kind (const GstDepthInputPort *port, GstDepthFrameKind *kind);
/* A plain frame can also be read in two steps. This checks it, and points @frame into the @map. */
gboolean gst_depth_input_port_parse (const GstDepthInputPort *port, const GstMapInfo *map,
                                     GstDepthFrame *frame, GError **error);
/* @base is the data of that map. */
gboolean gst_depth_job_read_parsed (GstDepthJob *job, GstDepthInputPort *port, GstBuffer *buffer,
                                    gconstpointer base, GstDepthFrame *frame, GError **error);

/* An element calls one of these, once. */

/* Gives each array of @frame its memory. */
gboolean gst_depth_job_write_frame (GstDepthJob *job, GstDepthFrame *frame, GError **error);
/* Gives each array of a @frame with no counters memory that the host can write to. What it holds
 * when the output is pushed goes to the device. */
gboolean gst_depth_job_write_frame_from_host (GstDepthJob *job, GstDepthFrame *frame,
                                              GError **error);
/* A picture as the output caps describe it. */
gboolean gst_depth_job_write_image (GstDepthJob *job, DkImage *image, GError **error);
/* Hands on the @frame, with no counters, that was read from @input: as it is, unless it has to
 * change its form. */
gboolean gst_depth_job_pass_frame (GstDepthJob *job, GstBuffer *input, const GstDepthFrame *frame,
                                   GError **error);
/* A copy of a @frame with no counters, which may be in host memory. */
gboolean gst_depth_job_copy_frame (GstDepthJob *job, const GstDepthFrame *frame, GError **error);
/* Takes a @buffer that the element has filled itself. */
void gst_depth_job_write_buffer (GstDepthJob *job, GstBuffer *buffer);

/* Sends a pose along with a picture whose caps have another. It must outlast the job. */
void gst_depth_job_set_pose (GstDepthJob *job, const gdouble world_from_camera[16]);
/* Takes @notes, which reach the engine's report function once the frame is finished. */
void gst_depth_job_set_notes (GstDepthJob *job, GstStructure *notes);

/* For reports: appends to the array in a field of @structure, which it starts if need be. */
void gst_depth_structure_append (GstStructure *structure, const gchar *field, GType type, ...);

void gst_depth_structure_merge (GstStructure *into, const GstStructure *from);

/* For base classes. A frame is: begin, the element's part, finish, push, settle. */

/* Waits only while too many frames are in flight. */
GstDepthJob *gst_depth_job_begin (GstDepthEngine *engine, GError **error);
/* Returns the output with these times; or NULL if *@error was set already or is set now. */
GstBuffer *gst_depth_job_finish (GstDepthJob *job, GstClockTime pts, GstClockTime duration,
                                 GError **error);
/* After that, starts to upload the picture that an input has waiting, if the job uploaded its last
 * one. Whatever is wrong with it is left for its own job to find. */
void gst_depth_job_upload_early (GstDepthJob *job, GstDepthInputPort *port, GstBuffer *buffer);
/* Gives borrowed CUDA memory back and posts the frame's message. If there is either, that waits. */
gboolean gst_depth_job_settle (GstDepthJob *job, GError **error);

/* Waits for all frames in flight, so that the statistics are complete and no failure goes unseen.
 */
gboolean gst_depth_engine_drain (GstDepthEngine *engine, GError **error);

/*< private >*/

typedef struct {
  GstBuffer *buffer;
  GstMapInfo map;
  gboolean on_device; /* then the map is of the buffer's first memory */
} GstDepthMapping;

GstDepthJob *gst_depth_job_new (GstDepthEngine *engine);
void gst_depth_job_free (GstDepthJob *job);
/* One of the engine's, which are made when first used. */
DkStream *gst_depth_job_stream (GstDepthJob *job, DkStream *stream);
GstMemory *gst_depth_job_acquire (GstDepthJob *job, GstDepthAllocator **pool, DkMemoryKind kind,
                                  gsize size, GError **error);
void gst_depth_job_start_clock (GstDepthJob *job);
GstBuffer *gst_depth_job_make_output (GstDepthJob *job, GstClockTime pts, GstClockTime duration,
                                      GError **error);
void gst_depth_image_init (DkImage *image, const GstVideoInfo *video, guint8 *plane, gsize stride);

GstStructure *gst_depth_engine_get_stats (GstDepthEngine *engine);
void gst_depth_engine_reset_stats (GstDepthEngine *engine);
void gst_depth_engine_land_all (GstDepthEngine *engine);

G_END_DECLS
