/* The table of operators. Each row is the test /harness/NAME. */
#include "checks.h"
#include "tests/support/test.h"

#define OPERATOR(op) .name = #op, .check = check_##op

/* Outputs must be the same bytes, unless the row says otherwise. Arithmetic on a NaN gives other
 * bits on a GPU than on a CPU, so operators that do any allow every NaN. */
static const Operator operators[] = {
  /* core.c */
  { OPERATOR (rank_marks) },
  { OPERATOR (argsort) },
  { OPERATOR (copy_rows), .any_nan = true },
  { OPERATOR (renumber_neighbors) },
  { OPERATOR (unpack_records) },
  /* camera.c */
  { OPERATOR (ray_table_update) },
  /* depth.c */
  { OPERATOR (deproject) },
  { OPERATOR (depth_range) },
  { OPERATOR (filter_depth) },
  { OPERATOR (align_depth) },
  { OPERATOR (colorize) },
  /* points.c */
  { OPERATOR (bvh_search), .stages = "bvh_build" },
  { OPERATOR (features) },
  { OPERATOR (filter_points) },
  { OPERATOR (measure_extent) },
  /* voxelize.c */
  { OPERATOR (voxelize_downsample), .stages = "voxel_hash_begin voxel_hash_group" },
  { OPERATOR (voxelize_hard) },
  { OPERATOR (voxelize_pillars) },
  { OPERATOR (voxelize_pillar_points) },
  { OPERATOR (voxelize_ptv3), .stages = "gather_rows" },
  /* grid.c */
  { OPERATOR (blur), .any_nan = true },
  { OPERATOR (grid_stats) },
  { OPERATOR (peaks) },
  /* detect.c */
  { OPERATOR (detect), .stages = "estimate_gain_noise" },
  { OPERATOR (detect_sparse) },
  { OPERATOR (unpack_sparse) },
  /* motion.c */
  /* Rays are summed with atomic additions of floats, whose order varies. */
  { OPERATOR (backproject), .tolerance = 1e-5 },
  { OPERATOR (consensus), .stages = "build_summed_areas find_blobs split_blobs associate" },
  { OPERATOR (coverage) },
  { OPERATOR (motion_fuse), .stages = "motion_add motion_add_sparse" },
  /* render.c */
  { OPERATOR (draw_scene) },
  { OPERATOR (render_points) },
  { OPERATOR (render_grid) },
};

static void
test_operator (void)
{
  const char *name = strrchr (g_test_get_path (), '/') + 1;
  const Operator *op = operators;

  while (!g_str_equal (op->name, name))
    op++;
  harness_run (op);
}

__attribute__ ((constructor)) static void
register_operators (void)
{
  static char paths[G_N_ELEMENTS (operators)][64];

  for (size_t i = 0; i < G_N_ELEMENTS (operators); i++) {
    g_snprintf (paths[i], sizeof paths[i], "/harness/%s", operators[i].name);
    test_register (paths[i], test_operator);
  }
}

/* Adds the name of each DK_OPERATOR in a file, or anywhere below a folder, to a set. */
static void
find_declarations (const char *path, const GRegex *declaration, GHashTable *names)
{
  g_autoptr (GDir) folder = g_dir_open (path, 0, nullptr);
  g_autoptr (GMatchInfo) match = nullptr;
  g_autofree char *source = nullptr;

  if (folder) {
    for (const char *entry; (entry = g_dir_read_name (folder));)
      find_declarations (text ("%s/%s", path, entry), declaration, names);
    return;
  }
  g_assert_true (g_file_get_contents (path, &source, nullptr, nullptr));
  for (g_regex_match (declaration, source, 0, &match); g_match_info_matches (match);
       g_match_info_next (match, nullptr))
    g_hash_table_add (names, g_match_info_fetch (match, 1));
}

TEST (harness, the_table_has_every_operator_once)
{
  g_autoptr (GHashTable) declared =
      g_hash_table_new_full (g_str_hash, g_str_equal, g_free, nullptr);
  g_autoptr (GRegex) declaration = g_regex_new ("^\\s*DK_OPERATOR\\s*\\(\\s*(\\w+)",
                                                G_REGEX_MULTILINE | G_REGEX_RAW, 0, nullptr);
  GHashTableIter iter;

  find_declarations (g_test_get_filename (G_TEST_DIST, "..", "kernels", nullptr), declaration,
                     declared);
  for (const Operator *op = operators; op < operators + G_N_ELEMENTS (operators); op++) {
    g_auto (GStrv) names =
        g_strsplit (op->stages ? text ("%s %s", op->name, op->stages) : op->name, " ", -1);

    for (char **name = names; *name; name++) {
      if (!g_hash_table_remove (declared, *name)) {
        g_test_message ("%s is in the table twice, or no DK_OPERATOR declares it", *name);
        g_test_fail ();
      }
    }
  }
  g_hash_table_iter_init (&iter, declared);
  for (void *name; g_hash_table_iter_next (&iter, &name, nullptr);) {
    g_test_message ("%s needs a row in tests/harness/table.c, or a place among a row's stages",
                    (const char *) name);
    g_test_fail ();
  }
}
