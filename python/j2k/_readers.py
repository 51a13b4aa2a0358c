"""Files that are read by ranges through Python: file objects and URLs. python/src/reader.h has the other half."""

from __future__ import annotations

import io
import os
import re
import stat
import threading
import weakref
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from j2k._errors import Error

_URL = re.compile(r"([a-z][a-z0-9+.-]*::)*[a-z][a-z0-9+.-]+://", re.IGNORECASE)

# A file object has one position, so all of its readers share a lock. Each keeps its file, and so that id, alive.
_locks: weakref.WeakValueDictionary[int, threading.Lock] = weakref.WeakValueDictionary()
_locks_lock = threading.Lock()


def _cannot_read(error: Exception) -> str:
    return f"cannot read the file: {type(error).__name__}: {error}".encode(errors="replace").decode()


def _fill(read: Callable[[int, int], bytes], offset: int, length: int) -> bytes:
    """Calls read(count, offset), which may give fewer bytes than the file has, until it gives none."""
    parts = []
    while length > 0 and (part := read(length, offset)):
        parts.append(part)
        offset, length = offset + len(part), length - len(part)
    return b"".join(parts)


class Reader:
    """A file of `size` bytes. The library calls fetch from any of its threads."""

    size: int
    is_remote = True  # The library then makes fewer reads, of more bytes.

    def fetch(self, ranges: list[tuple[int, int]]) -> Sequence[bytes] | bytes:
        """Gives the bytes of each (offset, length), whose lengths the caller checks; or a failure's message."""
        try:
            return self._read(ranges)
        except Exception as error:
            return _cannot_read(error).encode()

    def _read(self, ranges: list[tuple[int, int]]) -> list[bytes]:
        raise NotImplementedError


class _FileReader(Reader):
    """All of a seekable file, whose position it leaves as it was."""

    def __init__(self, file: Any) -> None:
        self._file = file
        with _locks_lock:
            self._lock = _locks.setdefault(id(file), threading.Lock())
        with self._lock:
            position = file.tell()
            file.seek(0, io.SEEK_END)
            self.size = int(file.tell())
            file.seek(position)

    def _read(self, ranges: list[tuple[int, int]]) -> list[bytes]:
        with self._lock:
            position = self._file.tell()
            try:
                return [_fill(self._read_at, *span) for span in ranges]
            finally:
                self._file.seek(position)

    def _read_at(self, count: int, offset: int) -> Any:
        self._file.seek(offset)
        return self._file.read(count)


class _DiskReader(Reader):
    """A file on a disk. It is read with no position, which forked processes would share."""

    is_remote = False

    def __init__(self, file: Any) -> None:
        self._file = file
        self.size = os.fstat(file.fileno()).st_size

    def _read(self, ranges: list[tuple[int, int]]) -> list[bytes]:
        descriptor = self._file.fileno()
        return [_fill(lambda count, at: os.pread(descriptor, count, at), *span) for span in ranges]


class _UrlReader(Reader):
    def __init__(self, filesystem: Any, path: str) -> None:
        self._filesystem, self._path = filesystem, path
        size = filesystem.size(path)
        if size is None:
            raise OSError("the server does not tell the file's size")
        self.size = int(size)

    def _read(self, ranges: list[tuple[int, int]]) -> list[bytes]:
        starts, ends = [offset for offset, _ in ranges], [offset + length for offset, length in ranges]
        parts = list(self._filesystem.cat_ranges([self._path] * len(ranges), starts, ends))
        for part, (_, length) in zip(parts, ranges, strict=True):
            if isinstance(part, BaseException):  # fsspec gives a failure in its range's place.
                raise part
            if len(part) == self.size != length:
                raise OSError("the server sends the whole file when it is asked for a range")
        return parts


def of_file(file: Any) -> Reader | bytes | Error:
    """What the library reads in place of a file object. One that cannot seek, such as a pipe, is read to its end."""
    if isinstance(file, Reader):
        return file
    if isinstance(file, io.TextIOBase):
        return Error("invalid_argument", "a file object must be opened in binary mode")
    try:
        raw = file.raw if type(file) is io.BufferedReader else file
        if type(raw) is io.FileIO and stat.S_ISREG(os.fstat(raw.fileno()).st_mode):
            return _DiskReader(file)
        seekable = file.seekable() if hasattr(file, "seekable") else hasattr(file, "seek")
        return _FileReader(file) if seekable else bytes(file.read())
    except Exception as error:
        return Error("io_error", _cannot_read(error))


def is_url(source: object) -> bool:
    return isinstance(source, str) and _URL.match(source) is not None


def of_url(url: str, storage_options: Mapping[str, Any]) -> Reader:
    try:
        import fsspec
    except ImportError as error:
        raise ImportError("opening a URL needs fsspec: pip install 'j2k[remote]'") from error
    filesystem, path = fsspec.core.url_to_fs(url, **storage_options)
    try:
        return _UrlReader(filesystem, path)
    except ImportError:
        raise
    except Exception as error:
        raise Error("io_error", _cannot_read(error)) from error


def repeatable(source: Any) -> Any:
    """The source in a form that can be opened many times, which a pipe cannot."""
    if isinstance(source, bytes | str | os.PathLike) or not hasattr(source, "read") or _is_buffer(source):
        return source
    opened = of_file(source)
    return source if isinstance(opened, Error) else opened


def _is_buffer(source: Any) -> bool:
    try:
        memoryview(source).release()
    except (TypeError, ValueError):
        return False
    return True
