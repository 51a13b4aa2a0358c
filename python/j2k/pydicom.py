"""JPEG 2000 and HTJ2K in DICOM, for pydicom 3.

    j2k.pydicom.register()                # dataset.pixel_array now reads them with j2k, a frame at a time.
    frames = j2k.pydicom.decode(dataset)  # All frames as one batch, which is much faster.
    j2k.pydicom.compress(dataset)         # The dataset is now lossless HTJ2K.

Samples have the dataset's signedness, whatever the codestream says.
"""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import IO, Any, TypeAlias

import numpy as np
import pydicom
from pydicom.errors import InvalidDicomError
from pydicom.pixels import get_decoder, get_encoder
from pydicom.pixels.decoders.base import DecodeRunner
from pydicom.pixels.encoders import base as encoders
from pydicom.uid import HTJ2K, JPEG2000, JPEG2000Lossless

import j2k
from j2k._dicom_compress import compress
from j2k._dicom_encoder import encode_frame as _encode_frame  # noqa: F401 - pydicom finds it here by name.
from j2k._dicom_frames import SYNTAXES, YBR_FULL, Attributes, Frame, frames_of, inspect
from j2k._errors import warn

__all__ = ["compress", "decode", "register"]

_Dataset: TypeAlias = pydicom.Dataset | str | os.PathLike[str] | IO[bytes]

_LABEL = "j2k"

# These and is_available are what pydicom asks of a plug-in's module.
DECODER_DEPENDENCIES = ENCODER_DEPENDENCIES = dict.fromkeys(SYNTAXES, ("j2k",))


def is_available(uid: str) -> bool:
    return uid in SYNTAXES


def register() -> None:
    """Makes "j2k" the first decoding plug-in that pydicom tries, and adds it to those for encoding."""
    for syntax in SYNTAXES:
        # pydicom 3.0 has no encoders for HTJ2K, and no public way to add one. They allow what the classic ones do.
        encoders._PIXEL_DATA_ENCODERS.setdefault(syntax, (encoders.Encoder(syntax), "3.0"))
        classic = JPEG2000 if syntax == HTJ2K else JPEG2000Lossless
        encoders.ENCODING_PROFILES.setdefault(syntax, encoders.ENCODING_PROFILES[classic])
        for coder, function in (get_decoder(syntax), "_decode_frame"), (get_encoder(syntax), "_encode_frame"):
            if _LABEL not in coder.available_plugins:
                coder.add_plugin(_LABEL, (__name__, function))
        # pydicom tries its plug-ins in the order of this dict, and has no public way to change that.
        plugins = get_decoder(syntax)._available
        plugins |= {label: plugins.pop(label) for label in list(plugins) if label != _LABEL}


def _decode_frame(file: bytes, runner: DecodeRunner) -> bytearray:
    """Gives RGB, or YBR_FULL for pydicom to convert. All frames get one label, which the first decides."""
    stated, delivered = runner.get_option("j2k_labels", (str(runner.photometric_interpretation), None))
    numbers = runner.rows, runner.columns, runner.samples_per_pixel, runner.bits_allocated, runner.pixel_representation
    frame = inspect(file, Attributes(*numbers, stated))
    if delivered == "YBR_FULL" and frame.ycbcr != YBR_FULL:
        raise j2k.Error("unsupported", "the frames differ in their colour coding; use j2k.pydicom.decode")
    if delivered is None:
        delivered = "YBR_FULL" if frame.ycbcr == YBR_FULL else "RGB" if stated.startswith("YBR") else stated
    ycbcr: Any = None if delivered == "YBR_FULL" else frame.ycbcr
    pixels = j2k.decode(frame.file, raw_components=True, is_signed=frame.is_signed, coded_ycbcr=ycbcr)
    if frame.quirk:
        warn(frame.quirk)
    runner.set_option("j2k_is_signed", frame.is_signed)  # pydicom has no sign to correct.
    if runner.samples_per_pixel > 1:
        runner.set_options(planar_configuration=0, photometric_interpretation=delivered, j2k_labels=(stated, delivered))
    return bytearray(pixels.astype(runner.pixel_dtype, copy=False).data)


def _request(frame: Frame, options: dict[str, Any]) -> j2k.Request:
    own: dict[str, Any] = {"raw_components": True, "is_signed": frame.is_signed}
    if options.get("color_space") is None:
        own["coded_ycbcr"] = frame.ycbcr
    own = {name: value for name, value in own.items() if options.get(name) is None}
    if options.get("region") is not None:
        own["region"] = frame.region_on_grid(options["region"])
    return j2k.Request(frame.file, **own)


def _dtype(dataset: pydicom.Dataset, frame: Frame) -> np.dtype[Any]:
    if dataset.BitsAllocated > 16:
        fills_word = not frame.is_signed and any(one.depth == 32 for one in j2k.info(frame.file).components)
        return np.dtype(np.uint32 if fills_word else np.int32)
    if dataset.PixelRepresentation == 1:
        return np.dtype(np.int16)
    return np.dtype(np.uint16 if dataset.BitsAllocated > 8 else np.uint8)


def _read(source: _Dataset, errors: str) -> pydicom.Dataset | j2k.Error:
    try:
        return source if isinstance(source, pydicom.Dataset) else pydicom.dcmread(source)
    except (OSError, EOFError, InvalidDicomError) as error:
        if errors != "return":
            raise
        return j2k.Error("io_error" if isinstance(error, OSError) else "malformed", f"cannot read {source}: {error}")


def decode(datasets: _Dataset | Sequence[_Dataset], *, allow_excess_frames: bool = True, **options: Any) -> Any:
    """Decodes all frames of a dataset or DICOM file, or of a list of them in that order, as one batch.

    Gives one array whose first axis is the frame, even if there is only one. YCbCr becomes RGB; no rescale, palette or
    window is applied. It takes the keywords of j2k.decode, such as device and out. An error's index is the frame's.

    allow_excess_frames: frames beyond Number of Frames are decoded too, with a warning, as in pydicom.
    """
    if isinstance(datasets, np.ndarray):
        datasets = datasets.tolist()
    listed = datasets if isinstance(datasets, Sequence) and not isinstance(datasets, str) else [datasets]
    errors = options.get("errors", "raise")
    where = {name: options[name] for name in ("backend", "context") if name in options}
    requests: list[j2k.Request | bytes] = []  # An empty file keeps the place of a frame that is refused.
    refused: dict[int, j2k.Error] = {}
    dtypes = set()
    for source in listed:
        dataset = _read(source, errors)
        for frame in [dataset] if isinstance(dataset, j2k.Error) else frames_of(dataset, allow_excess_frames, **where):
            if isinstance(frame, Frame):
                requests.append(_request(frame, options))
                dtypes.add(_dtype(dataset, frame))
                continue
            if errors != "return":
                raise frame.at(len(requests))
            refused[len(requests)] = frame.at(len(requests))
            requests.append(b"")
    if dtypes and all(options.get(name) is None for name in ("out", "rescale", "dtype")):
        options["dtype"] = np.uint32 if np.dtype(np.uint32) in dtypes else np.result_type(*dtypes)
    results = j2k.decode(requests, **{"stack": not isinstance(options.get("out"), list | tuple), **options})
    for index, error in refused.items():
        results[index] = error
    return results
