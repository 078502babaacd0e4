/* Gives the names of the lens models in a rig file, and how many coefficients each takes. */
#pragma once

#include "kernels/camera/lens.h"

#include <glib.h>

G_BEGIN_DECLS

const gchar *gst_depth_lens_model_name (DkLensModel model);
/* Finds the model of a @name in any letter case. The error lists the known names. */
gboolean gst_depth_lens_model_parse (const gchar *name, DkLensModel *model, GError **error);
/* Returns the most coefficients that the model has. */
guint gst_depth_lens_model_length (DkLensModel model);
/* Checks that a list of @n coefficients suits the model. The list may be longer than the model's,
 * since librealsense pads all of its lists to five with zeros. */
gboolean gst_depth_lens_model_check_length (DkLensModel model, guint n, GError **error);

G_END_DECLS
