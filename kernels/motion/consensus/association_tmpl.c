/* Data association: triangulates each candidate, and then assigns blobs to candidates in rounds. In
 * a round, each candidate proposes itself to its blobs with a priority, and is accepted if none of
 * them has a higher one. */
#include "association.h"

/* The assignment takes this many rounds. */
constexpr int ROUNDS = 7;
/* The rounds' kernels are launched for this many candidates, and loop if there are more. */
constexpr int USUAL_CANDIDATES = 4096;
/* The triangulation is reweighted least squares, with this many passes. */
constexpr int TRIANGULATIONS = 3;
/* A blob with more than this many times a target's area is mostly something else. */
constexpr int MAX_AREA_RATIO = 5;
/* A target explains a whole blob only if it is within this many of the blob's radii from its
 * centre. */
constexpr float MAX_MISS_RADII = 0.25f;
/* From this round on, a blob that is still unassigned may go to a target that is smaller, or off
 * its centre. */
constexpr int LENIENT_ROUND = 5;
/* A candidate with three or more blobs is rejected unless chance would give one as good less often
 * than this in a frame. */
constexpr float MAX_FALSE_ALARMS = 0.03f;
/* The error of a clean blob's centre has two parts: a fraction of its radius, and a fraction of a
 * pixel. */
constexpr float CENTRE_ERROR_RADII = 0.15f;
constexpr float CENTRE_ERROR_PX = 0.3f;

/* A candidate proposes itself only if at least one in this many of its blobs is free for it. With
 * many cameras a target is seldom hidden in most of them, but a ghost always is. */
constexpr int MIN_UNASSIGNED_DIVISOR = 3;
/* It also needs this many blobs that are free for it or of its size, or all its blobs if it has
 * fewer. */
constexpr uint32_t MIN_EVIDENCE = 3;
/* Scaling the identity by this keeps the triangulation solvable when all rays are parallel. */
constexpr float DIAGONAL_DAMPING = 1.00001f;
/* DK_CAMERA_ERROR counts in these steps, and one target adds at most this error. */
constexpr int ERROR_STEPS_PER_PX = 16;
constexpr int MAX_ERROR_PX = 1000;

typedef struct {
  const DkGridProjection *projections;
  uint32_t n_cameras;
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

/* Returns the sine of the angle between a blob's ray and the ray to a point. */
DK_DEVICE float
miss_angle (const DkGridProjection *projection, const DkBlob *blob, DkVec3 point)
{
  return dk_length (dk_cross (
      dk_normalize (dk_sub (point, projection->world_from_camera.translation)), blob->direction));
}

/* A blob as an observation of a target near a point. It has the squared sizes of the blob and of a
 * pixel at that distance. */
typedef struct {
  DkVec3 camera; /* relative to that point */
  float radius2_m, pixel2_m;
} Observation;

DK_DEVICE Observation
observation_of (const DkGridProjection *projection, const DkBlob *blob, DkVec3 point)
{
  DkVec3 camera = dk_sub (projection->world_from_camera.translation, point);
  float distance2 = dk_dot (camera, camera);
  Observation observation = { .camera = camera,
                              .radius2_m = blob->radius * blob->radius * distance2,
                              .pixel2_m = projection->rays.inverse_fx *
                                          projection->rays.inverse_fx * distance2 };

  return observation;
}

/* Returns the variance of the centre of a blob that shows only a target of this squared radius. */
DK_DEVICE float
clean_variance (Observation observation, float radius2_m)
{
  return CENTRE_ERROR_RADII * CENTRE_ERROR_RADII * radius2_m +
         CENTRE_ERROR_PX * CENTRE_ERROR_PX * observation.pixel2_m;
}

/* A target is as large as its smallest view. Whatever a blob has beyond that is something else,
 * which has pulled its centre aside and so adds to the variance. */
DK_DEVICE float
variance (Observation observation, float radius2_m)
{
  return clean_variance (observation, radius2_m) + (observation.radius2_m - radius2_m);
}

#define EACH_BLOB(projection, blob, a, candidate)                        \
  for (const DkGridProjection *projection = (a)->projections;            \
       (projection) < (a)->projections + (a)->n_cameras; (projection)++) \
    for (const DkBlob *blob = blob_of (projection, candidate); blob; (blob) = nullptr)

/* Returns the number of false alarms of an a contrario test, which is needed because some of a
 * camera's many weak blobs always line up with another's. It is how many sets of blobs as strong as
 * the candidate's would meet as closely if they were scattered at random. Each ray must fall into a
 * small part of its picture, less the three degrees of freedom of a point. */
DK_DEVICE float
false_alarms (const Args *a, const DkCandidate *candidate)
{
  float alarms = 1, least = INFINITY;

  EACH_BLOB (projection, blob, a, candidate) {
    float half_view =
        sqrtf (projection->width / projection->fx * projection->height / projection->fy) / 2;
    float miss = dk_maxf (miss_angle (projection, blob, candidate->position),
                          CENTRE_ERROR_RADII * blob->radius +
                              CENTRE_ERROR_PX * projection->rays.inverse_fx) /
                 half_view;
    uint32_t as_strong = 0;

    for (uint32_t i = blob->energy_class; i < DK_BLOB_CLASSES; i++)
      as_strong += projection->n_by_class[i];
    alarms *= dk_minf ((float) as_strong * miss * miss, 1);
    least = dk_minf (least, miss);
  }
  return alarms / (least * least * least);
}

/* Returns the squared distance from a point to a blob's ray. */
DK_DEVICE float
miss2_m (const DkGridProjection *projection, const DkBlob *blob, DkVec3 point)
{
  DkVec3 miss =
      dk_cross (dk_sub (point, projection->world_from_camera.translation), blob->direction);

  return dk_dot (miss, miss);
}

/* Returns the point nearest to all rays, which solves sum w (I - d d') (point - camera) = 0. One
 * lane visits the cameras in order, so that the floats come out the same on every back end. With
 * @reweight, rays that pass far from @near count for little. */
DK_DEVICE DkVec3
meeting_point (const Args *a, const DkCandidate *candidate, DkVec3 near, float radius2_m,
               bool reweight)
{
  DkVec3 rows[3] = { { 0, 0, 0 }, { 0, 0, 0 }, { 0, 0, 0 } }, sum = { 0, 0, 0 };

  EACH_BLOB (projection, blob, a, candidate) {
    Observation observation = observation_of (projection, blob, near);
    float weight = radius2_m / (variance (observation, radius2_m) +
                                (reweight ? miss2_m (projection, blob, near) : 0));
    DkVec3 d = blob->direction;

    for (int i = 0; i < 3; i++)
      rows[i] =
          dk_advance (rows[i],
                      dk_advance (dk_scale (dk_vec3 (i == 0, i == 1, i == 2), DIAGONAL_DAMPING), d,
                                  -dk_axis (d, i)),
                      weight);
    sum = dk_advance (sum, dk_advance (observation.camera, d, -dk_dot (d, observation.camera)),
                      weight);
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
    radius2_m = dk_minf (radius2_m, observation_of (projection, blob, near).radius2_m);
  for (int pass = 0; pass < TRIANGULATIONS; pass++)
    position = meeting_point (a, candidate, position, radius2_m, pass > 0);

  /* The cost is twice the negative log likelihood. Rays that miss add to it, and so do sizes that
   * differ. The difference of the floats' bits approximates a logarithm. */
  EACH_BLOB (projection, blob, a, candidate) {
    Observation observation = observation_of (projection, blob, near);
    float spread = variance (observation, radius2_m);

    cost += miss2_m (projection, blob, position) / spread +
            (float) (dk_float_bits (spread / clean_variance (observation, radius2_m)) -
                     dk_float_bits (1)) *
                (0.693f / (1 << 23));
    n++;
  }
  candidate->position = dk_is_finite (position) ? position : near;
  candidate->radius2_m = radius2_m;
  candidate->fit = ~dk_float_bits (cost < INFINITY ? cost / n : INFINITY);
  candidate->decided = n > 2 && !(false_alarms (a, candidate) < MAX_FALSE_ALARMS);
}
DK_KERNEL (triangulate, Args)

DK_DEVICE bool
is_its_size (const DkGridProjection *projection, const DkBlob *blob, const DkCandidate *candidate)
{
  return observation_of (projection, blob, candidate->position).radius2_m <
         MAX_AREA_RATIO * candidate->radius2_m;
}

DK_DEVICE bool
is_centred_on (const DkGridProjection *projection, const DkBlob *blob, const DkCandidate *candidate)
{
  return miss2_m (projection, blob, candidate->position) <
         MAX_MISS_RADII * MAX_MISS_RADII *
                 observation_of (projection, blob, candidate->position).radius2_m +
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
is_free_for (const Args *a, const DkGridProjection *projection, const DkBlob *blob,
             const DkCandidate *candidate)
{
  return blob && !blob->owner && suits (a, projection, blob, candidate);
}

/* Proposes a candidate to its free blobs. A later round's priorities exceed all of an earlier
 * one's, so nothing has to be cleared between rounds. */
DK_DEVICE void
propose_assignment (const Args *a, uint32_t index)
{
  DkCandidate *candidate = &a->candidates.list[index];
  uint32_t votes = 0, unassigned = 0, evidence = 0;

  if (candidate->decided)
    return;
  DK_EACH_LANE (i, a->n_cameras) {
    const DkBlob *blob = blob_of (&a->projections[i], candidate);

    votes += blob != nullptr;
    unassigned += is_free_for (a, &a->projections[i], blob, candidate);
    evidence += is_free_for (a, &a->projections[i], blob, candidate) ||
                (blob && is_its_size (&a->projections[i], blob, candidate));
  }
  unassigned = dk_team_sum (unassigned);
  votes = dk_team_sum (votes);
  evidence = dk_team_sum (evidence);
  bool proposes = unassigned >= DK_DIV_UP (votes, MIN_UNASSIGNED_DIVISOR) &&
                  evidence >= DK_MIN (votes, MIN_EVIDENCE);

  uint64_t priority =
      !proposes ? 0 : (uint64_t) (a->round << 16 | unassigned) << 32 | candidate->fit;
  DK_EACH_LANE (i, priority ? a->n_cameras : 0) {
    DkBlob *blob = blob_of (&a->projections[i], candidate);

    if (is_free_for (a, &a->projections[i], blob, candidate))
      dk_atomic_max64 (&blob->priority, priority);
  }
  if (dk_team_leads ()) {
    candidate->priority = priority;
    candidate->votes = votes;
    candidate->n_unassigned = unassigned;
  }
}
DK_TEAM_KERNEL (propose_assignment, Args)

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
    dk_atomic_add (
        &counters[DK_CAMERA_ERROR],
        (uint32_t) (ERROR_STEPS_PER_PX * (error_px < MAX_ERROR_PX ? error_px : MAX_ERROR_PX)));
  }
  if (blob ||
      (!projection->motion.status->blind &&
       dk_projection_footprint (
           projection, dk_projection_locate (projection, voxel.x, voxel.y, voxel.z), &footprint) &&
       dk_projection_watches (projection, &footprint)))
    dk_atomic_add (&counters[DK_CAMERA_IN_VIEW], 1u);
}

/* Accepts a candidate if none of its blobs has a proposal of higher priority. Blobs that were
 * assigned earlier have only older, and so lower, ones. */
DK_DEVICE void
accept_assignment (const Args *a, uint32_t index)
{
  DkCandidate *candidate = &a->candidates.list[index];
  bool beaten = false;

  if (candidate->decided || candidate->priority == 0)
    return;
  DK_EACH_LANE (i, a->n_cameras) {
    const DkBlob *blob = blob_of (&a->projections[i], candidate);
    beaten |= blob && blob->priority > candidate->priority &&
              suits (a, &a->projections[i], blob, candidate);
  }
  if (dk_team_any (beaten))
    return;

  DK_EACH_LANE (i, a->n_cameras) {
    DkBlob *blob = blob_of (&a->projections[i], candidate);

    if (blob && blob->priority == candidate->priority)
      dk_atomic_max64 (&blob->owner,
                       (uint64_t) a->candidates.first_voxels[candidate->slot] << 32 | index);
    count_for_camera (a, &a->projections[i], candidate, blob);
  }
  if (dk_team_leads ())
    candidate->decided = true;
}
DK_TEAM_KERNEL (accept_assignment, Args)

/* Which candidates got into a table that overflowed is a matter of chance, so none of them is
 * used. */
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
  Args a = { .projections = projections.on_device,
             .n_cameras = projections.n,
             .candidates = candidates,
             .counters = counters,
             .round = 0 };
  DkRows all = { DK_CANDIDATE_SLOTS / 2, candidates.n + 1 };
  /* A kernel loops up to its count, so the launch need only be sized for the usual number. */
  DkRows list = { USUAL_CANDIDATES, candidates.n + 1 };

  DK_FOR (stream, count_candidates, dk_rows (1), &a);
  DK_FOR (stream, triangulate, all, &a);
  for (a.round = 1; a.round <= ROUNDS; a.round++) {
    DK_FOR (stream, propose_assignment, list, &a);
    DK_FOR (stream, accept_assignment, list, &a);
  }
}
