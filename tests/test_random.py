"""Random numbers against a plain Philox, itself checked by known answers, and by statistics."""

import copy
import itertools
import pickle
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import array_api_frame as xp
from array_api_frame.random import default_rng

# Counter, key and result, from the file kat_vectors of the Random123 library.
KNOWN_ANSWERS = [
    "00000000 00000000 00000000 00000000 00000000 00000000 6627e8d5 e169c58d bc57ac4c 9b00dbd8",
    "ffffffff ffffffff ffffffff ffffffff ffffffff ffffffff 408f276d 41c83b0e a20bc7c6 6d5451fd",
    "243f6a88 85a308d3 13198a2e 03707344 a4093822 299f31d0 d16cfe09 94fdcceb 5001e420 24126ea1",
]
UNLIKELY = 1e-4  # Seeds are fixed, so a test that passes once always does.


def philox(a, b, c, d, first_key, second_key):
    """Return the block as one number of 128 bits."""
    for _ in range(10):
        (high, low), (other_high, other_low) = (
            divmod(product, 2**32) for product in (a * 0xD2511F53, c * 0xCD9E8D57)
        )
        a, b, c, d = other_high ^ b ^ first_key, other_low, high ^ d ^ second_key, low
        first_key, second_key = (first_key + 0x9E3779B9) % 2**32, (second_key + 0xBB67AE85) % 2**32
    return a << 96 | b << 64 | c << 32 | d


def blocks(seed, places):
    stream = np.random.SeedSequence(seed).generate_state(4).tolist()
    return [philox(place % 2**32, place >> 32, *stream) for place in places]


def generator_at(stream, position, device):
    generator = default_rng()
    generator.__setstate__((stream, position, str(device)))
    return generator


def has(dtype):
    return dtype in xp.__array_namespace_info__().dtypes()


def listed(x):
    return np.asarray(x).tolist()


def assert_frequencies(outcomes, probabilities):
    counts = Counter(outcomes)
    assert counts.keys() <= probabilities.keys()
    expected = np.array(list(probabilities.values())) * len(outcomes)
    assert stats.chisquare([counts[each] for each in probabilities], expected).pvalue > UNLIKELY


@pytest.mark.parametrize("answer", KNOWN_ANSWERS)
def test_the_stream_is_the_published_philox(device, answer):
    low, high, *stream = (int(word, 16) for word in answer.split()[:6])
    expected = int("".join(answer.split()[6:]), 16)
    assert philox(low, high, *stream) == expected
    bits = 64 if has("uint64") else 32
    generator = generator_at(stream, high << 32 | low, device)
    assert int(generator.integers(2**bits, dtype=f"uint{bits}")) == expected >> (128 - bits)


@pytest.mark.parametrize("size", [0, 1, 37, 70_001])
def test_uniforms_are_the_leading_bits_of_the_stream(device, size):
    places = range(size)[:: -max(size // 100, 1)]
    for dtype, digits in [("float32", 24), ("float64", 53)]:
        if has(dtype):
            found = default_rng(5).random(size, dtype)
            assert (found.dtype, found.device, found.shape) == (dtype, device, (size,))
            expected = [(block >> (128 - digits)) / 2**digits for block in blocks(5, places)]
            assert np.asarray(found)[list(places)].tolist() == expected


def test_the_stream_carries_into_the_second_word_of_its_counter(device):
    stream = np.random.SeedSequence(1).generate_state(4).tolist()
    generator = generator_at(stream, 2**32 - 20, device)
    found = [n for _ in range(2) for n in listed(generator.integers(2**31, size=37))]
    assert found == [block >> 97 for block in blocks(1, range(2**32 - 20, 2**32 + 54))]


def test_a_draw_of_more_than_2_to_the_32_elements_does_not_repeat(device):
    if device.kind == "wgpu":
        pytest.skip("no WGPU buffer has that many elements")
    generator, size = default_rng(2), 2**32 + 100
    # A copy, since handing NumPy a view would compute all that it views.
    end = xp.asarray(generator.random(size, xp.float32)[-200:], copy=True)
    found = [*listed(end), float(generator.random(dtype=xp.float32))]
    assert found == [(block >> 104) / 2**24 for block in blocks(2, range(size - 200, size + 1))]


@pytest.mark.parametrize(
    ("dtype", "low", "high"),
    [
        ("bool", 0, 1),
        ("int8", -128, 127),
        ("uint16", 7, 7),
        ("int32", -5, 1000),
        ("int32", -(2**31), 2**31 - 1),
        ("uint32", 1, 3 * 2**30),
        ("int64", -5, 1000),
        ("int64", -(2**63), 2**63 - 1),
        ("uint64", 2**40, 3 * 2**62 + 12345),
    ],
)
def test_bounded_integers_scale_all_128_bits(device, dtype, low, high):
    if not has(dtype):
        with pytest.raises(TypeError, match=f"^integers: .*has no {dtype}"):
            default_rng(3).integers(low, high, dtype=dtype)
        return
    expected = [low + (block * (high - low + 1) >> 128) for block in blocks(3, range(500))]
    found = default_rng(3).integers(low, high, 500, dtype, endpoint=True)
    assert (found.dtype, listed(found)) == (dtype, expected)
    assert listed(default_rng(3).integers(low, high + 1, 500, dtype)) == expected
    lows = xp.asarray([low] * 500, dtype=dtype)
    assert listed(default_rng(3).integers(lows, high + 1, dtype=dtype)) == expected


def test_normals_are_box_and_muller_of_the_stream(device):
    radii, angles = np.array([divmod(block, 2**64) for block in blocks(4, range(300))], "uint64").T
    expected = np.sqrt(-2 * np.log(radii / 2**64)) * np.sin(np.pi * angles.view("int64") / 2**64)
    for dtype in filter(has, ["float32", "float64"]):
        found = default_rng(4).standard_normal(300, dtype)
        assert_allclose(np.asarray(found), expected, atol=30 * np.finfo(dtype).eps, rtol=0)


def test_distributions_and_independence(device):
    generator, count = default_rng(6), 200_000
    uniform = np.asarray(generator.uniform(-2, 6, count))
    normal = np.asarray(generator.normal(3, 0.5, count))
    assert stats.kstest(uniform, "uniform", (-2, 8)).pvalue > UNLIKELY
    assert stats.kstest(normal, stats.norm(3, 0.5).cdf).pvalue > UNLIKELY
    outliers = int(np.sum(abs(normal - 3) > 1.75))
    assert stats.binomtest(outliers, count, 2 * stats.norm.sf(3.5)).pvalue > UNLIKELY
    other_seed = np.asarray(default_rng(7).random(count))
    for first, second in [(uniform[1:], uniform[:-1]), (uniform, normal), (uniform, other_seed)]:
        assert stats.pearsonr(first, second).pvalue > UNLIKELY
    # Scaling or folding only 32 bits would favour one residue, or one third, of this range.
    integers = np.asarray(generator.integers(3 * 2**30, size=count, dtype=xp.uint32))
    assert_frequencies(
        (integers % 3 + 3 * (integers >> 30)).tolist(), dict.fromkeys(range(9), 1 / 9)
    )


def test_array_parameters_broadcast(device):
    shifts, scales = np.array([[0], [10]], "int8"), [1.0, 2.0, 0.0]
    standard = np.asarray(default_rng(8).standard_normal((4, 2, 3)))
    found = default_rng(8).normal(xp.asarray(shifts), scales, (4, 2, 3))
    assert_array_equal(found, standard * np.array(scales, standard.dtype) + shifts)
    unit = np.asarray(default_rng(8).random((2, 3)))
    found = default_rng(8).uniform(shifts, xp.asarray([11, 12, 14], dtype=xp.int8, device="cpu"))
    assert found.device == device
    assert_array_equal(found, unit * (np.array([11, 12, 14], "int8") - shifts) + shifts)
    found = np.asarray(default_rng(8).integers(shifts, [11, 12, 14], (300, 2, 3)))
    assert found.min(axis=0).tolist() == [[0] * 3, [10] * 3]
    assert found.max(axis=0).tolist() == [[10, 11, 13]] * 2


def test_out_is_filled_and_returned(device):
    whole = xp.zeros((3, 4), dtype=xp.float32)
    part = whole[:, ::2]
    assert default_rng(9).random(out=part) is part
    assert_array_equal(whole[:, ::2], default_rng(9).random((3, 2), xp.float32))
    assert not xp.any(whole[:, 1::2])


def test_permuting_is_sorting_by_64_random_bits(device):
    words = [block >> 96 for block in blocks(10, range(600))]
    order = sorted(range(300), key=lambda n: (words[n], words[300 + n]))
    assert listed(default_rng(10).permutation(300)) == order
    matrix = np.arange(600, dtype="int32").reshape(2, 300)
    assert_array_equal(default_rng(10).permutation(xp.asarray(matrix), axis=-1), matrix[:, order])
    assert default_rng(10).permutation(0).shape == (0,)


def test_choice_with_replacement(device):
    generator, p = default_rng(11), [0, 0.5, 0, 0.125, 0.375, 0]
    assert_frequencies(listed(generator.choice(6, 20_000, p=p)), {1: 0.5, 3: 0.125, 4: 0.375})
    assert_frequencies(listed(generator.choice([7, 9], 20_000)), {7: 0.5, 9: 0.5})
    assert listed(generator.choice(3, 2, p=[0, 1, 0])) == [1, 1]
    assert generator.choice(5).shape == ()
    assert generator.choice(0, 0).shape == (0,)
    rows = np.asarray(generator.choice(xp.asarray([[0, 1, 2], [10, 11, 12]]), (4, 5), axis=1))
    assert_array_equal(rows[1] - rows[0], np.full((4, 5), 10))


def test_choice_without_replacement(device):
    generator, p = default_rng(12), [0.5, 0, 0.125, 0.375]
    pairs = [tuple(listed(generator.choice(4, 2, False, p))) for _ in range(300)]
    possible = itertools.permutations((0, 2, 3), 2)
    assert_frequencies(pairs, {(i, j): p[i] * p[j] / (1 - p[i]) for i, j in possible})
    assert sorted(listed(generator.choice(50, 50, replace=False))) == list(range(50))
    assert len(set(listed(generator.choice(2**31 - 1, 5, replace=False)))) == 5
    # A sample of a much larger population is the first distinct items drawn with replacement.
    drawn = listed(default_rng(13).integers(20_000, size=2000))
    assert len(set(drawn[:1000])) < 1000
    found = default_rng(13).choice(20_000, 1000, replace=False)
    assert listed(found) == list(dict.fromkeys(drawn))[:1000]


def test_seeds_copies_and_pickles(device):
    generator = default_rng([1, 2**70])
    generator.random(5)
    twins = [copy.deepcopy(generator), pickle.loads(pickle.dumps(generator))]
    expected = listed(default_rng(np.random.SeedSequence([1, 2**70])).random(9))[5:]
    for each in [default_rng(generator), *twins]:
        assert (each.device, listed(each.random(4))) == (device, expected)
    assert listed(default_rng().random(4)) != listed(default_rng().random(4))
    assert default_rng(0, device="cpu").random(2).device == "cpu"


def test_threads_never_get_the_same_numbers(device):
    generator = default_rng(14)
    with ThreadPoolExecutor(4) as pool:
        parts = list(pool.map(lambda _: listed(generator.random(10)), range(100)))
    assert sorted(parts) == sorted(listed(default_rng(14).random((100, 10))))


def test_a_monte_carlo_estimate_stores_no_samples(device):
    generator, count = default_rng(15), 2_000_000
    with xp.profile() as profile:
        x, y = generator.random(count), generator.random(count)
        share = xp.mean(x * x + y * y < 1)
        xp.block_until_ready(share)
    assert profile.kernels <= 3
    assert profile.transfers == 0
    assert abs(4 * float(share) - np.pi) < 4 * 1.65 / count**0.5


@pytest.mark.skipif(sys.platform != "linux", reason="it reads the peak from /proc")
def test_the_memory_of_an_estimate_does_not_grow_with_its_samples():
    script = """
import array_api_frame as xp
def peak_after(n):
    rng = xp.random.default_rng(0, device="cpu")
    x, y = rng.random(n), rng.random(n)
    assert abs(4 * float(xp.mean(x * x + y * y < 1)) - xp.pi) < 0.01
    return int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
print(-peak_after(10**6) + peak_after(10**8))
"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert int(run.stdout) < 10_000  # Kilobytes; one array of samples would take 800,000.


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda g: default_rng(-1), ValueError, "default_rng: a seed is"),
        (lambda g: default_rng(0.5), TypeError, "default_rng: a seed is"),
        (lambda g: default_rng(g, device="wgpu:7"), ValueError, "default_rng: the given"),
        (lambda g: g.random(-1), ValueError, "random: .*negative length"),
        (lambda g: g.random(2, xp.int32), TypeError, "random: dtype must be float32 or float64"),
        (lambda g: g.random(out=np.ones(2)), TypeError, "random: out must be"),
        (lambda g: g.random(3, out=xp.ones(2)), ValueError, "random: size is"),
        (lambda g: g.normal(0, -1), ValueError, "normal: scale is negative"),
        (lambda g: g.normal(0, [1, -1]), ValueError, "normal: scale is negative"),
        (lambda g: g.normal(1j), TypeError, "normal: loc must be real"),
        (lambda g: g.normal([[1], [2]], size=2), ValueError, "normal: parameters of shape"),
        (lambda g: g.uniform(0, np.inf), OverflowError, "uniform: .*not finite"),
        (lambda g: g.uniform(1, 0), ValueError, "uniform: high is below low"),
        (lambda g: g.integers(0), ValueError, "integers: low is not below high"),
        (lambda g: g.integers([1, 5], 4), ValueError, "integers: low is not below high"),
        (lambda g: g.integers(257, dtype=xp.uint8), ValueError, "integers: the bounds exceed"),
        (lambda g: g.integers([-1], 2, dtype=xp.uint8), ValueError, "integers: the bounds exceed"),
        (lambda g: g.integers(2.5), TypeError, "integers: a bound must be an integer"),
        (lambda g: g.integers(2, dtype=xp.float32), TypeError, "integers: dtype must be"),
        (lambda g: g.permutation(-1), ValueError, "permutation: .*negative"),
        (lambda g: g.permutation(2.0), TypeError, "permutation: .*must be an integer"),
        (lambda g: g.permutation([1], axis=1), IndexError, "permutation: axis 1"),
        (lambda g: g.choice(0), ValueError, "choice: the population is empty"),
        (lambda g: g.choice(2, 3, False), ValueError, "choice: 3 distinct items"),
        (lambda g: g.choice(2, 2, False, [1, 0]), ValueError, "choice: 2 distinct items"),
        (lambda g: g.choice(2, p=[1]), ValueError, "choice: p has shape"),
        (lambda g: g.choice(2, p=[2, -1]), ValueError, "choice: p holds a negative"),
        (lambda g: g.choice(2, p=[0.5, 0.6]), ValueError, "choice: p sums to"),
    ],
)
def test_bad_arguments_are_named(device, call, error, message):
    with pytest.raises(error, match=f"^{message}"):
        call(default_rng(0))
