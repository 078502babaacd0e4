"""A pipeline, for programs that need no more of GStreamer than this."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from ._frame import Frame
from ._gi import Error, Gst, GstApp, GstDepth
from ._loan import SupportsDLPack, wrap

# Waits are cut into these, to notice errors and Ctrl-C.
_POLL_NS = 50 * Gst.MSECOND
_ENDINGS = Gst.MessageType.ERROR | Gst.MessageType.EOS


class Pipeline:
    """A gst-launch description that plays inside a `with` block.

    Its appsinks take frames where they were computed. It reads the bus, and raises what fails there
    as `gstdepth.Error`.
    """

    def __init__(self, description: str) -> None:
        flags = Gst.ParseFlags.FATAL_ERRORS
        self.gst: Gst.Pipeline = Gst.parse_launch_full(description, None, flags)
        if not isinstance(self.gst, Gst.Pipeline):
            raise ValueError(f"a pipeline needs a source and a sink: {description!r}")
        self._bus = self.gst.get_bus()
        self._error: Error | None = None
        self._ended = False
        for element in self.gst.children:
            if isinstance(element, GstApp.AppSink):
                GstDepth.accept_resident(element)
            elif isinstance(element, GstApp.AppSrc):
                element.set_property("format", Gst.Format.TIME)

    def __enter__(self) -> Pipeline:  # noqa: PYI034 (typing.Self needs Python 3.11)
        self._error, self._ended = None, False
        if self.gst.set_state(Gst.State.PLAYING) == Gst.StateChangeReturn.FAILURE:
            try:
                self._read_bus(0)
                raise Error("the pipeline didn't start")
            finally:
                self.gst.set_state(Gst.State.NULL)
        return self

    def __exit__(self, *exception: object) -> None:
        self.gst.set_state(Gst.State.NULL)

    def __getitem__(self, name: str) -> Gst.Element:
        element = self.gst.get_by_name(name)
        if element is None:
            raise KeyError(f"the pipeline has no element named {name!r}")
        return element

    def _playing(self, name: str, kind: type) -> Gst.Element:
        if not isinstance(self[name], kind):
            raise TypeError(f"{name!r} is not an {kind.__name__.lower()}")
        self._check_started()
        return self[name]

    def _check_started(self) -> None:
        if self.gst.get_state(0)[1] == Gst.State.NULL:
            raise RuntimeError("the pipeline only plays inside its `with` block")

    def _read_bus(self, timeout_ns: int) -> None:
        message = self._bus.timed_pop_filtered(timeout_ns, _ENDINGS)
        if message and message.type == Gst.MessageType.EOS:
            self._ended = True
        elif message and not self._error:
            self._error = message.parse_error()[0]
            self._error.message = f"{message.src.get_name()}: {self._error.message}"
        if self._error:
            raise self._error

    def frames(self, sink: str) -> Iterator[Frame]:
        """Yields what reaches the appsink of this name, until the stream ends."""
        appsink = self._playing(sink, GstApp.AppSink)
        while True:
            sample = appsink.try_pull_sample(_POLL_NS)
            ended = sample is None and appsink.is_eos()
            self._read_bus(0)
            if ended:
                return
            if sample is not None:
                yield Frame(sample)
                # Or a pool of two would wait for this frame's slot.
                del sample

    def push(
        self,
        source: str,
        data: SupportsDLPack | Mapping[str, SupportsDLPack] | Gst.Sample,
        *,
        pts: int | None = None,
    ) -> None:
        """Gives the appsrc of this name a sample, or what `wrap` makes of `data`."""
        if pts is not None and isinstance(data, Gst.Sample):
            raise ValueError("a sample has its own pts")
        appsrc = self._playing(source, GstApp.AppSrc)
        self._read_bus(0)
        flow = appsrc.push_sample(data if isinstance(data, Gst.Sample) else wrap(data, pts=pts))
        if flow != Gst.FlowReturn.OK:
            raise Error(f"{source} takes no more: {Gst.flow_get_name(flow)}")

    def end(self, source: str) -> None:
        """Ends the stream of the appsrc of this name."""
        self._playing(source, GstApp.AppSrc).end_of_stream()

    def wait(self) -> None:
        """Waits until all sinks have had the end of the stream, so that files are complete."""
        self._check_started()
        while not self._ended:
            self._read_bus(_POLL_NS)
