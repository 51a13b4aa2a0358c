"""Arrays to files, and files to files."""

from __future__ import annotations

import os
import pathlib
from typing import TYPE_CHECKING, Any, overload

import numpy as np
import numpy.typing as npt

from j2k import _arrays, _core, _options
from j2k._context import Call
from j2k._errors import Error
from j2k._ticket import Ticket, check_errors

if TYPE_CHECKING:
    from typing_extensions import Unpack

_DEPTHS = {"uint8": 8, "uint16": 16, "int16": 16}
_FORMAT_CHANNELS = {"gray": 1, "rgb": 3, "bgr": 3, "rgba": 4, "bgra": 4, "rgbx": 4, "bgrx": 4}


def _prepare_host_array(array: npt.NDArray[Any]) -> tuple[npt.NDArray[Any], dict[str, Any]]:
    """The array in a type that the library reads, and what its own type says of the picture."""
    kind, size = array.dtype.kind, array.dtype.itemsize
    if kind == "b":
        return array.astype(np.uint8), {"depth": 1}
    if kind == "i" and size == 1:
        return array.astype(np.int16), {"depth": 8}
    if kind in "iu" and size >= 4 and array.size:
        low, high = int(array.min()), int(array.max())
        depth = max(high, ~low, 0).bit_length() + (kind == "i")
        if depth > 31:
            raise Error("invalid_argument", f"the samples need {depth} bits, and a file holds at most 31")
        return array.astype(np.int32, copy=False), {"depth": max(depth, 1), "is_signed": kind == "i"}
    return array.astype(array.dtype.newbyteorder("="), copy=False), {}


def _picture(place: _arrays.Placement, said: dict[str, Any], pixel_format: str) -> dict[str, Any]:
    depth = said.get("depth", _DEPTHS.get(place.type))
    if depth is None:
        raise Error("invalid_argument", f"an array of {place.type} needs depth=, the bits of a sample in the file")
    if _FORMAT_CHANNELS.get(pixel_format, place.channels) != place.channels:
        raise Error("invalid_argument", f"the array has {place.channels} channels, which is not {pixel_format}")
    count = 3 if pixel_format in ("rgbx", "bgrx") else place.channels
    channel = {"depth": depth, "is_signed": said.get("is_signed", place.type.startswith("int"))}
    channels = [channel] * count
    if said.get("has_alpha", count in (2, 4) and said.get("color_space") != "cmyk"):
        channels[-1] = {**channel, "role": "alpha"}
    colors = {name: said.get(name) for name in ("color_space", "cicp", "lab")} | {"ycbcr": said.get("coded_ycbcr")}
    return {"width": place.width, "height": place.height, "channels": channels, **colors}


def _locate(
    array: Any, said: dict[str, Any], stacked: bool, stream: int
) -> tuple[_arrays.View, _arrays.Placement, dict[str, Any]]:
    """Host arrays are copied if they must be; those on a GPU never are."""
    layout = str(said.get("layout", "interleaved")).lower()
    if not _arrays.is_on_gpu(array) and "bfloat16" not in str(getattr(array, "dtype", "")):
        array, implied = _prepare_host_array(np.asarray(array))
        said = implied | said
    view = _arrays.view(array, False, stream)
    try:
        return view, _arrays.place(view, layout, stacked), said
    except Error:
        if not isinstance(array, np.ndarray) or array.flags.c_contiguous:
            raise
    return _locate(np.ascontiguousarray(array), said, stacked, stream)


def submit_encode(
    array: Any, *, stack: bool = False, errors: _options.Errors = "raise", **keywords: Unpack[_options.EncodeKeywords]
) -> Ticket:
    """Starts what encode does, and returns once the work is queued. Poll the tickets in flight, and they overlap."""
    check_errors(errors)
    options = _options.for_encoder(keywords)
    call = Call.take(options)
    said = _options.take(options, _options.ArrayOptions)
    listed = _options.is_batch(array)
    stacked = stack and not listed
    views, placements, pictures, refused = [], [], [], {}
    for index, item in enumerate(array if listed else [array]):
        try:
            view, placement, known = _locate(item, said, stacked, call.stream)
            picture = _picture(placement, known, str(options.get("pixel_format")).lower())
            views.append(view)
        except Error as error:
            if stacked:
                raise
            refused[index], placement, picture = error, _arrays.Placement(), {}
        placements.append(placement)
        pictures.append(picture)
    context = call.choose_context(*_arrays.gpu_of(views))
    _arrays.wait_for_producers(views, context.device)
    flight = _core.Encoding(context._core, placements, pictures, options, call.stream, call.timings)
    return Ticket(flight, single=not (listed or stack), errors=errors, refused=refused, keep=views)


@overload
def encode(array: npt.NDArray[Any], **keywords: Unpack[_options.EncodeKeywords]) -> bytes: ...
@overload
def encode(array: _options.Batch, **keywords: Unpack[_options.EncodeKeywords]) -> list[bytes]: ...
@overload
def encode(
    array: Any, *, stack: bool = False, errors: _options.Errors = "raise", **keywords: Unpack[_options.EncodeKeywords]
) -> Any: ...
def encode(array: Any, **keywords: Any) -> Any:
    """Encodes an array, on the host or a GPU, to a file's bytes; or a list of them, as one batch, to a list.

    With no options, the file is lossless HTJ2K. Shapes are as in decode.

    stack: the array's first axis is the batch.
    depth: the bits that the samples use. By default all of an 8 or 16-bit type, and what a wider host array needs.
    has_alpha: the last channel is opacity. By default if there are 2 or 4, and they are not CMYK.
    errors, stream: as in decode.
    """
    return submit_encode(array, **keywords).wait()


def submit_transcode(
    source: _options.Source | _options.Batch,
    *,
    errors: _options.Errors = "raise",
    **keywords: Unpack[_options.TranscodeKeywords],
) -> Ticket:
    """Starts what transcode does, and returns once the work is queued. Poll the tickets in flight, and they overlap."""
    check_errors(errors)
    options: dict[str, Any] = dict(keywords)
    call = Call.take(options)
    files: list[Any] = list(source) if isinstance(source, list | tuple) else [source]
    refused = {}
    for index, file in enumerate(files):
        if isinstance(file, str | os.PathLike):
            try:
                files[index] = pathlib.Path(file).read_bytes()
            except OSError as error:
                refused[index], files[index] = Error("io_error", f"cannot read {file}: {error.strerror}"), b""
    flight = _core.Transcoding(call.choose_context()._core, files, options, call.stream, call.timings)
    return Ticket(flight, single=not _options.is_batch(source), errors=errors, refused=refused)


@overload
def transcode(source: _options.Source, **keywords: Unpack[_options.TranscodeKeywords]) -> bytes: ...
@overload
def transcode(source: _options.Batch, **keywords: Unpack[_options.TranscodeKeywords]) -> list[bytes]: ...
@overload
def transcode(
    source: _options.Source | _options.Batch, *, errors: _options.Errors, **keywords: Unpack[_options.TranscodeKeywords]
) -> Any: ...
def transcode(source: Any, **keywords: Any) -> Any:
    """Moves a file, or a list of them as one batch, to the other block coder with no change to its pixels.

    coder: "ht", the default, or "classic".
    errors: as in decode.
    """
    return submit_transcode(source, **keywords).wait()
