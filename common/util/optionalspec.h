/* The GParamSpec of a number that may be unset.
 *
 * GObject's own doubles refuse NaN, so they have no value that could stand for "unset". This
 * subclass takes NaN beside the numbers of its range, and has it as its default. */
#pragma once

#include <glib-object.h>

G_BEGIN_DECLS

GParamSpec *gst_depth_param_spec_optional (const gchar *name, const gchar *blurb, gdouble minimum,
                                           gdouble maximum, GParamFlags flags);

G_END_DECLS
