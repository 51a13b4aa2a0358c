"""The private extension module; see python/src/module.cc."""

from collections.abc import Callable
from typing import Any, TypeAlias

from j2k._arrays import Placement

_Fields: TypeAlias = dict[str, Any]
_BatchOptions: TypeAlias = tuple[int, bool, bool | None]  # The stream, timings and allow_cpu.
_Form: TypeAlias = tuple[str, int, int, int]  # An array's dtype, height, width and channels.

version: str
option_names: tuple[list[str], ...]

class PixelFunction: ...

class Buffer:
    @property
    def address(self) -> int: ...
    def __buffer__(self, flags: int, /) -> memoryview: ...

class Context:
    def __init__(self, options: _Fields, /) -> None: ...
    @property
    def backend(self) -> str: ...
    @property
    def device(self) -> int | None: ...
    @property
    def device_name(self) -> str: ...
    def allocate_on_device(self, size: int, /) -> Buffer: ...
    def copy(self, to: int, source: int, size: int, /) -> None: ...
    def use_on_any_stream(self, buffer: Buffer, /) -> None: ...
    def wait_for_device(self) -> None: ...
    def compile(self, source: str, /) -> PixelFunction: ...
    def memory_usage(self) -> dict[str, dict[str, int]]: ...
    def trim(self) -> None: ...

class Container:
    def __init__(self, source: object, limits: _Fields, /) -> None: ...
    def info(self) -> _Fields: ...
    def image_info(self, level: int, frame: int, /) -> _Fields: ...
    def make_resident(self, context: Context, levels: list[int], frames: list[int], /) -> int: ...
    def describe(
        self, context: Context, row: object, options: _Fields, size: tuple[int, ...], /
    ) -> tuple[_Fields, _Form]: ...
    def transcode(
        self, context: Context, coder: str, write: Callable[[int, bytes], None], batch: _BatchOptions, /
    ) -> list[str]: ...

# What the classes below have in common. It exists only here.
class Flight:
    def poll(self) -> bool: ...
    def wait(self) -> tuple[list[Any], list[tuple[int, str, str]], list[tuple[int, str]], list[_Fields]]: ...

class Decoding(Flight):
    def __init__(
        self,
        context: Context,
        items: list[Any],
        options: _Fields,
        limits: _Fields,
        placements: list[Placement],
        on_device: bool,
        batch: _BatchOptions,
        /,
    ) -> None: ...

class Reading(Flight):
    def __init__(
        self,
        context: Context,
        container: Container,
        rows: object,
        options: _Fields,
        placements: list[Placement],
        on_device: bool,
        batch: _BatchOptions,
        /,
    ) -> None: ...

class Stacking(Flight):
    def __init__(
        self,
        context: Context,
        containers: list[Container],
        rows: object,
        options: _Fields,
        size: tuple[int, ...],
        placements: list[Placement],
        batch: _BatchOptions,
        /,
    ) -> None: ...

class Encoding(Flight):
    def __init__(
        self,
        context: Context,
        placements: list[Placement],
        pictures: list[_Fields],
        readers: list[Callable[..., Any] | None],
        options: _Fields,
        batch: _BatchOptions,
        /,
    ) -> None: ...

class Transcoding(Flight):
    def __init__(
        self,
        context: Context,
        files: list[Any],
        options: _Fields,
        limits: _Fields,
        batch: _BatchOptions,
        /,
    ) -> None: ...
    def unopened(self) -> list[int]: ...

def default_device(stream: int, /) -> int | None: ...
def info(source: object, limits: _Fields, /) -> _Fields: ...
def describe(source: object, options: _Fields, limits: _Fields, /) -> tuple[_Fields, _Form]: ...
def inspect_codestream(source: object, limits: _Fields, /) -> _Fields: ...
def inspect_backend(backend: str, /) -> _Fields: ...
def interpret_dicom_frame(
    file: bytes, said: tuple[int, int, int, int, int, str], /
) -> tuple[bool, str | None, int | None, str]: ...
def from_dlpack(
    capsule: object, writable: bool, /
) -> tuple[int, tuple[int, ...], tuple[int, ...], int, int, object] | None: ...
def to_dlpack(
    address: int,
    shape: tuple[int, ...],
    code: int,
    bits: int,
    device_type: int,
    device: int,
    owner: object,
    versioned: bool,
    copied: bool,
    /,
) -> Any: ...
