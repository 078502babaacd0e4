/* Defines the plugin, and registers its elements. */
#include "config.h"
#include "elements.h"

/* The registry caches a plugin's elements, so all are registered whether or not there is a GPU. */
static gboolean
plugin_init (GstPlugin *plugin)
{
#define REGISTER(name) GST_ELEMENT_REGISTER (name, plugin) &&
  return GST_DEPTH_FOR_EACH_ELEMENT (REGISTER) gst_depth_register_type_finder (plugin);
}

GST_PLUGIN_DEFINE (GST_VERSION_MAJOR, GST_VERSION_MINOR, depth,
                   "Point clouds, voxels and motion from calibrated cameras", plugin_init, VERSION,
                   "MIT/X11", PACKAGE, "Unknown package origin")
