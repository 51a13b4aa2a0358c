from __future__ import annotations

import os
import pathlib
import signal
from typing import Any

import numpy as np
import pytest
from pictures import files_of, noise, same

import j2k
import j2k.dask

PIXELS = noise(24, 12, 10, 3)


def write_sources(folder: pathlib.Path, files: list[bytes]) -> list[str]:
    for number, file in enumerate(files):
        (folder / f"{number}.j2k").write_bytes(file)
    return [str(folder / f"{number}.j2k") for number in range(len(files))]


def test_a_killed_worker_loses_nothing(client: Any, tmp_path: pathlib.Path) -> None:
    sources = write_sources(tmp_path, [*files_of(PIXELS), b"junk"])
    outputs = [tmp_path / "out" / f"{number}.jp2" for number in range(len(sources))]
    witness = tmp_path / "killed"

    def die_within_the_second_file() -> None:
        written: list[int] = []

        def fsync(descriptor: Any) -> None:
            written.append(descriptor)
            if len(written) == 2:
                os.ftruncate(descriptor, 100)
                witness.touch()
                os.kill(os.getpid(), signal.SIGKILL)

        os.fsync = fsync  # type: ignore[assignment]

    client.wait_for_workers(2)
    client.run(die_within_the_second_file, workers=[min(client.nthreads())])
    report = j2k.dask.transcode(client, sources, outputs, batch_size=3, coder="classic")

    assert witness.exists()
    assert sorted(report.done + report.skipped) == sorted(sources[:-1])
    assert list(report.failed) == sources[-1:]
    assert set((tmp_path / "out").iterdir()) == set(outputs[:-1])
    same(j2k.decode(outputs[:-1], stack=True), PIXELS)
    assert {j2k.info(path).coder for path in outputs[:-1]} == {"classic"}

    outputs[5].unlink()
    inode = outputs[4].stat().st_ino
    rerun = j2k.dask.transcode(client, sources, outputs, batch_size=3, coder="classic")
    assert (rerun.done, len(rerun.skipped), list(rerun.failed)) == ([sources[5]], 23, sources[-1:])
    assert outputs[4].stat().st_ino == inode
    assert len(j2k.dask.transcode(client, sources[:2], outputs[:2], force=True).done) == 2
    assert j2k.info(outputs[0]).coder == "ht"


def test_decoding_reports_each_failure(client: Any, tmp_path: pathlib.Path) -> None:
    sources = [*write_sources(tmp_path, files_of(PIXELS[:2])), str(tmp_path / "missing")]
    outputs = [tmp_path / "0.npy", tmp_path / "0.j2k" / "in-a-file.npy", tmp_path / "2.npy"]
    report = j2k.dask.decode(client, sources, outputs, channels=[1])
    assert report.done == sources[:1]
    assert [error.code for error in report.failed.values()] == ["io_error"] * 2
    same(np.load(outputs[0]), PIXELS[0, ..., 1])


def test_a_file_that_kills_workers_costs_only_itself(client: Any, tmp_path: pathlib.Path) -> None:
    def convert(sources: list[str], context: j2k.Context) -> list[bytes]:
        if "fatal" in sources:
            os.kill(os.getpid(), signal.SIGKILL)
        return [b"contents"] * len(sources)

    pairs = [(name, str(tmp_path / name)) for name in ("good", "fatal")]
    report = j2k.dask._run(convert, client, pairs, 2, "cpu", None, False)
    assert (report.done + report.skipped, report.failed["fatal"].code) == (["good"], "worker_lost")


def test_a_wrong_call_is_raised(client: Any, tmp_path: pathlib.Path) -> None:
    sources = write_sources(tmp_path, files_of(PIXELS[:2]))
    with pytest.raises(TypeError, match="redcue"):
        j2k.dask.decode(client, sources, [tmp_path / "a", tmp_path / "b"], redcue=1)
    with pytest.raises(ValueError, match="twice"):
        j2k.dask.decode(client, sources, [tmp_path / "a"] * 2)
    with pytest.raises(ValueError, match="2 sources and 1 outputs"):
        j2k.dask.decode(client, sources, [tmp_path / "a"])
