"""Lending arrays to a pipeline."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from types import SimpleNamespace
from typing import Any, Protocol, Union

import numpy

from . import _capsule, _convert
from ._frame import Frame
from ._gi import DL_CUDA, DL_LEGACY_STREAM, Gst, GstDepth


class SupportsDLPack(Protocol):
    """An array of NumPy, PyTorch, CuPy, JAX or gstdepth."""

    def __dlpack__(self, *, stream: Any = None) -> object: ...
    def __dlpack_device__(self) -> tuple[int, int]: ...


BYTES = (bytes, bytearray, memoryview)
Data = Union[SupportsDLPack, Mapping[str, SupportsDLPack], bytes, bytearray, memoryview]


def _as_writable(array: SupportsDLPack) -> SupportsDLPack:
    """NumPy won't export a read-only array, such as a camera's frame. An alias of it will do."""
    if not isinstance(array, numpy.ndarray) or array.flags.writeable:
        return array
    interface = {**array.__array_interface__, "data": (array.ctypes.data, False)}
    alias: SupportsDLPack = numpy.asarray(
        SimpleNamespace(__array_interface__=interface, base=array)
    )
    return alias


def _check_arrays(arrays: Mapping[str, SupportsDLPack]) -> None:
    for name, array in arrays.items():
        if not isinstance(name, str) or not hasattr(array, "__dlpack__"):
            raise TypeError(f"{name!r} must name an array with __dlpack__, not {type(array)}")
        if isinstance(array, numpy.ndarray) and array.dtype.names:
            raise TypeError(f"{name!r} has records: push them with a layout, or map their fields")
        if isinstance(array, numpy.ma.MaskedArray) and array.mask.any():
            raise TypeError(f"{name!r} has a mask, which a frame can't hold: use its filled()")


def _lend(arrays: Mapping[str, SupportsDLPack]) -> GstDepth.Loan:
    """Arrays on a GPU are complete after the work that is then on the default stream."""
    loan = GstDepth.Loan.new()
    for name, array in arrays.items():
        on_gpu = array.__dlpack_device__()[0] == DL_CUDA
        capsule = array.__dlpack__(stream=DL_LEGACY_STREAM) if on_gpu else array.__dlpack__()
        loan.add_dlpack(name, _capsule.unpack(capsule))
    return loan


def _wrap_cloud(
    arrays: Mapping[str, SupportsDLPack], origin: Sequence[float] | None, copy: bool
) -> tuple[Gst.Buffer, Gst.Caps]:
    _check_arrays(arrays)
    if copy:
        arrays, origin = _convert.copy_cloud(arrays, origin)
    loan = _lend({name: _as_writable(array) for name, array in arrays.items()})
    buffer, caps = loan.to_cloud(origin, None)
    return buffer, caps


def _wrap_frame(frame: Frame) -> tuple[Gst.Buffer, Gst.Caps]:
    """A frame can't change, so it needs no copy, and keeps all that it knows of itself."""
    whole = frame.sample.get_buffer()
    parts = Gst.BufferCopyFlags.MEMORY | Gst.BufferCopyFlags.META
    return whole.copy_region(parts, 0, whole.get_size()), frame.sample.get_caps()


def _wrap_image(image: SupportsDLPack, copy: bool) -> tuple[Gst.Buffer, Gst.Caps]:
    _check_arrays({"image": image})
    image = _convert.copy_image(image) if copy else _as_writable(image)
    buffer, caps = _lend({"image": image}).to_image(None)
    return buffer, caps


def _wrap_bytes(data: bytes | bytearray | memoryview, copy: bool) -> Gst.Buffer:
    """The bytes are lent as an image of one row, of which only the memory is kept."""
    row = numpy.frombuffer(bytes(data) if copy else data, numpy.uint8)[None]
    if not row.size:
        return Gst.Buffer.new()
    return _wrap_image(row, copy=False)[0].copy_region(Gst.BufferCopyFlags.MEMORY, 0, row.size)


def wrap(
    data: Data,
    *,
    pts: int | None = None,
    duration: int | None = None,
    origin: Sequence[float] | None = None,
    copy: bool = True,
) -> Gst.Sample:
    """Makes a sample for an appsrc: an image of an array, a cloud of a mapping, a buffer of bytes.

    It has a copy of the data, in the types and the order that the elements take. With `copy=False`
    it has the data itself: leave that unchanged while the pipeline has the sample.
    Times are in nanoseconds. `origin` is where a cloud's positions count from.
    """
    for time in (pts, duration):
        if time is not None and time < Gst.MSECOND and time % 1:
            raise ValueError(f"times are in nanoseconds, but {time} looks like seconds")
    if isinstance(data, Frame) and origin is None:
        buffer, caps = _wrap_frame(data)
    elif isinstance(data, Mapping):
        buffer, caps = _wrap_cloud(data, origin, copy)
    elif origin is not None:
        raise TypeError("only a cloud has an origin")
    elif isinstance(data, BYTES):
        buffer, caps = _wrap_bytes(data, copy), None
    else:
        buffer, caps = _wrap_image(data, copy)
    if pts is not None:
        buffer.pts = pts
    if duration is not None:
        buffer.duration = duration
    return Gst.Sample.new(buffer, caps, None, None)


def supply(sink: Gst.Element, slots: Iterable[Mapping[str, SupportsDLPack]]) -> None:
    """Has the element before an appsink write its frames into your arrays.

    Each of two or more slots maps names of the frame's arrays to yours. Call this before the
    pipeline starts. A slot is written again once its frame has been released.
    """
    pool = GstDepth.Pool.new()
    for slot in slots:
        _check_arrays(slot)
        pool.add(_lend(slot), None)
    pool.attach(sink)
