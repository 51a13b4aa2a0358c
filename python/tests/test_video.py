from __future__ import annotations

from typing import Any

import numpy as np
import pytest
from pictures import files_of, noise, same

import j2k

ROWS_FOR_TWO = {"yuv444": 6, "yuv422": 4, "yuv420": 3, "nv12": 3, "p010": 3}


@pytest.mark.parametrize("name", ROWS_FOR_TWO)
def test_frames_come_back_exactly(backend: Any, name: Any) -> None:
    shape = 2, 5 * ROWS_FOR_TWO[name], 12
    frames = noise(*shape, dtype=np.uint16) & 0xFFC0 if name == "p010" else noise(*shape)
    files = j2k.encode(frames, stack=True, pixel_format=name, ycbcr="bt2020", backend=backend)
    header = j2k.info(files[0])
    assert (header.width, header.height, header.ycbcr) == (12, 10, "bt2020")
    options: dict[str, Any] = {"pixel_format": name, "ycbcr": "bt2020"}
    assert j2k.describe(files[0], **options).shape == shape[1:]
    same(j2k.decode(files[1], backend=backend, **options), frames[1])
    same(j2k.decode(files, stack=True, backend=backend, **options), frames)
    same(j2k.open(files[0]).read(backend=backend, **options), frames[0])
    if backend == "cuda":
        on_gpu = j2k.decode(files, stack=True, device="cuda", **options)
        assert j2k.encode(on_gpu, stack=True, **options) == files


def test_the_planes_lie_as_in_raw_video(backend: Any) -> None:
    (red,) = files_of([np.full((2, 4, 3), (255, 0, 0), np.uint8)])
    assert j2k.decode(red, pixel_format="nv12", backend=backend).tolist() == [[63] * 4] * 2 + [[102, 240, 102, 240]]
    planar = j2k.decode(red, pixel_format="yuv420", ycbcr="bt601", backend=backend)
    assert planar.tolist() == [[81] * 4] * 2 + [[90, 90, 240, 240]]
    again = j2k.encode(planar[:, ::-1][:, ::-1], pixel_format="yuv420", ycbcr="bt601", backend=backend)
    assert np.abs(j2k.decode(again).astype(int) - (255, 0, 0)).max() <= 1


def test_what_makes_no_array_is_refused(backend: Any) -> None:
    odd, even = files_of([noise(5, 4, 3), noise(4, 4, 3)])
    for call in j2k.decode, j2k.describe:
        with pytest.raises(j2k.Error, match="even width and height"):
            call(odd, pixel_format="nv12")
    for shape in (4, 4), (6, 3), (6, 4, 3):
        with pytest.raises(j2k.Error, match=r"\(1.5 \* height, width\)"):
            j2k.encode(noise(*shape), pixel_format="nv12", backend=backend)

    wide = np.zeros((6, 9), np.uint8)
    with pytest.raises(j2k.Error, match="no gaps"):
        j2k.decode(even, pixel_format="yuv420", out=wide[:, :4], backend=backend)
    assert not wide.any()
    same(j2k.decode(even, pixel_format="nv12", out=wide[:, :4], backend=backend), j2k.decode(even, pixel_format="nv12"))
    assert not wide[:, 4:].any()
