"""Taking the arrays of NumPy and of other libraries, and ordering a batch after the work that is queued on them."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterator
from typing import Any

import numpy as np

from j2k import _core, _cuda
from j2k._arrays import DLPACK_CPU, DLPACK_CUDA, View, refuse
from j2k._device_array import DeviceArray
from j2k._errors import Error

_DLPACK_PINNED = 3
_DLPACK_MANAGED = 13
_DLPACK_KINDS = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 5: "complex", 6: "bool"}
# The arrays of these packages are immutable, but their capsules do not say so.
_IMMUTABLE = ("jax", "jaxlib", "tensorflow")


@contextlib.contextmanager
def refusing(array: object) -> Iterator[None]:
    """Makes a failure of the array's own library, whatever its type, that array's Error."""
    try:
        yield
    except (Error, MemoryError):
        raise
    except Exception as error:
        raise refuse(f"this {type(array).__name__} does not give its memory: {error}") from error


@functools.lru_cache(maxsize=64)
def _dtype_name(typestr: str) -> str:
    return str(np.dtype(typestr))


@functools.lru_cache(maxsize=64)
def _is_immutable(array_type: Any) -> bool:
    return any(str(kind.__module__).partition(".")[0] in _IMMUTABLE for kind in array_type.__mro__)


def _view_interface(array: object, interface: dict[str, Any], writable: bool) -> View:
    address, read_only = interface["data"]
    if writable and read_only:
        raise refuse("the array is read-only")
    if interface.get("mask") is not None:
        raise refuse("the array has a mask")
    return View(address, tuple(interface["shape"]), interface.get("strides"), _dtype_name(interface["typestr"]), array)


def _view_dlpack(array: Any, writable: bool, stream: int) -> View:
    kind, number = array.__dlpack_device__()
    on_gpu = kind in (DLPACK_CUDA, _DLPACK_MANAGED)
    if not on_gpu and kind not in (DLPACK_CPU, _DLPACK_PINNED):
        raise refuse(f"the array is neither on the host nor on a CUDA device (DLPack device {int(kind)})")
    # The producer makes `stream` wait for its own work on the array.
    options = {"stream": stream} if on_gpu else {}
    try:
        capsule = array.__dlpack__(max_version=(1, 1), copy=False if writable else None, **options)
    except TypeError:  # It is older than those two keywords.
        capsule = array.__dlpack__(**options)
    found = _core.from_dlpack(capsule, writable)
    if found is None:
        raise refuse("the array is read-only, or gives only a copy" if writable else "its capsule cannot be read")
    address, shape, strides, code, bits, owner = found
    dtype = f"{_DLPACK_KINDS.get(code, 'unknown')}{bits}"
    return View(address, shape, strides, dtype, owner, on_gpu, number if kind == DLPACK_CUDA else None)


def view(array: Any, writable: bool, stream: int) -> View:
    if isinstance(array, np.ndarray):
        return _view_interface(array, array.__array_interface__, writable)
    if isinstance(array, DeviceArray):
        return array._view()
    if writable and _is_immutable(array.__class__):
        raise refuse(f"the array is read-only, as every {type(array).__name__} is immutable")
    with refusing(array):
        if hasattr(array, "__dlpack__"):
            return _view_dlpack(array, writable, stream)
        if (interface := getattr(array, "__cuda_array_interface__", None)) is not None:
            found = _view_interface(array, interface, writable)
            return found._replace(on_gpu=True, device=_cuda.device_of(found.address), stream=interface.get("stream"))
    raise refuse(f"this {type(array).__name__} is not an array")


def is_on_gpu(array: Any) -> bool:
    if hasattr(array, "__dlpack_device__"):
        return array.__dlpack_device__()[0] not in (DLPACK_CPU, _DLPACK_PINNED)
    return hasattr(array, "__cuda_array_interface__")


def gpu_of(views: list[View]) -> tuple[bool, int | None]:
    """Whether any array is on a GPU, and the first one's number. The library refuses those on another."""
    return any(found.on_gpu for found in views), next((v.device for v in views if v.device is not None), None)


def follow_producers(views: list[View], device: int | None, stream: int) -> None:
    """Orders `stream` after the work that is queued on the arrays. Those that came by DLPack are ordered already."""
    if device is None:
        return
    for producer in {found.stream for found in views}:
        if producer is not None and producer != stream:
            _cuda.Event(device, producer).precede(stream)
    leases = {found.lease for found in views if found.lease is not None}
    if shared := next((lease for lease in leases if lease.shared), None):
        shared.settle()  # That waits for the whole GPU, and so for the other arrays too.
        return
    for lease in leases:
        lease.follow_writers(stream)


def announce_writes(views: list[View], stream: int) -> _cuda.Event | None:
    """Tells the DeviceArrays of the batch that is queued on `stream`. Its ticket must hold the result."""
    end = None
    for lease in {found.lease for found in views if found.lease is not None}:
        end = end or _cuda.Event(lease.device, stream)
        lease.add_writer(end)
    return end
