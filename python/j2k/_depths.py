"""How many bits the encoder can keep, and which options lose some."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

MOST_BITS = 31
_MOST_TRANSFORMED_BITS = 27  # The wavelet and the RCT each need bits of their own.
_RATES = ("quality", "step", "bytes", "bits_per_pixel", "psnr")


def depth_of(low: int, high: int, is_signed: bool) -> int:
    """The bits that the samples from `low` to `high` need."""
    return max(max(high, ~low, 0).bit_length() + is_signed, 1)


def is_lossy(options: Mapping[str, Any]) -> bool:
    """Whether these keywords of encode have a rate. The cinema presets bring their own."""
    return any(options.get(name) is not None for name in _RATES) or str(options.get("preset")).lower().startswith("dci")


def lossless_options(depth: int) -> dict[str, Any]:
    """The keywords that encode needs to keep samples of this depth exactly."""
    return {"levels": 0, "mct": False} if depth > _MOST_TRANSFORMED_BITS else {}
