"""Resident containers, stacks of their regions, and resampling."""

from __future__ import annotations

import pathlib
import subprocess
import sys
from typing import Any

import numpy as np
import pytest
from containers import dicom_of, slide_of
from pictures import noise, same

import j2k

LARGE, SMALL, OTHER = noise(96, 128, 3), noise(24, 64, 3)[:, :32], noise(2, 64, 64, 3)[1]
REGIONS = np.array([[0, 0, 20, 12], [25, 27, 20, 12], [108, 84, 20, 12]])


def crops(pixels: Any, regions: Any) -> Any:
    return np.stack([pixels[y : y + height, x : x + width] for x, y, width, height in regions])


def on_host(array: Any) -> Any:
    return array.numpy() if isinstance(array, j2k.DeviceArray) else array


@pytest.fixture
def context(backend: Any) -> j2k.Context:
    return j2k.Context(backend=backend)


def test_a_resident_slide_needs_no_file_and_is_freed(context: j2k.Context, tmp_path: pathlib.Path) -> None:
    path, pool = tmp_path / "slide.svs", "host" if context.backend == "cpu" else "device"
    size = path.write_bytes(slide_of([LARGE]))
    slide = j2k.open(path, resident=True, context=context)
    assert 0.9 * size < slide.resident_bytes <= 1.25 * size
    assert context.memory_usage()[pool]["current"] >= slide.resident_bytes
    path.write_bytes(b"")
    same(slide.read(), LARGE)
    ticket = slide.submit_read(REGIONS, device=context.backend)
    slide.close()
    same(on_host(ticket.wait()), crops(LARGE, REGIONS))
    assert ticket.report().backend == context.backend
    assert ticket.report().tiles_from_templates == (6 if context.backend == "cuda" else 0)
    del ticket
    context.trim()
    assert context.memory_usage()[pool]["current"] == 0


def test_some_frames_are_resident(context: j2k.Context) -> None:
    frames = [frame.astype(np.int16) - 99 for frame in noise(4, 16, 24)]
    whole = j2k.open(dicom_of(frames), resident=True, context=context)
    part = j2k.open(dicom_of(frames), resident={"frames": range(1, 3)}, context=context)
    assert 0 < part.resident_bytes < whole.resident_bytes
    same(on_host(part.read(frame=[3, 2, 0, 1], device=context.backend)), np.stack(frames)[[3, 2, 0, 1]])
    with pytest.raises(j2k.Error, match="no frame 4"):
        j2k.open(dicom_of(frames), resident={"frames": [4]}, context=context)
    wrong: Any
    for wrong in {"frames": []}, {"pages": [0]}, {"levels": [-1]}:
        with pytest.raises((TypeError, ValueError)):
            j2k.open(dicom_of(frames), resident=wrong, context=context)


def test_a_store_that_does_not_fit_says_what_it_takes(cuda: None) -> None:
    file = slide_of([LARGE])
    needed = j2k.open(file, resident=True, device="cuda").resident_bytes
    with pytest.raises(j2k.Error, match=f"takes {needed} bytes") as raised:
        j2k.open(file, resident=True, context=j2k.Context(backend="cuda", device_budget=needed - 1))
    assert raised.value.code == "out_of_memory"


def test_regions_of_many_containers_are_one_stack(context: j2k.Context) -> None:
    slides = j2k.open(slide_of([LARGE]), resident=True, context=context), j2k.open(slide_of([OTHER]))
    regions = [(5, 6, 30, 20), (30, 40, 30, 20), (90, 70, 30, 20)]
    sources = [slides[0], slides[1], slides[0]]
    expected = np.concatenate(
        [crops(own, [region]) for own, region in zip((LARGE, OTHER, LARGE), regions, strict=True)]
    )
    found = j2k.read(sources, regions, device=context.backend, layout="planar", dtype="float32", scale=0.5, offset=-1)
    same(on_host(found), expected.transpose(0, 3, 1, 2).astype(np.float32) / 2 - 1)
    same(j2k.read(slides, regions[0])[1], crops(OTHER, regions[:1])[0])
    same(j2k.read(slides[0], REGIONS), crops(LARGE, REGIONS))
    with pytest.raises(ValueError, match="limits that it was opened with"):
        slides[0].read(limits={"max_frames": 9})
    with pytest.raises(ValueError, match="2 containers and 3 reads"):
        j2k.read(slides, regions)


def test_a_bad_region_costs_only_its_place(context: j2k.Context) -> None:
    slide = j2k.open(slide_of([LARGE]), resident=True, context=context)
    out = np.zeros((4, 12, 20, 3), np.uint8)
    found = slide.read([(0, 0, 0, 12), REGIONS[1], (0, 0, 21, 12), REGIONS[2]], out=out, errors="return")
    assert [isinstance(item, j2k.Error) for item in found] == [True, False, True, False]
    same(out[1::2], crops(LARGE, REGIONS[1:]))
    assert not out[::2].any()
    with pytest.raises(j2k.Error, match="3 channels"):
        slide.read(REGIONS, out=np.zeros((3, 12, 20, 4), np.uint8))
    with pytest.raises(j2k.Error, match="no level 1"):
        slide.read(REGIONS, level=1, size=(4, 4))


def test_size_resamples_as_pillow_does(context: j2k.Context) -> None:
    image = pytest.importorskip("PIL.Image")
    slide = j2k.open(slide_of([LARGE, SMALL], tile=16), resident=True, context=context)
    sources = {(3, 5, 29, 23): LARGE[5:28, 3:32], (7, 9, 6, 5): LARGE[9:14, 7:13], (8, 4, 100, 60): SMALL[1:16, 2:27]}
    found = on_host(slide.read(list(sources), size=(16, 12), dtype="float32", layout="planar", device=context.backend))
    for planes, source in zip(found, sources.values(), strict=True):
        for plane, channel in zip(planes, source.transpose(2, 0, 1), strict=True):
            expected = image.fromarray(channel.astype(np.float32)).resize((16, 12), image.Resampling.BILINEAR)
            assert np.abs(plane - np.asarray(expected)).max() < 1e-3


def test_size_gives_one_array_or_a_list(context: j2k.Context) -> None:
    slide = j2k.open(slide_of([LARGE]), resident=True, context=context)
    stacked = slide.read(REGIONS, size=(15, 10))
    assert stacked.shape == (3, 10, 15, 3)
    same(slide.read(REGIONS[1], size=(15, 10)), stacked[1])
    same(slide.read(REGIONS[2], size=(15, 10), out=np.empty((10, 15, 3), np.uint8)), stacked[2])
    listed = slide.read(REGIONS, size=(15, 10), stack=False)
    assert isinstance(listed, list)
    same(np.stack(listed), stacked)
    assert slide.read(size=(6, 4), pixel_format="nv12").shape == (6, 6)
    wrong: Any
    for wrong in (0, 4), (4,), 4, (2**20, 2**20):
        with pytest.raises(ValueError, match="size is"):
            slide.read(REGIONS, size=wrong)
    with pytest.raises(j2k.Error, match="but its array has"):
        slide.read(REGIONS, size=(15, 10), out=np.empty((3, 15, 10, 3), np.uint8))


def test_the_training_example_runs(tmp_path: pathlib.Path) -> None:
    for name, pixels in ("a.svs", LARGE), ("b.tif", OTHER):
        (tmp_path / name).write_bytes(slide_of([pixels]))
    example = pathlib.Path(__file__).resolve().parents[2] / "examples" / "train_on_slides.py"
    command = [sys.executable, example, tmp_path, "--steps=5", "--batch=4", "--side=16"]
    assert "5 steps" in subprocess.run(list(map(str, command)), check=True, capture_output=True, text=True).stdout


@pytest.mark.parametrize("dtype", ["float16", "float32", "uint32", "int32"])
def test_floats_and_deep_integers_are_resident(context: j2k.Context, dtype: str) -> None:
    random, shape = np.random.default_rng(0), (96, 128, 3)
    pixels = (random.normal(size=shape) if dtype.startswith("f") else random.integers(2**32, size=shape)).astype(dtype)
    picture = j2k.open(j2k.encode(pixels, tile=(64, 64)), resident=True, context=context)
    same(on_host(picture.read(REGIONS, device=context.backend)), crops(pixels, REGIONS))
    if dtype.startswith("f"):
        found = on_host(picture.read([(8, 4, 3, 1)], size=(2, 1), dtype="float32", device=context.backend))
        row = pixels[4, 8:11].astype(np.float64)
        assert np.abs(found[0, 0] - [(5 * row[0] + 3 * row[1]) / 8, (3 * row[1] + 5 * row[2]) / 8]).max() < 1e-5


@pytest.mark.parametrize("dtype", ["float16", "float32"])
def test_floats_are_resampled_by_value(context: j2k.Context, dtype: str) -> None:
    """A reduction would filter their bits, and give 1e11 at the edges of this mask."""
    mask = (np.indices((128, 128)) // 32).sum(axis=0) % 2
    pixels = np.stack([mask, -mask, mask * np.finfo(dtype).max / 2], axis=-1).astype(dtype)
    pixels[0, 0, 0] = np.nan
    picture = j2k.open(j2k.encode(pixels), resident=True, context=context)
    small = on_host(picture.read(size=(16, 16), device=context.backend))
    assert small.dtype == dtype
    assert np.argwhere(np.isnan(small)).tolist() == [[0, 0, 0]]
    assert np.abs(small[..., 1]).max() <= 1 + 1e-6
    assert np.allclose(small[1::4, 1::4], pixels[8::32, 8::32], rtol=1e-5)
    same(on_host(picture.read(size=(128, 128), pixel_format="bgr", device=context.backend)), pixels[..., ::-1])


def test_a_stack_never_rounds_to_the_type_of_its_first_picture(context: j2k.Context) -> None:
    files = {
        dtype: j2k.encode(np.full((4, 4), value, dtype)) for dtype, value in (("f2", 1), ("f4", 1e6), ("u2", 4095))
    }
    for other in "f4", "u2":
        with pytest.raises(j2k.Error, match="give a dtype"):
            j2k.decode([files["f2"], files[other]], stack=True, context=context)
    found = j2k.read([j2k.open(files[dtype]) for dtype in ("f4", "f2", "u2")], context=context)
    assert found[:, 0, 0].tolist() == [1e6, 1, 4095]


def test_the_largest_floats_pass_a_pixel_format_and_a_scale(context: j2k.Context) -> None:
    pixels = np.array([[[1e35, np.finfo("f4").min, 2]]], "f4")
    file = j2k.encode(pixels)
    same(j2k.decode(file, pixel_format="bgr", context=context), pixels[..., ::-1])
    same(j2k.decode(file, scale=0.5, context=context), pixels / 2)
