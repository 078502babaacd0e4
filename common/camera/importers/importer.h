/* What the readers of calibration files share. Private to the library.
 *
 * A reader adds the file's cameras, or none if the file isn't of its kind. Where these functions
 * take @keys, those are alternatives separated by '|', and errors name the first. */
#pragma once

#include "common/camera/camera.h"
#include "common/camera/lensmodel.h"
#include "common/util/document.h"
#include "common/util/error.h"

G_BEGIN_DECLS

#define GST_DEPTH_MAX_CALIBRATION_BYTES (8 << 20)
#define GST_DEPTH_DISTORTION_KEYS                                                            \
  "distortion_coefficients|distortionCoefficients|distortion_coeffs|distCoeffs|dist_coeffs|" \
  "dist_coeff|D|dist|distortion"

typedef struct {
  const gchar *path; /* or NULL */
  const gchar *text;
  GstDepthNode *root; /* for JSON, YAML and XML */
  GArray *cameras;    /* of GstDepthCamera */
} GstDepthImport;

typedef gboolean GstDepthImporter (GstDepthImport *import, GError **error);

/* Of plain text. */
GstDepthImporter gst_depth_import_colmap, gst_depth_import_kitti, gst_depth_import_matrix;
/* Of documents. */
GstDepthImporter gst_depth_import_azure_kinect, gst_depth_import_kalibr,
    gst_depth_import_nerfstudio, gst_depth_import_open3d, gst_depth_import_opencv,
    gst_depth_import_pixeltovoxel, gst_depth_import_realsense, gst_depth_import_rig;

/* Checks @camera first. @name may be NULL; of a long one, the end is kept. */
gboolean gst_depth_import_add (GstDepthImport *import, GstDepthCamera *camera, const gchar *name,
                               GError **error);
/* The same for one with no lens. */
gboolean gst_depth_import_add_viewpoint (GstDepthImport *import, GstDepthCamera *camera,
                                         const gchar *name, GError **error);
/* A text file of at most @max_bytes. */
gchar *gst_depth_import_read (const gchar *path, gsize max_bytes, gsize *length, GError **error);
/* Cuts the next line that has more than a comment out of a text, or returns NULL. */
gchar *gst_depth_import_next_line (gchar **rest);

gboolean gst_depth_import_number (GstDepthNode *mapping, const gchar *keys, gdouble *number,
                                  GError **error);
/* Leaves @number alone if it is absent. */
gboolean gst_depth_import_optional (GstDepthNode *mapping, const gchar *keys, gdouble *number,
                                    GError **error);
/* @n of them, or if that is 0 as many as there are, and none if they are absent. */
gboolean gst_depth_import_numbers (GstDepthNode *mapping, const gchar *keys, guint n,
                                   GstDepthVector *numbers, GError **error);
/* Both sides or neither. */
gboolean gst_depth_import_size (GstDepthNode *mapping, const gchar *width_keys,
                                const gchar *height_keys, DkLens *lens, GError **error);
gboolean gst_depth_import_side (gdouble number, const gchar *keys, guint32 *pixels, GError **error);
/* As a list of the two or a mapping of width and height, unless it is absent. */
gboolean gst_depth_import_size_pair (GstDepthNode *mapping, const gchar *keys, DkLens *lens,
                                     GError **error);
/* Unless it is absent. */
gboolean gst_depth_import_depth_scale (GstDepthNode *mapping, GstDepthCamera *camera,
                                       GError **error);
/* In units of which there are @per_degree. */
gboolean gst_depth_import_fov (GstDepthNode *mapping, const gchar *keys, gdouble per_degree,
                               GstDepthCamera *camera, GError **error);
/* A rigid matrix of 3 or 4 rows. */
gboolean gst_depth_import_pose (GstDepthNode *mapping, const gchar *keys, gboolean column_major,
                                gdouble pose[16], GError **error);
/* A rigid motion from its two parts. */
gboolean gst_depth_import_motion (GstDepthNode *mapping, const gchar *rotation_keys,
                                  const gchar *translation_keys, gboolean column_major,
                                  gdouble pose[16], GError **error);
/* From the top left of a matrix with so many columns, or of its transpose. */
gboolean gst_depth_import_intrinsics (DkLens *lens, const gdouble *matrix, gsize columns,
                                      const gchar *keys, GError **error);
/* Coefficients beyond those of the model must be 0. */
gboolean gst_depth_import_distortion (DkLens *lens, DkLensModel model, const gdouble *k, guint n,
                                      const gchar *keys, GError **error);
/* By any tool's name for it. @model is left alone if that is absent. */
gboolean gst_depth_import_model (GstDepthNode *mapping, const gchar *keys, DkLensModel *model,
                                 GError **error);
/* For a camera that looks along -z with y up. */
void gst_depth_import_from_opengl (gdouble world_from_camera[16]);

G_END_DECLS
