"""The introspected libraries, and what DLPack's protocol calls things."""

import gi

from . import _wheel

_wheel.add_library()
gi.require_versions({"Gst": "1.0", "GstApp": "1.0", "GstDepth": "1.0"})
from gi.repository import GLib, Gst, GstApp, GstDepth  # noqa: E402

__all__ = [
    "DL_CPU",
    "DL_CUDA",
    "DL_LEGACY_STREAM",
    "DL_NO_STREAM",
    "GLib",
    "Gst",
    "GstApp",
    "GstDepth",
]

Gst.init([])
if _wheel.PLUGIN.exists():
    Gst.Plugin.load_file(str(_wheel.PLUGIN))

DL_CPU = 1
DL_CUDA = 2
DL_LEGACY_STREAM = 1
DL_NO_STREAM = -1
