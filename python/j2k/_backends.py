"""What this build can do on this machine."""

from __future__ import annotations

import dataclasses

from j2k import _core


@dataclasses.dataclass(frozen=True)
class BackendInfo:
    """The three texts are for people, and their wording may change."""

    built_in: bool
    usable: bool
    build: str  # What its code is for, such as "CUDA 13.0 for sm_80, sm_90".
    device: str  # What it would run on, if it is usable.
    reason: str  # Why it is not usable, if it is not.


def backends() -> dict[str, BackendInfo]:
    """Tells, for "cpu" and "cuda", whether the backend is built in, and what it runs on or why it cannot be used.

    It starts the CUDA driver if there is one, after which a forked child cannot use the GPU.
    """
    return {name: BackendInfo(**_core.inspect_backend(name)) for name in ("cpu", "cuda")}
