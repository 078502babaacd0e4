#include "streamcamera.h"
#include "rig.h"

typedef struct {
  GstMeta meta;
  gdouble world_from_camera[16];
} PoseMeta;

static gboolean
pose_meta_init (GstMeta *meta, gpointer params, GstBuffer *buffer)
{
  memcpy (((PoseMeta *) meta)->world_from_camera, params, 16 * sizeof (gdouble));
  return TRUE;
}

static gboolean
pose_meta_transform (GstBuffer *to, GstMeta *meta, GstBuffer *from, GQuark type, gpointer data)
{
  gst_depth_buffer_add_pose (to, ((PoseMeta *) meta)->world_from_camera);
  return TRUE;
}

static const GstMetaInfo *
pose_meta_info (void)
{
  static const GstMetaInfo *info;

  if (g_once_init_enter (&info)) {
    /* The meta has no tags, so that converters keep it. */
    static const gchar *tags[] = { nullptr };
    GType api = gst_meta_api_type_register ("GstDepthPoseMetaAPI", tags);

    g_once_init_leave (&info, gst_meta_register (api, "GstDepthPoseMeta", sizeof (PoseMeta),
                                                 pose_meta_init, nullptr, pose_meta_transform));
  }
  return info;
}

void
gst_depth_buffer_add_pose (GstBuffer *buffer, const gdouble world_from_camera[16])
{
  if (!gst_depth_buffer_get_pose (buffer))
    gst_buffer_add_meta (buffer, pose_meta_info (), (gpointer) world_from_camera);
}

const gdouble *
gst_depth_buffer_get_pose (GstBuffer *buffer)
{
  PoseMeta *meta = (PoseMeta *) gst_buffer_get_meta (buffer, pose_meta_info ()->api);

  return meta ? meta->world_from_camera : nullptr;
}

GstDepthDecimation
gst_depth_decimation_from_caps (const GstStructure *video)
{
  GstDepthDecimation none = { 1 }, stated;

  gst_structure_get (video, "width", G_TYPE_INT, &none.width, "height", G_TYPE_INT, &none.height,
                     nullptr);
  return gst_structure_get (video, GST_DEPTH_CAPS_FIELD_DECIMATION, G_TYPE_INT, &stated.factor,
                            GST_DEPTH_CAPS_FIELD_FULL_WIDTH, G_TYPE_INT, &stated.width,
                            GST_DEPTH_CAPS_FIELD_FULL_HEIGHT, G_TYPE_INT, &stated.height,
                            nullptr) &&
                 stated.factor > 0 && stated.width / stated.factor == none.width &&
                 stated.height / stated.factor == none.height
             ? stated
             : none;
}

gboolean
gst_depth_camera_is_news (const GstDepthCamera *camera, const GstDepthCamera *announced)
{
  GstDepthCamera moved = *camera;

  gst_depth_camera_set_pose (&moved, announced->geometry.world_from_camera, 16);
  return !gst_depth_camera_equal (&moved, announced);
}

void
gst_depth_camera_to_caps (const GstDepthCamera *camera, GstDepthCamera *announced,
                          GstStructure *video)
{
  if (gst_depth_camera_is_news (camera, announced))
    *announced = *camera;
  g_autofree gchar *rig = gst_depth_rig_format (announced, 1, "");
  gst_structure_set (video, "width", G_TYPE_INT, camera->geometry.lens.width, "height", G_TYPE_INT,
                     camera->geometry.lens.height, GST_DEPTH_CAPS_FIELD_CALIBRATION, G_TYPE_STRING,
                     rig, nullptr);
}
