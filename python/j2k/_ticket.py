"""A batch in flight."""

from __future__ import annotations

import dataclasses
import os
import sys
import threading
import warnings
from collections.abc import Callable
from types import FrameType
from typing import Any

from j2k import _core, _options
from j2k._errors import Error, FileWarning


@dataclasses.dataclass(frozen=True)
class BatchReport:
    """What a batch cost. `timings` has the milliseconds of each stage, if the call had timings=True."""

    timings: dict[str, float]
    waves: int
    launches: int
    blocks: int
    bytes_uploaded: int
    bytes_read_back: int
    pool_hits: int
    pool_misses: int


def _warn(text: str) -> None:
    """Warns from the first caller outside this package."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame is not None and os.path.dirname(frame.f_code.co_filename) == os.path.dirname(__file__):
        frame, level = frame.f_back, level + 1
    warnings.warn(text, FileWarning, stacklevel=level)


def check_errors(errors: str) -> None:
    if errors not in ("raise", "return"):
        raise ValueError(f"errors must be 'raise' or 'return', not {errors!r}")


class Ticket:
    """A batch in flight, from one of the submit functions.

    Its files and arrays must not change until it has been waited for. Dropping it waits.
    """

    __module__ = "j2k"

    def __init__(
        self,
        flight: _core.Flight,
        *,
        single: bool,
        errors: _options.Errors,
        finish: Callable[[list[Any]], Any] = list,
        refused: dict[int, Error] | None = None,
        keep: object = None,
    ) -> None:
        self._flight: _core.Flight | None = flight
        self._single = single
        self._errors = errors
        self._finish = finish  # Makes the result of the values, which hold the failures in their places.
        self._failures = refused or {}
        self._keep = keep
        self._lock = threading.RLock()
        self._result: Any = None
        self._report: dict[str, Any] = {}

    def __del__(self) -> None:
        self._flight = None  # Before the arrays that it uses.

    def poll(self) -> bool:
        """Moves the batch along without waiting, and tells whether wait() would return at once."""
        with self._lock:
            return self._flight is None or self._flight.poll()

    def wait(self) -> Any:
        """Waits, and gives or raises what decode, encode or transcode would have."""
        self._collect()
        if self._failures and self._errors == "raise":
            index = min(self._failures)
            raise self._failures[index].at(None if self._single else index)
        return self._result

    def report(self) -> BatchReport:
        """Waits, and tells what the batch cost."""
        self._collect()
        return BatchReport(**{**self._report, "timings": dict(self._report["timings"])})

    def _collect(self) -> None:
        with self._lock:
            if self._flight is None:
                return
            values, failures, notes = self._flight.wait()
            self._report = self._flight.report()
            self._flight = self._keep = None
            self._failures = failures | self._failures
            for index, failure in self._failures.items():
                values[index] = failure.at(None if self._single else index)
            result = self._finish(values)
            self._result = result[0] if self._single else result
        for index, text in notes:
            _warn(text if self._single else f"item {index}: {text}")
