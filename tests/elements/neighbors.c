/* These tests compare cudapointfeatures and cudanearest with a brute-force search. */
#include "tests/support/test.h"

typedef gfloat Point[3];

static gint
compare_keys (gconstpointer a, gconstpointer b)
{
  return (*(const guint64 *) a > *(const guint64 *) b) -
         (*(const guint64 *) a < *(const guint64 *) b);
}

/* Other points, and those that aren't finite, are holes to a search. */
static gboolean
is_in_reach (const Point p)
{
  return fabsf (p[0]) <= 1e18f && fabsf (p[1]) <= 1e18f && fabsf (p[2]) <= 1e18f;
}

typedef enum {
  OTHER_CLOUD,
  WITH_SELF,
  WITHOUT_SELF,
} Queries;

/* Checks that @result has @n_queries rows, and compares every @stride-th with a search of @points.
 */
static void
check_neighbors (const GstDepthFrame *result, guint n_queries, const Point *points, guint n,
                 guint k, gfloat radius, guint stride, Queries queries)
{
  const gint32 *neighbors = array_of (result, "neighbors", DK_I32, k);
  const gfloat *distances = array_of (result, "distances", DK_F32, k);
  g_autofree guint64 *keys = g_new (guint64, n + 1);

  g_assert_cmpuint (rows_of (result, "neighbors"), ==, n_queries);
  for (gsize i = 0; i < n_queries; i += stride) {
    const gfloat *q = positions_of (result)[i];
    guint found = 0, bits;

    for (guint j = 0; j < n && is_in_reach (q); j++) {
      gfloat x = points[j][0] - q[0], y = points[j][1] - q[1], z = points[j][2] - q[2],
             d2 = x * x + y * y + z * z;

      memcpy (&bits, &d2, sizeof bits);
      if (is_in_reach (points[j]) && (queries == OTHER_CLOUD || j != i) &&
          (radius == 0 || d2 <= radius * radius))
        keys[found++] = (guint64) bits << 32 | j;
    }
    qsort (keys, found, sizeof *keys, compare_keys);
    if (queries == WITH_SELF && is_in_reach (q)) {
      memmove (keys + 1, keys, found++ * sizeof *keys);
      keys[0] = i;
    }
    for (guint m = 0; m < k; m++) {
      gfloat d2 = INFINITY;

      if (m < found)
        memcpy (&d2, &(guint32){ keys[m] >> 32 }, sizeof d2);
      g_assert_cmpint (neighbors[i * k + m], ==, m < found ? (gint32) keys[m] : -1);
      g_assert_cmpfloat (distances[i * k + m], ==, sqrtf (d2));
    }
  }
}

static const GstDepthFrame *
features_of (const gchar *features, const Point *points, guint n, guint k, gfloat radius)
{
  return process_cloud (
      text ("cudapointfeatures features=%s k=%u radius=%.9g", features, k, radius), n,
      (TestArray[]){ POSITIONS (points), {} });
}

static void
check_cloud (const Point *points, guint n, guint k, gfloat radius)
{
  guint stride = 1 + (guint) ((gdouble) n * n / 2e6);

  check_neighbors (features_of ("neighbors", points, n, k, radius), n, points, n, k, radius, stride,
                   WITH_SELF);
  check_neighbors (features_of ("neighbors include-self=false", points, n, k, radius), n, points, n,
                   k, radius, stride, WITHOUT_SELF);
}

/* Returns points in the unit cube. Unless @steps is 0 they lie on a lattice, which gives many ties
 * and duplicates. */
static Point *
random_points (guint n, guint steps, guint seed)
{
  gfloat *values = scratch_array (gfloat, 3 * n);
  GRand *random = test_random (seed);

  for (guint i = 0; i < 3 * n; i++)
    values[i] = steps ? (gfloat) g_rand_int_range (random, 0, (gint) steps) / (gfloat) steps
                      : (gfloat) g_rand_double (random);
  return (Point *) values;
}

TEST (neighbors, equal_brute_force_for_any_size_and_k)
{
  const guint sizes[] = { 0, 1, 5, 32, 33, 1023, 1025, 2500, 40001 },
              ks[] = { 1, 16, 33, 64, 65, 128, 255 };

  for (guint i = 0; i < G_N_ELEMENTS (sizes); i++) {
    for (guint j = 0; j < G_N_ELEMENTS (ks); j++) {
      if (sizes[i] < 2000 ? (i + j) % 2 == 0 : j == 1)
        check_cloud (random_points (sizes[i], j % 3 == 2 ? 8 : 0, i), sizes[i], ks[j],
                     j == 3 ? 0.25f : 0);
    }
  }
}

TEST (neighbors, ties_go_to_the_lowest_rows)
{
  check_cloud (random_points (5000, 8, 1), 5000, 20, 0.125f);
  check_cloud (random_points (3000, 2, 2), 3000, 200, 0);
  check_cloud (random_points (50000, 1, 3), 50000, 16, 0);
}

TEST (neighbors, each_of_many_equal_points_is_first_in_its_own_neighbourhood)
{
  const Point *equal = random_points (5, 1, 0);

  const GstDepthFrame *with = features_of ("neighbors", equal, 5, 3, 0),
                      *without = features_of ("neighbors include-self=false", equal, 5, 2, 0);
  assert_array (with, "neighbors", DK_I32, 3, gint32, 0, 1, 2, 1, 0, 2, 2, 0, 1, 3, 0, 1, 4, 0, 1);
  assert_array (without, "neighbors", DK_I32, 2, gint32, 1, 2, 0, 2, 0, 1, 0, 1, 0, 1);
}

TEST (neighbors, a_crowded_radius_gives_the_closest)
{
  check_cloud (random_points (1000, 0, 4), 1000, 32, 2);
}

TEST (neighbors, far_clusters_strays_and_holes)
{
  Point *points = random_points (30000, 0, 5);

  for (guint i = 0; i < 30000; i++) {
    for (guint k = 0; k < 3; k++)
      points[i][k] = i % 3 == 0   ? points[i][k] * 50 + 1e5f
                     : i % 3 == 1 ? points[i][k] * 1e-3f
                                  : points[i][k];
    points[i][i % 3] = i % 41 == 0     ? NAN
                       : i % 1001 == 0 ? -INFINITY
                       : i % 5003 == 0 ? 3e38f
                                       : points[i][i % 3];
  }
  guint64 before = dk_device_counters ().device_bytes;
  const GstDepthFrame *result = features_of ("neighbors", points, 30000, 8, 0);
  g_assert_cmpuint (dk_device_counters ().device_bytes - before, <, 30000 * 600);
  check_neighbors (result, 30000, points, 30000, 8, 0, 451, WITH_SELF);
  /* This stride takes the strays. */
  check_neighbors (result, 30000, points, 30000, 8, 0, 5003, WITH_SELF);
}

TEST (neighbors, only_what_is_asked_for_is_put_out_and_rows_are_kept)
{
  const GstDepthFrame *cloud =
      run_pull_frame (run_start ("depthtestsrc ! video/x-raw(ANY),width=64 ! cudadeproject "
                                 "max-depth=4 ! cudapointfeatures features=fpfh !" OUT),
                      "out");
  const gfloat (*fpfh)[33] = array_of (cloud, "fpfh", DK_F32, 33);
  guint n_holes = 0;

  g_assert_cmpuint (cloud->n_arrays, ==, 2);
  g_assert_cmpuint (cloud->height, ==, 48);
  for (guint i = 0; i < 64 * 48; i++) {
    g_assert_cmpint (isnan (fpfh[i][32]), ==, isnan (positions_of (cloud)[i][0]));
    n_holes += isnan (fpfh[i][0]) != 0;
  }
  g_assert_cmpuint (n_holes, >, 100);
  g_assert_cmpuint (n_holes, <, 64 * 48 - 100);
}

static Point *
wavy_sheet (guint n, gfloat offset)
{
  Point *points = random_points (n, 0, 6);

  for (guint i = 0; i < n; i++) {
    /* The coordinates are rounded to 1/8192 m, so that a float holds them exactly after a move of 1
     * km. */
    points[i][2] =
        2 + 0.1f * sinf (7 * points[i][0]) * cosf (5 * points[i][1]) + 0.002f * points[i][2];
    for (guint k = 0; k < 3; k++)
      points[i][k] = roundf (points[i][k] * 8192) / 8192 + offset;
  }
  return points;
}

/* Diagonalises @c by Jacobi's method. The eigenvalues end up on its diagonal, and the eigenvectors
 * in the columns of @v. */
static void
diagonalize (gdouble c[3][3], gdouble v[3][3])
{
  for (guint turn = 0; turn < 30; turn++) {
    guint p = turn % 3, q = (p + 1) % 3;
    gdouble angle = c[p][q] != 0 ? atan (2 * c[p][q] / (c[p][p] - c[q][q])) / 2 : 0;

    for (guint pass = 0; pass < 9; pass++) {
      guint k = pass % 3;
      gdouble *a = pass < 3   ? &c[k][p]
                   : pass < 6 ? &c[p][k]
                              : &v[k][p],
              *b = pass < 3   ? &c[k][q]
                   : pass < 6 ? &c[q][k]
                              : &v[k][q],
              old = *a;

      *a = cos (angle) * old + sin (angle) * *b;
      *b = cos (angle) * *b - sin (angle) * old;
    }
  }
}

/* Compares a point's normal and curvature with the principal components of its neighbours. Returns
 * whether the normal is well defined. */
static gboolean
check_normal (const GstDepthFrame *cloud, guint i, guint k)
{
  const gint32 *rows = (const gint32 *) array_of (cloud, "neighbors", DK_I32, k) + (gsize) i * k;
  const gfloat *normal = ((const Point *) array_of (cloud, "normal", DK_F32, 3))[i],
               curvature = ((const gfloat *) array_of (cloud, "curvature", DK_F32, 1))[i];
  const Point *points = positions_of (cloud);
  gdouble mean[3] = {}, c[3][3] = { {} }, v[3][3] = { { 1 }, { 0, 1 }, { 0, 0, 1 } }, along = 0,
          facing = 0;
  guint n = 0, least = 0;

  while (n < k && rows[n] >= 0)
    n++;
  if (n < 3) {
    g_assert_true (isnan (normal[0]) && isnan (curvature));
    return FALSE;
  }
  for (guint m = 0; m < 3 * n; m++)
    mean[m % 3] += points[rows[m / 3]][m % 3] / (gdouble) n;
  for (guint m = 0; m < 9 * n; m++)
    c[m % 3][m / 3 % 3] += (points[rows[m / 9]][m % 3] - mean[m % 3]) *
                           (points[rows[m / 9]][m / 3 % 3] - mean[m / 3 % 3]);
  diagonalize (c, v);
  for (guint a = 0; a < 3; a++)
    least = c[a][a] < c[least][least] ? a : least;
  for (guint a = 0; a < 3; a++) {
    along += v[a][least] * normal[a];
    facing -= normal[a] * points[i][a];
  }
  gdouble trace = c[0][0] + c[1][1] + c[2][2],
          gap = MIN (c[(least + 1) % 3][(least + 1) % 3], c[(least + 2) % 3][(least + 2) % 3]) -
                c[least][least];
  assert_near (curvature, c[least][least] / trace, 1e-5);
  g_assert_cmpfloat (facing, >=, -1e-6);
  if (gap > 2e-4 * trace)
    g_assert_cmpfloat (fabs (along), >, cos (0.5 * G_PI / 180));
  return gap > 2e-4 * trace;
}

TEST (neighbors, normals_agree_with_a_reference_over_a_sweep_of_radii)
{
  const gfloat radii[] = { 0.012f, 0.02f, 0.04f, 0.08f, 0.16f, 0 };
  const Point *points = wavy_sheet (3000, 0);

  for (gsize r = 0; r < G_N_ELEMENTS (radii); r++) {
    const GstDepthFrame *cloud = features_of ("neighbors+normals", points, 3000, 100, radii[r]);
    guint n_defined = 0;

    for (guint i = 0; i < 3000; i++)
      n_defined += check_normal (cloud, i, 100);
    g_assert_cmpuint (n_defined, >, r < 2 ? 500 : 2990);
    g_assert_cmpmem (
        array_of (features_of ("normals", points, 3000, 100, radii[r]), "normal", DK_F32, 3), 36000,
        array_of (cloud, "normal", DK_F32, 3), 36000);
  }
}

TEST (neighbors, moving_the_cloud_changes_no_normal)
{
  const GstDepthFrame *near =
      features_of ("normals viewpoint=0,0,9", wavy_sheet (2000, 0), 2000, 20, 0);
  const GstDepthFrame *far =
      features_of ("normals viewpoint=1000,1000,1009", wavy_sheet (2000, 1000), 2000, 20, 0);

  /* The sheet faces up. Without this, two clouds with no normals would pass. */
  for (guint i = 0; i < 2000; i++)
    g_assert_cmpfloat (((const Point *) array_of (near, "normal", DK_F32, 3))[i][2], >, 0.5);
  g_assert_cmpmem (array_of (near, "normal", DK_F32, 3), 24000, array_of (far, "normal", DK_F32, 3),
                   24000);
  g_assert_cmpmem (array_of (near, "curvature", DK_F32, 1), 8000,
                   array_of (far, "curvature", DK_F32, 1), 8000);
}

TEST (neighbors, normals_and_fpfh_count_the_point_itself_even_if_it_is_not_listed)
{
  const Point *points = wavy_sheet (1000, 0);
  const GstDepthFrame *with = features_of ("normals+fpfh", points, 1000, 9, 0.04f),
                      *without =
                          features_of ("normals+fpfh include-self=false", points, 1000, 8, 0.04f);

  g_assert_cmpmem (array_of (with, "normal", DK_F32, 3), 12000,
                   array_of (without, "normal", DK_F32, 3), 12000);
  g_assert_cmpmem (array_of (with, "fpfh", DK_F32, 33), 132000,
                   array_of (without, "fpfh", DK_F32, 33), 132000);
}

TEST (neighbors, the_length_of_a_clouds_own_normals_changes_no_fpfh)
{
  const Point *points = wavy_sheet (500, 0);
  const gfloat *unit = array_of (features_of ("normals", points, 500, 20, 0), "normal", DK_F32, 3),
               *fpfh[2];
  gfloat *halved = scratch_array (gfloat, 1500);

  for (guint i = 0; i < 1500; i++)
    halved[i] = unit[i] / 2;
  for (guint i = 0; i < 2; i++)
    fpfh[i] = array_of (
        process_cloud (
            "cudapointfeatures features=fpfh", 500,
            (TestArray[]){ POSITIONS (points), { "normal", "F32", 4, 3, i ? halved : unit }, {} }),
        "fpfh", DK_F32, 33);
  g_assert_cmpmem (fpfh[0], 66000, fpfh[1], 66000);
}

TEST (neighbors, a_line_has_a_normal_and_a_single_place_has_none)
{
  const Point points[] = { { 0, 0, 2 }, { 0.1f, 0, 2 }, { 0.2f, 0, 2 },
                           { 9, 9, 9 }, { 9, 9, 9 },    { 9, 9, 9 } };
  const Point *normals = array_of (features_of ("normals", points, 6, 3, 0), "normal", DK_F32, 3);

  assert_near (normals[1][2], -1, 1e-6);
  g_assert_true (isnan (normals[4][0]));
}

TEST (neighbors, merged_points_face_their_own_cameras)
{
  Run *run = run_start (
      "cudapointmerge name=m ! cudapointfeatures k=8 !" OUT
      "depthtestsrc ! video/x-raw(ANY),width=48 ! cudadeproject organized=false ! m.sink_0 "
      "depthtestsrc camera=2 ! video/x-raw(ANY),width=48 ! cudadeproject ! m.sink_1");
  const GstDepthFrame *cloud = run_pull_frame (run, "out");

  for (guint i = 0; i < 2 * 48 * 36; i++) {
    const gdouble *pose = cloud->cameras->cameras[i / (48 * 36)].geometry.world_from_camera;
    gdouble facing = 0;

    for (guint k = 0; k < 3; k++)
      facing += ((const Point *) array_of (cloud, "normal", DK_F32, 3))[i][k] *
                (pose[4 * k + 3] - positions_of (cloud)[i][k]);
    g_assert_cmpfloat (facing, >=, -1e-5);
  }
}

static gdouble
dot (const gdouble a[3], const gdouble b[3])
{
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

static void
cross (const gdouble a[3], const gdouble b[3], gdouble product[3])
{
  for (guint k = 0; k < 3; k++)
    product[k] = a[(k + 1) % 3] * b[(k + 2) % 3] - a[(k + 2) % 3] * b[(k + 1) % 3];
}

static void
count_pair (const Point *points, const Point *normals, guint i, guint j, gdouble worth,
            gdouble histogram[33])
{
  gdouble d[3], n[2][3], v[3], w[3];

  for (guint k = 0; k < 3; k++) {
    d[k] = (gdouble) points[j][k] - points[i][k];
    n[0][k] = normals[i][k];
    n[1][k] = normals[j][k];
  }
  gboolean swap = fabs (dot (n[0], d)) < fabs (dot (n[1], d));
  for (guint k = 0; k < 3; k++)
    d[k] = swap ? -d[k] : d[k];
  cross (d, n[swap], v);
  cross (n[swap], v, w);
  const gdouble length = sqrt (dot (v, v)),
                features[3] = { atan2 (dot (w, n[!swap]) / length, dot (n[0], n[1])) / G_PI,
                                dot (v, n[!swap]) / length, dot (n[swap], d) / sqrt (dot (d, d)) };
  for (guint f = 0; f < 3; f++)
    histogram[11 * f + MIN ((guint) (5.5 * (features[f] + 1)), 10)] += worth;
}

TEST (neighbors, fpfh_follows_its_definition)
{
  enum {
    N = 700,
    K = 40
  };
  const Point *points = random_points (N, 0, 7);
  /* The second element takes the normals of the first. */
  const GstDepthFrame *cloud =
      features_of ("normals k=20 ! cudapointfeatures features=neighbors+fpfh", points, N, K, 0.25f);
  const gint32 (*rows)[K] = array_of (cloud, "neighbors", DK_I32, K);
  const gfloat (*distances)[K] = array_of (cloud, "distances", DK_F32, K),
               (*fpfh)[33] = array_of (cloud, "fpfh", DK_F32, 33);
  gdouble (*own)[33] = (gpointer) scratch_array (gdouble, N * 33), error = 0;

  for (guint i = 0, n = 0; i < N; i++, n = 0) {
    while (n < K && rows[i][n] >= 0)
      n++;
    for (guint m = 1; m < n; m++)
      count_pair (points, array_of (cloud, "normal", DK_F32, 3), i, rows[i][m], 100.0 / (n - 1),
                  own[i]);
  }
  for (guint i = 0; i < N; i++) {
    gdouble sums[33] = {}, total = 0;

    for (guint m = 1; m < K && rows[i][m] >= 0; m++) {
      total += pow (distances[i][m], -2);
      for (guint bin = 0; bin < 33; bin++)
        sums[bin] += own[rows[i][m]][bin] * pow (distances[i][m], -2);
    }
    for (guint bin = 0; bin < 33; bin++)
      error += fabs (fpfh[i][bin] - sums[bin] / total);
  }
  /* A point's histogram sums to 300. The tolerance allows for pairs on the edge of a bin, which may
   * fall either way. */
  g_assert_cmpfloat (error / N, <, 0.05);
}

static gboolean
run_pcl (const gchar *tool, const gchar *from, const gchar *to, const gchar *radius)
{
  const gchar *argv[] = { tool, from, to, "-radius", radius, nullptr };
  g_autoptr (GError) error = nullptr;
  gint status;

  if (!g_spawn_sync (nullptr, (gchar **) argv, nullptr,
                     G_SPAWN_SEARCH_PATH | G_SPAWN_STDOUT_TO_DEV_NULL | G_SPAWN_STDERR_TO_DEV_NULL,
                     nullptr, nullptr, nullptr, nullptr, &status, &error) &&
      g_error_matches (error, G_SPAWN_ERROR, G_SPAWN_ERROR_NOENT)) {
    g_test_skip ("needs PCL's tools");
    return FALSE;
  }
  g_assert_no_error (error);
  g_assert_cmpint (status, ==, 0);
  return TRUE;
}

TEST (neighbors, normals_and_fpfh_agree_with_pcl)
{
  const gchar *const cases[][2] = { { "bun4.pcd", "0.025" }, { "milk.pcd", "0.008" } };

  for (gsize c = 0; c < G_N_ELEMENTS (cases) && test_needs_data (); c++) {
    const gchar *path = text ("%s/clouds/%s", test_needs_data (), cases[c][0]);
    gdouble error = 0;

    if (!run_pcl ("pcl_normal_estimation", path, temp_path ("normals.pcd"), cases[c][1]) ||
        !run_pcl ("pcl_fpfh_estimation", temp_path ("normals.pcd"), temp_path ("fpfh.pcd"),
                  cases[c][1]))
      return;
    const GstDepthFrame *theirs = run_pull_frame (
        run_start (text ("filesrc location=%s ! pointclouddec !" OUT, temp_path ("fpfh.pcd"))),
        "out");
    const GstDepthFrame *ours =
        run_pull_frame (run_start (text ("filesrc location=%s ! pointclouddec ! cudapointfeatures "
                                         "features=normals+fpfh k=255 radius=%s !" OUT,
                                         path, cases[c][1])),
                        "out");
    const gfloat *normals[] = { array_of (ours, "normal", DK_F32, 3),
                                array_of (theirs, "normal", DK_F32, 3) };
    const gfloat *fpfh[] = { array_of (ours, "fpfh", DK_F32, 33),
                             array_of (theirs, "fpfh", DK_F32, 33) };
    guint n = rows_of (ours, "fpfh");

    for (guint i = 0; i < 3 * n; i++)
      if (!isnan (normals[0][i]) || !isnan (normals[1][i]))
        assert_near (normals[0][i], normals[1][i], 0.005);
    for (guint i = 0; i < 33 * n; i++)
      error += isnan (normals[0][i / 33 * 3]) ? 0 : fabs ((gdouble) fpfh[0][i] - fpfh[1][i]);
    /* A point's histogram sums to 300. The tolerance allows for pairs with equal normals, where
     * rounding decides which point comes first. */
    g_assert_cmpfloat (error / n, <, 0.5);
  }
}

#define NEAREST(properties)                    \
  "cudanearest name=n " properties " !" OUT IN \
  "! n.points appsrc format=time name=ref ! n.reference"

static void
push_points (Run *run, const gchar *source, const Point *points, guint n, guint index)
{
  run_push (run, source, POINTS ",framerate=30/1",
            make_cloud (n, (TestArray[]){ POSITIONS (points), {} }), index);
}

TEST (neighbors, a_reference_is_indexed_once_and_kept_after_its_end)
{
  const Point *map = random_points (5001, 40, 8);
  Run *run = run_start (NEAREST ("k=3 radius=0.08"));
  guint64 launches[3];

  push_points (run, "ref", map, 5001, 0);
  run_end (run, "ref");
  for (guint frame = 0; frame < 3; frame++) {
    Point *points = random_points (300, 0, frame);
    guint64 before = dk_device_counters ().launches;

    points[7][1] = NAN;
    push_points (run, "in", points, 300, 1000 * frame);
    check_neighbors (run_pull_frame (run, "out"), 300, map, 5001, 3, 0.08f, 1, OTHER_CLOUD);
    launches[frame] = dk_device_counters ().launches - before;
  }
  /* A later frame launches only a copy and a search in each of the two pipelines. */
  g_assert_cmpuint (launches[2], <=, 4);
}

TEST (neighbors, a_changing_reference_is_matched_by_time)
{
  Run *run = run_start (NEAREST (""));

  for (guint frame = 0; frame < 4; frame++) {
    guint n = frame == 2 ? 0 : 50 + 700 * frame;
    const Point *reference = random_points (n, 0, 10 + frame);

    push_points (run, "ref", reference, n, frame);
    push_points (run, "in", random_points (99, 0, frame), 99, frame);
    check_neighbors (run_pull_frame (run, "out"), 99, reference, n, 1, 0, 1, OTHER_CLOUD);
  }
}

TEST (neighbors, a_live_cloud_is_compared_with_a_map_in_a_file)
{
  const gchar *map = temp_file (
      "map.pcd",
      "FIELDS x y z\nSIZE 8 8 8\nPOINTS 2\nDATA ascii\n500900 4e6 0\n500000.001 4e6 0\n");
  Run *run = run_alone (
      text ("cudanearest name=n !" OUT "filesrc location=%s ! pointclouddec ! n.reference "
            "depthtestsrc output=truth targets=1 is-live=true "
            "num-buffers=40 ! cudapointfilter transform=1,0,0,500000,0,1,0,4e6,0,0,1,0 ! n.points",
            map));
  const GstDepthFrame *cloud = run_pull_frame (run, "out");
  const gfloat *p = positions_of (cloud)[0];

  g_assert_cmpint (*(const gint32 *) array_of (cloud, "neighbors", DK_I32, 1), ==, 1);
  assert_near (
      *(const gfloat *) array_of (cloud, "distances", DK_F32, 1),
      hypot (hypot (cloud->origin[0] + p[0] - 500000.001, cloud->origin[1] + p[1] - 4e6), p[2]),
      1e-4);
  run_to_end (run);
}
