"""Sharing memory with NumPy, PyTorch, JAX and CuPy."""

import array
import ctypes
import gc
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import array_api_frame as xp
from array_api_frame._base.dtypes import STANDARD
from array_api_frame._core import capsules

SIZES = pytest.mark.parametrize("size", [12, 120_000])


@pytest.fixture
def shareable(device):
    if device.kind == "wgpu":
        pytest.skip("WGPU memory cannot be shared")
    return device


@pytest.fixture
def torch(shareable):
    return pytest.importorskip("torch")


@pytest.fixture
def cupy(device):
    if device.kind != "cuda":
        pytest.skip("CuPy's arrays are on CUDA")
    return pytest.importorskip("cupy")


class Producer:
    def __init__(self, capsule):
        self.capsule = capsule

    def __dlpack_device__(self):
        return (1, 0)

    def __dlpack__(self, stream=None):
        return self.capsule


@SIZES
@pytest.mark.parametrize("dtype", [*STANDARD, xp.float16], ids=str)
def test_numpy_round_trips_share_memory(dtype, size):
    host = np.ones((size // 4, 4), dtype).T[::-1, 1:]
    for back in (np.asarray(xp.asarray(host, device="cpu")), np.from_dlpack(xp.from_dlpack(host))):
        assert back.__array_interface__ == host.__array_interface__


@SIZES
def test_numpy_gets_a_view_of_the_cpu_and_a_read_only_copy_of_a_gpu(device, size):
    x = xp.zeros(size)
    if device.kind == "cpu":
        np.asarray(x)[3] = 1
        assert float(x[3]) == 1
    else:
        with pytest.raises(ValueError, match="read-only"):
            np.asarray(x)[3] = 1
        with pytest.raises(ValueError, match="without a copy"):
            np.asarray(x, copy=False)
    np.array(x)[4] = 1
    assert float(x[4]) == 0


@SIZES
def test_copy_is_honoured_in_both_directions(device, size):
    host = np.zeros(size, "float32")
    x = xp.from_dlpack(host, copy=True, device=device)
    host[:] = 1
    np.from_dlpack(x, device="cpu", copy=True)[:] = 2
    assert not xp.any(x)
    if device.kind != "cpu":
        with pytest.raises(BufferError, match="without a copy"):
            np.from_dlpack(x, device="cpu", copy=False)
        with pytest.raises(ValueError, match="copy=False"):
            xp.from_dlpack(host, device=device, copy=False)


def test_wgpu_memory_is_refused_by_name(device):
    x = xp.ones(3)
    if device.kind == "wgpu":
        with pytest.raises(BufferError, match="cannot share"):
            x.__dlpack__()
    with pytest.raises(BufferError, match="DLPack device"):
        x.__dlpack__(dl_device=(10, 0))


def test_a_byte_offset_in_a_legacy_capsule():
    capsule = np.arange(5)[:3].__dlpack__()
    tensor = capsules._pointer(capsule, b"dltensor")
    ctypes.c_uint64.from_address(tensor + 40).value = 16
    assert_array_equal(xp.from_dlpack(Producer(capsule)), [2, 3, 4])
    with pytest.raises(BufferError, match="unused"):
        xp.from_dlpack(Producer(capsule))


@SIZES
def test_unaligned_memory_is_shared(size):
    host = np.zeros(8 * size + 1, "uint8")[1:].view("float64")
    x = xp.asarray(host, device="cpu", copy=False)
    x += 2
    assert (float(xp.sum(xp.exp(x - 2))), host[-1]) == (size, 2)


@SIZES
def test_odd_strides_and_byte_orders_are_copied(device, size):
    packed = np.ones(size, [("pad", "u1"), ("value", "f4")])["value"]
    for host in (packed, np.ones(size, ">f4")):
        assert float(xp.sum(xp.asarray(host))) == size
        with pytest.raises(ValueError, match="copy=False"):
            xp.asarray(host, copy=False)


@SIZES
def test_the_buffer_protocol_is_shared(size):
    numbers = array.array("f", [1] * size)
    x = xp.asarray(numbers, device="cpu", copy=False)
    doubled = x * 2
    numbers[0] = 7
    assert (float(x[0]), float(doubled[0])) == (7, 2)


@SIZES
def test_two_imports_of_one_memory_overlap_safely(size):
    host = np.arange(size)
    xp.asarray(host[1:], device="cpu")[...] = xp.asarray(host[:-1], device="cpu")
    assert_array_equal(host[1:], np.arange(size - 1))


@SIZES
@pytest.mark.parametrize("name", ["bool", "int16", "float16", "bfloat16", "float32", "complex64"])
def test_torch_round_trips_share_memory(torch, shareable, name, size):
    tensor = torch.zeros(size // 4, 4, dtype=getattr(torch, name), device=str(shareable)).T[1:]
    x = xp.asarray(tensor)
    assert (x.dtype, x.device) == (getattr(xp, name), shareable)
    x[1, 2] = 1
    back = torch.from_dlpack(x)
    assert (back.data_ptr(), back.stride()) == (tensor.data_ptr(), tensor.stride())
    assert complex(tensor[1, 2]) == 1


@pytest.mark.parametrize("name", ["int8", "int16", "float32", "float64"])
def test_writes_to_borrowed_memory_spare_what_lies_around_it(torch, shareable, compiled, name):
    for start, stop in [(0, 73), (64, 137), (3, 76), (0, 70_001), (5, 6)]:
        tensor = torch.zeros(stop + 64, dtype=getattr(torch, name), device=str(shareable))
        x = xp.from_dlpack(tensor[start:stop])
        x += 1
        x[...] = xp.max(xp.stack([x, x + 1]), axis=0)
        x[x > 0] = 3
        assert tensor.tolist() == [0] * start + [3] * (stop - start) + [0] * 64


@SIZES
def test_an_export_outlives_its_array(torch, size):
    tensor = torch.from_dlpack(xp.ones(size) * 3)
    gc.collect()
    xp.block_until_ready(xp.zeros(size))
    assert float(tensor.sum()) == 3 * size


@SIZES
def test_jax_arrays_are_shared_but_never_written(shareable, size):
    jax = pytest.importorskip("jax")
    place = jax.devices("cpu" if shareable.kind == "cpu" else "gpu")[0]
    x = xp.from_dlpack(jax.device_put(np.ones(size, "float32"), place))
    assert x.device == shareable
    with pytest.raises(ValueError, match="read-only"):
        x[0] = 2
    assert float(jax.numpy.from_dlpack(x * 2).sum()) == 2 * size


def test_cupy_views_cross_both_protocols(cupy):
    class Interface:
        def __init__(self, source):
            self.source, self.__cuda_array_interface__ = source, source.__cuda_array_interface__

    native = cupy.arange(60, dtype="float32").reshape(6, 10)[::-2, 3:]
    for x in (xp.from_dlpack(native), xp.asarray(native), xp.asarray(Interface(native))):
        assert_array_equal(x + 0, native.get())
        for back in (cupy.from_dlpack(x), cupy.asarray(x)):
            assert (back.data.ptr, back.strides) == (native.data.ptr, native.strides)


def test_unaligned_gpu_memory_is_copied(cupy):
    raw = cupy.asarray(np.r_[np.uint8(0), np.arange(99.0).view("uint8")])
    native = cupy.ndarray((99,), "float64", raw.data + 1)
    assert_array_equal(xp.from_dlpack(native), np.arange(99.0))
    with pytest.raises(ValueError, match="aligned"):
        xp.from_dlpack(native, copy=False)


def test_a_consumer_and_a_producer_on_other_streams(cupy):
    stream = cupy.cuda.Stream(non_blocking=True)
    for step in range(1, 6):
        x = xp.zeros(2**26, dtype=xp.float32)
        for _ in range(30):
            x[1:] += step
        with stream:
            assert float(cupy.from_dlpack(x)[-1]) == 30 * step
            native = cupy.zeros(2**26, "float32")
            for _ in range(30):
                native += step
            imported = xp.from_dlpack(native)
        assert float(xp.min(imported)) == 30 * step


def test_bytes_are_a_read_only_buffer():
    x = xp.asarray(b"ab", device="cpu")
    assert (x.dtype, x.tolist()) == (xp.uint8, [97, 98])
    with pytest.raises(ValueError, match="read-only"):
        x[0] = 1


def test_a_masked_operand_keeps_its_mask(device):
    result = xp.ones(2) + np.ma.masked_array([1.0, 2.0], [False, True])
    assert result.tolist() == [2, None]


class Elsewhere:
    """Claims a device that we cannot open, and gives the CPU a copy if `obliging`."""

    def __init__(self, place, obliging=True):
        self.place, self.obliging = place, obliging

    def __dlpack_device__(self):
        return self.place

    def __dlpack__(self, **options):
        moved = self.obliging and options.get("dl_device") == capsules.HOST
        place = capsules.HOST if moved else self.place
        return capsules.pack(np.arange(3, dtype="int32"), place, options["max_version"], moved)


@pytest.mark.parametrize("place", [(10, 0), (2, 999)], ids=["rocm", "cuda"])
def test_memory_of_a_device_that_we_lack_is_copied_on_request(device, place):
    x = xp.from_dlpack(Elsewhere(place), device=device)
    assert (x.device, x.tolist()) == (device, [0, 1, 2])
    with pytest.raises(BufferError, match="cannot be shared"):
        xp.from_dlpack(Elsewhere(place))
    for error in (BufferError, ValueError):
        with pytest.raises(error, match="cannot be shared"):
            xp.from_dlpack(Elsewhere(place), device=device, copy=False)
    with pytest.raises(BufferError, match="the capsule is on"):
        xp.from_dlpack(Elsewhere(place, obliging=False), device=device)


def test_a_producer_is_told_not_to_copy():
    class Copying(Producer):
        def __dlpack__(self, *, max_version, copy=None):
            if copy is False:
                raise BufferError("it needs a copy")
            return self.capsule

    producer = Copying(np.arange(3).__dlpack__())
    with pytest.raises(BufferError, match="it needs a copy"):
        xp.from_dlpack(producer, copy=False)
    assert xp.from_dlpack(producer).tolist() == [0, 1, 2]


@SIZES
def test_a_legacy_consumer_gets_a_copy_of_a_read_only_array(size):
    x = xp.broadcast_to(xp.arange(size, device="cpu"), (2, size))
    assert_array_equal(xp.from_dlpack(Producer(x.__dlpack__())), x)
    assert np.shares_memory(np.from_dlpack(x), np.asarray(x))
    with pytest.raises(BufferError):
        x.__dlpack__(copy=False)


def test_an_array_from_jax_can_go_back():
    jnp = pytest.importorskip("jax.numpy")
    assert jnp.from_dlpack(xp.from_dlpack(jnp.arange(3))).tolist() == [0, 1, 2]


def test_an_empty_array_has_a_null_address(shareable):
    x = xp.ones((0, 3))
    capsule = x.__dlpack__()
    assert capsules._open(capsule)[0].data is None
    assert np.from_dlpack(x, device="cpu").shape == (0, 3)


def test_empty_arrays_cross_to_torch_and_back(torch):
    assert xp.from_dlpack(torch.from_dlpack(xp.ones((0, 3)))).shape == (0, 3)


def test_empty_arrays_cross_both_protocols(cupy):
    x = xp.ones((0, 3))
    interface = SimpleNamespace(__cuda_array_interface__=x.__cuda_array_interface__)
    assert xp.asarray(interface).shape == cupy.from_dlpack(x).shape == (0, 3)


def test_a_dtype_that_we_lack_is_a_buffer_error():
    capsule = np.zeros(3, "uint8").__dlpack__()
    capsules._open(capsule)[0].code = 10  # One of the 8-bit floats.
    with pytest.raises(BufferError, match="dtype"):
        xp.from_dlpack(Producer(capsule))
