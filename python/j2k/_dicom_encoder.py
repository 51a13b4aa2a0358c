"""The frames that pydicom's encoder plug-in writes, by the rules of PS3.5 8.2.4 and 8.2.14."""

from __future__ import annotations

from typing import Any

import numpy as np
import numpy.typing as npt
from pydicom.pixels.encoders.base import EncodeRunner
from pydicom.uid import HTJ2K, JPEG2000, UID, HTJ2KLosslessRPCL, JPEG2000Lossless

from j2k import _arrays, _depths
from j2k._encode import encode
from j2k._errors import warn

# The dataset and the transfer syntax decide these, so `j2k_options` may not.
_FIXED = ("coder", "format", "preset", "mct", "depth", "is_signed", "has_alpha", "layout", "pixel_format", "stack")


def _samples(frame: bytes, runner: EncodeRunner) -> npt.NDArray[Any]:
    """The frame's stored values, as (rows, columns, samples). pydicom gives each the fewest bytes that hold it."""
    bits, shape = runner.bits_stored, (runner.rows, runner.columns, runner.samples_per_pixel)
    size = 1 << max((bits - 1).bit_length() - 3, 0)
    if len(frame) != size * shape[0] * shape[1] * shape[2]:
        raise _arrays.refuse(f"a frame of {len(frame)} bytes does not hold {shape} samples of {bits} bits")
    words: npt.NDArray[Any] = np.frombuffer(frame, f"<{'ui'[runner.pixel_representation]}{size}")
    unused = 8 * size - bits  # They may hold anything, such as an overlay (PS3.5 8.1.1).
    words = words << unused >> unused
    if shape[2] == 1 or not runner.get_option("planar_configuration"):
        return words.reshape(shape)
    warn("JPEG 2000 needs a Planar Configuration of 0, and a plug-in cannot change the dataset; set it after compress")
    # An array has its samples last, whatever the dataset says.
    return words.reshape(shape) if runner.is_array else words.reshape(shape[2], *shape[:2]).transpose(1, 2, 0)


def _rate(runner: EncodeRunner) -> dict[str, Any]:
    """The encoder's keywords for pydicom's two lists, which have a number for each quality layer."""
    ratios, psnrs = runner.get_option("j2k_cr"), runner.get_option("j2k_psnr")
    if ratios and psnrs:
        raise _arrays.refuse("give j2k_cr or j2k_psnr, not both")
    if psnrs:
        return _depths.psnr_layers(psnrs)
    if not ratios:
        return {}
    if min(ratios) < 1:
        raise _arrays.refuse("each ratio of j2k_cr must be at least 1")
    return _depths.ratio_layers(ratios, runner.bits_stored * runner.samples_per_pixel)


def keywords_for(
    pixels: npt.NDArray[Any], syntax: UID, label: str, depth: int, signed: bool, options: dict[str, Any]
) -> dict[str, Any]:
    """The keywords of encode for these frames, with the caller's `options` among them."""
    if fixed := options.keys() & _FIXED:
        raise _arrays.refuse(f"the options cannot have {min(fixed)!r}, which the dataset and its syntax decide")
    lossy = _depths.is_lossy(options)
    if syntax not in (JPEG2000, HTJ2K) and lossy:
        raise _arrays.refuse(f"{syntax.name} takes no rate")
    if label in (("YBR_RCT", "PALETTE COLOR") if lossy else ("YBR_ICT",)):
        raise _arrays.refuse(f"a frame that is labelled {label} must be {'lossless' if lossy else 'lossy'}")
    if depth >= _depths.MOST_BITS:  # Few readers take 32 bits, and the codestream's depth governs them.
        depth = _depths.depth_of(int(pixels.min()), int(pixels.max()), signed)
    fixed_options = {
        "format": "codestream",
        "coder": "classic" if syntax in (JPEG2000Lossless, JPEG2000) else "ht",
        "preset": "dicom-lossless-rpcl" if syntax == HTJ2KLosslessRPCL else None,
        "mct": label in ("YBR_RCT", "YBR_ICT"),  # Under these two labels the samples are RGB, and under no other.
        "depth": depth,
        "is_signed": signed,
        "has_alpha": False,
    }
    return ({} if lossy else _depths.lossless_options(depth)) | options | fixed_options


def encode_frame(frame: bytes, runner: EncodeRunner) -> bytes:
    syntax, label = runner.transfer_syntax, str(runner.photometric_interpretation)
    rate = _rate(runner)
    options = rate | dict(runner.get_option("j2k_options") or {})
    if syntax in (JPEG2000, HTJ2K) and not (rate or _depths.is_lossy(options)):
        lists = "j2k_cr, j2k_psnr, or " if syntax == JPEG2000 else ""
        raise _arrays.refuse(f"{syntax.name} needs a rate: {lists}j2k_options such as {{'quality': 90}}")
    pixels, signed = _samples(frame, runner), runner.pixel_representation == 1
    return bytes(encode(pixels, **keywords_for(pixels, syntax, label, runner.bits_stored, signed, options)))
