/* Which camera a video stream is from: by a file, by properties, or by what the stream carries. */
#pragma once

#include "common/util/properties.h"
#include "rig.h"
#include "streamcamera.h"

G_BEGIN_DECLS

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

  /* Used unless the properties say otherwise. */
  const GstDepthRig *default_rig; /* for a pad, its element's file */
  gboolean is_numbered;           /* then it takes the default index, whatever the names are */
  gchar default_name[GST_DEPTH_MAX_NAME]; /* comes after the name that the stream carries */
  gint default_index;                     /* negative if one of several cameras must be chosen */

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
/* Whether there is anything to get it from. */
gboolean gst_depth_calibration_is_given (const GstDepthCalibration *calibration, GstCaps *caps);
/* Makes the default the colour camera that goes with @partner, which may be NULL: for "rear-depth"
 * that is "rear-color". */
void gst_depth_calibration_default_to_color (GstDepthCalibration *calibration,
                                             const GstDepthCamera *partner);
/* The pose of the camera that was last got. If its file also holds @partner, which may be NULL, the
 * two are mounted together, and it is where the partner has taken it. */
void gst_depth_calibration_pose_beside (const GstDepthCalibration *calibration,
                                        const GstDepthCamera *partner,
                                        gdouble world_from_camera[16]);
void gst_depth_calibration_clear (GstDepthCalibration *calibration);

G_END_DECLS
