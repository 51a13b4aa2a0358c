"""Decoding, encoding and transcoding with arrays on the host."""

from __future__ import annotations

import concurrent.futures
import gc
import io
import os
import pathlib
import pickle
from typing import Any

import numpy as np
import pytest
from pictures import files_of, noise, ramp, same

import j2k
from j2k import _core, _options

RGB = noise(21, 33, 3)
(FILE,) = files_of([RGB])


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.int16])
@pytest.mark.parametrize("shape", [(1, 1), (1, 9, 3), (9, 1, 2), (21, 33), (5, 7, 5)])
def test_round_trip(backend: Any, dtype: Any, shape: tuple[int, ...]) -> None:
    pixels = noise(*shape, dtype=dtype)
    same(j2k.decode(j2k.encode(pixels, backend=backend), backend=backend), pixels)


@pytest.mark.parametrize(
    ("pixels", "depth", "dtype"),
    [
        (RGB > 127, 1, np.uint8),
        (noise(4, 5, dtype=np.int8), 8, np.int16),
        (noise(4, 5, dtype=np.uint16).astype(">u2"), 16, np.uint16),
        (np.array([[-(2**19), 2**19 - 1]]), 20, np.int32),
        (np.array([[0, 2**20]], np.uint32), 21, np.int32),
    ],
)
def test_other_integer_types_keep_their_values(pixels: Any, depth: int, dtype: Any) -> None:
    file = j2k.encode(pixels)
    assert j2k.info(file).components[0].depth == depth
    same(j2k.decode(file), pixels.astype(dtype))


def test_any_strides_are_encoded(backend: Any) -> None:
    planar = np.ascontiguousarray(RGB.transpose(2, 0, 1))
    broadcast = np.broadcast_to(RGB[0], (4, 33, 3))
    for pixels in RGB[::-1], RGB[2:9, 3:11], RGB[:, ::2], RGB[..., ::-1], planar.transpose(1, 2, 0), broadcast:
        same(j2k.decode(j2k.encode(pixels, backend=backend)), pixels)
    assert j2k.encode(planar, layout="planar", backend=backend) == FILE
    assert j2k.encode(np.stack([RGB, RGB]), stack=True, backend=backend) == [FILE, FILE]


def test_openjpeg_agrees_in_both_directions() -> None:
    image = pytest.importorskip("PIL.Image")
    rgba = noise(9, 11, 4)
    image.fromarray(rgba).save(theirs := io.BytesIO(), "JPEG2000")
    same(j2k.decode(theirs.getbuffer()), rgba)
    same(np.asarray(image.open(io.BytesIO(j2k.encode(rgba, format="codestream")))), rgba)
    assert j2k.describe(j2k.encode(image.fromarray(rgba))).channels[3].role == "alpha"


def test_sources_of_every_kind(tmp_path: pathlib.Path) -> None:
    path = tmp_path / "caf\N{LATIN SMALL LETTER E WITH ACUTE}.jph"
    path.write_bytes(FILE)
    sources = [FILE, bytearray(FILE), memoryview(FILE), np.frombuffer(FILE, np.uint8), path, str(path)]
    sources.append(np.str_(path))
    same(j2k.decode(sources, stack=True), np.stack([RGB] * len(sources)))
    same(j2k.decode(np.array([str(path)] * 2), stack=True), np.stack([RGB, RGB]))
    assert j2k.info(np.str_(path)) == j2k.info(path) == j2k.info(FILE)
    assert j2k.decode([]) == j2k.encode([]) == []


def test_parts_and_requests(backend: Any) -> None:
    same(j2k.decode(FILE, region=(3, 2, 8, 5), channels=[2, 0], backend=backend), RGB[2:7, 3:11, [2, 0]])
    same(j2k.decode(FILE, layout="planar", dtype=np.int32, backend=backend), RGB.transpose(2, 0, 1).astype(np.int32))
    first, second = j2k.decode([j2k.Request(FILE, channels=[1]), FILE], channels=[0], backend=backend)
    same(first, RGB[..., 1])
    same(second, RGB[..., 0])
    assert j2k.decode(FILE, reduce=1).shape == j2k.describe(FILE, reduce=1).shape == (11, 17, 3)


def test_converted_pixels(backend: Any) -> None:
    same(j2k.decode(FILE, pixel_format="bgr", backend=backend), RGB[..., ::-1])
    opaque = np.dstack([RGB, np.full((21, 33), 255, np.uint8)])
    same(j2k.decode([FILE], pixel_format="rgba", stack=True, backend=backend)[0], opaque)
    same(j2k.decode([FILE], rescale=16, stack=True, backend=backend)[0], RGB.astype(np.uint16) * 257)
    same(j2k.decode(FILE, coded_ycbcr="bt601-full", backend=backend), j2k.decode(FILE, color_space="sycc"))
    floats = j2k.decode(FILE, dtype="float32", scale=0.5, offset=[0, 1, 2], backend=backend)
    same(floats, (RGB * 0.5 + [0, 1, 2]).astype(np.float32))
    assert j2k.encode(floats, depth=8, scale=0.5, offset=[0, 1, 2], backend=backend) == FILE
    assert j2k.encode(opaque[..., [2, 1, 0, 3]], pixel_format="bgrx", backend=backend) == FILE


def test_out_is_filled_and_nothing_around_it(backend: Any) -> None:
    canvas = np.zeros((2, 25, 40, 3), np.uint8)
    window = canvas[:, 2:23, 4:37]
    assert j2k.decode([FILE, FILE], out=window, backend=backend) is window
    same(window, np.stack([RGB, RGB]))
    assert canvas.sum() == window.sum()
    planar = np.empty((3, 21, 33), np.uint16)
    j2k.decode([FILE], out=[planar.transpose(1, 2, 0)], backend=backend)
    same(planar, RGB.transpose(2, 0, 1).astype(np.uint16))


def test_too_many_channels_do_not_spill_out_of_a_view() -> None:
    canvas = np.zeros((21, 120), np.uint8)
    with pytest.raises(j2k.Error, match=r"3 channels, but its array has .* 1 channel"):
        j2k.decode(FILE, out=canvas[:, :33])
    assert not canvas.any()


@pytest.mark.parametrize(
    ("out", "message"),
    [
        (np.empty((21, 34, 3), np.uint8), "34 columns"),
        (np.empty((21, 33, 4), np.uint8), "4 channels"),
        (np.empty((20, 33, 3), np.uint8), "too small"),
        (np.empty((21, 33, 3), np.float64), "float64"),
        (np.empty((21, 33, 3), ">u2"), ">u2"),
        (np.empty((21, 66, 3), np.uint8)[:, ::2], "not contiguous"),
        (np.frombuffer(RGB.tobytes(), np.uint8).reshape(RGB.shape), "read-only"),
        (np.empty(9, np.uint8), "axes"),
        ("array", "not an array"),
    ],
)
def test_a_wrong_out_is_refused(out: Any, message: str) -> None:
    with pytest.raises(j2k.Error, match=message):
        j2k.decode(FILE, out=out)


def test_a_bad_item_names_its_index_or_keeps_its_place(backend: Any, tmp_path: pathlib.Path) -> None:
    batch = [FILE[:60], FILE, tmp_path / "missing", None, FILE]
    with pytest.raises(j2k.Error, match=r"^item 1: .*missing") as raised:
        j2k.decode(batch[1:], backend=backend)
    again = pickle.loads(pickle.dumps(raised.value))
    assert (again.index, again.code) == (1, "io_error")
    for stack in False, True:
        results = j2k.decode(batch, errors="return", stack=stack, backend=backend)
        failures = [(result.index, result.code) for result in results if isinstance(result, j2k.Error)]
        assert failures == [(0, "truncated"), (2, "io_error"), (3, "invalid_argument")]
        same(results[1], RGB)
        same(results[4], RGB)
    files = j2k.encode([np.zeros((2, 2)), RGB, np.zeros((0, 3), np.uint8)], errors="return", backend=backend)
    assert [files[0].index, files[1], files[2].index] == [0, FILE, 2]
    with pytest.raises(j2k.Error, match=r"^item 1: .*depth"):
        j2k.encode([RGB // 2, RGB], depth=7, backend=backend)
    with pytest.raises(j2k.Error, match=r"^item 1: the picture has 5 rows"):
        j2k.decode([FILE, *files_of([RGB[:5]])], stack=True, backend=backend)


def test_a_cut_file_warns() -> None:
    with pytest.warns(j2k.FileWarning) as caught:
        assert j2k.decode(FILE[:-200], allow_truncated=True).shape == RGB.shape
    assert any("incomplete" in str(warning.message) and warning.filename == __file__ for warning in caught)


@pytest.mark.parametrize(
    ("options", "kind", "message"),
    [
        ({"redcue": 1}, TypeError, "'redcue' is not one of the decode options"),
        ({"reduce": -1}, ValueError, "reduce must be from 0"),
        ({"reduce": 1.5}, TypeError, "reduce must be an integer"),
        ({"rescale": True}, TypeError, "rescale must be an integer"),
        ({"reduce": np.True_}, TypeError, "reduce must be an integer"),
        ({"scale": [np.True_]}, TypeError, "scale must be a number"),
        ({"stream": True}, TypeError, "stream"),
        ({"device": 0}, ValueError, "'cuda:N'"),
        ({"limits": {"max_samples": 5}}, j2k.Error, "max_samples"),
        ({"region": (1, 2)}, TypeError, r"region must be \(x, y, width, height\)"),
        ({"raw_components": "no"}, TypeError, "True or False"),
        ({"color_space": "rgb"}, ValueError, "'srgb'"),
        ({"dtype": np.float64}, ValueError, "'float32'"),
        ({"device": "gpu"}, ValueError, "'cuda:N'"),
        ({"device": "cuda", "backend": "cpu"}, j2k.Error, "CPU backend"),
        ({"stream": "fast"}, TypeError, "stream"),
        ({"errors": "ignore"}, ValueError, "'return'"),
        ({"reduce": 9}, j2k.Error, "^cannot reduce"),
    ],
)
def test_a_wrong_option_is_named(options: dict[str, Any], kind: type[Exception], message: str) -> None:
    with pytest.raises(kind, match=message):
        j2k.decode(FILE, **options)


def test_encoding_options_reach_the_file() -> None:
    metadata: dict[str, Any] = {
        "comments": ["5 \N{EURO SIGN}", b"\0\1"],
        "xml": ["<a>\N{SNOWMAN}</a>"],
        "uuids": [(bytes(range(16)), b"data")],
        "capture_density": (1000.0, 2000.0),
    }
    file = j2k.encode(RGB, tile=(16, 8), block=(32, 16), levels=2, progression="CPRL", mct=False, **metadata)
    info = j2k.info(file)
    assert {name: getattr(info, name) for name in metadata} == metadata
    assert (info.format, info.coder, info.progression, info.mct) == ("jph", "ht", "CPRL", False)
    assert (info.tiles_across, info.tiles_down) == (3, 3)
    assert (info.components[2].block_width, info.components[2].block_height, info.components[2].levels) == (32, 16, 2)
    assert len(j2k.encode(RGB, bytes=900)) <= 900 < len(FILE)
    smooth = ramp(32, 32)
    assert 0 < np.abs(j2k.decode(j2k.encode(smooth, quality=90)) - smooth.astype(int)).max() < 16


def test_transcode(backend: Any, tmp_path: pathlib.Path) -> None:
    (path := tmp_path / "a.jph").write_bytes(FILE)
    classic, missing, junk = j2k.transcode(
        [path, tmp_path / "b", b"junk"], coder="classic", errors="return", backend=backend
    )
    assert (j2k.info(classic).coder, missing.code, junk.index) == ("classic", "io_error", 2)
    back = j2k.transcode(classic, backend=backend)
    assert j2k.info(back).coder == "ht"
    same(j2k.decode([classic, back], stack=True), np.stack([RGB, RGB]))


def test_the_typed_options_are_the_librarys() -> None:
    groups = (
        _options.DecodeOptions,
        _options.EncodeOptions,
        _options.TranscodeOptions,
        _options.ContextOptions,
        _options.Limits,
    )
    assert [set(group.__annotations__) for group in groups] == [set(names) for names in _core.option_names]


def test_a_context_has_its_limits_and_pools(tmp_path: pathlib.Path) -> None:
    context = j2k.Context(backend="cpu", threads=1, limits={"max_samples": 100})
    (path := tmp_path / "a.jph").write_bytes(FILE)
    assert [error.code for error in j2k.decode([FILE, path], context=context, errors="return")] == [
        "limit_exceeded"
    ] * 2
    pixels = j2k.decode(FILE, region=(0, 0, 4, 4), context=j2k.Context(backend="cpu"))
    gc.collect()
    same(pixels, RGB[:4, :4])
    j2k.encode(RGB[:4, :4], context=context)
    assert context.memory_usage()["host"]["current"] > 0
    context.trim()
    assert context.memory_usage()["host"]["current"] == 0


def test_tickets_overlap_and_hold_their_inputs(backend: Any) -> None:
    mutable = bytearray(FILE)
    tickets = [j2k.submit_decode([mutable, bytearray(FILE)], timings=True, backend=backend) for _ in range(3)]
    with pytest.raises(BufferError):
        mutable.clear()
    del tickets[1]
    for ticket in reversed(tickets):
        same(ticket.wait()[1], RGB)
        assert ticket.poll()
        assert ticket.report().blocks > 0
        assert "parse" in ticket.report().timings
    mutable.clear()


def test_threads_share_a_context(backend: Any) -> None:
    pictures = [noise(9, 9, seed=seed) for seed in range(8)]
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        results = pool.map(lambda pixels: j2k.decode(j2k.encode(pixels, backend=backend), backend=backend), pictures)
    same(np.stack(list(results)), np.stack(pictures))


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_gets_a_context_of_its_own() -> None:
    j2k.decode(FILE, backend="cpu")
    if (child := os.fork()) == 0:
        try:
            os._exit(0 if (j2k.decode(FILE, backend="cpu") == RGB).all() else 1)
        finally:
            os._exit(2)
    assert os.waitpid(child, 0)[1] == 0


def test_a_jpx_file_that_is_asked_to_be_jp2_says_that_it_is_not() -> None:
    file = j2k.encode(noise(8, 8), format="jpx")
    with pytest.warns(j2k.FileWarning, match="is JPX"):
        assert j2k.info(j2k.transcode(file, coder="classic", format="jp2")).format == "jpx"
