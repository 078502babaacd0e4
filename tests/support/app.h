/* These helpers use the public API as an application would. The caller owns the views and loans
 * that they return; everything else lasts as long as the test. */
#pragma once

#include "test.h"

#include <gst/depth/depth.h>

/* Starts a run with no twin, whose sink "out" accepts frames in device memory. If @pool is not
 * NULL, the frames are written into its slots. */
Run *run_for_app (const gchar *description, GstDepthPool *pool);
/* Returns a view of the next frame, or NULL at the end of the stream. */
GstDepthView *pull_view (Run *run);
GstDepthTensor map_array (GstDepthView *view, const gchar *name, GstDepthAccess access);
/* Asserts that an array of @view has the type, shape and bytes of the one in @expected. */
void assert_array_is (GstDepthView *view, const GstDepthFrame *expected, const gchar *name);

/* These return the device under test, and a tensor on it. The tensor starts as a copy of @bytes, or
 * as zeros if that is NULL. */
DkDevice *test_device (void);
GstDepthTensor device_tensor (GstDepthDataType type, guint rows, guint width, gconstpointer bytes);
gconstpointer fetch_tensor (const GstDepthTensor *tensor);
/* Makes a loan of one array. Unless @given_back is NULL, it is incremented when the array is given
 * back. */
GstDepthLoan *lend (const gchar *name, const GstDepthTensor *tensor, gint *given_back);
/* Queues enough work to keep a GPU's stream busy for many frames. It does nothing on the CPU. */
void delay_stream (DkStream *stream);

#define assert_refused(call, error, cause)     \
  G_STMT_START                                 \
  {                                            \
    g_assert_false (call);                     \
    assert_contains ((error)->message, cause); \
    g_clear_error (&(error));                  \
  }                                            \
  G_STMT_END
