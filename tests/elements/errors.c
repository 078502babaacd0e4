/* Bad settings and bad input give one error that names the cause. */
#include "tests/support/test.h"

#include <malloc.h>

#define BARE_DEPTH "videotestsrc ! video/x-raw,format=GRAY16_LE ! "
#define CLOUD "depthtestsrc ! cudadeproject ! "
#define MOTION "depthtestsrc output=picture ! cudamotionvoxel "

TEST (errors, settings)
{
  const gchar *const cases[][2] = {
    { BARE_DEPTH "cudadeproject", "no calibration" },
    { BARE_DEPTH "cudadeproject fx=500 fy=500", "all of fx, fy, cx and cy" },
    { BARE_DEPTH "cudadeproject fx=0 fy=500 cx=1 cy=1", "positive focal lengths" },
    { BARE_DEPTH "cudadeproject calibration=/nonexistent/rig.json",
      "/nonexistent/rig.json: No such file" },
    { BARE_DEPTH "cudadeproject calibration=/dev/zero", "regular file" },
    { "depthtestsrc ! cudadeproject depth-scale=-1", "depth scale is -1" },
    { BARE_DEPTH "cudadepthfilter spatial=true depth-scale=0", "depth scale is 0" },
    { "depthtestsrc ! cudadeproject min-depth=2 max-depth=1", "min-depth (2) is beyond" },
    { "depthtestsrc ! cudadeproject pose=1,2,3", "pose is \"1,2,3\", but must be 12 or 16" },
    { "depthtestsrc ! cudadeproject pose=1,1,1,1,1,1,1,1,1,1,1,1", "not rigid" },
    { "fakesrc ! cudadeproject", "the input has no caps" },
    { "fakesrc ! cudavoxelize", "the input has no caps" },
    { "fakesrc ! cudarender3d", "the input has no caps" },
    { "fakesrc ! cudagridstats", "the input has no caps" },
    { "fakesrc ! pointcloudenc", "the input has no caps" },
    { "fakesrc ! cudamotionvoxel", "sink_0: the input has no caps" },
    { CLOUD "cudavoxelize mode=hard range=0,0,0,1,1,1 dtype=f16", "dtype=f16 is for mode=pillars" },
    { "depthtestsrc camera=4", "no camera 4" },
    { CLOUD "cudavoxelize voxel-size=0,05", "voxel-size is \"0,05\", but must be 1 or 3" },
    { CLOUD "cudavoxelize voxel-size=5cm", "voxel-size is \"5cm\"" },
    { CLOUD "cudavoxelize voxel-size=nan", "voxel-size is \"nan\"" },
    { CLOUD "cudavoxelize voxel-size=0", "voxel-size is 0" },
    { CLOUD "cudavoxelize range=0,0,0,1,1,1,", "must be 6 comma-separated" },
    { CLOUD "cudavoxelize range=-1,1,-1,1,-1,1", "range is empty: y runs from 1 to -1" },
    { CLOUD "cudavoxelize range=0,0,0,1,1,0.01", "hold no voxel" },
    { CLOUD "cudavoxelize mode=hard", "mode=hard needs a range" },
    { CLOUD "cudavoxelize mode=pillars", "mode=pillars needs a range" },
    { CLOUD "cudavoxelize mode=pillar-points", "mode=pillar-points needs a range" },
    { CLOUD "cudavoxelize mode=ptv3", "mode=ptv3 needs a range" },
    { CLOUD "cudavoxelize mode=ptv3 range=0,0,0,1,1,3000 voxel-size=0.001",
      "at most 2097152 voxels along z" },
    { CLOUD "cudavoxelize mode=hard range=0,0,0,1,1,1 features=position,ring",
      "\"ring\", but the cloud has no such array" },
    { MOTION, "range is not set" },
    { MOTION "range=0,0,0,1,1,1 sink_0::mask=/nonexistent/mask.png",
      "sink_0: mask /nonexistent/mask.png" },
    { MOTION "range=0,0,1,1,1,1 voxel-size=0.1", "range is empty: z" },
    { MOTION "range=0,0,0,100,100,100 voxel-size=0.01",
      "grid is too large: 10000 x 10000 x 10000" },
    { MOTION "range=0,0,0,1,1,1 voxel-size=0.1 sink_0::pose=x", "sink_0: pose is \"x\"" },
    { "videotestsrc ! cudamotionvoxel range=0,0,0,1,1,1 voxel-size=0.1",
      "sink_0: the stream has no calibration" },
  };

  for (guint i = 0; i < G_N_ELEMENTS (cases); i++)
    run_expect_error (run_alone (text ("%s ! fakesink", cases[i][0])), cases[i][1]);
}

TEST (errors, a_gpu_that_is_not_there)
{
  run_expect_error (
      run_alone (
          "depthtestsrc backend=cpu ! cudadeproject backend=cuda cuda-device-id=63 ! fakesink"),
      "can't use CUDA");
}

TEST (errors, a_grid_that_the_device_has_no_room_for)
{
  DkError error = {};
  DkDevice *device = test_on_gpu () ? dk_device_cuda (0, &error) : dk_device_cpu ();
  const gsize piece = (gsize) 1 << 30;
  g_autoptr (GPtrArray) taken = g_ptr_array_new ();

  /* On the CPU this takes addresses only, unless malloc() scribbles on them, as it does for Meson.
   */
  mallopt (M_PERTURB, 0);
  for (gpointer memory; (memory = dk_alloc (device, DK_MEMORY_DEVICE, piece, nullptr));)
    g_ptr_array_add (taken, memory);
  dk_free (device, DK_MEMORY_DEVICE, g_ptr_array_steal_index (taken, 0), piece);
  run_expect_error (run_alone (MOTION "range=0,0,0,1,1,1 voxel-size=0.001 ! fakesink"),
                    "1000 x 1000 x 1000 voxels: no room for 4000 MB");
  for (guint i = 0; i < taken->len; i++)
    dk_free (device, DK_MEMORY_DEVICE, taken->pdata[i], piece);
  dk_device_unref (device);

  g_assert_nonnull (
      run_pull (run_start ("depthtestsrc num-buffers=1 ! cudadeproject !" OUT), "out"));
}

TEST (errors, a_setting_that_goes_wrong_while_playing)
{
  Run *run = run_alone (CLOUD "cudavoxelize name=v !" OUT "max-buffers=1 drop=true");

  run_pull (run, "out");
  run_set (run, "v", "voxel-size", "-1");
  run_expect_error (run, "voxel-size is -1");
}

TEST (errors, a_short_video_buffer)
{
  Run *run = run_alone (IN "! cudadeproject fx=9 fy=9 cx=0 cy=0 ! fakesink");

  run_push (run, "in", video_caps (GST_VIDEO_FORMAT_GRAY16_LE, 10, 10),
            gst_buffer_new_wrapped (g_malloc0 (199), 199), 0);
  run_expect_error (run, "199 bytes");
}

#define POSITION(dtype, shape, offsets) \
  "\"position\":{\"dtype\":\"" dtype "\",\"shape\":[" shape "],\"data_offsets\":[" offsets "]}"
#define TWO_POINTS POSITION ("F32", "2,3", "0,24")

TEST (errors, damaged_plain_frames)
{
  const gchar *const cases[][2] = {
    { "", "not a whole safetensors file" },
    { "{\"position\":", "its header" },
    { "{}", "take 0 bytes, but 24 follow" },
    { "{" POSITION ("F32", "3,3", "0,36") "}", "only 24" },
    { "{" POSITION ("F32", "2,3", "4,24") "}", "data_offsets" },
    { "{" POSITION ("F32", "2,3", "-24,0") "}", "data_offsets" },
    { "{" POSITION ("F32", "4294967298,3", "0,24") "}", "shape" },
    { "{" POSITION ("BF16", "4,3", "0,24") "}", "BF16" },
    { "{" POSITION ("F64", "1,3", "0,24") "}", "F32 [N,3]" },
    { "{" POSITION ("F32", "1,3",
                    "0,12") ",\"ring\":{\"dtype\":\"U8\",\"shape\":[12],\"data_offsets\":[12,24]}}",
      "12 rows for 1 points" },
    { "{\"__metadata__\":{\"gst-depth-version\":\"2\"}," TWO_POINTS "}", "version 2" },
    { "{\"__metadata__\":{\"width\":\"5\",\"height\":\"5\"}," TWO_POINTS "}", "5x5" },
    { "{\"__metadata__\":{\"calibration\":\"{}\"}," TWO_POINTS "}", "its calibration" },
    { "{\"__metadata__\":{\"media-type\":\"application/x-tensors\"}," TWO_POINTS "}",
      "the frame is application/x-tensors" },
  };
  const guint8 zeros[24] = {};

  for (guint i = 0; i < G_N_ELEMENTS (cases); i++) {
    Run *run = run_alone (IN "! cudavoxelize ! fakesink");

    run_push (run, "in", POINTS, make_safetensors (cases[i][0], zeros, sizeof zeros), 0);
    run_expect_error (run, cases[i][1]);
  }
}
