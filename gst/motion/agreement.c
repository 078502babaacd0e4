#include "agreement.h"
#include "common/util/structure.h"

/* A camera's sums decay by this factor, at each frame in which it had a target in view. */
#define KEPT 0.98f
#define UNKNOWN (-1.0)

void
gst_depth_agreement_report (GstDepthAgreement *self, guint n_cameras, const guint32 *counts,
                            GstStructure *stats)
{
  if (n_cameras != self->n_cameras)
    memset (self->sums, 0, sizeof self->sums);
  self->n_cameras = n_cameras;

  gst_structure_remove_fields (stats, "changed-pixels", "agreement", "reprojection-error", nullptr);
  for (guint i = 0; i < n_cameras; i++, counts += DK_CAMERA_COUNTERS) {
    gfloat *sums = self->sums[i];

    for (guint k = 0; k < DK_CAMERA_COUNTERS && counts[DK_CAMERA_IN_VIEW] > 0; k++)
      sums[k] = KEPT * sums[k] + (gfloat) counts[k];
    gst_depth_structure_append (stats, "changed-pixels", G_TYPE_UINT, counts[DK_CAMERA_CHANGED]);
    gst_depth_structure_append (stats, "agreement", G_TYPE_FLOAT,
                                sums[DK_CAMERA_IN_VIEW] > 0
                                    ? sums[DK_CAMERA_CONFIRMED] / sums[DK_CAMERA_IN_VIEW]
                                    : UNKNOWN);
    gst_depth_structure_append (stats, "reprojection-error", G_TYPE_FLOAT,
                                sums[DK_CAMERA_CONFIRMED] > 0
                                    ? sums[DK_CAMERA_ERROR] / 16 / sums[DK_CAMERA_CONFIRMED]
                                    : UNKNOWN);
  }
}
