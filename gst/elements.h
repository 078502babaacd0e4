/* Lists the elements and the type finder that the plugin registers. */
#pragma once

#include <gst/gst.h>

#define GST_DEPTH_FOR_EACH_ELEMENT(X) \
  X (cudaalign)                       \
  X (cudacolorize)                    \
  X (cudadeproject)                   \
  X (cudadepthfilter)                 \
  X (cudagridblur)                    \
  X (cudagridpeaks)                   \
  X (cudagridstats)                   \
  X (cudamotiondetect)                \
  X (cudamotionvoxel)                 \
  X (cudanearest)                     \
  X (cudapointfeatures)               \
  X (cudapointfilter)                 \
  X (cudapointmerge)                  \
  X (cudarender3d)                    \
  X (cudavoxelize)                    \
  X (depthtestsrc)                    \
  X (pointclouddec)                   \
  X (pointcloudenc)

#define GST_DEPTH_DECLARE(name) GST_ELEMENT_REGISTER_DECLARE (name);
GST_DEPTH_FOR_EACH_ELEMENT (GST_DEPTH_DECLARE)

#define GST_DEPTH_FILE_CAPS "application/x-ply; application/x-pcd; application/x-depth-frames"

gboolean gst_depth_register_type_finder (GstPlugin *plugin);
