"""CPU kernels stay inside their buffers, suit other processors, and load in odd address spaces."""

import ctypes
import mmap
import platform
import weakref

import numpy as np
import pytest

import array_api_frame as xp
import random_programs
from array_api_frame._core.devices import CPU
from array_api_frame_cpu import memory, workers
from array_api_frame_cpu.compiler import LIBRARIES_PER_LINKER, Compiler
from subprocesses import linux, run_python


class GuardedBuffer:
    """Memory that starts or ends at a page which cannot be touched."""

    def __init__(self, nbytes, at_end):
        page = mmap.PAGESIZE
        inner = -(-nbytes // page) * page
        self.mapping = np.frombuffer(mmap.mmap(-1, inner + 2 * page), np.uint8)
        base, start = memory.address_of(self.mapping), page + (inner - nbytes) * at_end
        for guard in (base, base + page + inner):
            assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(guard), ctypes.c_size_t(page), 0) == 0
        self.bytes, self.address, self.nbytes = self.mapping[start:], base + start, nbytes


@pytest.fixture
def executor():
    """The CPU's executor, with no kernel or plan carried into or out of the test."""
    xp.release_memory()
    yield CPU.executor
    xp.release_memory()


@linux
@pytest.mark.parametrize("at_end", [False, True])
def test_kernels_stay_inside_their_buffers(executor, monkeypatch, at_end):
    monkeypatch.setattr(executor, "allocate", lambda nbytes: GuardedBuffer(nbytes, at_end))
    for seed in range(30):
        random_programs.check(seed, CPU.device)


@pytest.mark.skipif(
    platform.machine() not in ("x86_64", "AMD64"), reason="masks features of x86-64"
)
@pytest.mark.parametrize("processor", ["x86-64-v2", "x86-64-v3"])
def test_older_processors_give_the_same_bits(executor, monkeypatch, processor):
    def results():
        x = xp.arange(600_001.0, device="cpu") * 0.37
        values = xp.exp(xp.sin(x)) / xp.log(x + 2)
        return np.array(values).tobytes(), float(xp.sum(values[::-1]))

    expected = results()
    xp.release_memory()
    monkeypatch.setattr(executor, "_compiler", Compiler(processor=processor, features=""))
    assert results() == expected
    for seed in range(6):
        random_programs.check(seed, CPU.device)
    xp.release_memory()


@pytest.mark.parametrize(
    ("triple", "place", "machine"),  # Where the object's header names AArch64, and how.
    [("aarch64-unknown-linux-gnu", 18, b"\xb7\0"), ("arm64-apple-darwin", 4, b"\x0c\0\0\x01")],
    ids=["linux", "macos"],
)
def test_kernels_compile_for_arm(executor, monkeypatch, triple, place, machine):
    import llvmlite.binding as llvm

    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    try:
        arm = Compiler(triple, "generic", "+neon")
    except RuntimeError:
        pytest.skip("this build of llvmlite has no AArch64 target")
    monkeypatch.setattr(executor._compiler, "fast_masks", arm.fast_masks)
    with xp.profile() as p:
        x = xp.arange(2.0**21, device="cpu")
        xp.block_until_ready(x)
        xp.block_until_ready(xp.argmax(xp.sin(x[::2])))
    for source in [*p.sources, workers.source(arm.triple)]:
        assert arm.compile(source).startswith(machine, place)


def test_a_kernel_outlives_the_linker_that_loaded_it():
    compiler = Compiler()
    binary = compiler.compile("define i32 @seven() nounwind {\n  ret i32 7\n}")
    first, linker = compiler.link(binary, "seven"), weakref.ref(compiler._linker)
    for _ in range(LIBRARIES_PER_LINKER):
        compiler.link(binary, "seven")
    assert linker() is None
    assert ctypes.CFUNCTYPE(ctypes.c_int32)(first.addresses["seven"])() == 7


@linux
def test_kernels_load_into_a_fragmented_address_space():
    """GPU drivers reserve terabytes, and leave small holes far from each other."""
    program = """import ctypes, mmap
libc, word = ctypes.CDLL(None), ctypes.c_size_t
libc.mmap.restype = word
def reserve(size):
    return libc.mmap(None, word(size), 0, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS, -1, word(0))
x = xp.ones(2**20, device="cpu")
xp.block_until_ready(x)
base = reserve(2**38)
for hole in range(base + 2**32, base + 2**38, 2**32):
    libc.munmap(word(hole), word(mmap.PAGESIZE))
any(base <= reserve(mmap.PAGESIZE) < base + 2**38 for _ in range(10**6))
print(float(xp.max(xp.log(xp.exp(x - 1)))))"""
    assert run_python(program) == "0.0"
