/* The check of each operator. table.c lists them. */
#pragma once

#include "harness.h"

/* core.c */
void check_rank_marks (Harness *h);
void check_argsort (Harness *h);
void check_copy_rows (Harness *h);
void check_renumber_neighbors (Harness *h);
void check_unpack_records (Harness *h);

/* camera.c */
void check_ray_table_update (Harness *h);

/* depth.c */
void check_deproject (Harness *h);
void check_depth_range (Harness *h);
void check_filter_depth (Harness *h);
void check_align_depth (Harness *h);
void check_colorize (Harness *h);

/* points.c */
void check_bvh_search (Harness *h);
void check_features (Harness *h);
void check_filter_points (Harness *h);
void check_measure_extent (Harness *h);

/* voxelize.c */
void check_voxelize_downsample (Harness *h);
void check_voxelize_hard (Harness *h);
void check_voxelize_pillars (Harness *h);
void check_voxelize_pillar_points (Harness *h);
void check_voxelize_ptv3 (Harness *h);

/* grid.c */
void check_blur (Harness *h);
void check_grid_stats (Harness *h);
void check_peaks (Harness *h);

/* detect.c */
void check_detect (Harness *h);
void check_detect_sparse (Harness *h);
void check_unpack_sparse (Harness *h);

/* motion.c */
void check_backproject (Harness *h);
void check_consensus (Harness *h);
void check_coverage (Harness *h);
void check_motion_fuse (Harness *h);

/* render.c */
void check_draw_scene (Harness *h);
void check_render_points (Harness *h);
void check_render_grid (Harness *h);
