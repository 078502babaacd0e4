#include "config.h"
#include "elements.h"

/* The registry remembers what a plugin offered, so this never depends on whether there is a GPU. */
static gboolean
plugin_init (GstPlugin *plugin)
{
  return GST_ELEMENT_REGISTER (cudadeproject, plugin) &&
         GST_ELEMENT_REGISTER (cudamotionvoxel, plugin) &&
         GST_ELEMENT_REGISTER (cudarender3d, plugin) &&
         GST_ELEMENT_REGISTER (cudavoxelize, plugin) &&
         GST_ELEMENT_REGISTER (depthtestsrc, plugin) &&
         GST_ELEMENT_REGISTER (pointcloudenc, plugin);
}

GST_PLUGIN_DEFINE (GST_VERSION_MAJOR, GST_VERSION_MINOR, depth,
                   "Point clouds, voxels and motion from calibrated cameras", plugin_init, VERSION,
                   "MIT/X11", PACKAGE, "Unknown package origin")
