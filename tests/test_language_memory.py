"""The memory, control and lane instructions of the kernel language, on every backend."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from array_api_frame._base.dtypes import (
    DType,
    HostArray,
    bool_,
    float32,
    float64,
    int8,
    int16,
    int32,
    int64,
    uint8,
    uint16,
    uint32,
)
from array_api_frame._core.devices import executor_of
from array_api_frame._language import KernelBuilder, Value, Variable
from array_api_frame.backend import Executor
from direct_kernels import (
    DTYPES,
    WIDTH,
    download,
    load,
    present,
    random_values,
    run,
    upload,
    wide_kernel,
)

ONE_OF_EACH_LAYOUT = (bool_, int8, uint8, int16, uint16, float32, int64)


@pytest.fixture(params=ONE_OF_EACH_LAYOUT, ids=str)
def dtype(request: pytest.FixtureRequest, executor: Executor) -> DType:
    if request.param in executor.target.missing_dtypes:
        pytest.skip(f"the device has no {request.param}")
    return np.dtype(request.param)


def sample(dtype: DType, size: int, seed: int = 0) -> HostArray:
    if dtype.kind == "f":
        return np.random.default_rng(seed).normal(0, 100, size).astype(dtype)
    return random_values(dtype, size, seed)


def run_start(kernel: KernelBuilder, parts: int) -> Value:
    """Return where the runs of a wide kernel start, if each position takes `parts` elements."""
    return (kernel.group() * WIDTH + kernel.thread()) * parts


@pytest.mark.parametrize("parts", [1, 2, 4])
def test_runs(executor: Executor, dtype: DType, parts: int) -> None:
    kernel, position = wide_kernel(executor)
    start = run_start(kernel, parts)
    elements = kernel.buffer(dtype).load_run(start, parts)
    kernel.buffer(dtype, writable=True).store_run(start, elements[::-1])
    kernel.buffer(int32, writable=True)[position] = elements[-1].cast(int32)
    size = 3 * WIDTH * parts
    source, guarded = sample(dtype, size), sample(dtype, size + 64, seed=1)
    _, turned, last = run(executor, kernel, 3, [source, guarded, np.zeros(3 * WIDTH, int32)])
    assert_array_equal(turned[:size], source.reshape(-1, parts)[:, ::-1].ravel())
    assert_array_equal(turned[size:], guarded[size:])
    assert_array_equal(last, source[parts - 1 :: parts].astype(int32))


def test_runs_and_single_accesses_share_a_buffer(executor: Executor, dtype: DType) -> None:
    kernel = KernelBuilder("mixed", executor.target)
    source = kernel.buffer(dtype)
    by_ones, by_twos, by_fours = (kernel.buffer(dtype, writable=True) for _ in range(3))
    start = kernel.group() * 8
    a, b, c, d = source.load_run(start, 4)
    e, f = source.load_run(start + 6, 2)
    for target in (by_ones, by_twos, by_fours):
        target.store_run(start, [d, c, source[start + 5], a])
    by_ones[start + 1] = b
    by_twos.store_run(start + 2, [f, e])
    for target in (by_ones, by_twos, by_fours):
        written = target.load_run(start, 4)
        target.store_run(start + 4, [*target.load_run(start + 2, 2), target[start + 1], written[0]])
    values = sample(dtype, 40).reshape(5, 8)
    _, *results = run(executor, kernel, 5, [values, *np.zeros((3, 5, 8), dtype)])
    assert_array_equal(results[0], values[:, [3, 1, 5, 0, 5, 0, 1, 3]])
    assert_array_equal(results[1], values[:, [3, 2, 7, 6, 7, 6, 2, 3]])
    assert_array_equal(results[2], values[:, [3, 2, 5, 0, 5, 0, 2, 3]])


def test_scattered_stores_keep_their_neighbours(executor: Executor, dtype: DType) -> None:
    index_dtype = present(executor, [int64, int32])[0]
    kernel, position = wide_kernel(executor)
    index = kernel.buffer(index_dtype)[position]
    source = kernel.buffer(dtype)
    kernel.buffer(dtype, writable=True)[index] = source[index]
    indices = np.random.default_rng(0).permutation(6000)[:4096].astype(index_dtype)
    new, old = sample(dtype, 6000), sample(dtype, 6000, seed=1)
    result = run(executor, kernel, 4096 // WIDTH, [indices, new, old])[-1]
    old[indices] = new[indices]
    assert_array_equal(result, old)


@pytest.mark.parametrize("dtype", [uint8, int16], ids=str)
def test_one_of_several_racing_stores_wins(executor: Executor, dtype: DType) -> None:
    kernel, position = wide_kernel(executor)
    kernel.buffer(dtype, writable=True)[position // 7] = (1 << position % 7).cast(dtype)
    (result,) = run(executor, kernel, 7 * 64, [np.full(64 * WIDTH, 127, dtype)])
    assert np.isin(result, 1 << np.arange(7)).all()


def test_a_read_only_buffer_may_be_given_twice(executor: Executor) -> None:
    kernel, position = wide_kernel(executor)
    a, b = kernel.buffer(int32), kernel.buffer(uint8)
    kernel.buffer(int32, writable=True)[position] = a[position] + b[position].cast(int32)
    values = sample(int32, WIDTH)
    source, target = upload(executor, values), executor.allocate(values.nbytes)
    load(executor, kernel)(1, [source, source, target], [])
    assert_array_equal(download(executor, target, int32), values + values.view(uint8)[:WIDTH])


def test_tables(executor: Executor) -> None:
    for dtypes in (DTYPES[:6], DTYPES[6:]):
        kernel, position = wide_kernel(executor)
        tables = [sample(dtype, 2 * n + 5) for n, dtype in enumerate(present(executor, dtypes))]
        for table in tables:
            if table.dtype.kind == "f":
                table[:3] = -0.0, np.inf, np.nan
            declared = kernel.table(table.dtype, table.tolist())
            entry = (position == 0).select(declared[4], declared[position % table.size])
            kernel.buffer(table.dtype, writable=True)[position] = entry
        results = run(executor, kernel, 2, [np.zeros(2 * WIDTH, table.dtype) for table in tables])
        for table, result in zip(tables, results):
            assert result.tobytes() == np.r_[table[4], np.resize(table, 2 * WIDTH)[1:]].tobytes()


def test_shared_memory_and_barriers(executor: Executor, dtype: DType) -> None:
    threads = 1 if executor.target.simd else 256
    kernel = KernelBuilder("reverse", executor.target, group_size=threads)
    source, target = kernel.buffer(dtype), kernel.buffer(dtype, writable=True)
    shared = kernel.shared(dtype, 256)
    with kernel.loop(0, kernel.parameter(int32)) as round_:
        first = (kernel.group() * 2 + round_) * 256
        with kernel.loop(kernel.thread(), 256, threads) as index:
            shared[index] = source[first + index]
        kernel.barrier()
        with kernel.loop(kernel.thread(), 256, threads) as index:
            target[first + index] = shared[255 - index]
        kernel.barrier()
    values = sample(dtype, 6 * 256).reshape(6, 256)
    assert_array_equal(run(executor, kernel, 3, [values, values], [2])[1], values[:, ::-1])


@pytest.mark.parametrize("dtype", [int32, uint32], ids=str)
def test_atomics(executor: Executor, dtype: DType) -> None:
    threads = 1 if executor.target.simd else 64
    kernel = KernelBuilder("atomics", executor.target, group_size=threads)
    position = kernel.group() * threads + kernel.thread()
    value = kernel.buffer(dtype)[position]
    totals, tickets = kernel.buffer(dtype, writable=True), kernel.buffer(dtype, writable=True)
    totals.atomic("add", 0, value)  # These three count although their results are not used.
    totals.atomic("max", 1, value)
    totals.atomic("or", 2, value & 0x0F0F)
    tickets[position] = totals.atomic("add", 3, 1)
    in_group = kernel.shared(dtype, 1)
    with kernel.when(kernel.thread() == 0):
        in_group[0] = 0
    kernel.barrier()
    in_group.atomic("add", 0, 3)
    kernel.barrier()
    totals.atomic("max", 4, in_group[0])
    values = sample(dtype, 512)
    _, found, order = run(executor, kernel, 512 // threads, [values, np.zeros(5, dtype), values])
    assert found.tolist() == [values.sum(dtype=dtype), values.max(), 0x0F0F, 512, 3 * threads]
    assert_array_equal(np.sort(order), np.arange(512))


def test_loops_conditions_and_variables(executor: Executor) -> None:
    for counter_dtype in present(executor, [int32, uint32, int64]):
        kernel = KernelBuilder("control", executor.target)
        stop = kernel.group().cast(counter_dtype)
        total = Variable(stop * 0)
        before = total.get()
        with kernel.loop(2, stop, kernel.parameter(counter_dtype)) as outer:
            inner_sum = Variable(stop.like(1))  # It starts again in each round.
            with kernel.loop(0, outer) as inner:
                with kernel.when((inner & 1) == 1):
                    inner_sum.set(inner_sum.get() + inner * stop)
            total.set(total.get() + inner_sum.get())
        kernel.buffer(counter_dtype, writable=True)[stop] = total.get() + before
        (result,) = run(executor, kernel, 20, [np.ones(20, counter_dtype)], [3])
        expected = [sum(1 + n * sum(range(1, i, 2)) for i in range(2, n, 3)) for n in range(20)]
        assert result.tolist() == expected


def test_a_loop_keeps_the_order_of_its_sums(executor: Executor) -> None:
    for dtype in present(executor, [float32, float64]):
        kernel, position = wide_kernel(executor)
        source = kernel.buffer(dtype)
        total = Variable(kernel.constant(0.0, dtype).spread())
        with kernel.loop(0, 8) as row:
            total.set(total.get() + source[position + row * WIDTH] * 0.1)
        kernel.buffer(dtype, writable=True)[position] = total.get()
        values = sample(dtype, 8 * WIDTH).reshape(8, WIDTH)
        values[:, 0] = -0.0
        result = run(executor, kernel, 1, [values, values[0]])[1]
        assert result.tobytes() == sum(values * 0.1, np.zeros(WIDTH, dtype)).tobytes()


def test_blocks_that_never_run_may_hold_anything(executor: Executor) -> None:
    kernel = KernelBuilder("unreached", executor.target)
    target, shared = kernel.buffer(int32, writable=True), kernel.shared(int32, 4)
    with kernel.when(kernel.parameter(bool_)):
        shared[-1] = target[0] // 0 + target[-1] % 0
        target[1] = shared[4] + kernel.constant(1e30, float32).cast(int32)
    target[0] = 5
    assert run(executor, kernel, 1, [np.zeros(2, int32)], [False])[0].tolist() == [5, 0]


def test_loops_run_as_long_as_the_target_promises(executor: Executor) -> None:
    rounds = min(executor.target.max_loop_rounds, 200_000)
    kernel = KernelBuilder("long", executor.target)
    target = kernel.buffer(uint16, writable=True)
    with kernel.loop(0, kernel.parameter(int32)) as index:
        target[index] = index.cast(uint16)
    (result,) = run(executor, kernel, 1, [np.zeros(rounds, uint16)], [rounds])
    assert_array_equal(result, np.arange(rounds).astype(uint16))


def test_lanes(executor: Executor) -> None:
    """With one lane, as on a GPU, the lane instructions reduce to their operand."""
    lanes = 8 if executor.target.simd else 1
    kernel = KernelBuilder("lanes", executor.target, lanes=lanes)
    (value,) = kernel.buffer(int32).load_run(kernel.group() * lanes, 1)
    rows = [kernel.lane(), value.first_lane().spread(), (value == 15).any_lane().cast(int32)]
    rows += [value.swap_lanes(distance) for distance in (1, 4) if distance < lanes]
    target = kernel.buffer(int32, writable=True)
    for number, row in enumerate(rows):
        target.store_run(kernel.group() + number * lanes, [row.spread()])
    values, lane = np.arange(10, 10 + lanes, dtype=int32), np.arange(lanes)
    result = run(executor, kernel, 1, [values, np.zeros((len(rows), lanes), int32)])[1]
    expected = [lane, [10] * lanes, [15 in values] * lanes]
    assert_array_equal(result, expected + [values[lane ^ n] for n in (1, 4) if n < lanes])


@pytest.mark.parametrize("parts", [1, 2, 4])
def test_inactive_lanes_touch_no_memory(parts: int) -> None:
    executor = executor_of("cpu")
    kernel = KernelBuilder("masked", executor.target, lanes=8)
    active, start = kernel.parameter(int32), kernel.group()
    elements = kernel.buffer(int16).load_run(start, parts, active)
    kernel.buffer(int16, writable=True).store_run(start, elements)
    kernel.buffer(int16, writable=True).store_run(start, elements, active)
    kernel.buffer(int16, writable=True).store(kernel.lane() * parts, elements[0], active)
    values, index = sample(int16, 8 * parts), np.arange(8 * parts)
    _, whole, masked, single = run(executor, kernel, 1, [values, *[~values] * 3], [3])
    inside = index < 3 * parts
    assert_array_equal(whole, np.where(inside, values, 0))
    assert_array_equal(masked, np.where(inside, values, ~values))
    assert_array_equal(single, np.where(inside & (index % parts == 0), values, ~values))
