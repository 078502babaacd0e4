/* Helps to test calibration files. What is returned lasts as long as the test. */
#pragma once

#include "test.h"

/* A camera matrix for pictures of 640x480. */
#define K "[500, 0, 320, 0, 510, 240, 0, 0, 1]"

/* These fail the test unless the file loads, and its rig's JSON reads back as the same rig. */
const GstDepthRig *load_rig (const gchar *path);
const GstDepthRig *load_rig_text (const gchar *contents);
/* Expects a file of these contents to be refused, with its path and the @cause in the message. */
void assert_rig_refused (const gchar *contents, const gchar *cause);
void assert_position (const GstDepthCamera *camera, gdouble x, gdouble y, gdouble z);
/* Returns a rig's caveats, joined. */
const gchar *caveats_of (const GstDepthRig *rig);
