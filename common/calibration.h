/* Which camera a video stream is from: by a file, by properties, or by what the stream carries. */
#pragma once

#include "camera.h"
#include "properties.h"

G_BEGIN_DECLS

/* A string in video caps: a rig file with the one camera. */
#define GST_DEPTH_CAPS_FIELD_CALIBRATION "depth-calibration"

/* On a video buffer whose pose is not the one in its caps. */
typedef struct {
  GstMeta meta;
  gdouble world_from_camera[16];
} GstDepthPoseMeta;

void gst_depth_buffer_add_pose (GstBuffer *buffer, const gdouble world_from_camera[16]);

/* A calibration file, read when its name changes. */
typedef struct {
  const gchar *path; /* a property's field */
  gchar *loaded_path;
  GstDepthRig *rig;
} GstDepthRigFile;

gboolean gst_depth_rig_file_update (GstDepthRigFile *file, GError **error);
void gst_depth_rig_file_clear (GstDepthRigFile *file);

/* Zeroed to begin with. Belongs to the streaming thread. */
typedef struct {
  /* Fields of gst_depth_calibration_properties. */
  GstDepthRigFile file;
  const gchar *which;
  gdouble fx, fy, cx, cy, depth_scale_m;
  GstDepthVector pose;

  /* For a pad, its element's file and its own number. Used unless the properties say otherwise. */
  const GstDepthRig *default_rig;
  guint default_index;

  /* The result, as a rig of one camera. It is replaced only when it changes. */
  GstDepthRig *current;
  GstDepthCamera resolved;
  GstCaps *resolved_for;
  gboolean pose_from_stream;
} GstDepthCalibration;

/* calibration, camera, fx, fy, cx, cy, pose and depth-scale. */
extern const GstDepthProperty gst_depth_calibration_properties[];

/* Call when a property or a default has changed. */
gboolean gst_depth_calibration_configure (GstDepthCalibration *calibration, GError **error);
/* The entry that a file offers, as it is there; or NULL with no error if there is no file. */
const GstDepthCamera *gst_depth_calibration_entry (GstDepthCalibration *calibration,
                                                   GError **error);
/* The camera of a @buffer, which may be NULL, with the video @caps. */
const GstDepthCamera *gst_depth_calibration_get (GstDepthCalibration *calibration, GstCaps *caps,
                                                 GstBuffer *buffer, GError **error);
void gst_depth_calibration_clear (GstDepthCalibration *calibration);

G_END_DECLS
