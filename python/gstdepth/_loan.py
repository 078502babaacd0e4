"""Lending arrays to a pipeline."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Mapping, Sequence
from types import SimpleNamespace
from typing import Any, Protocol

from . import _capsule
from ._gi import DL_CUDA, DL_LEGACY_STREAM, Gst, GstDepth


class SupportsDLPack(Protocol):
    """An array of NumPy, PyTorch, CuPy, JAX or gstdepth."""

    def __dlpack__(self, *, stream: Any = None) -> object: ...
    def __dlpack_device__(self) -> tuple[int, int]: ...


def _as_writable(array: SupportsDLPack) -> SupportsDLPack:
    """NumPy won't export a read-only array, such as a camera's frame. An alias of it will do."""
    numpy = sys.modules.get("numpy")
    if not numpy or not isinstance(array, numpy.ndarray) or array.flags.writeable:
        return array
    interface = {**array.__array_interface__, "data": (array.ctypes.data, False)}
    alias: SupportsDLPack = numpy.asarray(
        SimpleNamespace(__array_interface__=interface, base=array)
    )
    return alias


def _lend(arrays: Mapping[str, SupportsDLPack]) -> GstDepth.Loan:
    """Arrays on a GPU are complete after the work that is then on the default stream."""
    loan = GstDepth.Loan.new()
    for name, array in arrays.items():
        if not isinstance(name, str) or not hasattr(array, "__dlpack__"):
            raise TypeError(f"{name!r} must name an array with __dlpack__, not {type(array)}")
        on_gpu = array.__dlpack_device__()[0] == DL_CUDA
        capsule = array.__dlpack__(stream=DL_LEGACY_STREAM) if on_gpu else array.__dlpack__()
        loan.add_dlpack(name, _capsule.unpack(capsule))
    return loan


def wrap(
    data: SupportsDLPack | Mapping[str, SupportsDLPack],
    *,
    pts: int | None = None,
    duration: int | None = None,
    origin: Sequence[float] | None = None,
) -> Gst.Sample:
    """Makes a sample for an appsrc, with no copy: an image of an array, a cloud of a mapping.

    The sample keeps the arrays alive. Leave them unchanged while the pipeline has it.
    Times are in nanoseconds. `origin` is where a cloud's positions count from.
    """
    if isinstance(data, Mapping):
        loan = _lend({name: _as_writable(array) for name, array in data.items()})
        buffer, caps = loan.to_cloud(origin, None)
    elif origin is None:
        buffer, caps = _lend({"image": _as_writable(data)}).to_image(None)
    else:
        raise TypeError("only a cloud has an origin")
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
        pool.add(_lend(slot), None)
    pool.attach(sink)
