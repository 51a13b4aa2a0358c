"""JPEG 2000 and HTJ2K for Pillow.

    j2k.pillow.register()
    picture = Image.open("scan.jp2")
    picture.save("scan.jph", quality=90)

It takes the place of Pillow's own plug-in, and keeps that one's modes, attributes and options for saving.
"""

from __future__ import annotations

import contextlib
import functools
import os
from collections.abc import Iterator, Mapping
from typing import IO, Any

import numpy as np
import numpy.typing as npt
from PIL import Image, ImageFile, Jpeg2KImagePlugin

import j2k
from j2k import _depths

__all__ = ["register"]

_SIGNATURES = (b"\xff\x4f\xff\x51", b"\0\0\0\x0cjP  \r\n\x87\n")
_METRES_PER_INCH = 0.0254
_BARE_EXTENSIONS = (".j2k", ".j2c", ".jpc", ".jhc")
# Pillow's options for saving that have a keyword of j2k.encode with the same meaning, or two such keywords.
_RENAMED = {"quality": "quality", "codeblock_size": "block", "progression": "progression", "plt": "plt"}
_PAIRS = {"offset": ("x0", "y0"), "tile_offset": ("tile_x0", "tile_y0")}


def register() -> None:
    """Makes Image.open use j2k for JPEG 2000 and HTJ2K, and Image.save for the formats "JPEG2000" and "JPH"."""
    # Pillow's own plug-in has been imported above, so it will not register itself later.
    for name, coder in (Jpeg2KImagePlugin.Jpeg2KImageFile.format, "classic"), ("JPH", "ht"):
        Image.register_open(name, _File, lambda prefix: prefix.startswith(_SIGNATURES))
        Image.register_save(name, functools.partial(_save, coder))
    Image.register_extensions("JPH", [".jph", ".jhc"])
    Image.register_mime("JPH", "image/jph")
    Image.register_decoder("j2k", _Decoder)


@contextlib.contextmanager
def _as_os_error() -> Iterator[None]:
    """Pillow's callers expect an OSError for a file that cannot be read or written."""
    try:
        yield
    except j2k.Error as error:
        raise OSError(str(error)) from error


def _mode_of(picture: j2k.PictureInfo) -> str:
    count, depth = len(picture.channels), picture.channels[0].depth
    is_float = picture.dtype.startswith("float")
    if count == 1 and picture.dtype != "uint32":
        return "F" if is_float else "L" if depth <= 8 else "I;16" if depth <= 16 else "I"
    if count not in (2, 3, 4) or is_float or picture.color_space == "lab":
        raise OSError(
            f"Pillow has no mode for {count} channels of {picture.color_space} {picture.dtype}; use j2k.decode"
        )
    return "CMYK" if picture.color_space == "cmyk" and count == 4 else ("LA", "RGB", "RGBA")[count - 2]


def _in_mode(pixels: npt.NDArray[Any], channels: list[j2k.ChannelInfo], mode: str) -> npt.NDArray[Any]:
    """Makes the samples unsigned, and shifts them to the top of 8 or 16 bits, as Pillow's own plug-in does."""
    if mode in ("I", "F"):
        return pixels.astype(np.int32 if mode == "I" else np.float32, copy=False)
    bits, dtype = (16, "<u2") if mode == "I;16" else (8, "u1")
    if any(channel.depth != bits or channel.is_signed for channel in channels):
        depths = np.array([channel.depth for channel in channels], np.int64)
        halves = np.array([channel.is_signed << channel.depth - 1 for channel in channels], np.int64)
        dropped = np.maximum(depths - bits, 0)
        rounded = pixels + (halves + (1 << dropped >> 1)) >> dropped
        pixels = np.minimum(rounded << np.maximum(bits - depths, 0), (1 << bits) - 1)
    return pixels.astype(dtype, copy=False)


class _Decoder(ImageFile.PyDecoder):
    _pulls_fd = True

    def decode(self, buffer: Any) -> tuple[int, int]:
        channels, options = self.args
        with _as_os_error():
            pixels = j2k.decode(self.fd, allow_truncated=ImageFile.LOAD_TRUNCATED_IMAGES, **options)
        self.set_as_raw(_in_mode(pixels, channels, self.mode).tobytes())
        return -1, 0


class _File(ImageFile.ImageFile):
    """Set `reduce` or `layers` before the pixels are loaded, to decode a smaller or a coarser picture."""

    format = "JPEG2000"
    format_description = "JPEG 2000 (ISO 15444), by j2k"

    def _open(self) -> None:
        with _as_os_error():
            header, picture = j2k.info(self.fp), j2k.describe(self.fp)
        self._size, self._mode = (picture.width, picture.height), _mode_of(picture)
        self.format = "JPH" if header.coder == "ht" else "JPEG2000"
        self.codec = "j2k" if header.format == "codestream" else "jp2"
        self._reduce = self.layers = 0
        if header.capture_density:
            self.info["dpi"] = tuple(density * _METRES_PER_INCH for density in header.capture_density)
        if picture.color_space == "icc":
            self.info["icc_profile"] = header.icc_profile
        if header.comments:
            first = header.comments[0]
            self.info["comment"] = first.encode("iso8859_15") if isinstance(first, str) else first
        self.tile = [ImageFile._Tile("j2k", (0, 0, *self.size), 0, None)]

    @property
    def reduce(self) -> Any:
        """The number that has been set, and until then Image's method of this name."""
        return self._reduce or super().reduce

    @reduce.setter
    def reduce(self, value: int) -> None:
        self._reduce = value

    def load(self) -> Any:
        if self.tile:
            options: dict[str, Any] = {"reduce": self._reduce, "layers": self.layers}
            with _as_os_error():
                picture = j2k.describe(self.fp, **options)
            self._size = picture.width, picture.height
            self.tile = [ImageFile._Tile("j2k", (0, 0, *self.size), 0, (picture.channels, options))]
        return super().load()


def _rate(given: Mapping[str, Any], bits_per_pixel: int, depth: int) -> dict[str, Any]:
    mode, layers = given.get("quality_mode", "rates"), given.get("quality_layers")
    if mode not in ("rates", "dB"):
        raise ValueError(f"quality_mode must be 'rates' or 'dB', not {mode!r}")
    rate: dict[str, Any] = {}
    if layers:  # A ratio of 0 asks for a lossless layer, as one of 1 does.
        ratios = [ratio or 1 for ratio in layers]
        rate = _depths.psnr_layers(layers) if mode == "dB" else _depths.ratio_layers(ratios, bits_per_pixel)
    if given.get("irreversible") and not _depths.is_lossy({**rate, **given, **given.get("j2k_options", {})}):
        rate["step"] = 2.0**-depth
    return rate


def _keywords(given: Mapping[str, Any]) -> dict[str, Any]:
    """The keywords of j2k.encode for Pillow's options, but for the rate."""
    if given.get("signed") or given.get("cinema_mode", "no") != "no":
        raise ValueError("j2k takes neither signed nor cinema_mode; see is_signed and preset of j2k.encode")
    keywords = {ours: given[theirs] for theirs, ours in _RENAMED.items() if theirs in given}
    for theirs, ours in _PAIRS.items():
        keywords |= zip(ours, given.get(theirs) or (), strict=False)
    dpi, comment, precinct = given.get("dpi"), given.get("comment"), given.get("precinct_size")
    return keywords | {
        "tile": given.get("tile_size"),
        "levels": given["num_resolutions"] - 1 if given.get("num_resolutions") else None,
        "precincts": [precinct] if precinct else None,
        "mct": False if given.get("mct") == 0 else None,
        "comments": [comment] if comment else None,
        "capture_density": [float(dots) / _METRES_PER_INCH for dots in dpi] if dpi else None,
    }


def _save(coder: str, image: Image.Image, file: IO[bytes], name: str | bytes) -> None:
    if image.mode not in ("1", "L", "I", "I;16", "I;16L", "I;16B", "LA", "RGB", "RGBA", "CMYK", "YCbCr"):
        raise OSError(f"cannot write mode {image.mode} as JPEG 2000")
    given, extension = image.encoderinfo, os.path.splitext(os.fsdecode(name))[1].lower()
    pixels = np.asarray(image.convert("L") if image.mode == "1" else image)
    bare = given.get("no_jp2") or extension in _BARE_EXTENSIONS
    keywords = _keywords(given) | _rate(given, 8 * pixels[0, 0].nbytes, 8 * pixels.itemsize)
    keywords["color_space"] = {"CMYK": "cmyk", "YCbCr": "sycc"}.get(image.mode)
    keywords["format"] = "codestream" if bare else "jpx" if extension in (".jpx", ".jpf") else None
    if not bare and image.mode != "YCbCr":
        keywords["icc_profile"] = given.get("icc_profile", image.info.get("icc_profile"))
    with _as_os_error():
        file.write(j2k.encode(pixels, **{"coder": coder, **keywords, **given.get("j2k_options", {})}))
