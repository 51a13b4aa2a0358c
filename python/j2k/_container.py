"""Slides, DICOM files, MXF reels and files of several codestreams."""

from __future__ import annotations

import functools
import io
import operator
import os
from collections.abc import Mapping
from typing import IO, TYPE_CHECKING, Any

import numpy as np
import numpy.typing as npt

from j2k import _core, _help, _options, _readers
from j2k._context import Call, Context
from j2k._decode import Work, submit
from j2k._errors import Error, warn
from j2k._info import ImageInfo, PictureInfo, image_info_of, picture_info_of
from j2k._ticket import Ticket

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

_Rows = npt.NDArray[np.int64]  # A row for each read, as ReadRow in python/src/container.h.


def _integers(value: Any, name: str) -> npt.NDArray[np.int64]:
    array = np.asarray(value)
    if array.size and array.dtype.kind not in "iu":
        raise TypeError(f"{name} must be whole numbers of up to 64 bits, not {array.dtype}")
    if array.size and array.max() >= 2**63:
        raise ValueError(f"{name} must be below 2**63")
    return array.astype(np.int64)


def _level_of(level: Any) -> int:
    if level is None:
        return 0
    if isinstance(level, bool | np.bool_):
        raise TypeError(f"level must be an integer, not {level!r}")
    if not 0 <= operator.index(level) < 2**32:
        raise ValueError(f"level counts from 0, and cannot be {level}")
    return operator.index(level)


def _rows_of(region: Any, level: Any, frame: Any) -> tuple[_Rows, bool]:
    """The reads of a call, and whether there is one that is not in a list."""
    frames = _integers(0 if frame is None else frame, "frames")
    if frames.ndim > 1 or (frames < 0).any():
        raise ValueError("frame must be a number from 0 up, or a list of them")
    regions = _integers((0, 0, 0, 0) if region is None else region, "regions")
    if regions.shape == (0,):
        regions = regions.reshape(0, 4)
    if regions.ndim not in (1, 2) or regions.shape[-1] != 4:
        raise ValueError(f"a region is (x, y, width, height), and many are an N x 4 array, not {regions.shape}")
    if ((regions[..., 2:] < 0) | (regions[..., 2:] >= 2**32)).any():
        raise ValueError("a region's width and height must be from 1 to 4294967295")
    counts = {*frames.shape, *regions.shape[:-1]}
    if len(counts) > 1:
        raise ValueError(f"there are {len(regions)} regions and {len(frames)} frames; two lists must be of one length")
    rows = np.empty((max(counts, default=1), 7), np.int64)
    rows[:, 0], rows[:, 1], rows[:, 2], rows[:, 3:] = _level_of(level), frames, region is not None, regions
    return rows, not counts


class Container:
    """A file with its index read, from j2k.open. Any threads may use it at once."""

    __module__ = "j2k"

    format: str  # "tiff", "dicom", "mxf" or "jpeg2000".
    levels: list[tuple[int, int]]  # The width and height of each, the largest first.
    factors: list[float]  # For each level, the full-resolution pixels that lie along one of its own.
    tile_sizes: list[tuple[int, int]]
    frames: int
    pairing: str  # "none", "fields" or "stereo". Each field, and each eye, is a frame.
    frame_rate: float | None
    microns_per_pixel: tuple[float, float] | None
    cicp: dict[str, Any] | None
    icc_profile: bytes
    properties: dict[str, bytes]  # What else the file says, such as "dicom.rescale_slope".
    warnings: list[str]

    def __init__(self, source: Any, limits: Mapping[str, Any]) -> None:
        self._source = os.path.abspath(source) if isinstance(source, str | os.PathLike) else _readers.repeatable(source)
        self._limits = dict(limits)
        self._cores: dict[frozenset[Any], _core.Container] | None = {}
        fields = self._core_for({}).info()
        levels, microns = fields.pop("levels"), fields.pop("microns_per_pixel")
        vars(self).update(fields)
        self.levels = [level[:2] for level in levels]
        self.tile_sizes = [level[2:4] for level in levels]
        self.factors = [level[4] for level in levels]
        self.microns_per_pixel = microns and (microns["x"], microns["y"])

    def __repr__(self) -> str:
        return f"<j2k.Container: {self.format}, levels {self.levels}, {self.frames} frames>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Lets go of the file, once the reads in flight are done. A file object stays open."""
        self._cores = self._source = None

    def info(self, *, level: int = 0, frame: int = 0) -> ImageInfo:
        """What the headers of that picture say."""
        return image_info_of(self._core_for({}).image_info(_level_of(level), operator.index(frame)))

    @_help.lists_keywords(_options.SampleOptions, _help.DECODING)
    def describe(
        self, region: Any = None, *, level: int = 0, frame: int = 0, **options: Unpack[_options.SampleOptions]
    ) -> PictureInfo:
        """Works out what read would give for one region, to size an array for it."""
        rows, single = _rows_of(region, level, frame)
        if not single:
            raise ValueError("describe takes one region of one frame")
        context = Call.take({"backend": "cpu"}).choose_context()
        return self._describe(rows, 0, context, _options.with_dtype_named(options), {})

    @_help.lists_keywords(_options.ReadKeywords, _help.DECODING)
    def submit_read(
        self,
        region: Any = None,
        *,
        level: int = 0,
        frame: Any = 0,
        device: Any = None,
        out: Any = None,
        stack: bool | None = None,
        errors: _options.Errors = "raise",
        limits: _options.ContainerLimits | None = None,
        **keywords: Unpack[_options.ReadKeywords],
    ) -> Ticket:
        """Starts what read does, and returns once the work is queued. Batches in flight overlap."""
        rows, single = _rows_of(region, level, range(self.frames)[frame] if isinstance(frame, slice) else frame)
        own_limits = dict(limits or {})

        def start(context: Context, options: dict[str, Any], *rest: Any) -> _core.Flight:
            return _core.Reading(context._core, self._core_for(own_limits, context), rows, options, *rest)

        work = Work(len(rows), single, functools.partial(self._describe, rows, limits=own_limits), start)
        stack = not (single or _options.is_batch(out)) if stack is None else stack
        return submit(work, device, out, stack, errors, keywords)

    @_help.lists_keywords(_options.ReadKeywords, _help.DECODING, like=submit_read)
    def read(self, region: Any = None, **keywords: Unpack[_options.AllReadKeywords]) -> Any:
        """Decodes a region, or the whole picture, to an array. It takes the keywords of j2k.decode.

        region: (x, y, width, height) in full-resolution pixels, at any level; what lies outside the picture is padded.
            An N x 4 array of regions is one batch, and gives one array whose first axis is the batch.
        level: 0 is the largest.
        frame: its number, from 0. A list, a range or a slice of frames is a batch too. A list of regions and one of
            frames go together item by item.
        stack: False gives a batch as a list, whose arrays may differ in shape.
        """
        return self.submit_read(region, **keywords).wait()

    def transcode(self, file: IO[bytes], **keywords: Unpack[_options.ContainerTranscodeKeywords]) -> None:
        """Writes a TIFF or DICOM file with the other block coder to a seekable file object, from where that stands.

        Unlike j2k.transcode, it never holds the new file in memory. After a failure, what it has written is useless.
        """
        options: dict[str, Any] = dict(keywords)
        for warning in self._transcode(file, Call.take(options), options):
            warn(warning)

    def _transcode(self, file: IO[bytes], call: Call, options: Mapping[str, Any]) -> list[str]:
        for name, value in options.items():
            if name not in _options.TranscodeOptions.__annotations__:
                raise TypeError(f"{name!r} is not one of the transcode options")
            if name != "coder" and value is not None:
                raise Error("invalid_argument", f"{name}= is for JPEG 2000 files; a container takes only coder=")
        start = end = file.tell()

        def write(offset: int, part: bytes) -> None:
            nonlocal end
            file.seek(start + offset)
            end = max(end, start + offset + len(part))
            while (written := file.write(part)) is not None and written < len(part):  # A raw file may take only some.
                part = part[written:]

        context = call.choose_context()
        coder = options.get("coder") or "ht"
        warnings = self._core_for({}, context).transcode(context._core, coder, write, call.batch_options)
        file.seek(end)
        return warnings

    def _describe(
        self, rows: _Rows, index: int, context: Context, options: dict[str, Any], limits: dict[str, Any]
    ) -> PictureInfo:
        core = self._core_for(limits, context)
        return picture_info_of(*core.describe(context._core, rows[index], options), options)

    def _core_for(self, limits: dict[str, Any], context: Context | None = None) -> _core.Container:
        """The library fixes a file's limits when it opens it, so other limits mean opening it again."""
        cores, source = self._cores, self._source
        if cores is None:
            raise ValueError("the container is closed")
        merged = (context._limits if context else {}) | self._limits | limits
        if (key := frozenset(merged.items())) not in cores:
            cores[key] = _core.Container(source, merged)
        return cores[key]


def open(
    source: _options.Source,
    *,
    limits: _options.ContainerLimits | None = None,
    storage_options: Mapping[str, Any] | None = None,
) -> Container:
    """Opens a TIFF slide, a DICOM file or a folder of them, an MXF reel, or a JPEG 2000 file, and reads its index.

    source: a path, a URL, a file object or bytes. Only the parts that a read needs are fetched.
    storage_options: for a URL, what fsspec passes to its file system, such as credentials.
    """
    if _readers.is_url(source):
        container = Container(_readers.of_url(str(source), storage_options or {}), limits or {})
    elif storage_options:
        raise ValueError("storage_options are for a URL")
    else:
        container = Container(source, limits or {})
    for warning in container.warnings:
        warn(warning)
    return container


def transcoded(
    source: Any, call: Call, options: Mapping[str, Any], limits: Mapping[str, Any]
) -> tuple[bytes | Error | None, list[str]]:
    """The new file and its warnings, for j2k.transcode. A plain JPEG 2000 file gives None."""
    try:
        container = Container(source, limits)
        if container.format == "jpeg2000":
            return None, []
        warnings = container._transcode(file := io.BytesIO(), call, options)
    except Error as error:
        return error, []
    return file.getvalue(), warnings
