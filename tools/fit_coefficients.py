"""Fit the polynomials of the elementary functions, and write the module that holds them.

Run as `python tools/fit_coefficients.py`. It takes a few seconds.
"""

import itertools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from mpmath import mp

Real: TypeAlias = Any  # mpmath has no type annotations.

OUTPUT = Path(__file__).parents[1] / "array_api_frame/_ops/elementary/coefficients.py"
PRECISIONS = {"float32": 24, "float64": 53}
EXPONENT_BITS = {"float32": 8, "float64": 11}
GRID_POINTS = 400

mp.prec = 300


class Fit(NamedTuple):
    """`function(x) = head(x) + factor(x) * P(x**power)` on an interval, to a relative error."""

    name: str
    formula: str
    function: Callable[[Real], Real]
    head: Callable[[Real], Real]
    factor: Callable[[Real], Real]
    power: int
    interval: tuple[Real, Real]
    terms: tuple[int, int]  # For float32 and float64.


def odd(name: str, function: Callable[[Real], Real], end: Real, terms: tuple[int, int]) -> Fit:
    formula = f"{name.lower()}(x) = x + x^3 P(x^2)"
    return Fit(name, formula, function, lambda x: x, lambda x: x**3, 2, (0, end), terms)


# Each interval has a margin, since the reduction to it rounds.
HALF_LN2 = mp.ln2 / 2 + 0.001
QUARTER_PI = mp.pi / 4 + 0.01
LOG_RATIO = 3 - 2 * mp.sqrt(2) + 0.0001

FITS = (
    Fit(
        "EXPM1", "expm1(x) = x + x^2 P(x)", mp.expm1,
        lambda x: x, lambda x: x**2, 1, (-HALF_LN2, HALF_LN2), (5, 10),
    ),
    Fit(
        "LOG", "2 atanh(x) = 2 x + x^3 P(x^2)", lambda x: 2 * mp.atanh(x),
        lambda x: 2 * x, lambda x: x**3, 2, (0, LOG_RATIO), (3, 7),
    ),
    Fit(
        "LOG_EXTENDED", "2 atanh(x) = 2 x + 2/3 x^3 + x^5 P(x^2)", lambda x: 2 * mp.atanh(x),
        lambda x: 2 * x + 2 * x**3 / 3, lambda x: x**5, 2, (0, LOG_RATIO), (3, 7),
    ),
    Fit(
        "COS", "cos(x) = 1 + x^2 P(x^2)", mp.cos,
        lambda x: 1, lambda x: x**2, 2, (0, QUARTER_PI), (4, 7),
    ),
    odd("SIN", mp.sin, QUARTER_PI, (3, 6)),
    odd("TAN", mp.tan, QUARTER_PI, (7, 15)),
    odd("ASIN", mp.asin, 0.5, (5, 12)),
    odd("ATAN", mp.atan, 1, (8, 20)),
    odd("SINH", mp.sinh, 1, (3, 7)),
)  # fmt: skip


class Sample(NamedTuple):
    argument: Real
    wanted: Real
    weight: Real


def rounded(number: Real, precision: int) -> float:
    with mp.workprec(precision):
        return float(+number)


def sample(fit: Fit) -> list[Sample]:
    low, high = fit.interval
    samples = []
    for index in range(GRID_POINTS):
        x = low + (high - low) * mp.sinpi(mp.mpf(index + 0.5) / (2 * GRID_POINTS)) ** 2
        value, factor = fit.function(x), fit.factor(x)
        samples.append(Sample(x**fit.power, (value - fit.head(x)) / factor, abs(factor / value)))
    return samples


def errors(samples: Sequence[Sample], coefficients: Sequence[Real]) -> list[Real]:
    return [(mp.polyval(coefficients[::-1], t) - wanted) * weight for t, wanted, weight in samples]


def remez(samples: Sequence[Sample], terms: int) -> list[Real]:
    """Return the coefficients whose largest weighted error over the samples is least."""
    # Off centre, since a weight may vanish in the middle.
    reference = [(4 * index + 1) * len(samples) // (4 * terms + 4) for index in range(terms + 1)]
    for _ in range(20):
        chosen = [samples[index] for index in reference]
        rows = [
            [*(point.argument**power for power in range(terms)), (-1) ** row / point.weight]
            for row, point in enumerate(chosen)
        ]
        *coefficients, _ = mp.lu_solve(rows, [point.wanted for point in chosen])
        runs = itertools.groupby(enumerate(errors(samples, coefficients)), lambda e: e[1] > 0)
        peaks = [max((abs(error), index) for index, error in run) for _, run in runs]
        while len(peaks) > terms + 1:
            peaks.pop(0 if peaks[0] < peaks[-1] else -1)
        previous, reference = reference, [index for _, index in peaks]
        if reference == previous:
            break
    return coefficients


def representable_fit(samples: Sequence[Sample], terms: int, precision: int) -> list[float]:
    """Round one coefficient at a time, and let the later ones make up for it."""
    if terms == 0:
        return []
    if samples[0].argument < 0:  # What is left over would have a pole inside the interval.
        return [rounded(coefficient, precision) for coefficient in remez(samples, terms)]
    first = rounded(remez(samples, terms)[0], precision)
    rest = [Sample(t, (wanted - first) / t, weight * t) for t, wanted, weight in samples]
    return [first, *representable_fit(rest, terms - 1, precision)]


def pieces(number: Real, precisions: Sequence[int]) -> list[float]:
    """Return floats of so many significant bits each, whose sum is nearest to the number."""
    found: list[float] = []
    for precision in precisions:
        found.append(rounded(number - mp.fsum(found), precision))
    return found


def two_over_pi_words(dtype: str) -> list[int]:
    """Return a word of zeros, then enough of the fraction for the largest exponent."""
    width = PRECISIONS[dtype] + EXPONENT_BITS[dtype]
    count = 2 ** (EXPONENT_BITS[dtype] - 1) // width + 4
    with mp.workprec(width * (count + 1)):
        digits = int(mp.ldexp(2 / mp.pi, width * count))
    return [digits >> (width * place) & (2**width - 1) for place in range(count, -1, -1)]


def entry(name: str, comment: str, texts: Callable[[str], Sequence[str]]) -> str:
    lines = [f"# {comment}", f"{name} = {{"]
    for dtype in PRECISIONS:
        lines += [f"    {dtype}: (", *(f"        {text}," for text in texts(dtype)), "    ),"]
    return "\n".join([*lines, "}\n"])


def polynomial_entry(fit: Fit) -> str:
    samples = sample(fit)
    fitted = {
        dtype: representable_fit(samples, terms, PRECISIONS[dtype])
        for dtype, terms in zip(PRECISIONS, fit.terms)
    }
    worst = (max(map(abs, errors(samples, found))) for found in fitted.values())
    bounds = " and ".join(f"2^{float(mp.log(error, 2)):.1f}" for error in worst)
    comment = f"{fit.formula}, within {bounds}"
    return entry(fit.name, comment, lambda dtype: list(map(repr, fitted[dtype])))


def constant_entry(name: str, comment: str, number: Real, lengths: Callable[[str], Any]) -> str:
    return entry(name, comment, lambda dtype: list(map(repr, pieces(number, lengths(dtype)))))


def main() -> None:
    def exact_times_exponent(dtype: str) -> list[int]:
        return [PRECISIONS[dtype] - EXPONENT_BITS[dtype], PRECISIONS[dtype]]

    short = "Two pieces; the first times any exponent is exact."
    entries = [
        '"""Written by tools/fit_coefficients.py. Polynomials list their constant term first."""\n',
        "from array_api_frame._base.dtypes import float32, float64\n",
        *map(polynomial_entry, FITS),
        constant_entry("LN2", short, mp.ln2, exact_times_exponent),
        constant_entry("LOG10_2", short, mp.log10(2), exact_times_exponent),
        constant_entry("TWO_THIRDS", "Two pieces.", mp.mpf(2) / 3, lambda d: [PRECISIONS[d]] * 2),
        constant_entry("HALF_PI", "Three pieces.", mp.pi / 2, lambda d: [PRECISIONS[d]] * 3),
        constant_entry(
            "HALF_PI_SHORT",
            "Pieces of half a significand, whose products are exact without fma, and the rest.",
            mp.pi / 2,
            lambda dtype: [PRECISIONS[dtype] // 2] * 4 + [PRECISIONS[dtype]],
        ),
        entry(
            "TWO_OVER_PI",
            "Words as wide as the float. The binary point follows the first.",
            lambda dtype: [f"0x{word:X}" for word in two_over_pi_words(dtype)],
        ),
    ]
    OUTPUT.write_text("\n".join(entries))


if __name__ == "__main__":
    main()
