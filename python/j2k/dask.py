"""Transcoding and decoding many files on a Dask cluster.

The workers must all see the files under the same paths. An output appears whole or not at all, so a run can be stopped
at any point, and a rerun does only what is left.
"""

from __future__ import annotations

import collections
import contextlib
import dataclasses
import functools
import io
import os
from collections.abc import Callable, Iterable, Sequence
from typing import IO, Any, Literal, TypeAlias

import dask.base
import distributed
import numpy as np

import j2k
from j2k import _output_files
from j2k._context import Call
from j2k._options import Backend

__all__ = ["Report", "decode", "transcode"]

_Path: TypeAlias = str | os.PathLike[str]
_Pairs: TypeAlias = list[tuple[str, str]]  # Sources and their outputs.
_Outcome: TypeAlias = tuple[Literal["done", "skipped"], list[str]] | j2k.Error  # The list holds the file's warnings.
_Contents: TypeAlias = tuple[IO[bytes], list[str]]  # An output's bytes, and its warnings.


@dataclasses.dataclass
class Report:
    """What became of each source, by its absolute path and in the order given."""

    done: list[str] = dataclasses.field(default_factory=list)
    # Their outputs were there already: from an earlier run, or from a worker that died before it could report.
    skipped: list[str] = dataclasses.field(default_factory=list)
    failed: dict[str, j2k.Error] = dataclasses.field(default_factory=dict)
    # What j2k.transcode or j2k.decode would warn of, such as merged layers, for sources that are done or skipped.
    warnings: dict[str, list[str]] = dataclasses.field(default_factory=dict)


@dataclasses.dataclass(frozen=True)
class _Operation:
    """What is done with each source."""

    submit: Callable[..., j2k.Ticket]
    options: dict[str, Any]
    contents_of: Callable[[Any], IO[bytes]]  # Makes the output's bytes of a result.
    convert: Callable[[j2k.Container, str, dict[str, Any]], _Contents]  # Does it all for a container, given its output.


def _cannot(what: str, path: str, error: OSError) -> j2k.Error:
    return j2k.Error("io_error", f"cannot {what} {path}: {error.strerror}")


def _container_at(source: str, options: dict[str, Any]) -> j2k.Container | j2k.Error | None:
    """Gives None for a plain JPEG 2000 file, which goes in a batch with its neighbours."""
    with contextlib.suppress(j2k.Error):
        j2k.info(source, limits=options.get("limits"))
        return None
    try:
        return j2k.Container(source, options.get("limits") or {})
    except j2k.Error as error:
        return error


def _run_batch(
    operation: _Operation, recipe: str, pairs: _Pairs, backend: Backend, device: int | None, force: bool
) -> dict[str, _Outcome]:
    outcomes: dict[str, _Outcome] = {}
    left = []
    for source, output in pairs:
        try:
            origin = _output_files.origin_of(source, recipe)
            if not force and (noted := _output_files.read_note(output, origin)) is not None:
                outcomes[source] = "skipped", noted
            else:
                _output_files.check_replaceable(source, output, force)
                left.append((source, output, origin))
        except OSError as error:
            outcomes[source] = _cannot("read", source, error)
        except j2k.Error as error:
            outcomes[source] = error
    if not left:
        return outcomes

    context = j2k.default_context(backend, device)
    files = _output_files.Outputs(force)

    def deliver(source: str, output: str, origin: str, make: Callable[[], _Contents]) -> None:
        try:
            contents, warnings = make()
            with contents:
                outcomes[source] = files.put(output, contents, origin, warnings), warnings
        except OSError as error:
            outcomes[source] = _cannot("write", output, error)
        except j2k.Error as error:
            outcomes[source] = error.at(None)

    def contents_at(index: int) -> _Contents:
        if isinstance(results[index], j2k.Error):
            raise results[index]
        return operation.contents_of(results[index]), warnings[index]

    plain = []
    for source, output, origin in left:
        container = _container_at(source, operation.options)
        if isinstance(container, j2k.Error):
            outcomes[source] = container
        elif container is None:
            plain.append((source, output, origin))
        else:
            convert = functools.partial(operation.convert, container, output, operation.options | {"context": context})
            deliver(source, output, origin, convert)
    if plain:
        ticket = operation.submit([item[0] for item in plain], errors="return", context=context, **operation.options)
        warnings: dict[int, list[str]] = collections.defaultdict(list)
        for index, text in ticket.warnings():
            warnings[index].append(text)
        results = ticket.wait()
        for index, item in enumerate(plain):
            deliver(*item, functools.partial(contents_at, index))
    unflushed = files.flush()
    outcomes.update(
        {source: _cannot("write", output, unflushed[output]) for source, output in pairs if output in unflushed}
    )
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
    operation: _Operation,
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
    recipe = dask.base.tokenize(operation.submit.__name__, operation.options)
    sources, outputs = [source for source, _ in pairs], [output for _, output in pairs]

    # One worker looks at all the paths: the caller may not see them, and device numbers differ between machines.
    overwritten = submit(functools.partial(_output_files.find_overwritten_sources, sources, outputs)).result()
    outcomes: dict[str, _Outcome] = {
        source: j2k.Error("io_error", f"{output} is a source, and is not replaced")
        for source, output in pairs
        if output in overwritten
    }
    pairs = [pair for pair in pairs if pair[0] not in outcomes]

    def run_all(batches: list[_Pairs]) -> _Pairs:
        """Gives the pairs of the batches that Dask gave up on, because their workers kept dying."""
        running = {}
        for number, batch in enumerate(batches):
            device = devices[number % len(devices)] if devices else None
            running[submit(functools.partial(_run_batch, operation), recipe, batch, backend, device, force)] = batch
        lost = []
        try:
            for future in distributed.as_completed(list(running)):
                batch = running.pop(future)
                try:
                    outcomes.update(future.result())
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

    report = Report()
    for source in sources:
        if isinstance(outcome := outcomes[source], j2k.Error):
            report.failed[source] = outcome
            continue
        state, warnings = outcome
        (report.done if state == "done" else report.skipped).append(source)
        if warnings:
            report.warnings[source] = warnings
    submit(functools.partial(_output_files.remove_partials, outputs)).result()
    return report


def _npy_of(array: Any) -> IO[bytes]:
    np.save(contents := io.BytesIO(), array)
    return contents


def _decode_container(container: j2k.Container, output: str, options: dict[str, Any]) -> _Contents:
    ticket = container.submit_read(**{"frame": slice(None) if container.frames > 1 else 0, **options})
    warnings = list(dict.fromkeys(container.warnings + [text for _, text in ticket.warnings()]))
    return _npy_of(ticket.wait()), warnings


def _transcode_container(container: j2k.Container, output: str, options: dict[str, Any]) -> _Contents:
    options.pop("limits", None)  # The container was opened with them.
    with contextlib.ExitStack() as unless_done:
        contents = unless_done.enter_context(_output_files.scratch_near(output))
        warnings = container._transcode(contents, Call.take(options), options)
        unless_done.pop_all()
    return contents, warnings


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
    force: replaces outputs that exist. Without it, one that is done is skipped, one that is cut short is written again,
        and any other is left as it is and reported. A source is never replaced.

    A file's failure is reported. What no file could pass, such as a wrong option or a missing GPU, is raised.
    """
    operation = _Operation(j2k.submit_transcode, options, io.BytesIO, _transcode_container)
    return _run(operation, client, _pair(sources, outputs), batch_size, backend, devices, force)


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
    """As transcode, but decodes each source to a file for numpy.load, with the options of j2k.decode.

    A container gives its largest level, and if it has several frames, all of them stacked.
    """
    operation = _Operation(j2k.submit_decode, options, _npy_of, _decode_container)
    return _run(operation, client, _pair(sources, outputs), batch_size, backend, devices, force)
