"""j2k.open, and the other calls on slides and DICOM files."""

from __future__ import annotations

import gc
import io
import pathlib
from typing import Any

import numpy as np
import pytest
from containers import codestreams_of, dicom_of, slide_of
from pictures import noise, same

import j2k

LEVELS = [noise(70, 100, 3), noise(35, 50, 3, seed=1)]
FRAMES = [noise(12, 20, dtype=np.int16, seed=seed) for seed in range(4)]


@pytest.fixture(scope="module")
def slide() -> bytes:
    return slide_of(LEVELS)


@pytest.fixture(scope="module")
def dicom() -> bytes:
    return dicom_of(FRAMES)


def test_a_slide_gives_regions_of_each_level(slide: bytes, backend: Any) -> None:
    source = j2k.open(slide)
    assert (source.format, source.levels, source.factors, source.frames) == ("tiff", [(100, 70), (50, 35)], [1, 2], 1)
    same(source.read((20, 30, 50, 8), backend=backend), LEVELS[0][30:38, 20:70])
    same(source.read((20, 30, 50, 8), level=1, backend=backend), LEVELS[1][15:19, 10:35])
    same(source.read(level=1, backend=backend), LEVELS[1])
    assert source.describe((0, 0, 8, 6), level=1, layout="planar").shape == (3, 3, 4)
    assert source.info(level=1).width == 50


def test_regions_are_one_padded_batch(slide: bytes, backend: Any) -> None:
    regions = np.array([(-5, -3, 16, 12), (25, 25, 16, 12), (90, 65, 16, 12), (120, 0, 16, 12)])
    padded = np.pad(LEVELS[0], ((40, 40), (40, 40), (0, 0)), constant_values=255)
    expected = np.stack([padded[40 + y : 52 + y, 40 + x : 56 + x] for x, y, _, _ in regions])
    same(j2k.open(slide).read(regions, backend=backend), expected)

    out = np.zeros((4, 3, 12, 16), np.float32)
    ticket = j2k.open(slide).submit_read(regions, out=out, layout="planar", scale=2, backend=backend)
    gc.collect()  # The ticket alone keeps the file open.
    assert ticket.wait() is out
    assert ticket.report().waves == 1
    same(out, 2 * expected.transpose(0, 3, 1, 2).astype(np.float32))


@pytest.mark.usefixtures("cuda")
def test_a_read_stays_on_the_gpu(dicom: bytes) -> None:
    same(j2k.open(dicom).read(frame=[1, 2], device="cuda").numpy(), np.stack(FRAMES[1:3]))


def test_frames_are_picked_and_stacked(dicom: bytes, backend: Any) -> None:
    source = j2k.open(dicom)
    assert (source.format, source.frames, source.properties["dicom.rescale_intercept"]) == ("dicom", 4, b"-1024")
    same(source.read(frame=3, backend=backend), FRAMES[3])
    same(source.read(frame=slice(None), backend=backend), np.stack(FRAMES))
    same(source.read((2, 3, 4, 5), frame=[3, 0], backend=backend), np.stack(FRAMES)[[3, 0], 3:8, 2:6])
    first, second = source.read([(0, 0, 2, 2), (1, 1, 5, 3)], frame=[1, 2], stack=False, backend=backend)
    same(first, FRAMES[1][:2, :2])
    same(second, FRAMES[2][1:4, 1:6])


def test_a_folder_is_a_volume_in_slice_order(tmp_path: pathlib.Path) -> None:
    for position, name in enumerate("cadb"):
        (tmp_path / name).write_bytes(dicom_of([FRAMES[position]], position))
    same(j2k.open(tmp_path).read(frame=range(4), backend="cpu"), np.stack(FRAMES))


def test_codestreams_in_a_row_are_frames() -> None:
    same(j2k.open(b"".join(codestreams_of(FRAMES))).read(frame=range(4), backend="cpu"), np.stack(FRAMES))


def test_a_bad_read_fails_alone(dicom: bytes) -> None:
    source = j2k.open(dicom)
    missing, good = source.read(frame=[4, 1], errors="return", backend="cpu")
    assert (missing.code, missing.index) == ("invalid_argument", 0)
    same(good, FRAMES[1])
    with pytest.raises(j2k.Error, match=r"item 1: .* but its array has"):
        source.read([(0, 0, 4, 4), (0, 0, 3, 4)], backend="cpu")


@pytest.mark.parametrize(
    ("keywords", "error"),
    [
        ({"region": (0, 0, 4.5, 4)}, TypeError),
        ({"region": (0, 0, 4)}, ValueError),
        ({"region": (0, 0, -4, 4)}, ValueError),
        ({"region": (0, 0, 2**32 + 1, 4)}, ValueError),
        ({"region": [(0, 0, 4, 4)] * 2, "frame": [0, 1, 2]}, ValueError),
        ({"region": []}, ValueError),
        ({"frame": -1}, ValueError),
        ({"frame": True}, TypeError),
        ({"level": 2**32}, ValueError),
        ({"level": 1}, j2k.Error),
        ({"colour": 1}, TypeError),
        ({"limits": {"max_samples": 10}}, j2k.Error),
    ],
)
def test_wrong_reads_are_refused(dicom: bytes, keywords: Any, error: Any) -> None:
    source = j2k.open(dicom)
    with pytest.raises(error):
        source.read(**keywords, backend="cpu")


def test_decoding_a_container_points_to_open(dicom: bytes) -> None:
    with pytest.raises(j2k.Error) as caught:
        j2k.decode(dicom)
    assert "j2k.open" in caught.value.__notes__[0]


def test_opening_has_limits_and_closing_ends_reads(dicom: bytes) -> None:
    with pytest.raises(j2k.Error, match="max_frames"):
        j2k.open(dicom, limits={"max_frames": 3})
    with pytest.raises(j2k.Error, match="not a JPEG 2000"):
        j2k.open(b"junk")
    with j2k.open(dicom) as source:
        pass
    with pytest.raises(ValueError, match="closed"):
        source.read()
    assert "open" not in j2k.__all__


def test_transcode_keeps_a_containers_kind(slide: bytes, dicom: bytes, backend: Any, tmp_path: pathlib.Path) -> None:
    (tmp_path / "a.svs").write_bytes(slide)
    files = [tmp_path / "a.svs", codestreams_of(FRAMES)[0], io.BytesIO(dicom), dicom[:-200]]
    new_slide, plain, new_dicom, cut = j2k.transcode(files, coder="ht", errors="return", backend=backend)
    assert [j2k.open(file).info().coder for file in (new_slide, plain, new_dicom)] == ["ht"] * 3
    same(j2k.open(new_slide).read(level=1, backend="cpu"), LEVELS[1])
    same(j2k.open(new_dicom).read(frame=range(4), backend="cpu"), np.stack(FRAMES))
    assert (cut.code, cut.index) == ("truncated", 3)


def test_a_container_transcodes_to_a_file_object(slide: bytes) -> None:
    file = io.BytesIO()
    file.write(b"before")
    j2k.open(slide).transcode(file, coder="ht", backend="cpu")
    file.write(b"after")
    assert file.getvalue() == b"before" + j2k.transcode(slide, backend="cpu") + b"after"
    with pytest.raises(j2k.Error, match="only coder"):
        j2k.transcode(slide, tlm=True, backend="cpu")


def test_dask_takes_containers(slide: bytes, dicom: bytes, client: Any, tmp_path: pathlib.Path) -> None:
    import j2k.dask

    files = {"a.svs": slide, "b.dcm": dicom, "c.j2c": codestreams_of(FRAMES)[0], "d.dcm": dicom[:200]}
    for name, file in files.items():
        (tmp_path / name).write_bytes(file)
    sources, outputs = [tmp_path / name for name in files], [tmp_path / "ht" / name for name in files]
    report = j2k.dask.transcode(client, sources, outputs, backend="cpu")
    assert (len(report.done), list(report.failed)) == (3, [str(sources[3])])
    assert sorted((tmp_path / "ht").iterdir()) == outputs[:3]
    whole = outputs[0].read_bytes()
    assert whole == j2k.transcode(slide, backend="cpu")

    outputs[0].write_bytes(whole[:100])
    report = j2k.dask.transcode(client, sources, outputs, backend="cpu")
    assert (report.done, len(report.skipped), outputs[0].read_bytes()) == ([str(sources[0])], 2, whole)

    assert j2k.dask.decode(client, outputs[1:2], [tmp_path / "b.npy"], backend="cpu").done
    same(np.load(tmp_path / "b.npy"), np.stack(FRAMES))
