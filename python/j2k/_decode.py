"""Files to arrays."""

from __future__ import annotations

import contextlib
import math
from typing import TYPE_CHECKING, Any, overload

import numpy as np
import numpy.typing as npt

from j2k import _arrays, _core, _cuda, _options
from j2k._context import Call, Context
from j2k._device_array import DeviceArray, Lease
from j2k._errors import Error
from j2k._info import describe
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


def _items(sources: Any) -> list[Any]:
    if Request not in set(map(type, sources)):
        return list(sources)
    return [(item.source, item.options) if isinstance(item, Request) else item for item in sources]


def _place_outputs(
    out: Any, count: int, single: bool, options: dict[str, Any], stream: int
) -> tuple[list[_arrays.View], list[_arrays.Placement]]:
    """A fault in `out` is the call's, and so is always raised."""
    listed = _options.is_batch(out) and not single
    views, placements = [], []
    for index, array in enumerate(out if listed else [out]):
        try:
            views.append(_arrays.view(array, True, stream))
            placements.append(_arrays.place(views[-1], options["layout"], stacked=not (listed or single)))
            if options.get("dtype") not in (None, "auto", views[-1].dtype):
                raise Error("invalid_argument", f"the array's dtype is {views[-1].dtype}, not {options['dtype']}")
        except Error as error:
            raise Error(error.code, f"out: {error.message}", index if listed else None) from None
    if (room := sum(placement.pictures for placement in placements)) != count:
        raise Error("invalid_argument", f"out has room for {room} pictures, and there are {count} files")
    return views, placements


def _allocate_stack(items: list[Any], options: dict[str, Any], context: Context, on_gpu: bool) -> tuple[Any, Any]:
    """An array for the whole batch, after its first good file, and the array's view. None if there is no such file."""
    if not items:
        raise ValueError("there are no files to stack")
    for item in items:
        source, own = item if isinstance(item, tuple) else (item, {})
        with contextlib.suppress(Error):
            picture = describe(source, **{**options, **own, "limits": context._limits})
            break
    else:
        return None, None
    shape = (len(items), *picture.shape)
    if not on_gpu:
        array = np.empty(shape, _arrays.numpy_dtype(picture.dtype))
        return array, _arrays.view(array, True, _cuda.DEFAULT_STREAM)
    buffer = context._core.allocate_on_device(math.prod(shape) * _arrays.item_size(picture.dtype))
    stack = DeviceArray(Lease(context, [buffer]), buffer.address, shape, picture.dtype)
    return stack, _arrays.View(buffer.address, shape, None, picture.dtype, stack, on_gpu=True)


def _wrap(values: list[Any], layout: str, context: Context, on_gpu: bool) -> list[Any]:
    """Makes arrays of the memory that the library allocated."""
    good = [index for index, value in enumerate(values) if not isinstance(value, Error)]
    lease = Lease(context, [values[index][0] for index in good]) if on_gpu else None
    for index in good:
        buffer, (dtype, height, width, channels) = values[index]
        shape = _arrays.shape_of(height, width, channels, layout)
        if lease is None:
            values[index] = np.ndarray(shape, _arrays.numpy_dtype(dtype), buffer.numpy())
        else:
            values[index] = DeviceArray(lease, buffer.address, shape, dtype)
    return values


def submit_decode(
    source: _options.Source | Request | _options.Batch,
    *,
    device: Any = None,
    out: Any = None,
    stack: bool = False,
    errors: _options.Errors = "raise",
    **keywords: Unpack[_options.DecodeKeywords],
) -> Ticket:
    """Starts what decode does, and returns once the work is queued. Batches in flight overlap."""
    check_errors(errors)
    options = _options.with_dtype_named(keywords)
    call = Call.take(options)
    layout = options["layout"] = str(options.get("layout") or "interleaved").lower()
    single = not _options.is_batch(source)
    items = _items([source] if single else source)
    on_gpu, number = _cuda.parse_device(device or "cpu")
    if stack and (single or _options.is_batch(out)):
        raise ValueError("stack needs a list of files, and makes one array of them")

    views: list[_arrays.View] = []
    placements: list[_arrays.Placement] = []
    if out is not None:
        views, placements = _place_outputs(out, len(items), single, options, call.stream)
        asked_gpu, asked_number = on_gpu, number
        on_gpu, number = _arrays.gpu_of(views)
        number = asked_number if number is None else number
        if device and views and (asked_gpu != on_gpu or asked_number not in (None, number)):
            raise ValueError(f"out is not on the device {device}")
    elif not on_gpu and options.get("dtype") == "bfloat16":
        _arrays.numpy_dtype("bfloat16")
    context = call.choose_context(on_gpu, number)
    if stack and out is None:
        out, view = _allocate_stack(items, options, context, on_gpu)
        placements = [] if out is None else [_arrays.place(view, layout, stacked=True)]
    _arrays.wait_for_producers(views, context.device)

    def finish(values: list[Any]) -> Any:
        if out is None:
            return _wrap(values, layout, context, on_gpu)
        if single:
            return [values[0] or out]
        return out if errors == "raise" else [failure or out[index] for index, failure in enumerate(values)]

    flight = _core.Decoding(context._core, items, options, placements, on_gpu, call.stream, call.timings)
    return Ticket(flight, single=single, errors=errors, finish=finish, keep=views)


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
    **keywords: Unpack[_options.DecodeKeywords],
) -> Any: ...
def decode(source: Any, **keywords: Any) -> Any:
    """Decodes a file, given as bytes or a path, to an array; or a list of them, as one batch, to a list.

    The shape is (height, width) for one channel, else (height, width, channels); with layout="planar" it is always
    (channels, height, width).

    device: "cpu" gives NumPy arrays; "cuda" or "cuda:N" gives DeviceArrays.
    out: the array to fill and return. For a batch, a list of arrays, or one whose first axis is the batch.
    stack: gives a batch of one shape as one array.
    errors: "raise" raises the first item's j2k.Error; "return" gives a list with each Error in its item's place.
    stream: pixels on a GPU are written after the work that is on this stream, and before what comes later.
    """
    return submit_decode(source, **keywords).wait()
