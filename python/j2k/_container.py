"""Slides, DICOM files, MXF reels and files of several codestreams."""

from __future__ import annotations

import io
import operator
import os
from collections.abc import Mapping, Sequence
from typing import IO, TYPE_CHECKING, Any

import numpy as np
import numpy.typing as npt

from j2k import _core, _cuda, _help, _options, _readers
from j2k._arrays import Placement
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
    rows = np.zeros((max(counts, default=1), 8), np.int64)
    rows[:, 0], rows[:, 1], rows[:, 2], rows[:, 3:7] = _level_of(level), frames, region is not None, regions
    return rows, not counts


def _size_of(size: Any) -> tuple[int, ...]:
    """It is empty for None."""
    if size is None:
        return ()
    sides = _integers(size, "size")
    if sides.shape != (2,) or (sides < 1).any() or (sides > 2**28).any() or sides.prod() > 2**28:
        raise ValueError(f"size is (width, height), with from 1 to 2**28 pixels, and cannot be {size!r}")
    return tuple(sides.tolist())


def _submit(
    sources: list[Container],
    rows: _Rows,
    single: bool,
    *,
    size: Any = None,
    device: Any = None,
    out: Any = None,
    stack: bool | None = None,
    errors: _options.Errors = "raise",
    limits: _options.ContainerLimits | None = None,
    **keywords: Any,
) -> Ticket:
    """Starts the reads, whose rows index `sources`."""
    sides, own_limits = _size_of(size), dict(limits or {})
    stacked = bool(sides) or len(sources) != 1
    if stacked and _options.is_batch(out):
        raise ValueError("with a size, or with several containers, out must be one array")
    home = next((source._home for source in sources if source._home), None)
    if home and own_limits:
        raise ValueError("a resident container keeps the limits that it was opened with; give them to j2k.open")
    if home and keywords.get("context") is None and keywords.get("backend") in (None, "auto", home.backend):
        keywords["context"] = home

    def describe(index: int, context: Context, options: dict[str, Any]) -> PictureInfo:
        return sources[int(rows[index, -1])]._describe(rows[index], context, options, own_limits, sides)

    def start(
        context: Context, options: dict[str, Any], placements: list[Placement], on_gpu: bool, batch: Any
    ) -> _core.Flight:
        cores = [source._core_for(own_limits, context) for source in sources]
        if stacked or (len(placements) == 1 and len(rows) > 1 and options.get("tile") is None):
            return _core.Stacking(context._core, cores, rows, options, sides, placements, batch)
        return _core.Reading(context._core, cores[0], rows, options, placements, on_gpu, batch)

    stack = not (single or _options.is_batch(out)) if stack is None else stack
    return submit(Work(len(rows), single, describe, start, stacked), device, out, stack, errors, keywords)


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
    resident_bytes: int = 0  # The size of its store, if it was opened with `resident`.
    _home: Context | None = None  # The context of that store.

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
        """Lets go of the file and of any store, once the reads in flight are done. A file object stays open."""
        self._cores = self._source = self._home = None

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
        return self._describe(rows[0], context, _options.with_dtype_named(options), {}, ())

    @_help.lists_keywords(_options.ReadKeywords, _help.DECODING)
    def submit_read(
        self,
        region: Any = None,
        *,
        level: int = 0,
        frame: Any = 0,
        size: tuple[int, int] | None = None,
        device: Any = None,
        out: Any = None,
        stack: bool | None = None,
        errors: _options.Errors = "raise",
        limits: _options.ContainerLimits | None = None,
        **keywords: Unpack[_options.ReadKeywords],
    ) -> Ticket:
        """Starts what read does, and returns once the work is queued. Batches in flight overlap."""
        rows, single = _rows_of(region, level, range(self.frames)[frame] if isinstance(frame, slice) else frame)
        return _submit(
            [self],
            rows,
            single,
            size=size,
            device=device,
            out=out,
            stack=stack,
            errors=errors,
            limits=limits,
            **keywords,
        )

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
        self, row: _Rows, context: Context, options: dict[str, Any], limits: dict[str, Any], size: tuple[int, ...]
    ) -> PictureInfo:
        core = self._core_for(limits, context)
        return picture_info_of(*core.describe(context._core, row, options, size), options)

    def _make_resident(self, part: _options.Resident, context: Context) -> None:
        if unknown := set(part) - {"levels", "frames"}:
            raise TypeError(f"resident takes 'levels' and 'frames', not {unknown.pop()!r}")
        levels, frames = (None if own is None else list(own) for own in (part.get("levels"), part.get("frames")))
        if [] in (levels, frames):
            raise ValueError("a list of resident levels or frames cannot be empty; None means all")
        self.resident_bytes = self._core_for({}, context).make_resident(context._core, levels or [], frames or [])
        self._home = context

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
    resident: bool | _options.Resident = False,
    device: Any = None,
    context: Context | None = None,
    limits: _options.ContainerLimits | None = None,
    storage_options: Mapping[str, Any] | None = None,
) -> Container:
    """Opens a TIFF slide, a DICOM file or a folder of them, an MXF reel, or a JPEG 2000 file, and reads its index.

    source: a path, a URL, a file object or bytes. Only the parts that a read needs are fetched.
    resident: True keeps its compressed pictures in the memory of the GPU, or with none of the host, and reads them
        from there. {"levels": [0], "frames": range(8)} keeps only those.
    device, context: where the store lies, such as "cuda:1" or "cpu". By default, in the context that calls share.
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
    if resident or isinstance(resident, Mapping):
        on_gpu, number = _cuda.parse_device("cpu" if device is None else device)
        call = Call.take({"context": context, "backend": "auto" if on_gpu or device is None else "cpu"})
        container._make_resident(resident if isinstance(resident, Mapping) else {}, call.choose_context(on_gpu, number))
    return container


@_help.lists_keywords(_options.AllReadKeywords, _help.DECODING)
def submit_read(
    sources: Container | Sequence[Container], regions: Any = None, **keywords: Unpack[_options.AllReadKeywords]
) -> Ticket:
    """Starts what read does, and returns once the work is queued. Batches in flight overlap."""
    if isinstance(sources, Container):
        return sources.submit_read(regions, **keywords)
    places: dict[Container, int] = {}
    numbers = [places.setdefault(source, len(places)) for source in sources]
    if not all(isinstance(source, Container) for source in places):
        raise TypeError("the sources must be containers from j2k.open")
    rest: dict[str, Any] = dict(keywords)
    rows, single = _rows_of(regions, rest.pop("level", 0), rest.pop("frame", 0))
    if single:
        rows = rows.repeat(len(numbers), axis=0)
    if len(rows) != len(numbers):
        raise ValueError(f"there are {len(numbers)} containers and {len(rows)} reads; each read needs its container")
    rows[:, -1] = numbers
    return _submit(list(places), rows, False, **rest)


@_help.lists_keywords(_options.AllReadKeywords, _help.DECODING)
def read(
    sources: Container | Sequence[Container], regions: Any = None, **keywords: Unpack[_options.AllReadKeywords]
) -> Any:
    """Reads a region of each of these containers into one array, as Container.read does many regions of one.

    sources: a container for each region, or one for all. One may be named any number of times.
    regions: an N x 4 array, or one region for all, or None for the whole pictures.
    """
    return submit_read(sources, regions, **keywords).wait()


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
