/* The warnings of cudavoxelize about its limits, and about properties that have no effect. */
#pragma once

#include "voxelmodes.h"

/* Makes the job warn, by name, of each limit that its frame turns out to be over. */
void gst_depth_voxel_limits_watch (const GstDepthVoxelSettings *settings, GstDepthJob *job);
/* Warns of the properties that are set, but that the mode or the normalisation doesn't use. */
void gst_depth_voxel_settings_warn_of_unused (const GstDepthVoxelSettings *settings,
                                              const gchar *mode, GstDepthInFlight *in_flight);
