#include "source.h"

#define DEFAULT_FPS 30

G_DEFINE_ABSTRACT_TYPE (GstDepthSource, gst_depth_source, GST_TYPE_PUSH_SRC)

#define SELF(object) ((GstDepthSource *) (object))
#define CLASS_OF(object) ((GstDepthSourceClass *) G_OBJECT_GET_CLASS (object))
#define PARENT_CLASS GST_BASE_SRC_CLASS (gst_depth_source_parent_class)

static const GstDepthProperty properties[] = {
  GST_DEPTH_PROPERTY (BOOLEAN, GstDepthSource, is_live, "is-live",
                      "Keep to the clock, as a camera does", .before_start = TRUE),
  {},
};

static gboolean
configure (gpointer self, GError **error)
{
  gst_base_src_set_live (self, SELF (self)->is_live);
  SELF (self)->next_time = 0;
  return CLASS_OF (self)->configure (self, error);
}

static void
stop (gpointer self)
{
  CLASS_OF (self)->stop (self);
}

static GstStateChangeReturn
change_state (GstElement *element, GstStateChange transition)
{
  return gst_depth_engine_change_state (&SELF (element)->engine, transition, PARENT_CLASS,
                                        configure, stop);
}

static gboolean
negotiate (GstBaseSrc *base)
{
  GstDepthSource *self = SELF (base);
  g_autoptr (GstCaps) ours = CLASS_OF (self)->output_caps (self);
  g_autoptr (GError) error = nullptr;

  gst_caps_set_simple (ours, "framerate", GST_TYPE_FRACTION_RANGE, 1, G_MAXINT, G_MAXINT, 1,
                       nullptr);
  g_autoptr (GstCaps) wanted = gst_pad_peer_query_caps (base->srcpad, ours);
  GstCaps *possible = gst_caps_intersect_full (wanted, ours, GST_CAPS_INTERSECT_FIRST);
  g_autoptr (GstCaps) caps = gst_depth_engine_choose_form (&self->engine, base->srcpad, possible);
  if (gst_caps_is_empty (caps))
    return FALSE;
  if (!CLASS_OF (self)->fixate (self, caps, &error)) {
    gst_depth_post_error (self, error);
    return FALSE;
  }

  GstStructure *structure = gst_caps_get_structure (caps, 0);
  gst_structure_fixate_field_nearest_fraction (structure, "framerate", DEFAULT_FPS, 1);
  if (gst_structure_has_field (structure, "pixel-aspect-ratio"))
    gst_structure_fixate_field_nearest_fraction (structure, "pixel-aspect-ratio", 1, 1);
  gst_structure_fixate (structure);
  GST_OBJECT_LOCK (self);
  gst_structure_get_fraction (structure, "framerate", &self->fps_n, &self->fps_d);
  GST_OBJECT_UNLOCK (self);
  return gst_depth_engine_set_output_caps (&self->engine, caps) &&
         gst_base_src_set_caps (base, caps);
}

/* The engine allocates, and the parent would fill any pool that is left here. */
static gboolean
decide_allocation (GstBaseSrc *base, GstQuery *answer)
{
  while (gst_query_get_n_allocation_pools (answer) > 0)
    gst_query_remove_nth_allocation_pool (answer, 0);
  return TRUE;
}

static gboolean
query (GstBaseSrc *base, GstQuery *question)
{
  GstDepthSource *self = SELF (base);

  if (GST_QUERY_TYPE (question) != GST_QUERY_LATENCY)
    return gst_depth_engine_query (&self->engine, nullptr, question) ||
           PARENT_CLASS->query (base, question);

  GST_OBJECT_LOCK (self);
  GstClockTime period = gst_util_uint64_scale (GST_SECOND, self->fps_d, self->fps_n);
  GST_OBJECT_UNLOCK (self);
  gst_query_set_latency (question, gst_base_src_is_live (base), period, GST_CLOCK_TIME_NONE);
  return TRUE;
}

static gboolean
is_seekable (GstBaseSrc *base)
{
  return !gst_base_src_is_live (base);
}

static gboolean
do_seek (GstBaseSrc *base, GstSegment *segment)
{
  segment->time = segment->start;
  SELF (base)->next_time = segment->position;
  return segment->rate > 0;
}

static GstClockTime
time_of (GstDepthSource *self, guint64 index)
{
  return gst_util_uint64_scale (index, self->fps_d * GST_SECOND, self->fps_n);
}

/* Like a camera, a live source starts at the present, and skips what it has been too slow for. */
static guint64
next_index (GstDepthSource *self)
{
  guint64 index =
      gst_util_uint64_scale_round (self->next_time, self->fps_n, self->fps_d * GST_SECOND);
  GstClockTime now = gst_element_get_current_running_time (GST_ELEMENT (self));

  if (!gst_base_src_is_live (GST_BASE_SRC (self)) || !GST_CLOCK_TIME_IS_VALID (now))
    return index;
  return MAX (index, gst_util_uint64_scale (now, self->fps_n, self->fps_d * GST_SECOND));
}

/* The parent shifts all timestamps by how late the first buffer is, if it has to wait for that one.
 * Sources on one clock would then disagree on when things happen. */
static void
get_times (GstBaseSrc *base, GstBuffer *buffer, GstClockTime *start, GstClockTime *end)
{
  if (gst_base_src_is_live (base) && SELF (base)->engine.n_begun > 1) {
    *start = GST_BUFFER_PTS (buffer);
    *end = *start + GST_BUFFER_DURATION (buffer);
  }
}

static GstFlowReturn
create (GstPushSrc *push_src, GstBuffer **output)
{
  GstDepthSource *self = SELF (push_src);
  GstBaseSrc *base = GST_BASE_SRC (self);
  g_autoptr (GError) error = nullptr;
  gboolean changed;

  if (!gst_depth_properties_apply (self, &changed, &error) ||
      (changed && !CLASS_OF (self)->configure (self, &error))) {
    gst_depth_properties_invalidate (self);
    return gst_depth_post_error (self, error);
  }
  if (changed && !gst_base_src_negotiate (base))
    return GST_PAD_IS_FLUSHING (base->srcpad) ? GST_FLOW_FLUSHING : GST_FLOW_NOT_NEGOTIATED;

  guint64 index = next_index (self);
  GstClockTime pts = time_of (self, index);
  if (GST_CLOCK_TIME_IS_VALID (base->segment.stop) && pts >= base->segment.stop)
    return GST_FLOW_EOS;
  self->next_time = time_of (self, index + 1);

  GstDepthJob *job = gst_depth_job_begin (&self->engine, &error);
  if (!job)
    return gst_depth_post_error (self, error);
  CLASS_OF (self)->process (self, job, index, pts, &error);
  g_autoptr (GstBuffer) buffer = gst_depth_job_finish (job, pts, self->next_time - pts, &error);
  if (!buffer || !gst_depth_job_settle (job, &error))
    return gst_depth_post_error (self, error);
  GST_BUFFER_OFFSET (buffer) = index;
  GST_BUFFER_OFFSET_END (buffer) = index + 1;
  *output = g_steal_pointer (&buffer);
  return GST_FLOW_OK;
}

static void
gst_depth_source_finalize (GObject *object)
{
  gst_depth_engine_finalize (&SELF (object)->engine);
  G_OBJECT_CLASS (gst_depth_source_parent_class)->finalize (object);
}

static void
gst_depth_source_class_init (GstDepthSourceClass *klass)
{
  GstBaseSrcClass *base = GST_BASE_SRC_CLASS (klass);

  G_OBJECT_CLASS (klass)->finalize = gst_depth_source_finalize;
  GST_ELEMENT_CLASS (klass)->change_state = change_state;
  base->negotiate = negotiate;
  base->decide_allocation = decide_allocation;
  base->query = query;
  base->is_seekable = is_seekable;
  base->do_seek = do_seek;
  base->get_times = get_times;
  klass->parent.create = create;
  gst_depth_engine_class_init (klass, G_STRUCT_OFFSET (GstDepthSource, engine));
  gst_depth_properties_install (klass, properties, 0);
}

static void
gst_depth_source_init (GstDepthSource *self)
{
  gst_depth_engine_init (&self->engine, self);
  gst_base_src_set_format (GST_BASE_SRC (self), GST_FORMAT_TIME);
  self->fps_n = DEFAULT_FPS;
  self->fps_d = 1;
}
