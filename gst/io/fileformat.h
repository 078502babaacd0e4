/* Picks the format that pointcloudenc writes, from what lies downstream. */
#pragma once

#include <gst/gst.h>

typedef enum {
  FORMAT_PLY,
  FORMAT_BIN,
  FORMAT_CSV,
  FORMAT_JSONL,
  FORMAT_PCD,
  FORMAT_AUTO,
} FileFormat;

extern const GEnumValue file_formats[];

const gchar *file_format_media_type (FileFormat format);

typedef struct {
  FileFormat format;      /* never FORMAT_AUTO */
  gboolean is_nuscenes;   /* The format comes from a name that ends in .pcd.bin. */
  GError *objection;      /* why a file's name doesn't suit the format, or null; owned */
  gboolean is_only_doubt; /* The objection is a warning, and the file is written. */
} FormatChoice;

/* The format is the first of these that says anything: the one that is @wanted, the caps that
 * @src_pad's peer takes, the extensions of the files that it feeds, and the @fallback. */
FormatChoice file_format_choose (GstPad *src_pad, FileFormat wanted, FileFormat fallback);

/* Returns whether a sink downstream of @src_pad writes a single file. */
gboolean goes_into_one_file (GstPad *src_pad);
