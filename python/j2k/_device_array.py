"""Pixels that the library has put on a GPU."""

from __future__ import annotations

import math
import operator
from typing import Any

import numpy as np
import numpy.typing as npt

from j2k import _arrays, _core, _cuda
from j2k._context import Context


class Lease:
    """A batch's device memory. It returns to the context's pool with the last array that uses it."""

    def __init__(self, context: Context, buffers: list[_core.Buffer]) -> None:
        assert context.device is not None
        self.context = context
        self.device = context.device
        self.shared = False
        self._buffers = buffers
        self._synchronize = _cuda.synchronize  # The module may be gone when the interpreter ends.

    def __del__(self) -> None:
        # Another library may drop its tensor with work still queued on any stream. So wait, as cudaFree does.
        if self.shared:
            self._synchronize(self.device)


class DeviceArray:
    """A contiguous array on a GPU, for torch.from_dlpack, cupy.asarray or jax.dlpack.from_dlpack to take with no copy.

    Its pixels are complete, so it may be used on any stream. The memory lives as long as any tensor made from it.
    """

    __module__ = "j2k"
    __slots__ = ("_address", "_dtype", "_lease", "_shape")

    def __init__(self, lease: Lease, address: int, shape: tuple[int, ...], dtype: str) -> None:
        self._lease = lease
        self._address = address
        self._shape = shape
        self._dtype = dtype

    @property
    def shape(self) -> tuple[int, ...]:
        return self._shape

    @property
    def dtype(self) -> str:
        """The type's name, such as "uint8" or "bfloat16"."""
        return self._dtype

    @property
    def device(self) -> str:
        """Such as "cuda:0"."""
        return f"cuda:{self._lease.device}"

    @property
    def nbytes(self) -> int:
        return math.prod(self._shape) * _arrays.item_size(self._dtype)

    def numpy(self) -> npt.NDArray[Any]:
        """A copy on the host."""
        copy = np.empty(self._shape, _arrays.numpy_dtype(self._dtype))
        if self._lease.shared:
            _cuda.synchronize(self._lease.device)
        self._lease.context._core.copy(copy.ctypes.data, self._address, self.nbytes)
        return copy

    def __len__(self) -> int:
        if not self._shape:
            raise TypeError("a single sample has no length")
        return self._shape[0]

    def __getitem__(self, index: int) -> DeviceArray:
        """A view of one item along the first axis."""
        offset = range(len(self))[operator.index(index)] * (self.nbytes // len(self))
        return DeviceArray(self._lease, self._address + offset, self._shape[1:], self._dtype)

    def __array__(self, *_: object, **__: object) -> npt.NDArray[Any]:
        raise TypeError("the array is on a GPU; its numpy() makes a copy on the host")

    def __dlpack_device__(self) -> tuple[int, int]:
        return _arrays.DLPACK_CUDA, self._lease.device

    def __dlpack__(self, **options: Any) -> Any:
        self._lease.shared = True
        code, bits = _arrays.DLPACK_TYPES[self._dtype]
        array = _core.to_dlpack(self._address, self._shape, code, bits, self._lease.device, self._lease)
        return array.__dlpack__(**options)

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        if self._dtype == "bfloat16":
            raise AttributeError("the CUDA array interface has no bfloat16; use DLPack")
        self._lease.shared = True
        return {
            "version": 3,
            "shape": self._shape,
            "typestr": np.dtype(self._dtype).str,
            "data": (self._address, False),
            "strides": None,
            "stream": None,
        }

    def __repr__(self) -> str:
        return f"<j2k.DeviceArray {self._shape} of {self._dtype} on {self.device}>"
