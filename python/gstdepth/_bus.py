"""Turns a pipeline's messages into exceptions and warnings."""

from __future__ import annotations

from ._errors import Error, warn
from ._gi import GLib, Gst

_WANTED = Gst.MessageType.ERROR | Gst.MessageType.WARNING | Gst.MessageType.EOS


def _describe(message: Gst.Message, error: GLib.Error, debug: str | None) -> str:
    """The debug text starts with a line on where in the code it comes from. The rest is a cause."""
    cause = (debug or "").partition(":\n")[2].strip()
    return f"{message.src.get_name()}: {error.message}" + (f" ({cause})" if cause else "")


class Bus:
    """What the bus has said during one run of a pipeline. It drops all other messages."""

    def __init__(self, pipeline: Gst.Pipeline) -> None:
        self._bus = pipeline.get_bus()
        self.ended = False
        self.error: GLib.Error | None = None
        """The first error, which is the cause of any later ones."""
        self.raised = False

    def read(self, timeout_ns: int = 0) -> None:
        """Takes in all messages, after waiting so long for the first."""
        while message := self._bus.timed_pop_filtered(timeout_ns, _WANTED):
            timeout_ns = 0
            if message.type == Gst.MessageType.EOS:
                self.ended = True
            elif message.type == Gst.MessageType.WARNING:
                warn(_describe(message, *message.parse_warning()))
            elif not self.error:
                error, debug = message.parse_error()
                self.error = Error(_describe(message, error, debug), error.domain, error.code)

    def raise_error(self) -> None:
        if self.error:
            self.raised = True
            raise self.error
