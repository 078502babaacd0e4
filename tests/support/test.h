/* What the tests share. */
#pragma once

#include "common/camera/importers/calibrationfile.h"
#include "common/frame/safetensors.h"
#include "common/util/text.h"

#include <gst/app/app.h>
#include <gst/video/video.h>

/* Defines and registers the test /suite/name. */
#define TEST(suite, name)                                               \
  static void suite##_##name (void);                                    \
  __attribute__ ((constructor)) static void add_##suite##_##name (void) \
  {                                                                     \
    test_register ("/" #suite "/" #name, suite##_##name);               \
  }                                                                     \
  static void suite##_##name (void)

void test_register (const gchar *path, GTestFunc func);

#define assert_near(a, b, tolerance) \
  g_assert_cmpfloat (fabs ((gdouble) (a) - (gdouble) (b)), <=, tolerance)
#define assert_contains(text, part)                                      \
  G_STMT_START                                                           \
  {                                                                      \
    if (!strstr (text, part))                                            \
      g_error ("\"%s\" is not in \"%s\"", part, (const gchar *) (text)); \
  }                                                                      \
  G_STMT_END

/* Whether the back end under test is CUDA. */
gboolean test_on_gpu (void);
/* These mark the test as skipped when they return FALSE or NULL. */
gboolean test_needs_gpu (void);
gboolean test_needs_elements (const gchar *names);
const gchar *test_needs_data (void);

/* A string that lives until the test is over. */
const gchar *text (const gchar *format, ...) G_GNUC_PRINTF (1, 2);
/* Keeps @data as long. */
gpointer keep (gpointer data, GDestroyNotify destroy);
#define scratch_array(Type, n) ((Type *) keep (g_new0 (Type, (gsize) (n) + 1), g_free))
/* In a folder that is removed when the test is over. */
const gchar *temp_path (const gchar *name);
const gchar *temp_file (const gchar *name, const gchar *contents);
/* Seeded, and the same in every run. */
GRand *test_random (guint seed);

/* data.c: inputs, made without the code under test. */

typedef struct {
  const gchar *name, *dtype;
  guint element_size, width; /* width 0: one dimension */
  gconstpointer data;
} TestArray;

#define POSITIONS(data) { "position", "F32", 4, 3, data }

/* A safetensors file whose arrays have no alignment. @arrays ends with an empty entry. */
GstBuffer *make_cloud (guint n_rows, const TestArray *arrays);
/* Voxels of 0.5 m from (-1, 0, 10). */
GstBuffer *make_grid (const guint size[3], const gfloat *values);
GstBuffer *make_safetensors (const gchar *header, gconstpointer data, gsize size);
/* One plane, with @padding bytes of 0xee before it and after each row. */
GstBuffer *make_picture (GstVideoFormat format, guint width, guint height, gconstpointer rows,
                         guint padding);
const gchar *video_caps (GstVideoFormat format, guint width, guint height);
const gchar *numbers (const gdouble *values, guint n);

/* geometry.c: float64 references. */

typedef struct {
  guint width, height;
  gdouble fx, fy, cx, cy, k[8];
  gdouble pose[16];
  const gchar *model; /* as in a rig file; NULL is brown-conrady */
} TestCamera;

/* A pinhole at the origin with the principal point near, but not in, the middle. */
TestCamera camera_new (guint width, guint height, gdouble focal);
/* z is up, or if the camera looks along z, y is down. */
void camera_aim (TestCamera *camera, const gdouble from[3], const gdouble at[3]);
/* In the world, for depth 1. FALSE if the lens has none. */
gboolean camera_ray (const TestCamera *camera, gdouble u, gdouble v, gdouble direction[3]);
/* FALSE behind the camera. */
gboolean camera_project (const TestCamera *camera, const gdouble point[3], gdouble pixel[2]);
TestCamera camera_from (const GstDepthCamera *camera);
const gchar *rig_file (const TestCamera *cameras, guint n);

/* run.c: pipelines. A run is two of the same: one on the back end under test, and a twin on the
 * CPU. Whatever is pulled from them must be the same bytes. Runs end with the test. */

typedef struct {
  GstElement *pipeline, *twin;
  /* If not 0, frames may differ from the twin's by this share of the sum of their floats. */
  gdouble tolerance;
} Run;

/* In a description, these stand for an appsrc named "in" and an appsink named "out". */
#define IN "appsrc name=in format=time max-bytes=0 "
#define OUT " appsink name=out sync=false async=false wait-on-eos=false "
#define GRID "application/x-voxel-grid"
#define POINTS "application/x-point-cloud"

Run *run_new (const gchar *description);
Run *run_start (const gchar *description);
/* With no twin. */
Run *run_new_alone (const gchar *description);
Run *run_alone (const gchar *description);
void run_set_state (Run *run, GstState state);
/* @object is an element's name, or "element::pad". */
void run_set (Run *run, const gchar *object, const gchar *property, const gchar *value);
GstElement *run_element (Run *run, const gchar *name);
const GstStructure *run_stats (Run *run, const gchar *element);
const gchar *run_caps (Run *run, const gchar *element);
/* Takes @buffer, and stamps it as frame @index at 30 frames a second. */
void run_push (Run *run, const gchar *source, const gchar *caps, GstBuffer *buffer, guint index);
void run_end (Run *run, const gchar *source);
/* NULL at the end of the stream. */
GstBuffer *run_pull (Run *run, const gchar *sink);
const GstDepthFrame *run_pull_frame (Run *run, const gchar *sink);
void run_to_end (Run *run);
/* The next message of these types, or NULL after @timeout. An error that wasn't asked for is fatal.
 */
GstMessage *run_wait_for (Run *run, GstMessageType types, GstClockTime timeout);
/* Expects the first error to contain @cause, and to be the only one from one of our elements. */
void run_expect_error (Run *run, const gchar *cause);
/* Pushes one cloud through @elements. */
const GstDepthFrame *process_cloud (const gchar *elements, guint n_rows, const TestArray *arrays);

/* results.c: reading what came out. */

const GstDepthFrame *parse_frame (GstBuffer *buffer);
const guint8 *buffer_bytes (GstBuffer *buffer);
/* Checks the array's type and width, and returns its data. */
gconstpointer array_of (const GstDepthFrame *frame, const gchar *name, DkType type, guint width);
guint rows_of (const GstDepthFrame *frame, const gchar *name);
#define positions_of(frame) ((const gfloat (*)[3]) array_of (frame, "position", DK_F32, 3))
/* A counter in a plain frame's header. */
guint counter_of (GstBuffer *frame, const gchar *name);
void assert_same_bytes (GstBuffer *a, GstBuffer *b);
GstBuffer *read_file (const gchar *path);
guint64 stat_of (const GstStructure *stats, const gchar *field);
/* One number of an array in @stats. */
gdouble stat_at (const GstStructure *stats, const gchar *field, guint index);
