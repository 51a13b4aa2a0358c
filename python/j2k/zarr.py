"""The codec of j2k.numcodecs as a serializer for Zarr's format 3.

Zarr hands a codec one chunk at a time unless it is told otherwise. After register(), it hands this one all the chunks
of a read or a write, which are then one batch. With zarr.config.enable_gpu(), their samples stay on the GPU.
"""

from __future__ import annotations

import asyncio
import dataclasses
import math
from collections.abc import Iterable
from typing import Any

import numpy as np
import zarr
from zarr.abc.codec import ArrayBytesCodec
from zarr.core.array_spec import ArraySpec
from zarr.core.buffer import Buffer, NDBuffer
from zarr.core.codec_pipeline import BatchedCodecPipeline
from zarr.registry import fully_qualified_name, register_pipeline

from j2k import _chunks
from j2k._errors import Error

__all__ = ["Codec", "Pipeline", "register"]

# Zarr holds a batch's chunks whole, beside the array that they are copied into, so a larger read is several batches.
_MOST_BATCH_BYTES = 256 << 20


def _numpy_dtype(dtype: Any) -> np.dtype[Any]:
    """Zarr has types of its own from version 3.1."""
    native: np.dtype[Any] = dtype.to_native_dtype() if hasattr(dtype, "to_native_dtype") else dtype
    return native


@dataclasses.dataclass(frozen=True)
class Codec(ArrayBytesCodec):
    """Stores chunks as j2k.numcodecs.Codec does, and takes the same options.

    An array that it could not store is refused when it is created. One that is stored always opens.
    """

    is_fixed_size = False
    options: dict[str, Any] = dataclasses.field(hash=False)
    # It came from an array's metadata. Zarr calls the hooks below on opening too, and they must then refuse nothing.
    _is_stored: bool = dataclasses.field(default=False, compare=False, repr=False)
    # The type and the fill value that last passed. Some versions of Zarr ask again at each use of a shard.
    _checked: str = dataclasses.field(default="", compare=False, repr=False)

    def __init__(self, **options: Any) -> None:
        _chunks.check_options(options)
        object.__setattr__(self, "options", options)

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Codec:
        codec = cls.__new__(cls)
        object.__setattr__(codec, "options", dict(data.get("configuration", {})))
        object.__setattr__(codec, "_is_stored", True)
        return codec

    def to_dict(self) -> dict[str, Any]:
        return {"name": "j2k", "configuration": self.options}

    def evolve_from_array_spec(self, array_spec: ArraySpec) -> Codec:
        """Checks the type and the fill value. Unlike validate, this also reaches a codec inside a shard."""
        dtypes = [_numpy_dtype(array_spec.dtype)]
        if not self._is_stored and (asked := repr((dtypes, array_spec.fill_value))) != self._checked:
            _chunks.check_writable(self.options, dtypes, _chunks.CHANNEL_COUNTS)
            try:
                _chunks.check_writable(self.options, dtypes, _chunks.CHANNEL_COUNTS, array_spec.fill_value)
            except Error as error:
                raise Error(error.code, f"the fill value {array_spec.fill_value} cannot be stored: {error}") from None
            object.__setattr__(self, "_checked", asked)
        return self

    def validate(self, *, shape: tuple[int, ...], dtype: Any, chunk_grid: Any) -> None:
        """Checks the options against the chunks' channels. A transposing filter may make any short axis the last."""
        if not self._is_stored:
            sizes = getattr(chunk_grid, "chunk_shape", _chunks.CHANNEL_COUNTS)
            counts = [count for count in _chunks.CHANNEL_COUNTS if count == 1 or count in sizes]
            _chunks.check_writable(self.options, [_numpy_dtype(dtype)], counts)

    def compute_encoded_size(self, input_byte_length: int, chunk_spec: ArraySpec) -> int:
        raise NotImplementedError

    async def encode(self, chunks_and_specs: Iterable[tuple[NDBuffer | None, ArraySpec]]) -> list[Buffer | None]:
        return await _for_those_present(self._encode_all, chunks_and_specs)

    async def decode(self, chunks_and_specs: Iterable[tuple[Buffer | None, ArraySpec]]) -> list[NDBuffer | None]:
        return await _for_those_present(self._decode_all, chunks_and_specs)

    def _encode_all(self, items: list[tuple[NDBuffer, ArraySpec]]) -> list[Buffer]:
        files = _chunks.encode_chunks([_samples_of(chunk) for chunk, _ in items], self.options)
        return [spec.prototype.buffer.from_bytes(file) for file, (_, spec) in zip(files, items, strict=True)]

    def _decode_all(self, items: list[tuple[Buffer, ArraySpec]]) -> list[NDBuffer]:
        files, specs = [file.as_numpy_array() for file, _ in items], [spec for _, spec in items]
        headers = [_chunks.header_of(file, math.prod(spec.shape)) for file, spec in zip(files, specs, strict=True)]
        pairs = list(zip(headers, specs, strict=True))
        if all(
            _chunks.samples_in(header) == math.prod(spec.shape)
            and _chunks.is_plain(header, self.options, _numpy_dtype(spec.dtype))
            for header, spec in pairs
        ):
            # Zarr allocates the chunks, so they lie wherever it has been told to keep them.
            chunks = [
                s.prototype.nd_buffer.create(shape=s.shape, dtype=_numpy_dtype(s.dtype), order="C") for s in specs
            ]
            _chunks.decode_into(files, headers, [chunk.as_ndarray_like() for chunk in chunks])
            return chunks
        decoded = _chunks.decode_chunks(files, headers, self.options)
        return [_buffer_of(samples, spec) for samples, spec in zip(decoded, specs, strict=True)]


async def _for_those_present(work: Any, chunks_and_specs: Iterable[tuple[Any, ArraySpec]]) -> list[Any]:
    """Runs `work` on the list of the chunks that are not None. A chunk of nothing but the fill value is None."""
    items = list(chunks_and_specs)
    present = [item for item in items if item[0] is not None]
    results = iter(await asyncio.to_thread(work, present) if present else ())
    return [None if chunk is None else next(results) for chunk, _ in items]


def _samples_of(chunk: NDBuffer) -> Any:
    """The chunk as an array in C order, which stays on the GPU if it is there and the library can read its type."""
    array = chunk.as_ndarray_like()
    if not (hasattr(array, "__cuda_array_interface__") and array.dtype in _chunks.GPU_DTYPES):
        return np.ascontiguousarray(chunk.as_numpy_array())
    return array if array.flags.c_contiguous else array.copy(order="C")


def _buffer_of(samples: Any, spec: ArraySpec) -> NDBuffer:
    if samples.size != (wanted := math.prod(spec.shape)):
        raise Error("malformed", f"the chunk has {samples.size} samples, and the array's chunks have {wanted}")
    return spec.prototype.nd_buffer.from_numpy_array(samples.reshape(spec.shape))


class Pipeline(BatchedCodecPipeline):
    """Zarr's own pipeline, except that an array with j2k's serializer gets its chunks in large batches."""

    def _batches(self, items: Iterable[Any]) -> list[list[Any]]:
        """The second member of each item is its chunk's spec."""
        listed = list(items)
        if not listed:
            return []
        spec = listed[0][1]
        count = max(_MOST_BATCH_BYTES // max(math.prod(spec.shape) * _numpy_dtype(spec.dtype).itemsize, 1), 1)
        return [listed[first : first + count] for first in range(0, len(listed), count)]

    async def _run(self, name: str, items: Iterable[Any], *arguments: Any, **keywords: Any) -> Any:
        if not isinstance(self.array_bytes_codec, Codec):
            return await getattr(super(), name)(items, *arguments, **keywords)
        results: list[Any] = []  # Later versions of Zarr give a result for each chunk of a read.
        for batch in self._batches(items):
            whole = BatchedCodecPipeline.from_codecs(self, batch_size=len(batch))
            results += await getattr(whole, name)(batch, *arguments, **keywords) or ()
        return tuple(results)

    async def read(self, batch_info: Iterable[Any], *arguments: Any, **keywords: Any) -> Any:
        return await self._run("read", batch_info, *arguments, **keywords)

    async def write(self, batch_info: Iterable[Any], *arguments: Any, **keywords: Any) -> Any:
        return await self._run("write", batch_info, *arguments, **keywords)


def register() -> None:
    """Makes Pipeline that of the arrays which are opened from now on. Arrays with other codecs work as before."""
    register_pipeline(Pipeline)
    zarr.config.set({"codec_pipeline.path": fully_qualified_name(Pipeline)})
