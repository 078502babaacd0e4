/* A field's bytes often equal those of the same field in the next record, since neighbouring points
 * share signs, exponents and leading digits. They seldom equal those of another field. So the share
 * of equal bytes peaks where the distance between them is the size of a record. */
#include "layoutcheck.h"
#include "common/util/error.h"

/* The sample is so many windows, spread over the sweep, which may begin with empty points. */
#define N_WINDOWS 16
#define WINDOW_BYTES 512
/* These bound the sizes that are tried. No record is smaller than x, y and z. */
#define LEAST_RECORD_BYTES 12
#define MOST_RECORD_BYTES 128
/* A size must match this many times as well as another to be clearly better. In KITTI's and
 * nuScenes' sweeps the right size wins by a factor of about 5 to 9, or 2 if they are shuffled. */
#define CLEAR_FACTOR 1.5
/* It must also win by this, over the root of the number of bytes. That is some six standard
 * deviations of the share that matches by chance. */
#define CLEAR_MARGIN 1.1
/* A size that matches this share as well as another ties with it. */
#define TIE 0.8
/* No sensor measures a value outside these bounds, but other types often look so as floats. */
#define LEAST_VALUE 1e-30f
#define MOST_VALUE 1e30f

typedef struct {
  guint8 windows[N_WINDOWS][WINDOW_BYTES + MOST_RECORD_BYTES]; /* Each starts with a record. */
} Sample;

static void
take_sample (GstBuffer *records, gsize record_bytes, Sample *sample)
{
  gsize last = (gst_buffer_get_size (records) - sizeof sample->windows[0]) / record_bytes;

  static_assert (sizeof sample->windows[0] <=
                 GST_DEPTH_LEAST_RECORDS_TO_CHECK * LEAST_RECORD_BYTES);
  for (gsize i = 0; i < N_WINDOWS; i++)
    gst_buffer_extract (records, i * last / (N_WINDOWS - 1) * record_bytes, sample->windows[i],
                        sizeof sample->windows[i]);
}

/* Returns the share of the bytes that recur after @lag. Zeros don't count, since padding and empty
 * points would match at any distance. */
static gdouble
correlation (const Sample *sample, guint lag)
{
  guint n_equal = 0, n_counted = 1;

  for (gsize i = 0; i < N_WINDOWS; i++) {
    const guint8 *bytes = sample->windows[i];

    for (gsize k = 0; k < WINDOW_BYTES; k++) {
      n_counted += bytes[k] != 0;
      n_equal += (bytes[k] != 0) & (bytes[k] == bytes[k + lag]);
    }
  }
  return (gdouble) n_equal / n_counted;
}

static gboolean
is_clearly_better (gdouble score, gdouble other, gdouble margin)
{
  return score > CLEAR_FACTOR * other + margin;
}

/* Returns a size of record that fits the bytes better than @record_bytes, or else that one. */
static guint
find_record_size (const Sample *sample, gsize file_bytes, guint record_bytes)
{
  gdouble scores[MOST_RECORD_BYTES + 1] = {}, own = correlation (sample, record_bytes), best = own;
  gdouble margin = CLEAR_MARGIN / sqrt (MIN (file_bytes, N_WINDOWS * WINDOW_BYTES));

  for (guint size = LEAST_RECORD_BYTES; size <= MOST_RECORD_BYTES; size++) {
    scores[size] = file_bytes % size == 0 ? correlation (sample, size) : 0;
    best = MAX (best, scores[size]);
  }
  /* The multiples of the true size match about as well as it does, so the smallest is taken. */
  for (guint size = LEAST_RECORD_BYTES; size <= MOST_RECORD_BYTES; size++) {
    /* A part of the layout's size can at best tie with it, so it must beat the next field. */
    gdouble to_beat = record_bytes % size == 0 && scores[size] >= TIE * own
                          ? correlation (sample, sizeof (gfloat))
                          : own;

    if (scores[size] >= TIE * best && is_clearly_better (best, to_beat, margin))
      return size;
  }
  return record_bytes;
}

/* Returns whether over a tenth of a float field's values can't be measurements. */
static gboolean
find_absurd_value (const Sample *sample, const GstDepthFileField *field, guint record_bytes,
                   gfloat *example)
{
  guint n_absurd = 0, n_values = 0;

  for (gsize i = 0; i < N_WINDOWS; i++) {
    for (gsize at = field->offset; at < WINDOW_BYTES; at += record_bytes, n_values++) {
      gfloat value = GST_READ_FLOAT_LE (sample->windows[i] + at), size = fabsf (value);

      /* Zero, the largest float and infinity all mark missing points. */
      if ((size > 0 && size < LEAST_VALUE) || (size > MOST_VALUE && size < G_MAXFLOAT)) {
        *example = value;
        n_absurd++;
      }
    }
  }
  return 10 * n_absurd > n_values;
}

static gchar *
describe_size (guint found, guint record_bytes)
{
  g_autofree gchar *names = gst_depth_layout_names_of_size (found);

  return g_strdup_printf ("the records seem to have %u bytes%s%s, and not the layout's %u. If the "
                          "layout is right, list its fields and end with size=%u",
                          found, names ? ", as in " : "", names ? names : "", record_bytes,
                          record_bytes);
}

gboolean
gst_depth_layout_check (const GstDepthLayout *layout, GstBuffer *records, gchar **doubt,
                        GError **error)
{
  guint own = layout->record_bytes;
  Sample sample;
  gfloat example = 0;

  take_sample (records, own, &sample);
  guint found = layout->states_size || own > MOST_RECORD_BYTES
                    ? own
                    : find_record_size (&sample, gst_buffer_get_size (records), own);
  g_autofree gchar *mismatch = found != own ? describe_size (found, own) : nullptr;

  /* Right records can repeat at a multiple or a part of their size: a lidar may put out two returns
   * in turn, and a record may hold two positions. */
  if (mismatch && found % own != 0 && own % found != 0)
    return gst_depth_fail_input (error, "%s", mismatch);
  *doubt = g_steal_pointer (&mismatch);

  for (const GstDepthFileField *field = layout->fields;
       field < layout->fields + layout->n_fields && !*doubt; field++)
    if (field->type == DK_F32 && !gst_depth_field_is_packed_color (field) &&
        find_absurd_value (&sample, field, own, &example))
      *doubt = g_strdup_printf ("\"%s\" has values such as %g, so it seems not to be a "
                                "little-endian f32 at byte %u",
                                field->name, (gdouble) example, field->offset);
  return TRUE;
}
