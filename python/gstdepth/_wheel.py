"""Finds the library, the plugin and the programs that a wheel carries beside the package.

Any other installation has them where the system looks.
"""

import ctypes
import os
import sys
from pathlib import Path

import gi

# This is where meson-python puts what Meson installs into the library folder.
_FOLDER = Path(__file__).parent.parent / ".gst_depth.mesonpy.libs"
_LIBRARY = _FOLDER / "libgstdepth-1.0.so.0"
PLUGIN = _FOLDER / "gstreamer-1.0" / "libgstdepth.so"


def add_library() -> None:
    """Lets introspection find the wheel's library, if this is a wheel."""
    if not _LIBRARY.exists():
        return
    try:
        # The typelib names the library without a folder, which finds one that is already loaded.
        ctypes.CDLL(str(_LIBRARY))
        gi.require_versions({"GIRepository": "2.0", "GstApp": "1.0"})
    except (OSError, ValueError) as error:
        raise ImportError(
            f"gstdepth needs a system package that is missing: {error}. "
            "The packages are listed in docs/install.md of gst-depth"
        ) from error
    from gi.repository import GIRepository

    GIRepository.Repository.prepend_search_path(str(_FOLDER / "girepository-1.0"))


def run_tool() -> None:
    """Replaces a script that pip has installed by the wheel's program of the same name."""
    os.execv(_FOLDER / Path(sys.argv[0]).name, sys.argv)
