"""What the scripts that measure the Python package share."""

from __future__ import annotations

import contextlib
import os
import pathlib
import time
from collections.abc import Callable, Iterable

RUNS = 5


def keep_to_cores(count: int, among: Iterable[int] | None = None) -> None:
    """Confines every thread of the process to that many distinct physical cores, by default of those that it has."""
    by_core: dict[str, int] = {}
    for cpu in sorted(among or os.sched_getaffinity(0)):
        siblings = pathlib.Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list")
        by_core.setdefault(siblings.read_text() if siblings.exists() else str(cpu), cpu)
    for thread in os.listdir("/proc/self/task"):
        with contextlib.suppress(ProcessLookupError):  # A thread may have ended meanwhile.
            os.sched_setaffinity(int(thread), list(by_core.values())[:count])


def per_second(step: Callable[[], object], seconds: float, least: int = 1) -> list[float]:
    """The steps a second in each run, after a warm-up. A run has at least `least` steps."""
    measured = []
    for _ in range(1 + RUNS):
        start, steps = time.perf_counter(), 0
        while time.perf_counter() - start < seconds / RUNS or steps < least:
            step()
            steps += 1
        measured.append(steps / (time.perf_counter() - start))
    return measured[1:]
