"""Finds, tells apart and stops the elements of a pipeline that are not the application's own."""

from __future__ import annotations

import threading

from ._gi import Gst


def listed(iterator: Gst.Iterator) -> list[Gst.Element]:
    elements: list[Gst.Element] = []
    iterator.foreach(elements.append)
    return elements


def _roles(element: Gst.Element) -> list[str]:
    return str(element.get_metadata(Gst.ELEMENT_METADATA_KLASS)).split("/")


def writes_files(sink: Gst.Element) -> bool:
    return not {"File", "Muxer"}.isdisjoint(_roles(sink))


def ends_by_itself(source: Gst.Element) -> bool:
    reads_files = "File" in _roles(source) and not getattr(source.props, "loop", False)
    return reads_files or getattr(source.props, "num_buffers", -1) >= 0


def send_end(source: Gst.Element) -> None:
    """A source takes the event only between two buffers, so another thread waits for that."""
    threading.Thread(target=source.send_event, args=[Gst.Event.new_eos()], daemon=True).start()


def hold(source: Gst.Element) -> list[tuple[Gst.Pad, int]]:
    """Keeps any further buffers in the source. Returns the probes that do so, with their pads."""
    buffers = Gst.PadProbeType.BLOCK | Gst.PadProbeType.BUFFER | Gst.PadProbeType.BUFFER_LIST
    return [
        (pad, pad.add_probe(buffers, lambda *_: Gst.PadProbeReturn.OK)) for pad in source.srcpads
    ]
