"""Contexts, and which one a call uses."""

from __future__ import annotations

import os
import threading
from typing import TYPE_CHECKING, Any, NamedTuple

from j2k import _core, _cuda, _options
from j2k._errors import Error

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Context:
    """One GPU, or the CPU, with its memory pools and threads.

    Calls share a default one, so make your own only to set its options. Any threads may use it at once. It survives
    neither pickling nor fork().
    """

    __module__ = "j2k"

    def __init__(self, **options: Unpack[_options.ContextOptions]) -> None:
        self._core = _core.Context(dict(options))
        self._limits = dict(options.get("limits") or {})
        self._is_default = False

    @property
    def backend(self) -> str:
        """Either "cuda" or "cpu"."""
        return self._core.backend

    @property
    def device(self) -> int | None:
        """The GPU's number, or None on the CPU."""
        return self._core.device

    @property
    def device_name(self) -> str:
        return self._core.device_name

    def compile(self, source: str) -> _core.PixelFunction:
        """Compiles CUDA C++ for decode's `function`. It runs with the program's rights, so it must be trusted."""
        return self._core.compile(source)

    def memory_usage(self) -> dict[str, dict[str, int]]:
        """The "current" and "peak" bytes of the "device", "pinned" and "host" pools."""
        return self._core.memory_usage()

    def trim(self) -> None:
        """Gives the pools' idle memory back to the system."""
        self._core.trim()

    def __repr__(self) -> str:
        return f"<j2k.Context on {self.device_name}>"


_lock = threading.Lock()
_defaults: dict[tuple[str, int | None], Context] = {}


def _forget_defaults() -> None:
    global _lock
    _lock = threading.Lock()
    _defaults.clear()


os.register_at_fork(after_in_child=_forget_defaults)


def default_context(backend: _options.Backend = "auto", device: int | None = None) -> Context:
    """The context of calls that name none. A process has one for each GPU, and one for the CPU.

    With no `device`, it is that of the GPU which J2K_DEVICE names, or else of the thread's current one.
    """
    if device is not None and backend == "auto":
        backend = "cuda"
    key = backend, _cuda.default_device() if device is None and backend != "cpu" else device
    with _lock:
        if key not in _defaults:
            known = _defaults.get(("cuda", key[1])) if backend == "auto" else None
            context = known or Context(backend=backend, device=device)
            context._is_default = True
            _defaults[key] = _defaults.setdefault((context.backend, context.device), context)
        return _defaults[key]


class Call(NamedTuple):
    """Where and how a batch runs."""

    context: Context | None
    backend: _options.Backend
    stream: int
    timings: bool

    @staticmethod
    def take(keywords: dict[str, Any]) -> Call:
        given = _options.take(keywords, _options.BatchOptions)
        context = given.get("context")
        if context is not None and not isinstance(context, Context):
            raise TypeError(f"context must be a j2k.Context, not {context!r}")
        stream = _cuda.stream_handle(given.get("stream"))
        return Call(context, given.get("backend", "auto"), stream, bool(given.get("timings")))

    @property
    def batch_options(self) -> tuple[int, bool, bool | None]:
        """The stream, timings and allow_cpu. A default context serves both "auto" and "cuda", so the call decides."""
        allow_cpu: bool | None
        if self.backend != "auto":
            allow_cpu = False
        elif self.context is None:
            allow_cpu = not os.environ.get("J2K_DEVICE")
        else:
            allow_cpu = False if self.context._is_default else None
        return self.stream, self.timings, allow_cpu

    def choose_context(self, on_gpu: bool = False, device: int | None = None) -> Context:
        """The context for pixels on the host, or on a GPU whose number may be known."""
        if self.context is not None and self.backend not in ("auto", self.context.backend):
            raise ValueError(f"backend is {self.backend!r}, but the context's is {self.context.backend!r}")
        if on_gpu and (self.context.backend if self.context else self.backend) == "cpu":
            raise Error("invalid_argument", "the CPU backend cannot reach pixels on a GPU")
        if self.context is None:
            if device is None and self.backend != "cpu" and self.stream != _cuda.DEFAULT_STREAM:
                device = _cuda.default_device(self.stream)
            return default_context("cuda" if on_gpu and self.backend == "auto" else self.backend, device)
        if device not in (None, self.context.device):
            raise Error("invalid_argument", f"the pixels are on GPU {device}, and the context on {self.context.device}")
        return self.context
