#include "properties.h"
#include "error.h"
#include "optionalspec.h"

/* A binding is attached to a GParamSpec, and says where its field is. */
typedef struct {
  const GstDepthProperty *property;
  gsize offset;
} Binding;

/* A store is attached to an instance, and guarded by its object lock. */
typedef struct {
  GHashTable *values;  /* GParamSpec to GValue, of those that were set */
  GHashTable *strings; /* GParamSpec to the string that its field points to */
  gboolean applied;
  gboolean held_back; /* A value may be waiting for the next start. */
} Store;

static GQuark binding_quark, store_quark;

static void
free_value (gpointer value)
{
  g_value_unset (value);
  g_free (value);
}

static void
free_store (gpointer data)
{
  Store *store = data;

  g_hash_table_unref (store->values);
  g_hash_table_unref (store->strings);
  g_free (store);
}

static Store *
lock_store (GObject *object)
{
  GST_OBJECT_LOCK (object);
  Store *store = g_object_get_qdata (object, store_quark);

  if (!store) {
    store = g_new0 (Store, 1);
    store->values = g_hash_table_new_full (nullptr, nullptr, nullptr, free_value);
    store->strings = g_hash_table_new_full (nullptr, nullptr, nullptr, g_free);
    g_object_set_qdata_full (object, store_quark, store, free_store);
  }
  return store;
}

static void
set_property (GObject *object, guint id, const GValue *value, GParamSpec *pspec)
{
  GValue *copy = g_value_init (g_new0 (GValue, 1), G_VALUE_TYPE (value));

  g_value_copy (value, copy);
  Store *store = lock_store (object);
  g_hash_table_replace (store->values, pspec, copy);
  store->applied = FALSE;
  GST_OBJECT_UNLOCK (object);
}

static void
get_property (GObject *object, guint id, GValue *value, GParamSpec *pspec)
{
  const Binding *binding = g_param_spec_get_qdata (pspec, binding_quark);

  if (binding->property->report) {
    g_value_take_boxed (value,
                        binding->property->report (G_STRUCT_MEMBER_P (object, binding->offset)));
    return;
  }

  const GValue *set = g_hash_table_lookup (lock_store (object)->values, pspec);
  g_value_copy (set ? set : g_param_spec_get_default_value (pspec), value);
  GST_OBJECT_UNLOCK (object);
}

/* The type is named after the first class to use it, as in GstCudaVoxelizeMode. */
static GType
enum_type (gpointer klass, const GstDepthProperty *property)
{
  static GHashTable *types;
  G_LOCK_DEFINE_STATIC (types);

  G_LOCK (types);
  if (!types)
    types = g_hash_table_new (nullptr, nullptr);
  GType type = GPOINTER_TO_SIZE (g_hash_table_lookup (types, property->values));
  if (!type) {
    g_autofree gchar *name =
        g_strdup_printf ("%s%c%s", G_OBJECT_CLASS_NAME (klass), g_ascii_toupper (property->name[0]),
                         property->name + 1);
    type = property->kind == GST_DEPTH_KIND_FLAGS ? g_flags_register_static (name, property->values)
                                                  : g_enum_register_static (name, property->values);
    g_hash_table_insert (types, (gpointer) property->values, GSIZE_TO_POINTER (type));
  }
  G_UNLOCK (types);
  return type;
}

static GParamSpec *
make_pspec (gpointer klass, const GstDepthProperty *p)
{
  const GParamFlags flags = G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS |
                            (p->before_start ? GST_PARAM_MUTABLE_READY : GST_PARAM_MUTABLE_PLAYING);

  switch (p->kind) {
    case GST_DEPTH_KIND_BOOLEAN:
      return g_param_spec_boolean (p->name, p->name, p->blurb, p->initial != 0, flags);
    case GST_DEPTH_KIND_INT:
      return g_param_spec_int (p->name, p->name, p->blurb, (gint) p->min, (gint) p->max,
                               (gint) p->initial, flags);
    case GST_DEPTH_KIND_DOUBLE:
      return g_param_spec_double (p->name, p->name, p->blurb, p->min, p->max, p->initial, flags);
    case GST_DEPTH_KIND_OPTIONAL:
      return gst_depth_param_spec_optional (p->name, p->blurb, p->min, p->max, flags);
    case GST_DEPTH_KIND_ENUM:
      return g_param_spec_enum (p->name, p->name, p->blurb, enum_type (klass, p), (gint) p->initial,
                                flags);
    case GST_DEPTH_KIND_FLAGS:
      return g_param_spec_flags (p->name, p->name, p->blurb, enum_type (klass, p),
                                 (guint) p->initial, flags);
    case GST_DEPTH_KIND_STRING:
    case GST_DEPTH_KIND_VECTOR:
      return g_param_spec_string (p->name, p->name, p->blurb, p->initial_text, flags);
    default:
      return g_param_spec_boxed (p->name, p->name, p->blurb, GST_TYPE_STRUCTURE,
                                 G_PARAM_READABLE | G_PARAM_STATIC_STRINGS);
  }
}

void
gst_depth_properties_install (gpointer klass, const GstDepthProperty *table, gsize offset)
{
  binding_quark = g_quark_from_static_string ("gst-depth-binding");
  store_quark = g_quark_from_static_string ("gst-depth-store");
  G_OBJECT_CLASS (klass)->set_property = set_property;
  G_OBJECT_CLASS (klass)->get_property = get_property;

  for (guint i = 0; table[i].name; i++) {
    GParamSpec *pspec = make_pspec (klass, &table[i]);
    Binding binding = { &table[i], offset + table[i].offset };

    g_param_spec_set_qdata_full (pspec, binding_quark, g_memdup2 (&binding, sizeof binding),
                                 g_free);
    g_object_class_install_property (klass, i + 1, pspec);
  }
}

static gboolean
apply_vector (const GstDepthProperty *p, const gchar *text, GstDepthVector *vector, GError **error)
{
  vector->n = 0;
  if (!text || (gst_depth_parse_vector (text, vector) &&
                (vector->n == p->lengths[0] || vector->n == p->lengths[1])))
    return TRUE;

  g_autofree gchar *other =
      p->lengths[1] ? g_strdup_printf (" or %u", p->lengths[1]) : g_strdup ("");
  return gst_depth_fail_setting (error, "%s is \"%s\", but must be %u%s comma-separated numbers",
                                 p->name, text, p->lengths[0], other);
}

static gboolean
apply_one (Store *store, GParamSpec *pspec, const GstDepthProperty *p, gpointer field,
           GError **error)
{
  const GValue *set = g_hash_table_lookup (store->values, pspec);
  const GValue *value = set ? set : g_param_spec_get_default_value (pspec);
  const gchar *text = G_VALUE_HOLDS_STRING (value) ? g_value_get_string (value) : nullptr;

  if (text && !*text)
    text = nullptr;
  switch (p->kind) {
    case GST_DEPTH_KIND_BOOLEAN:
      *(gboolean *) field = g_value_get_boolean (value);
      break;
    case GST_DEPTH_KIND_INT:
      *(gint *) field = g_value_get_int (value);
      break;
    case GST_DEPTH_KIND_DOUBLE:
    case GST_DEPTH_KIND_OPTIONAL:
      *(gdouble *) field = g_value_get_double (value);
      break;
    case GST_DEPTH_KIND_ENUM:
      *(gint *) field = g_value_get_enum (value);
      break;
    case GST_DEPTH_KIND_FLAGS:
      *(guint *) field = g_value_get_flags (value);
      break;
    case GST_DEPTH_KIND_STRING:
      *(gchar **) field = g_strdup (text);
      g_hash_table_replace (store->strings, pspec, *(gchar **) field);
      break;
    case GST_DEPTH_KIND_VECTOR:
      return apply_vector (p, text, field, error);
    case GST_DEPTH_KIND_REPORT:
      break;
  }
  return TRUE;
}

gboolean
gst_depth_properties_apply (gpointer object, gboolean *changed, GError **error)
{
  Store *store = lock_store (object);
  gboolean ok = TRUE, started = GST_IS_ELEMENT (object) && GST_STATE (object) > GST_STATE_READY;

  *changed = !store->applied || (store->held_back && !started);
  if (*changed) {
    guint n;
    g_autofree GParamSpec **pspecs =
        g_object_class_list_properties (G_OBJECT_GET_CLASS (object), &n);

    for (guint i = 0; i < n; i++) {
      const Binding *binding = g_param_spec_get_qdata (pspecs[i], binding_quark);

      if (!binding || (started && binding->property->before_start))
        continue;
      if (!apply_one (store, pspecs[i], binding->property,
                      G_STRUCT_MEMBER_P (object, binding->offset), ok ? error : nullptr))
        ok = FALSE;
    }
    store->applied = ok;
    store->held_back = started;
  }
  GST_OBJECT_UNLOCK (object);
  return ok;
}

void
gst_depth_properties_invalidate (gpointer object)
{
  lock_store (object)->applied = FALSE;
  GST_OBJECT_UNLOCK (object);
}
