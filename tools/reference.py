#!/usr/bin/env python3
"""Writes the element reference, from the plugin on GST_PLUGIN_PATH.

reference.py FILE
"""

from __future__ import annotations

import math
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

import gi

gi.require_version("Gst", "1.0")
from gi.repository import GObject, Gst  # noqa: E402

INTRODUCTION = """\
# Elements

`./dev reference` writes this page from the elements themselves. `gst-inspect-1.0 ELEMENT` also has
the full caps and the properties of GStreamer's base classes. Lengths are in metres unless stated.
A vector is numbers separated by commas. Properties can change while playing, except those marked †,
which count from the next start. A property with no default is unset. To unset it again, write `nan`
to a number, or an empty string to text.

## Shared properties
"""
EVERYWHERE = {"backend", "cuda-device-id", "post-messages", "stats"}
CAMERA = {"calibration", "camera", "cx", "cy", "depth-scale", "fx", "fy", "pose"}
LARGEST_INT = 2**31 - 1


def is_ours(spec: GObject.ParamSpec) -> bool:
    return str(spec.owner_type.name).startswith(("GstDepth", "GstCuda", "GstPointCloud"))


def choices(spec: GObject.ParamSpec) -> dict[int, tuple[str, str]]:
    """The nick and the meaning of each value of an enum or of flags."""
    if spec.value_type.is_a(GObject.TYPE_ENUM):
        values = spec.enum_class.__enum_values__
        return {n: (value.value_nick, value.value_name) for n, value in values.items()}
    if spec.value_type.is_a(GObject.TYPE_FLAGS):
        values = spec.flags_class.__flags_values__
        return {n: (value.first_value_nick, value.first_value_name) for n, value in values.items()}
    return {}


def number(value: float) -> str:
    return str(value) if isinstance(value, int) else f"{value:g}"


def values_of(spec: GObject.ParamSpec) -> str:
    if choices(spec):
        joint = " + " if spec.value_type.is_a(GObject.TYPE_FLAGS) else ", "
        return joint.join(f"`{nick}`" for nick, _ in choices(spec).values())
    if not hasattr(spec, "minimum"):
        kinds = {"gboolean": "`true`, `false`", "gchararray": "Text"}
        return kinds.get(spec.value_type.name, "Read only")
    low, high = spec.minimum, spec.maximum
    if high < LARGEST_INT:
        return f"{number(low)} to {number(high)}"
    return f"From {number(low)}" if low > -LARGEST_INT else "Any number"


def default_of(spec: GObject.ParamSpec, instance: GObject.Object) -> str:
    if not spec.flags & GObject.ParamFlags.WRITABLE:
        return ""
    value = instance.get_property(spec.name)
    if spec.value_type.is_a(GObject.TYPE_FLAGS):
        value = "+".join(nick for n, (nick, _) in choices(spec).items() if n & value)
    elif choices(spec):
        value = choices(spec)[int(value)][0]
    if isinstance(value, bool):
        return f"`{str(value).lower()}`"
    if isinstance(value, (int, float)):
        return "" if math.isnan(value) else number(value)
    return f"`{value}`" if value else ""


def table(title: str, instance: GObject.Object, names: Iterable[str]) -> Iterator[str]:
    specs = [instance.find_property(name) for name in sorted(names)]
    if specs:
        yield f"\n| {title} | Values | Default | Meaning |\n|---|---|---|---|"
    for spec in specs:
        name = f"`{spec.name}`" + (" †" if spec.flags & Gst.PARAM_MUTABLE_READY else "")
        meanings = [spec.blurb] + [f"`{nick}`: {text}" for nick, text in choices(spec).values()]
        meaning = "<br>".join(meanings).replace("|", "\\|")
        yield f"| {name} | {values_of(spec)} | {default_of(spec, instance)} | {meaning} |"


def own_properties(owner: str, instance: GObject.Object) -> Iterator[str]:
    names = {spec.name for spec in instance.list_properties() if is_ours(spec)} - EVERYWHERE
    if names >= CAMERA:
        names -= CAMERA
        yield f"\n`{owner}` has the [camera properties](#shared-properties)."
    yield from table(f"Property of `{owner}`", instance, names)


def media_types(caps: Gst.Caps) -> str:
    """Without the caps features, which depend on the build."""
    names = dict.fromkeys(caps.get_structure(i).get_name() for i in range(caps.get_size()))
    return ", ".join(f"`{name}`" for name in names) or "Any"


def section(factory: Gst.ElementFactory) -> Iterator[str]:
    element = factory.create(None)
    templates = sorted(element.get_pad_template_list(), key=lambda t: (-t.direction, t.name))
    yield f"\n## {factory.name}\n\n{factory.get_metadata('description')}."
    yield "\n| Pad | Media types |\n|---|---|"
    for template in templates:
        yield f"| `{template.name}` | {media_types(template.get_caps())} |"
    yield from own_properties(factory.name, element)
    for template in templates:
        pad = element.get_static_pad(template.name) or element.request_pad(template, None, None)
        yield from own_properties(template.name, pad)


def page() -> Iterator[str]:
    Gst.init([])
    features = Gst.Registry.get().get_feature_list_by_plugin("depth")
    factories = [feature for feature in features if isinstance(feature, Gst.ElementFactory)]
    if not factories:
        sys.exit("the plugin is not on GST_PLUGIN_PATH")
    yield INTRODUCTION.rstrip()
    model = Gst.ElementFactory.make("cudadeproject")
    yield from table("Property of every element", model, EVERYWHERE)
    yield from table("Camera property", model, CAMERA)
    for factory in sorted(factories, key=lambda factory: factory.name):
        yield from section(factory)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    Path(sys.argv[1]).write_text("\n".join(page()) + "\n", encoding="utf-8")
