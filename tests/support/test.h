/* This header declares the helpers that all the tests share. */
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

/* Returns whether the back end under test is CUDA. */
gboolean test_on_gpu (void);
/* These mark the test as skipped when they return FALSE or NULL. */
gboolean test_needs_gpu (void);
gboolean test_needs_elements (const gchar *names);
const gchar *test_needs_data (void);

/* Under a sanitizer, what this thread allocates between false and true may leak. */
void test_count_leaks (bool counts);

/* Formats a string that lives until the test is over. */
const gchar *text (const gchar *format, ...) G_GNUC_PRINTF (1, 2);
/* Returns @data, and calls @destroy on it when the test is over. */
gpointer keep (gpointer data, GDestroyNotify destroy);
#define scratch_array(Type, n) ((Type *) keep (g_new0 (Type, (gsize) (n) + 1), g_free))
/* These return a path in a folder that is removed when the test is over. */
const gchar *temp_path (const gchar *name);
const gchar *temp_file (const gchar *name, const gchar *contents);
/* Returns a generator that gives the same numbers each time the test is run. */
GRand *test_random (guint seed);

/* data.c makes inputs without using the code under test. */

typedef struct {
  const gchar *name, *dtype;
  guint element_size, width; /* A width of 0 gives one dimension. */
  gconstpointer data;
} TestArray;

#define POSITIONS(data) { "position", "F32", 4, 3, data }

/* Makes a safetensors file whose arrays are not aligned. @arrays ends with an empty entry. */
GstBuffer *make_cloud (guint n_rows, const TestArray *arrays);
/* Makes a grid of 0.5 m voxels whose lowest corner is at (-1, 0, 10). */
GstBuffer *make_grid (const guint size[3], const gfloat *values);
GstBuffer *make_safetensors (const gchar *header, gconstpointer data, gsize size);
/* Makes a picture of one plane, with @padding bytes of 0xee before it and after each row. */
GstBuffer *make_picture (GstVideoFormat format, guint width, guint height, gconstpointer rows,
                         guint padding);
const gchar *video_caps (GstVideoFormat format, guint width, guint height);
const gchar *numbers (const gdouble *values, guint n);

/* geometry.c is a float64 camera model that serves as a reference. */

typedef struct {
  guint width, height;
  gdouble fx, fy, cx, cy, k[8];
  gdouble pose[16];
  const gchar *model; /* A rig file's name for it; NULL means brown-conrady. */
} TestCamera;

/* Returns a pinhole camera at the origin. Its principal point is a little off centre, which exposes
 * code that assumes the centre. */
TestCamera camera_new (guint width, guint height, gdouble focal);
/* Puts the camera at @from, facing @at, with the world's z upwards in its picture. If it looks
 * along z, its x axis is the world's. */
void camera_aim (TestCamera *camera, const gdouble from[3], const gdouble at[3]);
/* Finds a pixel's ray in world axes, scaled to a depth of 1. Returns FALSE if the lens has no ray
 * for that pixel. */
gboolean camera_ray (const TestCamera *camera, gdouble u, gdouble v, gdouble direction[3]);
/* Finds a world point's pixel. Returns FALSE if the point is behind the camera. */
gboolean camera_project (const TestCamera *camera, const gdouble point[3], gdouble pixel[2]);
TestCamera camera_from (const GstDepthCamera *camera);
const gchar *rig_file (const TestCamera *cameras, guint n);

/* run.c runs pipelines. A run is two copies of a pipeline: one on the back end under test, and a
 * twin on the CPU. Whatever is pulled from them must be the same bytes. Runs end with the test.
 *
 * When either pipeline posts an error, the test fails with its text in the pull or wait that is
 * under way, or in the next one, or else when the run stops. Starting and pushing never block, and
 * they don't report the error, so that run_expect_error() can follow them. */

/* A wait gives up after this long, which is enough under a sanitizer. No test is timed by it. */
#define TEST_TIMEOUT (300 * GST_SECOND)

typedef struct {
  GstElement *pipeline, *twin;
  /* If not 0, frames may differ from the twin's by this share of the sum of their floats. */
  gdouble tolerance;

  /* These are private to run.c. Streaming threads set the error atomically. */
  gchar *first_error;
  bool allows_errors;
} Run;

/* In a description, these stand for an appsrc named "in" and an appsink named "out". */
#define IN "appsrc name=in format=time max-bytes=0 "
#define OUT " appsink name=out sync=false async=false wait-on-eos=false "
#define GRID "application/x-voxel-grid"
#define POINTS "application/x-point-cloud"

Run *run_new (const gchar *description);
Run *run_start (const gchar *description);
/* These two make a run with no twin. The second also starts it. */
Run *run_new_alone (const gchar *description);
Run *run_alone (const gchar *description);
void run_set_state (Run *run, GstState state);
/* Waits until a change of state or a flushing seek is complete. */
void run_wait_for_state (Run *run);
/* @object is an element's name, or "element::pad". */
void run_set (Run *run, const gchar *object, const gchar *property, const gchar *value);
GstElement *run_element (Run *run, const gchar *name);
const GstStructure *run_stats (Run *run, const gchar *element);
const gchar *run_caps (Run *run, const gchar *element);
/* Takes @buffer, and stamps it as frame @index at 30 frames a second. */
void run_push (Run *run, const gchar *source, const gchar *caps, GstBuffer *buffer, guint index);
void run_end (Run *run, const gchar *source);
/* Returns NULL at the end of the stream. The buffer lasts as long as the test. */
[[nodiscard]] GstBuffer *run_pull (Run *run, const gchar *sink);
/* Does the same for a run with no twin, but the caller owns the sample and can release it early. */
[[nodiscard]] GstSample *run_pull_sample (Run *run, const gchar *sink);
/* These two fail the test if the stream has ended. */
const GstDepthFrame *run_pull_frame (Run *run, const gchar *sink);
void run_skip (Run *run, const gchar *sink, guint n_buffers);
void run_to_end (Run *run);
/* Returns the next message of these types, or NULL after @timeout. With GST_CLOCK_TIME_NONE, the
 * test fails if no message comes. */
GstMessage *run_wait_for (Run *run, GstMessageType types, GstClockTime timeout);
/* Expects each pipeline's first error to contain @cause, and to come from one of our elements,
 * which must post no other. */
void run_expect_error (Run *run, const gchar *cause);
/* A test calls this if it reads errors from the bus itself, or pulls what came before an error. An
 * error then fails only a pull or wait that has nothing to return. */
void run_allow_errors (Run *run);
/* A test that waits in a loop of its own calls this in each round. */
void run_assert_no_error (Run *run);
/* Makes any error on @bus fail the test as it is posted. It is for elements outside a run. */
void fail_on_bus_errors (GstBus *bus);
/* Pushes one cloud through @elements. */
const GstDepthFrame *process_cloud (const gchar *elements, guint n_rows, const TestArray *arrays);

/* results.c reads a pipeline's output. */

const GstDepthFrame *parse_frame (GstBuffer *buffer);
const guint8 *buffer_bytes (GstBuffer *buffer);
/* Checks the array's type and width, and returns its data. */
gconstpointer array_of (const GstDepthFrame *frame, const gchar *name, DkType type, guint width);
#define assert_array(frame, name, dtype, width, Type, ...)                     \
  g_assert_cmpmem (array_of (frame, name, dtype, width),                       \
                   gst_depth_array_bytes (gst_depth_frame_find (frame, name)), \
                   ((Type[]) { __VA_ARGS__ }), sizeof ((Type[]) { __VA_ARGS__ }))
guint rows_of (const GstDepthFrame *frame, const gchar *name);
#define positions_of(frame) ((const gfloat (*)[3]) array_of (frame, "position", DK_F32, 3))
/* Returns a counter from the header of a frame in the plain (safetensors) form. */
guint counter_of (GstBuffer *frame, const gchar *name);
void assert_same_bytes (GstBuffer *a, GstBuffer *b);
GstBuffer *read_file (const gchar *path);
guint64 stat_of (const GstStructure *stats, const gchar *field);
/* Returns one number of an array in @stats. */
gdouble stat_at (const GstStructure *stats, const gchar *field, guint index);
