#!/usr/bin/env python3
"""Checks the direction of includes, as docs/development.md describes it.

layers.py ROOT
"""

from __future__ import annotations

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

# A folder may use only those that come before it. "kernels" stands for the operators' folders.
LAYERS = [
    "kernels/backend",
    "kernels/core",
    "kernels/camera",
    "kernels",
    "common/util",
    "common/camera",
    "common/memory",
    "common/frame",
    "common/formats",
    "common/runtime",
    "common/base",
    "common/api",
    "gst",
]
INCLUDE = re.compile(r'^\s*#\s*include\s*(["<])([^">]+)', re.MULTILINE)
GLIB = re.compile(r"(glib|gio|gobject|gst)\b")


def layer_of(file: Path) -> int | None:
    """Returns the place in LAYERS of the innermost folder that has one."""
    folders = [str(folder) for folder in file.parents]
    return next((LAYERS.index(folder) for folder in folders if folder in LAYERS), None)


def module_of(root: Path, file: Path) -> str:
    """A header forms one module with its sources, such as blur.h with blur_tmpl.c, and with the
    private parts in a folder of its name."""
    if (root / f"{file.parent}.h").exists():
        return str(file.parent)
    return re.sub(r"_(tmpl|cpu|cuda)$", "", str(file.with_suffix("")))


def find_cycle(uses: dict[str, set[str]]) -> Iterator[str]:
    try:
        TopologicalSorter({user: used - {user} for user, used in uses.items()}).prepare()
    except CycleError as error:
        yield "includes form a circle: " + " -> ".join(reversed(error.args[1]))


def find_faults(root: Path) -> Iterator[str]:
    modules: dict[str, set[str]] = defaultdict(set)
    folders: dict[str, set[str]] = defaultdict(set)

    for top in ("kernels", "common", "gst"):
        for path in sorted((root / top).rglob("*")):
            if path.suffix not in (".c", ".h", ".cu", ".cpp"):
                continue
            file = path.relative_to(root)
            if (layer := layer_of(file)) is None:
                yield f"{file} is in a folder that tools/layers.py doesn't list"
                continue
            for bracket, name in INCLUDE.findall(path.read_text()):
                used = file.parent / name if (path.parent / name).exists() else Path(name)
                if bracket == '"':
                    # A header with no source, such as a module's private types, may be shared.
                    if file.suffix == ".h" or any((root / used.parent).glob(f"{used.stem}*.c")):
                        modules[module_of(root, file)].add(module_of(root, used))
                    folders["/".join(file.parent.parts[:2])].add("/".join(used.parent.parts[:2]))
                    if (layer_of(used) or 0) > layer:
                        yield f"{file} includes {used}, which is in a later layer"
                elif top == "kernels" and GLIB.match(name):
                    yield f"{file} includes <{name}>, but kernels/ knows nothing of GLib"
                elif name.startswith("gst/depth/") and layer < LAYERS.index("common/api"):
                    yield f"{file} includes <{name}>, which is the public API"
    yield from find_cycle(modules)
    yield from find_cycle({k: v for k, v in folders.items() if k.startswith("kernels/")})


if __name__ == "__main__":
    sys.exit("\n".join(find_faults(Path(sys.argv[1]))) or None)
