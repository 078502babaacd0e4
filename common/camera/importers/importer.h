/* Declares what the importers of calibration files share. It is private to the library.
 *
 * An importer adds the file's cameras, or none if the file isn't of its kind. Where these functions
 * take @keys, those are alternatives separated by '|', and errors name the first. */
#pragma once

#include "common/camera/lensmodel.h"
#include "common/camera/rig.h"
#include "common/util/document.h"
#include "common/util/error.h"

G_BEGIN_DECLS

#define GST_DEPTH_MAX_CALIBRATION_BYTES (8 << 20)
/* This gives the arguments of "%.*s" that print the first of some keys. */
#define GST_DEPTH_FIRST_OF(keys) (gint) strcspn (keys, "|"), keys
/* This is a pattern for gst_depth_import_key(). */
#define GST_DEPTH_DISTORTION_SPELLINGS                                                        \
  "(cam(era)?|lens)?dist(ort|or[st]ions?)?(coeff?s?|coeff?icients?|params|parameters|matrix|" \
  "vector|values)?|coeffs|kc|d"
/* A camera that is farther from the origin is more likely given in a smaller unit. */
#define GST_DEPTH_USUAL_RIG_M 100

typedef struct {
  const gchar *path;
  const gchar *text;
  GstDepthPixelOrigin pixel_origin;
  GstDepthNode *root;         /* for JSON, YAML, XML and TOML */
  GArray *cameras, *variants; /* of GstDepthCamera */
  gchar *caveats[GST_DEPTH_N_CAVEATS];
} GstDepthImport;

typedef gboolean GstDepthImporter (GstDepthImport *import, GError **error);

/* These importers read plain text. */
GstDepthImporter gst_depth_import_colmap, gst_depth_import_dlt, gst_depth_import_kitti,
    gst_depth_import_matrix;
/* These importers read a parsed document. */
GstDepthImporter gst_depth_import_anipose, gst_depth_import_azure_kinect, gst_depth_import_kalibr,
    gst_depth_import_nerfstudio, gst_depth_import_open3d, gst_depth_import_opencv,
    gst_depth_import_pixeltovoxel, gst_depth_import_realsense, gst_depth_import_rig;

/* Validates @camera, and adds it. @name may be null. If it is too long, its end is kept. */
gboolean gst_depth_import_add (GstDepthImport *import, GstDepthCamera *camera, const gchar *name,
                               GError **error);
/* Adds @camera without validating it, so that it may have no lens. */
gboolean gst_depth_import_add_viewpoint (GstDepthImport *import, GstDepthCamera *camera,
                                         const gchar *name, GError **error);
/* Adds the only camera of a document, with the extrinsics that the document may have. */
gboolean gst_depth_import_add_single (GstDepthImport *import, GstDepthCamera *camera,
                                      const gchar *name, GError **error);
void gst_depth_import_add_variant (GstDepthImport *import, const GstDepthCamera *camera,
                                   const gchar *name);
/* Adds a sentence to the caveat of this @kind, unless it is there already. */
void gst_depth_import_caveat (GstDepthImport *import, GstDepthCaveat kind, const gchar *format, ...)
    G_GNUC_PRINTF (3, 4);
/* For a format with no unit of length, adds a caveat if a camera is beyond @usual_m. */
void gst_depth_import_doubt_unit (GstDepthImport *import, gdouble usual_m);
/* Reads a text file of at most @max_bytes. */
gchar *gst_depth_import_read (const gchar *path, gsize max_bytes, gsize *length, GError **error);
/* Cuts the next line that is neither blank nor a comment out of a text, or returns null. */
gchar *gst_depth_import_next_line (gchar **rest);

/* Returns whether the letters and digits of @text, in lower case, match the @pattern. */
gboolean gst_depth_import_spelling_matches (const gchar *text, const GRegex *pattern);
/* Returns the mapping's key whose whole spelling matches the regular expression @pattern, or else
 * @otherwise. Of several, it prefers the first that holds a list of numbers. */
const gchar *gst_depth_import_key (GstDepthNode *mapping, const gchar *pattern,
                                   const gchar *otherwise);
/* Returns how many numbers a key holds, or 0 if it holds anything else. @keys may be null. */
guint gst_depth_import_count (GstDepthNode *mapping, const gchar *keys);

/* Returns whether a key is true, or a number other than 0. */
gboolean gst_depth_import_flag (GstDepthNode *mapping, const gchar *keys);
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
/* Reads an optional size in either form, under any usual spelling of the keys. */
gboolean gst_depth_import_any_size (GstDepthNode *mapping, DkLens *lens, GError **error);
/* Reads the key depth_scale, if it is present. */
gboolean gst_depth_import_depth_scale (GstDepthNode *mapping, GstDepthCamera *camera,
                                       GError **error);
/* Reads a field of view. @per_degree is the number of the file's units in one degree. */
gboolean gst_depth_import_fov (GstDepthNode *mapping, const gchar *keys, gdouble per_degree,
                               gdouble *fov_deg, GError **error);
/* Reads a rigid transform from a matrix of 3 or 4 rows. */
gboolean gst_depth_import_pose (GstDepthNode *mapping, const gchar *keys, gboolean column_major,
                                gdouble pose[16], GError **error);
/* Reads a rigid transform from a rotation matrix and a translation. */
gboolean gst_depth_import_motion (GstDepthNode *mapping, const gchar *rotation_keys,
                                  const gchar *translation_keys, gboolean column_major,
                                  gdouble pose[16], GError **error);
/* Reads a camera's pose from OpenCV's extrinsics. The rotation is a vector or a matrix. */
gboolean gst_depth_import_extrinsics (GstDepthNode *mapping, const gchar *rotation_key,
                                      const gchar *translation_key, gdouble world_from_camera[16],
                                      GError **error);
/* Does the same, under any usual spelling of the keys. */
gboolean gst_depth_import_any_extrinsics (GstDepthNode *mapping, gdouble world_from_camera[16],
                                          GError **error);
/* Takes the intrinsics of a rectified camera from its 3x4 projection matrix. The camera's pose
 * becomes the transform from the first rectified camera to this one. */
gboolean gst_depth_import_projection (GstDepthCamera *camera, const gdouble p[12],
                                      const gchar *keys, GError **error);
/* Takes the intrinsics from the top left 3x3 of @matrix, which may be transposed. */
gboolean gst_depth_import_intrinsics (DkLens *lens, const gdouble *matrix, gsize columns,
                                      const gchar *keys, GError **error);
/* Sets the lens model and its coefficients. Any beyond those that the model takes must be 0. */
gboolean gst_depth_import_distortion (DkLens *lens, DkLensModel model, const gdouble *k, guint n,
                                      const gchar *keys, GError **error);
/* Reads a lens model by any tool's name for it, or leaves @model unchanged if the key is absent. */
gboolean gst_depth_import_model (GstDepthNode *mapping, const gchar *keys, DkLensModel *model,
                                 GError **error);
/* Reads which of OpenCV's lens models a mapping says it has, by name or by a fisheye flag. */
gboolean gst_depth_import_opencv_model (GstDepthNode *mapping, DkLensModel *model, GError **error);
/* Reads a camera matrix, and the distortion coefficients of that model. */
gboolean gst_depth_import_opencv_lens (GstDepthNode *mapping, const gchar *matrix_key,
                                       const gchar *distortion_key, DkLens *lens, GError **error);
void gst_depth_import_transpose (gdouble *matrix, gsize side);
/* Converts a pose from OpenGL's axes, in which a camera looks along -z with y up. */
void gst_depth_import_from_opengl (gdouble world_from_camera[16]);

G_END_DECLS
