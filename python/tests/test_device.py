"""Arrays on a GPU, with no other library: these also run on the stand-in driver."""

from __future__ import annotations

import concurrent.futures
import ctypes
import os
import pathlib
import subprocess
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
import pytest
from driver import Driver
from pictures import Array, files_of, noise, same

import j2k
from j2k import _core, _cuda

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
def driver() -> Iterator[Driver]:
    with Driver(j2k.default_context("cuda").device or 0) as opened:
        yield opened


def exported(array: j2k.DeviceArray, **options: Any) -> tuple[int, object]:
    """The address that another library gets by DLPack, and what keeps it valid."""
    found = _core.from_dlpack(array.__dlpack__(**options), False)
    assert found is not None
    return found[0], found[-1]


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


def test_a_producer_is_told_the_batchs_stream() -> None:
    j2k.encode(producer := OldDlpack(j2k.decode(FILES[0], device="cuda")))
    assert producer.streams == [1]


def test_memory_lasts_as_long_as_a_capsule() -> None:
    context = j2k.Context(backend="cuda")
    capsule = j2k.decode(FILES, device="cuda", context=context)[0].__dlpack__()
    context.trim()
    assert context.memory_usage()["device"]["current"] > 0
    del capsule
    context.trim()
    assert context.memory_usage()["device"]["current"] == 0


@pytest.mark.parametrize("read", ["numpy", "encode", "interface", "copy"])
def test_another_librarys_edit_is_seen(driver: Driver, read: str) -> None:
    array, side = j2k.decode(FILES[0], device="cuda"), driver.stream()
    driver.fill(exported(array)[0], 5, array.nbytes, side)
    if read == "numpy":
        pixels = array.numpy()
    elif read == "copy":
        address, _copy = exported(array, copy=True)
        pixels = driver.fetch(address, array.nbytes, driver.stream()).reshape(array.shape)
    else:
        pixels = j2k.decode(j2k.encode(array if read == "encode" else InterfaceOnly(array, stream=side)))
    same(pixels, np.full_like(PIXELS[0], 5))


@pytest.mark.parametrize("read", ["numpy", "encode", "interface", "dlpack"])
def test_a_ticket_writes_before_its_array_is_read(driver: Driver, read: str) -> None:
    array, other = j2k.decode(FILES[0], device="cuda"), driver.stream()
    ticket = j2k.submit_decode(FILES[1], out=array, stream=driver.stream())
    if read == "numpy":
        pixels = array.numpy()
    elif read == "encode":
        pixels = j2k.decode(j2k.encode(array, stream=other))
    else:
        address = exported(array, stream=other)[0] if read == "dlpack" else array.__cuda_array_interface__["data"][0]
        pixels = driver.fetch(address, array.nbytes, other).reshape(array.shape)
    same(pixels, PIXELS[1])
    assert ticket.wait() is array


def test_a_dropped_export_is_not_reused_under_its_work(driver: Driver) -> None:
    context, side = j2k.Context(backend="cuda"), driver.stream()
    address, capsule = exported(j2k.decode(FILES[0], device="cuda", context=context))
    driver.fill(address, 5, PIXELS[0].size, side)
    del capsule
    later = j2k.decode(FILES, device="cuda", context=context)
    driver.call("cuStreamSynchronize", ctypes.c_void_p(side))
    same(np.stack([array.numpy() for array in later]), PIXELS)


@pytest.mark.parametrize("mode", [0, 1], ids=["global", "thread_local"])
def test_a_capture_survives_a_loader_thread(driver: Driver, mode: int) -> None:
    side = driver.stream()

    def load() -> Array:
        array = j2k.decode(FILES[0], device="cuda", stream=side)
        held = [exported(array, stream=side)]
        ticket = j2k.submit_decode(FILES[1], out=array, stream=side)
        held.append(exported(array, stream=side))
        file = j2k.encode(ticket.wait(), stream=side)
        del array, ticket, held
        j2k.default_context("cuda").trim()
        return np.asarray(j2k.decode(file, backend="cpu"))

    with driver.capturing(mode), concurrent.futures.ThreadPoolExecutor(1) as pool:
        same(pool.submit(load).result(), PIXELS[1])


def test_a_capturing_stream_is_refused(driver: Driver) -> None:
    array = j2k.decode(FILES[0], device="cuda")
    with driver.capturing(1) as stream:
        with pytest.raises(j2k.Error, match="captur"):
            j2k.submit_decode(FILES[1], out=array, stream=stream)
        with pytest.raises(j2k.Error, match="captur"):
            j2k.encode(InterfaceOnly(array, stream=stream))
    same(array.numpy(), PIXELS[0])


def test_an_export_is_aligned_and_copied_only_if_it_must_be(driver: Driver) -> None:
    stack = j2k.decode(FILES, device="cuda", stack=True)
    start = stack.__cuda_array_interface__["data"][0]
    assert exported(stack[0])[0] == start
    assert exported(stack[1], copy=False)[0] == start + PIXELS[0].size
    for item, options in (1, {}), (0, {"copy": True}):
        address, _copy = exported(stack[item], **options)
        assert address % 256 == 0
        assert not start <= address < start + stack.nbytes
        same(driver.fetch(address, PIXELS[0].size, driver.stream()), PIXELS[item].ravel())
        assert _core.from_dlpack(stack[item].__dlpack__(max_version=(1, 0), **options), True) is None


def test_an_export_to_the_host_is_a_copy() -> None:
    if np.lib.NumpyVersion(np.__version__) < "2.1.0":
        pytest.skip("NumPy asks for a device from version 2.1")
    array: Any = j2k.decode(FILES[0], device="cuda")
    same(np.from_dlpack(array, device="cpu"), PIXELS[0])
    for options in {"dl_device": (1, 0), "copy": False}, {"dl_device": (2, 99)}:
        with pytest.raises(BufferError):
            array.__dlpack__(**options)


def test_managed_memory_is_written(driver: Driver) -> None:
    address = ctypes.c_uint64()
    driver.call("cuMemAllocManaged", ctypes.byref(address), ctypes.c_size_t(PIXELS[0].size), 1)

    class Managed:
        def __dlpack_device__(self) -> tuple[int, int]:
            return 13, 0

        def __dlpack__(self, **_: object) -> Any:
            return _core.to_dlpack(address.value, PIXELS[0].shape, 1, 8, 13, 0, self, True, False)

    j2k.decode(FILES[0], out=Managed())
    same(driver.fetch(address.value, PIXELS[0].size, driver.stream()), PIXELS[0].ravel())
    driver.call("cuMemFree_v2", address)


def test_the_gpu_is_the_streams_or_the_current_one() -> None:
    program = """
import sys, j2k
from driver import Driver
from driver import Driver
from pictures import Array, files_of, noise
if Driver.count() < 2:
    sys.exit(77)
(file,) = files_of([noise(4, 4)])
with Driver(1) as second:
    stream = second.stream()
    array = j2k.decode(file, device="cuda")
    print(array.device, j2k.default_context().device, j2k.Context(backend="cuda").device)
    with Driver(0):
        print(j2k.decode(file, device="cuda").device, j2k.decode(file, device="cuda", stream=stream).device)
        interface = type("Interface", (), {"__cuda_array_interface__": array.__cuda_array_interface__})
        print(j2k.encode(interface()) == file)
"""
    settings = {name: value for name, value in os.environ.items() if name != "J2K_DEVICE"}
    done = subprocess.run(
        [sys.executable, "-c", program],
        cwd=pathlib.Path(__file__).parent,
        env=settings | {"J2K_STANDIN_DEVICES": "2"},
        capture_output=True,
        text=True,
    )
    if done.returncode == 77:
        pytest.skip("it needs two GPUs")
    assert done.stdout.split() == ["cuda:1", "1", "1", "cuda:0", "cuda:1", "True"], done.stderr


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
