"""The library's memory on a GPU, and the work that may be queued on it."""

from __future__ import annotations

import threading
import weakref

from j2k import _core, _cuda
from j2k._context import Context


class Lease:
    """One allocation, which returns to its context's pool with the last array or tensor that uses it."""

    __slots__ = ("_buffer", "_lock", "_writers", "context", "shared")

    def __init__(self, context: Context, buffer: _core.Buffer) -> None:
        self.context = context
        self.shared = False  # Another library has been given the memory, and may have work on it in any stream.
        self._buffer = buffer
        self._lock = threading.Lock()
        self._writers: list[weakref.ref[_cuda.Event]] = []

    @property
    def address(self) -> int:
        return self._buffer.address

    @property
    def device(self) -> int:
        device = self.context.device
        assert device is not None
        return device

    def share(self) -> None:
        """From here on, the pool reuses the memory only after it has seen the work of every stream end."""
        if not self.shared:
            self.context._core.use_on_any_stream(self._buffer)
            self.shared = True

    def add_writer(self, end: _cuda.Event) -> None:
        """Notes a batch that writes the memory until `end`. Its ticket holds the event until it has been waited for."""
        with self._lock:
            self._writers = [*(writer for writer in self._writers if writer()), weakref.ref(end)]

    def follow_writers(self, stream: int | None) -> None:
        """Makes `stream`, or for None the host, wait for the batches that still write the memory."""
        for writer in self._writers:
            if end := writer():
                end.precede(stream)

    def settle(self) -> None:
        """Waits for all work on the memory."""
        if self.shared:
            self.context._core.wait_for_device()
        else:
            self.follow_writers(None)
