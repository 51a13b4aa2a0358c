"""Arrays on a GPU, with no other library: these also run on the stand-in driver."""

from __future__ import annotations

import gc
from typing import Any

import numpy as np
import pytest
from pictures import files_of, noise, same

import j2k
from j2k import _cuda

pytestmark = pytest.mark.usefixtures("cuda")

PIXELS = noise(3, 9, 14, 3)
FILES = files_of(PIXELS)


class InterfaceOnly:
    """As Numba's arrays are."""

    def __init__(self, array: j2k.DeviceArray, **changes: Any) -> None:
        self.array = array
        self.__cuda_array_interface__ = array.__cuda_array_interface__ | changes


class OldDlpack:
    """A producer from before DLPack had versions."""

    def __init__(self, array: j2k.DeviceArray) -> None:
        self.array = array
        self.streams: list[int] = []
        self.__dlpack_device__ = array.__dlpack_device__

    def __dlpack__(self, stream: int) -> Any:
        self.streams.append(stream)
        return self.array.__dlpack__(stream=stream)


@pytest.fixture
def waits(monkeypatch: pytest.MonkeyPatch) -> list[int]:
    """The times that the whole device has been waited for."""
    gc.collect()
    calls: list[int] = []
    real = _cuda.synchronize

    def counted(device: int) -> None:
        calls.append(device)
        real(device)

    monkeypatch.setattr(_cuda, "synchronize", counted)
    return calls


def test_pixels_stay_on_the_device() -> None:
    ticket = j2k.submit_decode(FILES, device="cuda")
    assert ticket.report().bytes_read_back < j2k.submit_decode(FILES, backend="cuda").report().bytes_read_back - 1000
    array = ticket.wait()[1]
    assert (array.shape, array.dtype, array.device) == ((9, 14, 3), "uint8", f"cuda:{_cuda.default_device()}")
    same(array.numpy(), PIXELS[1])
    with pytest.raises(TypeError, match="numpy"):
        np.asarray(array)


def test_a_stack_is_one_array() -> None:
    stack = j2k.decode(FILES, device="cuda", stack=True, layout="planar")
    same(stack.numpy(), PIXELS.transpose(0, 3, 1, 2))
    same(stack[-1][1].numpy(), PIXELS[2, ..., 1])
    assert len(list(stack)) == 3
    assert j2k.encode(stack, stack=True, layout="planar") == FILES


@pytest.mark.parametrize("wrap", [lambda array: array, InterfaceOnly, OldDlpack])
def test_each_protocol_is_written_and_read(wrap: Any) -> None:
    stack = j2k.decode(FILES, device="cuda", stack=True)
    j2k.decode(FILES[::-1], out=wrap(stack))
    same(stack.numpy(), PIXELS[::-1])
    assert j2k.encode([wrap(stack[0]), PIXELS[0]]) == [FILES[2], FILES[0]]


def test_producers_are_ordered_before_the_batch(waits: list[int]) -> None:
    array = j2k.decode(FILES[0], device="cuda")
    j2k.encode(producer := OldDlpack(array))
    j2k.encode(InterfaceOnly(array, stream=1))
    assert (producer.streams, waits) == ([1], [])
    j2k.encode(InterfaceOnly(array, stream=2))
    assert len(waits) == 1


def test_memory_lasts_as_long_as_a_capsule_and_the_work_on_it(waits: list[int]) -> None:
    context = j2k.Context(backend="cuda")
    j2k.decode(FILES, device="cuda", context=context)
    assert not waits
    capsule = j2k.decode(FILES, device="cuda", context=context)[0].__dlpack__()
    context.trim()
    assert context.memory_usage()["device"]["current"] > 0
    del capsule
    context.trim()
    assert (context.memory_usage()["device"]["current"], len(waits)) == (0, 1)


def test_wrong_arrays_and_devices_are_refused() -> None:
    array = j2k.decode(FILES[0], device="cuda")
    address = array.__cuda_array_interface__["data"][0]
    with pytest.raises(j2k.Error, match="read-only"):
        j2k.decode(FILES[0], out=InterfaceOnly(array, data=(address, True)))
    with pytest.raises(j2k.Error, match="device memory"):
        j2k.encode(InterfaceOnly(array, data=(PIXELS.ctypes.data, False)))
    with pytest.raises(j2k.Error, match="CPU backend"):
        j2k.encode(array, backend="cpu")
    with pytest.raises(ValueError, match="not on the device"):
        j2k.decode(FILES[0], device="cuda", out=PIXELS[0].copy())
    with pytest.raises(j2k.Error) as raised:
        j2k.decode(FILES[0], device="cuda:99")
    assert raised.value.code == "no_device"


def test_a_gpu_has_one_default_context() -> None:
    assert j2k.default_context() is j2k.default_context("cuda") is j2k.default_context(device=_cuda.default_device())
