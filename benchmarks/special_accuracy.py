"""Print the worst relative error of each special function on a device, as a Markdown table.

The arguments reach into the tails and to extreme parameters. mpmath gives the exact values.
"""

import argparse
from collections.abc import Callable
from functools import cache
from typing import Any, TypeAlias

import numpy as np
from mpmath import mp

import array_api_frame as xp

Numbers: TypeAlias = np.ndarray[Any, Any]
Real: TypeAlias = Any  # mpmath has no type annotations.


def continued_fraction(first: Real, terms: Callable[[int], tuple[Real, Real]]) -> Real:
    """Return `first + a1 / (b1 + a2 / ...)`. mpmath's own series stall at large parameters."""
    value, above, below, settled = first, first, mp.zero, 0
    for n in range(1, 10**5):
        a, b = terms(n)
        below, above = 1 / (b + a * below), b + a / above
        value *= above * below
        settled = settled + 1 if abs(above * below - 1) < 1e-19 else 0
        if settled == 3:
            return value
    raise ArithmeticError("the reference did not converge")


def gamma_tails(a: Real, x: Real) -> tuple[Real, Real]:
    if a < 50 and x < a + 9:
        lower = mp.gammainc(a, 0, x, regularized=True)
        return lower, 1 - lower
    front = mp.exp(a * mp.log(x) - x - mp.loggamma(a))
    if x > a:
        upper = front / continued_fraction(x + 1 - a, lambda n: (n * (a - n), x + 2 * n + 1 - a))
        return 1 - upper, upper
    lower = front / continued_fraction(
        a, lambda n: (-(a + n // 2) * x if n % 2 else n // 2 * x, a + n)
    )
    return lower, 1 - lower


def beta_tails(a: Real, b: Real, x: Real, y: Real) -> tuple[Real, Real]:
    if x * (b + 1) > y * (a + 1):
        return beta_tails(b, a, y, x)[::-1]
    log_beta = mp.loggamma(a) + mp.loggamma(b) - mp.loggamma(a + b)
    front = mp.exp(a * mp.log(x) + b * mp.log(y) - log_beta) / a
    if a < 1 and x < 0.9:  # The complement can be tiny, so every digit is needed.
        lower = front * mp.hyp2f1(a + b, 1, a + 1, x)
        return lower, 1 - lower

    def terms(n: int) -> tuple[Real, Real]:
        m = n // 2
        above = -(a + m) * (a + b + m) if n % 2 else m * (b - m)
        return above * x / ((a + n - 1) * (a + n)), 1

    lower = front / continued_fraction(mp.one, terms)
    return lower, 1 - lower


def student(df: Real, t: Real) -> Real:
    beyond, _ = beta_tails(df / 2, mp.mpf(0.5), df / (df + t * t), t * t / (df + t * t))
    return beyond / 2 if t < 0 else 1 - beyond / 2


def fdtrc(m: Real, n: Real, x: Real) -> Real:
    return beta_tails(n / 2, m / 2, n / (n + m * x), m * x / (n + m * x))[0]


EXACT: dict[str, Callable[..., Real]] = {
    "erf": mp.erf,
    "erfc": mp.erfc,
    "ndtr": mp.ncdf,
    "expit": mp.sigmoid,
    "logit": lambda p: mp.log(p / (1 - p)),
    "entr": lambda x: -x * mp.log(x),
    "xlogy": lambda x, y: x * mp.log(y),
    "rel_entr": lambda x, y: x * mp.log(x / y),
    "gammaln": lambda x: mp.re(mp.loggamma(x)),
    "binom": lambda n, k: mp.gamma(n + 1) * mp.rgamma(k + 1) * mp.rgamma(n - k + 1),
    "gammainc": lambda a, x: gamma_tails(a, x)[0],
    "gammaincc": lambda a, x: gamma_tails(a, x)[1],
    "chdtr": lambda v, x: gamma_tails(v / 2, x / 2)[0],
    "chdtrc": lambda v, x: gamma_tails(v / 2, x / 2)[1],
    "betainc": lambda a, b, x: beta_tails(a, b, x, 1 - x)[0],
    "betaincc": lambda a, b, x: beta_tails(a, b, x, 1 - x)[1],
    "fdtrc": fdtrc,
    "stdtr": student,
}
# A quantile is judged by one Newton step on the distribution that it inverts.
INVERTED: dict[str, Callable[..., Real]] = {"ndtri": mp.ncdf, "stdtrit": student}
NAMES = [*EXACT, *INVERTED]


class Sampler:
    """Mixes ordinary arguments with extreme ones, for the range of a dtype."""

    def __init__(self, dtype: str, count: int) -> None:
        self.random, self.count = np.random.default_rng(count), count
        self.decades = np.finfo(dtype).maxexp * 0.29
        self.deviations = (self.decades * 4.6) ** 0.5  # Where a normal tail underflows.
        self.large = 10.0 ** np.finfo(dtype).precision

    def mix(self, *choices: Numbers) -> Numbers:
        return np.choose(self.random.integers(len(choices), size=self.count), choices)

    def between(self, low: float, high: float) -> Numbers:
        return self.random.uniform(low, high, self.count)

    def spread(self, low: float, high: float) -> Numbers:
        return np.exp(self.between(np.log(low), np.log(high)))

    def signed(self, sizes: Numbers) -> Numbers:
        return self.mix(sizes, -sizes)

    def anywhere(self) -> Numbers:
        return 10 ** self.between(-self.decades, self.decades)

    def score(self) -> Numbers:
        return self.signed(self.mix(self.spread(0.7, 5), self.between(1, self.deviations)))

    def probability(self) -> Numbers:
        small = self.mix(self.spread(1 / self.large, 0.5), 10 ** self.between(-self.decades, -1))
        close = self.spread(1 / self.large, 0.5)
        return self.mix(self.between(0, 1), small, 1 - close, 0.5 + self.signed(close))

    def shape(self) -> Numbers:
        whole = np.ceil(self.spread(1, 80)) / 2
        huge = self.spread(1e3, self.large**1.5)
        return self.mix(
            self.spread(1e-12, 1), self.spread(0.1, 8), self.spread(4, 3e3), whole, huge
        )

    def near_one(self, shape: Numbers) -> Numbers:
        """Return multiples of a mean, for a distribution as narrow as the shape makes it."""
        central = np.where(shape < 1e5, self.between(-1, 1), self.score())
        wide = np.maximum(shape, 1)
        factor = np.exp(self.mix(self.score(), self.score(), central) / np.sqrt(wide))
        return self.mix(factor, factor * wide / shape)

    def arguments(self, name: str) -> list[Numbers]:
        a, b = self.shape(), self.shape()
        ratio = self.near_one(a * b / (a + b))
        real = self.mix(self.between(-3, 3), self.score(), self.signed(1 / (1 + self.anywhere())))
        positive = self.mix(self.anywhere(), self.between(0, 4), 1 + self.signed(b / (1 + b)))
        match name:
            case "erf" | "erfc" | "ndtr":
                return [real]
            case "expit":
                return [real * abs(real) / 2]
            case "logit" | "ndtri":
                return [self.probability()]
            case "entr":
                return [positive]
            case "xlogy" | "rel_entr":
                return [a, self.mix(positive, a * ratio)]
            case "gammaln":
                # Between -2 and -20 it has zeros, near which only its absolute error is small.
                negative = -self.mix(self.between(0, 2), self.spread(20, 1e4), 1 / (1 + positive))
                return [self.mix(positive, positive + 1, self.between(2, 40), negative)]
            case "binom":
                n = self.mix(np.ceil(a), a, -a, self.between(0, 4 * self.decades))
                k = self.mix(self.between(-40, 40), n * self.between(-1, 2), b, -b)
                return [n, self.mix(k, np.round(k), n - k)]
            case "gammainc" | "gammaincc" | "chdtr" | "chdtrc":
                x = a * self.near_one(a)
                return [a, self.mix(x, x, x, self.between(0, 6), self.probability())]
            case "betainc" | "betaincc":
                x = a * ratio / (a * ratio + b)
                return [a, b, self.mix(x, x, self.probability())]
            case "fdtrc":
                return [a, b, self.mix(ratio, ratio, self.spread(1e-9, 1e9))]
            case "stdtr":
                return [a, self.mix(real, real, self.signed(self.anywhere()))]
            case _:
                return [a, self.probability()]


@cache
def cases(name: str, dtype: str, count: int) -> Numbers:
    """Return one row for each argument, without the points that rounding moved onto an edge."""
    with np.errstate(all="ignore"):
        rows = np.array(Sampler(dtype, count).arguments(name)).astype(dtype)
    inside = (np.isfinite(rows) & (abs(rows) > 4 * np.finfo(dtype).tiny)).all(axis=0)
    if name in ("logit", "ndtri", "stdtrit", "betainc", "betaincc"):
        inside &= rows[-1] < 1
    if name in ("gammaln", "binom"):
        inside &= (rows[0] > 0) | (rows[0] % 1 != 0)
    return np.ascontiguousarray(rows[:, inside])


@cache
def exact_value(name: str, *point: float) -> Real:
    with mp.workdps(100):
        return EXACT[name](*map(mp.mpf, point))


def quantile_error(name: str, point: list[float], found: float, largest: float) -> float:
    with mp.workdps(100):
        *parameters, p = map(mp.mpf, point)
        if np.isnan(found) or np.sign(found) != np.sign(point[-1] - 0.5):
            return np.inf
        if not found:
            return 0.0
        tail, t = min(p, 1 - p), -mp.mpf(min(abs(found), largest))
        here = INVERTED[name](*parameters, t)
        if np.isinf(found):
            return 0.0 if here > tail else np.inf
        change = INVERTED[name](*parameters, t * (1 - mp.mpf(1e-7))) - here
        return float(abs((here - tail) / change)) * 1e-7


def errors(name: str, dtype: str, device: Any, count: int) -> Numbers:
    """Return the relative error at each case. Underflow counts against a small normal number."""
    rows, limits = cases(name, dtype, count), np.finfo(dtype)
    results = getattr(xp.special, name)(*(xp.asarray(row, device=device) for row in rows))
    largest, floor, measured = float(limits.max), float(limits.tiny / limits.eps), []
    for point, found in zip(rows.T.tolist(), np.asarray(results).tolist()):
        if name in INVERTED:
            measured.append(quantile_error(name, point, found, largest))
            continue
        exact = max(min(exact_value(name, *point), largest), -largest)
        error = abs(np.clip(found, -largest, largest).item() - exact) / max(abs(exact), floor)
        measured.append(float(error))
    return np.nan_to_num(measured, nan=np.inf, posinf=np.inf)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=NAMES)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--count", type=int, default=2000, help="arguments for each function")
    options = parser.parse_args()
    present = xp.__array_namespace_info__().dtypes(device=options.device, kind="real floating")
    print("| Function | dtype | Worst error | At |\n|---|---|---:|---|")
    for name in options.names:
        for dtype in sorted({"float32", "float64"} & set(present)):
            found = errors(name, dtype, options.device, options.count)
            worst = cases(name, dtype, options.count)[:, found.argmax()].tolist()
            print(f"| `{name}` | {dtype} | {found.max():.1e} | {worst} |", flush=True)


if __name__ == "__main__":
    main()
