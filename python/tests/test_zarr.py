from __future__ import annotations

import pathlib
import subprocess
import sys
from typing import Any

import numcodecs
import numpy as np
import pytest
import zarr
from pictures import noise, ramp, same

import j2k
import j2k.numcodecs
import j2k.zarr


def store(path: pathlib.Path, data: Any, chunks: Any, version: int, order: Any = None, **options: Any) -> Any:
    codecs: dict[str, Any] = {"serializer": j2k.zarr.Codec(**options), "compressors": None}
    if version == 2:
        codecs = {"compressors": j2k.numcodecs.Codec(**options), "zarr_format": 2, "order": order}
    zarr.create_array(path, shape=data.shape, dtype=data.dtype, chunks=chunks, **codecs)[...] = data
    return zarr.open_array(path, mode="r")


@pytest.mark.parametrize(("version", "order"), [(2, "C"), (2, "F"), (3, None)])
@pytest.mark.parametrize(
    ("data", "chunks"),
    [
        (noise(20, 18, 3), (16, 16, 3)),
        (noise(5, 9, 11, dtype=np.int16), (2, 8, 8)),
        (noise(2, 1, 9, 11, dtype=np.int8), (1, 1, 9, 8)),
        (noise(30).astype(np.uint16), (16,)),
        (noise(9, 11, dtype=np.int32) >> 10, (9, 11)),
        (noise(9, 11) > 99, (8, 8)),
    ],
)
def test_arrays_come_back_exactly(tmp_path: pathlib.Path, version: int, order: Any, data: Any, chunks: Any) -> None:
    same(store(tmp_path, data, chunks, version, order)[...], data)


def test_another_program_finds_the_codecs_and_the_chunks_are_htj2k(tmp_path: pathlib.Path) -> None:
    pixels = ramp(32, 32)
    for version, chunk in (2, "0.0.0"), (3, "c/0/0/0"):
        array = store(tmp_path / str(version), pixels, pixels.shape, version, quality=80)
        info = j2k.info(tmp_path / str(version) / chunk)
        assert (info.coder, info.width, len(info.components), info.components[0].reversible) == ("ht", 32, 3, False)
        assert np.abs(array[...] - pixels.astype(int)).max() < 24
    program = "import zarr; print([int(zarr.open_array(path)[...].sum()) for path in '23'])"
    printed = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True)
    assert printed.strip() == str([int(array[...].sum())] * 2)


def test_the_codec_alone() -> None:
    codec = numcodecs.get_codec({"id": "j2k", "levels": 1})
    assert codec == j2k.numcodecs.Codec(levels=1) != j2k.numcodecs.Codec()
    data = noise(6, 7, dtype=np.uint16).astype(">u2")
    out = np.empty_like(data)
    codec.decode(codec.encode(data), out=out)
    same(out, data)
    with pytest.raises(j2k.Error, match="float32"):
        codec.encode(data.astype(np.float32))
