/* Reads and writes point clouds as PLY and PCD files, and also writes them as CSV and JSON
 * Lines. */
#pragma once

#include "common/frame/frame.h"
#include "common/util/error.h"

G_BEGIN_DECLS

#define GST_DEPTH_MAX_POINT_FILE_BYTES ((guint64) 16 << 30)
/* So many bytes from the start of a file are enough to tell its kind. */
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

/* Gives each array of @cloud host memory. */
typedef gboolean (*GstDepthAllocateFunc) (gpointer user_data, GstDepthFrame *cloud, GError **error);

/* Reads a whole PLY or PCD file into the memory that @allocate gives. It sets @rounding_m to the
 * most that the conversion to float32 has moved a coordinate. */
gboolean gst_depth_point_file_read (const guint8 *data, gsize size, GstDepthAllocateFunc allocate,
                                    gpointer user_data, gdouble *rounding_m, GError **error);

/* A writer keeps its memory from one file to the next, since faulting in fresh pages costs more
 * than filling them. It starts zeroed, and is for one thread at a time. Its buffers may outlive
 * it. */
typedef struct {
  GstDepthAllocator *pool;
  GPtrArray *texts; /* of GString, for a block of rows each */
} GstDepthFileWriter;

/* Returns a buffer of @size bytes, which the caller must fill at *@data. */
GstBuffer *gst_depth_file_writer_acquire (GstDepthFileWriter *writer, gsize size, guint8 **data,
                                          GError **error);
void gst_depth_file_writer_clear (GstDepthFileWriter *writer);

/* These take a cloud in host memory. */

GstBuffer *gst_depth_ply_write (GstDepthFileWriter *writer, const GstDepthFrame *cloud,
                                GstDepthEncoding encoding, GError **error);
GstBuffer *gst_depth_pcd_write (GstDepthFileWriter *writer, const GstDepthFrame *cloud,
                                GstDepthEncoding encoding, GError **error);
/* Returns a cloud's rows, to be appended to a file. They are CSV if @csv_header is given, and JSON
 * Lines otherwise. If *@csv_header is null, the header is written first and stored there, so that
 * later clouds can be checked against it. */
GstBuffer *gst_depth_rows_write (GstDepthFileWriter *writer, const GstDepthFrame *cloud,
                                 GstClockTime time, gchar **csv_header, GError **error);

G_END_DECLS
