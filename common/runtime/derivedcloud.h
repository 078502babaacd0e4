/* Output clouds that are made from an input cloud, and keep most of its arrays. */
#pragma once

#include "common/frame/cloud.h"
#include "job.h"

G_BEGIN_DECLS

/* Starts @out with the arrays of @in, "position" first, except those in the list @replaced. Unless
 * it @keeps_rows, the operator may leave it with fewer rows. */
void gst_depth_cloud_derive (GstDepthFrame *out, const GstDepthFrame *in, gboolean keeps_rows,
                             const gchar *const *replaced);
/* Adds an array with a row for each point. */
GstDepthArray *gst_depth_cloud_add (GstDepthFrame *cloud, const gchar *name, DkType type,
                                    guint width);
/* Makes a derived cloud the job's output, and says in @copy which of its arrays come from @in. */
gboolean gst_depth_cloud_write (GstDepthJob *job, GstDepthFrame *out, const GstDepthFrame *in,
                                const gchar *const *replaced, DkRowCopy *copy, GError **error);
/* Does the same, and also queues the copy of those arrays. */
gboolean gst_depth_cloud_pass_on (GstDepthJob *job, GstDepthFrame *out, const GstDepthFrame *in,
                                  const gchar *const *replaced, GError **error);

G_END_DECLS
