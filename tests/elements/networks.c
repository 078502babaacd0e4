/* These tests compare cudavoxelize's modes for neural networks with plain sequential references. */
#include "kernels/core/element.h"
#include "tests/support/cells.h"

typedef struct {
  guint n;
  const gfloat (*position)[3];
  const gfloat *intensity;
  guint16 *ring;
} Sweep;

typedef struct {
  Cells cells;
  guint max_points, rows;
} Setup;

#define ARRAY(frame, name, dk_type, Type, width) \
  ((const Type *) array_of (frame, name, dk_type, width))

static const Setup kitti = { { { 0.16, 0.16, 4 }, TRUE, { 0, -39.68, -3, 69.12, 39.68, 1 } }, 32 };
/* Each axis has its own voxel size and range, which exposes swapped axes. */
static const Setup uneven = { { { 0.3, 0.2, 0.7 }, TRUE, { -4, -1, -2.1, 2, 5, 3.5 } }, 5 };

static Sweep
sweep_of (const gfloat (*points)[3], guint n)
{
  Sweep sweep = { n, points, nullptr, scratch_array (guint16, n) };
  gfloat *intensity = scratch_array (gfloat, n);

  for (guint i = 0; i < n; i++) {
    intensity[i] = (gfloat) (i * 37 % 301) - 20;
    sweep.ring[i] = i;
  }
  sweep.intensity = intensity;
  return sweep;
}

static Run *
start (const gchar *mode, const Setup *setup)
{
  return run_start (text (IN "! cudavoxelize name=v mode=%s %s max-points=%u rows=%u !" OUT, mode,
                          cells_properties (&setup->cells), setup->max_points, setup->rows));
}

static GstBuffer *
voxelize (Run *run, const Sweep *s)
{
  run_push (run, "in", POINTS,
            make_cloud (s->n, (TestArray[]){ POSITIONS (s->position),
                                             { "intensity", "F32", 4, 0, s->intensity },
                                             { "ring", "U16", 2, 0, s->ring },
                                             {} }),
            0);
  return run_pull (run, "out");
}

static guint
voxel_cap (const Setup *setup)
{
  return MIN (setup->cells.max_voxels ? setup->cells.max_voxels : G_MAXUINT,
              setup->rows ? setup->rows : G_MAXUINT);
}

static void
check_point_features (const GstDepthArray *array, gsize at, const Sweep *s, const Cells *cells,
                      const Voxel *voxel, guint n, guint t)
{
  gdouble expected[10] = {};

  for (guint k = 0; k < 3 && t < n; k++) {
    gdouble mean = 0;

    for (guint i = 0; i < n; i++)
      mean += s->position[point_of (voxel, i)][k] / (gdouble) n;
    expected[k] = s->position[point_of (voxel, t)][k];
    expected[3] = s->intensity[point_of (voxel, t)];
    expected[4 + k] = expected[k] - mean;
    expected[7 + k] =
        expected[k] - ((gfloat) cells->range[k] + (voxel->cell[k] + 0.5) * cells->voxel_size[k]);
  }
  for (guint k = 0; k < array->shape[2]; k++)
    assert_near (dk_element_load (array->data, array->type, at + k), expected[k],
                 (array->type == DK_F16 ? fabs (expected[k]) / 2048 + 3e-8 : 0) + (k < 4 || t >= n
                                                                                       ? 0
                                                                                   : k < 7 ? 1e-6
                                                                                           : 2e-5));
}

static void
check_hard (Run *run, const Sweep *s, const Setup *setup, const gchar *name, DkType type,
            guint width)
{
  Cells cells = setup->cells;
  cells.max_voxels = voxel_cap (setup);
  Grouping expected = group_points (&cells, s->position, s->n);
  GstBuffer *buffer = voxelize (run, s);
  const GstDepthFrame *out = parse_frame (buffer);
  const gint32 *coords = ARRAY (out, "coords", DK_I32, gint32, 3),
               *num_points = ARRAY (out, "num_points", DK_I32, gint32, 1);
  guint n_voxels = expected.voxels->len, dropped = expected.dropped_points;

  array_of (out, name, type, setup->max_points * width);
  g_assert_cmpint (out->kind, ==, GST_DEPTH_TENSORS);
  g_assert_cmpuint (rows_of (out, name), ==, setup->rows ? setup->rows : n_voxels);
  for (guint row = 0; row < rows_of (out, name); row++) {
    const Voxel *voxel = row < n_voxels ? voxel_at (expected, row) : nullptr;
    guint n = voxel ? MIN (voxel->points->len, setup->max_points) : 0;

    dropped += voxel ? voxel->points->len - n : 0;
    g_assert_cmpint (num_points[row], ==, n);
    for (guint k = 0; k < 3; k++)
      g_assert_cmpint (coords[3 * row + k], ==, voxel ? voxel->cell[2 - k] : 0);
    for (guint t = 0; t < setup->max_points; t++)
      check_point_features (gst_depth_frame_find (out, name),
                            ((gsize) row * setup->max_points + t) * width, s, &cells, voxel, n, t);
  }
  g_assert_cmpmem (array_of (out, "point_voxel", DK_I64, 1),
                   rows_of (out, "point_voxel") * sizeof (gint64), expected.voxel_of_point,
                   s->n * sizeof (gint64));
  g_assert_cmpuint (counter_of (buffer, "voxels"), ==, n_voxels);
  g_assert_cmpuint (counter_of (buffer, "dropped-points"), ==, dropped);
  g_assert_cmpuint (counter_of (buffer, "dropped-voxels"), ==, expected.dropped_voxels);
}

static gboolean
is_within (const Cells *cells, const gfloat p[3])
{
  for (guint k = 0; k < 3; k++)
    if (!(p[k] >= (gfloat) cells->range[k] && p[k] < (gfloat) cells->range[k + 3]))
      return FALSE;
  return TRUE;
}

typedef struct {
  gdouble n, sum[3], squares[3];
} Pillar;

static void
check_pillar_point (const gfloat *f, const gfloat p[3], const Pillar *pillar, const gint64 cell[2],
                    const Cells *cells, gdouble intensity, gdouble center_z)
{
  gdouble r = hypot (p[0], p[1]);
  gdouble expected[18] = { p[0],
                           p[1],
                           p[2],
                           r,
                           p[2] - cells->range[2],
                           1 / MAX (r, 1e-6),
                           r > 0 ? p[1] / r : 0,
                           r > 0 ? p[0] / r : 1,
                           [11] = intensity };

  for (guint k = 0; k < 3; k++) {
    expected[8 + k] = pillar->squares[k] / pillar->n;
    expected[12 + k] = p[k] - pillar->sum[k] / pillar->n;
    expected[15 + k] =
        p[k] - (k < 2 ? (gfloat) cells->range[k] + ((gdouble) cell[k] + 0.5) * cells->voxel_size[k]
                      : center_z);
  }
  for (guint k = 0; k < 18; k++)
    assert_near (f[k], expected[k], 3e-7 * fabs (expected[k]) + (k >= 8 && k < 11 ? 2e-8 : 1e-6));
}

/* Returns the points that are in the range, and puts their rows into @sources. */
static Sweep
crop (const Sweep *s, const Cells *cells, gint64 *sources)
{
  gfloat (*points)[3] = (gfloat (*)[3]) scratch_array (gfloat, 3 * s->n),
         *intensity = scratch_array (gfloat, s->n);
  guint n = 0;

  for (guint i = 0; i < s->n; i++) {
    if (is_within (cells, s->position[i])) {
      memcpy (points[n], s->position[i], sizeof points[n]);
      intensity[n] = s->intensity[i];
      sources[n++] = i;
    }
  }
  return (Sweep){ .n = n, .position = points, .intensity = intensity };
}

static void
check_pillar_points (Run *run, const Sweep *input, const Setup *setup,
                     gdouble (*normalize) (gdouble), gdouble center_z)
{
  const Cells *cells = &setup->cells;
  gint64 *sources = scratch_array (gint64, input->n);
  const Sweep cropped = crop (input, cells, sources), *s = setup->rows ? &cropped : input;
  gint64 size[2], (*cell)[2] = (gint64 (*)[2]) scratch_array (gint64, 2 * s->n),
                  *ids = scratch_array (gint64, MAX (s->n, setup->rows));
  guint n_rows = setup->rows ? setup->rows : s->n, used = MIN (n_rows, s->n);

  for (guint k = 0; k < 2; k++)
    size[k] = (gint64) round ((cells->range[k + 3] - cells->range[k]) / cells->voxel_size[k]);
  gint64 n_pillars = size[0] * size[1];
  Pillar *pillars = scratch_array (Pillar, n_pillars);
  for (guint i = 0; i < n_rows; i++) {
    gboolean kept = i < used && is_within (cells, s->position[i]);

    for (guint k = 0; k < 2 && kept; k++)
      cell[i][k] = MIN (
          (gint64) ((s->position[i][k] - (gfloat) cells->range[k]) / (gfloat) cells->voxel_size[k]),
          size[k] - 1);
    ids[i] = kept ? cell[i][0] * size[1] + cell[i][1] : n_pillars;
    pillars[ids[i]].n++;
    for (guint k = 0; k < 3 && kept; k++)
      pillars[ids[i]].sum[k] += s->position[i][k];
  }
  for (guint i = 0; i < used; i++)
    for (guint k = 0; k < 3; k++)
      pillars[ids[i]].squares[k] +=
          pow (s->position[i][k] - pillars[ids[i]].sum[k] / pillars[ids[i]].n, 2);

  GstBuffer *buffer = voxelize (run, input);
  const GstDepthFrame *out = parse_frame (buffer);
  const gfloat *features = ARRAY (out, "point_features", DK_F32, gfloat, 18), zeros[18] = {};
  const guint8 *valid = ARRAY (out, "valid_mask", DK_BOOL, guint8, 1),
               *masks = ARRAY (out, "pillar_masks", DK_BOOL, guint8, 1);
  g_assert_cmpmem (array_of (out, "pillar_ids", DK_I64, 1),
                   rows_of (out, "pillar_ids") * sizeof (gint64), ids, n_rows * sizeof (gint64));
  for (gsize i = 0; i < n_rows; i++) {
    g_assert_cmpint (valid[i], ==, ids[i] < n_pillars);
    if (valid[i])
      check_pillar_point (features + 18 * i, s->position[i], &pillars[ids[i]], cell[i], cells,
                          normalize ? normalize (s->intensity[i]) : s->intensity[i],
                          isnan (center_z) ? (cells->range[2] + cells->range[5]) / 2 : center_z);
    else
      g_assert_cmpmem (features + 18 * i, sizeof zeros, zeros, sizeof zeros);
  }
  for (guint i = 0; i < setup->rows; i++)
    g_assert_cmpint (ARRAY (out, "source_index", DK_I64, gint64, 1)[i], ==,
                     i < used ? sources[i] : -1);
  g_assert_cmpint (rows_of (out, "pillar_masks"), ==, n_pillars);
  for (gint64 i = 0; i < n_pillars; i++)
    g_assert_cmpint (masks[i], ==, pillars[i].n > 0);
  g_assert_cmpuint (counter_of (buffer, "points"), ==, used);
  g_assert_cmpuint (counter_of (buffer, "dropped-points"), ==, s->n - used);
}

typedef struct {
  gint64 code, swapped, cell[3];
  guint point, kept;
} Coded;

static gint
compare_codes (gconstpointer a, gconstpointer b)
{
  const Coded *x = a, *y = b;

  return x->code != y->code ? (x->code > y->code) - (x->code < y->code)
                            : (x->point > y->point) - (x->point < y->point);
}

static void
assert_features (const gfloat *features, const Sweep *s, guint point)
{
  g_assert_cmpmem (features, 12, s->position[point], 12);
  g_assert_cmpfloat (features[3], ==, s->intensity[point]);
}

/* The element in @run must have source-points=true. */
static void
check_ptv3 (Run *run, const Sweep *s, const Setup *setup)
{
  const Cells *cells = &setup->cells;
  GstBuffer *buffer = voxelize (run, s);
  const GstDepthFrame *out = parse_frame (buffer);
  const gint64 *inverse = ARRAY (out, "inverse_map", DK_I64, gint64, 1),
               *sources = ARRAY (out, "source_index", DK_I64, gint64, 1);
  guint n_rows = rows_of (out, "source_index"), n_kept = 0, n_voxels = 0, dropped = 0;
  const gint64 *hashes = ARRAY (out, "voxel_hashes", DK_I64, gint64, n_rows),
               *coords = ARRAY (out, "voxel_coords", DK_I64, gint64, 3);
  Coded *coded = scratch_array (Coded, s->n);

  g_assert_cmpuint (rows_of (out, "crop_mask"), ==, s->n);
  for (guint i = 0; i < s->n; i++) {
    Coded c = { .point = i, .kept = n_kept };

    g_assert_cmpint (ARRAY (out, "crop_mask", DK_BOOL, guint8, 1)[i], ==,
                     is_within (cells, s->position[i]));
    if (!is_within (cells, s->position[i]))
      continue;
    for (guint k = 0; k < 3; k++)
      c.cell[k] = (gint64) floorf (s->position[i][k] / (gfloat) cells->voxel_size[k]) -
                  (gint64) floorf ((gfloat) cells->range[k] / (gfloat) cells->voxel_size[k]);
    for (guint bit = 0; bit < 21; bit++) {
      c.code |= (c.cell[0] >> bit & 1) << (3 * bit + 2) | (c.cell[1] >> bit & 1) << (3 * bit + 1) |
                (c.cell[2] >> bit & 1) << 3 * bit;
      c.swapped |= (c.cell[1] >> bit & 1) << (3 * bit + 2) |
                   (c.cell[0] >> bit & 1) << (3 * bit + 1) | (c.cell[2] >> bit & 1) << 3 * bit;
    }
    g_assert_cmpint (ARRAY (out, "crop_indices", DK_I64, gint64, 1)[n_kept], ==, i);
    g_assert_cmpuint (ARRAY (out, "source_ring", DK_U16, guint16, 1)[n_kept], ==, s->ring[i]);
    assert_features (ARRAY (out, "source_features", DK_F32, gfloat, 4) + (gsize) 4 * n_kept, s, i);
    coded[n_kept++] = c;
  }
  g_assert_cmpuint (rows_of (out, "inverse_map"), ==, n_kept);

  qsort (coded, n_kept, sizeof *coded, compare_codes);
  for (const Coded *c = coded; c < coded + n_kept; c++) {
    gboolean opens = c == coded || c->code != c[-1].code;
    gsize row = (n_voxels += opens) - 1;

    dropped += row >= voxel_cap (setup);
    g_assert_cmpint (inverse[c->kept], ==, row < voxel_cap (setup) ? (gint64) row : -1);
    if (!opens || row >= voxel_cap (setup))
      continue;
    g_assert_cmpint (sources[row], ==, c->point);
    g_assert_cmpint (hashes[row], ==, c->code);
    g_assert_cmpint (hashes[n_rows + row], ==, c->swapped);
    g_assert_cmpmem (coords + 3 * row, sizeof c->cell, c->cell, sizeof c->cell);
    g_assert_cmpuint (ARRAY (out, "ring", DK_U16, guint16, 1)[row], ==, s->ring[c->point]);
    assert_features (ARRAY (out, "voxel_features", DK_F32, gfloat, 4) + 4 * row, s, c->point);
  }

  guint n_valid = MIN (n_voxels, voxel_cap (setup));
  g_assert_cmpuint (n_rows, ==, setup->rows ? setup->rows : n_valid);
  for (gsize row = n_valid; row < n_rows; row++)
    g_assert_true (sources[row] == -1 && hashes[n_rows + row] == 0 && coords[3 * row] == 0 &&
                   ARRAY (out, "ring", DK_U16, guint16, 1)[row] == 0);
  g_assert_cmpuint (counter_of (buffer, "voxels"), ==, n_valid);
  g_assert_cmpuint (counter_of (buffer, "dropped-voxels"), ==, n_voxels - n_valid);
  g_assert_cmpuint (counter_of (buffer, "dropped-points"), ==, dropped);
}

/* One element goes through all the modes, so that the test notices if one mode leaves state that
 * breaks the next. */
static void
check_all_modes (const Setup *setup, const Sweep *sweeps, guint n_sweeps)
{
  Run *run = start ("hard source-points=true", setup);

  for (const Sweep *s = sweeps; s < sweeps + n_sweeps; s++) {
    run_set (run, "v", "mode", "hard");
    check_hard (run, s, setup, "voxels", DK_F32, 4);
    run_set (run, "v", "mode", "pillar-points");
    check_pillar_points (run, s, setup, nullptr, NAN);
    run_set (run, "v", "mode", "pillars");
    run_set (run, "v", "dtype", (s - sweeps) % 2 ? "f16" : "f32");
    check_hard (run, s, setup, "features", (s - sweeps) % 2 ? DK_F16 : DK_F32, 10);
    run_set (run, "v", "dtype", "f32");
    run_set (run, "v", "mode", "ptv3");
    check_ptv3 (run, s, setup);
  }
}

static void
check_random_sweeps (const Setup *setup, gdouble reach)
{
  const guint sizes[] = { 1000, 30011, 0, 1, 33, 4096 };
  GRand *random = test_random (1);
  Sweep sweeps[G_N_ELEMENTS (sizes)];

  for (guint i = 0; i < G_N_ELEMENTS (sizes); i++)
    sweeps[i] = sweep_of (random_points (random, sizes[i], reach), sizes[i]);
  check_all_modes (setup, sweeps, G_N_ELEMENTS (sizes));
}

TEST (networks, match_their_references_on_a_grid_with_unlike_axes)
{
  check_random_sweeps (&uneven, 5);
}

TEST (networks, match_their_references_on_a_grid_too_fine_for_a_slot_each)
{
  check_random_sweeps (&(Setup){ { { 0.01, 0.01, 0.02 }, TRUE, { -4, -3, -2, 4, 5, 3 } }, 3 }, 5);
}

TEST (networks, count_what_each_cap_drops)
{
  check_random_sweeps (
      &(Setup){ { { 1, 1, 2 }, TRUE, { -4, -4, -4, 4, 4, 4 }, .max_voxels = 100 }, 1 }, 5);
  check_random_sweeps (
      &(Setup){ { { 2, 2, 8 }, TRUE, { -4, -4, -4, 4, 4, 4 }, .max_voxels = 11 }, 256 }, 5);
}

TEST (networks, pad_to_fixed_rows_and_drop_what_does_not_fit)
{
  Setup padded = uneven;

  padded.rows = 500;
  check_random_sweeps (&padded, 5);
}

TEST (networks, points_outside_the_range_use_up_no_cap)
{
  constexpr guint n = 100000;
  gfloat (*points)[3] = (gfloat (*)[3]) scratch_array (gfloat, 3 * n);
  const gchar *const modes[] = { "pillar-points", "hard", "pillars", "ptv3", "centroid", "first" };

  /* Each point has its own cell, and 39 in each row of 100 are in the range. */
  for (guint i = 0; i < n; i++) {
    points[i][0] = (gfloat) (i % 100);
    points[i][1] = floorf ((gfloat) i / 100);
  }
  Sweep sweep = sweep_of (points, n);
  const Setup setup = { { { 1, 1, 1 }, TRUE, { 61, 0, 0, 100, 1000, 1 }, .max_voxels = 39000 },
                        1,
                        50000 };
  for (guint i = 0; i < G_N_ELEMENTS (modes); i++) {
    GstBuffer *out = voxelize (start (modes[i], &setup), &sweep);

    g_assert_cmpuint (counter_of (out, i ? "voxels" : "points"), ==, 39000);
    g_assert_cmpuint (counter_of (out, "dropped-points"), ==, 0);
  }
}

TEST (networks, ptv3_orders_codes_of_63_bits)
{
  const Setup wide = { { { 0.001, 0.001, 0.001 }, TRUE, { -1000, -1000, -1000, 1000, 1000, 1000 } },
                       1 };
  Sweep sweep = sweep_of (random_points (test_random (2), 20000, 1050), 20000);

  check_ptv3 (start ("ptv3 source-points=true", &wide), &sweep, &wide);
}

TEST (networks, keep_the_low_edges_of_the_range_and_not_the_high_ones)
{
  const Setup *const setups[] = {
    &kitti, &uneven, &(Setup){ { { 0.3, 0.3, 0.3 }, TRUE, { 0, 0, 0, 1, 1.1, 1 } }, 2 }
  };

  for (guint s = 0; s < G_N_ELEMENTS (setups); s++) {
    const gdouble *range = setups[s]->cells.range;
    gfloat (*points)[3] = (gfloat (*)[3]) scratch_array (gfloat, 3 * 22);

    for (guint i = 0; i < 22; i++) {
      for (guint k = 0; k < 3 && i < 21; k++)
        points[i][k] = (gfloat) (range[k] + range[k + 3]) / 2;
      if (i < 12)
        points[i][i % 3] =
            i < 6 ? (gfloat) range[i] : nextafterf ((gfloat) range[i - 6], -INFINITY);
      else if (i < 21)
        points[i][i % 3] = i < 15 ? NAN : i < 18 ? INFINITY : -INFINITY;
    }
    Sweep sweep = sweep_of (points, 22);
    check_all_modes (setups[s], &sweep, 1);

    const guint8 *kept = array_of (parse_frame (voxelize (start ("ptv3", setups[s]), &sweep)),
                                   "crop_mask", DK_BOOL, 1);
    g_assert_cmpmem (kept, 21, "\1\1\1\0\0\0\0\0\0\1\1\1\0\0\0\0\0\0\0\0\0", 21);
  }
}

TEST (networks, take_a_million_points_in_one_cell)
{
  const Setup one = { { { 4, 4, 4 }, TRUE, { 0, 0, 0, 8, 8, 8 } }, 32 };
  gfloat (*points)[3] = random_points (test_random (3), 1000000, 1);

  for (guint i = 0; i < 3000000; i++)
    points[i / 3][i % 3] += 2;
  Sweep sweep = sweep_of (points, 1000000);
  check_all_modes (&one, &sweep, 1);
}

TEST (networks, stay_accurate_on_a_plane_far_from_the_origin)
{
  const Setup far = { { { 0.25, 0.25, 4 }, TRUE, { 199998, -2, -3, 200002, 2, 1 } }, 32 };
  gfloat (*points)[3] = random_points (test_random (4), 20000, 2);

  for (guint i = 0; i < 20000; i++) {
    points[i][0] += 200000;
    points[i][2] = points[i][2] / 100 - 1.7f;
  }
  Sweep sweep = sweep_of (points, 20000);
  check_all_modes (&far, &sweep, 1);
}

static gdouble
by_threshold (gdouble i)
{
  return CLAMP (i, 0, 100) / 100;
}

static gdouble
by_min_max (gdouble i)
{
  return CLAMP ((i - 10) / 190, 0, 1);
}

static gdouble
by_z_score (gdouble i)
{
  return (i - 50) / 25;
}

static gdouble
by_epsilon (gdouble i)
{
  return (i - 50) / 0.5;
}

TEST (networks, pillar_points_normalise_the_intensity)
{
  Sweep sweep = sweep_of (random_points (test_random (5), 2000, 3), 2000);

  check_pillar_points (
      start ("pillar-points normalize=threshold intensity-threshold=100 center-z=0", &uneven),
      &sweep, &uneven, by_threshold, 0);
  check_pillar_points (
      start ("pillar-points normalize=min-max intensity-min=10 intensity-max=200", &uneven), &sweep,
      &uneven, by_min_max, NAN);
  check_pillar_points (
      start ("pillar-points normalize=z-score intensity-mean=50 intensity-std=25", &uneven), &sweep,
      &uneven, by_z_score, NAN);
  check_pillar_points (
      start ("pillar-points normalize=z-score intensity-mean=50 intensity-std=0 epsilon=0.5",
             &uneven),
      &sweep, &uneven, by_epsilon, NAN);
}

TEST (networks, a_z_score_takes_each_frames_own_statistics)
{
  /* The second point is outside the range, and the last finds no row. Of the others' intensities,
   * the finite ones are 10 +- 1 and 10 +- 7, whose population's deviation is 5. */
  const gfloat points[][3] = { {}, { 9, 9, 9 }, {}, {}, {}, {}, {} },
               intensities[][7] = { { 9, 1000, 11, NAN, 3, 17, 500 },
                                    { 118, 0, 122, NAN, 106, 134, 0 },
                                    { 4, 4, 4, 4, 4, 4, 4 } },
               expected[] = { -0.2f, 0.2f, 0, -1.4f, 1.4f };
  Run *run = run_start (
      IN "! cudavoxelize mode=pillar-points range=0,0,0,1,1,1 rows=5 normalize=z-score !" OUT);

  for (guint frame = 0; frame < 3; frame++) {
    Sweep sweep = sweep_of (points, 7);

    sweep.intensity = intensities[frame];
    const gfloat (*features)[18] =
        array_of (parse_frame (voxelize (run, &sweep)), "point_features", DK_F32, 18);
    for (guint i = 0; i < 5; i++)
      assert_near (features[i][11], frame < 2 ? expected[i] : 0, 1e-6);
  }
}

TEST (networks, a_large_sweeps_z_scores_have_mean_0_and_deviation_1)
{
  Sweep sweep = sweep_of (random_points (test_random (7), 70001, 5), 70001);
  const GstDepthFrame *out =
      parse_frame (voxelize (start ("pillar-points normalize=z-score", &uneven), &sweep));
  gdouble n = 0, sum = 0, squares = 0;

  for (gsize i = 0; i < sweep.n; i++) {
    gdouble z = ARRAY (out, "point_features", DK_F32, gfloat, 18)[18 * i + 11];

    n += ARRAY (out, "valid_mask", DK_BOOL, guint8, 1)[i];
    sum += z;
    squares += z * z;
  }
  assert_near (sum / n, 0, 1e-6);
  assert_near (squares / n, 1, 1e-6);
}

TEST (networks, a_normalisation_that_gives_every_point_one_value_is_refused)
{
  const gchar *head =
      "depthtestsrc ! cudadeproject ! cudavoxelize mode=pillar-points range=0,0,0,1,1,1";

  run_expect_error (
      run_alone (text ("%s normalize=threshold intensity-threshold=0 ! fakesink", head)),
      "intensity-threshold above 0");
  run_expect_error (run_alone (text ("%s normalize=min-max intensity-min=255 ! fakesink", head)),
                    "intensity-min (255) to be below intensity-max (255)");
}

TEST (networks, features_come_from_arrays_of_any_type)
{
  const gfloat points[][3] = { { 0.5f, 0.25f, 0.125f } };
  const guint8 intensity[] = { 51 };
  const gint16 pair[] = { -3, 4 };
  const TestArray arrays[] = {
    POSITIONS (points), { "intensity", "U8", 1, 0, intensity }, { "pair", "I16", 2, 2, pair }, {}
  };
  const gfloat chosen[] = { -3, 4, 51, 0.5f, 0.25f, 0.125f };
  Run *hard = run_start (IN "! cudavoxelize mode=hard range=0,0,0,1,1,1 max-points=1 "
                            "features=\"pair, intensity,position\" !" OUT);
  Run *ptv3 = run_start (IN "! cudavoxelize name=v mode=ptv3 range=0,0,0,1,1,1 !" OUT);

  run_push (hard, "in", POINTS, make_cloud (1, arrays), 0);
  run_push (ptv3, "in", POINTS, make_cloud (1, arrays), 0);
  g_assert_cmpmem (array_of (run_pull_frame (hard, "out"), "voxels", DK_F32, 6), sizeof chosen,
                   chosen, sizeof chosen);
  g_assert_cmpfloat (ARRAY (run_pull_frame (ptv3, "out"), "voxel_features", DK_F32, gfloat, 4)[3],
                     ==, 0.2f);
  assert_contains (run_caps (ptv3, "v"), "application/x-tensors");
}

TEST (networks, an_intensity_that_is_not_finite_becomes_zero)
{
  const gfloat points[][3] = { { 0.5f, 0, 0 }, { 1.5f, 0, 0 }, { 2.5f, 0, 0 } },
               intensity[] = { NAN, 7, -INFINITY };
  const struct {
    const gchar *mode, *array;
    guint width, column;
  } cases[] = { { "hard max-points=1", "voxels", 4, 3 },
                { "pillars max-points=1", "features", 10, 3 },
                { "pillar-points", "point_features", 18, 11 },
                { "ptv3", "voxel_features", 4, 3 } };

  for (guint c = 0; c < G_N_ELEMENTS (cases); c++) {
    const GstDepthFrame *out = process_cloud (
        text ("cudavoxelize voxel-size=1 range=0,0,0,3,1,1 mode=%s", cases[c].mode), 3,
        (TestArray[]){ POSITIONS (points), { "intensity", "F32", 4, 0, intensity }, {} });
    const gfloat *features = array_of (out, cases[c].array, DK_F32, cases[c].width);

    for (guint i = 0; i < 3; i++)
      g_assert_cmpfloat (features[i * cases[c].width + cases[c].column], ==, i == 1 ? 7 : 0);
  }
}

static const gchar *const all_modes[] = { "centroid",
                                          "first",
                                          "hard",
                                          "pillars dtype=f16",
                                          "pillar-points",
                                          "ptv3",
                                          "pillar-points rows=3000 normalize=z-score" };

TEST (networks, take_a_count_that_is_on_the_device)
{
  for (guint i = 0; i < G_N_ELEMENTS (all_modes); i++) {
    const gchar *head = "depthtestsrc num-buffers=1 ! video/x-raw(ANY),width=160 ! cudadeproject "
                        "organized=false max-depth=3";
    const gchar *tail =
        text ("cudavoxelize mode=%s range=-2,-2,0,2,2,2 voxel-size=0.1 !" OUT, all_modes[i]);
    GstBuffer *counted_on_device = run_pull (run_start (text ("%s ! %s", head, tail)), "out");

    g_assert_cmpuint (
        counter_of (counted_on_device,
                    g_str_has_prefix (all_modes[i], "pillar-points") ? "points" : "voxels"),
        >, 0);
    assert_same_bytes (counted_on_device,
                       run_pull (run_alone (text ("%s ! " POINTS " ! %s", head, tail)), "out"));
  }
}

TEST (networks, a_hundred_runs_give_the_same_bytes)
{
  Sweep sweep = sweep_of (random_points (test_random (6), 20000, 4), 20000);

  for (guint i = 0; i < G_N_ELEMENTS (all_modes); i++) {
    Run *run = start (all_modes[i], &uneven);
    GstBuffer *first = voxelize (run, &sweep);
    const guint8 *expected = buffer_bytes (first);

    gst_element_set_state (run->twin, GST_STATE_NULL);
    gst_clear_object (&run->twin);
    for (guint repeat = 1; repeat < 100; repeat++)
      g_assert_cmpint (
          gst_buffer_memcmp (voxelize (run, &sweep), 0, expected, gst_buffer_get_size (first)), ==,
          0);
  }
}

TEST (networks, match_their_references_on_real_sweeps)
{
  const Setup centerpoint = {
    { { 0.075, 0.075, 0.2 }, TRUE, { -54, -54, -5, 54, 54, 3 }, .max_voxels = 16000 }, 10
  };
  const gchar *data = test_needs_data (), *const files[] = { "kitti_000000.bin",
                                                             "nuscenes_lidar_top.pcd.bin" };

  for (guint i = 0; data && i < 2; i++) {
    GstBuffer *file = read_file (text ("%s/lidar/%s", data, files[i]));
    const gfloat *records = (const gfloat *) buffer_bytes (file);
    gsize width = 4 + i, n = gst_buffer_get_size (file) / 4 / width;
    gfloat (*points)[3] = (gfloat (*)[3]) scratch_array (gfloat, 3 * n),
           *intensity = scratch_array (gfloat, n);
    Sweep sweep = sweep_of (points, n);

    for (gsize row = 0; row < n; row++) {
      memcpy (points[row], records + row * width, sizeof points[row]);
      intensity[row] = records[row * width + 3];
    }
    sweep.intensity = intensity;
    check_all_modes (i ? &centerpoint : &kitti, (Sweep[]){ sweep, sweep }, 2);
  }
}
