"""The CUDA driver, used as another library would use it. The stand-in runs queued work only when it is waited for."""

from __future__ import annotations

import contextlib
import ctypes
from collections.abc import Iterator
from ctypes import byref, c_int, c_size_t, c_uint64, c_void_p

import numpy as np
from pictures import Array


class Driver:
    """Makes a GPU's primary context current for a `with` block."""

    def __init__(self, ordinal: int) -> None:
        self._ordinal = ordinal
        self._streams: list[c_void_p] = []

    @staticmethod
    def call(name: str, *arguments: object) -> None:
        assert getattr(ctypes.CDLL("libcuda.so.1"), name)(*arguments) == 0, name

    @staticmethod
    def count() -> int:
        Driver.call("cuInit", 0)
        Driver.call("cuDeviceGetCount", byref(count := c_int()))
        return count.value

    def __enter__(self) -> Driver:
        self.call("cuDevicePrimaryCtxRetain", byref(context := c_void_p()), self._ordinal)
        self.call("cuCtxPushCurrent_v2", context)
        return self

    def __exit__(self, *_: object) -> None:
        self.call("cuCtxSynchronize")
        for stream in self._streams:
            self.call("cuStreamDestroy_v2", stream)
        self.call("cuCtxPopCurrent_v2", byref(c_void_p()))
        self.call("cuDevicePrimaryCtxRelease_v2", self._ordinal)

    def stream(self) -> int:
        """A new stream that does not wait for the default one."""
        self.call("cuStreamCreate", byref(stream := c_void_p()), 1)
        self._streams.append(stream)
        assert stream.value
        return stream.value

    def fill(self, address: int, value: int, size: int, stream: int) -> None:
        self.call("cuMemsetD8Async", c_uint64(address), value, c_size_t(size), c_void_p(stream))

    def fetch(self, address: int, size: int, stream: int) -> Array:
        """Reads bytes after the work on this stream alone."""
        data = np.empty(size, np.uint8)
        self.call(
            "cuMemcpyDtoHAsync_v2", c_void_p(data.ctypes.data), c_uint64(address), c_size_t(size), c_void_p(stream)
        )
        self.call("cuStreamSynchronize", c_void_p(stream))
        return data

    @contextlib.contextmanager
    def capturing(self, mode: int) -> Iterator[int]:
        """Captures on a new stream, and fails if the capture does not survive the block."""
        stream = self.stream()
        self.call("cuStreamBeginCapture_v2", c_void_p(stream), mode)
        try:
            yield stream
        finally:
            self.call("cuStreamEndCapture", c_void_p(stream), byref(c_void_p()))
