#include "optionalspec.h"

#include <math.h>

static GParamSpecClass *parent_class;

static gboolean
validate (GParamSpec *pspec, GValue *value)
{
  return !isnan (g_value_get_double (value)) && parent_class->value_validate (pspec, value);
}

/* An unset value sorts before every number. */
static gint
compare (GParamSpec *pspec, const GValue *a, const GValue *b)
{
  gboolean a_is_set = !isnan (g_value_get_double (a)), b_is_set = !isnan (g_value_get_double (b));

  return a_is_set && b_is_set ? parent_class->values_cmp (pspec, a, b) : a_is_set - b_is_set;
}

/* GLib turns to value_validate for whatever the inherited value_is_valid refuses, as it does NaN.
 */
static void
class_init (gpointer klass, gpointer unused)
{
  parent_class = g_type_class_peek_parent (klass);
  G_PARAM_SPEC_CLASS (klass)->value_validate = validate;
  G_PARAM_SPEC_CLASS (klass)->values_cmp = compare;
}

GParamSpec *
gst_depth_param_spec_optional (const gchar *name, const gchar *blurb, gdouble minimum,
                               gdouble maximum, GParamFlags flags)
{
  static gsize type;

  if (g_once_init_enter (&type))
    g_once_init_leave (&type,
                       g_type_register_static_simple (G_TYPE_PARAM_DOUBLE, "GstDepthParamOptional",
                                                      sizeof (GParamSpecClass), class_init,
                                                      sizeof (GParamSpecDouble), nullptr, 0));

  GParamSpecDouble *spec = g_param_spec_internal (type, name, name, blurb, flags);
  spec->minimum = minimum;
  spec->maximum = maximum;
  spec->default_value = NAN;
  return G_PARAM_SPEC (spec);
}
