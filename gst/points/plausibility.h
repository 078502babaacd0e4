/* Warns of settings that don't fit the cloud, such as lengths in millimetres, and of coordinates
 * that a search can't take.
 *
 * The settings are compared with the first cloud that has points after each change of them, so that
 * later frames pay nothing. Everything here is for the streaming thread, and for after a job's
 * output has been declared. */
#pragma once

#include "common/runtime/job.h"
#include "kernels/points/bvh.h"

G_BEGIN_DECLS

/* It starts zeroed. */
typedef struct {
  guint n_changes, n_changes_judged;
  DkScratch memory;
} GstDepthPlausibility;

/* Each of the two parts may be left zero. */
typedef struct {
  /* A property that should be well below the size of the cloud. */
  const gchar *length_name;
  gdouble length_m;

  /* Some of the @results should be finite, and within the @range if there is one. Otherwise the
   * warning begins with @complaint, which names the settings. */
  const gchar *complaint;
  const DkVec3 *results;
  DkRows result_rows;
  const GstDepthVector *range;
} GstDepthExpectation;

void gst_depth_plausibility_settings_changed (GstDepthPlausibility *plausibility);
gboolean gst_depth_plausibility_is_due (const GstDepthPlausibility *plausibility);
/* Queues the comparison with the input @cloud if it is due. Any warning comes when the frame is
 * retired. */
void gst_depth_plausibility_check (GstDepthPlausibility *plausibility, GstDepthJob *job,
                                   const GstDepthFrame *cloud, const GstDepthExpectation *expected);
void gst_depth_plausibility_clear (GstDepthPlausibility *plausibility);

/* Appends " NAME=NUMBERS" to a complaint. */
void gst_depth_append_setting (GString *text, const gchar *name, const gdouble *numbers, guint n);

/* Returns where the job's searches are to note points that are too far out. When the frame is
 * retired, those give a warning, or an error if the indexed cloud has no others. */
DkFarPoints *gst_depth_job_watch_far_points (GstDepthJob *job);

G_END_DECLS
