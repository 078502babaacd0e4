/* Writes and parses a frame's plain form, which is one safetensors file. */
#pragma once

#include "kinds.h"

#include <gst/base/gstadapter.h>

G_BEGIN_DECLS

/* Lists the arrays' indices in file order. Larger types come first, which keeps every array aligned
 * with no padding. */
void gst_depth_safetensors_order (const GstDepthFrame *frame, guint order[GST_DEPTH_MAX_ARRAYS]);

/* Returns the header for a trimmed @frame. Its length is a multiple of 256 bytes. */
GString *gst_depth_safetensors_header (const GstDepthFrame *frame, const guint32 *counts,
                                       GstClockTime pts, GstClockTime duration);
/* Returns an upper bound on the length of the header of @frame, whatever its counts and times. The
 * bound is a multiple of 256 too. */
gsize gst_depth_safetensors_header_bound (const GstDepthFrame *frame);

typedef struct {
  GstClockTime pts, duration;
} GstDepthTimes;

/* Returns whether @data begins as a safetensors file does. */
gboolean gst_depth_safetensors_begins (const guint8 *data, gsize size);
/* Sets @size to that of the file at the start of @bytes, or to 0 if its header isn't all there. */
gboolean gst_depth_safetensors_measure (GstAdapter *bytes, gsize *size, GError **error);

/* Checks a whole file, and fills @frame with pointers into it, aligned or not. The frame is of
 * @kind unless the file names another. Clear it afterwards, whatever the outcome. */
gboolean gst_depth_safetensors_parse (const guint8 *data, gsize size, GstDepthFrameKind kind,
                                      GstDepthFrame *frame, GstDepthTimes *times, GError **error);
/* Reads a counter from the header of a file that has passed that check. Returns FALSE if there is
 * no such counter. */
gboolean gst_depth_safetensors_counter (const guint8 *data, const gchar *name, guint *value);

G_END_DECLS
