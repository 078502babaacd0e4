/* Data association, which tells targets from ghosts by a greedy assignment of blobs.
 *
 * Where rays to different targets happen to cross, a voxel gets its votes although nothing is
 * there. That is a ghost. The blobs that vote for a voxel make a candidate. In each round, blobs
 * are assigned to the candidates that explain the most unassigned ones, and whose rays meet best. A
 * ghost is left with nothing to explain. */
#pragma once

#include "blobs.h"
#include "kernels/core/unionfind.h"

DK_BEGIN_DECLS

/* The hash table of candidates has this many slots. A frame that fills more than half of them gets
 * no data association. */
constexpr int DK_CANDIDATE_SLOTS = 131072;
constexpr uint32_t DK_NO_BLOB = UINT32_MAX;

typedef struct {
  DkVec3 voxel;    /* the first that these blobs vote for */
  DkVec3 position; /* where their rays meet, from the grid's centre */
  uint32_t slot;
  uint32_t fit;      /* greater is better */
  uint64_t priority; /* the round, then n_unassigned, then fit; 0 if it proposes nothing */
  float radius2_m;   /* the target's squared radius */
  uint32_t votes, n_unassigned;
  bool decided; /* accepted, or rejected as a likely false alarm */
} DkCandidate;

/* A hash table of candidates, keyed by their sets of blobs, and a list of them. Everything but the
 * list must start at zero. */
typedef struct {
  uint64_t *keys;
  uint32_t *first_voxels; /* for each slot, the complement of its first voxel's index */
  uint32_t *n;            /* the count, and a second word that associate() uses */
  DkCandidate *list;
  uint32_t grid_size[3];
} DkCandidates;

/* Assigns blobs to candidates, and adds to each camera's counters. */
DK_OPERATOR (associate, DkGridProjections projections, DkCandidates candidates, uint32_t *counters);

/* Returns the blob that votes for a voxel, or DK_NO_BLOB. It looks for the one with the most pixels
 * near the voxel's centre, by halving the footprint down to one cell. */
DK_DEVICE uint32_t
dk_projection_blob (const DkGridProjection *projection, DkVec3 voxel)
{
  DkFootprint footprint;

  if (!dk_projection_footprint (
          projection, dk_projection_locate (projection, voxel.x, voxel.y, voxel.z), &footprint))
    return DK_NO_BLOB;
  DkBox box = dk_projection_box (projection, &footprint);
  uint32_t changed = dk_projection_changed (projection, box);
  if (changed == 0)
    return DK_NO_BLOB;

  /* The middle third of the footprint is preferred, if anything has changed there. */
  footprint.half_u /= 3;
  footprint.half_v /= 3;
  DkBox inner = dk_projection_box (projection, &footprint);
  if (dk_projection_changed (projection, inner) > 0)
    changed = dk_projection_changed (projection, box = inner);
  while (box.right - box.left > 1 || box.bottom - box.top > 1) {
    DkBox first = box, second = box;

    if (box.right - box.left > box.bottom - box.top)
      first.right = second.left = (box.left + box.right) / 2;
    else
      first.bottom = second.top = (box.top + box.bottom) / 2;
    uint32_t in_first = dk_projection_changed (projection, first);
    box = 2 * in_first >= changed ? first : second;
    changed = DK_MAX (in_first, changed - in_first);
  }
  return projection->links[box.top * projection->columns + box.left] & ~DK_SET_NUMBERED;
}

/* A candidate's key is the sum of this over its blobs. */
DK_DEVICE uint64_t
dk_blob_key (uint32_t camera, uint32_t blob)
{
  uint32_t id = camera * DK_MAX_BLOBS + blob;

  return (uint64_t) dk_hash (id + 0x9e3779b9u) << 32 | dk_hash (dk_hash (~id)) | 1;
}

DK_DEVICE bool
dk_candidates_overflow (DkCandidates candidates)
{
  return dk_atomic_load (candidates.n) > DK_CANDIDATE_SLOTS / 2;
}

DK_DEVICE void
dk_candidates_add (DkCandidates candidates, uint64_t key, uint32_t voxel)
{
  for (uint32_t probe = (uint32_t) (key >> 32); !dk_candidates_overflow (candidates); probe++) {
    uint32_t slot = probe % DK_CANDIDATE_SLOTS;
    uint64_t found = dk_atomic_load (&candidates.keys[slot]);

    if (found == 0) {
      found = dk_atomic_cas64 (&candidates.keys[slot], 0, key);
      if (found == 0)
        candidates.list[dk_atomic_add (candidates.n, 1u)].slot = slot;
    }
    if (found == 0 || found == key) {
      dk_atomic_max (&candidates.first_voxels[slot], ~voxel);
      return;
    }
  }
}

/* Returns the accepted candidate that a blob is assigned to, or null. */
DK_DEVICE const DkCandidate *
dk_blob_owner (const DkBlob *blob, DkCandidates candidates)
{
  return blob->owner ? &candidates.list[(uint32_t) blob->owner] : nullptr;
}

DK_END_DECLS
