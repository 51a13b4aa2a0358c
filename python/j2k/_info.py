"""Inspecting a file. None of this needs a GPU."""

from __future__ import annotations

import dataclasses
from typing import TYPE_CHECKING, Any

from j2k import _arrays, _core, _help, _options
from j2k._xml import Xml

if TYPE_CHECKING:
    from typing_extensions import Unpack


@dataclasses.dataclass(frozen=True)
class ComponentInfo:
    """One component of the codestream."""

    width: int
    height: int
    depth: int
    is_signed: bool
    dx: int
    dy: int
    levels: int
    reversible: bool
    block_width: int
    block_height: int
    is_float: bool = False


@dataclasses.dataclass(frozen=True)
class ImageInfo:
    """What a file's headers say. Its metadata is in the forms that encode takes."""

    format: str
    width: int
    height: int
    x0: int
    y0: int
    tile_width: int
    tile_height: int
    tile_x0: int
    tile_y0: int
    tiles_across: int
    tiles_down: int
    components: list[ComponentInfo]
    coder: str
    progression: str
    layers: int
    mct: bool
    color_space: str
    has_palette: bool
    icc_profile: bytes = dataclasses.field(repr=False)
    lab: dict[str, Any] | None
    capture_density: tuple[float, float] | None
    display_density: tuple[float, float] | None
    xml: list[Xml] = dataclasses.field(repr=False)
    uuids: list[tuple[bytes, bytes]] = dataclasses.field(repr=False)
    comments: list[str | bytes]
    warnings: list[str]
    cicp: dict[str, Any] | None = None
    ycbcr: str | None = None
    codestreams: int = 1


@dataclasses.dataclass(frozen=True)
class CodestreamInfo:
    """How a codestream is laid out. The precincts and the block style are the first component's."""

    capabilities: int  # The Rsiz field.
    profile: str  # What that field claims, such as "none" or "dci-4k".
    precincts: list[tuple[int, int]]  # From the highest resolution down. It is empty if all have the largest size.
    block_style: dict[str, bool]
    tlm: bool
    plt: bool  # In the first tile-part.
    sop: bool
    eph: bool


@dataclasses.dataclass(frozen=True)
class ChannelInfo:
    width: int
    height: int
    depth: int
    is_signed: bool
    role: str
    dx: int = 1
    dy: int = 1
    is_float: bool = False


@dataclasses.dataclass(frozen=True)
class PictureInfo:
    """The picture that a decode delivers, and the shape and dtype of its array."""

    width: int
    height: int
    color_space: str
    channels: list[ChannelInfo]
    shape: tuple[int, ...]
    dtype: str
    cicp: dict[str, Any] | None = None
    lab: dict[str, Any] | None = None


def image_info_of(fields: dict[str, Any]) -> ImageInfo:
    fields["components"] = [ComponentInfo(**component) for component in fields["components"]]
    fields["xml"] = [Xml(*box) for box in zip(fields["xml"], fields.pop("xml_associations"), strict=True)]
    fields["uuids"] = [(box["id"], box["bytes"]) for box in fields["uuids"]]
    for name in "capture_density", "display_density":
        fields[name] = fields[name] and (fields[name]["x"], fields[name]["y"])
    return ImageInfo(**fields)


def picture_info_of(fields: dict[str, Any], form: tuple[str, int, int, int], options: dict[str, Any]) -> PictureInfo:
    fields["channels"] = [ChannelInfo(**channel) for channel in fields["channels"]]
    del fields["type"], fields["ycbcr"]  # `dtype` replaces the one, and only the encoder reads the other.
    dtype, height, width, channels = form
    shape = _arrays.shape_of(height, width, channels, (options.get("layout") or "").lower())
    return PictureInfo(**fields, shape=shape, dtype=dtype)


def info(source: _options.Source, *, limits: _options.Limits | None = None) -> ImageInfo:
    """Reads the headers of a file, given as bytes, a path or a file object."""
    return image_info_of(_core.info(source, dict(limits or {})))


def codestream_info(source: _options.Source, *, limits: _options.Limits | None = None) -> CodestreamInfo:
    """Reads what info leaves out: the profile, the precincts, the block style, and the markers for packets."""
    fields = _core.inspect_codestream(source, dict(limits or {}))
    fields["precincts"] = [(size["width"], size["height"]) for size in fields["precincts"]]
    return CodestreamInfo(**fields)


@_help.lists_keywords(_options.DecodeOptions, _help.DECODING)
def describe(
    source: _options.Source, *, limits: _options.Limits | None = None, **options: Unpack[_options.DecodeOptions]
) -> PictureInfo:
    """Works out what decode would give with these options, to size an array for it."""
    named = _options.with_dtype_named(options)
    return picture_info_of(*_core.describe(source, named, dict(limits or {})), named)
