"""The names that other libraries have for GPUs and streams, and the events that order work between streams."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import operator
import re
from collections.abc import Iterator
from ctypes import byref, c_int, c_uint, c_void_p
from typing import Any

from j2k import _core
from j2k._errors import Error

# DLPack and the CUDA array interface both call the default stream 1, which is also the driver's handle for it.
DEFAULT_STREAM = 1

# These have their values from cuda.h.
_CAPTURE_MODE_RELAXED = 2
_EVENT_DISABLE_TIMING = 2
_POINTER_IS_MANAGED = 8
_POINTER_DEVICE_ORDINAL = 9


def default_device(stream: int = DEFAULT_STREAM) -> int | None:
    """The GPU that the library takes for work on `stream` when none is named, or None if it has none to take."""
    return _core.default_device(stream)


def parse_device(device: object) -> tuple[bool, int | None]:
    """Whether `device` is a GPU, and its number if it has one."""
    found = re.fullmatch(r"cpu|(cuda)(?::([0-9]+))?", str(device))
    if not found:
        raise ValueError(f"device must be 'cpu', 'cuda' or 'cuda:N', not {device!r}")
    return bool(found[1]), int(found[2]) if found[2] else None


def stream_handle(stream: Any) -> int:
    """The handle of a stream of PyTorch, CuPy, Numba or cuda.core, or of a number."""
    if hasattr(stream, "__cuda_stream__"):
        protocol = stream.__cuda_stream__
        stream = (protocol() if callable(protocol) else protocol)[1]
    stream = getattr(stream, "cuda_stream", getattr(stream, "ptr", stream))
    if stream is not None and (isinstance(stream, bool) or not hasattr(stream, "__index__") or stream < 0):
        raise TypeError(f"stream must be a CUDA stream or its handle, not {stream!r}")
    return operator.index(stream or DEFAULT_STREAM)


@functools.cache
def _driver() -> ctypes.CDLL:
    return ctypes.CDLL("libcuda.so.1")


def _call(name: str, *arguments: object) -> None:
    if result := getattr(_driver(), name)(*arguments):
        raise Error("device_error", f"CUDA failed while ordering streams: {name} gave error {result}")


def device_of(address: int) -> int | None:
    """The GPU that owns the memory. Gives None for managed memory, which any can use, and if there is no answer."""
    managed, ordinal = c_uint(), c_int(-1)
    attributes = (c_int * 2)(_POINTER_IS_MANAGED, _POINTER_DEVICE_ORDINAL)
    values = (c_void_p * 2)(ctypes.addressof(managed), ctypes.addressof(ordinal))
    if default_device() is None or _driver().cuPointerGetAttributes(2, attributes, values, ctypes.c_uint64(address)):
        return None
    return None if managed.value or ordinal.value < 0 else ordinal.value


@contextlib.contextmanager
def _working_on(ordinal: int) -> Iterator[None]:
    """Makes the GPU's primary context current, in the mode whose calls leave other threads' graph captures alone."""
    driver, device, context, mode = _driver(), c_int(), c_void_p(), c_int(_CAPTURE_MODE_RELAXED)
    with contextlib.ExitStack() as undo:
        _call("cuDeviceGet", byref(device), ordinal)
        _call("cuDevicePrimaryCtxRetain", byref(context), device)
        undo.callback(driver.cuDevicePrimaryCtxRelease_v2, device)
        _call("cuCtxPushCurrent_v2", context)
        undo.callback(driver.cuCtxPopCurrent_v2, byref(context))
        _call("cuThreadExchangeStreamCaptureMode", byref(mode))
        undo.callback(driver.cuThreadExchangeStreamCaptureMode, byref(mode))
        yield


def _is_capturing(stream: int) -> bool:
    """The driver answers with an error for the default stream while a stream that it would wait for is capturing."""
    status = c_int()
    return bool(_driver().cuStreamIsCapturing(c_void_p(stream), byref(status)) or status.value)


class Event:
    """The point that the work on a stream has been queued up to. The GPU must keep a Context while it lives."""

    def __init__(self, device: int, stream: int) -> None:
        self._device = device
        self._handle = c_void_p()
        self._destroy = _driver().cuEventDestroy_v2  # The module may be gone when the interpreter ends.
        with _working_on(device):
            if _is_capturing(stream):
                raise Error("invalid_argument", "an array's stream is capturing a graph, so its work has not run")
            _call("cuEventCreate", byref(self._handle), _EVENT_DISABLE_TIMING)
            _call("cuEventRecord", self._handle, c_void_p(stream))

    def __del__(self) -> None:
        if self._handle:
            self._destroy(self._handle)

    def precede(self, stream: int | None) -> None:
        """Makes later work on `stream` wait for this point. The host waits for None, and for a capturing stream."""
        with _working_on(self._device):
            if stream is None or _is_capturing(stream):
                _call("cuEventSynchronize", self._handle)
            else:
                _call("cuStreamWaitEvent", c_void_p(stream), self._handle, 0)
