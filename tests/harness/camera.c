/* The check of the table of rays. */
#include "inputs.h"
#include "kernels/camera/rays.h"

/* The table's layout is the operator's own affair, so this compares the rays that it gives. */
static void
compare_rays (Harness *h, const DkRayTable *table, const DkLens *lens)
{
  DkRays rays = table->rays;
  uint32_t n = lens->width * lens->height;
  DkVec3 *directions = host_array (h, DkVec3, n);

  if (rays.corrections)
    rays.corrections = download (h, rays.corrections, table->memory.size);
  for (uint32_t i = 0; i < n; i++)
    directions[i] = dk_ray_direction (&rays, i % lens->width, i / lens->width);
  compare (h, "step_log2", DK_U32, 1, 1, &rays.step_log2);
  compare (h, "rays", DK_F32, 3, n, directions);
}

void
check_ray_table_update (Harness *h)
{
  enum {
    ORDINARY,
    WIDE,
    OFF_CENTRE
  };
  static const char *const contents[] = { [ORDINARY] = "an ordinary lens",
                                          [WIDE] = "a very wide lens",
                                          [OFF_CENTRE] = "the centre outside the picture",
                                          nullptr };
  DkRayTable *table = new_state (h, DkRayTable, dk_ray_table_clear);

  for (Picture picture = {}; next_picture (h, &picture, contents);) {
    DkLens lens = random_lens (h, choose (h, "lens", LENSES), picture.width, picture.height);

    if (picture.content == WIDE)
      lens.fx = lens.fy = lens.fx / 4;
    if (picture.content == OFF_CENTRE)
      lens.cx = -10;

    /* The second frame finds the table up to date, and the third has zoomed. */
    for (int frame = 0; frame < 3; frame++) {
      lens.fx *= frame == 2 ? 1.5 : 1;
      DK_CALL (ray_table_update, h->stream, table, &lens);
      compare_rays (h, table, &lens);
      check_frame (h);
    }
  }
}
