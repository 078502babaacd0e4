/* Defines the interface of an allocator that an application offers, so that an element writes its
 * frames into the application's memory. It travels upstream in the answer to an allocation
 * query. */
#pragma once

#include "array.h"
#include "memory.h"

G_BEGIN_DECLS

#define GST_TYPE_DEPTH_APP_ALLOCATOR (gst_depth_app_allocator_get_type ())
G_DECLARE_INTERFACE (GstDepthAppAllocator, gst_depth_app_allocator, GST_DEPTH, APP_ALLOCATOR,
                     GObject)

typedef struct {
  GstPad *src_pad;  /* the pad on which the frame will leave */
  DkDevice *device; /* the device that will write the frame */
  gsize prefix;     /* bytes that the writer wants before the arrays */
  const GstDepthArray *arrays;
  guint n_arrays;
} GstDepthAppRequest;

struct _GstDepthAppAllocatorInterface {
  GTypeInterface parent;

  /* Returns the device that the memory is on, with no new reference. */
  DkDevice *(*get_device) (GstDepthAppAllocator *self);
  /* Waits for memory, on the streaming thread, and sets the offset of each array in it. It returns
   * null with no error if the pad begins to flush meanwhile. */
  GstMemory *(*acquire) (GstDepthAppAllocator *self, const GstDepthAppRequest *request,
                         gsize *offsets, GError **error);
};

/* Adds @allocator, which may be null, to the answer to an allocation query. */
void gst_depth_app_allocator_offer (GstDepthAppAllocator *allocator, GstQuery *query);
/* Returns a reference to the allocator in an answered @query, or null. */
GstDepthAppAllocator *gst_depth_app_allocator_find (GstQuery *query);

G_END_DECLS
