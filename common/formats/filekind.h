/* Tells the kind of a file from its first bytes. */
#pragma once

#include <glib.h>

G_BEGIN_DECLS

/* So many bytes from the start of a file are enough to tell its kind. */
#define GST_DEPTH_POINT_FILE_PROBE_BYTES 4096

typedef enum {
  GST_DEPTH_FILE_OTHER,
  GST_DEPTH_FILE_UNDECIDED, /* text, with nothing but comments so far */
  GST_DEPTH_FILE_PLY,
  GST_DEPTH_FILE_PCD,
  GST_DEPTH_FILE_NPY,
} GstDepthPointFileKind;

GstDepthPointFileKind gst_depth_point_file_kind (const guint8 *start, gsize size);

/* If a file that is none of those can't be packed records either, this returns what it is and what
 * to do about it, as words to follow "it is". Otherwise it returns null. */
const gchar *gst_depth_foreign_file_describe (const guint8 *start, gsize size);

G_END_DECLS
