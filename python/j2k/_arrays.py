"""Finding the pixels in the arrays of NumPy and of other libraries."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from j2k import _core, _cuda
from j2k._errors import Error

DLPACK_CUDA = 2
# The sample types, with DLPack's code and bits for each.
DLPACK_TYPES = {
    "uint8": (1, 8),
    "uint16": (1, 16),
    "int16": (0, 16),
    "int32": (0, 32),
    "float32": (2, 32),
    "float16": (2, 16),
    "bfloat16": (4, 16),
}
_DLPACK_KINDS = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 5: "complex", 6: "bool"}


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
    busy: bool = False  # Its producer has work on it in a stream that is not the batch's.


def _refuse(message: str) -> Error:
    return Error("invalid_argument", message)


def _view_interface(array: object, interface: dict[str, Any], writable: bool) -> View:
    address, read_only = interface["data"]
    if writable and read_only:
        raise _refuse("the array is read-only")
    if interface.get("mask") is not None:
        raise _refuse("the array has a mask")
    return View(
        address, tuple(interface["shape"]), interface.get("strides"), str(np.dtype(interface["typestr"])), array
    )


def _view_dlpack(array: Any, writable: bool, stream: int) -> View:
    kind, number = array.__dlpack_device__()
    on_gpu = kind == DLPACK_CUDA
    if not on_gpu and kind not in (1, 3):  # Plain and pinned host memory.
        raise _refuse(f"the array is neither on the host nor in a GPU's own memory (DLPack device {int(kind)})")
    # The producer makes `stream` wait for its own work on the array.
    options = {"stream": stream} if on_gpu else {}
    try:
        capsule = array.__dlpack__(max_version=(1, 1), **options)
    except TypeError:
        capsule = array.__dlpack__(**options)
    found = _core.from_dlpack(capsule, writable)
    if found is None:
        raise _refuse("the array is read-only" if writable else "the array's DLPack capsule cannot be read")
    address, shape, strides, code, bits, owner = found
    dtype = f"{_DLPACK_KINDS.get(code, 'unknown')}{bits}"
    return View(address, shape, strides, dtype, owner, on_gpu, number if on_gpu else None)


def view(array: Any, writable: bool, stream: int) -> View:
    if isinstance(array, np.ndarray):
        return _view_interface(array, array.__array_interface__, writable)
    if hasattr(array, "__dlpack__"):
        return _view_dlpack(array, writable, stream)
    if (interface := getattr(array, "__cuda_array_interface__", None)) is not None:
        busy = interface.get("stream") not in (None, stream)
        return _view_interface(array, interface, writable)._replace(on_gpu=True, busy=busy)
    raise _refuse(f"this {type(array).__name__} is not an array")


def is_on_gpu(array: Any) -> bool:
    if hasattr(array, "__dlpack_device__"):
        return bool(array.__dlpack_device__()[0] not in (1, 3))
    return hasattr(array, "__cuda_array_interface__")


def wait_for_producers(views: list[View], device: int | None) -> None:
    if device is not None and any(found.busy for found in views):
        _cuda.synchronize(device)


def place(array: View, layout: str, stacked: bool) -> Placement:
    """`layout` gives the order of the axes. The strides give that of the memory, which may be the other one."""
    if layout not in ("interleaved", "planar"):
        raise ValueError(f"layout must be 'interleaved' or 'planar', not {layout!r}")
    if array.dtype not in DLPACK_TYPES:
        raise _refuse(f"the array's dtype is {array.dtype}, and must be one of {', '.join(DLPACK_TYPES)}")
    size = item_size(array.dtype)
    strides = array.strides or [size * math.prod(array.shape[axis + 1 :]) for axis in range(len(array.shape))]
    axes = ([] if stacked else [(1, 0)]) + list(zip(array.shape, strides, strict=True))
    if len(axes) == 3:
        axes.append((1, 0))
    elif len(axes) != 4:
        wanted = "3 or 4 axes for a batch" if stacked else "2 or 3 axes"
        raise _refuse(f"the array's shape is {array.shape}, and must have {wanted}")
    elif layout == "planar":
        axes.append(axes.pop(1))
    (pictures, picture_step), (height, pitch), (width, pixel_step), (channels, plane_step) = axes
    if height * width * channels == 0 or max(pictures, height, width, channels) >= 2**32:
        raise _refuse(f"an array of shape {array.shape} cannot be a picture")

    # The stride of an axis of one item means nothing.
    interleaved = (channels == 1 or plane_step == size) and (width == 1 or pixel_step == size * channels)
    row = width * size * (channels if interleaved else 1)
    pitch = row if height == 1 else pitch
    steps = [step for count, step in axes if count > 1]
    if not (interleaved or width == 1 or pixel_step == size) or pitch < row or min(steps, default=1) <= 0:
        raise _refuse("the array's rows are not contiguous, or run backwards; make a contiguous copy")
    return Placement(
        array.address,
        "device" if array.on_gpu else "host",
        array.dtype,
        "interleaved" if interleaved else "planar",
        pictures,
        width,
        height,
        channels,
        max(picture_step, 0),
        max(plane_step, 0),
        pitch,
    )


def gpu_of(views: list[View]) -> tuple[bool, int | None]:
    """Whether any array is on a GPU, and the first one's number. The library refuses those on another."""
    return any(found.on_gpu for found in views), next((v.device for v in views if v.device is not None), None)
