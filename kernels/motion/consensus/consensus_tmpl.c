/* Multi-view voting on voxels, as for a visual hull. The grid is cut into bricks, and only those in
 * which enough cameras may see motion are visited. There each voxel looks up how much of its
 * footprint has changed in each of those cameras.
 *
 * A score is the voters' fraction of all cameras, times a factor. In a plain vote, that is the
 * geometric mean of the changed fractions of the footprints. After data association, it is the
 * voxel's nearness to its target's centre, reduced for a target that is smaller than a voxel. */
#include "association.h"
#include "consensus.h"

#include <stdlib.h>

/* A brick's side is this many voxels. */
constexpr int BRICK = 8;
constexpr uint32_t NO_BRICK = UINT32_MAX;
/* A float's bits approximate its logarithm, and adding them gives exactly the same on every back
 * end. They are shifted right by this much, so that a sum over all cameras fits 32 bits. */
constexpr int LOG_SHIFT = 10;
/* A target's score reaches this many of its radii from its centre. */
constexpr float MAX_RADII = 4.0f;

/* Two rays cross by chance all the time. So a voxel needs SAFE_VOTES wherever that many cameras
 * work, and MIN_VOTES otherwise. */
enum : uint32_t {
  MIN_VOTES = 2,
  SAFE_VOTES = 3,
};

/* It also needs the votes of this many thirds of the cameras that watch it. */
constexpr int QUORUM_THIRDS = 2;
/* A voxel belongs to a target if it has this many fifths of the target's blobs. Fewer will do
 * within the target's radius, or a hole in one view would split the target into many peaks. */
constexpr int INNER_SHARED_FIFTHS = 3;
constexpr int OUTER_SHARED_FIFTHS = 4;

typedef struct {
  const DkGridProjection *projections;
  uint32_t n_cameras;
  uint32_t min_cameras;
  uint32_t size[3], bricks[3];
  float brick_radius_m;
  uint32_t *listed, *n_listed;
  DkCandidates candidates;
  float *values;
} Args;

typedef struct {
  uint16_t cameras[DK_MAX_VIEWS];
} Voters;

DK_DEVICE DkIndex
brick_corner (const Args *a, uint32_t brick)
{
  DkIndex index = dk_unravel (brick, a->bricks),
          corner = { index.x * BRICK, index.y * BRICK, index.z * BRICK };
  return corner;
}

/* The number of cameras that aren't blind, and of those that are sure to watch the whole of a
 * brick. */
typedef struct {
  uint32_t n_working, n_watching;
} CameraCounts;

/* Adds a camera to @counts, and returns whether it may have seen motion in the brick. */
DK_DEVICE bool
may_see_motion (const Args *a, const DkGridProjection *projection, DkIndex corner,
                CameraCounts *counts)
{
  const float middle = (BRICK - 1) / 2.0f;
  DkVec3 centre = dk_projection_locate (projection, (float) corner.x + middle,
                                        (float) corner.y + middle, (float) corner.z + middle);
  bool working = !projection->motion.status->blind;

  counts->n_working += working;
  counts->n_watching += working && !a->min_cameras &&
                        dk_projection_watches_all (projection, centre, a->brick_radius_m);
  return dk_projection_may_have_changed (projection, centre, a->brick_radius_m);
}

/* Returns a lower bound on the votes that any voxel of the brick needs. */
DK_DEVICE uint32_t
min_votes_for (const Args *a, CameraCounts counts)
{
  return a->min_cameras ? a->min_cameras
                        : DK_MAX (DK_CLAMP (counts.n_working, MIN_VOTES, SAFE_VOTES),
                                  DK_DIV_UP (QUORUM_THIRDS * counts.n_watching, 3));
}

DK_DEVICE uint32_t
count_watchers (const Args *a, DkVec3 voxel, bool working_only)
{
  uint32_t n = 0;

  for (const DkGridProjection *projection = a->projections;
       projection < a->projections + a->n_cameras; projection++) {
    DkFootprint footprint;

    n += dk_projection_footprint (projection,
                                  dk_projection_locate (projection, voxel.x, voxel.y, voxel.z),
                                  &footprint) &&
         dk_projection_watches (projection, &footprint) &&
         !(working_only && projection->motion.status->blind);
  }
  return n;
}

DK_DEVICE bool
enough_votes (const Args *a, DkVec3 voxel, uint32_t votes, uint32_t min_votes)
{
  return votes >= min_votes && (a->min_cameras || 3 * votes >= QUORUM_THIRDS * a->n_cameras ||
                                3 * votes >= QUORUM_THIRDS * count_watchers (a, voxel, true));
}

DK_DEVICE void
list_brick (const Args *a, uint32_t brick)
{
  DkIndex corner = brick_corner (a, brick);
  uint32_t n_moved = 0;
  CameraCounts counts = { 0, 0 };

  for (const DkGridProjection *projection = a->projections;
       projection < a->projections + a->n_cameras; projection++)
    n_moved += may_see_motion (a, projection, corner, &counts);
  if (n_moved >= min_votes_for (a, counts))
    a->listed[dk_atomic_add (a->n_listed, 1u)] = brick;
}
DK_KERNEL (list_brick, Args)

DK_DEVICE uint32_t
log_of (float value)
{
  return dk_float_bits (value) >> LOG_SHIFT;
}

DK_DEVICE float
score_of (const Args *a, uint32_t log_sum, uint32_t votes)
{
  return dk_bits_float (log_sum / votes << LOG_SHIFT) * ((float) votes / (float) a->n_cameras);
}

/* A plain vote takes only the first of these passes. Data association takes the second to list the
 * candidates, and the third once it has assigned the blobs. */
typedef enum {
  SCORE_BY_COVER,
  NOMINATE,
  SCORE_BY_BLOBS,
} Pass;

DK_DEVICE const DkCandidate *
owner_for (const Args *a, uint32_t camera, uint32_t blob)
{
  return blob == DK_NO_BLOB ? nullptr
                            : dk_blob_owner (&a->projections[camera].blobs[blob], a->candidates);
}

/* In the pass NOMINATE, this adds the voxel's blobs as a candidate. Otherwise it returns the
 * voxel's score. A voxel belongs to the nearest target that owns one of its blobs, if it has most
 * of that target's blobs. */
DK_DEVICE float
associate_voxel (const Args *a, const Voters *voters, uint32_t n_voters, DkVec3 voxel,
                 uint32_t index, Pass pass)
{
  DkVec3 centre = dk_projection_centred (a->projections, voxel),
         side = a->projections->voxel_size_m;
  const DkCandidate *target = nullptr;
  float nearest2 = MAX_RADII * MAX_RADII;
  uint32_t shared = 0;
  uint64_t key = 0;

  for (uint32_t i = 0; i < n_voters; i++) {
    uint32_t camera = voters->cameras[i],
             blob = dk_projection_blob (&a->projections[camera], voxel);
    const DkCandidate *owner = pass == NOMINATE ? nullptr : owner_for (a, camera, blob);

    key += blob == DK_NO_BLOB ? 0 : dk_blob_key (camera, blob);

    if (owner) {
      DkVec3 off = dk_sub (centre, owner->position);
      float radii2 = dk_dot (off, off) / (owner->radius2_m + dk_dot (side, side));

      /* The nearest target becomes the nearest at its first blob, so its count misses none. */
      shared = radii2 < nearest2 ? 1 : shared + (owner == target);
      target = radii2 < nearest2 ? owner : target;
      nearest2 = dk_minf (nearest2, radii2);
    }
  }

  if (pass == NOMINATE)
    dk_candidates_add (a->candidates, key, index);
  /* Outside the target's radius, fewer than SAFE_VOTES rays don't tie a voxel to it. */
  if (!target ||
      5 * shared <
          (nearest2 < 1 ? INNER_SHARED_FIFTHS : OUTER_SHARED_FIFTHS) * target->n_unassigned ||
      (shared < DK_MIN (target->votes, SAFE_VOTES) && nearest2 >= 1))
    return 0;
  float bulk = target->radius2_m / (target->radius2_m + dk_dot (side, side) / 3);
  return (float) target->votes / (float) a->n_cameras * sqrtf (bulk) / (1 + nearest2);
}

/* A lane takes a column of the brick along z, since lanes that are side by side in the horizontal
 * mostly read the same rows of a picture. Returns whether any voxel had @min_votes. */
DK_DEVICE bool
vote_in_column (const Args *a, const Voters *voters, uint32_t n_voters, uint32_t min_votes,
                DkIndex at, Pass pass)
{
  uint32_t votes[BRICK] = {}, log_sums[BRICK] = {};

  for (uint32_t i = 0; i < n_voters; i++) {
    const DkGridProjection *projection = &a->projections[voters->cameras[i]];
    DkVec3 foot = dk_projection_locate (projection, (float) at.x, (float) at.y, 0);
    uint32_t log_cell_pixels = 2 * projection->cell_log2 << (23 - LOG_SHIFT);

    DK_UNROLL
    for (uint32_t k = 0; k < BRICK; k++) {
      DkFootprint footprint;
      uint32_t changed =
          dk_projection_footprint (
              projection, dk_advance (foot, projection->step[2], (float) (at.z + k)), &footprint)
              ? dk_projection_changed (projection, dk_projection_box (projection, &footprint))
              : 0;
      uint32_t log_area =
          log_of ((2 * footprint.half_u + 1) * (2 * footprint.half_v + 1)) + log_cell_pixels;

      votes[k] += changed > 0;
      log_sums[k] +=
          changed > 0 ? log_of (1) - (log_area - DK_MIN (log_of ((float) changed), log_area)) : 0;
    }
  }

  float *values = a->values + ((size_t) at.x * a->size[1] + at.y) * a->size[2] + at.z,
        scores[BRICK];
  uint32_t n = DK_MIN (BRICK, a->size[2] - at.z), scoring = 0;
  DK_UNROLL
  for (uint32_t k = 0; k < BRICK; k++) {
    scoring |= (uint32_t) (k < n && votes[k] >= min_votes) << k;
    scores[k] = votes[k] >= min_votes && pass != NOMINATE ? score_of (a, log_sums[k], votes[k]) : 0;
  }
  if (!scoring)
    return false;
  if (pass == SCORE_BY_COVER && a->min_cameras && n == BRICK &&
      dk_can_load (values, sizeof (DkFloat4))) {
    for (uint32_t k = 0; k < BRICK; k += 4) {
      DkFloat4 four = { { scores[k], scores[k + 1], scores[k + 2], scores[k + 3] } };
      dk_store (values + k, &four);
    }
    return true;
  }

  /* Shifting the arrays, in place of indexing them, keeps them in registers without unrolling this
   * loop. */
  for (uint32_t k = 0; scoring >> k; k++) {
    DkVec3 voxel = dk_vec3 ((float) at.x, (float) at.y, (float) (at.z + k));

    if (enough_votes (a, voxel, votes[0], min_votes)) {
      float score = pass == SCORE_BY_COVER ||
                            (pass == SCORE_BY_BLOBS && dk_candidates_overflow (a->candidates))
                        ? scores[0]
                        : associate_voxel (a, voters, n_voters, voxel,
                                           (uint32_t) (values + k - a->values), pass);

      if (score > 0)
        values[k] = score;
    }
    DK_UNROLL
    for (uint32_t i = 0; i + 1 < BRICK; i++) {
      votes[i] = votes[i + 1];
      scores[i] = scores[i + 1];
    }
  }
  return true;
}

DK_DEVICE void
vote_in_brick (const Args *a, uint32_t index, Voters *voters, Pass pass)
{
  if (a->listed[index] == NO_BRICK)
    return;

  DkIndex corner = brick_corner (a, a->listed[index]);
  uint32_t n_voters = 0;
  CameraCounts own = { 0, 0 };
  bool any = false;

  DK_EACH_LANE (i, DK_ROUND_UP (a->n_cameras, DK_TEAM_LANES)) {
    bool moved = i < a->n_cameras && may_see_motion (a, &a->projections[i], corner, &own);
    uint32_t at = dk_team_place (moved, &n_voters);

    if (moved)
      voters->cameras[at] = (uint16_t) i;
  }
  CameraCounts counts = { .n_working = dk_team_sum (own.n_working),
                          .n_watching = dk_team_sum (own.n_watching) };
  uint32_t min_votes = min_votes_for (a, counts);
  dk_team_sync ();

  DK_EACH_LANE (column, BRICK * BRICK) {
    DkIndex at = { corner.x + column / BRICK, corner.y + column % BRICK, corner.z };

    if (at.x < a->size[0] && at.y < a->size[1])
      any |= vote_in_column (a, voters, n_voters, min_votes, at, pass);
  }
  if (pass == NOMINATE && !dk_team_any (any) && dk_team_leads ())
    a->listed[index] = NO_BRICK;
  dk_team_sync ();
}

#define DEFINE_PASS(name, pass)                       \
  DK_DEVICE void name (const Args *a, uint32_t index) \
  {                                                   \
    DK_TEAM_SHARED (Voters, voters);                  \
    vote_in_brick (a, index, voters, pass);           \
  }                                                   \
  DK_TEAM_KERNEL (name, Args)

DEFINE_PASS (score_by_cover, SCORE_BY_COVER)
DEFINE_PASS (nominate, NOMINATE)
DEFINE_PASS (score_by_blobs, SCORE_BY_BLOBS)

DK_DEVICE void
cover_voxel (const Args *a, uint32_t i)
{
  DkIndex at = dk_unravel (i, a->size);
  uint32_t n = count_watchers (a, dk_vec3 ((float) at.x, (float) at.y, (float) at.z), false);

  a->values[i] = n >= (a->min_cameras ? a->min_cameras : MIN_VOTES) ? (float) n : 0;
}
DK_KERNEL (cover_voxel, Args)

/* Sets up @a and the projections. Returns the host's copy of those, which the caller frees.
 * @zeroed_bytes gets the size of the memory from n_listed on that has to start at zero. */
static DkGridProjection *
prepare (DkStream *stream, DkConsensus *state, const DkConsensusParams *params, Args *a,
         size_t *zeroed_bytes)
{
  DkGridProjection *projections =
      (DkGridProjection *) dk_host_new (params->n_views * sizeof (DkGridProjection));
  size_t n_slots = params->associate ? DK_CANDIDATE_SLOTS : 0;

  a->n_cameras = params->n_views;
  a->min_cameras = params->min_cameras;
  a->values = params->values;
  a->brick_radius_m = BRICK / 2.0f * dk_length (dk_vec3_from_doubles (params->grid.voxel_size));
  for (int i = 0; i < 3; i++) {
    a->candidates.grid_size[i] = a->size[i] = (uint32_t) params->grid.size[i];
    a->bricks[i] = DK_DIV_UP (a->size[i], BRICK);
  }
  for (uint32_t i = 0; i < params->n_views; i++)
    dk_projection_init (&projections[i], &params->views[i], &params->grid);

  DK_LAY_OUT (layout, stream, &state->memory) {
    a->n_listed = DK_TAKE (&layout, uint32_t, 1);
    a->candidates.n = DK_TAKE (&layout, uint32_t, 2);
    a->candidates.keys = DK_TAKE (&layout, uint64_t, n_slots);
    a->candidates.first_voxels = DK_TAKE (&layout, uint32_t, n_slots);
    for (uint32_t i = 0; i < params->n_views && params->associate; i++) {
      projections[i].n_blobs = DK_TAKE (&layout, uint32_t, 1);
      projections[i].n_unsplit = DK_TAKE (&layout, uint32_t, 1);
      projections[i].n_by_class = DK_TAKE (&layout, uint32_t, DK_BLOB_CLASSES);
    }
    *zeroed_bytes = layout.size;

    a->candidates.list = DK_TAKE (&layout, DkCandidate, n_slots);
    a->listed = DK_TAKE (&layout, uint32_t, a->bricks[0] * a->bricks[1] * a->bricks[2]);
    for (DkGridProjection *projection = projections; projection < projections + params->n_views;
         projection++) {
      projection->sums =
          DK_TAKE (&layout, uint32_t, (projection->columns + 1) * (projection->rows + 1));
      if (params->associate) {
        projection->links = DK_TAKE (&layout, uint32_t, projection->columns * projection->rows);
        projection->shapes = DK_TAKE (&layout, DkCellShape, projection->columns * projection->rows);
        projection->blobs = DK_TAKE (&layout, DkBlob, DK_MAX_BLOBS);
      }
    }
  }
  a->projections = (const DkGridProjection *) dk_constants (
      stream, &state->projections, projections, params->n_views * sizeof (DkGridProjection));
  return projections;
}

void
DK_FN (consensus) (DkStream *stream, DkConsensus *state, const DkConsensusParams *params)
{
  Args a = {};
  size_t zeroed_bytes = 0;
  DkGridProjection *on_host = prepare (stream, state, params, &a, &zeroed_bytes);
  DkGridProjections projections = { .on_host = on_host,
                                    .on_device = a.projections,
                                    .n = a.n_cameras };
  DkRows listed = { a.bricks[0] * a.bricks[1] * a.bricks[2], a.n_listed };

  dk_fill (stream, a.n_listed, 0, zeroed_bytes);
  dk_fill (stream, a.values, 0, (size_t) dk_grid_voxels (&params->grid) * sizeof (float));
  DK_FN (build_summed_areas) (stream, projections);
  if (params->associate)
    DK_FN (find_blobs) (stream, projections);
  DK_FOR (stream, list_brick, dk_rows (listed.bound), &a);
  if (params->associate && dk_stream_ok (stream)) {
    DK_FOR (stream, nominate, listed, &a);
    DK_FN (associate) (stream, projections, a.candidates, params->counters);
    DK_FOR (stream, score_by_blobs, listed, &a);
  } else {
    DK_FOR (stream, score_by_cover, listed, &a);
  }
  free (on_host);
}

void
DK_FN (coverage) (DkStream *stream, DkConsensus *state, const DkConsensusParams *params)
{
  Args a = {};
  size_t zeroed_bytes = 0;

  free (prepare (stream, state, params, &a, &zeroed_bytes));
  DK_FOR (stream, cover_voxel, dk_rows ((uint32_t) dk_grid_voxels (&params->grid)), &a);
}
