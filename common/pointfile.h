/* PLY and PCD files. */
#pragma once

#include "frame.h"

G_BEGIN_DECLS

#define GST_DEPTH_MAX_POINT_FILE_BYTES ((guint64) 16 << 30)
/* Enough of a file's start to tell its kind. */
#define GST_DEPTH_POINT_FILE_PROBE_BYTES 4096

typedef enum {
  GST_DEPTH_FILE_OTHER,
  GST_DEPTH_FILE_UNDECIDED, /* text, with nothing but comments so far */
  GST_DEPTH_FILE_PLY,
  GST_DEPTH_FILE_PCD,
} GstDepthPointFileKind;

typedef enum {
  GST_DEPTH_ENCODING_AUTO,
  GST_DEPTH_ENCODING_BINARY,
  GST_DEPTH_ENCODING_ASCII,
  GST_DEPTH_ENCODING_COMPRESSED, /* only PCD */
} GstDepthEncoding;

GstDepthPointFileKind gst_depth_point_file_kind (const guint8 *start, gsize size);

/* A cloud in host memory, which it owns. */
typedef struct {
  GstDepthFrame frame;
  gdouble rounding_m; /* the most that float32 has moved a coordinate */
} GstDepthFileCloud;

/* Of a whole PLY or PCD file. Clear @cloud afterwards, whatever the outcome. */
gboolean gst_depth_point_file_read (const guint8 *data, gsize size, GstDepthFileCloud *cloud,
                                    GError **error);
void gst_depth_file_cloud_clear (GstDepthFileCloud *cloud);

/* From a cloud in host memory. */
GstBuffer *gst_depth_ply_write (const GstDepthFrame *cloud, GstDepthEncoding encoding,
                                GError **error);
GstBuffer *gst_depth_pcd_write (const GstDepthFrame *cloud, GstDepthEncoding encoding,
                                GError **error);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (GstDepthFileCloud, gst_depth_file_cloud_clear)

G_END_DECLS
