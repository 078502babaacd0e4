/* Splits blobs into discs, by a distance transform. Targets that overlap in a view make one blob,
 * whose centre is that of none of them. A blob that is a few discs, with a neck between each two,
 * is split into those.
 *
 * A cell's clearance is its distance to the blob's outline, and so the radius of the largest disc
 * round it that stays in the blob. At a target's centre, much of that disc's rim is in contact with
 * the outline. Lengths are in cells. */
#define DK_GPU_TEAM_LANES 256
#include "blobs.h"
#include "kernels/core/unionfind.h"

constexpr int TEAMS_PER_CAMERA = 128;
/* A blob stays whole if it has more discs than this, or a larger bounding box. A cell's index in
 * that box must fit 16 bits. */
constexpr int MAX_DISCS = 24;
constexpr uint32_t MAX_BOX_CELLS = 1u << 16;
/* A disc has at least this radius. */
constexpr float MIN_CLEARANCE = 2.0f;
/* A bounding box of fewer cells than this is too small to be split. */
constexpr float MIN_BOX_CELLS = 6 * MIN_CLEARANCE * MIN_CLEARANCE;
/* A cell is no disc's centre if a neighbour's clearance is greater by more than this. */
constexpr float MAX_CLEARANCE_RISE = 0.6f;
/* A disc's rim is sampled at RIM_SAMPLES points, RIM_MARGIN beyond its radius. At least MIN_CONTACT
 * of them must be outside the blob. */
constexpr int RIM_SAMPLES = 24;
constexpr float RIM_MARGIN = 1.0f;
constexpr int MIN_CONTACT = 8;
/* A neck's clearance is at least this much less than that of its two discs, interpolated. */
constexpr float MIN_NECK_DIP = 0.2f;
/* The search for a neck divides the line between two discs into this many steps. */
constexpr int NECK_STEPS = 8;
/* A disc whose radius is less than this fraction of the first one's is only a bump of the blob. */
constexpr float MIN_RADIUS_RATIO = 0.4f;
/* The discs must cover this fraction of the blob. */
constexpr float MIN_COVER = 0.85f;

typedef struct {
  const DkGridProjection *projections;
} Args;

/* A blob's bounding box. */
typedef struct {
  const DkGridProjection *projection;
  uint32_t link; /* what the blob's cells are labelled with */
  int32_t left, top, width, height;
} Patch;

typedef struct {
  float u, v, radius;
} Disc;

typedef struct {
  Disc at[MAX_DISCS];
  uint32_t n_cells[MAX_DISCS];
} Discs;

/* Returns null unless the cell is in this blob. Other teams may be relabelling their cells
 * meanwhile, but never with this blob's label. */
DK_DEVICE DkCellShape *
shape_at (const Patch *patch, int32_t u, int32_t v)
{
  uint32_t cell = (uint32_t) (patch->top + v) * patch->projection->columns + patch->left + u;

  return u >= 0 && u < patch->width && v >= 0 && v < patch->height &&
                 dk_atomic_load (&patch->projection->links[cell]) == patch->link
             ? &patch->projection->shapes[cell]
             : nullptr;
}

#define EACH_CELL(shape, u, v, patch)                                                        \
  DK_EACH_LANE (index, (patch)->width * (patch)->height)                                     \
    for (int32_t u = (int32_t) index % (patch)->width, v = (int32_t) index / (patch)->width, \
                 once = 1;                                                                   \
         once; once = 0)                                                                     \
      for (DkCellShape *shape = shape_at (patch, u, v); shape; (shape) = nullptr)

DK_DEVICE float
clearance_at (const Patch *patch, int32_t u, int32_t v)
{
  const DkCellShape *shape = shape_at (patch, u, v);

  return shape ? sqrtf (shape->clearance2) : 0;
}

/* Does an exact Euclidean distance transform, along the rows and then across them. Returns the
 * blob's number of cells. */
DK_DEVICE uint32_t
measure_clearance (const Patch *patch)
{
  uint32_t n_cells = 0;

  EACH_CELL (shape, u, v, patch) {
    int32_t reach = 1;

    while (shape_at (patch, u - reach, v) && shape_at (patch, u + reach, v) && reach < UINT8_MAX)
      reach++;
    shape->along_row = (uint8_t) reach;
    n_cells++;
  }
  dk_team_sync ();
  EACH_CELL (shape, u, v, patch) {
    int32_t least2 = shape->along_row * shape->along_row;

    for (int32_t rows = 1; rows * rows < least2; rows++) {
      const DkCellShape *above = shape_at (patch, u, v - rows),
                        *below = shape_at (patch, u, v + rows);
      int32_t across = above && below ? DK_MIN (above->along_row, below->along_row) : 0;

      least2 = DK_MIN (least2, rows * rows + across * across);
    }
    shape->clearance2 = (uint16_t) least2;
  }
  dk_team_sync ();
  return dk_team_sum (n_cells);
}

/* Tells whether the cell's disc all but lies within a neighbour's larger one. */
DK_DEVICE bool
is_on_a_slope (const Patch *patch, int32_t u, int32_t v, float clearance)
{
  bool rises = false;

  for (int32_t i = 0; i < 9; i++)
    rises |= clearance_at (patch, u + i % 3 - 1, v + i / 3 - 1) > clearance + MAX_CLEARANCE_RISE;
  return rises;
}

DK_DEVICE uint32_t
contact_of (const Patch *patch, int32_t u, int32_t v, float clearance)
{
  /* These rotate by 15 degrees. */
  static_assert (RIM_SAMPLES == 360 / 15);
  const float cos_step = 0.96592583f, sin_step = 0.25881905f;
  float x = clearance + RIM_MARGIN, y = 0;
  uint32_t outside = 0;

  for (int i = 0; i < RIM_SAMPLES; i++) {
    float next_x = x * cos_step - y * sin_step;

    outside += !shape_at (patch, u + (int32_t) rintf (x), v + (int32_t) rintf (y));
    y = x * sin_step + y * cos_step;
    x = next_x;
  }
  return outside;
}

/* In a convex blob the clearance between two points is never less than theirs, interpolated. So a
 * dip below that is a neck. */
DK_DEVICE bool
has_neck (const Patch *patch, Disc a, Disc b)
{
  bool found = false;

  for (int i = 1; i < NECK_STEPS; i++) {
    float t = (float) i / NECK_STEPS, u = a.u + (b.u - a.u) * t, v = a.v + (b.v - a.v) * t,
          widest = 0;

    for (int32_t k = 0; k < 4; k++)
      widest = dk_maxf (widest, clearance_at (patch, (int32_t) (k % 2 ? ceilf (u) : u),
                                              (int32_t) (k / 2 ? ceilf (v) : v)));
    found |= widest < a.radius + (b.radius - a.radius) * t - MIN_NECK_DIP;
  }
  return found;
}

DK_DEVICE Disc
disc_at (const Patch *patch, int32_t u, int32_t v)
{
  Disc disc = { (float) u, (float) v, clearance_at (patch, u, v) };
  return disc;
}

/* Greedily takes the disc with the longest contact, strikes out those that belong to the same
 * target, and repeats. Returns the number of discs, which exceeds MAX_DISCS if there are too
 * many. */
DK_DEVICE uint32_t
choose_discs (const Patch *patch, Discs *discs)
{
  EACH_CELL (shape, u, v, patch) {
    float clearance = sqrtf (shape->clearance2);

    shape->contact = clearance < MIN_CLEARANCE || is_on_a_slope (patch, u, v, clearance)
                         ? 0
                         : (uint8_t) contact_of (patch, u, v, clearance);
  }
  for (uint32_t n = 0;; n++) {
    uint32_t best = 0;

    EACH_CELL (shape, u, v, patch) {
      if (shape->contact < MIN_CONTACT)
        continue;
      Disc disc = disc_at (patch, u, v);
      if (n > 0 && (disc.radius < MIN_RADIUS_RATIO * discs->at[0].radius ||
                    !has_neck (patch, discs->at[n - 1], disc)))
        shape->contact = 0;
      else
        best = DK_MAX (best, (uint32_t) (8 * disc.radius * shape->contact) << 16 | index);
    }
    best = dk_team_max (best);
    if (best == 0 || n == MAX_DISCS)
      return n + (best != 0);
    if (dk_team_leads ()) {
      int32_t index = (int32_t) (best % MAX_BOX_CELLS);

      discs->at[n] = disc_at (patch, index % patch->width, index / patch->width);
      discs->n_cells[n] = 0;
    }
    dk_team_sync ();
  }
}

DK_DEVICE float
area_of (Disc disc)
{
  return 3.14159f * disc.radius * disc.radius;
}

DK_DEVICE uint32_t
nearest_disc (const Discs *discs, uint32_t n, int32_t u, int32_t v)
{
  uint32_t nearest = 0;
  float least = INFINITY;

  for (uint32_t i = 0; i < n; i++) {
    float du = (float) u - discs->at[i].u, dv = (float) v - discs->at[i].v;
    float radii2 = (du * du + dv * dv) / area_of (discs->at[i]);

    nearest = radii2 < least ? i : nearest;
    least = dk_minf (least, radii2);
  }
  return nearest;
}

DK_DEVICE uint32_t
count_covered (const Patch *patch, const Discs *discs, uint32_t n)
{
  uint32_t covered = 0;

  EACH_CELL (shape, u, v, patch) {
    Disc disc = discs->at[nearest_disc (discs, n, u, v)];
    float du = (float) u - disc.u, dv = (float) v - disc.v, reach = disc.radius + RIM_MARGIN;

    covered += du * du + dv * dv <= reach * reach;
  }
  return dk_team_sum (covered);
}

/* Makes a blob for one disc. It is as large as the disc, or as the cells nearest to it if those are
 * more, as they are when they hold something else too. */
DK_DEVICE DkBlob
part_of (const Patch *patch, const DkBlob *whole, uint32_t whole_cells, Disc disc, uint32_t n_cells)
{
  uint32_t size = 1u << patch->projection->cell_log2;
  float share = dk_maxf (area_of (disc), (float) n_cells) / (float) whole_cells;
  /* A mass of 2 puts the centroid in the middle of the disc's cell, with integer sums. */
  DkBlob part = { .mass = 2,
                  .sum_u = (2 * (uint64_t) (patch->left + (int32_t) disc.u) + 1) * size - 1,
                  .sum_v = (2 * (uint64_t) (patch->top + (int32_t) disc.v) + 1) * size - 1,
                  .energy = (uint64_t) ((float) whole->energy * share) + 1 };

  part.n_pixels = (uint32_t) ((float) whole->n_pixels * share) + 1;
  return part;
}

DK_DEVICE void
split_blob (const DkGridProjection *projection, uint32_t number, Discs *discs)
{
  const DkBlob whole = projection->blobs[number];
  Patch patch = { .projection = projection,
                  .link = DK_SET_NUMBERED | number,
                  .left = (int32_t) ~whole.not_left,
                  .top = (int32_t) ~whole.not_top,
                  .width = (int32_t) (whole.right - ~whole.not_left + 1),
                  .height = (int32_t) (whole.bottom - ~whole.not_top + 1) };
  uint32_t box_cells = (uint32_t) (patch.width * patch.height);

  if (box_cells > MAX_BOX_CELLS || (float) box_cells < MIN_BOX_CELLS)
    return;
  uint32_t n_cells = measure_clearance (&patch), n = choose_discs (&patch, discs);
  if (n < 2 || n > MAX_DISCS ||
      (float) count_covered (&patch, discs, n) < MIN_COVER * (float) n_cells)
    return;

  /* The first part keeps the blob's number. */
  uint32_t before =
      dk_team_get (dk_team_leads () ? dk_atomic_add (projection->n_blobs, n - 1) - 1 : 0, 0);
  EACH_CELL (shape, u, v, &patch) {
    uint32_t i = nearest_disc (discs, n, u, v);

    dk_shared_add (&discs->n_cells[i], 1u);
    dk_atomic_store (&projection->links[shape - projection->shapes],
                     DK_SET_NUMBERED | (i ? before + i : number));
  }
  dk_team_sync ();
  DK_EACH_LANE (i, before + n <= DK_MAX_BLOBS ? n : 0)
    projection->blobs[i ? before + i : number] =
        part_of (&patch, &whole, n_cells, discs->at[i], discs->n_cells[i]);
}

DK_DEVICE void
split_some_blobs (const Args *a, uint32_t team)
{
  const DkGridProjection *projection = &a->projections[team / TEAMS_PER_CAMERA];
  uint32_t n = *projection->n_unsplit;
  DK_TEAM_SHARED (Discs, discs);

  for (uint32_t i = team % TEAMS_PER_CAMERA; i < n && n <= DK_MAX_BLOBS; i += TEAMS_PER_CAMERA) {
    split_blob (projection, i, discs);
    dk_team_sync ();
  }
}
DK_TEAM_KERNEL (split_some_blobs, Args)

void
DK_FN (split_blobs) (DkStream *stream, DkGridProjections projections)
{
  Args a = { projections.on_device };

  DK_FOR (stream, split_some_blobs, dk_rows (projections.n * TEAMS_PER_CAMERA), &a);
}
