#include "gather.h"
#include "kernels/backend/cpu/threadpool.h"
#include "kernels/core/element.h"
#include "kernels/core/records.h"

typedef struct {
  const GstDepthPointFile *file;
  gsize first, n_points;
} Block;

static Block
block_at (const GstDepthPointFile *file, gsize index)
{
  gsize first = index * DK_BLOCK_RECORDS;

  return (Block){ file, first, MIN (DK_BLOCK_RECORDS, file->n_points - first) };
}

static void
run_on_blocks (const GstDepthPointFile *file, DkSpanFunc func, gpointer data)
{
  dk_parallel_for (func, data, DK_DIV_UP (file->n_points, DK_BLOCK_RECORDS), DK_BLOCKS_GRAIN);
}

/* Copies a field's values for a block of points, and converts them to the host's byte order. */
static void
copy_values (const Block *block, const GstDepthFileField *field, guint8 *to, gsize stride)
{
  const guint8 *from = field->data + block->first * field->stride;
  gsize size = dk_type_size (field->type), bytes = field->count * size;

  dk_copy_strided (to, stride, from, field->stride, bytes, block->n_points);
  for (gsize i = 0; block->file->big_endian && size > 1 && i < bytes; i++)
    dk_copy_strided (to + i, stride, from + (i ^ (size - 1)), field->stride, 1, block->n_points);
}

static void
load_values (const Block *block, const GstDepthFileField *field, gdouble values[DK_BLOCK_RECORDS])
{
  union {
    guint64 aligned;
    guint8 bytes[8 * DK_BLOCK_RECORDS];
  } stored;
  gpointer to = field->type == DK_F64 ? (gpointer) values : stored.bytes;

  copy_values (block, field, to, dk_type_size (field->type));
  for (gsize i = 0; to != values && i < block->n_points; i++)
    values[i] = dk_element_load (to, field->type, i);
}

typedef struct {
  const GstDepthPointFile *file;
  const GArray *routes;
  GMutex lock;
  gdouble rounding;
} Gathering;

static gboolean
is_copy (const GstDepthRoute *route)
{
  return route->field.type == route->array->type && route->origin == 0 && route->scale == 1;
}

void
gst_depth_routes_add (GArray *routes, const GstDepthRoute *route)
{
  GstDepthRoute *last =
      routes->len ? &g_array_index (routes, GstDepthRoute, routes->len - 1) : nullptr;

  if (last && last->array == route->array && last->array->shape[0] > 0 && is_copy (last) &&
      is_copy (route) && last->element + last->field.count == route->element &&
      last->field.stride == route->field.stride &&
      last->field.data + (gsize) last->field.count * dk_type_size (last->field.type) ==
          route->field.data)
    last->field.count += route->field.count;
  else
    g_array_append_vals (routes, route, 1);
}

/* Fills the route's part of its array for one block. Returns the largest float32 rounding error. */
static gdouble
follow_route (const Block *block, const GstDepthRoute *route)
{
  gsize width = gst_depth_array_width (route->array), size = dk_type_size (route->array->type);
  guint8 *to = (guint8 *) route->array->data + (block->first * width + route->element) * size;
  gdouble values[DK_BLOCK_RECORDS], origin = route->origin, scale = route->scale, most = 0;
  gboolean is_float = route->array->type == DK_F32;

  if (is_copy (route)) {
    copy_values (block, &route->field, to, width * size);
    return 0;
  }
  load_values (block, &route->field, values);
  for (gsize i = 0; i < block->n_points; i++) {
    gdouble value = (values[i] - origin) * scale;

    if (is_float) {
      ((gfloat *) to)[i * width] = (gfloat) value;
      most = MAX (fabs ((gfloat) value - value), most);
    } else {
      to[i * width] = value > 0 ? (guint8) lround (MIN (value, 255)) : 0;
    }
  }
  return most;
}

static void
gather_blocks (gconstpointer data, guint begin, guint end)
{
  Gathering *gathering = (Gathering *) data;
  const GstDepthRoute *routes = (const GstDepthRoute *) gathering->routes->data;
  gdouble most = 0;

  for (guint index = begin; index < end; index++) {
    Block block = block_at (gathering->file, index);

    for (guint i = 0; i < gathering->routes->len; i++) {
      gdouble rounding = follow_route (&block, &routes[i]);

      if (routes[i].array == routes->array)
        most = MAX (rounding, most);
    }
  }
  g_mutex_lock (&gathering->lock);
  gathering->rounding = MAX (gathering->rounding, most);
  g_mutex_unlock (&gathering->lock);
}

gdouble
gst_depth_file_gather (const GstDepthPointFile *file, const GArray *routes)
{
  Gathering gathering = { file, routes };

  g_mutex_init (&gathering.lock);
  run_on_blocks (file, gather_blocks, &gathering);
  g_mutex_clear (&gathering.lock);
  return gathering.rounding;
}

typedef struct {
  const GstDepthPointFile *file;
  const GstDepthFileField *field;
  gdouble max_size;
  GMutex lock;
  GstDepthInterval range;
} Search;

static void
widen (GstDepthInterval *range, gdouble low, gdouble high)
{
  range->low = MIN (low, range->low);
  range->high = MAX (high, range->high);
}

static void
search_blocks (gconstpointer data, guint begin, guint end)
{
  Search *search = (Search *) data;
  GstDepthInterval range = { INFINITY, -INFINITY };
  gdouble values[DK_BLOCK_RECORDS];

  for (guint index = begin; index < end; index++) {
    Block block = block_at (search->file, index);

    load_values (&block, search->field, values);
    for (gsize i = 0; i < block.n_points; i++)
      if (G_UNLIKELY (values[i] < range.low || values[i] > range.high) &&
          fabs (values[i]) <= search->max_size && values[i] != 0)
        widen (&range, values[i], values[i]);
  }
  g_mutex_lock (&search->lock);
  widen (&search->range, range.low, range.high);
  g_mutex_unlock (&search->lock);
}

GstDepthInterval
gst_depth_file_find_range (const GstDepthPointFile *file, const GstDepthFileField *field,
                           gdouble max_size)
{
  Search search = { file, field, max_size, .range = { INFINITY, -INFINITY } };

  g_mutex_init (&search.lock);
  run_on_blocks (file, search_blocks, &search);
  g_mutex_clear (&search.lock);
  return search.range;
}
