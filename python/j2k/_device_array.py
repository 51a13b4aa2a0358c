"""Pixels that the library has put on a GPU."""

from __future__ import annotations

import math
import operator
from typing import Any

import numpy as np
import numpy.typing as npt

from j2k import _arrays, _core, _cuda
from j2k._context import Context
from j2k._lease import Lease

_DLPACK_ALIGNMENT = 256  # What dlpack.h asks of DLTensor.data. JAX fails on an array that is far from it.
_DLPACK_NO_STREAM = -1  # The consumer orders its own work.


class DeviceArray:
    """A contiguous array on a GPU, for torch.from_dlpack, cupy.asarray or jax.dlpack.from_dlpack to take with no copy.

    It may be used on any stream. The memory lives as long as any tensor made from it, and the work on that tensor.
    """

    __module__ = "j2k"
    __slots__ = ("_address", "_dtype", "_lease", "_shape")

    def __init__(self, lease: Lease, address: int, shape: tuple[int, ...], dtype: str) -> None:
        self._lease = lease
        self._address = address
        self._shape = shape
        self._dtype = dtype

    @staticmethod
    def _allocate(context: Context, shape: tuple[int, ...], dtype: str) -> DeviceArray:
        lease = Lease(context, context._core.allocate_on_device(math.prod(shape) * _arrays.item_size(dtype)))
        return DeviceArray(lease, lease.address, shape, dtype)

    def _view(self) -> _arrays.View:
        lease = self._lease
        return _arrays.View(self._address, self._shape, None, self._dtype, self, True, lease.device, lease=lease)

    def _copy_to(self, address: int) -> None:
        self._lease.settle()
        self._lease.context._core.copy(address, self._address, self.nbytes)

    def _copy_on_device(self) -> DeviceArray:
        copy = DeviceArray._allocate(self._lease.context, self._shape, self._dtype)
        self._copy_to(copy._address)
        return copy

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
        self._copy_to(copy.ctypes.data)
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

    def __dlpack__(
        self,
        *,
        stream: Any = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """Exports the array, as the array API specifies. An item of a stack at an unaligned address is copied."""
        own = self.__dlpack_device__()
        wanted = own if dl_device is None else (int(dl_device[0]), int(dl_device[1]))
        owner: Lease | npt.NDArray[np.uint8]
        if wanted == own:
            if copy is None:
                copy = self._address % _DLPACK_ALIGNMENT != 0
            exported = self._copy_on_device() if copy else self
            owner, address = exported._lease, exported._address
            if stream != _DLPACK_NO_STREAM:
                owner.follow_writers(_cuda.stream_handle(stream))
            owner.share()
        elif wanted == (_arrays.DLPACK_CPU, 0) and (copy is None or copy):
            owner, copy = np.empty(self.nbytes + _DLPACK_ALIGNMENT, np.uint8), True
            address = owner.ctypes.data + -owner.ctypes.data % _DLPACK_ALIGNMENT
            self._copy_to(address)
        else:
            raise BufferError(f"an array on {self.device} can go to another device only as a copy on the host")
        versioned = max_version is not None and max_version[0] >= 1
        code, bits = _arrays.DLPACK_TYPES[self._dtype]
        return _core.to_dlpack(address, self._shape, code, bits, *wanted, owner, versioned, bool(copy))

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        if self._dtype == "bfloat16":
            raise AttributeError("the CUDA array interface has no bfloat16; use DLPack")
        self._lease.follow_writers(None)
        self._lease.share()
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
