"""Generates deep expressions of exact operations, and compares their values with NumPy's.

A fused kernel shows a compiler chains that no single call would, and compilers have got some wrong.
So these are dense in what they like to combine: negations, extremes, shifts, casts and choices.

    python tests/random_expressions.py --device cpu --seeds 0 1000
"""

import argparse
import random

import numpy as np

import array_api_frame as xp
from array_api_frame._core.devices import runtime_of

DTYPES = ["int8", "int16", "int32", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]
DTYPES += ["float32", "float64"]
SHAPE = (6, 344)
EXPRESSIONS_PER_SEED = 6

# Each {} is an operand of the same dtype. No float form can tell the two zeros apart.
FORMS = """
    (-{}); (-{}); xp.abs({}); xp.sign({}); ({} + {}); ({} - {}); ({} * {}); ({} + 1); (0 - {})
    xp.maximum({}, {}); xp.maximum({}, {}); xp.minimum({}, {}); xp.minimum({}, {})
    xp.maximum({}, 0); xp.where({} < {}, {}, {}); xp.where({} >= 0, {}, {})
    xp.where({} == {}, {}, 1); xp.clip({}, 2, 99)
"""
INTEGER_FORMS = """
    (~{}); ({} & {}); ({} | {}); ({} ^ {}); ({} << ({} & 7)); ({} >> ({} & 7)); ({} >> 3); ({} << 5)
    ({} // {}); ({} % {}); xp.square({})
"""
FLOAT_FORMS = "xp.floor({}); xp.ceil({}); xp.trunc({}); xp.round({}); xp.sqrt({}); ({} / 3)"
ENDS = "{}; {}; {}; {}; {}; xp.max({}, axis=0); xp.min({}, axis=0); xp.max({}, axis=1); xp.min({})"
INTEGER_ENDS = "xp.sum({}, axis=0); xp.argmax({}, axis=0); xp.cumulative_sum({}, axis=1)"


def listed(*texts):
    return [form.strip() for text in texts for form in text.strip().replace("\n", ";").split(";")]


def operands(dtype, generator):
    """Return four arrays that mix small values, the ends of the range and what lies between."""
    size = (4, *SHAPE)
    if dtype.kind == "f":
        edges = np.array([0, 1, -1, 0.5, -2.5, 2**24, np.inf, -np.inf, np.nan], dtype)
        spread = generator.normal(0, 1000, size).astype(dtype)
    else:
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        edges = np.array([low, low + 1, high // 2, high // 2 + 1, high - 1, high], dtype)
        spread = generator.integers(low, high, size, dtype)
    small = generator.integers(-9, 10, size).astype(dtype)
    picks = generator.choice(3, size, p=[0.5, 0.1, 0.4])
    return np.choose(picks, [small, generator.choice(edges, size), spread])


def expression(choices, dtypes, dtype, depth):
    if depth == 0 or choices.random() < 0.1:
        return f"{dtype}[{choices.randrange(4)}]"
    is_float = dtype.startswith("float")
    if choices.random() < 0.12:
        # A float may not fit an integer, and such a cast has no defined result.
        source = choices.choice([name for name in dtypes if is_float or "int" in name])
        return f"xp.astype({expression(choices, dtypes, source, depth - 1)}, xp.{dtype})"
    form = choices.choice(listed(FORMS, FLOAT_FORMS if is_float else INTEGER_FORMS))
    return form.format(
        *[expression(choices, dtypes, dtype, depth - 1) for _ in form.split("{}")[1:]]
    )


def check(seed, device):
    """Small CPU arrays use NumPy's loops, unless fusion is set to `always`."""
    missing = {dtype.name for dtype in runtime_of(device).target.missing_dtypes}
    dtypes = [name for name in DTYPES if name not in missing]
    choices, generator = random.Random(seed), np.random.default_rng(seed)
    dtype = choices.choice(dtypes)
    # Without float64, sums of integers have another dtype than NumPy's.
    end = choices.choice(listed(ENDS, *[INTEGER_ENDS] * ("int" in dtype and not missing)))
    texts = [
        end.format(expression(choices, dtypes, dtype, choices.randint(2, 4)))
        for _ in range(EXPRESSIONS_PER_SEED)
    ]
    hosts = {name: operands(np.dtype(name), generator) for name in dtypes}
    arrays = {
        name: xp.asarray(host, device=device, copy=True)
        for name, host in hosts.items()
        if any(name in text for text in texts)
    }
    results = [eval(text, arrays | {"xp": xp}) for text in texts]
    xp.block_until_ready(*results)
    for text, result in zip(texts, results):
        with np.errstate(all="ignore"):
            expected = np.asarray(eval(text, hosts | {"xp": np}))
        np.testing.assert_array_equal(
            np.array(result), expected, f"seed {seed}: {text}", strict=True
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--device", type=xp.Device, default="cpu")
    parser.add_argument("--seeds", type=int, nargs=2, default=[0, 1000], metavar=("FIRST", "STOP"))
    options = parser.parse_args()
    runtime_of(options.device).set_fusion("always")
    for seed in range(*options.seeds):
        check(seed, options.device)
    print(f"{len(range(*options.seeds)) * EXPRESSIONS_PER_SEED} expressions agree with NumPy")


if __name__ == "__main__":
    main()
