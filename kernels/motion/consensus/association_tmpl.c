#include "association.h"

#define ROUNDS 7
#define USUAL_CANDIDATES 4096
#define TRIANGULATIONS 3
/* A blob with more than this many times a thing's area is mostly something else. */
#define MOST_SHARERS 5
/* How far from a blob's centre a thing may be, in the blob's radii, and be all that it shows. */
#define MOST_MISS 0.25f
/* From this round on, a blob that is still unclaimed may go to something smaller, or off its
 * centre. */
#define LENIENT_ROUND 5
/* How often in a frame a match as good as an accepted one may come about by chance. */
#define MOST_FALSE_ALARMS 0.03f
/* How well a clean blob's centre is known: a part of its radius, and a part of a pixel. */
#define CENTRE_ERROR 0.15f
#define CENTRE_ERROR_PX 0.3f

typedef struct {
  const DkGridProjection *projections;
  uint32_t n_sights;
  DkCandidates candidates;
  uint32_t *counters;
  uint32_t round;
} Args;

DK_DEVICE DkBlob *
blob_of (const DkGridProjection *projection, const DkCandidate *candidate)
{
  uint32_t number = dk_projection_blob (projection, candidate->voxel);

  return number == DK_NO_BLOB ? nullptr : &projection->blobs[number];
}

/* The angle between a blob's ray and a point. */
DK_DEVICE float
miss_angle (const DkGridProjection *projection, const DkBlob *blob, DkVec3 point)
{
  return dk_length (dk_cross (
      dk_normalize (dk_sub (point, projection->world_from_camera.translation)), blob->direction));
}

/* A blob as a sighting of something near a point. */
typedef struct {
  DkVec3 camera; /* from that point */
  float radius2_m, pixel2_m;
} Sighting;

DK_DEVICE Sighting
sighting_of (const DkGridProjection *projection, const DkBlob *blob, DkVec3 point)
{
  DkVec3 camera = dk_sub (projection->world_from_camera.translation, point);
  float distance2 = dk_dot (camera, camera);
  Sighting sighting = { camera, blob->radius * blob->radius * distance2,
                        projection->rays.inverse_fx * projection->rays.inverse_fx * distance2 };

  return sighting;
}

DK_DEVICE float
clean_variance (Sighting sighting, float radius2_m)
{
  return CENTRE_ERROR * CENTRE_ERROR * radius2_m +
         CENTRE_ERROR_PX * CENTRE_ERROR_PX * sighting.pixel2_m;
}

/* A thing is as large as its smallest view. What a blob has beyond that is something else, which
 * has drawn its centre aside. */
DK_DEVICE float
variance (Sighting sighting, float radius2_m)
{
  return clean_variance (sighting, radius2_m) + (sighting.radius2_m - radius2_m);
}

#define EACH_BLOB(projection, blob, a, candidate)                       \
  for (const DkGridProjection *projection = (a)->projections;           \
       (projection) < (a)->projections + (a)->n_sights; (projection)++) \
    for (const DkBlob *blob = blob_of (projection, candidate); blob; (blob) = nullptr)

/* Any few of a camera's many weak blobs line up with another's somewhere. This is how many sets of
 * blobs as strong as the candidate's would meet as closely if they were strewn at random: each ray
 * must fall into a small part of its picture, less the three freedoms of a point. */
DK_DEVICE float
false_alarms (const Args *a, const DkCandidate *candidate)
{
  float alarms = 1, least = INFINITY;

  EACH_BLOB (projection, blob, a, candidate) {
    float half_view =
        sqrtf (projection->width / projection->fx * projection->height / projection->fy) / 2;
    float miss =
        dk_maxf (miss_angle (projection, blob, candidate->position),
                 CENTRE_ERROR * blob->radius + CENTRE_ERROR_PX * projection->rays.inverse_fx) /
        half_view;
    uint32_t as_strong = 0;

    for (uint32_t i = blob->energy_class; i < DK_BLOB_CLASSES; i++)
      as_strong += projection->n_by_class[i];
    alarms *= dk_minf ((float) as_strong * miss * miss, 1);
    least = dk_minf (least, miss);
  }
  return alarms / (least * least * least);
}

DK_DEVICE float
miss2_m (const DkGridProjection *projection, const DkBlob *blob, DkVec3 point)
{
  DkVec3 miss =
      dk_cross (dk_sub (point, projection->world_from_camera.translation), blob->direction);

  return dk_dot (miss, miss);
}

/* The point nearest to all rays solves sum w (I - d d') (point - camera) = 0. One lane walks the
 * cameras in order, so that the floats come out the same on every back end. With @again, rays that
 * pass far from @near count for little. */
DK_DEVICE DkVec3
meeting_point (const Args *a, const DkCandidate *candidate, DkVec3 near, float radius2_m,
               bool again)
{
  DkVec3 rows[3] = { { 0, 0, 0 }, { 0, 0, 0 }, { 0, 0, 0 } }, sum = { 0, 0, 0 };

  EACH_BLOB (projection, blob, a, candidate) {
    Sighting sighting = sighting_of (projection, blob, near);
    float weight = radius2_m / (variance (sighting, radius2_m) +
                                (again ? miss2_m (projection, blob, near) : 0));
    DkVec3 d = blob->direction;

    /* The little extra settles rays that are all parallel. */
    for (int i = 0; i < 3; i++)
      rows[i] = dk_advance (
          rows[i],
          dk_advance (dk_scale (dk_vec3 (i == 0, i == 1, i == 2), 1.00001f), d, -dk_axis (d, i)),
          weight);
    sum = dk_advance (sum, dk_advance (sighting.camera, d, -dk_dot (d, sighting.camera)), weight);
  }
  DkVec3 across = dk_cross (rows[1], rows[2]);
  DkVec3 solved = dk_vec3 (dk_dot (across, sum), dk_dot (dk_cross (rows[2], rows[0]), sum),
                           dk_dot (dk_cross (rows[0], rows[1]), sum));
  return dk_advance (near, solved, 1 / dk_dot (rows[0], across));
}

DK_DEVICE void
triangulate (const Args *a, uint32_t index)
{
  DkCandidate *candidate = &a->candidates.list[index];
  DkIndex first =
      dk_unravel (~a->candidates.first_voxels[candidate->slot], a->candidates.grid_size);
  float radius2_m = INFINITY, n = 0, cost = 0;

  candidate->voxel = dk_vec3 ((float) first.x, (float) first.y, (float) first.z);
  DkVec3 near = dk_projection_centred (a->projections, candidate->voxel), position = near;
  EACH_BLOB (projection, blob, a, candidate)
    radius2_m = dk_minf (radius2_m, sighting_of (projection, blob, near).radius2_m);
  for (int pass = 0; pass < TRIANGULATIONS; pass++)
    position = meeting_point (a, candidate, position, radius2_m, pass > 0);

  /* Twice the negative log likelihood: rays that miss count against it, and so do sizes that
   * differ. */
  EACH_BLOB (projection, blob, a, candidate) {
    Sighting sighting = sighting_of (projection, blob, near);
    float spread = variance (sighting, radius2_m);

    cost += miss2_m (projection, blob, position) / spread +
            (float) (dk_float_bits (spread / clean_variance (sighting, radius2_m)) -
                     dk_float_bits (1)) *
                (0.693f / (1 << 23));
    n++;
  }
  candidate->position = dk_is_finite (position) ? position : near;
  candidate->radius2_m = radius2_m;
  candidate->fit = ~dk_float_bits (cost < INFINITY ? cost / n : INFINITY);
  candidate->settled = n > 2 && !(false_alarms (a, candidate) < MOST_FALSE_ALARMS);
}
DK_KERNEL (triangulate, Args)

DK_DEVICE bool
is_its_size (const DkGridProjection *projection, const DkBlob *blob, const DkCandidate *candidate)
{
  return sighting_of (projection, blob, candidate->position).radius2_m <
         MOST_SHARERS * candidate->radius2_m;
}

DK_DEVICE bool
is_centred_on (const DkGridProjection *projection, const DkBlob *blob, const DkCandidate *candidate)
{
  return miss2_m (projection, blob, candidate->position) <
         MOST_MISS * MOST_MISS * sighting_of (projection, blob, candidate->position).radius2_m +
             dk_dot (projection->voxel_size_m, projection->voxel_size_m) / 12;
}

DK_DEVICE bool
suits (const Args *a, const DkGridProjection *projection, const DkBlob *blob,
       const DkCandidate *candidate)
{
  return a->round >= LENIENT_ROUND ||
         (is_its_size (projection, blob, candidate) && is_centred_on (projection, blob, candidate));
}

DK_DEVICE bool
may_claim (const Args *a, const DkGridProjection *projection, const DkBlob *blob,
           const DkCandidate *candidate)
{
  return blob && !blob->owner && suits (a, projection, blob, candidate);
}

/* A later round's bids beat all of an earlier one's, so nothing has to be cleared between them. */
DK_DEVICE void
place_bid (const Args *a, uint32_t index)
{
  DkCandidate *candidate = &a->candidates.list[index];
  uint32_t votes = 0, unclaimed = 0, evidence = 0;

  if (candidate->settled)
    return;
  DK_EACH_LANE (i, a->n_sights) {
    const DkBlob *blob = blob_of (&a->projections[i], candidate);

    votes += blob != nullptr;
    unclaimed += may_claim (a, &a->projections[i], blob, candidate);
    evidence += may_claim (a, &a->projections[i], blob, candidate) ||
                (blob && is_its_size (&a->projections[i], blob, candidate));
  }
  unclaimed = dk_team_sum (unclaimed);
  votes = dk_team_sum (votes);
  evidence = dk_team_sum (evidence);
  /* With many cameras a thing is seldom hidden in most of them, but a ghost always is. */
  bool stands = unclaimed >= DK_DIV_UP (votes, 3) && evidence >= DK_MIN (votes, 3u);

  uint64_t bid = !stands ? 0 : (uint64_t) (a->round << 16 | unclaimed) << 32 | candidate->fit;
  DK_EACH_LANE (i, bid ? a->n_sights : 0) {
    DkBlob *blob = blob_of (&a->projections[i], candidate);

    if (may_claim (a, &a->projections[i], blob, candidate))
      dk_atomic_max64 (&blob->bid, bid);
  }
  if (dk_team_leads ()) {
    candidate->bid = bid;
    candidate->votes = votes;
    candidate->n_unclaimed = unclaimed;
  }
}
DK_TEAM_KERNEL (place_bid, Args)

DK_DEVICE void
count_for_camera (const Args *a, const DkGridProjection *projection, const DkCandidate *candidate,
                  const DkBlob *blob)
{
  uint32_t *counters = a->counters + projection->counter;
  DkVec3 voxel = candidate->voxel;
  DkFootprint footprint;

  if (blob) {
    float error_px =
        miss_angle (projection, blob, candidate->position) / projection->rays.inverse_fx;

    dk_atomic_add (&counters[DK_CAMERA_CONFIRMED], 1u);
    dk_atomic_add (&counters[DK_CAMERA_ERROR],
                   (uint32_t) (16 * (error_px < 1000 ? error_px : 1000)));
  }
  if (blob ||
      (!projection->motion.status->blind &&
       dk_projection_footprint (
           projection, dk_projection_locate (projection, voxel.x, voxel.y, voxel.z), &footprint) &&
       dk_projection_watches (projection, &footprint)))
    dk_atomic_add (&counters[DK_CAMERA_IN_VIEW], 1u);
}

/* A candidate wins if none of its blobs has a better bid. Those claimed before have only older
 * ones. */
DK_DEVICE void
settle_bid (const Args *a, uint32_t index)
{
  DkCandidate *candidate = &a->candidates.list[index];
  bool outbid = false;

  if (candidate->settled || candidate->bid == 0)
    return;
  DK_EACH_LANE (i, a->n_sights) {
    const DkBlob *blob = blob_of (&a->projections[i], candidate);
    outbid |= blob && blob->bid > candidate->bid && suits (a, &a->projections[i], blob, candidate);
  }
  if (dk_team_any (outbid))
    return;

  DK_EACH_LANE (i, a->n_sights) {
    DkBlob *blob = blob_of (&a->projections[i], candidate);

    if (blob && blob->bid == candidate->bid)
      dk_atomic_max64 (&blob->owner,
                       (uint64_t) a->candidates.first_voxels[candidate->slot] << 32 | index);
    count_for_camera (a, &a->projections[i], candidate, blob);
  }
  if (dk_team_leads ())
    candidate->settled = true;
}
DK_TEAM_KERNEL (settle_bid, Args)

/* What got into a table that overflowed is a matter of chance, so none of it is looked at. */
DK_DEVICE void
count_candidates (const Args *a, uint32_t unused)
{
  a->candidates.n[1] = dk_candidates_overflow (a->candidates) ? 0 : a->candidates.n[0];
}
DK_KERNEL (count_candidates, Args)

void
DK_FN (associate) (DkStream *stream, DkGridProjections projections, DkCandidates candidates,
                   uint32_t *counters)
{
  Args a = { projections.on_device, projections.n, candidates, counters, 0 };
  DkRows all = { DK_CANDIDATE_SLOTS / 2, candidates.n + 1 };
  /* A kernel strides on to its count, so it is launched for no more than are usual. */
  DkRows list = { USUAL_CANDIDATES, candidates.n + 1 };

  DK_FOR (stream, count_candidates, dk_rows (1), &a);
  DK_FOR (stream, triangulate, all, &a);
  for (a.round = 1; a.round <= ROUNDS; a.round++) {
    DK_FOR (stream, place_bid, list, &a);
    DK_FOR (stream, settle_bid, list, &a);
  }
}
