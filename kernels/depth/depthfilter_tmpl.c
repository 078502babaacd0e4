/* The chain of depth filters. Between its steps a picture is a plane of floats with a margin of
 * holes, so that no step has to test for the borders. */
#include "depthfilter.h"
#include "kernels/core/batch.h"
#include "kernels/core/unionfind.h"

/* The margin is this many pixels wide, which also limits the radius of the smoothing. */
constexpr int MARGIN = 32;
/* Spatial smoothing reaches as far as its weights are at least this. */
constexpr double MIN_WEIGHT = 1.0 / 32;

/* A pixel's history has a bit for each of its last eight frames. On the CPU it is as wide as the
 * depth, so that both fit the same vectors. */
#if DK_SIMD > 1
typedef uint32_t History;
#else
typedef uint8_t History;
#endif

typedef struct {
  DkImage in, out;
  uint32_t decimation, stride, batches_per_row, words_per_row;
  const float *from; /* null in the first step, which reads the input picture */
  float *to;         /* null in the last step, which writes the output picture */

  float edge_ratio;
  uint32_t speckle_size, *links, *sizes;

  int32_t across, radius;
  float fade, spatial_delta;

  float *last, alpha, temporal_delta;
  History *history;
  uint32_t persistence;

  DkHoleFilling holes;
  uint32_t *valid;
} Args;

/* A batch's first pixel, and its offset in a plane. */
typedef struct {
  uint32_t u, v;
  size_t at;
} Batch;

DK_DEVICE Batch
batch_of (const Args *a, uint32_t item)
{
  Batch batch = { .u = item % a->batches_per_row * DK_SIMD, .v = item / a->batches_per_row };

  batch.at = (size_t) batch.v * a->stride + batch.u;
  return batch;
}

DK_DEVICE void
store_batch (const Args *a, Batch batch, const float z[DK_SIMD])
{
  if (a->to)
    memcpy (a->to + batch.at, z, DK_SIMD * sizeof *z);
  else
    dk_depth_store_batch (&a->out, batch.u, batch.v, z);
}

/* Returns the lower median of those of the @n depths that aren't holes. */
DK_DEVICE float
median_of (const float z[], int n)
{
  float median = 0;
  int n_holes = 0;

  DK_UNROLL
  for (int i = 0; i < n; i++)
    n_holes += z[i] == 0;
  DK_UNROLL
  for (int i = 0; i < n; i++) {
    int below = 0;

    DK_UNROLL
    for (int j = 0; j < n; j++)
      below += z[j] < z[i];
    median = dk_maxf (median, below <= (n + n_holes - 1) / 2 ? z[i] : 0);
  }
  return median;
}

DK_DEVICE void
medians_of_blocks (const Args *a, Batch batch, uint32_t side, float z[DK_SIMD])
{
  float rows[3][3 * DK_SIMD] = { {} };

  DK_UNROLL
  for (uint32_t i = 0; i < side * side; i++) {
    uint32_t along = i % side * DK_SIMD, u = batch.u * side + along;

    if (DK_SIMD == 1 || u < a->in.width)
      dk_depth_load_batch (&a->in, u, batch.v * side + i / side, &rows[i / side][along]);
  }
  DK_EACH_OF_BATCH (l) {
    float block[9];

    DK_UNROLL
    for (uint32_t i = 0; i < side * side; i++)
      block[i] = rows[i / side][l * side + i % side];
    float median = median_of (block, (int) (side * side));
    z[l] = l < dk_batch_length (batch.u, a->out.width) ? median : 0;
  }
}

DK_DEVICE float
mean_of_block (const Args *a, uint32_t u, uint32_t v)
{
  float sum = 0, n = 0;

  for (uint32_t y = v * a->decimation; y < (v + 1) * a->decimation; y++) {
    for (uint32_t x = u * a->decimation; x < (u + 1) * a->decimation; x++) {
      float z = dk_depth_load (&a->in, x, y);

      sum += z;
      n += z > 0 ? 1.0f : 0;
    }
  }
  return n > 0 ? sum / n : 0;
}

DK_DEVICE void
decimate (const Args *a, uint32_t item)
{
  Batch batch = batch_of (a, item);
  float z[DK_SIMD] = {};

  if (a->decimation > 3) {
    for (uint32_t l = 0; l < dk_batch_length (batch.u, a->out.width); l++)
      z[l] = mean_of_block (a, batch.u + l, batch.v);
  } else if (a->decimation == 3) {
    medians_of_blocks (a, batch, 3, z);
  } else if (a->decimation == 2) {
    medians_of_blocks (a, batch, 2, z);
  } else {
    dk_depth_load_batch (&a->in, batch.u, batch.v, z);
  }
  store_batch (a, batch, z);
}
DK_KERNEL (decimate, Args)

/* A flying pixel hangs in the air between a nearer and a farther neighbour. Those are at offsets of
 * +-@across. */
DK_DEVICE bool
is_flying (const Args *a, const float *z, ptrdiff_t across)
{
  float nearer = dk_minf (z[-across], z[across]), farther = dk_maxf (z[-across], z[across]),
        gap = a->edge_ratio * *z;

  return (nearer > 0) & (*z - nearer > gap) & (farther - *z > gap);
}

DK_DEVICE void
remove_flying (const Args *a, uint32_t item)
{
  Batch batch = batch_of (a, item);
  float z[DK_SIMD];

  DK_EACH_OF_BATCH (l) {
    const float *own = a->from + batch.at + l;

    z[l] = (int) is_flying (a, own, 1) | (int) is_flying (a, own, a->stride) ? 0 : *own;
  }
  store_batch (a, batch, z);
}
DK_KERNEL (remove_flying, Args)

DK_DEVICE bool
is_connected (const Args *a, const float *z, ptrdiff_t across)
{
  return *z > 0 && fabsf (*z - z[across]) <= a->edge_ratio * dk_minf (*z, z[across]);
}

/* Speckles are small connected components, which are found by union-find. Each set starts as the
 * connected pixels of a row within a word of 32, and its last pixel holds its size. */
DK_DEVICE void
begin_components (const Args *a, uint32_t word)
{
  const uint32_t first = word * 32;
  uint32_t ends = 1u << 31;

  DK_EACH_SHARE (i, own, 32)
    ends |= dk_team_bit (i, !is_connected (a, a->from + first + i, 1));
  DK_EACH_SHARE (i, own, 32) {
    uint32_t starts = (ends << 1 | 1) & ~0u >> (31 - i);

    a->links[first + i] = first + i + dk_lowest_bit (ends >> i) + 1;
    a->sizes[first + i] = ends >> i & 1 ? i + 1 - dk_highest_bit (starts) : 0;
  }
}
DK_TEAM_KERNEL (begin_components, Args)

DK_DEVICE void
join_components (const Args *a, uint32_t i)
{
  const float *z = a->from + i;

  if (i % 32 == 31 && is_connected (a, z, 1))
    dk_set_join (a->links, i, i + 1);
  /* The join downwards is skipped if the pixels to the left already make that connection. */
  if (is_connected (a, z, a->stride) &&
      !(is_connected (a, z, -1) && is_connected (a, z - 1, a->stride) &&
        is_connected (a, z + a->stride, -1)))
    dk_set_join (a->links, i, i + a->stride);
}
DK_KERNEL (join_components, Args)

/* Adds the sizes of the initial sets to their roots. It works from the last pixel back: a root
 * comes after the rest of its component, so the path to it has already been shortened. */
DK_DEVICE void
measure_components (const Args *a, uint32_t item)
{
  uint32_t i = a->stride * a->out.height - 1 - item;

  /* Only a root's size changes. */
  if (dk_atomic_load (&a->links[i]) == i + 1 || a->sizes[i] == 0)
    return;
  uint32_t *size = &a->sizes[dk_set_root (a->links, i)];
  if (dk_atomic_load (size) <= a->speckle_size)
    dk_atomic_add (size, a->sizes[i]);
}
DK_KERNEL (measure_components, Args)

DK_DEVICE void
remove_speckles (const Args *a, uint32_t item)
{
  Batch batch = batch_of (a, item);
  float z[DK_SIMD];

  /* Pixels with the same link are in the same component. */
  for (uint32_t l = 0, last_link = 0, size = 0; l < DK_SIMD; l++) {
    uint32_t link = dk_atomic_load (&a->links[batch.at + l]);

    if (link != last_link)
      size = a->sizes[dk_set_root (a->links, link - 1)];
    last_link = link;
    z[l] = size > a->speckle_size ? a->from[batch.at + l] : 0;
  }
  store_batch (a, batch, z);
}
DK_KERNEL (remove_speckles, Args)

/* Edge-preserving smoothing along one axis. It gives what an exponential moving average would that
 * passes along a line and back and restarts at each edge, but each pixel is computed
 * independently. */
DK_DEVICE void
smooth_in_space (const Args *a, uint32_t item)
{
  Batch batch = batch_of (a, item);
  const float *own = a->from + batch.at;
  float sum[DK_SIMD] = {}, total[DK_SIMD] = {}, weight[DK_SIMD], z[DK_SIMD];

  for (ptrdiff_t side = 0, across = a->across; side < 2; side++, across = -across) {
    DK_EACH_OF_BATCH (l) {
      z[l] = own[l];
      weight[l] = z[l] > 0 ? 1.0f : 0;
    }
    for (int32_t k = 1; k <= a->radius; k++) {
      DK_EACH_OF_BATCH (l) {
        float next = (own + k * across)[l];

        weight[l] *= ((next > 0) & (fabsf (next - z[l]) < a->spatial_delta)) ? a->fade : 0;
        sum[l] = fmaf (weight[l], next - own[l], sum[l]);
        total[l] += weight[l];
        z[l] = next;
      }
    }
  }
  DK_EACH_OF_BATCH (l)
    z[l] = own[l] + sum[l] / (1 + total[l]);
  store_batch (a, batch, z);
}
DK_KERNEL (smooth_in_space, Args)

/* This replaces dk_popcount(), for which few processors have a vector instruction. */
DK_DEVICE uint32_t
count_byte_bits (uint32_t byte)
{
  uint32_t in_twos = byte - (byte >> 1 & 0x55), in_fours = (in_twos & 0x33) + (in_twos >> 2 & 0x33);

  return (in_fours & 15) + (in_fours >> 4);
}

/* Temporal smoothing: an exponential moving average that restarts where the depth jumps. A hole may
 * keep the last depth, as DK_PERSISTENCE says. */
DK_DEVICE void
smooth_in_time (const Args *a, uint32_t item)
{
  Batch batch = batch_of (a, item);
  uint32_t window = (1u << (a->persistence & 15)) - 1;
  float z[DK_SIMD], kept[DK_SIMD];
  uint32_t histories[DK_SIMD];

  DK_EACH_OF_BATCH (l) {
    float now = a->from[batch.at + l], last = a->last[batch.at + l];
    uint32_t history = a->history[batch.at + l];
    bool steady = (last > 0) & (fabsf (now - last) < a->temporal_delta);
    bool persists = count_byte_bits (history & window) >= a->persistence >> 4;
    float blended = steady ? fmaf (a->alpha, now - last, last) : now;

    kept[l] = now > 0 ? blended : last;
    z[l] = now > 0 || persists ? kept[l] : 0;
    histories[l] = now == 0 ? history << 1 : steady ? history << 1 | 1 : 1;
  }
  DK_EACH_OF_BATCH (l)
    a->last[batch.at + l] = kept[l];
  DK_EACH_OF_BATCH (l)
    a->history[batch.at + l] = (uint8_t) histories[l];
  store_batch (a, batch, z);
}
DK_KERNEL (smooth_in_time, Args)

DK_DEVICE void
mark_valid (const Args *a, uint32_t word)
{
  const float *z = a->from + (size_t) word * 32;
  uint32_t bits = 0;

  DK_EACH_SHARE (i, own, 32)
    bits |= dk_team_bit (i, z[i] > 0);
  if (dk_team_leads ())
    a->valid[word] = bits;
}
DK_TEAM_KERNEL (mark_valid, Args)

/* Returns the nearest valid depth to the left or to the right of a hole, or 0 if the row has
 * none. */
DK_DEVICE float
nearest_valid (const Args *a, uint32_t u, uint32_t v, bool rightwards)
{
  const uint32_t *words = a->valid + v * a->words_per_row;
  uint32_t word = u / 32, bits = words[word] & (rightwards ? ~0u << u % 32 : ~(~0u << u % 32));

  while (!bits) {
    word += rightwards ? 1 : -1;
    if (word >= a->words_per_row)
      return 0;
    bits = words[word];
  }
  return a->from[(size_t) v * a->stride + word * 32 +
                 (rightwards ? dk_lowest_bit (bits) : dk_highest_bit (bits))];
}

DK_DEVICE void
fill_holes (const Args *a, uint32_t item)
{
  Batch batch = batch_of (a, item);
  float z[DK_SIMD];
  uint32_t holes = 0;

  DK_EACH_OF_BATCH (l)
    holes |= (uint32_t) ((z[l] = a->from[batch.at + l]) == 0) << l;
  for (uint32_t to_fill = holes; to_fill; to_fill &= to_fill - 1) {
    uint32_t l = DK_SIMD > 1 ? dk_lowest_bit (to_fill) : 0;

    if (l > 0 && holes >> (l - 1) & 1) {
      z[l] = z[l - 1];
    } else {
      float left = nearest_valid (a, batch.u + l, batch.v, false),
            right = a->holes == DK_HOLES_LEFT ? 0 : nearest_valid (a, batch.u + l, batch.v, true);

      z[l] = a->holes == DK_HOLES_NEAREST && left > 0 && right > 0 ? dk_minf (left, right)
                                                                   : dk_maxf (left, right);
    }
  }
  store_batch (a, batch, z);
}
DK_KERNEL (fill_holes, Args)

typedef struct {
  Args a;
  float *planes[2];
  int steps_left;
} Chain;

/* The planes take turns, and the last step writes the picture. */
static const Args *
next_step (Chain *chain)
{
  chain->a.from = chain->a.to;
  chain->a.to = --chain->steps_left ? chain->planes[chain->steps_left % 2] : nullptr;
  return &chain->a;
}

static void
lay_out_planes (DkStream *stream, DkDepthFilter *state, Chain *chain)
{
  Args *a = &chain->a;
  size_t margin = (size_t) (MARGIN + 1) * a->stride,
         size = margin + (size_t) a->out.height * a->stride;
  float *memory =
      (float *) dk_scratch_zeroed (stream, &state->planes, (4 * size + margin) * sizeof (float));

  if (!memory)
    return;
  if (state->width != a->out.width || state->height != a->out.height)
    dk_fill (stream, memory, 0, state->planes.size);
  state->width = a->out.width;
  state->height = a->out.height;
  chain->planes[0] = memory + margin;
  chain->planes[1] = memory + margin + size;
  a->last = memory + margin + 2 * size;
  a->history = (History *) (a->last + size);
}

void
DK_FN (filter_depth) (DkStream *stream, DkDepthFilter *state, const DkDepthFilterParams *p)
{
  double steps = p->depth_scale_m / dk_depth_unit_m (&p->in, p->depth_scale_m),
         fade = 1 - p->spatial_alpha;
  uint32_t stride = DK_ROUND_UP (p->out.width, 32) + MARGIN, n_pixels = stride * p->out.height;
  int n_smoothings = p->spatial ? 2 * p->spatial_passes : 0;
  Chain chain = {
    .a = { .in = p->in,
           .out = p->out,
           .decimation = (uint32_t) p->decimation,
           .stride = stride,
           .batches_per_row = DK_DIV_UP (p->out.width, DK_SIMD),
           .words_per_row = stride / 32,
           .edge_ratio = (float) (p->edge_ratio * p->decimation),
           .speckle_size = (uint32_t) p->speckle_size,
           .radius = (int32_t) DK_MIN (log (MIN_WEIGHT) / log (fade) + 1e-6, MARGIN),
           .fade = (float) fade,
           .spatial_delta = (float) (p->spatial_delta * steps),
           .alpha = (float) p->temporal_alpha,
           .temporal_delta = (float) (p->temporal_delta * steps),
           .persistence = (uint32_t) p->persistence,
           .holes = p->holes },
    .steps_left =
        1 + !!p->flying_pixels + !!p->speckle_size + n_smoothings + !!p->temporal + !!p->holes,
  };
  Args *a = &chain.a;
  DkRows batches = dk_rows (a->batches_per_row * p->out.height);

  if (chain.steps_left > 1)
    lay_out_planes (stream, state, &chain);
  DK_FOR (stream, decimate, batches, next_step (&chain));
  if (p->flying_pixels)
    DK_FOR (stream, remove_flying, batches, next_step (&chain));
  if (p->speckle_size) {
    DK_LAY_OUT (layout, stream, &state->speckles) {
      a->links = DK_TAKE (&layout, uint32_t, n_pixels);
      a->sizes = DK_TAKE (&layout, uint32_t, n_pixels);
    }
    DK_FOR (stream, begin_components, dk_rows (n_pixels / 32), next_step (&chain));
    DK_FOR (stream, join_components, dk_rows (n_pixels), a);
    DK_FOR (stream, measure_components, dk_rows (n_pixels), a);
    DK_FOR (stream, remove_speckles, batches, a);
  }
  for (int i = 0; i < n_smoothings; i++) {
    a->across = i % 2 ? (int32_t) stride : 1;
    DK_FOR (stream, smooth_in_space, batches, next_step (&chain));
  }
  if (p->temporal)
    DK_FOR (stream, smooth_in_time, batches, next_step (&chain));
  if (p->holes) {
    a->valid = (uint32_t *) dk_scratch (stream, &state->valid, n_pixels / 8);
    DK_FOR (stream, mark_valid, dk_rows (n_pixels / 32), next_step (&chain));
    DK_FOR (stream, fill_holes, batches, a);
  }
}
