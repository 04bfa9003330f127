"""Finds the power of two by which numbers can be divided, exactly, to bring them near 1."""

from typing import Any

import numpy as np

from array_api_frame._base.dtypes import HostArray
from array_api_frame._language import Value
from array_api_frame._ops import floats
from array_api_frame._ops.op import Op


def binade(x: Value) -> Value:
    """Round |x| down to a power of two whose reciprocal is normal too; 1 if `x` is not finite."""
    form = floats.format_of(x)
    exponent = (floats.magnitude_bits(x) >> form.fraction_bits) - form.bias
    limited = exponent.max(1 - form.bias).min(form.bias - 1)
    return floats.power_of_two((exponent > form.bias).select(0, limited))


def _binade_on_host(x: HostArray, out: Any = ...) -> HostArray:
    smallest = np.finfo(x.dtype).smallest_normal
    exponent = np.frexp(np.clip(np.abs(x), smallest, 1 / smallest))[1] - 1
    result: HostArray = np.ldexp(x.dtype.type(1), np.where(np.isfinite(x), exponent, 0), out=out)
    return result


BINADE = Op("binade", binade, "f", host=_binade_on_host, exact_kinds="f", cost=6)
