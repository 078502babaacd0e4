/* Differential testing of the operators, after dav1d's checkasm.
 *
 * A check is a function that runs one operator on many cases:
 *
 *   begin_case (h, "%u values", n);
 *   const float *in = input (h, "in", DK_F32, n, values);
 *   float *out = output (h, "out", DK_F32, 1, dk_rows (n));
 *   DK_CALL (halve, h->stream, state, in, out, n);
 *   check_frame (h);
 *
 * The harness calls it once for each pass. The first pass runs on the CPU and is the reference. The
 * others change the back end, the poison byte, the alignment and strides of the buffers, and the
 * age of the scratch memory, and must give the same outputs. A check therefore takes everything
 * that is random from h->random or choose(). */
#pragma once

#include "kernels/backend/device.h"
#include "kernels/core/grid.h"
#include "kernels/core/image.h"
#include "kernels/core/types.h"

#include <glib.h>

/* These are the fields that a check may use. */
typedef struct {
  DkStream *stream;
  GRand *random; /* is seeded again for each case */
} Harness;

/* A row of the table in table.c. */
typedef struct {
  const char *name;
  void (*check) (Harness *h);
  /* The operators that are tested only through this row, separated by spaces. */
  const char *stages;
  /* A float may differ by this share of the largest magnitude in its output. */
  double tolerance;
  /* A NaN on the GPU may have another sign and payload than on the CPU. */
  bool any_nan;
} Operator;

/* Runs all passes. Each difference is printed and fails the test, but doesn't end it. */
void harness_run (const Operator *op);

/* Returns the operator's zeroed state, which the harness clears and frees. Some passes reuse it
 * from case to case and others clear it, so a case must make the operator forget earlier frames. */
#define new_state(h, Type, clear) \
  ((Type *) harness_state (h, sizeof (Type), (GDestroyNotify) clear))
void *harness_state (Harness *h, size_t size, GDestroyNotify clear);

/* A case has one or more frames. */
void begin_case (Harness *h, const char *format, ...) G_GNUC_PRINTF (2, 3);
/* Waits for the stream, checks the guard bands and that no input was written to, and compares the
 * outputs. It ends the frame, and with it the life of every buffer and host array below. */
void check_frame (Harness *h);

/* Picks one of the numbers for a parameter, and adds it to the case's name. Each number comes up
 * once in every so many cases, and the seed decides how parameters are combined. */
#define choose(h, name, ...)                                 \
  harness_choose (h, name, (const double[]) { __VA_ARGS__ }, \
                  G_N_ELEMENTS (((const double[]) { __VA_ARGS__ })))
double harness_choose (Harness *h, const char *name, const double *values, size_t n);

/* Returns zeroed host memory. */
#define host_array(h, Type, n) ((Type *) harness_host_memory (h, sizeof (Type) * (size_t) (n)))
void *harness_host_memory (Harness *h, size_t size);

/* Inputs are uploaded between guard bands. The elements from @n to @capacity are poison. */
void *partial_input (Harness *h, const char *name, DkType type, size_t n, size_t capacity,
                     const void *data);
void *input (Harness *h, const char *name, DkType type, size_t n, const void *data);
/* Uploads @image, whose data is on the host, with the pass's stride. */
DkImage input_image (Harness *h, const char *name, DkImage image);

/* Outputs are poisoned, and lie between guard bands. If @rows has a count, it is read after the
 * operator has run, and only so many rows are compared. */
void *output (Harness *h, const char *name, DkType type, uint32_t width, DkRows rows);
uint32_t *pinned_output (Harness *h, const char *name, uint32_t n);
DkCounters output_counters (Harness *h, uint32_t n);
/* Gives @image memory and a stride. The padding of its rows counts as a guard band. */
DkImage output_image (Harness *h, const char *name, DkImage image);

/* For results that an operator leaves in its state, download() makes a host array of them, and
 * compare() compares a host array as if it were an output. */
void *download (Harness *h, const void *data, size_t size);
void compare (Harness *h, const char *name, DkType type, uint32_t width, size_t rows,
              const void *data);
