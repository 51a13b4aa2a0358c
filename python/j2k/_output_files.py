"""The files that j2k.dask writes. They follow the rule of j2k-cli.

An output appears whole and durable, keeps the access of what it replaces, and never replaces an input. A file that lies
where an output goes is done if it has the very bytes that this run would write. To spare a rerun that work, each output
carries a note of its origin in an extended attribute, which holds while neither the source nor the output has changed.
"""

from __future__ import annotations

import collections
import contextlib
import errno
import hashlib
import json
import os
import shutil
import stat
import tempfile
import uuid
from collections.abc import Iterable
from typing import IO, Literal

from j2k._errors import Error

_PARTIAL = ".j2k-partial"
_ORIGIN = "user.j2k.dask.origin"
_BYTES_AT_ONCE = 1 << 20


def _identity(path: str) -> tuple[int, int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_dev, status.st_ino


def find_overwritten_sources(sources: list[str], outputs: list[str]) -> set[str]:
    """Gives the outputs that are sources under other names. Two outputs that lead to one place raise ValueError."""
    places: dict[str, str] = {}
    for output in outputs:
        if (earlier := places.setdefault(os.path.realpath(output), output)) != output:
            raise ValueError(f"the outputs {earlier} and {output} are the same file")
    identities = set(map(_identity, sources)) - {None}
    return {output for output in outputs if _identity(output) in identities}


def origin_of(source: str, recipe: str) -> str:
    """Names the present state of the source, and what is done with it. Take it before the source is read."""
    status = os.stat(source)
    # A program can set a file's time of modification, but not its time of change.
    return f"{recipe} {status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def _key(origin: str, output: os.stat_result) -> str:
    return f"{origin} {output.st_size} {output.st_mtime_ns}"


def _leave_note(descriptor: int, origin: str, warnings: list[str]) -> None:
    with contextlib.suppress(OSError):  # Without the note, a rerun compares the bytes.
        os.setxattr(descriptor, _ORIGIN, json.dumps({_key(origin, os.fstat(descriptor)): warnings}).encode())


def read_note(output: str, origin: str) -> list[str] | None:
    """Gives the warnings of the run that wrote the output, or None unless its note shows that it is done."""
    try:
        return [str(text) for text in json.loads(os.getxattr(output, _ORIGIN))[_key(origin, os.stat(output))]]
    except (OSError, ValueError, LookupError, TypeError):
        return None


def _refusal(output: str, why: str) -> Error:
    return Error("io_error", f"{output} already exists, and {why}; force=True replaces it")


def check_replaceable(source: str, output: str, force: bool) -> None:
    """Raises Error for what lies in the output's way, as far as that can be told before the output is made."""
    if not os.path.lexists(output):
        return
    if not os.path.isfile(output):
        raise Error("io_error", f"{output} exists and is not a plain file")
    if not force and os.stat(output).st_mtime_ns < os.stat(source).st_mtime_ns:
        raise _refusal(output, "is older than its source")


def _is_done(output: str, contents: IO[bytes], origin: str, warnings: list[str]) -> bool:
    """Gives False if the output is absent or cut short, so that nothing is lost by writing it. Others raise Error."""
    with contextlib.suppress(FileNotFoundError), open(output, "rb") as file:
        contents.seek(0)
        while part := file.read(_BYTES_AT_ONCE):
            if part != contents.read(len(part)):
                raise _refusal(output, "is not what its source gives with these options")
        if not contents.read(1):
            _leave_note(file.fileno(), origin, warnings)
            return True
    return False


def _copy_attributes(old: str, descriptor: int) -> None:
    """Access control lists, in "system.", must be kept. Labels and users' notes are kept where that is allowed."""
    names = []
    with contextlib.suppress(OSError):
        names = os.listxattr(old)
        os.removexattr(descriptor, "system.posix_acl_access")  # The new file may have inherited one from its folder.
    for name in names:
        try:
            if name.startswith(("system.", "user.")) or name == "security.selinux":
                os.setxattr(descriptor, name, os.getxattr(old, name))
        except OSError as error:
            if name.startswith("system.") and error.errno not in (errno.ENODATA, errno.ENOTSUP):
                raise


def _copy_access(old: str, descriptor: int) -> None:
    was = os.stat(old)
    with contextlib.suppress(OSError):
        os.fchown(descriptor, -1, was.st_gid)
    _copy_attributes(old, descriptor)
    now, mode = os.fstat(descriptor), was.st_mode & 0o777
    if now.st_gid != was.st_gid:
        # A change of group moves users between the group and the others, so each class keeps only what both had.
        shared = mode >> 3 & mode & stat.S_IRWXO
        mode = mode & stat.S_IRWXU | shared << 3 | shared
    if stat.S_IMODE(now.st_mode) != mode:
        os.fchmod(descriptor, mode)
    with contextlib.suppress(OSError):
        os.fchown(descriptor, was.st_uid, -1)


def _partial_stem(name: str) -> str:
    return "." + hashlib.sha256(os.fsencode(name)).hexdigest()[:16]


def scratch_near(output: str) -> IO[bytes]:
    """A file with no name, for contents that may not fit in memory, on the disk where the output goes."""
    folder = os.path.dirname(os.path.realpath(output))
    while not os.path.isdir(folder):
        folder = os.path.dirname(folder)
    return tempfile.TemporaryFile(dir=folder)


class Outputs:
    """Writes the outputs of a batch. Their names are durable once flush() has returned."""

    def __init__(self, force: bool) -> None:
        self._force = force
        self._changed: dict[str, list[str]] = collections.defaultdict(list)  # The outputs that need each folder.

    def put(self, output: str, contents: IO[bytes], origin: str, warnings: list[str]) -> Literal["done", "skipped"]:
        """Raises Error or OSError if the output cannot or may not be written."""
        if not self._force and _is_done(output, contents, origin, warnings):
            return "skipped"
        target = os.path.realpath(output)
        folder, name = os.path.split(target)
        self._make_folder(folder, output)
        replaces = os.path.exists(target)
        # A worker that Dask has given up on may still be writing the same output.
        partial = os.path.join(folder, f"{_partial_stem(name)}-{uuid.uuid4().hex}{_PARTIAL}")
        try:
            # A replacement is private until it gets the access of the old file.
            with open(
                os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600 if replaces else 0o666), "wb"
            ) as file:
                contents.seek(0)
                shutil.copyfileobj(contents, file, _BYTES_AT_ONCE)
                file.flush()
                if replaces:
                    _copy_access(target, file.fileno())
                os.fsync(file.fileno())
                _leave_note(file.fileno(), origin, warnings)
            os.replace(partial, target)
        except BaseException:
            with contextlib.suppress(OSError):
                os.remove(partial)
            raise
        return "done"

    def flush(self) -> dict[str, OSError]:
        """Flushes the folders that have got new names, and gives the outputs for which that failed."""
        failures = {}
        for folder, outputs in self._changed.items():
            try:
                descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
                try:
                    os.fsync(descriptor)
                finally:
                    os.close(descriptor)
            except OSError as error:
                # Some file systems have nothing to flush, and a folder that may not be read cannot be.
                if error.errno not in (errno.EINVAL, errno.ENOTSUP, errno.EACCES):
                    failures.update(dict.fromkeys(outputs, error))
        return failures

    def _make_folder(self, folder: str, output: str) -> None:
        if not os.path.isdir(folder):
            self._make_folder(os.path.dirname(folder), output)
            os.makedirs(folder, exist_ok=True)
        self._changed[folder].append(output)


def remove_partials(outputs: Iterable[str]) -> None:
    """Removes what killed workers left of these outputs, and of no others."""
    stems = collections.defaultdict(set)
    for folder, name in map(os.path.split, map(os.path.realpath, outputs)):
        stems[folder].add(_partial_stem(name))
    for folder in stems:
        with contextlib.suppress(OSError):
            for name in os.listdir(folder):
                if name.endswith(_PARTIAL) and name.partition("-")[0] in stems[folder]:
                    os.remove(os.path.join(folder, name))
