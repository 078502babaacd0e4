#include "frame.h"

void
gst_depth_frame_init (GstDepthFrame *frame, GstDepthFrameKind kind, GstDepthRig *cameras)
{
  memset (frame, 0, G_STRUCT_OFFSET (GstDepthFrame, arrays));
  frame->kind = kind;
  frame->cameras = gst_depth_rig_ref (cameras);
}

GstDepthArray *
gst_depth_frame_init_grid (GstDepthFrame *frame, const DkGrid *grid, GstDepthRig *cameras)
{
  const GstDepthArray value = {
    .name = "value", .type = DK_F32, .n_dims = 3, .shape = { 0, grid->size[1], grid->size[2] }
  };

  gst_depth_frame_init (frame, GST_DEPTH_GRID, cameras);
  frame->grid = *grid;
  return gst_depth_frame_add_like (frame, &value, grid->size[0], GST_DEPTH_UNCOUNTED);
}

void
gst_depth_frame_copy (GstDepthFrame *to, const GstDepthFrame *from)
{
  memcpy (to, from,
          G_STRUCT_OFFSET (GstDepthFrame, arrays) + from->n_arrays * sizeof (GstDepthArray));
  gst_depth_rig_ref (to->cameras);
}

void
gst_depth_frame_clear (GstDepthFrame *frame)
{
  g_clear_pointer (&frame->cameras, gst_depth_rig_unref);
}

gint
gst_depth_frame_add_counter (GstDepthFrame *frame, const gchar *name)
{
  g_assert (frame->n_counters < GST_DEPTH_MAX_NAMED_COUNTERS);
  frame->counter_names[frame->n_counters] = name;
  return (gint) frame->n_counters++;
}

GstDepthArray *
gst_depth_frame_add_like (GstDepthFrame *frame, const GstDepthArray *model, guint rows,
                          gint counter)
{
  frame->n_arrays = MIN (frame->n_arrays + 1, G_N_ELEMENTS (frame->arrays));
  GstDepthArray *array = &frame->arrays[frame->n_arrays - 1];

  *array = *model;
  array->shape[array->counted_dim] = rows;
  array->counter = counter;
  array->data = nullptr;
  return array;
}

GstDepthArray *
gst_depth_frame_add (GstDepthFrame *frame, const gchar *name, DkType type, guint rows, guint width,
                     gint counter)
{
  GstDepthArray model = { .type = type, .n_dims = width ? 2 : 1, .shape = { rows, width } };

  g_strlcpy (model.name, name, sizeof model.name);
  return gst_depth_frame_add_like (frame, &model, rows, counter);
}

const GstDepthArray *
gst_depth_frame_find (const GstDepthFrame *frame, const gchar *name)
{
  for (guint i = 0; i < frame->n_arrays; i++)
    if (g_str_equal (frame->arrays[i].name, name))
      return &frame->arrays[i];
  return nullptr;
}

DkRows
gst_depth_frame_rows (const GstDepthFrame *frame, const GstDepthArray *array)
{
  return (DkRows){ array->shape[array->counted_dim], array->counter == GST_DEPTH_UNCOUNTED
                                                         ? nullptr
                                                         : frame->counters + array->counter };
}

void
gst_depth_frame_trim (GstDepthFrame *frame, const guint32 *counts)
{
  for (guint i = 0; i < frame->n_arrays; i++)
    gst_depth_array_trim (&frame->arrays[i], counts);
}

gboolean
gst_depth_frame_has_origin (const GstDepthFrame *frame)
{
  return frame->origin[0] != 0 || frame->origin[1] != 0 || frame->origin[2] != 0;
}

typedef struct {
  GstMeta meta;
  GstDepthFrame frame;
} FrameMeta;

static gboolean
meta_init (GstMeta *meta, gpointer frame, GstBuffer *buffer)
{
  gst_depth_frame_copy (&((FrameMeta *) meta)->frame, frame);
  return TRUE;
}

static void
meta_free (GstMeta *meta, GstBuffer *buffer)
{
  gst_depth_frame_clear (&((FrameMeta *) meta)->frame);
}

static gboolean
meta_transform (GstBuffer *to, GstMeta *meta, GstBuffer *from, GQuark type, gpointer data)
{
  if (!GST_META_TRANSFORM_IS_COPY (type) || ((GstMetaTransformCopy *) data)->region)
    return FALSE;
  gst_depth_buffer_set_frame (to, &((FrameMeta *) meta)->frame);
  return TRUE;
}

static const GstMetaInfo *
meta_info (void)
{
  static const GstMetaInfo *info;

  if (g_once_init_enter (&info)) {
    static const gchar *tags[] = { GST_META_TAG_MEMORY_STR, nullptr };
    GType api = gst_meta_api_type_register ("GstDepthFrameMetaAPI", tags);

    g_once_init_leave (&info, gst_meta_register (api, "GstDepthFrameMeta", sizeof (FrameMeta),
                                                 meta_init, meta_free, meta_transform));
  }
  return info;
}

GType
gst_depth_frame_meta_api (void)
{
  return meta_info ()->api;
}

void
gst_depth_buffer_set_frame (GstBuffer *buffer, const GstDepthFrame *frame)
{
  gst_buffer_add_meta (buffer, meta_info (), (gpointer) frame);
}

const GstDepthFrame *
gst_depth_buffer_get_frame (GstBuffer *buffer)
{
  FrameMeta *meta = (FrameMeta *) gst_buffer_get_meta (buffer, gst_depth_frame_meta_api ());

  return meta ? &meta->frame : nullptr;
}
