#pragma once

#include <gst/gst.h>

GST_ELEMENT_REGISTER_DECLARE (cudadeproject);
GST_ELEMENT_REGISTER_DECLARE (cudamotionvoxel);
GST_ELEMENT_REGISTER_DECLARE (cudarender3d);
GST_ELEMENT_REGISTER_DECLARE (cudavoxelize);
GST_ELEMENT_REGISTER_DECLARE (depthtestsrc);
GST_ELEMENT_REGISTER_DECLARE (pointcloudenc);
