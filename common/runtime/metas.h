/* Carries what is attached to an element's inputs over to its outputs. */
#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

/* Copies the metas of @input that have no tags, and so describe neither its memory nor its content.
 * A kind of meta that @output has already is left as it is, so the first input to have one wins. */
void gst_depth_buffer_inherit_metas (GstBuffer *output, GstBuffer *input);
/* Copies the flags and offsets of @input, and its DTS if the two have one PTS. */
void gst_depth_buffer_inherit_flags (GstBuffer *output, GstBuffer *input);

G_END_DECLS
