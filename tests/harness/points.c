/* Checks of the neighbour search, and of the operators that are built on it. */
#include "inputs.h"
#include "kernels/points/extent.h"
#include "kernels/points/pointfeatures.h"
#include "kernels/points/pointfilter.h"

/* The GPU has one kernel for few neighbours and one for many. */
static uint32_t
choose_k (Harness *h, const Cloud *cloud, uint32_t least, uint32_t most)
{
  return cloud->is_large ? 5 : choose (h, "k", least, 8, 31, 32, 33, 65, most);
}

static double
choose_radius_m (Harness *h)
{
  return choose (h, "radius", 0, 0, 0.05, 0.5, 1e12);
}

/* The host zeroes the flags, as an element does, once the stream has poisoned them. */
static DkFarPoints *
output_far_points (Harness *h)
{
  DkFarPoints *far = (DkFarPoints *) pinned_output (h, "far points", sizeof *far / 4);

  dk_stream_sync (h->stream);
  *far = (DkFarPoints){};
  return far;
}

static void
search_own_points (Harness *h, const DkBvh *index, const Cloud *cloud, DkSearch search)
{
  search.positions = cloud->positions;
  search.excludes_self = choose (h, "excludes self", false, false, true);
  search.counts = output (h, "counts", DK_U32, 1, cloud->rows);
  search.distance_sums = output (h, "distance_sums", DK_F32, 1, cloud->rows);
  search.moments = output (h, "moments", DK_I32, sizeof (DkMoments) / 4, cloud->rows);
  if (choose (h, "sorted", false, true)) {
    search.neighbors = output (h, "neighbors", DK_I32, search.k, cloud->rows);
    search.distances = output (h, "distances", DK_F32, search.k, cloud->rows);
  }
  DK_CALL (bvh_search, h->stream, index, &search);
}

static void
search_other_points (Harness *h, const DkBvh *index, DkSearch search)
{
  uint32_t n = choose (h, "queries", 0, 1, 33, 130), bound = n + choose (h, "spare rows", 0, 40);
  DkVec3 *queries = host_array (h, DkVec3, n);

  for (uint32_t i = 0; i < n; i++) {
    queries[i] = random_point (h, CLOUD_REACH_M * (i % 8 ? 1 : 100));
    if (i % 16 == 15)
      queries[i].y = (float[]){ NAN, INFINITY, -1e30f }[below (h, 3)];
  }
  search.queries = partial_input (h, "queries", DK_F32, 3 * n, 3 * bound, queries);
  search.n_queries = input_rows (h, n, bound);
  search.far = output_far_points (h);
  search.shift = random_point (h, 0.5);
  search.neighbors = output (h, "neighbors", DK_I32, search.k, search.n_queries);
  search.distances = output (h, "distances", DK_F32, search.k, search.n_queries);
  DK_CALL (bvh_search, h->stream, index, &search);
}

void
check_bvh_search (Harness *h)
{
  DkBvh *index = new_state (h, DkBvh, dk_bvh_clear);

  for (Cloud cloud = {}; next_cloud (h, &cloud);) {
    DkSearch search = { .k = choose_k (h, &cloud, 1, DK_MAX_NEIGHBORS),
                        .radius_m = choose_radius_m (h) };

    DK_CALL (bvh_build, h->stream, index, cloud.positions, cloud.rows, output_far_points (h));
    search_own_points (h, index, &cloud, search);
    check_frame (h);
    /* The cloud's memory is now reused, so the index must have its own copy of the points. */
    search_other_points (h, index, search);
    check_frame (h);
  }
}

static const uint16_t *
random_viewpoint_of (Harness *h, const Cloud *cloud, uint32_t n_viewpoints)
{
  uint16_t *numbers = host_array (h, uint16_t, cloud->n);

  /* Some name a viewpoint that doesn't exist. */
  for (uint32_t i = 0; i < cloud->n; i++)
    numbers[i] = below (h, n_viewpoints + 1);
  return partial_input (h, "viewpoint_of", DK_U16, cloud->n, cloud->rows.bound, numbers);
}

void
check_features (Harness *h)
{
  enum {
    NEIGHBORS = 1,
    NORMALS = 2,
    FPFH = 4,
    ALL = 7
  };
  DkFeatures *state = new_state (h, DkFeatures, dk_features_clear);

  for (Cloud cloud = {}; next_cloud (h, &cloud);) {
    unsigned wanted = choose (h, "features", NEIGHBORS, NORMALS, FPFH, FPFH | NEIGHBORS, ALL, ALL);
    DkVec3 viewpoints[] = { random_point (h, 5), random_point (h, 5), dk_vec3 (0, 0, 0) };
    DkFeaturesParams params = { .positions = cloud.positions,
                                .points = cloud.rows,
                                .k = choose_k (h, &cloud, 3, DK_MAX_NEIGHBORS),
                                .radius_m = choose_radius_m (h),
                                .excludes_self = choose (h, "excludes self", false, false, true),
                                .far = output_far_points (h),
                                .viewpoints = viewpoints,
                                .n_viewpoints = choose (h, "viewpoints", 1, 3) };

    if (choose (h, "viewpoint_of", false, true))
      params.viewpoint_of = random_viewpoint_of (h, &cloud, params.n_viewpoints);
    if (choose (h, "given normals", false, true))
      params.given_normals = random_normals (h, &cloud);
    if (wanted & NEIGHBORS) {
      params.neighbors = output (h, "neighbors", DK_I32, params.k, cloud.rows);
      params.distances = output (h, "distances", DK_F32, params.k, cloud.rows);
    }
    if (wanted & NORMALS) {
      params.normals = output (h, "normals", DK_F32, 3, cloud.rows);
      params.curvatures = output (h, "curvatures", DK_F32, 1, cloud.rows);
    }
    if (wanted & FPFH)
      params.fpfh = output (h, "fpfh", DK_F32, DK_FPFH_WIDTH, cloud.rows);
    DK_CALL (features, h->stream, state, &params);
    check_frame (h);
  }
}

static void
filter_cloud (Harness *h, DkPointFilter *state, const Cloud *cloud)
{
  DkCamera moved = aimed_camera ((DkLens){}, random_point (h, 0.5), dk_vec3 (3, 1, 0));
  DkPointFilterParams params = {
    .copy = { .rows = cloud->rows, .counters = output_counters (h, 1), .n_columns = 4 },
    .keeps_rows = choose (h, "keeps rows", false, false, true),
    .moves = choose (h, "moves", false, true),
    .motion = dk_camera_pose (&moved),
    .normal_column = choose (h, "normal column", -1, 1),
    .crops = choose (h, "crops", false, true),
    .min = dk_vec3 (-1.5f, -1, -2),
    .max = dk_vec3 (1, 1.5f, 1.5f),
    .radius_m = choose (h, "radius", 0, 0, 0, 0.2, 0.5, 1e12),
    .max_deviations = choose (h, "deviations", 0, 1, 2),
    .far = output_far_points (h),
  };
  DkRows kept = { .bound = cloud->rows.bound, .count = params.copy.counters.device };
  DkColumn *columns = params.copy.columns;

  params.inverts = params.crops && choose (h, "inverts", false, false, true);
  params.min_neighbors =
      cloud->is_large ? 2 : choose (h, "min neighbors", 1, 2, 4, 32, DK_MAX_NEIGHBORS - 1);
  if (choose (h, "statistical", false, true))
    params.mean_k = choose_k (h, cloud, 1, DK_MAX_NEIGHBORS - 1);
  columns[0] = (DkColumn){ .in = cloud->positions,
                           .out = output (h, "positions", DK_F32, 3, kept),
                           .type = DK_F32,
                           .width = 3 };
  columns[1] = carried_column (h, cloud, "normals", DK_F32, 3, kept);
  columns[2] = carried_column (h, cloud, "bytes", DK_U8, 3, kept);
  columns[3] = carried_column (h, cloud, "doubles", DK_F64, 1, kept);
  if (choose (h, "neighbor lists", false, true))
    params.neighbors = random_neighbor_lists (h, cloud, kept);
  DK_CALL (filter_points, h->stream, state, &params);
  check_frame (h);
}

void
check_filter_points (Harness *h)
{
  DkPointFilter *state = new_state (h, DkPointFilter, dk_point_filter_clear);

  for (int round = 0; round < 2; round++)
    for (Cloud cloud = {}; next_cloud (h, &cloud);)
      filter_cloud (h, state, &cloud);
}

void
check_measure_extent (Harness *h)
{
  DkScratch *state = new_state (h, DkScratch, dk_scratch_clear);

  for (Cloud cloud = {}; next_cloud (h, &cloud);) {
    float reach_m = (float) choose (h, "reach", INFINITY, INFINITY, 1);
    DkExtentParams params = {
      .positions = cloud.positions,
      .points = cloud.rows,
      .low = dk_vec3 (-reach_m, -reach_m, -reach_m),
      .high = dk_vec3 (reach_m, reach_m, reach_m),
      .extent = (DkExtent *) pinned_output (h, "extent", sizeof (DkExtent) / 4),
    };

    DK_CALL (measure_extent, h->stream, state, &params);
    check_frame (h);
  }
}
