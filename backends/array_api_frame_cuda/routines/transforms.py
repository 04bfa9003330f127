"""Fourier transforms through cuFFT, of input that has already been cut or padded."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

import cupy
import numpy as np

# cuFFT's answer is undefined unless the terms at frequency zero and at the Nyquist frequency of
# the last axis are the conjugates of their mirror images. NumPy takes the part that is.
_SYMMETRISE = """
const long long column = i % columns;
T term = x[i];
if (column == 0 || column == nyquist) {
    const long long line = i / columns, row = line % rows, plane = line / rows % planes;
    const long long mirror = line + ((planes - plane) % planes - plane) * rows
        + (rows - row) % rows - row;
    const T image = x[mirror * columns + column];
    term = mirror == line
        ? T(term.real(), 0)
        : T((term.real() + image.real()) / 2, (term.imag() - image.imag()) / 2);
}
y = term;
"""


@cache
def _symmetriser() -> Any:
    inputs = "raw T x, int64 planes, int64 rows, int64 columns, int64 nyquist"
    return cupy.ElementwiseKernel(inputs, "T y", _SYMMETRISE, "array_api_frame_symmetrise")


def _longer_than_one(x: Any, axes: Sequence[int]) -> list[int]:
    """An axis of one point is its own transform, and cuFFT refuses some plans that have one."""
    return [axis for axis in axes if x.shape[axis] > 1]


def _complex(name: str, x: Any, lengths: Sequence[int], axes: Sequence[int], norm: str) -> Any:
    axes = _longer_than_one(x, axes)
    return getattr(cupy.fft, name)(x, None, axes, norm) if axes else x.copy()


def rfftn(x: Any, lengths: Sequence[int], axes: Sequence[int], norm: str) -> Any:
    if lengths[-1] == 1:
        return _complex("fftn", x.astype(np.result_type(x.dtype, 1j)), lengths, axes, norm)
    if x.data.ptr % (2 * x.itemsize):  # cuFFT reads the numbers in aligned pairs.
        x = x.copy()
    return cupy.fft.rfftn(x, None, _longer_than_one(x, axes), norm)


def irfftn(x: Any, lengths: Sequence[int], axes: Sequence[int], norm: str) -> Any:
    """cuFFT overwrites its input, so it gets a copy, which is symmetrised on the way."""
    from cupyx.scipy import fft  # It imports SciPy's, if that is installed.

    length, others = lengths[-1], sorted(_longer_than_one(x, axes[:-1]))
    if length == 1:
        return _complex("ifftn", x, lengths, others, norm).real.copy()
    if len(others) > 2:  # A plan has at most three axes.
        x, others = _complex("ifftn", x, lengths, others, norm), []
    planned = [*others, axes[-1]]
    order = [axis for axis in range(x.ndim) if axis not in planned] + planned
    sides = [x.shape[axis] for axis in others]
    x = x.transpose(order)
    spectrum = cupy.empty(x.shape, x.dtype)
    nyquist = 0 if length % 2 else length // 2
    _symmetriser()(x, *[1, 1, *sides][-2:], x.shape[-1], nyquist, spectrum)
    last_axes = tuple(range(x.ndim - len(planned), x.ndim))
    signal = fft.irfftn(spectrum, (*sides, length), last_axes, norm, overwrite_x=True)
    return signal.transpose([order.index(axis) for axis in range(x.ndim)])


ROUTINES: dict[str, Callable[..., Any]] = {
    "fftn": partial(_complex, "fftn"),
    "ifftn": partial(_complex, "ifftn"),
    "rfftn": rfftn,
    "irfftn": irfftn,
}
