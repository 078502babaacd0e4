/* These tests check that a picture has the same luma, and so the same motion, in every format. */
#include "tests/support/test.h"

#define FUSE                                                                                     \
  "cudamotionvoxel mode=sum range=-9,-9,1,9,9,2 voxel-size=18,18,1 sink_0::fx=99 sink_0::fy=99 " \
  "sink_0::cx=24 sink_0::cy=8"

static const gchar *const formats[] = { "GRAY8",
                                        "RGB",
                                        "I420",
                                        "NV12",
                                        "YUY2",
                                        "P010_10LE",
                                        "I420_10LE",
                                        "Y444",
                                        "I420,colorimetry=1:4:0:0",
                                        "NV12,colorimetry=bt709",
                                        "NV12,colorimetry=0:0:0:0" };

/* Returns a flat picture of a grey from 0 to 255, coded as ITU-R BT.601 and BT.709 have it. */
static GstBuffer *
flat_picture (const gchar *caps_text, gdouble grey)
{
  g_autoptr (GstCaps) caps = gst_caps_from_string (caps_text);
  GstVideoInfo video;

  g_assert_true (gst_video_info_from_caps (&video, caps));
  gboolean is_limited = GST_VIDEO_INFO_IS_YUV (&video) && !strstr (caps_text, "=1:4");
  guint extra_bits = video.finfo->depth[0] - 8;
  guint16 sample =
      (guint16) lround ((is_limited ? 16 + grey * 219 / 255 : grey) * (1 << extra_bits))
      << video.finfo->shift[0];
  guint8 *bytes = g_malloc (video.size);

  for (gsize i = 0; i < video.size; i++)
    bytes[i] = (guint8) (extra_bits && i % 2 ? sample >> 8 : sample);
  return gst_buffer_new_wrapped (bytes, video.size);
}

/* Returns the score of the one voxel, after a picture of each of two greys. */
static gfloat
score (const gchar *settings, const gchar *format, gdouble first, gdouble second)
{
  const gchar *caps = text ("video/x-raw,width=48,height=16,framerate=30/1,format=%s", format);
  Run *run = run_start (text (IN "! " FUSE " %s !" OUT, settings));

  g_test_message ("%s", format);
  run_push (run, "in", caps, flat_picture (caps, first), 0);
  run_push (run, "in", caps, flat_picture (caps, second), 1);
  run_skip (run, "out", 1);
  return *(const gfloat *) array_of (run_pull_frame (run, "out"), "value", DK_F32, 1);
}

TEST (luma, black_casts_no_ray_and_white_is_white)
{
  gfloat white = score ("detect=none", "GRAY8", 255, 255);

  g_assert_cmpfloat (white, >, 0);
  for (gsize i = 0; i < G_N_ELEMENTS (formats); i++) {
    g_assert_cmpfloat (score ("detect=none", formats[i], 0, 0), ==, 0);
    assert_near (score ("detect=none", formats[i], 255, 255), white, 1e-4 * white);
    assert_near (score ("detect=none", formats[i], 64, 64), white * 64 / 255, 1.1 * white / 255);
  }
}

TEST (luma, a_threshold_means_the_same_in_every_format)
{
  for (gsize i = 0; i < G_N_ELEMENTS (formats); i++) {
    g_assert_cmpfloat (score ("detect=difference threshold=100", formats[i], 50, 153), >, 0);
    g_assert_cmpfloat (score ("detect=difference threshold=100", formats[i], 50, 147), ==, 0);
  }
}
