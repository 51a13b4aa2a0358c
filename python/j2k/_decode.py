"""Files to arrays."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, overload

import numpy as np
import numpy.typing as npt

from j2k import _arrays, _core, _cuda, _exchange, _help, _options, _readers
from j2k._context import Call, Context
from j2k._device_array import DeviceArray
from j2k._errors import Error
from j2k._info import PictureInfo, describe
from j2k._lease import Lease
from j2k._ticket import Ticket, check_errors

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Request:
    """A file of a batch with options of its own, which replace the batch's."""

    __module__ = "j2k"

    def __init__(self, source: _options.Source, **options: Unpack[_options.DecodeOptions]) -> None:
        if "layout" in options:
            raise TypeError("a batch has one layout; give it to the call")
        self.source = source
        self.options = _options.with_dtype_named(options)


class Work(NamedTuple):
    """The pictures of one batch: files, or the reads of a container."""

    items: int
    single: bool  # There is one, which is not in a list.
    describe: Callable[[int, Context, dict[str, Any]], PictureInfo]  # Takes an item's index, and the options.
    start: Callable[..., _core.Flight]  # Takes the context, the options, and the last three arguments of Decoding.
    stacked: bool = False  # The pictures must lie in one array, even if they are given as a list.


def files_of(source: Any) -> tuple[list[Any], bool]:
    """The files of a call, and whether there is one that is not in a list. An array of paths is a list too."""
    if isinstance(source, np.ndarray) and source.dtype.kind in "UTO" and source.ndim <= 1:
        source = source.tolist()
    return (list(source), False) if _options.is_batch(source) else ([source], True)


def _items(sources: list[Any]) -> list[Any]:
    if Request not in set(map(type, sources)):
        return sources
    return [(item.source, item.options) if isinstance(item, Request) else item for item in sources]


def _with_file(item: Any, old: Any, new: Any) -> Any:
    if isinstance(item, tuple) and len(item) == 2 and item[0] is old:
        return new, item[1]
    return new if item is old else item


def _place_outputs(
    out: Any, count: int, single: bool, options: dict[str, Any], stream: int
) -> tuple[list[_arrays.View], list[_arrays.Placement]]:
    """A fault in `out` is the call's, and so is always raised."""
    listed = _options.is_batch(out) and not single
    views, placements = [], []
    for index, array in enumerate(out if listed else [out]):
        try:
            views.append(_exchange.view(array, True, stream))
            placements.append(_arrays.place(views[-1], options["layout"], stacked=not (listed or single)))
            if options.get("dtype") not in (None, "auto", views[-1].dtype):
                raise Error("invalid_argument", f"the array's dtype is {views[-1].dtype}, not {options['dtype']}")
        except Error as error:
            raise Error(error.code, f"out: {error.message}", index if listed else None) from None
    if (room := sum(placement.pictures for placement in placements)) != count:
        raise Error("invalid_argument", f"out has room for {room} pictures, and there are {count} files")
    return views, placements


def _allocate_stack(work: Work, options: dict[str, Any], context: Context, on_gpu: bool) -> Any:
    """An array for the whole batch, after its first good file. None if there is no such file."""
    if not work.items:
        raise ValueError("there are no files to stack")

    def good_pictures() -> Iterator[PictureInfo]:
        for index in range(work.items):
            with contextlib.suppress(Error):
                yield work.describe(index, context, options)

    pictures = good_pictures()
    if (picture := next(pictures, None)) is None:
        return None
    # The library refuses a picture that an integer type cannot hold, but takes these types to have been asked for.
    if options.get("dtype") in (None, "auto") and picture.dtype in ("float16", "float32", "uint32"):
        for other in pictures:
            if not np.can_cast(other.dtype, picture.dtype):
                raise _arrays.refuse(f"the pictures have samples of {picture.dtype} and {other.dtype}; give a dtype")
    shape = (work.items, *picture.shape)
    if on_gpu:
        return DeviceArray._allocate(context, shape, picture.dtype)
    return np.empty(shape, _arrays.numpy_dtype(picture.dtype))


def _array_maker(form: tuple[str, int, int, int], layout: str, context: Context, on_gpu: bool) -> Callable[[Any], Any]:
    dtype, height, width, channels = form
    shape = _arrays.shape_of(height, width, channels, layout)
    if on_gpu:
        return lambda buffer: DeviceArray(Lease(context, buffer), buffer.address, shape, dtype)
    numpy_dtype = _arrays.numpy_dtype(dtype)
    return lambda buffer: np.ndarray(shape, numpy_dtype, buffer)


def _wrap(values: list[Any], layout: str, context: Context, on_gpu: bool) -> list[Any]:
    """Makes arrays of the memory that the library allocated. Errors stay in their places."""
    arrays, known = [], None
    for value in values:
        if type(value) is tuple:
            buffer, form = value
            if form is not known:
                known, make = form, _array_maker(form, layout, context, on_gpu)
            value = make(buffer)
        arrays.append(value)
    return arrays


def submit(
    work: Work, device: Any, out: Any, stack: bool, errors: _options.Errors, keywords: Mapping[str, Any]
) -> Ticket:
    """Finds the context and the place for the pixels, and starts the work. The arguments are those of decode."""
    check_errors(errors)
    options = _options.with_dtype_named(keywords)
    call = Call.take(options)
    layout = options["layout"] = str(options.get("layout") or "interleaved").lower()
    single = work.single
    on_gpu, number = _cuda.parse_device("cpu" if device is None else device)
    if stack and (single or _options.is_batch(out)):
        raise ValueError("stack needs a list of files, and makes one array of them")

    views: list[_arrays.View] = []
    placements: list[_arrays.Placement] = []
    if out is not None:
        views, placements = _place_outputs(out, work.items, single, options, call.stream)
        asked_gpu, asked_number = on_gpu, number
        on_gpu, number = _exchange.gpu_of(views)
        number = asked_number if number is None else number
        if device and views and (asked_gpu != on_gpu or asked_number not in (None, number)):
            raise ValueError(f"out is not on the device {device}")
    elif not on_gpu and options.get("dtype") == "bfloat16":
        _arrays.numpy_dtype("bfloat16")
    context = call.choose_context(on_gpu, number)
    listed = work.stacked and not stack and out is None
    if (stack or listed) and out is None:
        out = _allocate_stack(work, options, context, on_gpu)
        if out is not None:
            placements = [_arrays.place(_exchange.view(out, True, call.stream), layout, stacked=True)]
    _exchange.follow_producers(views, context.device, call.stream)

    def finish(values: list[Any]) -> Any:
        if out is None:
            return _wrap(values, layout, context, on_gpu)
        if single and not listed:
            return [values[0] or out]
        return (
            out if errors == "raise" and not listed else [failure or out[index] for index, failure in enumerate(values)]
        )

    flight = work.start(context, options, placements, on_gpu, call.batch_options)
    held: list[object] = [views]
    ticket = Ticket(flight, single=single, errors=errors, finish=finish, keep=held)
    held.append(_exchange.announce_writes(views, call.stream))
    return ticket


@_help.lists_keywords(_options.DecodeKeywords, _help.DECODING)
def submit_decode(
    source: _options.Source | Request | _options.Batch,
    *,
    device: Any = None,
    out: Any = None,
    stack: bool = False,
    errors: _options.Errors = "raise",
    limits: _options.Limits | None = None,
    **keywords: Unpack[_options.DecodeKeywords],
) -> Ticket:
    """Starts what decode does, and returns once the work is queued. Batches in flight overlap."""
    files, single = files_of(source)
    items = _items(files)
    own_limits = dict(limits or {})

    def describe_item(index: int, context: Context, options: dict[str, Any]) -> PictureInfo:
        given, own = items[index] if isinstance(items[index], tuple) else (items[index], {})
        file = _readers.repeatable(given)
        if file is not given:
            items[:] = [_with_file(item, given, file) for item in items]
        return describe(b"" if file is None else file, **{**options, **own, "limits": context._limits | own_limits})

    def start(context: Context, options: dict[str, Any], *rest: Any) -> _core.Flight:
        return _core.Decoding(context._core, items, options, own_limits, *rest)

    return submit(Work(len(items), single, describe_item, start), device, out, stack, errors, keywords)


@overload
def decode(source: _options.Source | Request, **keywords: Unpack[_options.DecodeKeywords]) -> npt.NDArray[Any]: ...
@overload
def decode(source: _options.Batch, **keywords: Unpack[_options.DecodeKeywords]) -> list[npt.NDArray[Any]]: ...
@overload
def decode(
    source: _options.Source | Request | _options.Batch,
    *,
    device: Any = None,
    out: Any = None,
    stack: bool = False,
    errors: _options.Errors = "raise",
    limits: _options.Limits | None = None,
    **keywords: Unpack[_options.DecodeKeywords],
) -> Any: ...
@_help.lists_keywords(_options.DecodeKeywords, _help.DECODING, like=submit_decode)
def decode(source: Any, **keywords: Any) -> Any:
    """Decodes a file, given as bytes, a path or a file object, to an array; or a list of them, as one batch, to a list.

    The shape is (height, width) for one channel, else (height, width, channels); with layout="planar" it is always
    (channels, height, width).
    """
    return submit_decode(source, **keywords).wait()
