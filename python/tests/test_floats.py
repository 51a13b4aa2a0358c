"""Halves, floats and integers of 32 bits."""

from __future__ import annotations

import pathlib
import re
from typing import Any

import numpy as np
import pytest
from pictures import Array, noise, same

import j2k


def any_bits(*shape: int, dtype: str) -> Array:
    return noise(*shape, dtype=f"u{np.dtype(dtype).itemsize}").view(dtype)


def same_bits(actual: Array, expected: Array) -> None:
    assert (actual.dtype, actual.shape, actual.tobytes()) == (expected.dtype, expected.shape, expected.tobytes())


@pytest.mark.parametrize("dtype", ["float16", "float32", "int32", "uint32"])
@pytest.mark.parametrize("coder", ["ht", "classic"])
def test_every_bit_comes_back(dtype: str, coder: Any, backend: Any) -> None:
    pixels = any_bits(19, 23, 3, dtype=dtype)
    file = j2k.encode(pixels, coder=coder, backend=backend)
    component = j2k.info(file).components[0]
    assert (component.depth, component.is_float) == (8 * pixels.itemsize, pixels.dtype.kind == "f")
    assert (j2k.describe(file).dtype, j2k.describe(file).channels[2].is_float) == (dtype, component.is_float)
    same_bits(j2k.decode(file, backend=backend), pixels)


@pytest.mark.parametrize("stored", ["float16", "float32"])
@pytest.mark.parametrize("wanted", ["float16", "float32"])
def test_arithmetic_keeps_nans_and_infinities_in_their_channels(stored: str, wanted: str, backend: Any) -> None:
    pixels = noise(9, 11, 3).astype(stored)
    pixels[1, 2, 0], pixels[4, 10, 1], pixels[8, 0, 2] = np.nan, np.inf, -np.inf
    file = j2k.encode(pixels)
    scaled = j2k.decode(file, dtype=wanted, scale=[0.5, -2, 1], offset=1, backend=backend)
    np.testing.assert_array_equal(scaled, (pixels.astype(float) * [0.5, -2, 1] + 1).astype(wanted))
    swapped = j2k.decode(file, dtype=wanted, pixel_format="bgr", backend=backend)
    np.testing.assert_array_equal(swapped, pixels[..., ::-1].astype(wanted))
    grey = j2k.decode(file, dtype=wanted, pixel_format="gray", backend=backend)
    np.testing.assert_array_equal(np.isfinite(grey), np.isfinite(pixels).all(axis=2))


@pytest.mark.usefixtures("cuda")
@pytest.mark.parametrize("dtype", ["float16", "float32", "uint32"])
def test_arrays_on_a_gpu_need_no_depth(dtype: str) -> None:
    file = j2k.encode(any_bits(9, 11, dtype=dtype), backend="cpu")
    assert j2k.encode(j2k.decode(file, device="cuda")) == file


def test_a_depth_asks_for_integers() -> None:
    same(j2k.decode(j2k.encode(np.array([[0.25, 7.75]], np.float32), depth=8)), np.array([[0, 8]], np.uint8))
    small = np.array([[1, 2]], np.uint32)
    same(j2k.decode(j2k.encode(small, depth=32)), small)


def test_what_floats_cannot_be_is_refused() -> None:
    with pytest.raises(j2k.Error, match="lossy coding of floats"):
        j2k.encode(np.zeros((4, 4), np.float32), quality=90)
    with pytest.raises(j2k.Error, match="float64"):
        j2k.encode(np.zeros((4, 4)))


@pytest.mark.parametrize("compression", ["HTJ2K32_COMPRESSION", "HTJ2K256_COMPRESSION"])
def test_the_manual_reads_what_openexr_writes(compression: str, tmp_path: pathlib.Path) -> None:
    exr = pytest.importorskip("OpenEXR", minversion="3.4")
    page = (pathlib.Path(__file__).resolve().parents[2] / "docs" / "floats.md").read_text("utf-8")
    names: dict[str, Any] = {"j2k": j2k, "np": np}
    exec(re.findall(r"^```python\n(.*?)^```", page, re.M | re.S)[-1], names)

    slope = np.add.outer(np.arange(70), np.arange(50)) - 30
    types = {"R": "float16", "G": "float16", "B": "float16", "A": "float16", "Z": "float32", "id": "uint32"}
    channels = {name: (slope * (index + 1)).astype(dtype) for index, (name, dtype) in enumerate(types.items())}
    for plane in channels.values():  # Noise does not shrink, so a chunk of it is stored raw.
        plane[64:] = any_bits(6, 50, dtype=plane.dtype.name)
    exr.File({"compression": getattr(exr, compression), "type": exr.scanlineimage}, dict(channels)).write(
        str(tmp_path / "a.exr")
    )
    read = names["read_exr"](tmp_path / "a.exr")
    assert read.keys() == channels.keys()
    for name, plane in channels.items():
        same_bits(read[name], plane)
