#include "metas.h"

void
gst_depth_buffer_inherit_metas (GstBuffer *output, GstBuffer *input)
{
  gpointer state = nullptr;

  for (GstMeta *meta; (meta = gst_buffer_iterate_meta (input, &state));) {
    const GstMetaInfo *info = meta->info;
    const gchar *const *tags = gst_meta_api_type_get_tags (info->api);
    gpointer same_state = nullptr;

    if ((tags && *tags) || !info->transform_func || gst_buffer_get_meta (output, info->api))
      continue;
    /* An input may have several of one kind, such as reference times on several clocks. */
    while ((meta = gst_buffer_iterate_meta_filtered (input, &same_state, info->api)))
      meta->info->transform_func (output, meta, input, _gst_meta_transform_copy,
                                  &(GstMetaTransformCopy){ .size = -1 });
  }
}

void
gst_depth_buffer_inherit_flags (GstBuffer *output, GstBuffer *input)
{
  GstBufferFlags own = GST_BUFFER_FLAGS (output) & GST_BUFFER_FLAG_SYNC_AFTER;

  gst_buffer_copy_into (output, input, GST_BUFFER_COPY_FLAGS, 0, -1);
  /* On a buffer with bytes, that flag marks a repeated picture, but the output is computed anew. */
  GST_BUFFER_FLAG_UNSET (output, GST_BUFFER_FLAG_GAP);
  GST_BUFFER_FLAG_SET (output, own);
  GST_BUFFER_OFFSET (output) = GST_BUFFER_OFFSET (input);
  GST_BUFFER_OFFSET_END (output) = GST_BUFFER_OFFSET_END (input);
  if (GST_BUFFER_PTS (output) == GST_BUFFER_PTS (input))
    GST_BUFFER_DTS (output) = GST_BUFFER_DTS (input);
}
