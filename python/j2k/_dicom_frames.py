"""Finding a DICOM dataset's frames. The library decides what their samples mean."""

from __future__ import annotations

import math
import struct
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pydicom
from pydicom.encaps import generate_fragmented_frames
from pydicom.uid import HTJ2K, JPEG2000, HTJ2KLossless, HTJ2KLosslessRPCL, JPEG2000Lossless

from j2k import _core
from j2k._decode import decode
from j2k._encode import encode
from j2k._errors import Error, warn
from j2k._info import info

SYNTAXES = (JPEG2000Lossless, JPEG2000, HTJ2KLossless, HTJ2KLosslessRPCL, HTJ2K)
YBR_FULL = "bt601-full"  # DICOM's YBR_FULL, as decode's `coded_ycbcr` names it.

_CODESTREAM_START = b"\xff\x4f\xff\x51"
_FILE_START = b"\0\0\0\x0cjP  \r\n\x87\n"
_MOST_MISSING = 1 << 20  # A damaged Number of Frames must not fill the memory with errors.


class Attributes(NamedTuple):
    """What a dataset says of its frames."""

    rows: int
    columns: int
    samples: int
    bits_allocated: int
    representation: int
    interpretation: str

    @staticmethod
    def of(dataset: pydicom.Dataset) -> Attributes:
        numbers = "Rows", "Columns", "SamplesPerPixel", "BitsAllocated", "PixelRepresentation"
        for keyword in (*numbers, "PhotometricInterpretation"):
            if dataset.get(keyword) is None:
                raise Error("malformed", f"the dataset has no {keyword}")
        rows, columns, samples, bits, representation = (int(dataset.get(keyword)) for keyword in numbers)
        return Attributes(rows, columns, samples, bits, representation, str(dataset.PhotometricInterpretation))


class Frame(NamedTuple):
    """A frame that fits its dataset."""

    file: bytes
    is_signed: bool
    ycbcr: str | None  # The YCbCr that its decoded components still hold.
    quirk: str  # How its colours disagree with the Photometric Interpretation, if they do.

    def region_on_grid(self, region: Any) -> tuple[int, int, int, int]:
        """Moves a region from the dataset's pixels to the codestream's reference grid, which may be finer."""
        header = info(self.file)
        dx = math.gcd(*(component.dx for component in header.components))
        dy = math.gcd(*(component.dy for component in header.components))
        if dx == dy == 1:
            return region  # type: ignore[no-any-return]
        x, y, width, height = region
        left, top = -header.x0 % dx + x * dx, -header.y0 % dy + y * dy
        return left, top, max((width - 1) * dx + 1, 0), max((height - 1) * dy + 1, 0)


def _split(fragments: tuple[bytes, ...]) -> Iterator[bytes]:
    """Parts the frames that pydicom has joined because neither a table nor Number of Frames told of them."""
    first = 0
    for index in range(1, len(fragments)):
        if fragments[index].startswith((_CODESTREAM_START, _FILE_START)) and not fragments[index - 1].endswith(b"jp2c"):
            yield b"".join(fragments[first:index])
            first = index
    yield b"".join(fragments[first:])


def stated_count(dataset: pydicom.Dataset) -> int:
    try:
        return max(int(dataset.get("NumberOfFrames") or 1), 1)
    except (TypeError, ValueError):
        raise Error("malformed", "the dataset's Number of Frames is not a number") from None


def files_in(dataset: pydicom.Dataset) -> list[bytes]:
    """All frames that the pixel data holds, which may be more or fewer than the dataset states."""
    syntax = getattr(dataset, "file_meta", {}).get("TransferSyntaxUID")
    if syntax not in SYNTAXES:
        raise Error("unsupported", f"the transfer syntax is {getattr(syntax, 'name', None)}, not JPEG 2000 or HTJ2K")
    if not dataset.get("PixelData"):
        raise Error("invalid_argument", "the dataset has no pixel data")
    offsets = None
    if dataset.get("ExtendedOffsetTable") and dataset.get("ExtendedOffsetTableLengths"):
        offsets = dataset.ExtendedOffsetTable, dataset.ExtendedOffsetTableLengths
    failure = None
    # With no table, pydicom refuses fewer fragments than frames, but gives them all as one frame.
    for count in stated_count(dataset), 1:
        try:
            found = generate_fragmented_frames(dataset.PixelData, number_of_frames=count, extended_offsets=offsets)
            return [file for fragments in found for file in _split(fragments)]
        except (ValueError, struct.error) as error:
            failure = error
    raise Error("malformed", f"the pixel data's fragments cannot be read: {failure}")


def _narrow(file: bytes, bits: int, is_signed: bool, where: dict[str, Any]) -> bytes:
    """Recodes a frame that declares more bits than its dataset allocates, so that any output treats it as the rest."""
    first = info(file).components[0]
    pixels = decode(file, raw_components=True, is_signed=is_signed, dtype="int32", **where)
    least = -(1 << bits - 1) if is_signed else 0
    # An unsigned codestream may hold the two's complement of signed samples.
    end = 1 << bits - 1 if is_signed and first.is_signed else 1 << bits
    if pixels.min() < least or pixels.max() >= end:
        raise Error("malformed", f"a frame's samples need more than the {bits} bits that the dataset allocates")
    patterns = (pixels & (1 << bits) - 1).astype(np.uint32)
    options: dict[str, Any] = {
        "depth": bits,
        "levels": first.levels,
        "mct": False,
        "has_alpha": False,
        "format": "codestream",
    }
    return bytes(encode(patterns, **options, **where))


def inspect(file: bytes, said: Attributes, **where: Any) -> Frame:
    """Holds a frame to what its dataset says. `where` has the backend or the context, should it have to be decoded."""
    is_signed, ycbcr, narrow_to, quirk = _core.interpret_dicom_frame(file, said)
    if narrow_to is not None:
        file = _narrow(file, narrow_to, is_signed, where)
    return Frame(file, is_signed, ycbcr, quirk)


def _inspect_all(dataset: pydicom.Dataset, allow_excess_frames: bool, where: dict[str, Any]) -> list[Frame | Error]:
    files, count, said = files_in(dataset), stated_count(dataset), Attributes.of(dataset)
    if len(files) > count and allow_excess_frames:
        warn(f"the dataset holds {len(files)} frames, and Number of Frames says {count}; all are decoded")
    frames: list[Frame | Error] = []
    for file in files if allow_excess_frames else files[:count]:
        try:
            frames.append(inspect(file, said, **where))
        except Error as error:
            frames.append(error.at(None))
    for quirk in sorted({frame.quirk for frame in frames if isinstance(frame, Frame) and frame.quirk}):
        warn(quirk)
    missing = Error("truncated", f"the dataset has {len(files)} of its {count} frames")
    return frames + [missing] * min(count - len(files), _MOST_MISSING)


def frames_of(dataset: pydicom.Dataset, allow_excess_frames: bool, **where: Any) -> list[Frame | Error]:
    """The dataset's frames, with an Error in the place of each that is bad or missing."""
    count = 1
    try:
        count = stated_count(dataset)
        return _inspect_all(dataset, allow_excess_frames, where)
    except Error as error:
        return [error.at(None)] * min(count, _MOST_MISSING)
