"""The kernels of the portable FFT. They transform the middle axis of row-major complex arrays.

Roots of unity are computed where they are needed, from exact integer fractions of a turn. So no
table is stored, and lengths and the direction are only parameters.
"""

import cmath
import math
from collections.abc import Sequence
from fractions import Fraction
from functools import lru_cache

from array_api_frame._base.dtypes import DType, float64, real_of, unsigned_of
from array_api_frame._kernels.body import load_run, store_run
from array_api_frame._kernels.grid import GROUP_SIZE, run_length
from array_api_frame._language import Kernel, KernelBuilder, Memory, Target, Value, Variable
from array_api_frame._ops.arithmetic import multiply_complex
from array_api_frame._ops.elementary.coefficients import HALF_PI
from array_api_frame._ops.elementary.trigonometric import sine_in_quadrant
from array_api_frame._ops.elements import Complex, split


@lru_cache(1024)
def circle_arguments(steps: int, dtype: DType) -> tuple[int, float, float, float]:
    """Return the arguments of a `_Circle` that is divided into so many steps."""
    quarter_step = sum(map(Fraction, HALF_PI[float64])) / steps
    head = float(real_of(dtype).type(float(quarter_step)))
    return steps, 4 / steps, head, float(quarter_step - Fraction(head))


class _Circle:
    def __init__(self, k: KernelBuilder, dtype: DType, index: DType) -> None:
        self.steps = k.parameter(index)
        self._quadrants, self._head, self._tail = (k.parameter(real_of(dtype)) for _ in range(3))

    def root(self, step: Value) -> Complex:
        """Return `exp(-2 pi i step / steps)`, for a step within one turn."""
        real = self._head.dtype
        quadrant = (step.cast(real) * self._quadrants).rint().cast(step.dtype)
        rest = (step * 4 - quadrant * self.steps).cast(real)
        angle, turns = rest.fma(self._head, rest * self._tail), quadrant.cast(unsigned_of(real))
        return Complex(sine_in_quadrant(angle, turns + 1), sine_in_quadrant(angle, turns + 2))


def _plus(a: Complex, b: Complex) -> Complex:
    return Complex(a.real + b.real, a.imag + b.imag)


def _minus(a: Complex, b: Complex) -> Complex:
    return Complex(a.real - b.real, a.imag - b.imag)


def _turn(x: Complex, step: int, steps: int) -> Complex:
    """Multiply by the constant `exp(-2 pi i step / steps)`."""
    quadrants, rest = divmod(4 * step, steps)
    if rest:
        root = cmath.exp(-0.5j * math.pi * rest / steps)
        x = multiply_complex(x, Complex(x.real.like(root.real), x.real.like(root.imag)))
    for _ in range(quadrants % 4):
        x = Complex(x.imag, -x.real)
    return x


def _weighted_sum(terms: Sequence[Complex], weights: Sequence[float]) -> Complex:
    real, imag = (part * weights[0] for part in terms[0])
    for term, weight in zip(terms[1:], weights[1:]):
        real, imag = term.real.fma(weight, real), term.imag.fma(weight, imag)
    return Complex(real, imag)


def _odd_prime_dft(points: Sequence[Complex]) -> list[Complex]:
    """Opposite points, and opposite frequencies, share their multiplications."""
    count, first = len(points), points[0]
    half = range(1, count // 2 + 1)
    sums = [_plus(points[j], points[-j]) for j in half]
    differences = [_minus(points[j], points[-j]) for j in half]
    result = [first] * count
    for frequency in half:
        # Angles stay within half a turn of zero, where they are rounded least.
        steps = [(j * frequency + count // 2) % count - count // 2 for j in half]
        angles = [math.tau * step / count for step in steps]
        even = _plus(first, _weighted_sum(sums, [math.cos(angle) for angle in angles]))
        odd = _turn(_weighted_sum(differences, [math.sin(angle) for angle in angles]), 1, 4)
        result[frequency], result[-frequency] = _plus(even, odd), _minus(even, odd)
        result[0] = _plus(result[0], sums[frequency - 1])
    return result


def _dft(points: Sequence[Complex]) -> list[Complex]:
    """Transform values that are in registers."""
    count = len(points)
    if count <= 2:
        return [_plus(*points), _minus(*points)] if count == 2 else list(points)
    factor = next((each for each in (4, *range(2, count)) if each < count and not count % each), 0)
    if not factor:
        return _odd_prime_dft(points)
    parts = [_dft(points[start::factor]) for start in range(factor)]
    merged = [
        _dft([_turn(part[low], start * low, count) for start, part in enumerate(parts)])
        for low in range(count // factor)
    ]
    return [each[high] for high in range(factor) for each in merged]


def _twiddles(circle: _Circle, step: Value, count: int) -> list[Complex]:
    """Return the roots for multiples of a step. Each is at most one product from computed ones."""
    base = math.isqrt(count - 1) + 1
    roots: dict[int, Complex] = {}
    for multiple in range(1, count):
        low = multiple % base
        if low in (0, multiple):
            roots[multiple] = circle.root(step * multiple)
        else:
            roots[multiple] = multiply_complex(roots[low], roots[multiple - low])
    return list(roots.values())


def _load(memory: Memory, address: Value, dtype: DType) -> Complex:
    return Complex(*split(load_run(memory, address, dtype)[0]))


class _FourierKernel:
    """What the kernels declare alike. A launch gives the number of threads and a circle first."""

    def __init__(self, name: str, target: Target, dtype: DType, index: DType) -> None:
        self.k = k = KernelBuilder(name, target, group_size=GROUP_SIZE)
        self.output = k.buffer(real_of(dtype), writable=True)
        self.number = k.group().cast(index) * GROUP_SIZE + k.thread().cast(index)
        self.has_work = self.number < k.parameter(index)
        self.circle = _Circle(k, dtype, index)


def stockham_pass(target: Target, dtype: DType, index: DType, radix: int, leading: bool) -> Kernel:
    """Merge `radix` transforms of one length into one, with a thread for each butterfly.

    In a `leading` pass that length is 1 and the axis is the last, so that there are no twiddles
    and a thread's results are neighbours.
    """
    kernel = _FourierKernel(f"fft_radix{radix}", target, dtype, index)
    k, number = kernel.k, kernel.number
    source = k.buffer(real_of(dtype))
    # The distances between a butterfly's inputs, between its outputs, and along the axis.
    gather, scatter, inner = (k.parameter(index) for _ in range(3))
    sign, scale = (k.parameter(real_of(dtype)) for _ in range(2))  # An inverse conjugates twice.
    with k.when(kernel.has_work):
        start = number + number // gather * gather * (radix - 1)
        loaded = [_load(source, start + gather * each, dtype) for each in range(radix)]
        points = [Complex(real, imag * sign) for real, imag in loaded]
        within = number - number // scatter * scatter
        if not leading:
            twiddles = _twiddles(kernel.circle, within // inner, radix)
            points[1:] = map(multiply_complex, points[1:], twiddles)
        results = [Complex(real * scale, imag * (scale * sign)) for real, imag in _dft(points)]
        run = math.gcd(run_length(dtype), radix) if leading else 1
        for each in range(0, radix, run):
            if leading:
                address = number * radix + each
            else:
                address = (number - within) * radix + within + scatter * each
            store_run(kernel.output, address, results[each : each + run], dtype)
    return k.finish()


def untangle(target: Target, dtype: DType, index: DType, inverse: bool) -> Kernel:
    """Turn the transform of real numbers taken in pairs into that of the numbers, or back.

    The circle has a step for each number. The first has half as many terms, the second one more.
    """
    kernel = _FourierKernel("fft_untangle", target, dtype, index)
    k, number, half = kernel.k, kernel.number, kernel.circle.steps >> 1
    source, inner = k.buffer(real_of(dtype)), k.parameter(index)
    given, made = (half + 1, half) if inverse else (half, half + 1)
    with k.when(kernel.has_work):
        line, frequency = number // inner // made, number // inner % made
        start = line * given * inner + number % inner
        a, b = (
            _load(source, start + (each < given).select(each, 0) * inner, dtype)
            for each in (frequency, half - frequency)
        )
        root = kernel.circle.root(frequency)
        if inverse:
            # Real numbers have no imaginary part at the two ends of their spectrum.
            a, b = (Complex(x.real, (frequency == 0).select(0, x.imag)) for x in (a, b))
            root = Complex(-root.real, root.imag)
        b = Complex(b.real, -b.imag)
        result = _plus(_plus(a, b), _turn(multiply_complex(_minus(a, b), root), 1, 4))
        if not inverse:
            result = Complex(result.real * 0.5, result.imag * 0.5)
        store_run(kernel.output, number, [result], dtype)
    return k.finish()


def chirp(target: Target, dtype: DType, index: DType) -> Kernel:
    """Write `exp(-sign pi i j**2 / n)` for `|j| < n` around a ring, and zeros elsewhere.

    The circle has `2 n` steps.
    """
    kernel = _FourierKernel("fft_chirp", target, dtype, index)
    k, steps = kernel.k, kernel.circle.steps
    ring, bits, sign = k.parameter(index), k.parameter(index), k.parameter(real_of(dtype))

    def wrapped(step: Value) -> Value:
        return (step < steps).select(step, step - steps)

    with k.when(kernel.has_work):
        distance = kernel.number.min(ring - kernel.number)
        # The square would overflow, so it is built a bit at a time, modulo a turn.
        square = Variable(distance.like(0))
        with k.loop(0, bits) as bit:
            digit = (distance >> (bits - 1 - bit)) & 1
            square.set(wrapped(wrapped(square.get() * 2) + digit * distance))
        real, imag = kernel.circle.root(square.get())
        inside = distance * 2 < steps
        value = Complex(inside.select(real, 0), inside.select(imag * sign, 0))
        store_run(kernel.output, kernel.number, [value], dtype)
    return k.finish()
