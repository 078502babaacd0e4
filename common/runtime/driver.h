/* The frame driver takes an element through its states, and through the steps of its stream. Each
 * base class embeds one, and calls it from GStreamer's virtual methods.
 *
 * In a step, the driver applies the properties, has the base class prepare the inputs and the caps,
 * resets the element if time has jumped, adopts a CUDA context, runs process, carries metas and
 * gaps along, and retires the frames that are finished. It posts any error on the bus.
 *
 * Unless a function says otherwise, it is for the streaming thread, or for when that isn't running.
 */
#pragma once

#include "common/camera/calibration.h"
#include "common/util/elementclass.h"
#include "common/util/structure.h"
#include "job.h"
#include "sidepad.h"

#include <gst/base/gstflowcombiner.h>

G_BEGIN_DECLS

typedef struct GstDepthDriver GstDepthDriver;

/* A base class's prepare function returns this if there is nothing to process. */
#define GST_DEPTH_FLOW_SKIP GST_FLOW_CUSTOM_SUCCESS_1

/* A step is one call of process, as the base class has prepared it. */
typedef struct {
  GstClockTime pts, duration;
  gboolean is_gap;         /* There is nothing to process, and downstream is told so. */
  gboolean inherits_flags; /* The outputs take the flags and offsets of the first input. */
  GArray *inputs; /* of GstDepthInput: the buffers that are new, which the base class holds */
} GstDepthStep;

void gst_depth_step_add_input (GstDepthStep *step, GstDepthInputPort *port, GstBuffer *buffer);

typedef gboolean (*GstDepthProcessFunc) (gpointer element, GstDepthJob *job, GError **error);

/* These are what a base class gives the driver. Each gets the element. */
typedef struct {
  /* Follows each application of the element's properties. They have @changed, or not, since the
   * last call, and count as changed at the start. */
  gboolean (*configure) (gpointer element, gboolean changed, GError **error);
  /* Fills in the step, and makes sure that the pad "src" has its caps. */
  GstFlowReturn (*prepare) (gpointer element, GstDepthStep *step, GError **error);
  GstDepthProcessFunc process;
  /* Optional. Lets go of the step's inputs, whatever became of it, before its last output is
   * pushed.
   */
  void (*release) (gpointer element);
  /* Takes a buffer for the pad "src". That may be a gap, if the base class prepares such steps. */
  GstFlowReturn (*push) (gpointer element, GstBuffer *buffer);
  /* Optional. Time has jumped on @port, or on all inputs if that is null, which is after a flush.
   */
  void (*reset) (gpointer element, GstDepthInputPort *port);
  /* Optional. It is called only for frames that have notes. */
  GstDepthReportFunc report;
  /* Frees all that is kept between frames. */
  void (*stop) (gpointer element);
} GstDepthDriverFuncs;

struct GstDepthDriver {
  GstDepthDeviceContext context;
  GstDepthOutputPort output; /* of the pad "src" */

  /*< private >*/
  const GstDepthDriverFuncs *funcs;
  const GstSegment *segment;
  GPtrArray *ports; /* of GstDepthOutputPort, that one first */
  GstFlowCombiner *flows;
  GstFlowReturn flow;
  GstDepthStep step;
  GstDepthJob job;
};

/* Adds the properties that every element has, for a driver at @offset in the instance. */
void gst_depth_driver_class_init (gpointer klass, gsize offset);
/* @segment is where the base class keeps the segment of its output. */
void gst_depth_driver_init (GstDepthDriver *driver, gpointer element, GstPad *src_pad,
                            const GstSegment *segment, const GstDepthDriverFuncs *funcs);
void gst_depth_driver_finalize (GstDepthDriver *driver);
/* Adds a further source pad. See sidepad.h, and gst_depth_job_set_port(). */
GstDepthOutputPort *gst_depth_driver_add_output (GstDepthDriver *driver, const gchar *template,
                                                 const gchar *name);

/* This is GstElementClass.change_state, and chains up to @parent_class. */
GstStateChangeReturn gst_depth_driver_change_state (GstDepthDriver *driver,
                                                    GstStateChange transition,
                                                    gpointer parent_class);

/* Runs one step. It returns GST_DEPTH_FLOW_SKIP if prepare did. */
GstFlowReturn gst_depth_driver_step (GstDepthDriver *driver);
/* At the end of the stream, runs @drain, unless that is null, and waits for all frames. */
GstFlowReturn gst_depth_driver_drain (GstDepthDriver *driver, GstDepthProcessFunc drain);
/* Resets the element after a flush. */
void gst_depth_driver_flush (GstDepthDriver *driver);

/* Pushes @buffer, which it takes, on @pad. A gap goes as a GAP event. */
GstFlowReturn gst_depth_pad_push (GstPad *pad, GstBuffer *buffer);

G_END_DECLS
