/* The public API, for tests. Views and loans are the caller's; the rest lasts as long as the test.
 */
#pragma once

#include "test.h"

#include <gst/depth/depth.h>

/* Its sink takes resident frames. @pool may be NULL. */
Run *run_for_app (const gchar *description, GstDepthPool *pool);
/* NULL at the end of the stream. */
GstDepthView *pull_view (Run *run);
GstDepthTensor map_array (GstDepthView *view, const gchar *name, GstDepthAccess access);
/* That an array has the type, shape and bytes of the one in a plain frame. */
void assert_array_is (GstDepthView *view, const GstDepthFrame *expected, const gchar *name);

/* The device under test, and memory on it that starts as a copy of @bytes, or else as zeros. */
DkDevice *test_device (void);
GstDepthTensor device_tensor (GstDepthDataType type, guint rows, guint width, gconstpointer bytes);
gconstpointer fetch_tensor (const GstDepthTensor *tensor);
/* Adds one to *@given_back, which may be NULL, when the array is given back. */
GstDepthLoan *lend (const gchar *name, const GstDepthTensor *tensor, gint *given_back);
/* Keeps a GPU's stream busy for a good many frames' time. */
void delay_stream (DkStream *stream);

#define assert_refused(call, error, cause)     \
  G_STMT_START                                 \
  {                                            \
    g_assert_false (call);                     \
    assert_contains ((error)->message, cause); \
    g_clear_error (&(error));                  \
  }                                            \
  G_STMT_END
