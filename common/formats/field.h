/* Describes a field of a file's points, and tells from its name which array it belongs to. */
#pragma once

#include "common/frame/frame.h"

G_BEGIN_DECLS

/* A field's name may be that of an array with a suffix, as in fpfh_32. */
constexpr gsize GST_DEPTH_MAX_FIELD_NAME = GST_DEPTH_MAX_NAME + 16;

typedef enum {
  GST_DEPTH_ROLE_OTHER, /* It becomes an array as it is. */
  GST_DEPTH_ROLE_PADDING,
  GST_DEPTH_ROLE_POSITION,
  GST_DEPTH_ROLE_NORMAL,
  GST_DEPTH_ROLE_CHANNELS,
  /* These are PCL's four bytes of blue, green, red and alpha, whatever type the field declares. */
  GST_DEPTH_ROLE_PACKED_RGB,
  GST_DEPTH_ROLE_PACKED_RGBA,
} GstDepthFieldRole;

typedef struct {
  gchar name[GST_DEPTH_MAX_FIELD_NAME];
  DkType type;
  guint count;

  GstDepthFieldRole role;
  const gchar *usual_name; /* of its array, if the field's name is a spelling of one; static */
  guint element;           /* the first element of the array's row that it fills */

  guint offset;            /* in a layout's record */
  gboolean may_be_integer; /* text may give it as an integer, though its type is a float */
  const guint8 *data;      /* of the first point, aligned or not */
  gsize stride;
} GstDepthFileField;

/* Sets the role, usual name and element of each of a point's @fields. */
void gst_depth_fields_recognize (GstDepthFileField *fields, guint n_fields);
/* Returns the name of the array that a recognised field belongs to. */
const gchar *gst_depth_field_array (const GstDepthFileField *field);
gboolean gst_depth_field_is_packed_color (const GstDepthFileField *field);
gsize gst_depth_field_bytes (const GstDepthFileField *field);

/* This says in which byte of a packed colour red, green, blue and alpha lie. */
extern const guint8 gst_depth_packed_color_bytes[4];

G_END_DECLS
