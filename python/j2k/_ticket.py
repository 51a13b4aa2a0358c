"""A batch in flight."""

from __future__ import annotations

import dataclasses
import threading
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from j2k import _core, _options
from j2k._errors import Error, warn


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
    tiles_on_host: int
    tiles_on_device: int
    tiles_from_templates: int
    backend: str  # "cuda" if the GPU ran any of it, else "cpu".


def _sum_reports(parts: list[dict[str, Any]]) -> BatchReport:
    """A batch of many paths runs in parts, each with its own report."""
    timings: dict[str, float] = {}
    for part in parts:
        for stage, milliseconds in part["timings"]:
            timings[stage] = timings.get(stage, 0) + milliseconds
    counts = {name: sum(part[name] for part in parts) for name in parts[0] if name not in ("timings", "backend")}
    return BatchReport(timings, backend="cuda" if any(part["backend"] == "cuda" for part in parts) else "cpu", **counts)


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
        settled: Mapping[int, Any] | None = None,
        warnings: Sequence[tuple[int, str]] = (),
        keep: object = None,
    ) -> None:
        self._flight: _core.Flight | None = flight
        self._single = single
        self._errors = errors
        self._finish = finish  # Makes the result of the values, which hold the failures in their places.
        self._settled = settled or {}  # The values or Errors of items that are known without the flight.
        self._failures: dict[int, Error] = {}
        self._keep = keep
        self._lock = threading.RLock()
        self._result: Any = None
        self._reports: list[dict[str, Any]] = []
        self._warnings = list(warnings)
        self._warned = False

    def __del__(self) -> None:
        self._flight = None  # Before the arrays that it uses.

    def poll(self) -> bool:
        """Moves the batch along without waiting, and tells whether wait() would return at once."""
        with self._lock:
            return self._flight is None or self._flight.poll()

    def wait(self) -> Any:
        """Waits, and gives or raises what decode, encode or transcode would have."""
        self._warn()
        if self._failures and self._errors == "raise":
            index = min(self._failures)
            raise self._failures[index].at(None if self._single else index)
        return self._result

    def report(self) -> BatchReport:
        """Waits, and tells what the batch cost."""
        self._warn()
        return _sum_reports(self._reports)

    def warnings(self) -> list[tuple[int, str]]:
        """Waits, and gives each warning with its item's index. From then on, none is issued as a FileWarning."""
        with self._lock:
            self._collect()
            self._warned = True
        return list(self._warnings)

    def _warn(self) -> None:
        """Waits, and issues the warnings that the caller has not had yet."""
        with self._lock:
            unheard = [] if self._warned else self.warnings()
        for index, text in unheard:
            warn(text if self._single else f"item {index}: {text}")

    def _collect(self) -> None:
        if self._flight is None:
            return
        values, failures, warnings, self._reports = self._flight.wait()
        known = {index: Error(code, message) for index, code, message in failures} | dict(self._settled)
        self._failures = {index: value for index, value in known.items() if isinstance(value, Error)}
        for index, value in known.items():
            values[index] = value.at(None if self._single else index) if isinstance(value, Error) else value
        result = self._finish(values)
        self._result = result[0] if self._single else result
        self._warnings, self._flight, self._keep = sorted(self._warnings + warnings, key=lambda w: w[0]), None, None
