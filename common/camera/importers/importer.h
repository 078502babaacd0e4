/* Declares what the importers of calibration files share. It is private to the library.
 *
 * An importer adds the file's cameras, or none if the file isn't of its kind. Where these functions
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

/* These importers read plain text. */
GstDepthImporter gst_depth_import_colmap, gst_depth_import_kitti, gst_depth_import_matrix;
/* These importers read a parsed JSON, YAML or XML document. */
GstDepthImporter gst_depth_import_azure_kinect, gst_depth_import_kalibr,
    gst_depth_import_nerfstudio, gst_depth_import_open3d, gst_depth_import_opencv,
    gst_depth_import_pixeltovoxel, gst_depth_import_realsense, gst_depth_import_rig;

/* Validates @camera, and adds it. @name may be null. If it is too long, its end is kept. */
gboolean gst_depth_import_add (GstDepthImport *import, GstDepthCamera *camera, const gchar *name,
                               GError **error);
/* Adds @camera without validating it, so that it may have no lens. */
gboolean gst_depth_import_add_viewpoint (GstDepthImport *import, GstDepthCamera *camera,
                                         const gchar *name, GError **error);
/* Reads a text file of at most @max_bytes. */
gchar *gst_depth_import_read (const gchar *path, gsize max_bytes, gsize *length, GError **error);
/* Cuts the next line that is neither blank nor a comment out of a text, or returns null. */
gchar *gst_depth_import_next_line (gchar **rest);

gboolean gst_depth_import_number (GstDepthNode *mapping, const gchar *keys, gdouble *number,
                                  GError **error);
/* Reads a number, or leaves @number unchanged if the key is absent. */
gboolean gst_depth_import_optional (GstDepthNode *mapping, const gchar *keys, gdouble *number,
                                    GError **error);
/* Reads exactly @n numbers. If @n is 0, it reads as many as there are, and the key may be
 * absent. */
gboolean gst_depth_import_numbers (GstDepthNode *mapping, const gchar *keys, guint n,
                                   GstDepthVector *numbers, GError **error);
/* Reads the width and the height, which must be both present or both absent. */
gboolean gst_depth_import_size (GstDepthNode *mapping, const gchar *width_keys,
                                const gchar *height_keys, DkLens *lens, GError **error);
gboolean gst_depth_import_side (gdouble number, const gchar *keys, guint32 *pixels, GError **error);
/* Reads an optional size, given as a list of two numbers or as a mapping of width and height. */
gboolean gst_depth_import_size_pair (GstDepthNode *mapping, const gchar *keys, DkLens *lens,
                                     GError **error);
/* Reads the key depth_scale, if it is present. */
gboolean gst_depth_import_depth_scale (GstDepthNode *mapping, GstDepthCamera *camera,
                                       GError **error);
/* Reads a field of view. @per_degree is the number of the file's units in one degree. */
gboolean gst_depth_import_fov (GstDepthNode *mapping, const gchar *keys, gdouble per_degree,
                               GstDepthCamera *camera, GError **error);
/* Reads a rigid transform from a matrix of 3 or 4 rows. */
gboolean gst_depth_import_pose (GstDepthNode *mapping, const gchar *keys, gboolean column_major,
                                gdouble pose[16], GError **error);
/* Reads a rigid transform from a rotation matrix and a translation. */
gboolean gst_depth_import_motion (GstDepthNode *mapping, const gchar *rotation_keys,
                                  const gchar *translation_keys, gboolean column_major,
                                  gdouble pose[16], GError **error);
/* Takes the intrinsics from the top left 3x3 of @matrix, which may be transposed. */
gboolean gst_depth_import_intrinsics (DkLens *lens, const gdouble *matrix, gsize columns,
                                      const gchar *keys, GError **error);
/* Sets the lens model and its coefficients. Any beyond those that the model takes must be 0. */
gboolean gst_depth_import_distortion (DkLens *lens, DkLensModel model, const gdouble *k, guint n,
                                      const gchar *keys, GError **error);
/* Reads a lens model by any tool's name for it, or leaves @model unchanged if the key is absent. */
gboolean gst_depth_import_model (GstDepthNode *mapping, const gchar *keys, DkLensModel *model,
                                 GError **error);
/* Converts a pose from OpenGL's axes, in which a camera looks along -z with y up. */
void gst_depth_import_from_opengl (gdouble world_from_camera[16]);

G_END_DECLS
