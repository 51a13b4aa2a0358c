"""A numcodecs codec that stores arrays of integers as HTJ2K. It is the compressor for Zarr's format 2."""

from __future__ import annotations

from typing import Any

import numcodecs.abc
import numpy as np
import numpy.typing as npt
from numcodecs.compat import ensure_contiguous_ndarray, ensure_ndarray, ndarray_copy

import j2k

__all__ = ["Codec"]

_DTYPE_COMMENT = "dtype="
_MOST_CHANNELS = 4


def _as_picture(chunk: npt.NDArray[Any]) -> npt.NDArray[Any]:
    """The chunk's memory, in its order, as rows of pixels."""
    if chunk.flags.f_contiguous and not chunk.flags.c_contiguous:
        chunk = chunk.T
    shape = [size for size in chunk.shape if size != 1] or [1]
    has_channels = len(shape) >= 3 and shape[-1] <= _MOST_CHANNELS
    return chunk.reshape(-1, *shape[-2 if has_channels else -1 :])


class Codec(numcodecs.abc.Codec):
    """Each chunk becomes a bare codestream that any HTJ2K decoder reads, with its dtype in a comment.

    The last axis is the width, or the channels if it has at most 4 items and two axes before it. Other axes are stacked
    as rows. `options` are those of j2k.encode, and are stored with the array; with none, it is lossless.
    """

    codec_id = "j2k"

    def __init__(self, **options: Any) -> None:
        if unfit := options.keys() & {"context", "backend", "stream", "stack", "layout", "errors"}:
            raise TypeError(f"{min(unfit)!r} cannot be stored with an array")
        self._options = options

    def get_config(self) -> dict[str, Any]:
        return {"id": self.codec_id, **self._options}

    def encode(self, buf: Any) -> bytes:
        chunk = ensure_ndarray(buf)
        if chunk.dtype.kind not in "biu":
            raise j2k.Error("invalid_argument", f"HTJ2K stores integers, and the array's dtype is {chunk.dtype}")
        options = {"format": "codestream", "has_alpha": False, **self._options}
        options["comments"] = [_DTYPE_COMMENT + chunk.dtype.str, *options.get("comments", [])]
        return bytes(j2k.encode(_as_picture(chunk), **options))

    def decode(self, buf: Any, out: Any = None) -> Any:
        file = ensure_contiguous_ndarray(buf).view(np.uint8)
        pixels = j2k.decode(file, raw_components=True)
        for comment in j2k.info(file).comments:
            if isinstance(comment, str) and comment.startswith(_DTYPE_COMMENT):
                pixels = pixels.astype(_integer_dtype(comment.removeprefix(_DTYPE_COMMENT)), copy=False)
                break
        return ndarray_copy(pixels.reshape(-1), out)

    def __repr__(self) -> str:
        return f"Codec({', '.join(f'{name}={value!r}' for name, value in self._options.items())})"


def _integer_dtype(text: str) -> np.dtype[Any]:
    if text not in {order + kind for order in "<>|" for kind in ("b1", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8")}:
        raise j2k.Error("malformed", f"the chunk's dtype, {text!r}, is not one of integers")
    return np.dtype(text)
