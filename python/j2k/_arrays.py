"""How pictures lie in an array."""

from __future__ import annotations

import functools
import math
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from j2k._errors import Error

if TYPE_CHECKING:
    from j2k._lease import Lease

DLPACK_CPU = 1
DLPACK_CUDA = 2
# The sample types, with DLPack's code and bits for each.
DLPACK_TYPES = {
    "uint8": (1, 8),
    "uint16": (1, 16),
    "int16": (0, 16),
    "int32": (0, 32),
    "uint32": (1, 32),
    "float32": (2, 32),
    "float16": (2, 16),
    "bfloat16": (4, 16),
}


def item_size(dtype: str) -> int:
    return DLPACK_TYPES[dtype][1] // 8


def numpy_dtype(dtype: str) -> np.dtype[Any]:
    if dtype == "bfloat16":
        raise TypeError("NumPy has no bfloat16; decode with device='cuda', or into a tensor with out=")
    return np.dtype(dtype)


def shape_of(height: int, width: int, channels: int, layout: str) -> tuple[int, ...]:
    if layout == "planar":
        return channels, height, width
    return (height, width) if channels == 1 else (height, width, channels)


class Placement(NamedTuple):
    """Pictures of one shape, as in src/fields/python_fields.h. The default is one that the library refuses."""

    address: int = 0
    memory: str = "host"
    type: str = "uint8"
    layout: str = "interleaved"
    pictures: int = 1
    width: int = 0
    height: int = 0
    channels: int = 0
    picture_step: int = 0
    plane_step: int = 0
    pitch: int = 0


class View(NamedTuple):
    """An array's memory, which `owner` keeps alive. Strides are in bytes."""

    address: int
    shape: tuple[int, ...]
    strides: tuple[int, ...] | None
    dtype: str
    owner: object
    on_gpu: bool = False
    device: int | None = None
    stream: int | None = None  # The stream on which its producer may have work, by the CUDA array interface.
    lease: Lease | None = None  # The memory of a DeviceArray.


def refuse(message: str) -> Error:
    return Error("invalid_argument", message)


def place(array: View, layout: str, stacked: bool) -> Placement:
    """`layout` gives the order of the axes. The strides give that of the memory, which may be the other one."""
    strides = None if array.strides is None else tuple(array.strides)
    return Placement(array.address, *_arrangement(array.shape, strides, array.dtype, array.on_gpu, layout, stacked))


@functools.lru_cache(maxsize=64)
def _arrangement(
    shape: tuple[int, ...], strides: tuple[int, ...] | None, dtype: str, on_gpu: bool, layout: str, stacked: bool
) -> tuple[Any, ...]:
    """A Placement's fields after its address, which the like arrays of a list have in common."""
    if layout not in ("interleaved", "planar"):
        raise ValueError(f"layout must be 'interleaved' or 'planar', not {layout!r}")
    if dtype not in DLPACK_TYPES:
        raise refuse(f"the array's dtype is {dtype}, and must be one of {', '.join(DLPACK_TYPES)}")
    size = item_size(dtype)
    strides = strides or tuple(size * math.prod(shape[axis + 1 :]) for axis in range(len(shape)))
    axes = ([] if stacked else [(1, 0)]) + list(zip(shape, strides, strict=True))
    if len(axes) == 3:
        axes.append((1, 0))
    elif len(axes) != 4:
        wanted = "3 or 4 axes for a batch" if stacked else "2 or 3 axes"
        raise refuse(f"the array's shape is {shape}, and must have {wanted}")
    elif layout == "planar":
        axes.append(axes.pop(1))
    (pictures, picture_step), (height, pitch), (width, pixel_step), (channels, plane_step) = axes
    if height * width * channels == 0 or max(pictures, height, width, channels) >= 2**32:
        raise refuse(f"an array of shape {shape} cannot be a picture")

    # The stride of an axis of one item means nothing.
    interleaved = (channels == 1 or plane_step == size) and (width == 1 or pixel_step == size * channels)
    row = width * size * (channels if interleaved else 1)
    pitch = row if height == 1 else pitch
    steps = [step for count, step in axes if count > 1]
    if not (interleaved or width == 1 or pixel_step == size) or pitch < row or min(steps, default=1) <= 0:
        raise refuse("the array's rows are not contiguous, or run backwards; make a contiguous copy")
    return (
        "device" if on_gpu else "host",
        dtype,
        "interleaved" if interleaved else "planar",
        pictures,
        width,
        height,
        channels,
        max(picture_step, 0),
        max(plane_step, 0),
        pitch,
    )
