"""The names that other libraries have for GPUs and streams, and the one driver call that sharing memory needs."""

from __future__ import annotations

import ctypes
import functools
import operator
import os
import re
from typing import Any

from j2k._errors import Error

# DLPack and the CUDA array interface both call the default stream 1, which is also the driver's handle for it.
DEFAULT_STREAM = 1


def default_device() -> int:
    """The GPU that the library takes when none is named."""
    text = os.environ.get("J2K_DEVICE") or "0"
    try:
        return int(text)
    except ValueError:
        raise Error("invalid_argument", f'J2K_DEVICE is "{text}", which is not a device number') from None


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
    if stream is not None and (not hasattr(stream, "__index__") or stream < 0):
        raise TypeError(f"stream must be a CUDA stream or its handle, not {stream!r}")
    return operator.index(stream or DEFAULT_STREAM)


@functools.cache
def _driver() -> ctypes.CDLL:
    return ctypes.CDLL("libcuda.so.1")


def synchronize(ordinal: int) -> None:
    """Waits for all work on a GPU that has a Context. A failure shows in that context's next batch."""
    driver, device, context = _driver(), ctypes.c_int(), ctypes.c_void_p()
    if driver.cuDeviceGet(ctypes.byref(device), ordinal) or driver.cuDevicePrimaryCtxRetain(
        ctypes.byref(context), device
    ):
        return
    if driver.cuCtxPushCurrent_v2(context) == 0:
        driver.cuCtxSynchronize()
        driver.cuCtxPopCurrent_v2(ctypes.byref(context))
    driver.cuDevicePrimaryCtxRelease_v2(device)
