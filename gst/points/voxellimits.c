#include "voxellimits.h"

typedef struct {
  GstDepthVoxelMode mode;
  guint max_voxels, max_points, rows;
  gdouble side_m;
} Limits;

#define COUNTED ". The stats property counts what is dropped"

static gboolean
review_rows (GstDepthInFlight *in_flight, gconstpointer facts, const guint32 *counts,
             GError **error)
{
  guint rows = ((const Limits *) facts)->rows, dropped = counts[DK_PILLAR_POINTS_DROPPED];

  if (dropped > 0)
    gst_depth_in_flight_warn (
        in_flight, "A frame has %u points in the range, and rows=%u drops the last %u" COUNTED,
        rows + dropped, rows, dropped);
  return TRUE;
}

static gboolean
review_voxels (GstDepthInFlight *in_flight, gconstpointer facts, const guint32 *counts,
               GError **error)
{
  const Limits *limits = facts;
  guint kept = counts[DK_VOXELIZE_VOXELS], voxels = counts[DK_VOXELIZE_DROPPED_VOXELS],
        points = counts[DK_VOXELIZE_DROPPED_POINTS];

  if (voxels > 0)
    gst_depth_in_flight_warn (
        in_flight, "A frame has %u voxels, and %s=%u drops %u of them" COUNTED, kept + voxels,
        kept == limits->max_voxels ? "max-voxels" : "rows", kept, voxels);
  else if (points > 0 && gst_depth_voxel_mode_has_max_points (limits->mode))
    gst_depth_in_flight_warn (
        in_flight,
        "Some voxels have more points than max-points=%u, which drops %u points of a frame" COUNTED,
        limits->max_points, points);
  else if (points > 0)
    gst_depth_in_flight_warn (
        in_flight,
        "Cell numbers have 32 bits, so voxel-size=%g reaches %.3g m from the origin, and %u points "
        "of a frame lie beyond that" COUNTED,
        limits->side_m, 0x1p31 * limits->side_m, points);
  return TRUE;
}

void
gst_depth_voxel_limits_watch (const GstDepthVoxelSettings *s, GstDepthJob *job)
{
  const Limits limits = { .mode = s->mode,
                          .max_voxels = s->max_voxels,
                          .max_points = s->max_points,
                          .rows = s->rows,
                          .side_m = gst_depth_voxel_shortest_side_m (s) };

  gst_depth_job_add_review (job,
                            s->mode == GST_DEPTH_VOXELS_PILLAR_POINTS ? review_rows : review_voxels,
                            &limits, sizeof limits);
}

void
gst_depth_voxel_settings_warn_of_unused (const GstDepthVoxelSettings *s, const gchar *mode,
                                         GstDepthInFlight *in_flight)
{
  gboolean is_pillar_points = s->mode == GST_DEPTH_VOXELS_PILLAR_POINTS;
  GstDepthNormalize normalize = is_pillar_points ? s->normalize : GST_DEPTH_NORMALIZE_NONE;
  const struct {
    const gchar *name;
    gboolean is_set, is_used;
    const gchar *needs;
  } properties[] = {
    { "max-voxels", s->max_voxels > 0, !is_pillar_points, "any other mode" },
    { "max-points", s->max_points != GST_DEPTH_USUAL_MAX_POINTS,
      gst_depth_voxel_mode_has_max_points (s->mode), "mode=hard or pillars" },
    { "rows", s->rows > 0, gst_depth_voxel_mode_kind (s->mode) == GST_DEPTH_TENSORS,
      "a network's mode" },
    { "features", s->features != nullptr, s->mode == GST_DEPTH_VOXELS_HARD, "mode=hard" },
    { "normalize", s->normalize != GST_DEPTH_NORMALIZE_NONE, is_pillar_points,
      "mode=pillar-points" },
    { "intensity-threshold", s->intensity_threshold != GST_DEPTH_USUAL_MAX_INTENSITY,
      normalize == GST_DEPTH_NORMALIZE_THRESHOLD, "normalize=threshold" },
    { "intensity-min", s->intensity_min != 0, normalize == GST_DEPTH_NORMALIZE_MIN_MAX,
      "normalize=min-max" },
    { "intensity-max", s->intensity_max != GST_DEPTH_USUAL_MAX_INTENSITY,
      normalize == GST_DEPTH_NORMALIZE_MIN_MAX, "normalize=min-max" },
    { "intensity-mean", !isnan (s->intensity_mean), normalize == GST_DEPTH_NORMALIZE_Z_SCORE,
      "normalize=z-score" },
    { "intensity-std", !isnan (s->intensity_std), normalize == GST_DEPTH_NORMALIZE_Z_SCORE,
      "normalize=z-score" },
    { "center-z", !isnan (s->center_z), is_pillar_points, "mode=pillar-points" },
    { "source-points", s->source_points, s->mode == GST_DEPTH_VOXELS_PTV3, "mode=ptv3" },
  };
  g_autoptr (GString) unused = g_string_new (nullptr);

  for (gsize i = 0; i < G_N_ELEMENTS (properties); i++)
    if (properties[i].is_set && !properties[i].is_used)
      g_string_append_printf (unused, "%s%s is for %s", unused->len ? ", " : "", properties[i].name,
                              properties[i].needs);
  if (unused->len > 0)
    gst_depth_in_flight_warn (in_flight, "Some settings have no effect with mode=%s: %s", mode,
                              unused->str);
}
