"""Print the worst error of each elementary function on a device, in ULP, as a Markdown table.

Every sample is screened against NumPy in a wider type. mpmath then judges the worst ones, and a
random few, so the figures do not rest on the C library.
"""

import argparse
import math
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from mpmath import mp

import array_api_frame as xp

Numbers: TypeAlias = np.ndarray[Any, Any]

UNARY: dict[str, Callable[..., Any]] = {
    "exp": mp.exp, "expm1": mp.expm1,
    "log": mp.log, "log1p": mp.log1p, "log2": lambda x: mp.log(x, 2), "log10": mp.log10,
    "sqrt": mp.sqrt, "sin": mp.sin, "cos": mp.cos, "tan": mp.tan,
    "asin": mp.asin, "acos": mp.acos, "atan": mp.atan,
    "sinh": mp.sinh, "cosh": mp.cosh, "tanh": mp.tanh,
    "asinh": mp.asinh, "acosh": mp.acosh, "atanh": mp.atanh,
}  # fmt: skip
BINARY: dict[str, Callable[..., Any]] = {
    "atan2": mp.atan2,
    "hypot": mp.hypot,
    "pow": mp.power,
    "logaddexp": lambda a, b: max(a, b) + mp.log1p(mp.exp(-abs(a - b))),
}
EXACT = UNARY | BINARY
DTYPES = ("float32", "float64", "complex64", "complex128")
WIDER = dict(zip(DTYPES, (np.float64, np.longdouble, np.complex128, np.clongdouble)))
# Of all float32 and float64 numbers, these are about the nearest to a multiple of pi/2.
HARD_ANGLES = (16367173 * 2.0**72, 252.89820861816406, 6381956970095103 * 2.0**797)


def real_samples(dtype: Any, count: int, rng: np.random.Generator) -> Numbers:
    """Cover every binade, the range of each reduction, and the places where digits cancel."""
    info, size = np.finfo(dtype), count // 12
    signs = rng.choice([-1.0, 1.0], size)
    reach = -math.log(info.smallest_subnormal) + 1
    families = [
        np.frombuffer(rng.bytes(2 * size * info.bits // 8), dtype),
        *(rng.uniform(-end, end, size) for end in (1, 4, 20, reach, 2.0**18)),
        signs * 2 ** rng.uniform(-info.nmant - 4, 45, size),
        signs * (1 + rng.normal(size=size) * 2 ** rng.uniform(-info.nmant, 0, size)),
        np.floor(2 ** rng.uniform(0, 45, size)) * (math.pi / 2),
        signs * (math.log(info.max) + rng.uniform(-1, 1, size)),
        signs * info.smallest_normal * 2 ** rng.uniform(-info.nmant, 4, size),
        np.array([*HARD_ANGLES, info.max]),
    ]
    return np.concatenate([family.astype(dtype) for family in families])


def samples(name: str, dtype: str, count: int, rng: np.random.Generator) -> list[Numbers]:
    first = real_samples(np.finfo(dtype).dtype, count, rng)
    # Half of the pairs are alike in size, and half unrelated.
    alike = real_samples(first.dtype, count, rng)
    second = np.where(rng.random(first.size) < 0.5, alike, rng.permutation(alike))
    if dtype.startswith("complex"):
        return [np.stack([first, second], axis=1).view(dtype).ravel()]
    if name == "pow":
        reach = -math.log(np.finfo(dtype).smallest_subnormal)
        aimed = (rng.uniform(-reach, reach, first.size) / np.log(abs(first))).astype(dtype)
        second = np.where(first < 0, np.rint(aimed), aimed)
    return [first, second] if name in BINARY else [first]


def keeps_subnormals(dtype: Any, device: Any) -> bool:
    info = np.finfo(dtype)
    tiny = xp.asarray(np.full(1, info.smallest_normal), device=device)
    return bool(np.asarray(tiny * 0.5)[0] != 0)


def units(name: str, exact: Numbers, operands: list[Numbers]) -> Numbers:
    """Return the spacing of floats at each result, or at the larger part of a complex one."""
    size = np.maximum(abs(exact.real), abs(exact.imag))
    if name == "logaddexp":
        size = np.maximum(size, abs(np.maximum(*operands)))
    info = np.finfo(operands[0].dtype)
    return np.ldexp(info.eps, np.frexp(np.maximum(size, info.smallest_normal))[1] - 1)


@np.errstate(all="ignore")
def worst_error(name: str, dtype: str, device: Any, count: int, judged: int) -> float:
    """Return the largest error over about `count` samples, of which mpmath sees `2 * judged`."""
    rng, info = np.random.default_rng(0), np.finfo(dtype)
    operands = samples(name, dtype, count, rng)
    found = np.asarray(getattr(xp, name)(*(xp.asarray(x, device=device) for x in operands)))
    wide = getattr(np, name)(*(x.astype(WIDER[dtype]) for x in operands))

    flushes = str(device).startswith("wgpu") and not keeps_subnormals(dtype, device)
    least = info.smallest_normal if flushes else info.smallest_subnormal
    usable = (abs(wide) >= least) & np.isfinite(wide.astype(dtype))
    if flushes and dtype.startswith("complex"):
        # A part whose true value is subnormal may be zero. The other part is still measured.
        found = found.copy()
        for ours, true in ((found.real, wide.real), (found.imag, wide.imag)):
            np.copyto(ours, true, "same_kind", (ours == 0) & (abs(true) < least))
    for operand in operands:
        # mpmath has no signed zero with which to choose the side of a branch cut.
        for part in (operand.real, operand.imag) if operand.dtype.kind == "c" else (operand,):
            usable &= np.isfinite(part) & (abs(part) >= least)
    found, wide, operands = found[usable], wide[usable], [x[usable] for x in operands]
    if not np.isfinite(found).all():
        return math.inf

    spacing = units(name, wide, operands)
    suspects = np.argsort(abs(found - wide) / spacing)[-judged:]
    if name == "log1p" and dtype.startswith("complex"):  # NumPy is no guide near zero.
        suspects = np.argsort(abs(found - wide) / spacing * (abs(wide) > 0.01))[-judged:]
        spacing = units(name, np.where(abs(wide) > 0.01, wide, found), operands)
    worst = 0.0
    for index in (*suspects, *rng.integers(found.size, size=judged)):
        # mpmath's complex formulas cancel across the whole range of exponents.
        with mp.workprec(4 * info.maxexp if dtype.startswith("complex") else 160):
            exact = EXACT[name](*(mp.mpmathify(x[index].item()) for x in operands))
            error = mp.mpmathify(found[index].item()) - exact
            worst = max(worst, max(abs(error.real), abs(error.imag)) / float(spacing[index]))
    return float(worst)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--samples", type=int, default=600_000, help="for each real function")
    options = parser.parse_args()
    device = xp.Device(options.device)
    dtypes = [
        name for name in DTYPES if name in xp.__array_namespace_info__().dtypes(device=device)
    ]

    def cell(name: str, dtype: str) -> str:
        if not dtype.startswith("complex"):
            return f"{worst_error(name, dtype, device, options.samples, 200):.2f}"
        if name in BINARY:
            return ""
        return f"{worst_error(name, dtype, device, options.samples // 6, 20):.2f}"

    print(f"| Function | {' | '.join(dtypes)} |\n|---|{'---:|' * len(dtypes)}")
    for name in EXACT:
        print(f"| `{name}` | {' | '.join(cell(name, dtype) for dtype in dtypes)} |", flush=True)


if __name__ == "__main__":
    main()
