/* Works out the camera of a video stream, from a file, from properties, or from the calibration
 * that the stream carries. */
#pragma once

#include "common/util/properties.h"
#include "orientation.h"
#include "plausibility.h"
#include "rig.h"
#include "streamcamera.h"

G_BEGIN_DECLS

/* This holds a calibration file, which is read again when its path changes. */
typedef struct {
  const gchar *path; /* a property's field */
  gchar *loaded_path;
  GstDepthRig *rig;
  gboolean warned[GST_DEPTH_N_CAVEATS];
} GstDepthRigFile;

gboolean gst_depth_rig_file_update (GstDepthRigFile *file, GError **error);
/* Posts each of the file's caveats once, as a warning of @element. The one about rectified pictures
 * needs @for_unnamed_depth: the file is for depth video, and no camera of it was asked for. */
void gst_depth_rig_file_warn (GstDepthRigFile *file, gpointer element, gboolean for_unnamed_depth);
void gst_depth_rig_file_clear (GstDepthRigFile *file);

/* The struct starts zeroed, and belongs to the streaming thread. */
typedef struct {
  /* These are the fields of gst_depth_calibration_properties. */
  GstDepthRigFile file;
  const gchar *which;
  gdouble fx, fy, cx, cy, depth_scale_m;
  GstDepthVector pose;

  /* These defaults apply unless the properties say otherwise. */
  const GstDepthRig *default_rig; /* for a pad, its element's file */
  gboolean is_numbered;           /* a numbered pad takes the default index, ignoring names */
  gchar default_name[GST_DEPTH_MAX_NAME]; /* tried after the name that the stream carries */
  gint default_index;                     /* negative if one of several cameras must be chosen */
  gboolean prefers_depth; /* A camera named "depth" is tried before the default index. */
  gboolean can_turn;      /* The camera follows a rotation tag, which otherwise is an error. */

  /* This is the result, as a rig of one camera. It is replaced only when it changes. */
  GstDepthRig *current;
  guint quarter_turns; /* by which the pictures that were calibrated are turned from the stream's */
  GstDepthCamera resolved;
  GstVideoOrientationMethod resolved_orientation;
  gboolean has_doubted_lens;
  GstCaps *resolved_for;
  gboolean pose_from_stream, is_carried;
} GstDepthCalibration;

/* This table has the properties calibration, camera, fx, fy, cx, cy, pose and depth-scale. */
extern const GstDepthProperty gst_depth_calibration_properties[];

/* Call this when a property or a default has changed. */
gboolean gst_depth_calibration_configure (GstDepthCalibration *calibration, GError **error);
/* Returns the chosen camera as the file gives it, with no overrides. If there is no file, it
 * returns null with no error. */
const GstDepthCamera *gst_depth_calibration_entry (GstDepthCalibration *calibration,
                                                   GError **error);
/* Returns the camera of @buffer, whose video has these @caps, and comes in on @pad. It posts a
 * warning on the pad's element if the intrinsics are unlikely to be meant. @pad and @buffer may be
 * null. */
const GstDepthCamera *gst_depth_calibration_get (GstDepthCalibration *calibration, GstPad *pad,
                                                 GstCaps *caps, GstBuffer *buffer, GError **error);
/* Returns whether a file, a property or the @caps give any calibration. */
gboolean gst_depth_calibration_is_given (const GstDepthCalibration *calibration, GstCaps *caps);
/* Sets the default name to that of the colour camera that goes with @partner, which may be null.
 * For "rear-depth" that is "rear-color". */
void gst_depth_calibration_default_to_color (GstDepthCalibration *calibration,
                                             const GstDepthCamera *partner);
/* Gives the pose of the camera that gst_depth_calibration_get() last returned. If its file also
 * holds @partner, which may be null, the two are rigidly mounted together, and the pose follows any
 * movement of the partner. */
void gst_depth_calibration_pose_beside (const GstDepthCalibration *calibration,
                                        const GstDepthCamera *partner,
                                        gdouble world_from_camera[16]);
/* Returns whether the camera that gst_depth_calibration_get() last returned has intrinsics alone,
 * with no file, stream or property to say where it is. */
gboolean gst_depth_calibration_lacks_pose (const GstDepthCalibration *calibration);
/* Returns whether that is so, or the camera is the only one of a file, which needn't give a pose.
 */
gboolean gst_depth_calibration_may_lack_pose (const GstDepthCalibration *calibration);
void gst_depth_calibration_clear (GstDepthCalibration *calibration);

G_END_DECLS
