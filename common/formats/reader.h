/* Declares what the readers of PLY, PCD and .npy files share. It is private to the library. */
#pragma once

#include "common/util/error.h"
#include "neighbors.h"
#include "pointfile.h"
#include "span.h"

G_BEGIN_DECLS

#define GST_DEPTH_MAX_HEADER_BYTES (1 << 20)
#define GST_DEPTH_MAX_FILE_VALUES 4096

/* This describes a file's points, in the file's own layout. */
typedef struct {
  GstDepthSpan rest;
  GArray *fields; /* of GstDepthFileField */
  gboolean indexes_reference;
  guint64 n_points;
  guint width, height; /* if it is organized */
  gboolean big_endian;
  gboolean is_from_layout; /* The user has named its fields, so NAME_0 stays an array of its own. */
  gdouble world_from_sensor[16];
  gboolean has_viewpoint; /* That pose is a VIEWPOINT, which the points may or may not include. */
  guint8 *decoded;        /* owned */
} GstDepthPointFile;

gboolean gst_depth_ply_read (GstDepthPointFile *file, GError **error);
gboolean gst_depth_pcd_read (GstDepthPointFile *file, GError **error);
/* The @layout may be null. */
gboolean gst_depth_npy_read (GstDepthPointFile *file, const GstDepthLayout *layout, GError **error);

/* Readies a field whose values are text. A float x, y or z becomes a double, since text may have
 * more digits than its declared type holds, and map coordinates need them. */
void gst_depth_file_prepare_for_text (GstDepthFileField *field);
/* Returns the size of a record that has all the fields. */
gsize gst_depth_file_record_bytes (const GstDepthPointFile *file);
/* Points each field at its place in @records, which has one such record for each point. */
void gst_depth_file_use_records (GstDepthPointFile *file, gconstpointer records);
/* Gives the file the fields of @layout, and points each at its place in @records. */
void gst_depth_file_use_layout (GstDepthPointFile *file, const GstDepthLayout *layout,
                                gconstpointer records);
/* Allocates records of all the fields in ->decoded, after checking that the rest of the file is
 * long enough to fill them. */
gboolean gst_depth_file_allocate (GstDepthPointFile *file, gsize least_bytes_each, GError **error);
/* Parses the next word of @line as a value of @field, stores it at *@to, and advances *@to. */
gboolean gst_depth_file_parse_value (GstDepthSpan *line, const GstDepthFileField *field,
                                     guint8 **to, GError **error);
gdouble gst_depth_file_load (const guint8 *value, DkType type, gboolean big_endian);

/* This describes the rows to parse: the points of a PCD file, or an element of a PLY file. */
typedef struct {
  const gchar *name; /* what errors call a row */
  guint64 count;
  guint8 *records; /* or NULL, if they are only checked */
  gsize record_bytes;
  /* This may be called on any thread. */
  gboolean (*parse) (gconstpointer data, GstDepthSpan *from, guint8 *record, GError **error);
  gconstpointer data;
} GstDepthFileRows;

/* Parses a line of text for each row. The error is that of the first row that is wrong. */
gboolean gst_depth_file_parse_rows (GstDepthPointFile *file, const GstDepthFileRows *rows,
                                    GError **error);
/* Prefixes @error with the row's number, and returns FALSE. */
gboolean gst_depth_file_fail_in_row (const GstDepthFileRows *rows, guint64 row, GError **error);

/* Converts the fields into a cloud. */
gboolean gst_depth_file_make_cloud (const GstDepthPointFile *file, GstDepthReading *reading,
                                    GError **error);

G_END_DECLS
