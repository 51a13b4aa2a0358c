"""Arrays to files, and files to files."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple, overload

import numpy as np
import numpy.typing as npt

from j2k import _arrays, _container, _core, _cuda, _depths, _exchange, _help, _options, _readers, _video
from j2k._context import Call
from j2k._decode import files_of
from j2k._errors import Error
from j2k._ticket import Ticket, check_errors

if TYPE_CHECKING:
    from typing_extensions import Unpack

_FLOAT_DEPTHS = {"float16": 16, "bfloat16": 32, "float32": 32}
_FORMAT_CHANNELS = {"gray": 1, "rgb": 3, "bgr": 3, "rgba": 4, "bgra": 4, "rgbx": 4, "bgrx": 4}
# Between these two, a number of channels is doubted only if the picture is no higher, or no wider, than that.
_FEW_CHANNELS, _MANY_CHANNELS = 8, 32
# A larger host array that the library cannot read as it lies is converted region by region, and never copied whole.
_MOST_BYTES_COPIED = 16 << 20


class _Located(NamedTuple):
    """An array's pictures, as the library reads them."""

    placement: _arrays.Placement
    said: dict[str, Any]  # The keywords that describe the array, over what its type implies.
    view: _arrays.View
    reader: Callable[..., Any] | None = None  # See Encoding in python/src/encoding.h.


def _readable_type(array: npt.NDArray[Any], said: dict[str, Any]) -> tuple[np.dtype[Any], dict[str, Any]]:
    """The type in which the library reads a host array, and what the array's own type says of the picture."""
    kind, size = array.dtype.kind, array.dtype.itemsize
    if kind == "b":
        return np.dtype(np.uint8), {"depth": 1}
    if kind == "i" and size == 1:
        return np.dtype(np.int16), {"depth": 8}
    if kind in "iu" and size >= 4 and array.size:
        depth = _depths.depth_of(int(array.min()), int(array.max()), is_signed=kind == "i")
        if depth > _depths.MOST_BITS:
            raise _arrays.refuse(f"the samples need {depth} bits, and a file holds at most {_depths.MOST_BITS}")
        fills_word = said.get("depth", depth) == _depths.MOST_BITS and not said.get("is_signed", kind == "i")
        return np.dtype(np.uint32 if fills_word else np.int32), {"depth": depth, "is_signed": kind == "i"}
    return array.dtype.newbyteorder("=") if kind in "fiu" else array.dtype, {}


def _channel(dtype: str, said: dict[str, Any]) -> dict[str, Any]:
    """Floats are coded as they are, unless a depth asks for integers."""
    if dtype in _FLOAT_DEPTHS and "depth" not in said:
        return {"depth": _FLOAT_DEPTHS[dtype], "is_signed": True, "is_float": True}
    depth = said.get("depth", 8 * _arrays.item_size(dtype))
    return {"depth": depth, "is_signed": said.get("is_signed", dtype.startswith("int"))}


def _picture(place: _arrays.Placement, said: dict[str, Any], pixel_format: str) -> dict[str, Any]:
    if _FORMAT_CHANNELS.get(pixel_format, place.channels) != place.channels:
        raise Error("invalid_argument", f"the array has {place.channels} channels, which is not {pixel_format}")
    count = 3 if pixel_format in ("rgbx", "bgrx") else place.channels
    channel = _channel(place.type, {"depth": 10} | said if pixel_format == "p010" else said)
    colors = {name: said.get(name) for name in ("color_space", "cicp", "lab")} | {"ycbcr": said.get("coded_ycbcr")}
    if pixel_format in _video.SUBSAMPLINGS:
        return (
            _video.geometry_of(place, pixel_format, channel) | colors | {"color_space": said.get("color_space", "sycc")}
        )
    channels = [channel] * count
    if said.get("has_alpha", count in (2, 4) and said.get("color_space") != "cmyk"):
        channels[-1] = {**channel, "role": "alpha"}
    return {"width": place.width, "height": place.height, "channels": channels, **colors}


def _doubt_of_shape(place: _arrays.Placement) -> str | None:
    """An array such as (16, 128, 128) is more often 16 pictures, or 16 planes, than one picture of 128 channels."""
    if place.channels < max(_FEW_CHANNELS, min(place.height, place.width, _MANY_CHANNELS)):
        return None
    return (
        f"an array of shape {place.height, place.width, place.channels} is encoded as one picture of {place.channels} "
        "channels. If it is a stack of pictures, give stack=True; else say which layout= it has"
    )


def _locate_on_host(array: npt.NDArray[Any], said: dict[str, Any], layout: str, stacked: bool) -> _Located:
    dtype, implied = _readable_type(array, said)
    said = implied | said

    def locate(pixels: npt.NDArray[Any], stacked: bool) -> _Located:
        view = _exchange.view(pixels, False, _cuda.DEFAULT_STREAM)
        return _Located(_arrays.place(view, layout, stacked), said, view)

    def read(slot: int, x: int, y: int, width: int, height: int) -> _Located:
        picture = array[slot] if stacked else array
        region = np.s_[y : y + height, x : x + width]
        part = picture[(..., *region)] if layout == "planar" else picture[region]
        return locate(np.require(part, dtype, ["C", "A"]), False)

    if array.dtype == dtype and array.flags.aligned:
        with contextlib.suppress(Error):
            return locate(array, stacked)
    if array.size * dtype.itemsize <= _MOST_BYTES_COPIED:
        return locate(np.require(array, dtype, ["C", "A"]), stacked)
    outline = _arrays.View(0, array.shape, None, str(dtype), array)
    return _Located(_arrays.place(outline, layout, stacked), said, outline, read)


def _locate(array: Any, said: dict[str, Any], stacked: bool, stream: int, is_video: bool) -> _Located:
    """Host arrays are converted if they must be; those on a GPU never are."""
    layout = str(said.get("layout", "interleaved")).lower()
    if type(array) is not np.ndarray:
        with _exchange.refusing(array):
            if not _exchange.is_on_gpu(array) and "bfloat16" not in str(getattr(array, "dtype", "")):
                array = np.asarray(array)
    if isinstance(array, np.ndarray):
        if is_video:  # Its regions are not slices of it, so it cannot be converted region by region.
            array = np.require(array, _readable_type(array, said)[0], ["C", "A"])
        return _locate_on_host(array, said, layout, stacked)
    view = _exchange.view(array, False, stream)
    return _Located(_arrays.place(view, layout, stacked), said, view)


@_help.lists_keywords(_options.EncodeKeywords, _help.ENCODING)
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
    views, placements, pictures, readers, refused = [], [], [], [], {}
    pixel_format = str(options.get("pixel_format")).lower()
    warnings: list[tuple[int, str]] = []
    described: object = None  # What `picture` was made from. Like arrays share it, and the binding converts it once.
    for index, item in enumerate(array if listed else [array]):
        try:
            placement, known, view, reader = _locate(
                item, said, stacked, call.stream, pixel_format in _video.SUBSAMPLINGS
            )
            facts = placement[1:], known.get("depth"), known.get("is_signed")
            if facts != described:
                picture, described = _picture(placement, known, pixel_format), facts
                doubt = None if stacked or "layout" in said else _doubt_of_shape(placement)
            if doubt:
                warnings.append((index, doubt))
            views.append(view)
        except Error as error:
            if stacked:
                raise
            refused[index], placement, picture, reader = error.at(None), _arrays.Placement(), {}, None
            described = None
        placements.append(placement)
        pictures.append(picture)
        readers.append(reader)
    context = call.choose_context(*_exchange.gpu_of(views))
    _exchange.follow_producers(views, context.device, call.stream)
    flight = _core.Encoding(context._core, placements, pictures, readers, options, call.batch_options)
    return Ticket(flight, single=not (listed or stack), errors=errors, settled=refused, warnings=warnings, keep=views)


@overload
def encode(array: npt.NDArray[Any], **keywords: Unpack[_options.EncodeKeywords]) -> bytes: ...
@overload
def encode(array: _options.Batch, **keywords: Unpack[_options.EncodeKeywords]) -> list[bytes]: ...
@overload
def encode(
    array: Any, *, stack: bool = False, errors: _options.Errors = "raise", **keywords: Unpack[_options.EncodeKeywords]
) -> Any: ...
@_help.lists_keywords(_options.EncodeKeywords, _help.ENCODING, like=submit_encode)
def encode(array: Any, **keywords: Any) -> Any:
    """Encodes an array, on the host or a GPU, to a file's bytes; or a list of them, as one batch, to a list.

    With no options, the file is lossless HTJ2K. Shapes are as in decode.
    """
    return submit_encode(array, **keywords).wait()


@_help.lists_keywords(_options.TranscodeKeywords, _help.TRANSCODING)
def submit_transcode(
    source: _options.Source | _options.Batch,
    *,
    errors: _options.Errors = "raise",
    limits: _options.Limits | None = None,
    **keywords: Unpack[_options.TranscodeKeywords],
) -> Ticket:
    """Starts what transcode does, and returns once the work is queued. Poll the tickets in flight, and they overlap."""
    check_errors(errors)
    options: dict[str, Any] = dict(keywords)
    call = Call.take(options)
    files, single = files_of(source)
    context = call.choose_context()
    repeatable = {id(file): file for file in files}
    repeatable = {key: _readers.repeatable(file) for key, file in repeatable.items()}
    files = [repeatable[id(file)] for file in files]
    flight = _core.Transcoding(context._core, files, options, dict(limits or {}), call.batch_options)
    settled, warnings = {}, []
    for index in flight.unopened():
        result, texts = _container.transcoded(files[index], call, options, limits or {})
        if result is not None:
            settled[index] = result
            warnings += [(index, text) for text in texts]
    return Ticket(flight, single=single, errors=errors, settled=settled, warnings=warnings)


@overload
def transcode(source: _options.Source, **keywords: Unpack[_options.TranscodeKeywords]) -> bytes: ...
@overload
def transcode(source: _options.Batch, **keywords: Unpack[_options.TranscodeKeywords]) -> list[bytes]: ...
@overload
def transcode(
    source: _options.Source | _options.Batch,
    *,
    errors: _options.Errors = "raise",
    limits: _options.Limits | None = None,
    **keywords: Unpack[_options.TranscodeKeywords],
) -> Any: ...
@_help.lists_keywords(_options.TranscodeKeywords, _help.TRANSCODING, like=submit_transcode)
def transcode(source: Any, **keywords: Any) -> Any:
    """Moves a file, or a list of them as one batch, to the other block coder with no change to its pixels.

    A TIFF slide or a DICOM file gives a file of its own kind, and is done before submit_transcode returns.
    """
    return submit_transcode(source, **keywords).wait()
