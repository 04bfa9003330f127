"""Builds kernels and runs them on an executor, without the arrays and the graph above it."""

from collections.abc import Callable, Sequence

import numpy as np

from array_api_frame._base.dtypes import INTEGER, DType, HostArray, bool_, float32, float64
from array_api_frame._language import KernelBuilder, Value
from array_api_frame.backend import Buffer, Executor, Launch

FLOATS = (float32, float64)
DTYPES = (bool_, *INTEGER, *FLOATS)
WIDTH = 16  # Elements of a group: SIMD lanes on the CPU, threads on a GPU.


def present(executor: Executor, dtypes: Sequence[DType]) -> list[DType]:
    return [dtype for dtype in dtypes if dtype not in executor.target.missing_dtypes]


def wide_kernel(executor: Executor) -> tuple[KernelBuilder, Value]:
    """Start a kernel whose groups each cover WIDTH positions, and return the position too."""
    if executor.target.simd:
        kernel = KernelBuilder("wide", executor.target, lanes=WIDTH)
        return kernel, kernel.group() * WIDTH + kernel.lane()
    kernel = KernelBuilder("wide", executor.target, group_size=WIDTH)
    return kernel, kernel.group() * WIDTH + kernel.thread()


def load(executor: Executor, builder: KernelBuilder) -> Launch:
    kernel = builder.finish()
    source = executor.render(kernel)
    return executor.load(kernel, source, executor.compile(source))


def upload(executor: Executor, array: HostArray) -> Buffer:
    return executor.upload(np.ascontiguousarray(array).reshape(-1).view(np.uint8))


def download(executor: Executor, buffer: Buffer, dtype: DType) -> HostArray:
    return executor.download(buffer, 0, buffer.nbytes).view(dtype)


def run(
    executor: Executor,
    builder: KernelBuilder,
    groups: int,
    arrays: Sequence[HostArray],
    numbers: Sequence[int | float] = (),
) -> list[HostArray]:
    """Launch on copies of the arrays, and return what those hold afterwards."""
    buffers = [upload(executor, array) for array in arrays]
    load(executor, builder)(groups, buffers, numbers)
    return [
        download(executor, buffer, array.dtype).reshape(array.shape)
        for buffer, array in zip(buffers, arrays)
    ]


def evaluate(
    executor: Executor,
    compute: Callable[..., Sequence[Value]],
    *inputs: HostArray,
    numbers: Sequence[int | float] = (),
) -> list[HostArray]:
    """Apply `compute` to each element of equally long inputs, in one kernel."""
    size = inputs[0].size
    groups = -(-size // WIDTH)
    kernel, position = wide_kernel(executor)
    results = compute(*[kernel.buffer(array.dtype)[position] for array in inputs])
    # One buffer for each width of result keeps within every device's limit.
    stored = [value.cast(np.dtype("u1")) if value.dtype == bool_ else value for value in results]
    stored = [value.bits() for value in stored]
    kinds = list(dict.fromkeys(value.dtype for value in stored))
    outputs = {kind: kernel.buffer(kind, writable=True) for kind in kinds}
    for row, value in enumerate(stored):
        outputs[value.dtype][position + row * groups * WIDTH] = value
    arrays = [np.resize(array, groups * WIDTH) for array in inputs]
    arrays += [np.zeros((len(stored), groups * WIDTH), kind) for kind in kinds]
    written = dict(zip(kinds, run(executor, kernel, groups, arrays, numbers)[len(inputs) :]))
    return [
        written[bits.dtype][row, :size].view(value.dtype)
        for row, (bits, value) in enumerate(zip(stored, results))
    ]


def edge_values(dtype: DType) -> HostArray:
    if dtype == bool_:
        return np.array([False, True])
    if dtype.kind == "f":
        info = np.finfo(dtype)
        whole = 2.0**info.nmant
        magnitudes = [0, info.smallest_subnormal, info.smallest_normal, info.eps, 0.1, 0.5]
        magnitudes += [0.5 - info.eps / 4, 1, 1 + info.eps, 1.5, 2.5, 3, 1e10, whole - 0.5]
        magnitudes += [whole + 1, info.max, np.inf, np.nan]
        return np.concatenate([np.array(magnitudes, dtype), -np.array(magnitudes, dtype)])
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    numbers = {0, 1, 2, 3, 7, 100, high // 3, high // 2, high // 2 + 1, high - 1, high}
    numbers |= {-1, -2, -7, low + 1, low}
    # These round the wrong way if they pass through a wider float or through two halves.
    numbers |= {2**24 + 1, 2**31 + 2**7 + 1, 2**53 + 1, 2**60 + 2**36 + 1, 2**63 + 2**39 + 1}
    return np.array(sorted(number for number in numbers if low <= number <= high), dtype)


def random_values(dtype: DType, size: int, seed: int = 0) -> HostArray:
    """Return values with random bits."""
    data = np.random.default_rng(seed).integers(0, 256, size * dtype.itemsize, np.uint8)
    return data > 127 if dtype == bool_ else data.view(dtype)


def all_pairs(values: HostArray) -> tuple[HostArray, HostArray]:
    return np.repeat(values, values.size), np.tile(values, values.size)
