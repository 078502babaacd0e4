"""Copies arrays into the types and the order that the elements take.

An array's own library makes the copy, on the array's device. On a GPU the copy is therefore on the
caller's current stream: after the work that filled the array, and before any that refills it.
"""

from __future__ import annotations

import sys
from collections.abc import Mapping, Sequence
from typing import Any

import numpy

from ._errors import warn
from ._gi import DL_CUDA

# A cloud gets the origin that a file of its points would get: see "Far from the origin" in the
# manual. Beyond the last distance, float32 rounds by more than half a millimetre.
_NEAR_M = 4096
_ORIGIN_STEP_M = 600
_MAX_COORDINATE_M = 1e12
_PRECISE_M = 16384


class _CopyOnExport:
    """Has a GPU array of an unknown library make its own copy, as DLPack's protocol provides."""

    def __init__(self, array: Any) -> None:
        self._array = array
        self.__dlpack_device__ = array.__dlpack_device__

    def __dlpack__(self, *, stream: Any = None) -> object:
        try:
            return self._array.__dlpack__(stream=stream, copy=True)
        except (TypeError, BufferError) as error:
            raise TypeError(
                f"a {type(self._array)} can't be copied on the GPU: pass copy=False, and leave it "
                "unchanged"
            ) from error


def _is_instance(array: Any, module: str, kind: str) -> bool:
    return isinstance(array, getattr(sys.modules.get(module), kind, ()))


def _adopt(array: Any) -> Any:
    """Returns an alias of the array in NumPy, PyTorch or CuPy, or else a `_CopyOnExport`."""
    if _is_instance(array, "torch", "Tensor"):
        return array.detach()
    if _is_instance(array, "cupy", "ndarray"):
        return array
    if not isinstance(array, numpy.ndarray) and array.__dlpack_device__()[0] == DL_CUDA:
        return _CopyOnExport(array)
    has_interface = hasattr(array, "__array_interface__")
    return numpy.asarray(array) if has_interface else numpy.from_dlpack(array)


def _type_of(array: Any) -> str:
    return str(getattr(array.dtype, "name", array.dtype)).removeprefix("torch.")


def _empty(like: Any, shape: Sequence[int], dtype: str) -> Any:
    if isinstance(like, numpy.ndarray):
        return numpy.empty(
            shape, like.dtype.newbyteorder("=") if dtype == _type_of(like) else dtype
        )
    if _is_instance(like, "torch", "Tensor"):
        # PyTorch has uint16 only from 2.3 on. Before that, the loan names the types that would do.
        return like.new_empty(shape, dtype=getattr(sys.modules["torch"], dtype, like.dtype))
    with like.device:
        return sys.modules["cupy"].empty(shape, dtype)


def _copy(array: Any, dtype: str | None = None) -> Any:
    copy = _empty(array, array.shape, dtype or _type_of(array))
    copy[...] = array
    return copy


def _to_bytes(name: str, channels: Any) -> Any:
    """Scales channels to 0 to 255 by the rule for point files, which goes by the largest value."""
    if _type_of(channels) == "uint8" or 0 in channels.shape:
        return channels
    values = _copy(channels, "float32")
    low, high = float(values.min()), float(values.max())
    if not (low >= 0 and high <= 65535):
        raise ValueError(
            f"{name!r} has values from {low:g} to {high:g}, but colours go from 0 to 1, "
            "255 or 65535"
        )
    if high > 255:
        values *= 255 / 65535
    elif high < 2 and "float" in _type_of(channels):
        values *= 255
    return values.round().clip(0, 255)


def _copy_colors(colors: Any) -> Any:
    rgba = _empty(colors, (len(colors), 4), "uint8")
    if colors.shape[1] == 4 and _type_of(colors) == "uint8":
        rgba[...] = colors
    else:
        rgba[:, :3] = _to_bytes("color", colors[:, :3])
        rgba[:, 3] = _to_bytes("color", colors[:, 3]) if colors.shape[1] == 4 else 255
    return rgba


def _pick_origin(coordinates: Any) -> float:
    """Returns where one axis should count from. Zeros and huge values mark missing points."""
    known = coordinates[(coordinates != 0) & (abs(coordinates) < _MAX_COORDINATE_M)]
    if not len(known):
        return 0
    low, high = float(known.min()), float(known.max())
    middle = (low + high) / 2
    is_far = abs(middle) > _NEAR_M and high - low < max(low, -high)
    origin = round(middle / _ORIGIN_STEP_M) * _ORIGIN_STEP_M if is_far else 0
    if max(high - origin, origin - low) > _PRECISE_M:
        warn(f"The cloud is {high - low:.0f} m wide, so float32 rounds it by more than 0.5 mm")
    return origin


def _copy_positions(positions: Any) -> tuple[Any, list[float]]:
    """Returns float32 positions, and the place that they count from."""
    copy, shift = _copy(positions, "float32"), [0.0, 0.0, 0.0]
    if _type_of(positions) != "float32" and (abs(copy) > _NEAR_M).any():
        for axis in range(3):
            coordinates = _copy(positions[:, axis], "float64")
            shift[axis] = _pick_origin(coordinates)
            copy[:, axis] = coordinates - shift[axis]
    return copy, shift


def copy_cloud(
    arrays: Mapping[str, Any], origin: Sequence[float] | None
) -> tuple[dict[str, Any], Sequence[float]]:
    """Returns the copies and their origin. The loan will refuse an array of a wrong shape."""
    copies = {}
    origin = (0, 0, 0) if origin is None else origin
    if len(origin) != 3:
        raise ValueError(f"an origin is three numbers, not {origin}")
    for name, array in arrays.items():
        array = _adopt(array)
        if isinstance(array, _CopyOnExport):
            copies[name] = array
        elif name == "position" and array.shape[1:] == (3,):
            copies[name], shift = _copy_positions(array)
            origin = [float(start) + step for start, step in zip(origin, shift)]
        elif name == "color" and array.shape[1:] in ((3,), (4,)):
            copies[name] = _copy_colors(array)
        else:
            is_normal = name == "normal" and "float" in _type_of(array)
            copies[name] = _copy(array, "float32" if is_normal else None)
    return copies, origin


def copy_image(image: Any) -> Any:
    """Floats become depth in metres, wider integers depth in steps, and colours bytes."""
    image = _adopt(image)
    if isinstance(image, _CopyOnExport):
        return image
    if image.shape[2:] == (1,):
        image = image[..., 0]
    dtype = _type_of(image)
    if image.shape[2:] in ((3,), (4,)):
        return _copy(_to_bytes("image", image), "uint8")
    if "float" in dtype:
        return _copy(image, "float32")
    if dtype not in ("int16", "int32", "int64", "uint32", "uint64") or 0 in image.shape:
        return _copy(image)
    steps = _copy(image, "float32")
    low, high = float(steps.min()), float(steps.max())
    if low < 0 or high > 65535:
        raise ValueError(
            f"the image has values from {low:g} to {high:g}, but depth in steps goes from 0 to "
            "65535. Floats are taken as metres"
        )
    return _copy(image, "uint16")
