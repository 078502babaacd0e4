/* What the readers of PLY and PCD share. Private to the library. */
#pragma once

#include "common/util/error.h"
#include "pointfile.h"

G_BEGIN_DECLS

#define GST_DEPTH_MAX_HEADER_BYTES (1 << 20)
#define GST_DEPTH_MAX_FILE_VALUES 4096

/* A part of a file. */
typedef struct {
  const gchar *at, *end;
} GstDepthSpan;

/* Takes the next line that has more than a comment. FALSE at the end. */
gboolean gst_depth_span_line (GstDepthSpan *text, GstDepthSpan *line);
/* Takes the next word, of which @word gets as much as fits. FALSE at the end. */
gboolean gst_depth_span_word (GstDepthSpan *line, gchar word[GST_DEPTH_MAX_NAME]);
/* The same for a word that must be a count. The error calls it @what. */
gboolean gst_depth_span_count (GstDepthSpan *line, const gchar *what, guint64 max, guint64 *count,
                               GError **error);

typedef struct {
  gchar name[GST_DEPTH_MAX_NAME];
  DkType type;
  guint count;
  gboolean may_be_integer; /* in text, though its type is a float */
  const guint8 *data;      /* of the first point, aligned or not */
  gsize stride;
} GstDepthFileField;

/* A file's points, as it has them. */
typedef struct {
  GstDepthSpan rest;
  GArray *fields; /* of GstDepthFileField */
  guint64 n_points;
  guint width, height; /* if it is organized */
  gboolean big_endian;
  gdouble world_from_sensor[16];
  guint8 *decoded; /* owned */
} GstDepthPointFile;

gboolean gst_depth_ply_read (GstDepthPointFile *file, GError **error);
gboolean gst_depth_pcd_read (GstDepthPointFile *file, GError **error);

/* Text may have more digits than the type that it is declared as, and a map needs them. */
void gst_depth_file_widen_coordinate (GstDepthFileField *field);
/* Of a record that has all the fields. */
gsize gst_depth_file_record_bytes (const GstDepthPointFile *file);
/* Says that the points lie in such records. */
void gst_depth_file_use_records (GstDepthPointFile *file, gconstpointer records);
/* Makes room for such records in ->decoded, once it is clear that the rest of the file can fill
 * them. */
gboolean gst_depth_file_allocate (GstDepthPointFile *file, gsize least_bytes_each, GError **error);
/* Takes a word of @line as a value of @field, and stores that at *@to, which it moves on. */
gboolean gst_depth_file_parse_value (GstDepthSpan *line, const GstDepthFileField *field,
                                     guint8 **to, GError **error);
gdouble gst_depth_file_load (const guint8 *value, DkType type, gboolean big_endian);

/* The points of a PCD file, or an element of a PLY file. */
typedef struct {
  const gchar *name; /* of one, for errors */
  guint64 count;
  guint8 *records; /* or NULL, if they are only checked */
  gsize record_bytes;
  /* On any thread. */
  gboolean (*parse) (gconstpointer data, GstDepthSpan *from, guint8 *record, GError **error);
  gconstpointer data;
} GstDepthFileRows;

/* Takes a line for each. The error is that of the first that is wrong. */
gboolean gst_depth_file_parse_rows (GstDepthPointFile *file, const GstDepthFileRows *rows,
                                    GError **error);
/* Says where the @error was, and is FALSE. */
gboolean gst_depth_file_fail_in_row (const GstDepthFileRows *rows, guint64 row, GError **error);

/* Converts the fields into a cloud, in the memory that @allocate gives. */
gboolean gst_depth_file_make_cloud (const GstDepthPointFile *file, GstDepthAllocateFunc allocate,
                                    gpointer user_data, gdouble *rounding_m, GError **error);

G_END_DECLS
