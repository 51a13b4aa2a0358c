from __future__ import annotations

import asyncio
import base64
import json
import math
import pathlib
import subprocess
import sys
import types
from collections.abc import Iterator
from typing import Any

import numcodecs
import numpy as np
import pytest
import zarr
from pictures import noise, ramp, same

import j2k
import j2k.numcodecs
import j2k.zarr
from j2k import _core

# Arrays as version 0.1 stored them: the text of each one's metadata, its chunks, and the values that it must give.
STORED = json.loads(pathlib.Path(__file__).with_name("stored_arrays.json").read_text("utf-8"))


def store(
    path: pathlib.Path, data: Any, chunks: Any, version: int, order: Any = None, fill: int = 0, **options: Any
) -> Any:
    codecs: dict[str, Any] = {"serializer": j2k.zarr.Codec(**options), "compressors": None}
    if version == 2:
        codecs = {"compressors": j2k.numcodecs.Codec(**options), "zarr_format": 2, "order": order}
    zarr.create_array(path, shape=data.shape, dtype=data.dtype, chunks=chunks, fill_value=fill, **codecs)[...] = data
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
        (noise(9, 11, 3, dtype=np.int32) >> 1, (8, 8, 3)),
        (noise(9, 11, dtype=np.uint64) >> 36, (8, 8)),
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


@pytest.mark.parametrize("name", STORED)
def test_arrays_of_the_first_release_open(tmp_path: pathlib.Path, name: str) -> None:
    stored = STORED[name]
    (tmp_path / ("zarr.json" if stored["metadata"]["zarr_format"] == 3 else ".zarray")).write_text(
        json.dumps(stored["metadata"])
    )
    for key, chunk in stored["chunks"].items():
        (tmp_path / key).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / key).write_bytes(base64.b64decode(chunk))
    array = zarr.open_array(tmp_path)
    assert np.abs(array[...] - np.array(stored["values"])).max() <= stored["tolerance"]
    if refusal := stored["refusal"]:
        with pytest.raises((j2k.Error, TypeError), match=refusal):
            array[...] = 1
    else:
        array[:1] = 1
        assert np.abs(array[1:] - np.array(stored["values"])[1:]).max() <= stored["tolerance"]


@pytest.mark.parametrize("shards", [None, (16, 16, 4)])
@pytest.mark.parametrize(
    ("dtype", "fill", "options", "message"),
    [
        ("float32", 0, {}, "float32"),
        ("uint8", 0, {"qualty": 90}, "qualty"),
        ("uint8", 0, {"quality": 101}, "quality"),
        ("uint8", 0, {"backend": "cpu"}, "backend"),
        ("uint8", 0, {"depth": 12}, "12 bits"),
        ("int32", 0, {"quality": 90}, "needs depth"),
        ("int64", -(2**40), {}, "fill value"),
        ("uint8", 0, {"pixel_format": "bgrx"}, "fourth channel"),
        ("uint8", 0, {"pixel_format": "nv12"}, "video"),
        ("int8", 0, {"pixel_format": "rgba"}, "unsigned"),
        ("uint8", 0, {"pixel_format": "rgba", "color_space": "sycc"}, "YCbCr"),
    ],
)
def test_what_cannot_be_stored_is_not_created(shards: Any, dtype: str, fill: int, options: Any, message: str) -> None:
    stored: dict[str, Any] = {}
    with pytest.raises((j2k.Error, TypeError), match=message):
        layout = {"shape": (16, 16, 4), "chunks": (8, 8, 4), "shards": shards, "compressors": None}
        zarr.create_array(stored, dtype=dtype, fill_value=fill, serializer=j2k.zarr.Codec(**options), **layout)
    assert not stored


def test_options_must_fit_the_chunks_channels() -> None:
    with pytest.raises(j2k.Error, match="pixel_format"):
        zarr.create_array({}, shape=(8, 8), dtype="uint8", serializer=j2k.zarr.Codec(pixel_format="bgr"))


@pytest.mark.parametrize("version", [2, 3])
def test_a_pixel_format_orders_only_the_chunk(tmp_path: pathlib.Path, version: int) -> None:
    data = noise(6, 7, 3)
    same(store(tmp_path, data, data.shape, version, pixel_format="bgr")[...], data)
    same(j2k.decode(tmp_path / ("0.0.0" if version == 2 else "c/0/0/0")), data[..., ::-1])


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize(
    ("dtype", "fill", "depth"), [("int32", -999999, 9), ("int16", -32768, None), ("uint16", 65535, 8)]
)
def test_a_fill_value_costs_a_lossy_chunk_nothing(
    tmp_path: pathlib.Path, version: int, dtype: str, fill: int, depth: Any
) -> None:
    data = noise(16, 24).astype(dtype)
    errors = np.abs(
        store(tmp_path, data, (16, 16), version, fill=fill, quality=95, depth=depth)[...] - data.astype(int)
    )
    assert errors[:, 16:].max() == 0 < errors[:, :16].max() < 32


def test_limits_come_from_the_chunk(tmp_path: pathlib.Path) -> None:
    # Each row of each channel counts against max_expansion, and the file has next to no bytes to pay for them.
    data = np.zeros(((1 << 20) + 1024, 2, 4), np.int8)
    data[5, 1, 2] = 1
    same(store(tmp_path, data, data.shape, 3, levels=0, block=(4, 1024))[...], data)
    with pytest.raises(j2k.Error, match="max_expansion"):
        j2k.decode(tmp_path / "c/0/0/0")


def test_a_chunk_of_another_size_is_refused(tmp_path: pathlib.Path) -> None:
    array = store(tmp_path, noise(8, 8), (8, 8), 3)
    for other in noise(9, 8), noise(7, 8):
        (tmp_path / "c/0/0").write_bytes(j2k.numcodecs.Codec().encode(other))
        with pytest.raises(j2k.Error, match=f"{other.size} samples"):
            array[...]


@pytest.fixture
def batches(monkeypatch: pytest.MonkeyPatch) -> Iterator[list[int]]:
    """Registers the pipeline, and gives the size of each batch that the library gets."""
    sizes: list[int] = []

    def counting(flight: Any) -> Any:
        def start(context: Any, items: list[Any], *rest: Any) -> Any:
            sizes.append(len(items))
            return flight(context, items, *rest)

        return start

    for name in "Decoding", "Encoding":
        monkeypatch.setattr(_core, name, counting(getattr(_core, name)))
    with zarr.config.set({"codec_pipeline.path": zarr.config.get("codec_pipeline.path")}):
        j2k.zarr.register()
        yield sizes


@pytest.mark.parametrize("shards", [None, (6, 16, 16)])
@pytest.mark.parametrize("dtype", ["int16", "int8"])
def test_many_chunks_are_one_batch(batches: list[int], shards: Any, dtype: str) -> None:
    data = noise(6, 16, 13, dtype=dtype)
    data[0, :8, :8] = 0  # Zarr stores no chunk for this.
    layout = {"shape": data.shape, "chunks": (1, 8, 8), "shards": shards, "compressors": None}
    array = zarr.create_array({}, dtype=dtype, serializer=j2k.zarr.Codec(), **layout)
    batches.clear()
    array[...] = data
    same(array[...], data)
    same(array[2:4, 3, 5:], data[2:4, 3, 5:])
    assert batches == [23, 23, 4]


def test_a_large_read_is_cut_and_other_codecs_are_left_alone(batches: list[int], monkeypatch: Any) -> None:
    monkeypatch.setattr(j2k.zarr, "_MOST_BATCH_BYTES", 4 * 64)
    data = noise(10, 8, 8)
    ours = zarr.create_array({}, data=data, chunks=(1, 8, 8), serializer=j2k.zarr.Codec())
    batches.clear()
    same(ours[...], data)
    same(zarr.create_array({}, data=data, chunks=(1, 8, 8))[...], data)
    assert batches == [4, 4, 2]


class OnGpu:
    """As much of a CuPy array, and of Zarr's buffer around one, as the codec may use. It has no way to the host."""

    flags = types.SimpleNamespace(c_contiguous=True, f_contiguous=False)

    def __init__(self, memory: j2k.DeviceArray, shape: tuple[int, ...]) -> None:
        self.memory, self.dtype = memory, np.dtype(memory.dtype)
        self.size, self.itemsize = math.prod(memory.shape), self.dtype.itemsize
        self.shape = np.empty(self.size).reshape(shape).shape
        self.__cuda_array_interface__ = {**memory.__cuda_array_interface__, "shape": self.shape}

    @staticmethod
    def create(shape: tuple[int, ...], dtype: Any, order: str) -> OnGpu:
        return OnGpu(j2k.DeviceArray._allocate(j2k.default_context("cuda"), shape, str(dtype)), shape)

    def reshape(self, *shape: int) -> OnGpu:
        return OnGpu(self.memory, shape)

    def as_ndarray_like(self) -> OnGpu:
        return self


def test_chunks_on_the_gpu_need_no_copy_on_the_host(cuda: None) -> None:
    data, codec, buffer = noise(3, 2, 8, 9, dtype=np.int16), j2k.zarr.Codec(), zarr.core.buffer.cpu.Buffer
    prototype = types.SimpleNamespace(buffer=buffer, nd_buffer=OnGpu)
    spec = types.SimpleNamespace(shape=data.shape[1:], dtype=data.dtype, prototype=prototype)
    files = [j2k.numcodecs.Codec().encode(chunk) for chunk in data]
    chunks: Any = asyncio.run(codec.decode([(buffer.from_bytes(file), spec) for file in files]))
    same(np.stack([chunk.memory.numpy() for chunk in chunks]), data)
    again: Any = asyncio.run(codec.encode([(chunk, spec) for chunk in chunks]))
    assert [file.to_bytes() for file in again] == files


@pytest.mark.parametrize("dtype", ["uint8", "int16", "int32", "int8"])
def test_chunks_stay_on_the_gpu(cuda: None, batches: list[int], dtype: str, monkeypatch: Any) -> None:
    cupy = pytest.importorskip("cupy")
    data = noise(4, 16, 13, dtype=dtype) >> 3
    with zarr.config.enable_gpu():
        array = zarr.create_array(
            {}, shape=data.shape, dtype=dtype, chunks=(1, 8, 8), serializer=j2k.zarr.Codec(), compressors=None
        )
        if dtype != "int8":  # The library has no such type, so those chunks pass through the host.
            for name in "as_numpy_array", "from_numpy_array":
                monkeypatch.setattr(zarr.core.buffer.gpu.NDBuffer, name, None)
        array[...] = cupy.asarray(data)
        same(array[...].get(), data)
