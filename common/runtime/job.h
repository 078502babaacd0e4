/* A job is the work of one call of an element's process or drain method.
 *
 * The element reads its inputs and declares an output through the job, which gives it pointers that
 * are valid on the device, and then queues operators on the job's stream. Uploads, downloads and
 * the order between streams are the job's business.
 *
 * A job may have any number of outputs, or none. The last one is pushed when the method returns,
 * and gst_depth_job_push() sends off each earlier one. What has been read stays valid until the
 * method returns. A job belongs to the streaming thread. */
#pragma once

#include "common/util/error.h"
#include "inputport.h"
#include "kernels/core/picture.h"
#include "outputport.h"

G_BEGIN_DECLS

typedef struct GstDepthJob GstDepthJob;

/* This is a buffer that stays mapped for as long as the device may use it. */
typedef struct {
  GstBuffer *buffer;
  GstMapInfo map;
  gboolean on_device; /* The map is then of the buffer's first memory. */
} GstDepthMapping;

/* This is the output that the job is making. It is private to the runtime. */
typedef struct {
  GstDepthInFlightFrame *in_flight;
  GstDepthOutputPort *port;
  GstClockTime pts, duration;
  const gdouble *pose;

  GstMemory *written;  /* by the operator */
  GstBuffer *buffer;   /* if the output isn't made from that memory */
  GstMapInfo cuda_map; /* of that buffer, while the operator writes to GStreamer's CUDA memory */
  gboolean is_frame;
  gsize header_room;
  GstDepthFrame frame;
  gpointer staging; /* host memory that holds the arrays of the staged frame, or null */
  GstDepthFrame staged;
} GstDepthOutput;

/* Takes @buffer, and sends it downstream. It returns FALSE if the job should stop. */
typedef gboolean (*GstDepthDeliverFunc) (gpointer user_data, GstDepthOutputPort *port,
                                         GstBuffer *buffer, GError **error);

struct GstDepthJob {
  DkStream *stream;
  /* Their device side comes with gst_depth_job_write_frame(). Nobody zeroes them. */
  DkCounters counters;

  /*< private >*/
  GstDepthDeviceContext *context;
  GstDepthDeliverFunc deliver;
  gpointer deliver_data;
  GstDepthOutputPort *default_port;
  GstClockTime pts, duration; /* for outputs that state none */
  gboolean has_pushed, counts_as_frame;
  GPtrArray *read; /* GstMemory of ours that the operators read */
  GArray *mapped;  /* GstDepthMapping of other buffers */
  GstDepthOutput output;
};

/* Inputs. */

/* Says, before anything is read, that the operator will read one picture and write one uncounted
 * array, each once and in whole cache lines. If that array is bound for the host, the GPU then
 * works on host memory itself, so that both directions of the bus are busy at once. */
void gst_depth_job_stream_through (GstDepthJob *job);

/* Reads a picture's first component: luma, depth, or packed RGB. */
gboolean gst_depth_job_read_image (GstDepthJob *job, GstDepthInputPort *port, GstBuffer *buffer,
                                   DkImage *image, GError **error);
/* Does the same, but fails for depth that a converter upstream has made of an 8-bit picture. */
gboolean gst_depth_job_read_depth (GstDepthJob *job, GstDepthInputPort *port, GstBuffer *buffer,
                                   DkImage *depth, GError **error);
/* Reads all components of a picture in one of GST_DEPTH_COLOR_FORMATS. */
gboolean gst_depth_job_read_picture (GstDepthJob *job, GstDepthInputPort *port, GstBuffer *buffer,
                                     DkPicture *picture, GError **error);
gboolean gst_depth_job_read_bytes (GstDepthJob *job, GstDepthInputPort *port, GstBuffer *buffer,
                                   const guint8 **bytes, GError **error);
/* The caller clears @frame afterwards, whatever the outcome. */
gboolean gst_depth_job_read_frame (GstDepthJob *job, GstDepthInputPort *port, GstBuffer *buffer,
                                   GstDepthFrame *frame, GError **error);
/* Does the same for a @frame from gst_depth_input_port_parse(), whose map began at @base. */
gboolean gst_depth_job_read_parsed (GstDepthJob *job, GstDepthInputPort *port, GstBuffer *buffer,
                                    gconstpointer base, GstDepthFrame *frame, GError **error);

/* Outputs. One call of one of these six declares each. */

/* Gives each array of @frame its memory on the device. */
gboolean gst_depth_job_write_frame (GstDepthJob *job, GstDepthFrame *frame, GError **error);
/* Gives each array of a @frame with no counters memory that the host can write to. What that holds
 * when the output is pushed goes to the device. */
gboolean gst_depth_job_write_frame_from_host (GstDepthJob *job, GstDepthFrame *frame,
                                              GError **error);
/* Gives memory to a picture as the port's caps describe it. */
gboolean gst_depth_job_write_image (GstDepthJob *job, DkImage *image, GError **error);
/* Hands on a @frame with no counters that was read from @input. It is copied only if it has to
 * change its form. */
gboolean gst_depth_job_pass_frame (GstDepthJob *job, GstBuffer *input, const GstDepthFrame *frame,
                                   GError **error);
/* Puts out a copy of a @frame with no counters, which may be in host memory. */
gboolean gst_depth_job_copy_frame (GstDepthJob *job, const GstDepthFrame *frame, GError **error);
/* Takes a @buffer that the element has filled itself. */
void gst_depth_job_write_buffer (GstDepthJob *job, GstBuffer *buffer);

/* These hold for the present output only. */

/* Makes the output go to another port than that of the pad "src". That port must have its caps, and
 * this call must come before the output is declared. */
void gst_depth_job_set_port (GstDepthJob *job, GstDepthOutputPort *port);
/* Gives the output other times than those of the input. */
void gst_depth_job_set_times (GstDepthJob *job, GstClockTime pts, GstClockTime duration);
/* Sends a pose along with a picture whose caps have another. The matrix must outlast the job. */
void gst_depth_job_set_pose (GstDepthJob *job, const gdouble world_from_camera[16]);
/* Takes @notes, which reach the element's report method once the frame is finished. */
void gst_depth_job_set_notes (GstDepthJob *job, GstStructure *notes);
/* Has @func look at the frame's counters once it is finished, with a copy of the @facts. An element
 * that counts what a limit drops uses this to warn of that limit by name. */
void gst_depth_job_add_review (GstDepthJob *job, GstDepthReviewFunc func, gconstpointer facts,
                               gsize size);

/* Sends the output downstream, once its operators are queued, and makes ready for another. If this
 * returns FALSE, with an error or because downstream wants no more, the method returns FALSE too.
 */
[[nodiscard]] gboolean gst_depth_job_push (GstDepthJob *job, GError **error);

/* The rest is for the frame driver. A job is: begin, the element's method, end, and retire. */

void gst_depth_job_init (GstDepthJob *job, GstDepthOutputPort *default_port,
                         GstDepthDeliverFunc deliver, gpointer deliver_data);
void gst_depth_job_finalize (GstDepthJob *job);
/* This waits only while too many frames are in flight. */
gboolean gst_depth_job_begin (GstDepthJob *job, GstClockTime pts, GstClockTime duration,
                              GError **error);
/* Lets go of the inputs, and returns the last output, which is for job->output.port. It returns
 * null if there is none, or if the method hasn't @succeeded. A job with no output at all counts as
 * a frame in the statistics if it @had_input. */
GstBuffer *gst_depth_job_end (GstDepthJob *job, gboolean succeeded, gboolean had_input,
                              GError **error);
/* After that, this starts to upload the picture that an input has waiting, if the job uploaded that
 * input's last one. Whatever is wrong with the picture is left for its own job to find. */
void gst_depth_job_upload_early (GstDepthJob *job, GstDepthInputPort *port, GstBuffer *buffer);
/* Gives borrowed CUDA memory back, and posts the frame's statistics if the element is asked to.
 * Only those two make it wait for a GPU. */
gboolean gst_depth_job_retire (GstDepthJob *job, GError **error);

/* Makes a buffer of the declared output, in the port's form. Only job.c calls this. */
GstBuffer *gst_depth_output_to_buffer (GstDepthJob *job, GError **error);

G_END_DECLS
