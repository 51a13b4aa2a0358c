"""What a call does with odd arrays, many or large files, signals and the end of the interpreter."""

from __future__ import annotations

import pathlib
import signal
import subprocess
import sys
import tracemalloc
from typing import Any

import numpy as np
import pytest
from pictures import Array, files_of, noise, same

import j2k
from j2k import _encode

RGB = noise(21, 33, 3)
(FILE,) = files_of([RGB])


class Producer:
    """A host array of another library."""

    def __init__(self, array: Array, **forced: Any) -> None:
        self.array, self.forced = array, forced

    def __dlpack_device__(self) -> tuple[int, int]:
        return 1, 0

    def __dlpack__(self, **options: Any) -> Any:
        return self.array.__dlpack__(**options | self.forced)


class Unwilling(Producer):
    """As a tensor that requires a gradient is."""

    def __dlpack__(self, **_: Any) -> Any:
        raise BufferError("not this one")

    def __array__(self, *_: Any, **__: Any) -> Array:
        raise RuntimeError("not this one")


def test_out_must_be_the_arrays_own_mutable_memory() -> None:
    if np.lib.NumpyVersion(np.__version__) < "2.1.0":
        pytest.skip("NumPy exports copies from version 2.1")
    out = np.zeros_like(RGB)
    immutable = type("ArrayImpl", (Producer,), {"__module__": "jaxlib._jax"})
    for array, message in (
        (Producer(out, copy=True), "copy"),
        (immutable(out), "immutable"),
        (Unwilling(out), "this one"),
    ):
        with pytest.raises(j2k.Error, match=message):
            j2k.decode(FILE, out=array)
    assert not out.any()
    j2k.decode(FILE, out=Producer(out))
    same(out, RGB)


def test_an_array_that_its_library_withholds_costs_only_itself() -> None:
    withheld, ragged, file = j2k.encode([Unwilling(RGB), [[1], [2, 3]], RGB], errors="return")
    assert (withheld.index, ragged.index, file) == (0, 1, FILE)
    assert "not this one" in withheld.message


def test_a_large_array_is_converted_by_regions(monkeypatch: pytest.MonkeyPatch) -> None:
    unaligned = np.frombuffer(noise(2 * RGB.size + 1), np.uint16, offset=1).reshape(RGB.shape)
    calls: list[tuple[Array, dict[str, Any]]] = [
        (RGB[::-1, :, ::-1], {"tile": (16, 8)}),
        (RGB[..., 0] > 99, {}),
        (unaligned, {}),
        (RGB.astype(np.int64).transpose(2, 0, 1), {"layout": "planar", "tile": (16, 8)}),
        (np.stack([RGB, ~RGB])[:, :, ::2], {"stack": True, "pixel_format": "bgr"}),
    ]
    whole = [j2k.encode(array, **options) for array, options in calls]
    monkeypatch.setattr(_encode, "_MOST_BYTES_COPIED", 0)
    assert [j2k.encode(array, **options) for array, options in calls] == whole


def test_files_are_not_held_under_the_budget(tmp_path: pathlib.Path) -> None:
    pictures = noise(48, 256, 256)
    context = j2k.Context(backend="cpu", threads=1, host_budget=pictures.size)
    tracemalloc.start()
    files = j2k.encode(pictures, stack=True, context=context)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert pictures.size < sum(map(len, files)) > peak * 0.8
    same(j2k.decode(files[-1]), pictures[-1])
    (path := tmp_path / "a.jph").write_bytes(files[0])
    moved = j2k.transcode([path, *files[1:]], context=context)
    assert moved[::47] == j2k.transcode(files[::47], backend="cpu")


def test_many_paths_keep_their_places(tmp_path: pathlib.Path) -> None:
    pixels = noise(3, 2, 2)
    files, paths = files_of(pixels), [tmp_path / str(number) for number in range(1100)]
    for number, path in enumerate(paths):
        path.write_bytes(files[number % 3])
    paths[1050].unlink()
    ticket = j2k.submit_decode(paths, stack=True, errors="return", backend="cpu")
    results = ticket.wait()
    missing = results.pop(1050)
    assert (missing.index, missing.code) == (1050, "io_error")
    same(np.stack(results), pixels[np.delete(np.arange(1100), 1050) % 3])
    assert ticket.report().blocks == 1099 * j2k.submit_decode(files[0], backend="cpu").report().blocks


@pytest.mark.parametrize("budget", [0, 8 << 20])
def test_paths_of_every_size_and_use_share_a_batch(backend: Any, budget: int, tmp_path: pathlib.Path) -> None:
    """Under the small budget, the larger file is opened by ranges."""
    pictures = [noise(2, 2), noise(100, 100)]
    paths = [tmp_path / "small", tmp_path / "large"]
    for path, file in zip(paths, files_of(pictures), strict=True):
        path.write_bytes(file)
    (empty := tmp_path / "empty").touch()
    crop = j2k.Request(paths[1], region=(1, 2, 3, 4))
    context = j2k.Context(backend=backend, host_budget=budget)
    sources: list[Any] = [paths[0], empty, crop, FILE, tmp_path, *paths, *[paths[0]] * 510]
    results = j2k.decode(sources, context=context, errors="return")
    for index in 1, 4:
        with pytest.raises(j2k.Error) as opened:
            j2k.info(sources[index])
        assert (results[index].code, results[index].message) == (opened.value.code, opened.value.message)
    for index, expected in (2, pictures[1][2:6, 1:4]), (3, RGB), (5, pictures[0]), (6, pictures[1]), (-1, pictures[0]):
        same(results[index], expected)


def test_more_files_than_the_budget_holds_are_read_in_parts(tmp_path: pathlib.Path) -> None:
    pixels = noise(3, 20, 20)
    paths = [tmp_path / str(number) for number in range(3)]
    for path, file in zip(paths, files_of(pixels), strict=True):
        path.write_bytes(file)
    budget = 8 << 20
    count = budget // sum(path.stat().st_size for path in paths) + 1
    context = j2k.Context(backend="cpu", threads=2, host_budget=budget)
    same(j2k.decode(paths * count, stack=True, context=context), np.tile(pixels, (count, 1, 1)))
    assert 0 < context.memory_usage()["pinned"]["peak"] <= budget // 2


def test_like_and_unlike_arrays_share_a_list() -> None:
    red = RGB[..., 0]
    arrays: list[Any] = [RGB, ~RGB, RGB[1:], [[1], [2, 3]], RGB[1:], red > 99, red, red.astype(np.int16)]
    files = j2k.encode(arrays, errors="return", backend="cpu")
    del arrays[3], files[3]
    assert files == [j2k.encode(array, backend="cpu") for array in arrays]
    for decoded, array in zip(j2k.decode(files, backend="cpu"), arrays, strict=True):
        assert decoded.flags.writeable and np.array_equal(decoded, array)


@pytest.mark.usefixtures("cuda")
def test_only_auto_sends_a_small_file_to_the_cpu(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.delenv("J2K_DEVICE", raising=False)
    (file,) = files_of([RGB], coder="classic")

    def backend_of(source: Any = file, **keywords: Any) -> str:
        return j2k.submit_decode(source, **keywords).report().backend

    own = j2k.Context()
    if backend_of(context=own) != "cpu":
        pytest.skip("this processor does not round as the GPU does")
    assert backend_of() == j2k.submit_encode(RGB, coder="classic").report().backend == "cpu"
    assert backend_of([file] * 40) == backend_of(device="cuda") == backend_of(backend="cuda") == "cuda"
    assert backend_of(context=own, backend="cuda") == backend_of(context=j2k.default_context("cuda")) == "cuda"
    assert backend_of(context=j2k.Context(backend="cuda")) == "cuda"
    monkeypatch.setenv("J2K_DEVICE", str(own.device))
    assert backend_of() == "cuda"


def test_limits_of_a_call_replace_the_contexts() -> None:
    context = j2k.Context(backend="cpu", threads=1, limits={"max_samples": 100})
    limits: Any = {"max_samples": RGB.size}
    same(j2k.decode([FILE], context=context, limits=limits, stack=True)[0], RGB)
    assert j2k.transcode(FILE, context=context, limits=limits) == j2k.transcode(FILE)
    with pytest.raises(j2k.Error, match="max_samples"):
        j2k.transcode(FILE, context=context, limits={"max_tiles": 9})


def test_the_encoders_warnings_are_issued_or_taken() -> None:
    options: dict[str, Any] = {"format": "codestream", "color_space": "cmyk"}
    with pytest.warns(j2k.FileWarning, match="colour"):
        j2k.encode(noise(4, 4, 4), **options)
    ticket = j2k.submit_encode([noise(4, 4, 4)] * 2, **options)
    assert [index for index, _ in ticket.warnings()] == [0, 1]
    assert len(ticket.wait()) == 2


def test_a_kept_array_holds_only_itself() -> None:
    context = j2k.Context(backend="cpu", threads=1)
    (file,) = files_of([np.zeros((512, 512), np.uint16)])
    kept = j2k.decode([file] * 16, context=context)[3]
    context.trim()
    assert kept.nbytes <= context.memory_usage()["host"]["current"] < 4 * kept.nbytes


def test_a_signal_stops_a_batch() -> None:
    """The signal's handler raises only once pixels have been written, so it must run inside the call."""
    (file,) = files_of([noise(512, 512) | 1], coder="classic")
    out = np.zeros((2048, 512, 512), np.uint8)

    def interrupt(*_: object) -> None:
        if out[0, 0, 0]:
            signal.setitimer(signal.ITIMER_REAL, 0)
            raise KeyboardInterrupt

    context = j2k.Context(backend="cpu", threads=1, host_budget=32 << 20)
    before = signal.signal(signal.SIGALRM, interrupt)
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, 0.01, 0.01)
            j2k.decode([file] * len(out), out=out, context=context)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)
    assert not out[-1].any()
    same(j2k.decode(FILE, context=context), RGB)


def test_a_ticket_keeps_its_result_through_an_interrupted_wait(monkeypatch: pytest.MonkeyPatch) -> None:
    def interrupt(_: object) -> None:
        raise KeyboardInterrupt

    ticket = j2k.submit_encode(RGB)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(ticket, "_finish", interrupt)
        ticket.wait()
    assert ticket.wait() == FILE


def test_daemon_threads_do_not_abort_the_exit() -> None:
    program = """
import contextlib, pathlib, threading, numpy, j2k
pixels = numpy.ones((8, 8), "uint8")
file, started = j2k.encode(pixels, backend="cpu", comments=["text"]), threading.Barrier(5)
def repeat(call):
    started.wait()
    while True:
        with contextlib.suppress(j2k.Error):
            call()
for call in (
    lambda: j2k.decode([file, pathlib.Path("missing")] * 8, backend="cpu", errors="return"),
    lambda: j2k.encode(pixels, backend="cpu"),
    lambda: j2k.info(file),
    lambda: j2k.info(b"junk"),
):
    threading.Thread(target=repeat, args=[call], daemon=True).start()
started.wait()
for _ in range(20):
    j2k.decode(file, backend="cpu")
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


def test_pythons_own_expat_is_loaded_before_the_core() -> None:
    """Conda's Python needs a newer Expat than the system's, which _core would otherwise load under the same name."""
    program = """
import sys
order = []
sys.addaudithook(lambda event, arguments: order.append(arguments[0]) if event == "import" else None)
import j2k
assert "pyexpat" not in order[order.index("j2k._core") :]
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
