#include "pose.h"
#include "common/util/error.h"
#include "kernels/camera/camera.h"

/* This tolerance allows for rotations that were typed with two decimals. */
#define RIGID_TOLERANCE 0.02
/* Within this distance of the origin, float32 is accurate to a quarter of a millimetre. */
#define NEAR_M 4096
/* Origins are multiples of this. The usual voxel sizes divide it, so voxel boundaries stay in the
 * same places whichever origin is chosen. */
#define ORIGIN_STEP_M 600

void
gst_depth_pose_init (gdouble pose[16])
{
  for (gint i = 0; i < 16; i++)
    pose[i] = i % 5 == 0;
}

gboolean
gst_depth_pose_validate (const gdouble m[16], const gchar *what, GError **error)
{
  DkPose pose = dk_pose_from_matrix (m);

  if (fabs (m[12]) + fabs (m[13]) + fabs (m[14]) + fabs (m[15] - 1) > 1e-6)
    return gst_depth_fail_setting (error, "%s must be row-major, with 0,0,0,1 as its last row",
                                   what);
  for (gint i = 0; i < 3; i++)
    for (gint j = 0; j <= i; j++)
      if (!(fabs ((gdouble) dk_dot (pose.row[i], pose.row[j]) - (i == j)) <= RIGID_TOLERANCE))
        return gst_depth_fail_setting (error, "%s is not rigid: it scales or shears", what);
  if (dk_dot (dk_cross (pose.row[0], pose.row[1]), pose.row[2]) < 0)
    return gst_depth_fail_setting (error, "%s is not rigid: it mirrors", what);
  if (!dk_is_finite (pose.translation))
    return gst_depth_fail_setting (error, "%s is too far from the origin", what);
  return TRUE;
}

void
gst_depth_pose_from_numbers (gdouble pose[16], const GstDepthVector *numbers)
{
  gst_depth_pose_init (pose);
  memcpy (pose, numbers->v, numbers->n * sizeof (gdouble));
}

void
gst_depth_pose_from_parts (gdouble pose[16], const gdouble rotation[9],
                           const gdouble translation[3])
{
  gst_depth_pose_init (pose);
  for (gsize i = 0; i < 3; i++) {
    memcpy (pose + 4 * i, rotation + 3 * i, 3 * sizeof (gdouble));
    pose[4 * i + 3] = translation[i];
  }
}

gboolean
gst_depth_pose_from_quaternion (gdouble pose[16], const gdouble wxyz[4],
                                const gdouble translation[3])
{
  const gdouble w = wxyz[0], *v = wxyz + 1,
                length2 = w * w + v[0] * v[0] + v[1] * v[1] + v[2] * v[2];
  gdouble rotation[9];

  for (gsize i = 0; i < 3; i++) {
    gsize j = (i + 1) % 3, k = (i + 2) % 3;

    rotation[3 * i + i] = 1 - 2 * (v[j] * v[j] + v[k] * v[k]) / length2;
    rotation[3 * i + j] = 2 * (v[i] * v[j] - w * v[k]) / length2;
    rotation[3 * j + i] = 2 * (v[i] * v[j] + w * v[k]) / length2;
  }
  gst_depth_pose_from_parts (pose, rotation, translation);
  return fabs (length2 - 1) <= RIGID_TOLERANCE;
}

void
gst_depth_pose_from_rotation_vector (gdouble pose[16], const gdouble rotation[3],
                                     const gdouble translation[3])
{
  const gdouble *r = rotation, angle = hypot (hypot (r[0], r[1]), r[2]),
                scale = angle > 0 ? sin (angle / 2) / angle : 0;

  gst_depth_pose_from_quaternion (
      pose, (gdouble[]){ cos (angle / 2), r[0] * scale, r[1] * scale, r[2] * scale }, translation);
}

/* Each row of the products is the quaternion times four times one of its components. The longest
 * row gives the most accurate result. */
void
gst_depth_pose_to_quaternion (const gdouble m[16], gdouble wxyz[4])
{
  const gdouble products[4][4] = {
    { 1 + m[0] + m[5] + m[10], m[9] - m[6], m[2] - m[8], m[4] - m[1] },
    { m[9] - m[6], 1 + m[0] - m[5] - m[10], m[1] + m[4], m[2] + m[8] },
    { m[2] - m[8], m[1] + m[4], 1 - m[0] + m[5] - m[10], m[6] + m[9] },
    { m[4] - m[1], m[2] + m[8], m[6] + m[9], 1 - m[0] - m[5] + m[10] },
  };
  gint best = 0;

  for (gint i = 1; i < 4; i++)
    best = products[i][i] > products[best][best] ? i : best;
  for (gint i = 0; i < 4; i++)
    wxyz[i] = products[best][i] / (2 * sqrt (products[best][best]));
}

void
gst_depth_pose_multiply (gdouble c_from_a[16], const gdouble c_from_b[16],
                         const gdouble b_from_a[16])
{
  gdouble product[16] = {};

  for (gsize i = 0; i < 16; i++)
    for (gsize k = 0; k < 4; k++)
      product[i] += c_from_b[i / 4 * 4 + k] * b_from_a[4 * k + i % 4];
  memcpy (c_from_a, product, sizeof product);
}

/* This inverts by cofactors, since the transpose is not quite the inverse of a rotation that was
 * given with few digits. */
void
gst_depth_pose_invert (gdouble a_from_b[16], const gdouble m[16])
{
  gdouble rotation[9], translation[3] = {};

  for (gsize n = 0; n < 9; n++) {
    gsize i = (n % 3 + 1) % 3 * 4, k = (n % 3 + 2) % 3 * 4, j = (n / 3 + 1) % 3,
          l = (n / 3 + 2) % 3;

    rotation[n] = m[i + j] * m[k + l] - m[i + l] * m[k + j];
  }
  gdouble determinant = m[0] * rotation[0] + m[1] * rotation[3] + m[2] * rotation[6];
  for (gsize n = 0; n < 9; n++) {
    rotation[n] = rotation[n] / determinant + 0; /* adding 0 turns -0 into 0 */
    translation[n / 3] -= rotation[n] * m[n % 3 * 4 + 3];
  }
  gst_depth_pose_from_parts (a_from_b, rotation, translation);
}

void
gst_depth_pose_rebase (gdouble pose[16], const gdouble origin[3])
{
  for (gsize i = 0; i < 3; i++)
    pose[4 * i + 3] -= origin[i];
}

void
gst_depth_origin_near (const gdouble place[3], gdouble origin[3])
{
  for (gint i = 0; i < 3; i++)
    origin[i] = fabs (place[i]) > NEAR_M ? round (place[i] / ORIGIN_STEP_M) * ORIGIN_STEP_M : 0;
}
