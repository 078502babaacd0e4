"""A pipeline, for programs that need no more of GStreamer than this."""

from __future__ import annotations

import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeVar

import numpy

from . import _elements, _fork
from ._bus import Bus
from ._errors import Error, warn
from ._frame import Frame
from ._gi import Gst, GstApp
from ._loan import BYTES, Data, wrap
from ._sink import Sink
from ._source import Source

# Waits are cut into these, to notice errors and Ctrl-C.
_POLL_NS = 50 * Gst.MSECOND
# The end of the stream usually follows an error. If not, the frames that were under way have all
# arrived when none has come for so long.
_DRAIN_S = 2

_End = TypeVar("_End", Sink, Source)


class Pipeline:
    """A gst-launch description that plays inside a `with` block.

    Its appsinks take frames where they were computed. It reads the bus, raises what fails there as
    `gstdepth.Error`, and passes its warnings on as `gstdepth.PipelineWarning`.
    """

    def __init__(self, description: str) -> None:
        _fork.check()
        flags = Gst.ParseFlags.FATAL_ERRORS
        self.gst: Gst.Pipeline = Gst.parse_launch_full(description, None, flags)
        if not isinstance(self.gst, Gst.Pipeline):
            raise ValueError(f"a pipeline needs a source and a sink: {description!r}")
        # Or stopping would throw away the warnings about the last frames.
        self.gst.set_auto_flush_bus(False)
        self._bus = Bus(self.gst)
        elements = _elements.listed(self.gst.iterate_recurse())
        self._sinks = {e.name: Sink(e) for e in elements if isinstance(e, GstApp.AppSink)}
        self._sources = {e.name: Source(e) for e in elements if isinstance(e, GstApp.AppSrc)}
        self._holds: list[tuple[Gst.Pad, int]] = []
        self._is_ending = False

    def __enter__(self) -> Pipeline:  # noqa: PYI034 (typing.Self needs Python 3.11)
        _fork.check()
        _fork.note_threads()
        self._bus, self._is_ending = Bus(self.gst), False
        for source in self._sources.values():
            source.reset()
        if self.gst.set_state(Gst.State.PLAYING) == Gst.StateChangeReturn.FAILURE:
            self._stop()
            self._bus.raise_error()
            raise Error("the pipeline didn't start")
        return self

    def __exit__(self, kind: type[BaseException] | None, *exception: object) -> None:
        if _fork.is_orphaned():
            return
        try:
            if kind is None and not self._bus.raised:
                self._finish()
        finally:
            self._stop()

    def __getitem__(self, name: str) -> Gst.Element:
        element = self.gst.get_by_name(name)
        if element is None:
            raise KeyError(f"the pipeline has no element named {name!r}")
        return element

    def _playing(self, name: str, ends: Mapping[str, _End], kind: str) -> _End:
        if self[name].name not in ends:
            raise TypeError(f"{name!r} is not an {kind}")
        self._check_started()
        return ends[name]

    def _check_started(self) -> None:
        _fork.check()
        if self.gst.get_state(0)[1] == Gst.State.NULL:
            raise RuntimeError("the pipeline only plays inside its `with` block")

    def _other_sources(self) -> list[Gst.Element]:
        sources = _elements.listed(self.gst.iterate_sources())
        return [source for source in sources if source.name not in self._sources]

    def _finish(self) -> None:
        """Completes the stream if the program has fed or ended it, and if anyone would notice."""
        sinks = self._sinks.values()
        outputs = [
            e for e in _elements.listed(self.gst.iterate_sinks()) if e.name not in self._sinks
        ]
        if not outputs and not any(sink.has_other_reader() for sink in sinks):
            return
        if self._is_ending or any(source.is_used for source in self._sources.values()):
            for source in self._sources.values():
                source.element.end_of_stream()
            endless = [e for e in self._other_sources() if not _elements.ends_by_itself(e)]
            while self._is_running():
                for sink in sinks:
                    sink.discard_all()
                while endless and all(source.is_empty() for source in self._sources.values()):
                    _elements.send_end(endless.pop())
                self._bus.read(_POLL_NS)
        if not self._is_running():
            self._raise_after_drain()
        elif names := [sink.name for sink in outputs if _elements.writes_files(sink)]:
            warn(
                f"{', '.join(names)}: stopped before the end of the stream, so files may be "
                "incomplete. Call wait() to let the stream end, or end() to cut it short"
            )

    def _stop(self) -> None:
        self.gst.set_state(Gst.State.NULL)
        while self._holds:
            Gst.Pad.remove_probe(*self._holds.pop())
        for sink in self._sinks.values():
            sink.restore()
        self._bus.read()

    def _is_running(self) -> bool:
        self._bus.read()
        return not self._bus.ended and not self._bus.error

    def _start_draining(self) -> None:
        """After an error, lets the frames that are under way arrive, but no new ones start."""
        if not self._holds:
            for source in _elements.listed(self.gst.iterate_sources()):
                self._holds += _elements.hold(source)
        # An early error cancels the change of state, and sinks would stay paused for good.
        for sink in _elements.listed(self.gst.iterate_sinks()):
            if sink.current_state == Gst.State.PAUSED:
                sink.set_state(Gst.State.PLAYING)

    def _raise_after_drain(self) -> None:
        end = time.monotonic() + _DRAIN_S
        while self._bus.error and not self._bus.ended and time.monotonic() < end:
            self._start_draining()
            self._bus.read(_POLL_NS)
        self._bus.raise_error()

    def frames(self, sink: str) -> Iterator[Frame]:
        """Yields what reaches the appsink of this name, until the stream ends.

        An error is raised after the frames that came before it.
        """
        appsink = self._playing(sink, self._sinks, "appsink")
        quiet_ns = 0
        try:
            while quiet_ns < _DRAIN_S * Gst.SECOND:
                sample = appsink.pull(_POLL_NS)
                ended = sample is None and appsink.element.is_eos()
                self._bus.read()
                if ended:
                    self._is_ending = True
                    break
                if self._bus.error:
                    self._start_draining()
                    quiet_ns = quiet_ns + _POLL_NS if sample is None else 0
                if sample is None:
                    # This branch may be waiting for another one, whose sink is full.
                    for other in self._sinks.values():
                        if other is not appsink:
                            other.grow(2)
                else:
                    yield Frame(sample)
                    # Or a pool of two would wait for this frame's slot.
                    del sample
                    _fork.check()
        finally:
            appsink.reader = None
        self._bus.raise_error()

    def push(
        self,
        source: str,
        data: Data | Gst.Sample,
        *,
        pts: int | None = None,
        duration: int | None = None,
        origin: Sequence[float] | None = None,
        layout: str | None = None,
        copy: bool = True,
    ) -> None:
        """Gives the appsrc of this name a sample, or what `wrap` makes of `data`.

        With a `layout`, as `pointclouddec` has it, the data are packed records and become a cloud.
        """
        is_sample = isinstance(data, Gst.Sample)
        if is_sample and any(option is not None for option in (pts, duration, origin, layout)):
            raise ValueError("a sample has its own pts, duration, origin and layout")
        appsrc = self._playing(source, self._sources, "appsrc")
        self._bus.read()
        self._bus.raise_error()
        if (layout or isinstance(data, Mapping)) and appsrc.feeds_decoder():
            raise ValueError(
                f"{source!r} feeds pointclouddec, which takes bytes: push them without a layout, "
                "or leave that element out"
            )
        if layout:
            data, copy = _unpack(data, layout), False
        sample = (
            data if is_sample else wrap(data, pts=pts, duration=duration, origin=origin, copy=copy)
        )

        if all(sink.has_other_reader() for sink in self._sinks.values()):
            appsrc.throttle()
        elif appsrc.element.props.block:
            for sink in self._sinks.values():
                sink.grow()
        appsrc.push(sample if is_sample else appsrc.with_declared_caps(sample))

    def end(self, source: str | None = None) -> None:
        """Ends the stream of the appsrc of this name, or those of all sources of any kind."""
        if source is not None:
            self._playing(source, self._sources, "appsrc").end()
            return
        self._check_started()
        self._is_ending = True
        for appsrc in self._sources.values():
            appsrc.end()
        for other in self._other_sources():
            _elements.send_end(other)

    def wait(self) -> None:
        """Waits until all sinks have had the end of the stream, so that files are complete.

        An appsink that no other thread reads keeps all its frames for later.
        """
        self._check_started()
        self._bus.read(_POLL_NS)
        while self._is_running():
            for sink in self._sinks.values():
                sink.keep_all()
            self._bus.read(_POLL_NS)
        self._raise_after_drain()


def _unpack(records: Any, layout: str) -> Frame:
    """Has a `pointclouddec` of its own read packed records, which are bytes or an array."""
    rows = None
    if not isinstance(records, BYTES):
        array = numpy.asarray(records)
        if array.dtype == numpy.float64:
            raise ValueError("records hold float32, not float64: push a mapping of the columns")
        if array.dtype.hasobject:
            raise TypeError(f"packed records are bytes or an array, not {type(records)}")
        rows = len(array) if array.ndim > 1 or array.dtype.names else None
        records = array.tobytes()
    decoder = Pipeline(
        "appsrc name=in ! pointclouddec name=layout backend=cpu ! appsink name=out sync=false"
    )
    decoder["layout"].props.layout = layout
    with decoder:
        decoder.push("in", records, copy=False)
        cloud = next(decoder.frames("out"))
    if rows not in (None, cloud["position"].shape[0]):
        raise ValueError(
            f"the array has rows of {len(records) // rows} bytes, but layout={layout} has records "
            f"of {len(records) // cloud['position'].shape[0]}"
        )
    return cloud
