"""Runs a command, such as gst-launch-1.0, so that it finds the plugin that pip has installed."""

import os
import sys

from ._wheel import PLUGIN

if len(sys.argv) < 2 or sys.argv[1].startswith("-"):
    sys.exit(f"usage: python -m gstdepth COMMAND [ARGUMENT]...\n{__doc__}")

# GStreamer ignores the variable without the version if the one with it is set.
variable = "GST_PLUGIN_PATH_1_0" if "GST_PLUGIN_PATH_1_0" in os.environ else "GST_PLUGIN_PATH"
if PLUGIN.exists():
    folders = [str(PLUGIN.parent), os.environ.get(variable)]
    os.environ[variable] = os.pathsep.join(filter(None, folders))
try:
    os.execvp(sys.argv[1], sys.argv[1:])
except OSError as error:
    sys.exit(f"can't run {sys.argv[1]}: {error.strerror}")
