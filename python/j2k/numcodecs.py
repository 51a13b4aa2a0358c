"""A numcodecs codec that stores arrays of integers as HTJ2K. It is the compressor for Zarr's format 2."""

from __future__ import annotations

from typing import Any

import numcodecs.abc
import numpy as np
from numcodecs.compat import ensure_contiguous_ndarray, ensure_ndarray, ndarray_copy

from j2k import _chunks

__all__ = ["Codec"]


class Codec(numcodecs.abc.Codec):
    """Each chunk becomes a bare HTJ2K codestream, with its dtype in a comment.

    The last axis is the width, or the channels if it has at most 4 items and two axes before it. Other axes are stacked
    as rows. `options` are those of j2k.encode, and are stored with the array; with none, it is lossless.
    """

    codec_id = "j2k"

    def __init__(self, **options: Any) -> None:
        _chunks.check_options(options)
        self._options = options

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Codec:
        """The codec of a stored array, which opens whatever its options are. A write checks them."""
        codec = cls.__new__(cls)
        codec._options = {name: value for name, value in config.items() if name != "id"}
        return codec

    def get_config(self) -> dict[str, Any]:
        return {"id": self.codec_id, **self._options}

    def encode(self, buf: Any) -> bytes:
        return _chunks.encode_chunks([ensure_ndarray(buf)], self._options)[0]

    def decode(self, buf: Any, out: Any = None) -> Any:
        file = ensure_contiguous_ndarray(buf).view(np.uint8)
        room = None if out is None else ensure_ndarray(out).nbytes
        return ndarray_copy(_chunks.decode_chunks([file], [_chunks.header_of(file, room)], self._options)[0], out)

    def __repr__(self) -> str:
        return f"Codec({', '.join(f'{name}={value!r}' for name, value in self._options.items())})"
