/* Pools the memory that files are written to. */
#include "pointfile.h"

GstBuffer *
gst_depth_file_writer_acquire (GstDepthFileWriter *writer, gsize size, guint8 **data,
                               GError **error)
{
  static guint8 nothing;

  /* An empty buffer must not hold a block of the pool, as a sink may keep any number of them. */
  if (size == 0) {
    *data = &nothing;
    return gst_buffer_new ();
  }
  if (!writer->pool) {
    DkDevice *cpu = dk_device_cpu ();

    writer->pool = gst_depth_allocator_new (cpu, DK_MEMORY_PINNED, 1);
    dk_device_unref (cpu);
  }

  GstMemory *memory = gst_depth_allocator_acquire (writer->pool, size, error);
  if (!memory)
    return nullptr;

  GstBuffer *buffer = gst_buffer_new ();
  *data = gst_depth_memory_data (memory);
  gst_buffer_append_memory (buffer, memory);
  return buffer;
}

void
gst_depth_file_writer_clear (GstDepthFileWriter *writer)
{
  gst_clear_object (&writer->pool);
  g_clear_pointer (&writer->texts, g_ptr_array_unref);
}
