from __future__ import annotations

import io
import os
import pathlib
import signal
import struct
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
    def submit(sources: list[str], **options: Any) -> j2k.Ticket:
        if any(source.endswith("1.j2k") for source in sources):
            os.kill(os.getpid(), signal.SIGKILL)
        return j2k.submit_transcode(sources, **options)

    good, fatal = write_sources(tmp_path, files_of(PIXELS[:2]))
    operation = j2k.dask._Operation(submit, {}, io.BytesIO, j2k.dask._transcode_container)
    report = j2k.dask._run(operation, client, [(good, good + "c"), (fatal, fatal + "c")], 2, "cpu", None, False)
    assert (report.done + report.skipped, report.failed[fatal].code) == ([good], "worker_lost")


@pytest.mark.parametrize("link", ["folder", "symbolic", "hard"])
@pytest.mark.parametrize("victim", [0, 1])
def test_no_source_is_replaced(client: Any, tmp_path: pathlib.Path, link: str, victim: int) -> None:
    files = files_of(PIXELS[:2])
    sources = write_sources(tmp_path, files)
    output = tmp_path / "link"
    if link == "folder":
        output.symlink_to(tmp_path)
        output /= f"{victim}.j2k"
    else:
        (os.symlink if link == "symbolic" else os.link)(sources[victim], output)
    report = j2k.dask.transcode(client, sources, [output, tmp_path / "other"], force=True, coder="classic")
    assert report.done == sources[1:]
    assert "is a source" in report.failed[sources[0]].message
    assert [pathlib.Path(source).read_bytes() for source in sources] == files


def test_a_rerun_skips_only_what_is_done(client: Any, tmp_path: pathlib.Path) -> None:
    sources = write_sources(tmp_path, files_of(PIXELS[:7]))
    outputs = [tmp_path / "out" / f"{number}.npy" for number in range(7)]
    assert j2k.dask.decode(client, sources, outputs).done == sources
    right = [output.read_bytes() for output in outputs]

    outputs[1].unlink()
    outputs[1].write_bytes(right[1])  # A copy has no note.
    outputs[2].write_bytes(b"")
    outputs[3].write_bytes(right[3][:-1])
    outputs[4].write_bytes(right[0])
    before = os.stat(sources[5])
    pathlib.Path(sources[5]).write_bytes(j2k.encode(PIXELS[9]))
    os.utime(sources[5], ns=(before.st_atime_ns, before.st_mtime_ns))
    os.utime(outputs[6], (0, 0))
    report = j2k.dask.decode(client, sources, outputs)
    assert (report.skipped, report.done, list(report.failed)) == (sources[:2], sources[2:4], sources[4:])
    assert all("force=True" in error.message for error in report.failed.values())
    assert [output.read_bytes() for output in outputs] == [*right[:4], right[0], *right[5:]]

    assert list(j2k.dask.decode(client, sources[:1], outputs[:1], channels=[2, 1, 0]).failed) == sources[:1]
    assert j2k.dask.decode(client, sources, outputs, force=True).done == sources
    same(np.load(outputs[5]), PIXELS[9])


def test_replacing_keeps_access_and_links(client: Any, tmp_path: pathlib.Path) -> None:
    sources = write_sources(tmp_path, files_of(PIXELS[:1]))
    old, link = tmp_path / "old.npy", tmp_path / "link.npy"
    old.write_bytes(b"old")
    old.chmod(0o660)
    if os.geteuid() == 0:
        os.chown(old, 1234, 4321)
    link.symlink_to(old)
    before = old.stat()
    assert j2k.dask.decode(client, sources, [link], force=True).done == sources
    after = old.stat()
    assert (after.st_mode, after.st_uid, after.st_gid) == (before.st_mode, before.st_uid, before.st_gid)
    same(np.load(old), PIXELS[0])


def test_warnings_reach_the_report(client: Any, tmp_path: pathlib.Path) -> None:
    sources = write_sources(tmp_path, [j2k.encode(PIXELS[0], coder="classic", layers=layers) for layers in (1, 3)])
    outputs = [tmp_path / "0.jph", tmp_path / "1.jph"]
    first, second = (j2k.dask.transcode(client, sources, outputs) for _ in range(2))
    assert (first.done, second.skipped) == (sources, sources)
    assert list(first.warnings) == sources[1:]
    assert "3 quality layers" in " ".join(first.warnings[sources[1]])
    assert second.warnings == first.warnings


def test_a_wrong_call_is_raised(client: Any, tmp_path: pathlib.Path) -> None:
    sources = write_sources(tmp_path, files_of(PIXELS[:2]))
    with pytest.raises(TypeError, match="redcue"):
        j2k.dask.decode(client, sources, [tmp_path / "a", tmp_path / "b"], redcue=1)
    with pytest.raises(ValueError, match="twice"):
        j2k.dask.decode(client, sources, [tmp_path / "a"] * 2)
    with pytest.raises(ValueError, match="2 sources and 1 outputs"):
        j2k.dask.decode(client, sources, [tmp_path / "a"])
    (tmp_path / "link").symlink_to(tmp_path)
    with pytest.raises(ValueError, match="the same file"):
        j2k.dask.decode(client, sources, [tmp_path / "a", tmp_path / "link" / "a"])


def test_a_replacement_has_the_old_access_control_list(client: Any, tmp_path: pathlib.Path) -> None:
    def list_for_reader(user: int) -> bytes:
        return struct.pack("<I" + "HHi" * 5, 2, 1, 6, -1, 2, 4, user, 4, 0, -1, 16, 4, -1, 32, 0, -1)

    sources = write_sources(tmp_path, files_of(PIXELS[:2]))
    listed, plain, name = tmp_path / "listed", tmp_path / "plain", "system.posix_acl_access"
    listed.touch()
    plain.touch()
    try:
        os.setxattr(listed, name, list_for_reader(1234))
    except OSError:
        pytest.skip("the temporary folder has no access control lists")
    os.setxattr(tmp_path, "system.posix_acl_default", list_for_reader(5678))
    assert j2k.dask.decode(client, sources, [listed, plain], force=True).done == sources
    assert os.getxattr(listed, name) == list_for_reader(1234)
    assert name not in os.listxattr(plain)
