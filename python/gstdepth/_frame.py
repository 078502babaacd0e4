"""Reading what a pipeline puts out."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from typing import Any

import numpy

from . import _capsule, _fork
from ._errors import Error
from ._gi import DL_CPU, DL_CUDA, DL_NO_STREAM, Gst, GstDepth

_HOST = GstDepth.Access.HOST
_DEVICE = GstDepth.Access.DEVICE
# In the order of GstDepthDataType.
_TYPESTRS = ("|b1", "|u1", "|i1", "<u2", "<i2", "<f2", "<u4", "<i4", "<f4", "<u8", "<i8", "<f8")


def _place(device: int | None) -> str:
    return "the host" if device is None else f"GPU {device}"


class Array:
    """One array of a frame, for `torch.from_dlpack`, `numpy.asarray` and their like.

    What they return keeps the frame's memory alive and unchanged. Don't write to it.
    """

    __slots__ = ("_device", "_name", "_view")

    def __init__(self, view: GstDepth.View, name: str, device: int | None) -> None:
        self._view = view
        self._name = name
        self._device = device

    def _map(self, access: GstDepth.Access) -> GstDepth.Tensor:
        return self._view.map(self._name, access)[1]

    @property
    def shape(self) -> tuple[int, ...]:
        """Waits for the frame if the number of rows depends on the data."""
        tensor = self._map(_DEVICE)
        return tuple(tensor.shape[: tensor.n_dims])

    @property
    def dtype(self) -> numpy.dtype:
        return numpy.dtype(_TYPESTRS[self._map(GstDepth.Access.BOUNDED).type])

    @property
    def address(self) -> int:
        """Of the first element, on the frame's device."""
        return int(self._map(GstDepth.Access.BOUNDED).data)

    @property
    def __array_interface__(self) -> dict[str, Any]:
        tensor = self._map(_HOST)
        shape = tuple(tensor.shape[: tensor.n_dims])
        typestr = _TYPESTRS[tensor.type]
        strides = [int(typestr[2:])] * len(shape)
        for dim in range(len(shape) - 2, 0, -1):
            strides[dim] = strides[dim + 1] * shape[dim + 1]
        strides[0] = tensor.stride
        return {
            "version": 3,
            "data": (tensor.data, True),
            "typestr": typestr,
            "shape": shape,
            "strides": tuple(strides),
        }

    def __dlpack_device__(self) -> tuple[int, int]:
        return (DL_CPU, 0) if self._device is None else (DL_CUDA, self._device)

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        moves = dl_device is not None and tuple(dl_device) != self.__dlpack_device__()
        if moves and (dl_device != (DL_CPU, 0) or copy is False):
            raise BufferError(
                f"{self._name!r} is on {self.__dlpack_device__()}, not on {dl_device}"
            )
        view, access = self._view, _HOST if moves else _DEVICE
        if copy:
            _fork.check()
            view = view.copy_array(self._name, access)
        if self._device is not None and not moves and stream != DL_NO_STREAM:
            view.use_on_stream(stream)
        pack = _capsule.pack_copy if copy and max_version and max_version[0] >= 1 else _capsule.pack
        return pack(view.to_dlpack(self._name, access))

    def _describe(self) -> str:
        return f"{self.dtype}{list(self.shape)}"

    def __repr__(self) -> str:
        return f"<gstdepth.Array {self._name!r} {self._describe()} on {_place(self._device)}>"


class Frame(Mapping[str, Array]):
    """The arrays, by name, of a sample from an appsink. Video has one, "image"."""

    def __init__(self, sample: Gst.Sample) -> None:
        _fork.note_threads()
        self.sample = sample
        self._view = GstDepth.View.new(sample)
        self._names: list[str] = self._view.get_names()
        device = self._view.get_device()
        self.device: int | None = None if device == GstDepth.HOST else device
        """The number of the GPU that the arrays are on, or None for the host."""

    def __getitem__(self, name: str) -> Array:
        if name not in self._names:
            raise KeyError(f"the frame has no array {name!r}, only {', '.join(self._names)}")
        return Array(self._view, name, self.device)

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __repr__(self) -> str:
        arrays = ", ".join(f"{name} {array._describe()}" for name, array in self.items())
        time = "" if self.pts is None else f" at {self.pts / Gst.SECOND:.3f} s"
        origin = f", from the origin {self.origin}" if any(self.origin) else ""
        return f"<gstdepth.Frame{time} on {_place(self.device)}{origin}: {arrays}>"

    @property
    def pts(self) -> int | None:
        """The timestamp, in nanoseconds."""
        pts: int = self.sample.get_buffer().pts
        return None if pts == Gst.CLOCK_TIME_NONE else pts

    @property
    def origin(self) -> tuple[float, float, float]:
        """What to add to a position, in float64, to have it in the world."""
        x, y, z = self._view.get_origin()
        return x, y, z

    @property
    def image_size(self) -> tuple[int, int] | None:
        """Width and height of an image, or of a cloud with a row for each pixel."""
        known, width, height = self._view.get_image_size()
        return (width, height) if known else None

    @property
    def cameras(self) -> list[dict[str, Any]]:
        """The cameras that saw the frame, as in a rig file."""
        text = self._view.get_calibration()
        return list(json.loads(text)["cameras"]) if text else []

    @property
    def slot(self) -> int | None:
        """Which of the slots given to `supply` the frame was written to."""
        slot: int = self._view.get_slot()
        return None if slot < 0 else slot

    def counter(self, name: str) -> int:
        """A counter of the element that made the frame, such as "voxels". Waits for the frame."""
        try:
            return int(self._view.get_counter(name)[1])
        except Error as error:
            if error.matches(Gst.ResourceError.quark(), Gst.ResourceError.NOT_FOUND):
                raise KeyError(error.message) from None
            raise

    def use_on_stream(self, stream: int | None = None) -> None:
        """Orders a CUDA stream after the frame, and the memory's next use after the stream.

        `from_dlpack` does this for the current stream. The stream must outlive the frame's arrays.
        """
        self._view.use_on_stream(stream)
