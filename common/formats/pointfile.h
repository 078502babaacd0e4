/* Reads point clouds from PLY, PCD and .npy files, and writes them as PLY, PCD, packed records, CSV
 * and JSON Lines. */
#pragma once

#include "common/util/error.h"
#include "filekind.h"
#include "layout.h"

G_BEGIN_DECLS

#define GST_DEPTH_MAX_POINT_FILE_BYTES ((guint64) 16 << 30)

typedef enum {
  GST_DEPTH_ENCODING_AUTO,
  GST_DEPTH_ENCODING_BINARY,
  GST_DEPTH_ENCODING_ASCII,
  GST_DEPTH_ENCODING_COMPRESSED, /* only PCD */
} GstDepthEncoding;

/* Gives each array of @cloud host memory. */
typedef gboolean (*GstDepthAllocateFunc) (gpointer user_data, GstDepthFrame *cloud, GError **error);

typedef struct {
  GstDepthPointFileKind kind;
  const GstDepthLayout *layout; /* of packed records or an .npy file's columns, or else null */
  gboolean applies_viewpoint;   /* A PCD file's points are moved by its VIEWPOINT. */
  GstDepthAllocateFunc allocate;
  gpointer user_data;

  /* These are results. */
  gdouble rounding_m;      /* the most that the conversion to float32 has moved a coordinate */
  gboolean left_viewpoint; /* pcl_viewer would show the points in another place. */
} GstDepthReading;

/* Reads a whole file, or a whole number of records, into the memory that ->allocate gives. */
gboolean gst_depth_point_file_read (const guint8 *data, gsize size, GstDepthReading *reading,
                                    GError **error);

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
GstBuffer *gst_depth_records_write (GstDepthFileWriter *writer, const GstDepthFrame *cloud,
                                    const GstDepthLayout *layout, GError **error);
/* Returns a cloud's rows, to be appended to a file. They are CSV if @csv_header is given, and JSON
 * Lines otherwise. If *@csv_header is null, the header is written first and stored there, so that
 * later clouds can be checked against it. */
GstBuffer *gst_depth_rows_write (GstDepthFileWriter *writer, const GstDepthFrame *cloud,
                                 GstClockTime time, gchar **csv_header, GError **error);

G_END_DECLS
