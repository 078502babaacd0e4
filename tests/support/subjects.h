/* These helpers put any element of the plugin (the subject) into a small pipeline, which they build
 * from its pad templates. */
#pragma once

#include "test.h"

/* The element is named "it". Its inputs pass through "feed0", "feed1" and so on, in the plain form
 * if @plain is set; "size0" and so on are the capsfilters of their cameras. It ends in an appsink
 * "out". With negative @n_frames it has no end. */
const gchar *subject_pipeline (const gchar *factory, gint n_frames, gboolean plain);

/* Returns the names of all the plugin's elements, followed by NULL. */
const gchar *const *subjects (void);

#define EACH_SUBJECT(name)                                 \
  for (const gchar *const *name##_at = subjects (), *name; \
       ((name) = *name##_at) && (g_test_message ("%s", name), TRUE); name##_at++)
