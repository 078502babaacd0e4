/* Reads and writes packed little-endian point records, as lidar drivers and data sets store
 * them. */
#pragma once

#include "kernels/core/records.h"
#include "pointfile.h"

G_BEGIN_DECLS

#define GST_DEPTH_LAYOUT_BLURB                                                    \
  "xyz, xyzi, kitti, nuscenes, xyzirc, xyzircaedt, xyziradrt, or fields such as " \
  "x,y,z,intensity:u8@16,size=32"

typedef struct {
  gchar name[GST_DEPTH_MAX_NAME]; /* of its array; x, y and z make up "position" */
  DkType type;
  guint count, offset;
  guint element; /* the first element of the array's row that it fills */
} GstDepthField;

typedef struct {
  GstDepthField fields[DK_MAX_FIELDS];
  guint n_fields, record_bytes;
} GstDepthLayout;

gboolean gst_depth_layout_parse (GstDepthLayout *layout, const gchar *text, GError **error);

/* Starts a @cloud with the arrays that so many records fill. They have no memory yet. */
void gst_depth_layout_describe (const GstDepthLayout *layout, guint n_records,
                                GstDepthFrame *cloud);
/* Queues the unpacking of @records into such a @cloud. Both are on the stream's device. */
void gst_depth_layout_unpack (const GstDepthLayout *layout, DkStream *stream, const guint8 *records,
                              const GstDepthFrame *cloud);
/* Packs a cloud in host memory into a buffer of records. */
GstBuffer *gst_depth_layout_pack (const GstDepthLayout *layout, GstDepthFileWriter *writer,
                                  const GstDepthFrame *cloud, GError **error);

G_END_DECLS
