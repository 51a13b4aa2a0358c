"""The types of the keywords. _help.py says what each means. None leaves a default."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, Protocol, TypeAlias, TypedDict

import numpy as np
import numpy.typing as npt

from j2k import _xml

if TYPE_CHECKING:
    from j2k._context import Context
    from j2k._core import PixelFunction


class Readable(Protocol):
    def read(self, size: int = ..., /) -> bytes: ...


# A file's bytes, its path, or a file object.
Source: TypeAlias = bytes | bytearray | memoryview | npt.NDArray[np.uint8] | str | os.PathLike[str] | Readable
Batch: TypeAlias = list[Any] | tuple[Any, ...]

Backend: TypeAlias = Literal["auto", "cuda", "cpu"]
Coder: TypeAlias = Literal["ht", "classic"]
ColorSpace: TypeAlias = Literal["unspecified", "gray", "srgb", "sycc", "cmyk", "lab", "icc", "cicp", "xyz"]
Errors: TypeAlias = Literal["raise", "return"]
FileFormat: TypeAlias = Literal["codestream", "jp2", "jph", "jpx"]
Layout: TypeAlias = Literal["interleaved", "planar"]
PixelFormat: TypeAlias = Literal[
    "channels", "gray", "rgb", "bgr", "rgba", "bgra", "rgbx", "bgrx", "yuv444", "yuv422", "yuv420", "nv12", "p010"
]
Progression: TypeAlias = Literal["LRCP", "RLCP", "RPCL", "PCRL", "CPRL"]
TileParts: TypeAlias = Literal["one", "resolution", "component"]
Ycbcr: TypeAlias = Literal["bt601", "bt709", "bt2020", "bt601-full", "bt709-full", "bt2020-full"]


class Limits(TypedDict, total=False):
    max_samples: int
    max_tile_components: int
    max_blocks: int
    max_precincts: int
    max_packets: int
    max_box_depth: int
    max_components: int
    max_tiles: int
    max_work: int
    max_expansion: int


class ContainerLimits(Limits, total=False):
    max_nesting: int
    max_frames: int
    max_cells: int
    max_files: int


class ContextOptions(TypedDict, total=False):
    backend: Backend
    device: int | None
    threads: int
    device_budget: int
    host_budget: int
    limits: Limits


class BatchOptions(TypedDict, total=False):
    context: Context | None
    backend: Backend
    stream: Any
    timings: bool


class SampleOptions(TypedDict, total=False):
    """All that a decode takes but its region."""

    tile: int | None
    reduce: int
    layers: int
    channels: Sequence[int] | None
    raw_components: bool
    skip_mct: bool
    is_signed: bool | None
    color_space: ColorSpace | None
    coded_ycbcr: Ycbcr | None
    allow_truncated: bool
    padded_region: tuple[int, int, int, int] | None  # It may reach past the image.
    dtype: Any
    layout: Layout
    pixel_format: PixelFormat
    ycbcr: Ycbcr | None
    rescale: int | None
    alpha: float
    scale: float | Sequence[float] | None
    offset: float | Sequence[float] | None
    function: PixelFunction | None
    parameters: bytes | None


class DecodeOptions(SampleOptions, total=False):
    region: tuple[int, int, int, int] | None  # x, y, width, height


class EncodeOptions(TypedDict, total=False):
    format: FileFormat | None
    preset: str | None
    coder: Coder
    quality: float | None
    step: float | None
    bytes: int | None
    bits_per_pixel: float | None
    psnr: float | None
    layers: int | None
    layer_bits_per_pixel: Sequence[float]
    frame_rate: int
    visual_weighting: bool | None
    mct: bool | None
    levels: int | None
    block: tuple[int, int]  # Sizes are width, height.
    block_style: Mapping[str, bool]
    refinement: bool
    tile: tuple[int, int] | None
    x0: int
    y0: int
    tile_x0: int
    tile_y0: int
    precincts: Sequence[tuple[int, int]]
    progression: Progression
    tile_parts: TileParts
    tlm: bool
    plt: bool
    sop: bool
    eph: bool
    comments: Sequence[Any]  # Each is str or bytes.
    icc_profile: Any  # Bytes.
    capture_density: tuple[float, float] | None
    display_density: tuple[float, float] | None
    xml: Sequence[Any]  # Each is str or bytes.
    uuids: Sequence[tuple[Any, Any]]  # 16 bytes, and the contents.
    xml_associations: Sequence[Mapping[str, Any]]  # The items of info's `xml` bring their own.
    auto_tile: bool
    auto_tlm: bool
    pixel_format: PixelFormat
    ycbcr: Ycbcr | None
    scale: float | Sequence[float] | None
    offset: float | Sequence[float] | None


class ArrayOptions(TypedDict, total=False):
    """What an array does not say of its picture."""

    layout: Layout
    depth: int | None
    is_signed: bool | None
    has_alpha: bool | None
    color_space: ColorSpace | None
    coded_ycbcr: Ycbcr | None
    cicp: Mapping[str, Any] | tuple[int, int, int, bool] | None  # primaries, transfer, matrix, full_range
    lab: Mapping[str, Any] | None


class TranscodeOptions(TypedDict, total=False):
    coder: Coder
    format: FileFormat | None
    progression: Progression | None
    tlm: bool | None
    plt: bool | None


class DecodeKeywords(DecodeOptions, BatchOptions, total=False):
    pass


class ReadKeywords(SampleOptions, BatchOptions, total=False):
    pass


class Resident(TypedDict, total=False):
    levels: Iterable[int] | None
    frames: Iterable[int] | None


class AllReadKeywords(ReadKeywords, total=False):
    size: tuple[int, int] | None
    level: int
    frame: Any
    device: Any
    out: Any
    stack: bool | None
    errors: Errors
    limits: ContainerLimits | None


class EncodeKeywords(EncodeOptions, ArrayOptions, BatchOptions, total=False):
    pass


class TranscodeKeywords(TranscodeOptions, BatchOptions, total=False):
    pass


class ContainerTranscodeKeywords(BatchOptions, total=False):
    coder: Coder


def is_batch(value: object) -> bool:
    return isinstance(value, list | tuple)


def take(keywords: dict[str, Any], group: Any) -> dict[str, Any]:
    """Removes the keywords of one of the classes above, and gives those that are not None."""
    taken = {name: keywords.pop(name) for name in group.__annotations__ if name in keywords}
    return {name: value for name, value in taken.items() if value is not None}


def for_encoder(keywords: Mapping[str, Any]) -> dict[str, Any]:
    """Spells out what encode's keywords say by their types, or just by being given."""
    implied: dict[str, Any] = {}
    if keywords.get("tile") is not None:
        implied["auto_tile"] = False
    if keywords.get("tlm") is not None:
        implied["auto_tlm"] = False
    given = {name: value for name, value in keywords.items() if value is not None or name not in implied}
    documents = keywords.get("xml")
    if isinstance(documents, list | tuple):
        given["xml"] = [_xml.to_bytes(document) for document in documents]
        implied["xml_associations"] = [{"labels": getattr(document, "labels", ())} for document in documents]
    return implied | given


def with_dtype_named(keywords: Mapping[str, Any]) -> dict[str, Any]:
    """Replaces a `dtype` of NumPy, CuPy, JAX or PyTorch with its name."""
    dtype = keywords.get("dtype")
    if dtype is None:
        return dict(keywords)
    name = str(dtype).removeprefix("torch.")
    if name not in ("auto", "bfloat16"):
        name = str(np.dtype(name if str(dtype).startswith("torch.") else dtype))
    return {**keywords, "dtype": name}
