"""The codec of j2k.numcodecs as a serializer for Zarr's format 3."""

from __future__ import annotations

import asyncio
import dataclasses
import math
from typing import Any

import numpy as np
from zarr.abc.codec import ArrayBytesCodec
from zarr.core.array_spec import ArraySpec
from zarr.core.buffer import Buffer, NDBuffer

from j2k import _chunks
from j2k._errors import Error

__all__ = ["Codec"]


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
        if not self._is_stored:
            dtypes = [_numpy_dtype(array_spec.dtype)]
            _chunks.check_writable(self.options, dtypes, _chunks.CHANNEL_COUNTS)
            try:
                _chunks.check_writable(self.options, dtypes, _chunks.CHANNEL_COUNTS, array_spec.fill_value)
            except Error as error:
                raise Error(error.code, f"the fill value {array_spec.fill_value} cannot be stored: {error}") from None
        return self

    def validate(self, *, shape: tuple[int, ...], dtype: Any, chunk_grid: Any) -> None:
        """Checks the options against the chunks' channels. A transposing filter may make any short axis the last."""
        if not self._is_stored:
            sizes = getattr(chunk_grid, "chunk_shape", _chunks.CHANNEL_COUNTS)
            counts = [count for count in _chunks.CHANNEL_COUNTS if count == 1 or count in sizes]
            _chunks.check_writable(self.options, [_numpy_dtype(dtype)], counts)

    def compute_encoded_size(self, input_byte_length: int, chunk_spec: ArraySpec) -> int:
        raise NotImplementedError

    async def _encode_single(self, chunk: NDBuffer, spec: ArraySpec) -> Buffer:
        pixels = np.ascontiguousarray(chunk.as_numpy_array())
        file = await asyncio.to_thread(_chunks.encode_chunk, pixels, self.options)
        return spec.prototype.buffer.from_bytes(file)

    async def _decode_single(self, file: Buffer, spec: ArraySpec) -> NDBuffer:
        samples = math.prod(spec.shape)
        pixels = await asyncio.to_thread(_chunks.decode_chunk, file.as_numpy_array(), self.options, samples)
        if pixels.size != samples:
            raise Error("malformed", f"the chunk has {pixels.size} samples, and the array's chunks have {samples}")
        return spec.prototype.nd_buffer.from_numpy_array(pixels.reshape(spec.shape))
