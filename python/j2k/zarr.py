"""The codec of j2k.numcodecs as a serializer for Zarr's format 3."""

from __future__ import annotations

import asyncio
import dataclasses
from typing import Any

import numpy as np
from zarr.abc.codec import ArrayBytesCodec
from zarr.core.array_spec import ArraySpec
from zarr.core.buffer import Buffer, NDBuffer

import j2k.numcodecs

__all__ = ["Codec"]


@dataclasses.dataclass(frozen=True)
class Codec(ArrayBytesCodec):
    """Stores chunks as j2k.numcodecs.Codec does, and takes the same options."""

    is_fixed_size = False
    options: dict[str, Any] = dataclasses.field(hash=False)

    def __init__(self, **options: Any) -> None:
        j2k.numcodecs.Codec(**options)
        object.__setattr__(self, "options", options)

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Codec:
        return cls(**data.get("configuration", {}))

    def to_dict(self) -> dict[str, Any]:
        return {"name": j2k.numcodecs.Codec.codec_id, "configuration": self.options}

    def compute_encoded_size(self, input_byte_length: int, chunk_spec: ArraySpec) -> int:
        raise NotImplementedError

    async def _encode_single(self, chunk: NDBuffer, spec: ArraySpec) -> Buffer:
        pixels = np.ascontiguousarray(chunk.as_numpy_array())
        file = await asyncio.to_thread(j2k.numcodecs.Codec(**self.options).encode, pixels)
        return spec.prototype.buffer.from_bytes(file)

    async def _decode_single(self, file: Buffer, spec: ArraySpec) -> NDBuffer:
        pixels = await asyncio.to_thread(j2k.numcodecs.Codec().decode, file.as_numpy_array())
        return spec.prototype.nd_buffer.from_numpy_array(pixels.reshape(spec.shape))
