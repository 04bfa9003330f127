"""Fit the approximations of the special functions, and write the module that holds them.

Run as `python tools/fit_special.py`. It takes a few seconds.
"""

import textwrap
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from fit_coefficients import PRECISIONS, Real, rounded
from mpmath import mp

OUTPUT = Path(__file__).parents[1] / "array_api_frame/_ops/special/coefficients.py"
GRID_POINTS = 120
UNIFORM_TERMS = {"float32": 8, "float64": 19}


class Fit(NamedTuple):
    """`function(x) = P(x) / Q(x)` to a relative error. Pairs are for float32 and float64."""

    name: str
    formula: str
    function: Callable[[Real], Real]
    start: Real
    ends: tuple[Real, Real]
    degrees: tuple[tuple[int, int], tuple[int, int]]


def stirling_remainder(w: Real) -> Real:
    x = 1 / w
    return (mp.loggamma(x) - (x - 0.5) * mp.log(x) + x - mp.log(2 * mp.pi) / 2) * x


def central_quantile(t: Real) -> Real:
    offset = mp.sqrt(mp.mpf(3) / 16 - t)
    return mp.sqrt(2) * mp.erfinv(2 * offset) / offset


def tail_quantile(t: Real) -> Real:
    r = t + 1.5
    return mp.findroot(lambda z: mp.log(mp.ncdf(-z)) + r * r, 1.4 * r, tol=1e-60)


FITS = (
    Fit(
        "ERF", "erf(x) / x at x^2", lambda t: mp.erf(mp.sqrt(t)) / mp.sqrt(t),
        0, (1, 1), ((6, 0), (11, 0)),
    ),
    Fit(
        "SCALED_ERFC", "exp(x^2) erfc(x) at x", lambda x: mp.exp(x * x) * mp.erfc(x),
        0, (11, 28), ((4, 5), (9, 10)),
    ),
    Fit(
        "CENTRAL_QUANTILE", "ndtri(1/2 + x) / x at 3/16 - x^2", central_quantile,
        0, (0.1875, 0.1875), ((3, 4), (8, 8)),
    ),
    Fit(
        "TAIL_QUANTILE", "-ndtri(exp(-x^2)) at x - 3/2", tail_quantile,
        0.125, (9, 26), ((4, 3), (11, 10)),
    ),
    Fit(
        "LOG_FACTORIAL", "log(x!) / (x (x - 1)) at x", lambda x: mp.loggamma(1 + x) / (x * (x - 1)),
        -0.5, (2, 2), ((4, 4), (9, 8)),
    ),
    Fit(
        "STIRLING", "x log(x! / (sqrt(2 pi x) (x / e)^x)) at 1 / x", stirling_remainder,
        0, (1, 1), ((4, 4), (9, 9)),
    ),
    Fit(
        "SIN_PI", "sin(pi x) / x at x^2", lambda t: mp.sinpi(mp.sqrt(t)) / mp.sqrt(t),
        0, (0.25, 0.25), ((4, 0), (8, 0)),
    ),
)  # fmt: skip


def nodes(low: Real, high: Real, count: int) -> list[Real]:
    """Return points that crowd toward both ends, as Chebyshev's do."""
    return [low + (high - low) * mp.sinpi(mp.mpf(n + 0.5) / (2 * count)) ** 2 for n in range(count)]


def evaluate(coefficients: Sequence[Real], x: Real) -> Real:
    return mp.polyval(coefficients[::-1], x)


def rational_fit(points: Sequence[tuple[Real, Real]], above: int, below: int) -> list[list[Real]]:
    """Minimise the squares of `(P - f Q) / (f Q')`, where Q' is the previous round's Q."""
    denominator = [mp.one]
    for _ in range(5 if below else 1):
        rows = []
        for x, f in points:
            weight = 1 / (f * evaluate(denominator, x))
            terms = [x**n for n in range(above + 1)] + [-f * x**n for n in range(1, below + 1)]
            rows.append([weight * term for term in (*terms, f)])
        *columns, wanted = zip(*rows)
        normal = [[mp.fdot(first, second) for second in columns] for first in columns]
        solution = list(mp.lu_solve(normal, [mp.fdot(column, wanted) for column in columns]))
        denominator = [mp.one, *solution[above + 1 :]]
    return [solution[: above + 1], denominator]


def uniform_series(product: Real, count: int) -> list[Real]:
    """Expand `zeta / u` in zeta, where `u du = (1 + skew u - product u^2) zeta dzeta`.

    The constant term is left out, and odd terms are divided by the skew.
    """
    skew = mp.sqrt(1 - 4 * product)
    u, square = [0, mp.one], [0, 0, mp.one]
    for k in range(2, count + 2):
        square.append(2 * (skew * u[k - 1] - product * square[k - 1]) / (k + 1))
        u.append((square[k + 1] - mp.fsum(u[i] * u[k + 1 - i] for i in range(2, k))) / 2)
    series = [mp.one]
    for k in range(1, count + 1):
        series.append(-mp.fsum(u[i + 1] * series[k - i] for i in range(1, k + 1)))
    return [term / skew ** (k % 2) for k, term in enumerate(series)][1:]


def uniform_polynomials(count: int) -> list[list[Real]]:
    """Each of those terms is a polynomial in the product, which interpolation finds exactly."""
    products = nodes(0, 0.25, count // 2 + 1)
    values = [uniform_series(product, count) for product in products]
    polynomials = []
    for term in range(count):
        length = (term + 1) // 2 + 1
        powers = [[product**n for n in range(length)] for product in products[:length]]
        solution = mp.lu_solve(powers, [each[term] for each in values[:length]])
        polynomials.append([mp.chop(number, 1e-60) for number in solution])
    return polynomials


def entry(name: str, comment: str, tables: dict[str, list[list[Real]]]) -> str:
    lines = [f"# {comment}", f"{name}: Table = {{"]
    for dtype, rows in tables.items():
        lines.append(f"    {dtype}: (")
        for row in rows:
            text = f"{tuple(rounded(number, PRECISIONS[dtype]) for number in row)},"
            lines += textwrap.wrap(text, 100, initial_indent=" " * 8, subsequent_indent=" " * 9)
        lines.append("    ),")
    return "\n".join([*lines, "}  # fmt: skip\n"])


def rational_entry(fit: Fit) -> str:
    tables, bounds = {}, []
    for dtype, end, degrees in zip(PRECISIONS, fit.ends, fit.degrees):
        points = [(x, fit.function(x)) for x in nodes(fit.start, end, GRID_POINTS)]
        above, below = tables[dtype] = rational_fit(points, *degrees)
        worst = max(abs(evaluate(above, x) / evaluate(below, x) / f - 1) for x, f in points)
        bounds.append(f"2^{float(mp.log(worst, 2)):.1f}")
    return entry(fit.name, f"{fit.formula}, within {' and '.join(bounds)}", tables)


def main() -> None:
    entries = [
        '"""Written by tools/fit_special.py. Polynomials list their constant term first."""\n',
        "from array_api_frame._base.dtypes import DType, float32, float64\n",
        "# A numerator and a denominator, unless it is said otherwise.",
        "Table = dict[DType, tuple[tuple[float, ...], ...]]\n",
        *map(rational_entry, FITS),
        entry(
            "UNIFORM",
            "For each power of zeta from the first, a polynomial in a b / (a + b)^2.",
            {dtype: uniform_polynomials(count) for dtype, count in UNIFORM_TERMS.items()},
        ),
    ]
    OUTPUT.write_text("\n".join(entries))


if __name__ == "__main__":
    main()
