"""JPEG 2000 and HTJ2K in DICOM, for pydicom 3.

    j2k.pydicom.register()                # dataset.pixel_array now reads them, a frame at a time.
    frames = j2k.pydicom.decode(dataset)  # All frames as one batch, which is much faster.

Samples have the dataset's signedness, whatever the codestream says.
"""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any

import numpy as np
import pydicom
from pydicom.encaps import generate_frames
from pydicom.pixels import get_decoder
from pydicom.pixels.decoders.base import DecodeRunner
from pydicom.uid import HTJ2K, JPEG2000, HTJ2KLossless, HTJ2KLosslessRPCL, JPEG2000Lossless

import j2k

__all__ = ["decode", "register"]

_SYNTAXES = (JPEG2000Lossless, JPEG2000, HTJ2KLossless, HTJ2KLosslessRPCL, HTJ2K)
_LABEL = "j2k"

# This and is_available are what pydicom asks of a plug-in's module.
DECODER_DEPENDENCIES = dict.fromkeys(_SYNTAXES, ("j2k",))


def is_available(uid: str) -> bool:
    return uid in _SYNTAXES


def register() -> None:
    """Adds the plug-in "j2k" to pydicom, after those that it has. Calling it again does nothing."""
    for syntax in _SYNTAXES:
        decoder = get_decoder(syntax)
        if _LABEL not in decoder.available_plugins:
            decoder.add_plugin(_LABEL, (__name__, _decode_frame.__name__))


def _inspect(frame: bytes, rows: int, columns: int, samples: int, bits_allocated: int) -> j2k.ImageInfo:
    """Holds a frame to what its dataset says."""
    info = j2k.info(frame)
    found, wanted = (info.height, info.width, len(info.components)), (rows, columns, samples)
    if found != wanted:
        raise j2k.Error("malformed", f"a frame's rows, columns and samples are {found}, and the dataset's {wanted}")
    if (depth := max(component.depth for component in info.components)) > max(bits_allocated, 8):
        raise j2k.Error("malformed", f"a frame's samples have {depth} bits, and the dataset allocates {bits_allocated}")
    return info


def _is_ybr(interpretation: str, info: j2k.ImageInfo) -> bool:
    """Whether decoded samples are still YCbCr. A codestream's own colour transform gives RGB, whatever the label."""
    return interpretation in ("YBR_FULL", "YBR_FULL_422") and not info.mct


def _decode_frame(frame: bytes, runner: DecodeRunner) -> bytearray:
    info = _inspect(frame, runner.rows, runner.columns, runner.samples_per_pixel, runner.bits_allocated)
    pixels = j2k.decode(frame, raw_components=True, is_signed=runner.pixel_representation == 1)
    if runner.samples_per_pixel > 1:
        runner.set_option("planar_configuration", 0)
        interpretation = str(runner.photometric_interpretation)
        if _is_ybr(interpretation, info):
            runner.set_option("photometric_interpretation", "YBR_FULL")  # Chroma has been upsampled.
        elif interpretation in ("YBR_FULL", "YBR_FULL_422", "YBR_ICT", "YBR_RCT"):
            runner.set_option("photometric_interpretation", "RGB")
    return bytearray(pixels.astype(runner.pixel_dtype, copy=False).data)


def _frames(dataset: pydicom.Dataset) -> list[bytes]:
    syntax = getattr(dataset, "file_meta", {}).get("TransferSyntaxUID")
    if syntax not in _SYNTAXES:
        raise j2k.Error(
            "unsupported", f"the transfer syntax is {getattr(syntax, 'name', None)}, not JPEG 2000 or HTJ2K"
        )
    if "PixelData" not in dataset:
        raise j2k.Error("invalid_argument", "the dataset has no pixel data")
    count = int(dataset.get("NumberOfFrames") or 1)
    offsets = None
    if dataset.get("ExtendedOffsetTable") and dataset.get("ExtendedOffsetTableLengths"):
        offsets = dataset.ExtendedOffsetTable, dataset.ExtendedOffsetTableLengths
    frames = list(generate_frames(dataset.PixelData, number_of_frames=count, extended_offsets=offsets))
    if len(frames) < count:
        raise j2k.Error("truncated", f"the dataset has {len(frames)} of its {count} frames")
    return frames[:count]


def _requests(dataset: pydicom.Dataset, options: dict[str, Any]) -> list[j2k.Request]:
    frames = _frames(dataset)
    info = _inspect(frames[0], dataset.Rows, dataset.Columns, dataset.SamplesPerPixel, dataset.BitsAllocated)
    own: dict[str, Any] = {"raw_components": True, "is_signed": dataset.PixelRepresentation == 1}
    if _is_ybr(dataset.PhotometricInterpretation, info):
        own["color_space"] = "sycc"
    own = {name: value for name, value in own.items() if name not in options}
    return [j2k.Request(frame, **own) for frame in frames]


def _dtype(dataset: pydicom.Dataset) -> np.dtype[Any]:
    if dataset.BitsAllocated > 16:
        return np.dtype(np.int32)
    if dataset.PixelRepresentation == 1:
        return np.dtype(np.int16)
    return np.dtype(np.uint16 if dataset.BitsAllocated > 8 else np.uint8)


def decode(
    datasets: pydicom.Dataset | str | os.PathLike[str] | Sequence[pydicom.Dataset | str | os.PathLike[str]],
    **options: Any,
) -> Any:
    """Decodes all frames of a dataset or DICOM file, or of a list of them in that order, as one batch.

    Gives one array whose first axis is the frame, even if there is only one. YCbCr becomes RGB; no rescale, palette or
    window is applied. It takes the keywords of j2k.decode, such as device and out. An error's index is the frame's.
    """
    listed = datasets if isinstance(datasets, Sequence) and not isinstance(datasets, str) else [datasets]
    read = [item if isinstance(item, pydicom.Dataset) else pydicom.dcmread(item) for item in listed]
    requests = [request for dataset in read for request in _requests(dataset, options)]
    if read and all(options.get(name) is None for name in ("out", "rescale")):
        options.setdefault("dtype", np.result_type(*set(map(_dtype, read))))
    return j2k.decode(requests, **{"stack": not isinstance(options.get("out"), list | tuple), **options})
