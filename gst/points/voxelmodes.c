#include "voxelmodes.h"
#include "common/frame/cloud.h"

/* This holds the state for one frame. Each mode adds its arrays to @out, and then calls its
 * operator. */
typedef struct {
  const GstDepthVoxelSettings *settings;
  DkVoxelize *state;
  GstDepthJob *job;
  GstDepthInFlight *in_flight;
  const GstDepthFrame *cloud;
  GstDepthFrame *out;
  DkVoxelizeParams params;
  guint rows; /* of the arrays that have one for each voxel */
  gint rows_counter;
} Work;

static gboolean
find_intensity (const Work *work, DkColumn *column, GError **error)
{
  *column = gst_depth_column (gst_depth_frame_find (work->cloud, "intensity"), nullptr);
  if (!gst_depth_frame_find (work->cloud, "intensity"))
    gst_depth_in_flight_warn (work->in_flight,
                              "The cloud has no array \"intensity\", so the network gets 0 for it");
  return column->width == 1 ||
         gst_depth_fail_input (error, "\"intensity\" must have one value for each point");
}

/* Adds the counters, starting with "voxels", and works out the rows of the per-voxel arrays. */
static void
count_voxels (Work *work, gdouble n_cells, gboolean for_network)
{
  const GstDepthVoxelSettings *s = work->settings;
  guint padded = work->params.padded_rows = for_network ? s->rows : 0;
  guint bound = dk_voxelize_bound (n_cells, work->params.points.bound);

  work->params.max_voxels =
      MIN (bound, MIN (s->max_voxels ? (guint) s->max_voxels : bound, padded ? padded : bound));
  work->rows = padded ? padded : work->params.max_voxels;
  work->rows_counter = padded ? GST_DEPTH_UNCOUNTED : DK_VOXELIZE_VOXELS;
  gst_depth_frame_add_counter (work->out, "voxels");
  gst_depth_frame_add_counter (work->out, "dropped-points");
  gst_depth_frame_add_counter (work->out, "dropped-voxels");
  if (for_network)
    gst_depth_frame_add_counter (work->out, "points");
}

static GstDepthArray *
add_per_voxel (Work *work, const gchar *name, DkType type, guint width)
{
  return gst_depth_frame_add (work->out, name, type, work->rows, width, work->rows_counter);
}

static GstDepthArray *
add_per_point (Work *work, const gchar *name, DkType type, guint width, gint counter)
{
  return gst_depth_frame_add (work->out, name, type, work->params.points.bound, width, counter);
}

static gboolean
allocate (Work *work, GError **error)
{
  gboolean ok = gst_depth_job_write_frame (work->job, work->out, error);

  work->params.counters = work->job->counters;
  return ok;
}

/* With no range, voxel coordinates still count from the world's origin, and not from the
 * cloud's. */
static void
count_from_world_origin (Work *work, DkDownsampleParams *thin)
{
  DkGrid *grid = &work->params.grid;

  for (gint i = 0; i < 3 && grid->size[0] == 0; i++) {
    gdouble cells = CLAMP (round (work->cloud->origin[i] / grid->voxel_size[i]), -0x1p62, 0x1p62);

    grid->min[i] = cells * grid->voxel_size[i] - work->cloud->origin[i];
    thin->first_cell[i] = (gint64) cells;
    thin->wide_coords |= fabs (cells) > 0x1p30;
  }
}

static gboolean
make_thin (Work *work, GError **error)
{
  static const gchar *const replaced[] = { "position", "count", "coords", nullptr };
  static const gchar *const averaged[] = { "color", "intensity", "normal", nullptr };
  const GstDepthFrame *cloud = work->cloud;
  DkColumn copied[GST_DEPTH_MAX_ARRAYS];
  DkDownsampleParams thin = { work->settings->mode == GST_DEPTH_VOXELS_CENTROID, .copied = copied };

  count_from_world_origin (work, &thin);
  count_voxels (work, dk_grid_voxels (&work->params.grid), FALSE);
  GstDepthArray *position = add_per_voxel (work, "position", DK_F32, 3),
                *count = add_per_voxel (work, "count", DK_I32, 0);
  GstDepthArray *coords = add_per_voxel (work, "coords", thin.wide_coords ? DK_I64 : DK_I32, 3);
  for (guint i = 0; i < cloud->n_arrays; i++)
    if (!g_strv_contains (replaced, cloud->arrays[i].name) &&
        !(thin.centroid && gst_depth_cloud_depends_on_rows (cloud, &cloud->arrays[i])))
      gst_depth_frame_add_like (work->out, &cloud->arrays[i], work->rows, work->rows_counter);
  if (!allocate (work, error))
    return FALSE;

  thin.positions = position->data;
  thin.counts = count->data;
  thin.coords = coords->data;
  for (const GstDepthArray *out = coords + 1; out < work->out->arrays + work->out->n_arrays;
       out++) {
    const GstDepthArray *in = gst_depth_frame_find (cloud, out->name);
    DkColumn column = gst_depth_column (in, out);

    if (thin.centroid && g_strv_contains (averaged, out->name)) {
      thin.is_color[thin.n_averaged] = g_str_equal (out->name, "color");
      thin.averaged[thin.n_averaged++] = column;
    } else if (!gst_depth_cloud_depends_on_rows (cloud, in)) {
      copied[thin.n_copied++] = column;
    }
  }
  if (!thin.centroid)
    thin.neighbors = gst_depth_cloud_neighbor_lists (cloud, work->out);
  DK_CALL (voxelize_downsample, work->job->stream, work->state, &work->params, &thin);
  return TRUE;
}

/* Looks up the arrays that the property features names. Returns how many values they give each
 * point, or 0 on an error. */
static guint
find_features (const Work *work, DkHardParams *hard, GError **error)
{
  const gchar *usual =
      gst_depth_frame_find (work->cloud, "intensity") ? "position,intensity" : "position";
  g_auto (GStrv) names =
      g_strsplit (work->settings->features ? work->settings->features : usual, ",", -1);
  gsize width = 0;

  for (gchar **name = names; *name; name++) {
    const GstDepthArray *array = gst_depth_frame_find (work->cloud, g_strstrip (*name));

    if (!array || gst_depth_array_width (array) == 0)
      return gst_depth_fail_setting (
          error, "features names \"%s\", but the cloud has no such array", *name);
    if ((width += gst_depth_array_width (array)) > DK_MAX_FEATURES)
      return gst_depth_fail_setting (
          error, "features can add up to at most %d values for each point", DK_MAX_FEATURES);
    hard->features[hard->n_features++] = gst_depth_column (array, nullptr);
  }
  return width;
}

static gboolean
make_hard (Work *work, GError **error)
{
  const GstDepthVoxelSettings *s = work->settings;
  gboolean pillars = s->mode == GST_DEPTH_VOXELS_PILLARS;
  DkHardParams hard = { .max_points = s->max_points };
  guint width = pillars ? DK_PILLAR_FEATURES : find_features (work, &hard, error);

  if (width == 0 || (pillars && !find_intensity (work, &hard.features[0], error)))
    return FALSE;
  hard.half = pillars && s->dtype == DK_F16;

  count_voxels (work, dk_grid_voxels (&work->params.grid), TRUE);
  GstDepthArray *voxels = add_per_voxel (work, pillars ? "features" : "voxels",
                                         hard.half ? DK_F16 : DK_F32, s->max_points);
  voxels->shape[voxels->n_dims++] = width;
  GstDepthArray *coords = add_per_voxel (work, "coords", DK_I32, 3),
                *num_points = add_per_voxel (work, "num_points", DK_I32, 0);
  GstDepthArray *point_voxel = add_per_point (work, "point_voxel", DK_I64, 0, DK_VOXELIZE_POINTS);
  if (!allocate (work, error))
    return FALSE;

  hard.voxels = voxels->data;
  hard.coords = coords->data;
  hard.num_points = num_points->data;
  hard.point_voxel = point_voxel->data;
  if (pillars)
    DK_CALL (voxelize_pillars, work->job->stream, work->state, &work->params, &hard);
  else
    DK_CALL (voxelize_hard, work->job->stream, work->state, &work->params, &hard);
  return TRUE;
}

static DkPillarPointsParams
normalization (const GstDepthVoxelSettings *s)
{
  gdouble offset = 0, divisor = 1, low = -INFINITY, high = INFINITY;
  gboolean standardizes = FALSE;

  switch (s->normalize) {
    case GST_DEPTH_NORMALIZE_THRESHOLD:
      divisor = MAX (s->intensity_threshold, s->epsilon);
      low = 0;
      high = s->intensity_threshold / divisor;
      break;
    case GST_DEPTH_NORMALIZE_MIN_MAX:
      offset = s->intensity_min;
      divisor = MAX (s->intensity_max - s->intensity_min, s->epsilon);
      low = 0;
      high = 1;
      break;
    case GST_DEPTH_NORMALIZE_Z_SCORE:
      standardizes = isnan (s->intensity_mean) && isnan (s->intensity_std);
      offset = isnan (s->intensity_mean) ? 0 : s->intensity_mean;
      divisor = standardizes ? s->epsilon
                             : MAX (isnan (s->intensity_std) ? 1 : s->intensity_std, s->epsilon);
      break;
    case GST_DEPTH_NORMALIZE_NONE:
      break;
  }
  return (DkPillarPointsParams){ .offset = (gfloat) offset,
                                 .divisor = (gfloat) divisor,
                                 .low = (gfloat) low,
                                 .high = (gfloat) high,
                                 .standardizes = standardizes };
}

static gboolean
make_pillar_points (Work *work, GError **error)
{
  const GstDepthVoxelSettings *s = work->settings;
  DkPillarPointsParams pillars = normalization (s);

  work->params.padded_rows = s->rows;
  work->rows = s->rows ? (guint) s->rows : work->params.points.bound;
  work->rows_counter = s->rows ? GST_DEPTH_UNCOUNTED : DK_PILLAR_POINTS;
  gst_depth_frame_add_counter (work->out, "points");
  gst_depth_frame_add_counter (work->out, "dropped-points");
  GstDepthArray *features = add_per_voxel (work, "point_features", DK_F32, DK_POINT_FEATURES);
  GstDepthArray *ids = add_per_voxel (work, "pillar_ids", DK_I64, 0),
                *valid = add_per_voxel (work, "valid_mask", DK_BOOL, 0);
  GstDepthArray *masks =
      gst_depth_frame_add (work->out, "pillar_masks", DK_BOOL, s->grid.size[0] * s->grid.size[1], 0,
                           GST_DEPTH_UNCOUNTED);
  GstDepthArray *source = s->rows ? add_per_voxel (work, "source_index", DK_I64, 0) : nullptr;
  if (!find_intensity (work, &pillars.intensity, error) || !allocate (work, error))
    return FALSE;

  pillars.center_z = isnan (s->center_z) ? (s->range.v[2] + s->range.v[5]) / 2 : s->center_z;
  pillars.center_z -= work->cloud->origin[2];
  pillars.point_features = features->data;
  pillars.pillar_ids = ids->data;
  pillars.valid_mask = valid->data;
  pillars.pillar_masks = masks->data;
  pillars.source_index = source ? source->data : nullptr;
  DK_CALL (voxelize_pillar_points, work->job->stream, work->state, &work->params, &pillars);
  return TRUE;
}

static gboolean
make_ptv3 (Work *work, GError **error)
{
  const GstDepthVoxelSettings *s = work->settings;
  const GstDepthArray *others[GST_DEPTH_MAX_ARRAYS][3];
  DkColumn of_voxels[GST_DEPTH_MAX_ARRAYS], of_sources[GST_DEPTH_MAX_ARRAYS];
  DkPtv3Params ptv3 = { .of_voxels = of_voxels, .of_sources = of_sources };
  gdouble n_cells = 1;

  for (gint i = 0; i < 3; i++)
    n_cells *=
        dk_ptv3_cells (work->params.grid.min[i], work->params.range_max[i], s->grid.voxel_size[i]);
  count_voxels (work, n_cells, TRUE);
  gint kept = gst_depth_frame_add_counter (work->out, "kept-points");
  const GstDepthArray two_rows = {
    .name = "voxel_hashes", .type = DK_I64, .n_dims = 2, .shape = { 2 }, .counted_dim = 1
  };
  GstDepthArray *features = add_per_voxel (work, "voxel_features", DK_F32, 4),
                *coords = add_per_voxel (work, "voxel_coords", DK_I64, 3);
  GstDepthArray *hashes =
      gst_depth_frame_add_like (work->out, &two_rows, work->rows, work->rows_counter);
  GstDepthArray *source = add_per_voxel (work, "source_index", DK_I64, 0),
                *inverse = add_per_point (work, "inverse_map", DK_I64, 0, kept);
  GstDepthArray *mask = add_per_point (work, "crop_mask", DK_BOOL, 0, DK_VOXELIZE_POINTS);
  GstDepthArray *source_features =
      s->source_points ? add_per_point (work, "source_features", DK_F32, 4, kept) : nullptr;
  GstDepthArray *indices =
      s->source_points ? add_per_point (work, "crop_indices", DK_I64, 0, kept) : nullptr;

  for (const GstDepthArray *in = work->cloud->arrays;
       in < work->cloud->arrays + work->cloud->n_arrays; in++) {
    GstDepthArray renamed = *in;

    if (g_str_equal (in->name, "position") || g_str_equal (in->name, "intensity") ||
        gst_depth_cloud_depends_on_rows (work->cloud, in))
      continue;
    if (g_snprintf (renamed.name, sizeof renamed.name, "source_%s", in->name) >=
            (gint) sizeof renamed.name &&
        s->source_points)
      return gst_depth_fail_input (error, "the name \"source_%s\" would be too long", in->name);
    others[ptv3.n_others][0] = in;
    others[ptv3.n_others][1] =
        gst_depth_frame_add_like (work->out, in, work->rows, work->rows_counter);
    others[ptv3.n_others++][2] =
        s->source_points
            ? gst_depth_frame_add_like (work->out, &renamed, work->params.points.bound, kept)
            : nullptr;
  }
  if (!find_intensity (work, &ptv3.intensity, error) || !allocate (work, error))
    return FALSE;

  for (guint i = 0; i < ptv3.n_others; i++) {
    of_voxels[i] = gst_depth_column (others[i][0], others[i][1]);
    of_sources[i] = gst_depth_column (others[i][0], others[i][2]);
  }
  ptv3.voxel_features = features->data;
  ptv3.voxel_coords = coords->data;
  ptv3.voxel_hashes = hashes->data;
  ptv3.source_index = source->data;
  ptv3.inverse_map = inverse->data;
  ptv3.crop_mask = mask->data;
  ptv3.source_features = source_features ? source_features->data : nullptr;
  ptv3.crop_indices = indices ? indices->data : nullptr;
  DK_CALL (voxelize_ptv3, work->job->stream, work->state, &work->params, &ptv3);
  return TRUE;
}

gboolean
gst_depth_voxels_make (const GstDepthVoxelSettings *settings, DkVoxelize *state, GstDepthJob *job,
                       GstDepthInFlight *in_flight, const GstDepthFrame *cloud, GError **error)
{
  static gboolean (*const makers[]) (Work *, GError **) = { make_thin,          make_thin,
                                                            make_hard,          make_hard,
                                                            make_pillar_points, make_ptv3 };
  g_auto (GstDepthFrame) out;
  Work work = { settings,
                state,
                job,
                in_flight,
                cloud,
                &out,
                .params = { .positions = gst_depth_cloud_positions (cloud),
                            .points = gst_depth_cloud_rows (cloud),
                            .grid = settings->grid } };

  gst_depth_frame_init (&out, gst_depth_voxel_mode_kind (settings->mode), cloud->cameras);
  for (gint i = 0; i < 3; i++) {
    out.origin[i] = cloud->origin[i];
    work.params.grid.min[i] -= cloud->origin[i];
    work.params.range_max[i] = settings->range.v[i + 3] - cloud->origin[i];
  }
  return makers[settings->mode](&work, error);
}
