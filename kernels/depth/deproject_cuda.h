/* Deprojection on the GPU. It is a part of deproject_tmpl.c. */
#pragma once

/* A lane works on quads. A quad is four pixels of a row, which share a cell of the ray table. */
constexpr int QUAD = 4;
constexpr int QUADS_PER_WORD = 32 / QUAD;
constexpr int QUADS_PER_LANE = 2;
constexpr int QUADS_PER_TEAM = 32 * QUADS_PER_LANE;

typedef struct {
  uint32_t u, v;
  float raw[QUAD]; /* 0 beyond the row's end */
} Quad;

DK_DEVICE Quad
load_quad (const Args *a, uint32_t index)
{
  Quad quad = { .u = index % a->quads_per_row * QUAD, .v = index / a->quads_per_row };
  bool at_once = a->aligned && quad.u + QUAD <= a->depth.width;

  if (at_once && a->depth.bits == 32) {
    DkFloat4 four;

    dk_load (&four, dk_image_at (&a->depth, quad.u, quad.v));
    for (int i = 0; i < QUAD; i++)
      quad.raw[i] = four.at[i];
  } else if (at_once) {
    const uint64_t low_bytes = 0x00ff00ff00ff00ffu;
    uint64_t bits = *(const uint64_t *) dk_image_at (&a->depth, quad.u, quad.v);

    if (a->depth.big_endian)
      bits = (bits & low_bytes) << 8 | (bits >> 8 & low_bytes);
    for (int i = 0; i < QUAD; i++)
      quad.raw[i] = (float) (uint16_t) (bits >> 16 * i);
  } else {
    for (int i = 0; i < QUAD; i++)
      if (quad.u + i < a->depth.width)
        quad.raw[i] = dk_depth_load (&a->depth, quad.u + i, quad.v);
  }
  return quad;
}

/* Returns a bit for each point that isn't a hole. */
DK_DEVICE uint32_t
quad_points (const Args *a, const Quad *quad, DkVec3 points[QUAD])
{
  DkRay rays[QUAD];
  uint32_t valid_bits = 0;

  dk_rays_along_row (&a->rays, quad->u, quad->v, QUAD, rays);
  for (int i = 0; i < QUAD; i++) {
    float z = depth_m (a, quad->raw[i], rays[i].x);
    DkVec3 point = point_at (a, z, rays[i], a->has_pose);
    bool valid = !isnan (z);

    points[i] = valid ? point : dk_vec3 (NAN, NAN, NAN);
    valid_bits |= (uint32_t) valid << i;
  }
  return valid_bits;
}

DK_DEVICE void
mark_valid (const Args *a, uint32_t team)
{
  uint32_t bits = 0;

  DK_EACH_SHARE (i, own, QUADS_PER_TEAM) {
    uint32_t index = team * QUADS_PER_TEAM + i;
    Quad quad = load_quad (a, DK_MIN (index, a->n_quads - 1));
    DkVec3 points[QUAD];

    if (dk_team_gather_nibble (&bits, i, index < a->n_quads ? quad_points (a, &quad, points) : 0))
      a->valid.bits[index / QUADS_PER_WORD] = bits;
  }
}
DK_TEAM_KERNEL (mark_valid, Args)

typedef struct {
  DkVec3 points[QUADS_PER_TEAM * QUAD];
} StagedPoints;

/* Returns the output row of a quad's first point. */
DK_DEVICE uint32_t
row_of (const Args *a, uint32_t index, bool compact)
{
  return compact ? dk_marks_rank (a->valid, index * QUAD)
                 : index / a->quads_per_row * a->depth.width + index % a->quads_per_row * QUAD;
}

/* A team's points are consecutive in the output, so they are staged in shared memory and stored as
 * whole cache lines. */
DK_DEVICE void
write_staged (const Args *a, uint32_t team, bool compact, StagedPoints *staged)
{
  const uint32_t words = QUADS_PER_TEAM / QUADS_PER_WORD,
                 first = compact ? a->valid.before[team * words]
                                 : row_of (a, team * QUADS_PER_TEAM, false),
                 end = compact
                           ? a->valid.before[(team + 1) * words]
                           : row_of (a, DK_MIN ((team + 1) * QUADS_PER_TEAM, a->n_quads), false);

  DK_EACH_SHARE (i, own, QUADS_PER_TEAM) {
    uint32_t index = team * QUADS_PER_TEAM + i;
    Quad quad = load_quad (a, DK_MIN (index, a->n_quads - 1));
    DkVec3 points[QUAD], *to = staged->points + (row_of (a, index, compact) - first);
    uint32_t valid_bits = quad_points (a, &quad, points);

    for (int k = 0; k < QUAD; k++)
      if ((compact ? valid_bits >> k & 1 : quad.u + k < a->depth.width) && index < a->n_quads)
        *to++ = points[k];
  }
  dk_team_sync ();
  DK_EACH_SHARE_WITHIN (i, own, QUADS_PER_TEAM * QUAD * 3, 0, (int32_t) (end - first) * 3)
    ((float *) (a->positions + first))[i] = ((const float *) staged->points)[i];
  dk_team_sync ();
}

DK_DEVICE void
write_compact (const Args *a, uint32_t team)
{
  DK_TEAM_SHARED (StagedPoints, staged);

  write_staged (a, team, true, staged);
  if (team == 0 && dk_team_leads ())
    dk_counters_publish (a->counters, 0, *dk_marks_total (a->valid));
}
DK_TEAM_KERNEL (write_compact, Args)

DK_DEVICE void
write_organized (const Args *a, uint32_t team)
{
  DK_TEAM_SHARED (StagedPoints, staged);

  write_staged (a, team, false, staged);
}
DK_TEAM_KERNEL (write_organized, Args)

typedef struct {
  float4 vectors[QUADS_PER_TEAM * 3];
} StagedVectors;

/* Does what write_organized() does, 16 bytes at a time. The picture's width must be a whole number
 * of quads. */
DK_DEVICE void
write_organized_lines (const Args *a, uint32_t team)
{
  DK_TEAM_SHARED (StagedVectors, staged);
  uint32_t first = team * QUADS_PER_TEAM, n = DK_MIN (QUADS_PER_TEAM, a->n_quads - first);
  Quad quads[QUADS_PER_LANE];

  for (int k = 0; k < QUADS_PER_LANE; k++)
    quads[k] = load_quad (a, first + DK_MIN (k * 32 + DK_LANE, n - 1));
  for (int k = 0; k < QUADS_PER_LANE; k++) {
    float4 *to = staged->vectors + (k * 32 + DK_LANE) * 3;
    DkVec3 p[QUAD];

    quad_points (a, &quads[k], p);
    to[0] = make_float4 (p[0].x, p[0].y, p[0].z, p[1].x);
    to[1] = make_float4 (p[1].y, p[1].z, p[2].x, p[2].y);
    to[2] = make_float4 (p[2].z, p[3].x, p[3].y, p[3].z);
  }
  dk_team_sync ();
  float4 *out = (float4 *) a->positions + (size_t) first * 3;
  DK_EACH_SHARE (i, own, QUADS_PER_TEAM * 3)
    if (i < n * 3)
      out[i] = staged->vectors[i];
  dk_team_sync ();
}
DK_TEAM_KERNEL (write_organized_lines, Args)

static void
write_points (DkStream *stream, DkDeproject *state, Args *a, bool organized)
{
  const DkImage *depth = &a->depth;

  a->aligned =
      ((uintptr_t) depth->data | depth->stride) % ((size_t) QUAD * depth->pixel_stride) == 0;
  a->quads_per_row = DK_DIV_UP (depth->width, QUAD);
  a->n_quads = a->quads_per_row * depth->height;
  DkRows teams = dk_rows (DK_DIV_UP (a->n_quads, QUADS_PER_TEAM));

  if (!organized) {
    a->valid.n_words = teams.bound * (QUADS_PER_TEAM / QUADS_PER_WORD);
    DK_LAY_OUT (layout, stream, &state->marks) {
      a->valid.bits = DK_TAKE (&layout, uint32_t, a->valid.n_words);
      a->valid.before = DK_TAKE (&layout, uint32_t, a->valid.n_words + 1);
    }
    DK_FOR (stream, mark_valid, teams, a);
    DK_FN (rank_marks) (stream, a->valid, &state->scan);
    DK_FOR (stream, write_compact, teams, a);
  } else if (depth->width % QUAD == 0 && (uintptr_t) a->positions % sizeof (float4) == 0) {
    DK_FOR (stream, write_organized_lines, teams, a);
  } else {
    DK_FOR (stream, write_organized, teams, a);
  }
}
