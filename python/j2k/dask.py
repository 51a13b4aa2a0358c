"""Transcoding and decoding many files on a Dask cluster.

The workers must all see the files under the same paths. An output appears whole or not at all, so a run can be stopped
at any point, and a rerun does only what is left.
"""

from __future__ import annotations

import collections
import contextlib
import dataclasses
import functools
import hashlib
import io
import os
import uuid
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, TypeAlias

import distributed
import numpy as np

import j2k
from j2k._options import Backend

__all__ = ["Report", "decode", "transcode"]

_Path: TypeAlias = str | os.PathLike[str]
_Pairs: TypeAlias = list[tuple[str, str]]  # Sources and their outputs.
_Outcome: TypeAlias = Literal["done", "skipped"] | j2k.Error
# Gives each file's new contents, or its Error.
_Convert: TypeAlias = Callable[[list[str], j2k.Context], list[Any]]

_PARTIAL = ".j2k-partial"


@dataclasses.dataclass
class Report:
    """What became of each source, by its absolute path and in the order given."""

    done: list[str] = dataclasses.field(default_factory=list)
    # Their outputs were there already: from an earlier run, or from a worker that died before it could report.
    skipped: list[str] = dataclasses.field(default_factory=list)
    failed: dict[str, j2k.Error] = dataclasses.field(default_factory=dict)


def _partial_stem(name: str) -> str:
    return "." + hashlib.sha256(os.fsencode(name)).hexdigest()[:16]


def _write(path: str, contents: bytes) -> None:
    folder, name = os.path.split(path)
    os.makedirs(folder, exist_ok=True)
    # A worker that Dask has given up on may still be writing the same output.
    partial = os.path.join(folder, f"{_partial_stem(name)}-{uuid.uuid4().hex}{_PARTIAL}")
    try:
        with open(partial, "xb") as file:
            file.write(contents)
            file.flush()
            os.fsync(file.fileno())
        os.replace(partial, path)
    except OSError:
        with contextlib.suppress(OSError):
            os.remove(partial)
        raise


def _remove_partials(folders: dict[str, list[str]]) -> None:
    """Removes what killed workers left of these outputs, and of no others."""
    for folder, names in folders.items():
        stems = set(map(_partial_stem, names))
        with contextlib.suppress(OSError):
            for name in os.listdir(folder):
                if name.endswith(_PARTIAL) and name.partition("-")[0] in stems:
                    os.remove(os.path.join(folder, name))


def _run_batch(convert: _Convert, pairs: _Pairs, backend: Backend, device: int | None, force: bool) -> list[_Outcome]:
    outcomes: list[_Outcome] = ["skipped"] * len(pairs)
    left = [index for index, (_, output) in enumerate(pairs) if force or not os.path.isfile(output)]
    if not left:
        return outcomes
    results = convert([pairs[index][0] for index in left], j2k.default_context(backend, device))
    for index, result in zip(left, results, strict=True):
        if isinstance(result, j2k.Error):
            outcomes[index] = result.at(None)
            continue
        try:
            _write(pairs[index][1], result)
            outcomes[index] = "done"
        except OSError as error:
            outcomes[index] = j2k.Error("io_error", f"cannot write {pairs[index][1]}: {error.strerror}")
    return outcomes


def _pair(sources: Iterable[_Path], outputs: Iterable[_Path]) -> _Pairs:
    if isinstance(sources, str | os.PathLike) or isinstance(outputs, str | os.PathLike):
        raise TypeError("sources and outputs must be lists of paths, with an output for each source")
    ins, outs = [os.path.abspath(path) for path in sources], [os.path.abspath(path) for path in outputs]
    if len(ins) != len(outs):
        raise ValueError(f"there are {len(ins)} sources and {len(outs)} outputs")
    for path, count in collections.Counter(ins + outs).items():
        if count > 1:
            raise ValueError(f"{path} is named twice among the sources and outputs")
    return list(zip(ins, outs, strict=True))


def _run(
    convert: _Convert,
    client: distributed.Client,
    pairs: _Pairs,
    batch_size: int,
    backend: Backend,
    devices: Sequence[int] | None,
    force: bool,
) -> Report:
    if batch_size < 1:
        raise ValueError(f"batch_size must be at least 1, not {batch_size}")
    submit: Callable[..., distributed.Future[Any]] = functools.partial(client.submit, pure=False)
    outcomes: dict[str, _Outcome] = {}

    def run_all(batches: list[_Pairs]) -> _Pairs:
        """Gives the pairs of the batches that Dask gave up on, because their workers kept dying."""
        running = {}
        for number, batch in enumerate(batches):
            device = devices[number % len(devices)] if devices else None
            running[submit(_run_batch, convert, batch, backend, device, force)] = batch
        lost = []
        try:
            for future in distributed.as_completed(list(running)):
                batch = running.pop(future)
                try:
                    outcomes.update(zip((source for source, _ in batch), future.result(), strict=True))
                except distributed.KilledWorker:
                    lost += batch
        finally:
            client.cancel(list(running))
        return lost

    # A file that kills workers, by its size perhaps, must not cost the others theirs. Dask blames every task that a
    # dead worker had, so the suspects are tried again alone.
    for pair in run_all([pairs[first : first + batch_size] for first in range(0, len(pairs), batch_size)]):
        if run_all([[pair]]):
            outcomes[pair[0]] = j2k.Error("worker_lost", "each worker that took the file died")

    folders = collections.defaultdict(list)
    report = Report()
    for source, output in pairs:
        folders[os.path.dirname(output)].append(os.path.basename(output))
        if isinstance(outcome := outcomes[source], j2k.Error):
            report.failed[source] = outcome
        else:
            (report.done if outcome == "done" else report.skipped).append(source)
    submit(functools.partial(_remove_partials, dict(folders))).result()
    return report


def _transcode(options: dict[str, Any], sources: list[str], context: j2k.Context) -> list[Any]:
    return list(j2k.transcode(sources, errors="return", context=context, **options))


def _decode(options: dict[str, Any], sources: list[str], context: j2k.Context) -> list[Any]:
    results = list(j2k.decode(sources, errors="return", context=context, **options))
    for index, result in enumerate(results):
        if not isinstance(result, j2k.Error):
            np.save(contents := io.BytesIO(), result)
            results[index] = contents.getbuffer()
    return results


def transcode(
    client: distributed.Client,
    sources: Iterable[_Path],
    outputs: Iterable[_Path],
    *,
    batch_size: int = 64,
    backend: Backend = "auto",
    devices: Sequence[int] | None = None,
    force: bool = False,
    **options: Any,
) -> Report:
    """Transcodes each source to its output, with the options of j2k.transcode, and waits for all.

    devices: the GPUs of each worker, which batches take in turn. By default, each worker's first.
    force: replaces outputs that exist, in place of skipping them.

    A file's failure is reported. What no file could pass, such as a wrong option or a missing GPU, is raised.
    """
    convert = functools.partial(_transcode, options)
    return _run(convert, client, _pair(sources, outputs), batch_size, backend, devices, force)


def decode(
    client: distributed.Client,
    sources: Iterable[_Path],
    outputs: Iterable[_Path],
    *,
    batch_size: int = 64,
    backend: Backend = "auto",
    devices: Sequence[int] | None = None,
    force: bool = False,
    **options: Any,
) -> Report:
    """As transcode, but decodes each source to a file for numpy.load, with the options of j2k.decode."""
    convert = functools.partial(_decode, options)
    return _run(convert, client, _pair(sources, outputs), batch_size, backend, devices, force)
