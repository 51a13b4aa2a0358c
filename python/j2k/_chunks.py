"""An array's chunk as a codestream, for the codecs of numcodecs and Zarr.

`options` are the configuration that is stored with the array. A chunk has its dtype in its first comment.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt

from j2k import _arrays, _depths, _options, _video
from j2k._decode import decode
from j2k._encode import submit_encode
from j2k._errors import Error
from j2k._info import ImageInfo, info

_Array: TypeAlias = npt.NDArray[Any]
_Options: TypeAlias = Mapping[str, Any]

CHANNEL_COUNTS = (3, 1, 2, 4)  # The likeliest comes first.
GPU_DTYPES = tuple(
    map(np.dtype, ("uint8", "uint16", "int16", "int32"))
)  # The library reads and writes these as they are.
_MOST_SAMPLES = 1 << 32
_DTYPE_COMMENT = "dtype="
_DTYPES = {order + kind for order in "<>|" for kind in ("b1", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8")}
# For each of the array's channels, the component that holds it. The formats with an X have no component for that.
_COMPONENTS = {
    "gray": [0],
    "rgb": [0, 1, 2],
    "bgr": [2, 1, 0],
    "rgba": [0, 1, 2, 3],
    "bgra": [2, 1, 0, 3],
    "rgbx": [0, 1, 2],
    "bgrx": [2, 1, 0],
}


def _word(options: _Options, name: str) -> str:
    return str(options.get(name)).lower()


def _as_picture(chunk: _Array) -> _Array:
    """The chunk's memory, in its order, as rows of pixels with an axis for the channels."""
    if chunk.flags.f_contiguous and not chunk.flags.c_contiguous:
        chunk = chunk.T
    shape = [size for size in chunk.shape if size != 1] or [1]
    has_channels = len(shape) >= 3 and shape[-1] in CHANNEL_COUNTS
    return chunk.reshape(-1, *(shape[-2:] if has_channels else (shape[-1], 1)))


def _in_file_order(picture: _Array, options: _Options) -> _Array:
    """Applies `pixel_format`, which may only put the channels in another order."""
    name = _word(options, "pixel_format")
    if name in _video.SUBSAMPLINGS:
        raise _arrays.refuse(f"pixel_format {name!r} is for frames of video, and not for chunks")
    if name not in _COMPONENTS:
        return picture
    if name.endswith("x"):
        raise _arrays.refuse(f"pixel_format {name!r} would drop the array's fourth channel")
    if picture.dtype.kind == "i" or options.get("is_signed"):
        raise _arrays.refuse(f"pixel_format {name!r} is for unsigned samples, and would lose negative ones")
    if _word(options, "color_space") == "sycc" or options.get("coded_ycbcr") is not None:
        raise _arrays.refuse(f"pixel_format {name!r} would round the array's colours to YCbCr")
    if picture.shape[2] != len(_COMPONENTS[name]):
        raise _arrays.refuse(f"a chunk has {picture.shape[2]} channels, which is not pixel_format {name!r}")
    return picture[..., _COMPONENTS[name]]  # Each of these orders is its own inverse.


def _in_array_order(pixels: _Array, name: str, header: ImageInfo) -> _Array:
    """Undoes a `pixel_format`. One that the encoder applied has centred signed components on 0, and dropped an X."""
    first, components = header.components[0], _COMPONENTS[name]
    if len(header.components) != len(components):
        raise Error("malformed", f"the chunk has {len(header.components)} channels, which is not {name}")
    pixels = pixels.reshape(-1, len(components))[:, components]
    if first.is_signed:
        pixels = pixels.astype(np.int32) + (1 << first.depth - 1)
    if name.endswith("x"):
        pixels = np.insert(pixels, len(components), (1 << first.depth) - 1, axis=1)
    return pixels


def _has_stray_fill(picture: _Array, options: _Options) -> bool:
    """Whether one value lies far from all others, as a fill value that pads a chunk or marks missing data may.

    Such a value does not fit the array's `depth`, or widens the range of which `quality` takes its step.
    """
    depth = options.get("depth")
    if isinstance(depth, int) and 0 < depth <= _depths.MOST_BITS:
        signed = picture.dtype.kind == "i" if options.get("is_signed") is None else options["is_signed"]
        least = -(1 << depth - 1) if signed else 0
        outside = picture[(picture < least) | (picture >= least + (1 << depth))]
        if outside.size:
            return bool(outside.min() == outside.max())
    if picture.itemsize == 1 or (options.get("quality") is None and options.get("step") is None):
        return False
    low, high = picture.min(), picture.max()
    others = picture[(picture != low) & (picture != high)]
    spread = int(others.max()) - int(others.min()) if others.size else 0
    return int(high) - int(low) > 2 * max(spread, 255)


def _encoding_of(chunk: _Array, options: _Options) -> tuple[_Array, dict[str, Any]]:
    """The chunk's picture, and the keywords that encode it."""
    if unfit := options.keys() & {"context", "backend", "stream", "stack", "layout", "errors"}:
        raise TypeError(f"{min(unfit)!r} cannot be stored with an array")
    if chunk.dtype.kind not in "biu":
        raise _arrays.refuse(f"HTJ2K stores integers, and the array's dtype is {chunk.dtype}")
    if not 0 < chunk.size <= _MOST_SAMPLES:
        raise _arrays.refuse(f"a chunk must have 1 to {_MOST_SAMPLES} samples, and has {chunk.size}")
    if _depths.is_lossy(options) and chunk.itemsize >= 4 and options.get("depth") is None:
        raise _arrays.refuse(f"a lossy array of {chunk.dtype} needs depth=, the bits that its samples use")
    picture = _in_file_order(_as_picture(chunk), options)
    keywords = {} if _has_stray_fill(picture, options) else dict(options)  # With no options it is lossless.
    if _word(options, "pixel_format") in _COMPONENTS:
        keywords.pop("pixel_format", None)
    if chunk.itemsize >= 4 and not _depths.is_lossy(keywords):
        needed = _depths.depth_of(int(picture.min()), int(picture.max()), chunk.dtype.kind == "i")
        keywords = _depths.lossless_options(keywords.get("depth") or needed) | keywords
        if not isinstance(chunk, np.ndarray):  # The encoder finds the depth only of an array on the host.
            keywords["depth"] = keywords.get("depth") or needed
    comments = [_DTYPE_COMMENT + chunk.dtype.str, *(options.get("comments") or [])]
    return picture, {"format": "codestream", "has_alpha": False, **keywords, "comments": comments}


@contextlib.contextmanager
def _without_index() -> Iterator[None]:
    """A chunk's place in a batch would tell the caller nothing."""
    try:
        yield
    except Error as error:
        raise error.at(None) from None


def encode_chunks(chunks: Sequence[_Array], options: _Options, backend: _options.Backend = "auto") -> list[bytes]:
    """Chunks that get the same keywords, as most do, are one batch. One of GPU_DTYPES may be a CuPy array."""
    encodings = [_encoding_of(chunk, options) for chunk in chunks]
    groups: dict[str, list[int]] = {}
    for index, (_, keywords) in enumerate(encodings):
        groups.setdefault(repr(keywords), []).append(index)
    files: dict[int, bytes] = {}
    for indices in groups.values():
        with _without_index():
            ticket = submit_encode([encodings[i][0] for i in indices], backend=backend, **encodings[indices[0]][1])
            ticket.warnings()  # They are about other readers' limits and colour labels, on which no chunk depends.
            files |= zip(indices, ticket.wait(), strict=True)
    return [files[index] for index in range(len(chunks))]


def check_writable(options: _Options, dtypes: Sequence[Any], channels: Sequence[int], fill_value: Any = 0) -> None:
    """Tries small chunks of these types and channel counts, and raises the first one's error if none can be stored."""
    rate = options.get("bits_per_pixel")
    if isinstance(rate, int | float) and not isinstance(rate, bool) and rate > 0:
        options = {**options, "bits_per_pixel": 1e6}  # A small chunk's headers alone would pass any real rate.
    failures = []
    for count in channels:
        for dtype in dtypes:
            chunk = np.zeros((2, 8, count), dtype)
            chunk[-1, -1] = fill_value
            try:
                encode_chunks([chunk], options, "cpu")
                return
            except Error as error:
                failures.append(error)
    raise failures[0]


def check_options(options: _Options) -> None:
    """Refuses options with which no array could be written. Whether `pixel_format` fits is left to the array."""
    if _word(options, "pixel_format") in _COMPONENTS:
        options = {**options, "pixel_format": None}
    check_writable(options, ("uint8", "uint16", "int16", "int32"), CHANNEL_COUNTS)


def _limits(samples: int) -> _options.Limits:
    """Admits any structure that the encoder can give to so many samples, in however few bytes."""
    most = 256 * (samples + 4096)
    return {
        "max_samples": samples,
        "max_tile_components": most,
        "max_blocks": most,
        "max_precincts": most,
        "max_packets": most,
        "max_work": most,
        "max_expansion": 64 * most,
    }


def _dtype_of(header: ImageInfo) -> np.dtype[Any] | None:
    for comment in header.comments:
        if isinstance(comment, str) and comment.startswith(_DTYPE_COMMENT):
            if (text := comment.removeprefix(_DTYPE_COMMENT)) not in _DTYPES:
                raise Error("malformed", f"the chunk's dtype, {text!r}, is not one of integers")
            return np.dtype(text)
    return None


def header_of(file: _Array, most_samples: int | None) -> ImageInfo:
    """Refuses a chunk that claims over `most_samples`."""
    most_samples = _MOST_SAMPLES if most_samples is None else most_samples
    header = info(file, limits=_limits(most_samples))
    if (samples := samples_in(header)) > most_samples:
        raise Error("malformed", f"the chunk has {samples} samples, and there is room for {most_samples}")
    if any(component.is_float for component in header.components):
        raise Error("unsupported", "the chunk holds floats, and the codec stores integers")
    return header


def samples_in(header: ImageInfo) -> int:
    return sum(component.width * component.height for component in header.components)


def is_plain(header: ImageInfo, options: _Options, dtype: np.dtype[Any]) -> bool:
    """Whether the decoder's own output in this type is the chunk, with nothing left to do to it."""
    if dtype not in GPU_DTYPES or _dtype_of(header) != dtype or _word(options, "pixel_format") in _COMPONENTS:
        return False
    first = header.components[0]
    least, end = (-(1 << first.depth - 1), 1 << first.depth - 1) if first.is_signed else (0, 1 << first.depth)
    fits = np.iinfo(dtype).min <= least and end - 1 <= np.iinfo(dtype).max
    return fits and all(component == first for component in header.components)


def decode_into(files: Sequence[_Array], headers: Sequence[ImageInfo], chunks: Sequence[Any]) -> None:
    """Fills contiguous arrays, on the host or a GPU, from files that are plain and have their numbers of samples."""
    firsts = [header.components[0] for header in headers]
    out = [chunk.reshape(first.height, first.width, -1) for chunk, first in zip(chunks, firsts, strict=True)]
    with _without_index():
        decode(list(files), out=out, raw_components=True, limits=_limits(max(map(samples_in, headers), default=0)))


def _as_chunk(pixels: _Array, header: ImageInfo, name: str) -> _Array:
    if name in _COMPONENTS:
        pixels = _in_array_order(pixels, name, header)
    dtype = _dtype_of(header)
    if dtype is not None and dtype.kind != "b" and not np.can_cast(pixels.dtype, dtype):
        # A lossy sample may pass its type's range where the file's depth has room.
        held, wanted = np.iinfo(pixels.dtype), np.iinfo(dtype)
        pixels = pixels.clip(max(held.min, wanted.min), min(held.max, wanted.max))
    return pixels.astype(pixels.dtype if dtype is None else dtype, copy=False).reshape(-1)


def decode_chunks(files: Sequence[_Array], headers: Sequence[ImageInfo], options: _Options) -> list[_Array]:
    """Gives each chunk's samples on the host, in the order of its memory."""
    name = _word(options, "pixel_format")
    converted = name in _COMPONENTS and _word(options, "color_space") == "sycc"
    limits = _limits(max(map(samples_in, headers), default=0))
    with _without_index():
        pictures = decode(list(files), raw_components=True, color_space="sycc" if converted else None, limits=limits)
    return [_as_chunk(pixels, header, name) for pixels, header in zip(pictures, headers, strict=True)]
