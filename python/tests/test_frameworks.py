"""PyTorch, CuPy and JAX on a real GPU. Streams are kept busy, so that a missing wait gives wrong pixels."""

from __future__ import annotations

import os
from typing import Any

import numpy as np
import pytest
from pictures import files_of, noise, same

import j2k

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
pytestmark = pytest.mark.usefixtures("cuda")

PIXELS = noise(4, 64, 48, 3)
FILES = files_of(PIXELS)
BUSY_CYCLES = 200_000_000


@pytest.fixture
def torch() -> Any:
    module = pytest.importorskip("torch")
    if not module.cuda.is_available():
        pytest.skip("PyTorch finds no GPU")
    return module


def address(array: j2k.DeviceArray) -> int:
    return int(array.__cuda_array_interface__["data"][0])


def test_torch_takes_the_pixels_with_no_copy(torch: Any) -> None:
    array = j2k.decode(FILES, device=torch.device("cuda"), stack=True)
    for tensor in torch.from_dlpack(array), torch.as_tensor(array, device="cuda"):
        assert tensor.data_ptr() == address(array)
        same(tensor.cpu().numpy(), PIXELS)
    halves = torch.from_dlpack(j2k.decode(FILES[0], device="cuda", dtype=torch.bfloat16))
    same(halves.byte().cpu().numpy(), PIXELS[0])


@pytest.mark.parametrize("named", [True, False])
def test_torch_work_before_the_call_comes_first(torch: Any, named: bool) -> None:
    stream = torch.cuda.Stream()
    with torch.cuda.stream(stream):
        out = torch.zeros(PIXELS.shape, dtype=torch.uint8, device="cuda")
        j2k.encode(j2k.decode(FILES, out=out), stack=True)  # Warms the pools, whose growth may wait.
        torch.cuda._sleep(BUSY_CYCLES)
        out.fill_(7)
        j2k.decode(FILES, out=out, stream=stream if named else None)
        same(out.cpu().numpy(), PIXELS)
        torch.cuda._sleep(BUSY_CYCLES)
        out.bitwise_not_()
        assert j2k.encode(out, stack=True, stream=stream if named else None) == files_of(~PIXELS)


def test_torch_work_after_submitting_sees_the_pixels(torch: Any) -> None:
    stream = torch.cuda.Stream()
    with torch.cuda.stream(stream):
        out = torch.zeros((4, 3, 64, 48), device="cuda").to(memory_format=torch.channels_last)
        ticket = j2k.submit_decode(FILES, out=out, layout="planar", scale=0.5, stream=stream)
        doubled = out * 2
        ticket.wait()
        same(doubled.byte().cpu().numpy(), PIXELS.transpose(0, 3, 1, 2))


def test_a_dropped_tensor_is_not_reused_under_its_work(torch: Any) -> None:
    with torch.cuda.stream(torch.cuda.Stream()):
        copy = torch.empty(PIXELS.shape[1:], dtype=torch.uint8, device="cuda")
        tensor = torch.from_dlpack(j2k.decode(FILES[0], device="cuda"))
        torch.cuda._sleep(BUSY_CYCLES)
        copy.copy_(tensor)
        del tensor
        j2k.decode(FILES[1], device="cuda")
        same(copy.cpu().numpy(), PIXELS[0])


def test_torch_on_the_host(torch: Any) -> None:
    for pinned in False, True:
        out = torch.zeros(PIXELS.shape, dtype=torch.uint8, pin_memory=pinned)
        same(j2k.decode(FILES, out=out).numpy(), PIXELS)
        assert j2k.encode(out, stack=True) == FILES


def test_a_pixel_function() -> None:
    source = """
        struct Parameters { float top; };
        __device__ float4 Pixel(float4 in, const Parameters& p) { return make_float4(p.top - in.x, in.y, in.z, 0); }
    """
    pytest.importorskip("torch", reason="it needs a real GPU, and PyTorch is the sign of one")
    function = j2k.default_context("cuda").compile(source)
    pixels = j2k.decode(FILES[0], function=function, parameters=np.float32(255).tobytes(), backend="cuda")
    same(pixels, np.dstack([255 - PIXELS[0, ..., 0], PIXELS[0, ..., 1:]]))


def test_cupy() -> None:
    cupy = pytest.importorskip("cupy")
    array = j2k.decode(FILES, device="cuda", stack=True)
    for taken in cupy.asarray(array), cupy.from_dlpack(array):
        assert taken.data.ptr == address(array)
        same(taken.get(), PIXELS)
    with cupy.cuda.Stream(non_blocking=True) as stream:
        out = cupy.empty(PIXELS.shape, np.uint8)
        same(j2k.decode(FILES, out=out, stream=stream).get(), PIXELS)
        assert j2k.encode(out[1, 2:9, 3:11]) == files_of([PIXELS[1, 2:9, 3:11]])[0]


def test_jax() -> None:
    jax = pytest.importorskip("jax")
    array = j2k.decode(FILES, device="cuda", stack=True)
    taken = jax.dlpack.from_dlpack(array)
    assert taken.unsafe_buffer_pointer() == address(array)
    same(np.asarray(taken), PIXELS)
    assert j2k.encode(255 - taken, stack=True) == files_of(~PIXELS)
    with pytest.raises(j2k.Error, match="immutable"):
        j2k.decode(FILES, out=taken)
    odd = j2k.decode(FILES, device="cuda", stack=True, region=(0, 0, 5, 3))[1]
    same(np.asarray(jax.dlpack.from_dlpack(odd) + 0), PIXELS[1, :3, :5])
