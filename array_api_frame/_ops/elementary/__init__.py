"""The real elementary functions, on float32 or float64 Values, each within 4 ULP."""

from array_api_frame._ops.elementary.exponential import exp, exp_of_sum, expm1
from array_api_frame._ops.elementary.hyperbolic import acosh, asinh, atanh, cosh, sinh, tanh
from array_api_frame._ops.elementary.inverse_trigonometric import acos, asin, atan, atan2
from array_api_frame._ops.elementary.logarithmic import (
    extended_log,
    log,
    log1p,
    log2,
    log10,
    log_of_sum,
    logaddexp,
)
from array_api_frame._ops.elementary.powers import hypot, power
from array_api_frame._ops.elementary.trigonometric import cos, sin, sincos, tan

__all__ = [
    "acos", "acosh", "asin", "asinh", "atan", "atan2", "atanh", "cos", "cosh", "exp", "exp_of_sum",
    "expm1", "extended_log", "hypot", "log", "log1p", "log2", "log10", "log_of_sum", "logaddexp",
    "power", "sin", "sincos", "sinh", "tan", "tanh",
]  # fmt: skip
