/* A separable Gaussian blur. The axes are blurred in the order z, y, x. Taps are added in ascending
 * order, and the sum is divided by the part of their weight that lies inside the grid. The GPU's
 * fused kernel does the same, so both give the same bits. */
#include "blur.h"
#include "kernels/backend/backend.h"

#include <stdlib.h>

/* The GPU's fused kernel handles radii of up to this many voxels. */
constexpr int MAX_FUSED_RADIUS = 8;
/* A team blurs this many voxels along z at a time. */
constexpr int SPAN = 512;

typedef struct {
  const float *in;
  float *out;
  uint32_t size[3];
  int32_t radius;
  const float *weights;   /* 2 radius + 1 */
  const float *scales[3]; /* for each index along each axis */
  int axis;
  uint32_t walk; /* planes along x for each block of the fused kernel */
  float fused_weights[2 * MAX_FUSED_RADIUS + 1];
} Args;

DK_DEVICE void
blur_span (const Args *a, uint32_t item)
{
  const uint32_t spans[3] = { a->size[0], a->size[1], DK_DIV_UP (a->size[2], SPAN) };
  DkIndex at = dk_unravel (item, spans);
  int32_t first = (int32_t) at.z * SPAN, n = DK_MIN (SPAN, (int32_t) a->size[2] - first);
  int32_t index = a->axis == 0   ? (int32_t) at.x
                  : a->axis == 1 ? (int32_t) at.y
                                 : first,
          length = (int32_t) a->size[a->axis];
  ptrdiff_t stride = a->axis == 0   ? (ptrdiff_t) a->size[1] * a->size[2]
                     : a->axis == 1 ? a->size[2]
                                    : 1;
  size_t start = ((size_t) at.x * a->size[1] + at.y) * a->size[2] + first;
  float sums[DK_LANE_SHARE (SPAN)] = {};

  for (int32_t k = DK_MAX (-a->radius, -index - (a->axis == 2 ? n - 1 : 0));
       k <= DK_MIN (a->radius, length - 1 - index); k++) {
    /* Along z the border falls within the span. */
    int32_t begin = a->axis == 2 ? -index - k : 0,
            end = a->axis == 2 ? DK_MIN (n, length - index - k) : n;
    const float *in = a->in + start, weight = a->weights[k + a->radius];

    DK_EACH_SHARE_WITHIN (i, own, SPAN, begin, end)
      sums[own] = fmaf (weight, in[k * stride + i], sums[own]);
  }
  DK_EACH_SHARE_WITHIN (i, own, SPAN, 0, n)
    a->out[start + i] = sums[own] * a->scales[a->axis][index + (a->axis == 2 ? i : 0)];
}
DK_TEAM_KERNEL (blur_span, Args)

#ifdef __CUDACC__
/* The fused kernel blurs all three axes in one pass over the grid. A block takes a tile of a y-z
 * plane and walks along x. It blurs the tile along z as it loads it, and along y out of shared
 * memory. Each thread then adds its results to the sums of the nearby planes, which it keeps in
 * registers. */
constexpr int TILE_ROWS = 32;
constexpr int TILE_Z = 64;
/* A longer walk wastes less on the halo at its ends, but there must be enough blocks to fill the
 * GPU. The first limit is in planes. */
constexpr int MAX_WALK = 100;
constexpr int MIN_BLOCKS = 256;
constexpr int THREADS = TILE_ROWS * TILE_Z / 4;
#define HALO(radius) DK_ROUND_UP (radius, 4)

template<int RADIUS> DK_DEVICE void
blur_tile (const Args *a, uint32_t item)
{
  constexpr int TAPS = 2 * RADIUS + 1, H = HALO (RADIUS), QUADS = 2 * H / 4 + 1;
  constexpr int OUT_ROWS = TILE_ROWS - 2 * H, OWN_ROWS = OUT_ROWS * TILE_Z / THREADS;
  __shared__ DkFloat4 tiles[2][TILE_ROWS][TILE_Z / 4];
  const int nx = a->size[0], ny = a->size[1], nz = a->size[2];
  const uint32_t tiles_in[3] = { 0, DK_DIV_UP (a->size[1], OUT_ROWS),
                                 DK_DIV_UP (a->size[2], TILE_Z) };
  const DkIndex tile = dk_unravel (item, tiles_in);
  const int x0 = tile.x * a->walk, x1 = DK_MIN (x0 + (int) a->walk, nx);
  const float *w = a->fused_weights;

  const int in_row = threadIdx.x / (TILE_Z / 4), in_quad = threadIdx.x % (TILE_Z / 4);
  const int in_y = tile.y * OUT_ROWS - H + in_row, in_z = tile.z * TILE_Z + 4 * in_quad;
  const int out_row = threadIdx.x / TILE_Z * OWN_ROWS, out_y = tile.y * OUT_ROWS + out_row;
  const int out_z = tile.z * TILE_Z + threadIdx.x % TILE_Z;
  const DkFloat4 z_scales = dk_load_float4 (a->scales[2], in_z, nz, 0);
  float y_scales[OWN_ROWS], sums[OWN_ROWS][TAPS] = {};
  DkFloat4 loaded[QUADS];

  DK_UNROLL
  for (int r = 0; r < OWN_ROWS; r++)
    y_scales[r] = out_y + r < ny ? a->scales[1][out_y + r] : 0;
  auto load = [&] (int x) {
    bool inside = x >= 0 && x < nx && in_y >= 0 && in_y < ny;

    DK_UNROLL
    for (int q = 0; q < QUADS; q++) {
      int z = in_z - H + 4 * q;
      loaded[q] = inside && z >= 0
                      ? dk_load_float4 (a->in + ((size_t) x * ny + in_y) * nz, z, nz, 0)
                      : DkFloat4{};
    }
  };

  load (x0 - RADIUS);
  for (int x = x0 - RADIUS; x < x1 + RADIUS; x++) {
    DkFloat4 along_z = {};

    DK_UNROLL
    for (int i = 0; i < 4; i++) {
      DK_UNROLL
      for (int k = 0; k < TAPS; k++)
        along_z.at[i] = fmaf (w[k], loaded[(H - RADIUS + i + k) / 4].at[(H - RADIUS + i + k) % 4],
                              along_z.at[i]);
      along_z.at[i] *= z_scales.at[i];
    }
    tiles[x & 1][in_row][in_quad] = along_z;
    load (x + 1);
    __syncthreads ();

    const float *column = tiles[x & 1][out_row + H - RADIUS][0].at + threadIdx.x % TILE_Z;
    float rows[OWN_ROWS + TAPS - 1];
    DK_UNROLL
    for (int r = 0; r < OWN_ROWS + TAPS - 1; r++)
      rows[r] = column[r * TILE_Z];

    int done = x - RADIUS;
    float x_scale = done >= x0 ? a->scales[0][done] : 0;
    DK_UNROLL
    for (int r = 0; r < OWN_ROWS; r++) {
      float along_y = 0;

      DK_UNROLL
      for (int k = 0; k < TAPS; k++)
        along_y = fmaf (w[k], rows[r + k], along_y);
      along_y *= y_scales[r];
      DK_UNROLL
      for (int k = TAPS - 1; k >= 0; k--)
        sums[r][k] = fmaf (w[k], along_y, k > 0 ? sums[r][k - 1] : 0);
      if (done >= x0 && out_y + r < ny && out_z < nz)
        a->out[((size_t) done * ny + out_y + r) * nz + out_z] = sums[r][TAPS - 1] * x_scale;
    }
  }
}

template<int RADIUS> static __global__ void
__launch_bounds__ (THREADS, 2) fused_kernel (const __grid_constant__ Args args, DkRows items)
{
  dk_await_previous_kernel ();
  blur_tile<RADIUS> (&args, blockIdx.x);
}

static void
blur_fused (DkStream *stream, Args *a)
{
  static const void *const kernels[MAX_FUSED_RADIUS] = {
    (void *) fused_kernel<1>, (void *) fused_kernel<2>, (void *) fused_kernel<3>,
    (void *) fused_kernel<4>, (void *) fused_kernel<5>, (void *) fused_kernel<6>,
    (void *) fused_kernel<7>, (void *) fused_kernel<8>,
  };
  uint32_t in_plane =
      DK_DIV_UP (a->size[1], TILE_ROWS - 2 * HALO (a->radius)) * DK_DIV_UP (a->size[2], TILE_Z);

  a->walk = DK_MIN (DK_DIV_UP (a->size[0], DK_MAX (MIN_BLOCKS / in_plane, 1u)), MAX_WALK);
  uint32_t n_tiles = DK_DIV_UP (a->size[0], a->walk) * in_plane;
  dk_cuda_launch (stream, { kernels[a->radius - 1], THREADS, THREADS, 0 }, a, dk_rows (n_tiles));
}
#endif

/* Uploads the weights, followed by each axis's factors that renormalise them at the border. */
static void
make_taps (DkStream *stream, DkBlur *state, Args *a, double sigma)
{
  size_t n_weights = 2 * a->radius + 1, n = n_weights + a->size[0] + a->size[1] + a->size[2];
  float *taps = (float *) dk_host_new (n * sizeof (float)), *scale = taps + n_weights;
  double *before = (double *) dk_host_new ((n_weights + 1) * sizeof (double));

  for (int32_t k = -a->radius; k <= a->radius; k++) {
    taps[k + a->radius] = (float) (exp (-0.5 * (k / sigma) * (k / sigma)) / (1 + 2.5 * sigma));
    before[k + a->radius + 1] = before[k + a->radius] + taps[k + a->radius];
  }
  for (int axis = 0; axis < 3; axis++)
    for (int32_t i = 0; i < (int32_t) a->size[axis]; i++)
      *scale++ =
          (float) (1 /
                   (before[a->radius + DK_MIN (a->radius, (int32_t) a->size[axis] - 1 - i) + 1] -
                    before[a->radius - DK_MIN (a->radius, i)]));
  memcpy (a->fused_weights, taps, DK_MIN (n_weights * sizeof (float), sizeof a->fused_weights));

  a->weights = (const float *) dk_constants (stream, &state->taps, taps, n * sizeof (float));
  for (int axis = 0; axis < 3 && a->weights; axis++)
    a->scales[axis] = axis ? a->scales[axis - 1] + a->size[axis - 1] : a->weights + n_weights;
  free (before);
  free (taps);
}

void
DK_FN (blur) (DkStream *stream, DkBlur *state, const DkBlurParams *params)
{
  const int32_t *size = params->grid.size;
  Args a = { .in = params->in,
             .out = params->out,
             .size = { (uint32_t) size[0], (uint32_t) size[1], (uint32_t) size[2] },
             .radius = (int32_t) DK_MAX (floor (3 * params->sigma), 1) };

  make_taps (stream, state, &a, params->sigma);
#ifdef __CUDACC__
  if (a.radius <= MAX_FUSED_RADIUS) {
    blur_fused (stream, &a);
    return;
  }
#endif

  float *between = (float *) dk_scratch (stream, &state->between,
                                         (size_t) dk_grid_voxels (&params->grid) * sizeof (float));
  for (a.axis = 2; a.axis >= 0; a.axis--) {
    a.out = a.axis == 1 ? between : params->out;
    DK_FOR (stream, blur_span, dk_rows (a.size[0] * a.size[1] * DK_DIV_UP (a.size[2], SPAN)), &a);
    a.in = a.out;
  }
}
