/* These tests cover cudagridblur, cudagridpeaks and cudagridstats. */
#include "tests/support/test.h"

#define COUNT(size) ((gsize) (size)[0] * (size)[1] * (size)[2])
#define AT(size, x, y, z) (((gsize) (x) * (size)[1] + (y)) * (size)[2] + (z))

static gfloat *
random_grid (guint seed, const guint size[3], guint levels)
{
  GRand *random = test_random (seed);
  gfloat *values = scratch_array (gfloat, COUNT (size));

  for (gsize i = 0; i < COUNT (size); i++)
    values[i] = levels ? (gfloat) g_rand_int_range (random, 0, (gint) levels)
                       : (gfloat) g_rand_double (random);
  return values;
}

static GstBuffer *
through (Run *run, const guint size[3], const gfloat *values)
{
  run_push (run, "in", GRID, make_grid (size, values), 0);
  return run_pull (run, "out");
}

static gdouble
blurred (const guint size[3], const gfloat *values, const gint at[3], gdouble sigma)
{
  gint radius = MAX (1, (gint) floor (3 * sigma));
  gdouble sum = 0, weights = 0;

  for (gint x = MAX (at[0] - radius, 0); x <= MIN (at[0] + radius, (gint) size[0] - 1); x++) {
    for (gint y = MAX (at[1] - radius, 0); y <= MIN (at[1] + radius, (gint) size[1] - 1); y++) {
      for (gint z = MAX (at[2] - radius, 0); z <= MIN (at[2] + radius, (gint) size[2] - 1); z++) {
        gdouble weight = exp (-(pow (x - at[0], 2) + pow (y - at[1], 2) + pow (z - at[2], 2)) /
                              (2 * sigma * sigma));

        sum += weight * values[AT (size, x, y, z)];
        weights += weight;
      }
    }
  }
  return sum / weights;
}

TEST (grids, blur_matches_a_direct_stencil)
{
  const guint sizes[][3] = {
    { 1, 1, 1 }, { 7, 5, 3 }, { 105, 27, 68 }, { 3, 35, 131 }, { 2, 3, 1030 }
  };
  const gdouble sigmas[] = { 0.2, 0.7, 1, 1.5, 1.7, 2, 2.5, 2.9, 3.4 };
  Run *run = run_start (IN "! cudagridblur name=b !" OUT);
  GRand *random = test_random (1);

  for (guint s = 0; s < G_N_ELEMENTS (sigmas); s++) {
    run_set (run, "b", "sigma", text ("%g", sigmas[s]));
    for (guint g = 0; g < G_N_ELEMENTS (sizes); g++) {
      const guint *size = sizes[g];
      const gfloat *values = random_grid (s, size, 0),
                   *out = array_of (parse_frame (through (run, size, values)), "value", DK_F32,
                                    size[1] * size[2]);

      for (guint probe = 0; probe < 100; probe++) {
        gint at[3];

        for (guint k = 0; k < 3; k++)
          at[k] = probe < 8 ? (gint) ((probe >> k & 1) * (size[k] - 1))
                            : g_rand_int_range (random, 0, (gint) size[k]);
        assert_near (out[AT (size, at[0], at[1], at[2])], blurred (size, values, at, sigmas[s]),
                     1e-6);
      }
    }
  }
}

typedef struct {
  gfloat value;
  gdouble centre[3];
  gsize last;
} Peak;

/* Flood-fills the voxels that are connected to @start and have its value. Returns whether they are
 * a regional maximum, which no higher voxel touches. */
static gboolean
flood (const guint size[3], const gfloat *values, guint8 *seen, gsize start, Peak *peak)
{
  g_autoptr (GArray) members = g_array_new (FALSE, FALSE, sizeof (gsize));
  gboolean highest = TRUE;

  *peak = (Peak){ values[start] };
  g_array_append_val (members, start);
  seen[start] = TRUE;
  for (guint i = 0; i < members->len; i++) {
    gsize voxel = g_array_index (members, gsize, i),
          at[3] = { voxel / size[2] / size[1], voxel / size[2] % size[1], voxel % size[2] };

    peak->last = MAX (peak->last, voxel);
    for (guint k = 0; k < 3; k++)
      peak->centre[k] += ((gdouble) at[k] - peak->centre[k]) / (i + 1);
    for (gsize n = 0; n < 27; n++) {
      gsize x = at[0] + n / 9 - 1, y = at[1] + n / 3 % 3 - 1, z = at[2] + n % 3 - 1,
            other = AT (size, x, y, z);

      if (x >= size[0] || y >= size[1] || z >= size[2])
        continue;
      highest &= !(values[other] > peak->value);
      if (values[other] == peak->value && !seen[other]) {
        seen[other] = TRUE;
        g_array_append_val (members, other);
      }
    }
  }
  return highest;
}

static gint
compare_peaks (gconstpointer a, gconstpointer b)
{
  const Peak *x = a, *y = b;

  return x->value != y->value ? (x->value < y->value) - (x->value > y->value)
                              : (x->last > y->last) - (x->last < y->last);
}

TEST (grids, peaks_are_the_regional_maxima_strongest_first)
{
  const guint sizes[][3] = { { 1, 1, 1 },
                             { 9, 1, 40 },
                             { 13, 17, 11 },
                             { 50, 41, 47 },
                             { 90, 65, 67 } },
              levels[] = { 0, 2, 12, 60 };
  const gdouble origin[3] = { -1, 0, 10 };
  Run *run = run_start (IN "! cudagridpeaks threshold=0.3 max-peaks=3000 !" OUT);

  for (guint i = 0; i < G_N_ELEMENTS (sizes) * G_N_ELEMENTS (levels); i++) {
    const guint *size = sizes[i / G_N_ELEMENTS (levels)];
    gfloat *values = random_grid (i, size, levels[i % G_N_ELEMENTS (levels)]);
    guint8 *seen = scratch_array (guint8, COUNT (size));
    Peak *expected = scratch_array (Peak, COUNT (size));
    guint n = 0;

    values[COUNT (size) / 2] = COUNT (size) > 1 ? NAN : 1;
    for (gsize voxel = 0; voxel < COUNT (size); voxel++)
      n += !seen[voxel] && values[voxel] > 0.3f && flood (size, values, seen, voxel, &expected[n]);
    qsort (expected, n, sizeof *expected, compare_peaks);

    GstBuffer *buffer = through (run, size, values);
    const GstDepthFrame *peaks = parse_frame (buffer);
    g_assert_cmpuint (rows_of (peaks, "position"), ==, MIN (n, 3000));
    g_assert_cmpuint (counter_of (buffer, "dropped-peaks"), ==, n - MIN (n, 3000));
    for (guint p = 0; p < MIN (n, 3000); p++) {
      g_assert_cmpfloat (((const gfloat *) array_of (peaks, "value", DK_F32, 1))[p], ==,
                         expected[p].value);
      for (guint k = 0; k < 3; k++)
        assert_near (positions_of (peaks)[p][k], origin[k] + (expected[p].centre[k] + 0.5) / 2,
                     0.25);
    }
  }
}

TEST (grids, peaks_lie_between_voxels_and_keep_their_distance)
{
  const guint size[3] = { 30, 20, 20 };
  const gdouble centres[][3] = { { 5.3, 10.45, 7.8 }, { 12.1, 9.6, 8.25 }, { 19, 10.2, 8 } };
  gfloat *values = scratch_array (gfloat, COUNT (size));
  Run *run = run_start (IN "! cudagridpeaks name=p !" OUT);

  g_assert_cmpuint (rows_of (parse_frame (through (run, size, values)), "position"), ==, 0);
  for (gsize i = 0; i < COUNT (size); i++) {
    const gsize at[3] = { i / 400, i / 20 % 20, i % 20 };

    for (guint c = 0; c < 3; c++)
      values[i] += (gfloat) ((3 - c) * exp (-(pow ((gdouble) at[0] - centres[c][0], 2) +
                                              pow ((gdouble) at[1] - centres[c][1], 2) +
                                              pow ((gdouble) at[2] - centres[c][2], 2)) /
                                            4.5));
  }
  const GstDepthFrame *peaks = parse_frame (through (run, size, values));
  g_assert_cmpuint (rows_of (peaks, "position"), ==, 3);
  for (guint c = 0; c < 3; c++)
    for (guint k = 0; k < 3; k++)
      assert_near (positions_of (peaks)[c][k],
                   (k == 0   ? -1
                    : k == 2 ? 10
                             : 0) +
                       (centres[c][k] + 0.5) / 2,
                   0.02);

  /* The second peak is too near the first and is dropped, so it doesn't suppress the third. */
  run_set (run, "p", "min-distance", "4");
  peaks = parse_frame (through (run, size, values));
  g_assert_cmpuint (rows_of (peaks, "position"), ==, 2);
  assert_near (positions_of (peaks)[1][0], 8.75, 0.02);
}

TEST (grids, many_bins_count_what_lies_among_empty_stretches)
{
  const guint size[3] = { 40, 31, 37 };
  gfloat *values = scratch_array (gfloat, COUNT (size));
  Run *run = run_start (IN "! cudagridstats name=s bins=1024 !" OUT);
  guint expected[1024] = {};

  for (gsize i = 0; i < COUNT (size); i++) {
    values[i] = i / 5000 % 3 == 0 ? (gfloat) (i % 1025) : 0;
    expected[MIN ((guint) values[i], 1023)]++;
  }
  through (run, size, values);
  run_end (run, "in");
  run_to_end (run);
  const GstStructure *stats = run_stats (run, "s");
  for (guint bin = 0; bin < 1024; bin++)
    g_assert_cmpfloat (stat_at (stats, "histogram", bin), ==, expected[bin]);
}

TEST (grids, stats_cover_the_true_range_and_pass_the_grid_on)
{
  const guint size[3] = { 23, 31, 37 };
  gfloat *values = random_grid (1, size, 0);
  guint expected[7] = {}, occupied = 0;

  for (gsize i = 0; i < COUNT (size); i++) {
    values[i] = i == 5         ? -2
                : i == 6       ? 5
                : i % 100 == 7 ? NAN
                : i % 100 == 8 ? INFINITY
                : i % 3        ? 0
                               : values[i] * 6.9f - 1.95f;
    occupied += isfinite (values[i]) && values[i] != 0;
    if (isfinite (values[i]))
      expected[MIN ((guint) floor (values[i] + 2.0), 6)]++;
  }

  const gchar *const routes[] = {
    "cudagridstats name=s bins=7",
    "cudagridstats ! " GRID "(memory:DepthDevice) ! cudagridstats name=s bins=7 ! cudagridstats"
  };
  for (guint r = 0; r < G_N_ELEMENTS (routes); r++) {
    Run *run = run_start (text (IN "! %s !" OUT, routes[r]));
    const GstDepthArray *passed =
        gst_depth_frame_find (parse_frame (through (run, size, values)), "value");

    g_assert_cmpmem (passed->data, gst_depth_array_bytes (passed), values,
                     COUNT (size) * sizeof (gfloat));
    run_end (run, "in");
    run_to_end (run);
    const GstStructure *stats = run_stats (run, "s");
    gfloat minimum = 0, maximum = 0;
    gst_structure_get (stats, "minimum", G_TYPE_FLOAT, &minimum, "maximum", G_TYPE_FLOAT, &maximum,
                       nullptr);
    g_assert_true (minimum == -2 && maximum == 5);
    g_assert_cmpuint (stat_of (stats, "occupied"), ==, occupied);
    for (guint bin = 0; bin < 7; bin++)
      g_assert_cmpfloat (stat_at (stats, "histogram", bin), ==, expected[bin]);
  }
}
