"""File objects, and URLs from a server on the loopback address."""

from __future__ import annotations

import concurrent.futures
import io
import os
import pathlib
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
import pytest
from containers import slide_of
from pictures import files_of, noise, same
from servers import Server, serving

import j2k

PIXELS = noise(512, 512, 3)
FAR_CORNER = (300, 400, 8, 8)


@pytest.fixture(scope="module")
def slide() -> bytes:
    return slide_of([PIXELS], tile=64)


class Faulty(io.BytesIO):
    """Its reads raise `fault` once that is set, or give nothing if it is "short"."""

    fault: Any = None

    def read(self, size: int | None = -1, /) -> bytes:
        if isinstance(self.fault, BaseException):
            raise self.fault
        return b"" if self.fault else super().read(min(size or 0, 5000))


def test_file_objects_go_where_paths_do(backend: Any) -> None:
    pixels = noise(20, 30)
    file = io.BytesIO(contents := files_of([pixels])[0])
    file.seek(7)
    assert j2k.info(file).width == 30
    assert j2k.describe(file, reduce=1).shape == (10, 15)
    same(j2k.decode(file, backend=backend), pixels)
    crops = [j2k.Request(file, region=(x, 0, 5, 5)) for x in (0, 9)]
    same(j2k.decode(crops, stack=True, backend=backend), np.stack([pixels[:5, :5], pixels[:5, 9:14]]))
    assert j2k.transcode(file, coder="classic", backend=backend) == j2k.transcode(contents, coder="classic")
    assert file.tell() == 7


def test_a_file_on_a_disk_fails_once_it_is_closed(slide: bytes, tmp_path: pathlib.Path) -> None:
    (tmp_path / "a.svs").write_bytes(slide)
    with open(tmp_path / "a.svs", "rb") as file:
        source = j2k.open(file)
        same(source.read((60, 60, 8, 8), backend="cpu"), PIXELS[60:68, 60:68])
    with pytest.raises(j2k.Error, match="closed file"):
        source.read(FAR_CORNER, backend="cpu")


def test_a_pipe_is_read_once() -> None:
    pixels = noise(8, 8)
    reading, writing = os.pipe()
    with open(writing, "wb") as pipe:
        pipe.write(files_of([pixels])[0])
    with open(reading, "rb") as pipe:
        same(j2k.decode([pipe, pipe], stack=True, backend="cpu"), np.stack([pixels] * 2))


def test_wrong_file_objects_fail_alone() -> None:
    (closed := io.BytesIO()).close()
    results = j2k.decode([io.StringIO("text"), closed, files_of([noise(4, 4)])[0]], errors="return", backend="cpu")
    assert [getattr(result, "code", "") for result in results] == ["invalid_argument", "io_error", ""]


@pytest.mark.parametrize(("fault", "words"), [("short", "and got 0"), (OSError("the disk is gone"), "disk is gone")])
def test_a_failed_read_is_that_requests_error(slide: bytes, fault: Any, words: str, backend: Any) -> None:
    source = j2k.open(file := Faulty(slide))
    source.info()
    file.fault = fault
    with pytest.raises(j2k.Error, match=words) as raised:
        source.read(FAR_CORNER, backend=backend)
    assert raised.value.code == "io_error"
    file.fault = None
    same(source.read(FAR_CORNER, backend=backend), PIXELS[400:408, 300:308])


def test_an_interruption_in_a_read_is_raised(slide: bytes) -> None:
    context = j2k.Context(backend="cpu", threads=1)
    source = j2k.open(file := Faulty(slide))
    source.info()
    file.fault = KeyboardInterrupt()
    with pytest.raises(KeyboardInterrupt):
        source.read([FAR_CORNER], errors="return", context=context)
    file.fault = None
    same(source.read(FAR_CORNER, context=context), PIXELS[400:408, 300:308])


def test_threads_share_a_file_object(slide: bytes) -> None:
    file = Faulty(slide)
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        rows = pool.map(lambda y: j2k.open(file).read((0, y, 512, 64), backend="cpu"), range(0, 512, 64))
        same(np.concatenate(list(rows)), PIXELS)


@pytest.fixture
def server(slide: bytes) -> Iterator[Server]:
    with serving(slide) as running:
        yield running


def test_a_url_is_read_in_part(server: Server) -> None:
    same(j2k.open(server.url).read((250, 250, 16, 16), backend="cpu"), PIXELS[250:266, 250:266])
    assert 0 < server.sent < len(server.contents) / 2


@pytest.mark.parametrize("fault", ["short", "broken", "no ranges", "absent"])
def test_a_faulty_server_gives_errors(server: Server, fault: str) -> None:
    source = j2k.open(server.url)
    server.fault = fault
    for call in lambda: source.read(FAR_CORNER, backend="cpu"), lambda: j2k.open(server.url):
        with pytest.raises(j2k.Error) as raised:
            call()
        assert raised.value.code == "io_error"


def test_a_url_needs_fsspec(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setitem(sys.modules, "fsspec", None)
    with pytest.raises(ImportError, match=r"j2k\[remote\]"):
        j2k.open("memory://slide.svs")
