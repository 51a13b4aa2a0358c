"""Transcoding and decoding many files on a Dask cluster.

The workers must all see the files under the same paths. An output appears whole or not at all, so a run can be stopped
at any point, and a rerun does only what is left.
"""

from __future__ import annotations

import collections
import dataclasses
import functools
import io
import os
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, TypeAlias

import dask.base
import distributed
import numpy as np

import j2k
from j2k import _output_files
from j2k._options import Backend

__all__ = ["Report", "decode", "transcode"]

_Path: TypeAlias = str | os.PathLike[str]
_Pairs: TypeAlias = list[tuple[str, str]]  # Sources and their outputs.
_Outcome: TypeAlias = tuple[Literal["done", "skipped"], list[str]] | j2k.Error  # The list holds the file's warnings.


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
    contents_of: Callable[[Any], memoryview]  # Makes the output's bytes of a result.


def _cannot(what: str, path: str, error: OSError) -> j2k.Error:
    return j2k.Error("io_error", f"cannot {what} {path}: {error.strerror}")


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
    ticket = operation.submit([source for source, _, _ in left], errors="return", context=context, **operation.options)
    warnings = collections.defaultdict(list)
    for index, text in ticket.warnings():
        warnings[index].append(text)
    files = _output_files.Outputs(force)
    for index, ((source, output, origin), result) in enumerate(zip(left, ticket.wait(), strict=True)):
        if isinstance(result, j2k.Error):
            outcomes[source] = result.at(None)
            continue
        try:
            outcomes[source] = (
                files.put(output, operation.contents_of(result), origin, warnings[index]),
                warnings[index],
            )
        except OSError as error:
            outcomes[source] = _cannot("write", output, error)
        except j2k.Error as error:
            outcomes[source] = error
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


def _npy_of(array: Any) -> memoryview:
    np.save(contents := io.BytesIO(), array)
    return contents.getbuffer()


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
    operation = _Operation(j2k.submit_transcode, options, memoryview)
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
    """As transcode, but decodes each source to a file for numpy.load, with the options of j2k.decode."""
    operation = _Operation(j2k.submit_decode, options, _npy_of)
    return _run(operation, client, _pair(sources, outputs), batch_size, backend, devices, force)
