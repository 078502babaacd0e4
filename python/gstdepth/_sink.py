"""Bounds the queue of an appsink, and gives way where the bound would be a deadlock."""

from __future__ import annotations

import threading

from ._gi import Gst, GstApp, GstDepth

# An element has up to three frames in flight, so this many keep it busy while one is being read.
_BOUND = 4
_LARGEST_BOUND = 2**31


class Sink:
    """An appsink of a `Pipeline`."""

    def __init__(self, element: GstApp.AppSink) -> None:
        self.element = element
        self.reader: int | None = None
        """The thread that is in `frames`, if there is one."""
        GstDepth.accept_resident(element)
        limits = ("max_buffers", "max_bytes", "max_time")
        self._own_bound = not any(getattr(element.props, limit, 0) for limit in limits)
        self._saved: dict[str, object] = {}
        if self._own_bound:
            element.set_max_buffers(_BOUND)

    def has_other_reader(self) -> bool:
        """Returns whether the sink is emptied even while the calling thread waits."""
        is_other = self.reader not in (None, threading.get_ident()) and any(
            thread.ident == self.reader for thread in threading.enumerate()
        )
        return bool(is_other or self.element.get_emit_signals())

    def _override(self, name: str, value: object) -> None:
        self._saved.setdefault(name, self.element.get_property(name))
        self.element.set_property(name, value)

    def restore(self) -> None:
        """Undoes `grow`, `keep_all` and `discard_all`."""
        while self._saved:
            self.element.set_property(*self._saved.popitem())

    def pull(self, timeout_ns: int) -> Gst.Sample | None:
        self.reader = threading.get_ident()
        if self._saved:
            self.restore()
        return self.element.try_pull_sample(timeout_ns)

    def grow(self, factor: int = _LARGEST_BOUND) -> None:
        """Makes room until the sink is next read, if its bound is ours and nobody reads it."""
        if self._own_bound and not self.element.props.drop and not self.has_other_reader():
            bound = self.element.get_max_buffers()
            self._override("max-buffers", min(bound * factor, _LARGEST_BOUND))

    def keep_all(self) -> None:
        """Lets the stream end although nobody reads the sink, which keeps its frames for later."""
        if not self.has_other_reader():
            self._override("wait-on-eos", False)
            if not self.element.props.drop:
                self._override("max-buffers", 0)

    def discard_all(self) -> None:
        """Lets the stream end as fast as it can, since nobody will read the sink."""
        if not self.has_other_reader():
            self._override("wait-on-eos", False)
            self._override("sync", False)
            self._override("drop", True)
