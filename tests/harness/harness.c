/* The harness's mechanism: passes, guarded buffers, and the comparison with the reference. */
#include "harness.h"
#include "kernels/core/element.h"
#include "tests/support/test.h"

/* A guard band is as long as the alignment of dk_alloc(), so that buffers keep that alignment. */
static constexpr size_t GUARD_BYTES = 256;
/* The elements promise no more than this of an input on the GPU. */
static constexpr size_t GPU_ALIGNMENT = 16;
static constexpr size_t DEVICE_ARENA_BYTES = 64 << 20;
static constexpr size_t PINNED_ARENA_BYTES = 64 << 10;
static constexpr uint8_t DEFAULT_POISON = 0x5a;
/* A broken kernel fails every case, and the first few say enough. */
static constexpr unsigned MAX_REPORTS = 12;

typedef struct {
  const char *name;
  bool on_gpu;
  uint8_t poison;
  /* Inputs are aligned as little as they may be, rows are padded, and each case has a new state. */
  bool is_awkward;
} Pass;

/* As floats, the three poison bytes make a huge number, a negative one and a NaN. */
static const Pass passes[] = {
  { .name = "CPU", .poison = DEFAULT_POISON },
  { .name = "CPU (unaligned, new state)", .poison = 0xff, .is_awkward = true },
  { .name = "CUDA", .on_gpu = true, .poison = 0xc3 },
  { .name = "CUDA (unaligned, new state)", .on_gpu = true, .poison = 0xff, .is_awkward = true },
};

/* Buffers are cut from one allocation, because thousands of CUDA allocations would take seconds. */
typedef struct {
  uint8_t *memory;
  size_t used;
} Arena;

typedef struct {
  const char *name;
  bool is_output;
  DkType type;
  uint32_t width; /* elements in a row */
  DkRows rows;
  size_t stride;
  /* The block holds both guard bands, and the rows begin at the offset. */
  uint8_t *block;
  size_t block_bytes, offset;
  uint8_t *before; /* what was uploaded to the block */
} Buffer;

typedef struct {
  void *data;
  size_t size;
  GDestroyNotify clear;
} State;

/* The outputs of a pass, each as a label, a size and that many bytes. */
typedef struct {
  const char *name;
  GString *bytes;
  size_t read;
} Recording;

typedef struct {
  Harness public;
  const Operator *op;
  const Pass *pass;
  uint32_t seed, n_cases, frame, n_outputs, n_reports;
  GString *case_name;
  Arena device, pinned;
  GArray *buffers, *states;
  GPtrArray *host_arrays;
  GString *recorded;   /* is null unless this pass is the reference */
  Recording *expected; /* is null if there is nothing to compare with */
  double worst_error;
} Runner;

G_GNUC_PRINTF (3, 4)
static void
report (Runner *r, const char *buffer, const char *format, ...)
{
  va_list args;

  va_start (args, format);
  g_autofree char *problem = g_strdup_vprintf (format, args);
  va_end (args);
  if (r->n_reports++ < MAX_REPORTS)
    g_test_message ("%s on %s, seed %u, case \"%s\", frame %u, \"%s\": %s", r->op->name,
                    r->pass->name, r->seed, r->case_name->str, r->frame, buffer, problem);
  g_test_fail ();
}

/* Cases */

void *
harness_state (Harness *h, size_t size, GDestroyNotify clear)
{
  State state = { .data = g_malloc0 (size), .size = size, .clear = clear };

  g_array_append_val (((Runner *) h)->states, state);
  return state.data;
}

static void
clear_states (Runner *r)
{
  for (unsigned i = 0; i < r->states->len; i++) {
    State *state = &g_array_index (r->states, State, i);

    state->clear (state->data);
    memset (state->data, 0, state->size);
  }
}

void
begin_case (Harness *h, const char *format, ...)
{
  Runner *r = (Runner *) h;
  va_list args;

  g_assert_cmpuint (r->buffers->len, ==, 0);
  va_start (args, format);
  g_string_vprintf (r->case_name, format, args);
  va_end (args);
  g_rand_set_seed (h->random, dk_hash (r->seed) + g_str_hash (r->case_name->str));
  r->n_cases++;
  r->frame = 0;
  if (r->pass->is_awkward)
    clear_states (r);
}

double
harness_choose (Harness *h, const char *name, const double *values, size_t n)
{
  Runner *r = (Runner *) h;
  uint32_t index = r->n_cases - 1;
  uint32_t rotation = dk_hash (dk_hash (r->seed + g_str_hash (name)) + index / n);
  double value = values[((size_t) index + rotation) % n];

  g_string_append_printf (r->case_name, ", %s=%g", name, value);
  return value;
}

void *
harness_host_memory (Harness *h, size_t size)
{
  void *data = g_malloc0 (size + 1);

  g_ptr_array_add (((Runner *) h)->host_arrays, data);
  return data;
}

/* Buffers */

static size_t
row_bytes (const Buffer *buffer)
{
  return (size_t) buffer->width * dk_type_size (buffer->type);
}

static void
copy_rows (uint8_t *to, size_t to_stride, const uint8_t *from, size_t from_stride, size_t bytes,
           size_t n_rows)
{
  if (to_stride == bytes && from_stride == bytes && n_rows > 0)
    memcpy (to, from, n_rows * bytes);
  else
    for (size_t row = 0; row < n_rows; row++)
      memcpy (to + row * to_stride, from + row * from_stride, bytes);
}

/* Places a buffer, and uploads poison and the first @n_rows of @data, which are packed. */
static uint8_t *
add_buffer (Runner *r, Arena *arena, Buffer buffer, const uint8_t *data, size_t n_rows)
{
  size_t size = dk_type_size (buffer.type);

  buffer.stride = MAX (buffer.stride, row_bytes (&buffer));
  buffer.offset = GUARD_BYTES;
  if (r->pass->is_awkward && !buffer.is_output)
    buffer.offset += r->pass->on_gpu ? GPU_ALIGNMENT : size;
  buffer.block_bytes =
      DK_ROUND_UP (buffer.offset + buffer.rows.bound * buffer.stride + GUARD_BYTES, GUARD_BYTES);
  buffer.block = arena->memory + arena->used;
  arena->used += buffer.block_bytes;
  g_assert_cmpuint (arena->used, <=, arena == &r->pinned ? PINNED_ARENA_BYTES : DEVICE_ARENA_BYTES);

  buffer.before = host_array (&r->public, uint8_t, buffer.block_bytes);
  /* Outputs have their own poison, or a copy that overruns its input too would leave no trace. */
  memset (buffer.before, r->pass->poison ^ buffer.is_output, buffer.block_bytes);
  copy_rows (buffer.before + buffer.offset, buffer.stride, data, row_bytes (&buffer),
             row_bytes (&buffer), n_rows);
  dk_copy (r->public.stream, buffer.block, buffer.before, buffer.block_bytes);
  g_array_append_val (r->buffers, buffer);
  return buffer.block + buffer.offset;
}

void *
partial_input (Harness *h, const char *name, DkType type, size_t n, size_t capacity,
               const void *data)
{
  Runner *r = (Runner *) h;
  Buffer buffer = { .name = name, .type = type, .width = 1, .rows = dk_rows (capacity) };

  return add_buffer (r, &r->device, buffer, data, n);
}

void *
input (Harness *h, const char *name, DkType type, size_t n, const void *data)
{
  return partial_input (h, name, type, n, n, data);
}

void *
output (Harness *h, const char *name, DkType type, uint32_t width, DkRows rows)
{
  Runner *r = (Runner *) h;
  Buffer buffer = { .name = name, .is_output = true, .type = type, .width = width, .rows = rows };

  return add_buffer (r, &r->device, buffer, nullptr, 0);
}

uint32_t *
pinned_output (Harness *h, const char *name, uint32_t n)
{
  Runner *r = (Runner *) h;
  Buffer buffer = {
    .name = name, .is_output = true, .type = DK_U32, .width = 1, .rows = dk_rows (n)
  };

  return (uint32_t *) add_buffer (r, &r->pinned, buffer, nullptr, 0);
}

DkCounters
output_counters (Harness *h, uint32_t n)
{
  uint32_t *device = output (h, "counters", DK_U32, 1, dk_rows (n));

  return (DkCounters){ .device = device, .host = pinned_output (h, "host counters", n) };
}

static DkImage
add_image (Runner *r, const char *name, DkImage image, bool is_output)
{
  DkType type = image.bits == 32 ? DK_F32 : image.bits > 8 ? DK_U16 : DK_U8;
  Buffer buffer = { .name = name,
                    .is_output = is_output,
                    .type = type,
                    .width = image.width * image.pixel_stride / dk_type_size (type),
                    .rows = dk_rows (image.height) };

  /* GStreamer's own strides are multiples of 4. Only the CPU reads pictures with any stride. */
  if (!r->pass->is_awkward)
    buffer.stride = DK_ROUND_UP (row_bytes (&buffer), 4);
  else if (r->pass->on_gpu || is_output)
    buffer.stride = DK_ROUND_UP (row_bytes (&buffer) + 1, GPU_ALIGNMENT);
  else
    buffer.stride = row_bytes (&buffer) + 3 * dk_type_size (type);
  image.data = add_buffer (r, &r->device, buffer, image.data, is_output ? 0 : image.height);
  image.stride = buffer.stride;
  return image;
}

DkImage
input_image (Harness *h, const char *name, DkImage image)
{
  g_assert_cmpuint (image.stride, ==, image.width * image.pixel_stride);
  return add_image ((Runner *) h, name, image, false);
}

DkImage
output_image (Harness *h, const char *name, DkImage image)
{
  return add_image ((Runner *) h, name, image, true);
}

void *
download (Harness *h, const void *data, size_t size)
{
  void *copy = harness_host_memory (h, size);

  dk_copy (h->stream, copy, data, size);
  if (!dk_stream_sync (h->stream)) {
    report ((Runner *) h, "stream", "%s", h->stream->error.message);
    g_error ("the stream failed: %s", h->stream->error.message);
  }
  return copy;
}

/* Comparison */

static void
record (GString *recording, const char *label, const void *data, size_t size)
{
  g_string_append_len (recording, label, strlen (label) + 1);
  g_string_append_len (recording, (const char *) &size, sizeof size);
  g_string_append_len (recording, data, size);
}

/* Returns a copy of the next output of @recording, or null if that doesn't have this @label. */
static const void *
replay (Harness *h, Recording *recording, const char *label, size_t *size)
{
  const char *next = recording->bytes->str + recording->read;
  size_t left = recording->bytes->len - recording->read, header = strlen (label) + 1 + sizeof *size;

  if (left < header || !g_str_equal (next, label))
    return nullptr;
  memcpy (size, next + header - sizeof *size, sizeof *size);
  if (*size > left - header)
    return nullptr;
  recording->read += header + *size;
  return memcpy (harness_host_memory (h, *size), next + header, *size);
}

static const char *
describe_element (const void *array, DkType type, size_t i)
{
  uint64_t bits = 0;

  memcpy (&bits, (const uint8_t *) array + i * dk_type_size (type), dk_type_size (type));
  return text ("%.9g (0x%" G_GINT64_MODIFIER "x)", dk_element_load (array, type, i), bits);
}

static double
largest_finite_magnitude (const void *array, DkType type, size_t n)
{
  double largest = 0;

  for (size_t i = 0; i < n; i++) {
    double magnitude = fabs (dk_element_load (array, type, i));

    if (isfinite (magnitude))
      largest = MAX (largest, magnitude);
  }
  return largest;
}

/* Decides whether the row of the table allows two floats whose bits differ. */
static bool
is_allowed (Runner *r, double got, double expected, double scale)
{
  if (isnan (got) || isnan (expected))
    return isnan (got) && isnan (expected) && r->op->any_nan && r->pass->on_gpu;
  if (r->op->tolerance == 0)
    return false;

  double error = fabs (got - expected) / scale;
  r->worst_error = fmax (r->worst_error, error);
  return error <= r->op->tolerance;
}

static void
compare_elements (Runner *r, const char *name, DkType type, uint32_t width, size_t n,
                  const uint8_t *got, const uint8_t *expected)
{
  size_t size = dk_type_size (type), n_different = 0, n_nans = 0, first = 0;
  double scale = largest_finite_magnitude (expected, type, n);

  for (size_t i = 0; i < n; i++) {
    double a = dk_element_load (got, type, i), b = dk_element_load (expected, type, i);

    if (memcmp (got + i * size, expected + i * size, size) == 0 ||
        (dk_type_is_float (type) && is_allowed (r, a, b, scale)))
      continue;
    n_nans += isnan (a) && isnan (b);
    if (n_different++ == 0)
      first = i;
  }
  if (n_different > 0)
    report (r, name, "[%zu][%zu] is %s, but %s has %s; %zu of %zu elements differ%s", first / width,
            first % width, describe_element (got, type, first), r->expected->name,
            describe_element (expected, type, first), n_different, n,
            n_nans == n_different ? ", all as NaNs" : "");
}

void
compare (Harness *h, const char *name, DkType type, uint32_t width, size_t rows, const void *data)
{
  Runner *r = (Runner *) h;
  g_autofree char *label = g_strdup_printf ("%s/%u/%s", r->case_name->str, r->frame, name);
  size_t bytes_per_row = (size_t) width * dk_type_size (type), size = rows * bytes_per_row;
  size_t expected_size;

  r->n_outputs++;
  if (r->recorded)
    record (r->recorded, label, data, size);
  if (!r->expected)
    return;

  const void *expected = replay (h, r->expected, label, &expected_size);
  if (!expected) {
    report (r, name, "%s has other cases or outputs, so the rest is not compared",
            r->expected->name);
    r->expected = nullptr;
  } else if (size != expected_size) {
    report (r, name, "it has %zu rows, but %s has %zu", rows, r->expected->name,
            expected_size / bytes_per_row);
  } else if (memcmp (data, expected, size) != 0) {
    compare_elements (r, name, type, width, rows * width, data, expected);
  }
}

static void
check_buffer (Runner *r, const Buffer *buffer)
{
  Harness *h = &r->public;
  uint8_t *after = download (h, buffer->block, buffer->block_bytes);
  size_t bytes = row_bytes (buffer);

  if (buffer->is_output) {
    uint32_t rows = dk_rows_fetch (h->stream, buffer->rows);

    if (rows > buffer->rows.bound) {
      report (r, buffer->name, "its count is %u, but its bound is %u", rows, buffer->rows.bound);
      rows = buffer->rows.bound;
    }
    uint8_t *packed = host_array (h, uint8_t, rows *bytes);
    copy_rows (packed, bytes, after + buffer->offset, buffer->stride, bytes, rows);
    compare (h, buffer->name, buffer->type, buffer->width, rows, packed);
    /* With the rows restored, whatever still differs was written out of bounds. */
    copy_rows (after + buffer->offset, buffer->stride, buffer->before + buffer->offset,
               buffer->stride, bytes, buffer->rows.bound);
  }
  if (memcmp (after, buffer->before, buffer->block_bytes) != 0) {
    size_t i = 0;

    while (i < buffer->block_bytes && after[i] == buffer->before[i])
      i++;
    report (r, buffer->name,
            "byte %td of this %s was overwritten; it has %u rows of %zu bytes, %zu apart",
            (ptrdiff_t) (i - buffer->offset), buffer->is_output ? "output" : "input",
            buffer->rows.bound, bytes, buffer->stride);
  }
}

void
check_frame (Harness *h)
{
  Runner *r = (Runner *) h;

  for (unsigned i = 0; i < r->buffers->len; i++)
    check_buffer (r, &g_array_index (r->buffers, Buffer, i));
  g_array_set_size (r->buffers, 0);
  g_ptr_array_set_size (r->host_arrays, 0);
  r->device.used = r->pinned.used = 0;
  r->frame++;
}

/* Passes */

static uint32_t
read_seed (void)
{
  const char *seed = g_getenv ("GST_DEPTH_TEST_SEED");

  return seed ? (uint32_t) g_ascii_strtoull (seed, nullptr, 10) : 1000;
}

static void
run_pass (const Operator *op, const Pass *pass, GString *recorded, Recording *expected)
{
  DkError error = {};
  DkDevice *device = pass->on_gpu ? dk_device_cuda (0, &error) : dk_device_cpu ();
  DkStream stream;

  if (!device)
    g_error ("%s", error.message);
  dk_stream_init (&stream, device);
  Runner r = {
    .public = { .stream = &stream, .random = test_random (0) },
    .op = op,
    .pass = pass,
    .seed = read_seed (),
    .case_name = g_string_new (""),
    .device.memory = dk_alloc (device, DK_MEMORY_DEVICE, DEVICE_ARENA_BYTES, &error),
    .pinned.memory = dk_alloc (device, DK_MEMORY_PINNED, PINNED_ARENA_BYTES, &error),
    .buffers = g_array_new (false, false, sizeof (Buffer)),
    .states = g_array_new (false, false, sizeof (State)),
    .host_arrays = g_ptr_array_new_with_free_func (g_free),
    .recorded = recorded,
    .expected = expected,
  };
  g_assert_cmpstr (error.message, ==, "");

  if (expected)
    expected->read = 0;
  dk_inject_faults (pass->poison, -1);
  op->check (&r.public);
  dk_inject_faults (DEFAULT_POISON, -1);

  /* A check that compares nothing, or leaves its last frame unchecked, must not pass. */
  g_assert_cmpuint (r.n_outputs, >, 0);
  g_assert_cmpuint (r.buffers->len, ==, 0);
  if (r.expected && r.expected->read < r.expected->bytes->len)
    report (&r, "", "%s has more outputs", r.expected->name);
  g_test_message ("%s on %s: %u cases, %u outputs, %u failures%s", op->name, pass->name, r.n_cases,
                  r.n_outputs, r.n_reports,
                  op->tolerance > 0 ? text (", largest error %.2g", r.worst_error) : "");

  clear_states (&r);
  for (unsigned i = 0; i < r.states->len; i++)
    g_free (g_array_index (r.states, State, i).data);
  g_array_unref (r.states);
  g_array_unref (r.buffers);
  g_ptr_array_unref (r.host_arrays);
  g_string_free (r.case_name, true);
  dk_free (device, DK_MEMORY_DEVICE, r.device.memory, DEVICE_ARENA_BYTES);
  dk_free (device, DK_MEMORY_PINNED, r.pinned.memory, PINNED_ARENA_BYTES);
  dk_stream_clear (&stream);
  dk_device_unref (device);
}

/* Both back ends are compiled from one template, so a mistake in it changes both alike. To expose
 * that, one build saves its reference pass in the folder GST_DEPTH_TEST_SAVE, and another is
 * compared with the folder GST_DEPTH_TEST_BASELINE. */
static const char *
baseline_path (const char *variable, const Operator *op)
{
  const char *folder = g_getenv (variable);

  return folder ? text ("%s/%s-%u.bin", folder, op->name, read_seed ()) : nullptr;
}

static GString *
load_baseline (const char *path)
{
  g_autoptr (GError) error = nullptr;
  g_autofree char *contents = nullptr;
  size_t size;

  g_file_get_contents (path, &contents, &size, &error);
  g_assert_no_error (error);
  return g_string_new_len (contents, size);
}

static void
save_baseline (const char *path, const GString *bytes)
{
  g_autoptr (GError) error = nullptr;
  g_autofree char *folder = g_path_get_dirname (path);

  g_mkdir_with_parents (folder, 0777);
  g_file_set_contents (path, bytes->str, bytes->len, &error);
  g_assert_no_error (error);
}

void
harness_run (const Operator *op)
{
  const char *load_path = baseline_path ("GST_DEPTH_TEST_BASELINE", op);
  const char *save_path = baseline_path ("GST_DEPTH_TEST_SAVE", op);
  g_autoptr (GString) loaded = load_path ? load_baseline (load_path) : nullptr;
  g_autoptr (GString) recorded = g_string_new ("");
  Recording baseline = { .name = "the baseline", .bytes = loaded };
  Recording reference = { .name = "the reference", .bytes = recorded };

  run_pass (op, &passes[0], recorded, loaded ? &baseline : nullptr);
  if (save_path)
    save_baseline (save_path, recorded);
  for (size_t i = 1; i < G_N_ELEMENTS (passes); i++)
    if (!passes[i].on_gpu || test_on_gpu ())
      run_pass (op, &passes[i], nullptr, &reference);
}
