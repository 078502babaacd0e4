#include "plausibility.h"
#include "common/frame/cloud.h"
#include "kernels/points/extent.h"

/* A smaller cloud says too little about its unit. */
constexpr guint MIN_POINTS = 100;
/* A length from here on may have been meant in millimetres, if it exceeds the whole cloud. */
constexpr gdouble SUSPECT_M = 2;
/* From here on, it is enough that it exceeds this share of the cloud. A lidar's sweep is up to 200
 * m wide. */
constexpr gdouble VERY_SUSPECT_M = 10;
constexpr gdouble VERY_SUSPECT_SHARE = 0.05;

/* The kernels write this into a frame's pinned counters, after the named ones. */
typedef struct {
  DkFarPoints far;
  DkExtent cloud, results;
} Findings;

static Findings *
findings_in (const guint32 *counts)
{
  return (Findings *) (counts + GST_DEPTH_MAX_NAMED_COUNTERS);
}

typedef struct {
  GstDepthPlausibility *owner;
  guint n_changes;
  gdouble origin[3];
  const gchar *length_name;
  gdouble length_m;
  gchar complaint[512];
} Question;

static gboolean
judge (GstDepthInFlight *in_flight, gconstpointer facts, const guint32 *counts, GError **error)
{
  const Question *q = facts;
  const DkExtent *cloud = &findings_in (counts)->cloud;

  if (cloud->n_points == 0 || q->owner->n_changes_judged == q->n_changes)
    return TRUE;
  q->owner->n_changes_judged = q->n_changes;

  DkVec3 size = dk_sub (cloud->max, cloud->min);
  gdouble longest_m = MAX (size.x, MAX (size.y, size.z));
  if (*q->complaint && findings_in (counts)->results.n_points == 0)
    gst_depth_in_flight_warn (in_flight,
                              "%s. Lengths are in metres, and the input runs from %.7g to %.7g in "
                              "x, %.7g to %.7g in y, and %.7g to %.7g in z",
                              q->complaint, q->origin[0] + cloud->min.x,
                              q->origin[0] + cloud->max.x, q->origin[1] + cloud->min.y,
                              q->origin[1] + cloud->max.y, q->origin[2] + cloud->min.z,
                              q->origin[2] + cloud->max.z);
  else if (cloud->n_points >= MIN_POINTS && q->length_m >= SUSPECT_M &&
           q->length_m > longest_m * (q->length_m >= VERY_SUSPECT_M ? VERY_SUSPECT_SHARE : 1))
    gst_depth_in_flight_warn (
        in_flight,
        "%s=%g is in metres, and the whole cloud is only %.3g m across. For %g mm, set %s=%g",
        q->length_name, q->length_m, longest_m, q->length_m, q->length_name, q->length_m / 1000);
  return TRUE;
}

void
gst_depth_plausibility_settings_changed (GstDepthPlausibility *self)
{
  self->n_changes++;
}

gboolean
gst_depth_plausibility_is_due (const GstDepthPlausibility *self)
{
  return self->n_changes_judged != self->n_changes;
}

void
gst_depth_plausibility_check (GstDepthPlausibility *self, GstDepthJob *job,
                              const GstDepthFrame *cloud, const GstDepthExpectation *expected)
{
  if (!expected->complaint && expected->length_m < SUSPECT_M)
    self->n_changes_judged = self->n_changes;
  if (!gst_depth_plausibility_is_due (self))
    return;

  Question question = { .owner = self,
                        .n_changes = self->n_changes,
                        .length_name = expected->length_name,
                        .length_m = expected->length_m };
  DkExtentParams params = { .positions = gst_depth_cloud_positions (cloud),
                            .points = gst_depth_cloud_rows (cloud),
                            .low = dk_vec3 (-INFINITY, -INFINITY, -INFINITY),
                            .high = dk_vec3 (INFINITY, INFINITY, INFINITY),
                            .extent = &findings_in (job->counters.host)->cloud };

  DK_CALL (measure_extent, job->stream, &self->memory, &params);
  if (expected->complaint) {
    params.positions = expected->results;
    params.points = expected->result_rows;
    params.extent = &findings_in (job->counters.host)->results;
    if (expected->range) {
      params.low = gst_depth_cloud_shift (expected->range->v, cloud->origin);
      params.high = gst_depth_cloud_shift (expected->range->v + 3, cloud->origin);
    }
    DK_CALL (measure_extent, job->stream, &self->memory, &params);
    g_strlcpy (question.complaint, expected->complaint, sizeof question.complaint);
  }
  memcpy (question.origin, cloud->origin, sizeof question.origin);
  gst_depth_job_add_review (job, judge, &question, sizeof question);
}

void
gst_depth_plausibility_clear (GstDepthPlausibility *self)
{
  dk_scratch_clear (&self->memory);
}

void
gst_depth_append_setting (GString *text, const gchar *name, const gdouble *numbers, guint n)
{
  g_string_append_printf (text, " %s=", name);
  gst_depth_append_numbers (text, numbers, n);
}

static gboolean
review_far_points (GstDepthInFlight *in_flight, gconstpointer unused, const guint32 *counts,
                   GError **error)
{
  const DkFarPoints *far = &findings_in (counts)->far;

  if (far->in_tree && far->tree_is_empty)
    return gst_depth_fail_input (
        error,
        "every point has a coordinate beyond %g m, which is the most that a search for "
        "neighbours takes: check the unit of the cloud, and the layout that it was read with",
        DK_MAX_COORDINATE_M);
  if (far->in_tree || far->in_queries)
    gst_depth_in_flight_warn (
        in_flight,
        "Some points have a coordinate beyond %g m, which is the most that a search for "
        "neighbours takes. It treats them as holes",
        DK_MAX_COORDINATE_M);
  return TRUE;
}

DkFarPoints *
gst_depth_job_watch_far_points (GstDepthJob *job)
{
  DkFarPoints *far = &findings_in (job->counters.host)->far;

  *far = (DkFarPoints){};
  gst_depth_job_add_review (job, review_far_points, nullptr, 0);
  return far;
}
