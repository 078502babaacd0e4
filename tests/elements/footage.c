/* These tests run cudamotionvoxel with its default settings on real recordings. */
#include "tests/support/test.h"

/* Returns an array of doubles for each line of a table, after its first @skipped lines. */
static GPtrArray *
read_table (const gchar *path, guint skipped)
{
  GstBuffer *file = read_file (path);
  g_auto (GStrv) lines =
      g_strsplit (text ("%.*s", (gint) gst_buffer_get_size (file), buffer_bytes (file)), "\n", -1);
  GPtrArray *rows =
      keep (g_ptr_array_new_with_free_func (g_free), (GDestroyNotify) g_ptr_array_unref);

  for (gchar **line = lines + skipped; *line && **line; line++) {
    g_auto (GStrv) cells = g_strsplit_set (*line, ",\t", -1);
    gdouble *row = g_new0 (gdouble, g_strv_length (cells));

    for (guint i = 0; cells[i]; i++)
      row[i] = g_ascii_strtod (cells[i], nullptr);
    g_ptr_array_add (rows, row);
  }
  return rows;
}

static gdouble
distance (const gfloat p[3], gdouble x, gdouble y, gdouble z)
{
  return hypot (hypot (p[0] - x, p[1] - y), p[2] - z);
}

static gint
compare_doubles (gconstpointer a, gconstpointer b)
{
  return (*(const gdouble *) a > *(const gdouble *) b) -
         (*(const gdouble *) a < *(const gdouble *) b);
}

static gdouble
quantile (gdouble *values, guint n, gdouble share)
{
  qsort (values, n, sizeof *values, compare_doubles);
  return values[(guint) (share * (n - 1) + 0.5)];
}

static const gchar *
recordings (void)
{
  const gchar *data = test_needs_data ();

  return data && test_needs_elements ("decodebin avdec_h264 videocrop") ? text ("%s/multicam", data)
                                                                        : nullptr;
}

TEST (footage, a_bat_is_followed_through_a_cave)
{
  const gchar *folder = recordings ();

  if (!folder)
    return;
  Run *run = run_start (text ("cudamotionvoxel name=m calibration=%s/bats/rig.json "
                              "range=-3,-6,-2,4,1,2 voxel-size=0.04 ! cudagridpeaks !" OUT
                              "filesrc location=%s/bats/K3_K2_K1.mp4 ! qtdemux ! avdec_h264 ! tee "
                              "name=t t. ! queue ! videocrop left=1280 ! m.sink_0 "
                              "t. ! queue ! videocrop left=640 right=640 ! m.sink_1 t. ! queue ! "
                              "videocrop right=1280 ! m.sink_2",
                              folder, folder));
  GPtrArray *listed = read_table (text ("%s/bats/positions_3d.csv", folder), 1);
  gdouble *errors = scratch_array (gdouble, listed->len);
  guint n = 0, n_near = 0, n_peaks = 0, frame = 0;

  for (GstBuffer *buffer; (buffer = run_pull (run, "out")); frame++) {
    const GstDepthFrame *peaks = parse_frame (buffer);
    const gdouble *row = n < listed->len ? listed->pdata[n] : nullptr;

    n_peaks += rows_of (peaks, "position");
    if (!row || row[0] != frame)
      continue;
    errors[n] = INFINITY;
    for (guint i = 0; i < rows_of (peaks, "position"); i++)
      errors[n] = MIN (errors[n], distance (positions_of (peaks)[i], row[1], row[2], row[3]));
    n_near += errors[n++] <= 0.15;
  }
  g_test_message ("%u of %u within 0.15 m, median %.3f m, %u peaks in %u frames", n_near, n,
                  quantile (errors, n, 0.5), n_peaks, frame);
  g_assert_cmpuint (n, ==, 53);
  g_assert_cmpfloat (n_near, >=, 0.95 * n);
  g_assert_cmpfloat (quantile (errors, n, 0.5), <=, 0.04);
  g_assert_cmpuint (n_peaks, <=, 2 * frame);
}

typedef gdouble (*Distance) (const GPtrArray *table, guint frame, const gfloat point[3]);

/* Returns the share of the grids' total score that lies within @reach_m of the points that @table
 * lists for each frame. */
static gdouble
share_near (const gchar *folder, const gchar *properties, const gchar *const files[4],
            guint n_frames, const GPtrArray *table, Distance measure, gdouble reach_m)
{
  const gchar *description =
      text ("cudamotionvoxel name=m calibration=%s/rig.json %s !" OUT "max-buffers=1", folder,
            properties);
  gdouble near = 0, all = 0;

  for (guint i = 0; i < 4; i++)
    description = text ("%s filesrc location=%s/%s ! decodebin force-sw-decoders=true ! m.sink_%u",
                        description, folder, files[i], i);
  Run *run = run_alone (description);

  for (guint frame = 0; frame < n_frames; frame++) {
    const GstDepthFrame *grid = run_pull_frame (run, "out");
    const gfloat *values = gst_depth_frame_find (grid, "value")->data;
    const guint32 size[3] = { grid->grid.size[0], grid->grid.size[1], grid->grid.size[2] };

    g_assert_cmpuint (grid->cameras->n_cameras, ==, 4);
    for (guint i = 0; i < size[0] * size[1] * size[2]; i++) {
      const guint at[3] = { i / size[2] / size[1], i / size[2] % size[1], i % size[2] };
      gfloat point[3];

      for (guint k = 0; k < 3 && values[i] > 0; k++)
        point[k] = (gfloat) (grid->grid.min[k] + (at[k] + 0.5) * grid->grid.voxel_size[k]);
      gdouble metres = values[i] > 0 ? measure (table, frame, point) : INFINITY;
      all += isfinite (metres) ? values[i] : 0;
      near += metres <= reach_m ? values[i] : 0;
    }
  }
  g_test_message ("%.1f %% of the score is within %g m", 100 * near / all, reach_m);
  return near / all;
}

/* Returns the distance to the man's nearest joint. The middle of his trunk is 0.3 m from any joint.
 * The table has y up, whereas the world has z up. */
static gdouble
from_body (const GPtrArray *table, guint frame, const gfloat point[3])
{
  const gdouble *row = table->pdata[frame];
  gdouble least = INFINITY;

  for (guint i = 2; i < 2 + 3 * 21; i += 3)
    least = MIN (least, distance (point, row[i + 2], row[i], row[i + 1]));
  return least;
}

TEST (footage, the_motion_of_a_man_on_a_beam_lies_on_him)
{
  const gchar *folder = recordings (), *const files[] = { "cam01.mp4", "cam02.mp4", "cam03.mp4",
                                                          "cam04.mp4" };

  if (folder)
    g_assert_cmpfloat (share_near (text ("%s/pose2sim", folder), "voxel-size=0.05", files, 40,
                                   read_table (text ("%s/pose2sim/keypoints_3d.trc", folder), 5),
                                   from_body, 0.4),
                       >, 0.9);
}

static gdouble
from_board (const GPtrArray *table, guint frame, const gfloat point[3])
{
  gdouble least = INFINITY;

  for (guint i = 0; i < table->len; i++) {
    const gdouble *row = table->pdata[i];

    if (row[0] == frame + 35)
      least = MIN (least, distance (point, row[3], row[4], row[5]));
  }
  return least;
}

/* The table lists only the board, so the reach allows for the man at arm's length from it. */
TEST (footage, the_motion_of_a_man_with_a_board_lies_on_them)
{
  const gchar *folder = recordings (), *const files[] = { "cam_0.mp4", "cam_1.mp4", "cam_2.mp4",
                                                          "cam_3.mp4" };

  if (folder)
    g_assert_cmpfloat (share_near (text ("%s/caliscope", folder), "voxel-size=0.04", files, 40,
                                   read_table (text ("%s/caliscope/xyz_CHARUCO.csv", folder), 1),
                                   from_board, 0.8),
                       >, 0.9);
}
