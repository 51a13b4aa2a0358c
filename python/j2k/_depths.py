"""How many bits the encoder can keep, and which options lose some."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

MOST_BITS = 32
_MOST_TRANSFORMED_BITS = 27  # The wavelet and the RCT each need bits of their own, and most readers have 31.
_RATES = ("quality", "step", "bytes", "bits_per_pixel", "psnr")


def depth_of(low: int, high: int, is_signed: bool) -> int:
    """The bits that the samples from `low` to `high` need."""
    return max(max(high, ~low, 0).bit_length() + is_signed, 1)


def is_lossy(options: Mapping[str, Any]) -> bool:
    """Whether these keywords of encode have a rate. The cinema presets bring their own."""
    return any(options.get(name) is not None for name in _RATES) or str(options.get("preset")).lower().startswith("dci")


def psnr_layers(psnrs: Sequence[float]) -> dict[str, Any]:
    """The keywords of encode for a PSNR for each layer. The last is the target, or if it is 0, the file is lossless."""
    return {"psnr": psnrs[-1] or None, "layers": len(psnrs)}


def ratio_layers(ratios: Sequence[float], bits_per_pixel: int) -> dict[str, Any]:
    """The same for compression ratios, where a last one of 1 means lossless."""
    *earlier, last = (bits_per_pixel / ratio for ratio in ratios)
    return {"bits_per_pixel": None if ratios[-1] == 1 else last, "layer_bits_per_pixel": earlier}


def lossless_options(depth: int) -> dict[str, Any]:
    """The keywords that encode needs to keep samples of this depth exactly."""
    return {"levels": 0, "mct": False} if depth > _MOST_TRANSFORMED_BITS else {}
