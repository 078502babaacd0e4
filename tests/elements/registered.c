/* These tests colour a cloud from a picture that is aligned with its depth. */
#include "tests/support/test.h"

constexpr guint WIDTH = 64;
constexpr guint HEIGHT = 48;
#define LENS "fx=60 fy=61 cx=31 cy=24"
#define POSE "pose=0,0,1,3,-1,0,0,2,0,-1,0,1"

/* The depth has posts that are one pixel apart, which is what an occlusion test would get wrong.
 * Each pixel of the picture holds its own column and row. */
static const GstDepthFrame *
colorize (const gchar *deproject, const gchar *settings, guint picture_scale)
{
  guint width = WIDTH * picture_scale, height = HEIGHT * picture_scale;
  guint16 *depth = scratch_array (guint16, WIDTH * HEIGHT);
  guint8 (*picture)[4] = (gpointer) scratch_array (guint32, width * height);
  Run *run = run_start (
      text (IN "! %s ! c.points appsrc name=rgb format=time ! c.color cudacolorize name=c %s !" OUT,
            deproject, settings));

  for (guint i = 0; i < WIDTH * HEIGHT; i++)
    depth[i] = i % 2 ? 1000 : 3000;
  for (guint i = 0; i < width * height; i++)
    memcpy (picture[i], (guint8[]){ i % width, i / width, 7, 255 }, 4);
  run_push (run, "in", video_caps (GST_VIDEO_FORMAT_GRAY16_LE, WIDTH, HEIGHT),
            make_picture (GST_VIDEO_FORMAT_GRAY16_LE, WIDTH, HEIGHT, depth, 0), 0);
  run_push (run, "rgb", video_caps (GST_VIDEO_FORMAT_RGBA, width, height),
            make_picture (GST_VIDEO_FORMAT_RGBA, width, height, picture, 0), 0);
  const GstDepthFrame *cloud = run_pull_frame (run, "out");
  g_assert_null (run_wait_for (run, GST_MESSAGE_WARNING, 0));
  return cloud;
}

/* Each point covers a block of so many of the picture's pixels, and must have that in its middle.
 */
static void
assert_own_pixels (const GstDepthFrame *cloud, guint block)
{
  const guint8 (*colors)[4] = array_of (cloud, "color", DK_U8, 4);

  g_assert_cmpuint (rows_of (cloud, "color"), >, 0);
  for (guint i = 0; i < rows_of (cloud, "color"); i++)
    g_assert_cmpmem (colors[i], 4,
                     ((guint8[]){ i % cloud->width * block + block / 2,
                                  i / cloud->width * block + block / 2, 7, 255 }),
                     4);
}

TEST (registered, intrinsics_alone_follow_the_depth_camera)
{
  const gchar *file =
      text ("calibration=%s",
            temp_file ("rig.json",
                       "{cameras: [{width: 64, height: 48, fx: 60, fy: 61, cx: 31, cy: 24}]}"));

  assert_own_pixels (colorize (text ("cudadeproject %s " POSE, file), file, 1), 1);
  assert_own_pixels (colorize ("cudadeproject " LENS " " POSE, LENS, 1), 1);
  assert_own_pixels (colorize (text ("cudadeproject %s " POSE, file), LENS, 1), 1);
  assert_own_pixels (colorize ("cudadeproject " LENS
                               " ! cudapointfilter transform=0,0,1,3,-1,0,0,2,0,-1,0,1",
                               LENS, 1),
                     1);
}

TEST (registered, the_property_needs_no_calibration)
{
  assert_own_pixels (colorize ("cudadeproject " LENS " " POSE, "registered=true", 1), 1);
  assert_own_pixels (colorize ("cudadeproject " LENS " pose=1,0,0,500000,0,1,0,5400000,0,0,1,9",
                               "registered=true", 3),
                     3);
  assert_own_pixels (
      colorize ("cudadepthfilter decimation=5 ! cudadeproject " LENS, "registered=true", 1), 5);
}

TEST (registered, a_pose_of_its_own_stays)
{
  const GstDepthFrame *cloud = colorize ("cudadeproject " LENS " pose=-1,0,0,0,0,1,0,0,0,0,-1,0",
                                         LENS " pose=1,0,0,0,0,1,0,0,0,0,1,0", 1);
  const guint32 zeros[WIDTH * HEIGHT] = {};

  g_assert_cmpmem (array_of (cloud, "color", DK_U8, 4), sizeof zeros, zeros, sizeof zeros);
}
