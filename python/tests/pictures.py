"""Inputs for the tests."""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt

import j2k

Array: TypeAlias = npt.NDArray[Any]


def noise(*shape: int, dtype: npt.DTypeLike = np.uint8, seed: int = 0) -> Array:
    """Samples over the whole range of the type."""
    limits = np.iinfo(np.dtype(dtype).name)
    return np.asarray(np.random.default_rng(seed).integers(limits.min, limits.max, shape, dtype, endpoint=True))


def ramp(height: int, width: int) -> Array:
    """Smooth RGB."""
    y, x = np.mgrid[:height, :width]
    return np.stack([x * 255 // width, y * 255 // height, (x + y) * 255 // (width + height)], -1).astype(np.uint8)


def files_of(arrays: Any, **options: Any) -> list[bytes]:
    return list(j2k.encode(list(arrays), backend="cpu", **options))


def same(actual: Any, expected: Array) -> None:
    np.testing.assert_array_equal(actual, expected, strict=True)
