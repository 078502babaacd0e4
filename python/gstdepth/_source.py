"""Feeds an appsrc."""

from __future__ import annotations

import time

from ._errors import Error
from ._gi import Gst, GstApp

# A producer that is so many frames ahead of the pipeline waits for it.
_BOUND = 16
# A queue that stands still for so long is waiting for the producer, as when one input of an
# element is pushed long before the other.
_PATIENCE_S = 2
_POLL_S = 0.001


def _add_fields(caps: Gst.Caps, declared: Gst.Caps, name: str) -> Gst.Caps:
    """Adds to an array's caps what only the description knows, such as a rate or a camera."""
    stated, actual = declared.get_structure(0).copy(), caps.get_structure(0)
    formats = stated.get_string("format"), actual.get_string("format")
    if all(formats) and formats[0] != formats[1]:
        raise ValueError(
            f"the caps of {name!r} say {formats[0]}, but the array is {formats[1]}: convert it, or "
            "push its bytes"
        )
    if stated.get_name() != actual.get_name():
        return caps
    for field in ("width", "height"):
        stated.remove_field(field)
    fields = stated.to_string().removeprefix(stated.get_name()).removesuffix(";")
    return Gst.Caps.from_string(caps.to_string() + fields)


class Source:
    """An appsrc of a `Pipeline`."""

    def __init__(self, element: GstApp.AppSrc) -> None:
        self.element = element
        self.is_used = self._stalled = False
        self._declared_caps = element.get_caps()
        element.set_property("format", Gst.Format.TIME)

    def reset(self) -> None:
        self.is_used = self._stalled = False

    def is_empty(self) -> bool:
        return not self.element.get_current_level_buffers()

    def feeds_decoder(self) -> bool:
        peer = self.element.get_static_pad("src").get_peer()
        factory = peer and peer.get_parent_element() and peer.get_parent_element().get_factory()
        return bool(factory and factory.get_name() == "pointclouddec")

    def _takes_only_frames(self) -> bool:
        accepted = self.element.get_static_pad("src").peer_query_caps(None)
        names = {accepted.get_structure(i).get_name() for i in range(accepted.get_size())}
        return not names.isdisjoint({"application/x-point-cloud", "video/x-raw", "video/x-depth"})

    def with_declared_caps(self, sample: Gst.Sample) -> Gst.Sample:
        """Returns the sample with what the caps of the description say about it."""
        caps, declared, name = sample.get_caps(), self._declared_caps, self.element.name
        if declared and declared.is_fixed():
            caps = _add_fields(caps, declared, name) if caps else declared
            return Gst.Sample.new(sample.get_buffer(), caps, None, None)
        if not caps and self._takes_only_frames():
            raise ValueError(f"bytes need a layout, caps on {name!r}, or a pointclouddec after it")
        return sample

    def throttle(self) -> None:
        """Waits while the queue is long and moving, unless the appsrc has a policy of its own."""
        if self.element.get_current_level_buffers() < _BOUND:
            self._stalled = False
        elif not self.element.props.block and not self.element.get_leaky_type():
            level, end = self.element.get_current_level_buffers(), time.monotonic() + _PATIENCE_S
            while not self._stalled and self.element.get_current_level_buffers() >= max(level, 1):
                time.sleep(_POLL_S)
                self._stalled = time.monotonic() > end

    def push(self, sample: Gst.Sample) -> None:
        flow = self.element.push_sample(sample)
        if flow != Gst.FlowReturn.OK:
            raise Error(f"{self.element.get_name()} takes no more: {Gst.flow_get_name(flow)}")
        self.is_used = True

    def end(self) -> None:
        self.element.end_of_stream()
        self.is_used = True
