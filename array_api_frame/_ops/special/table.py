"""One record for each special function.

Those that iterate cost more than the planner puts in one kernel, so each gets a kernel of its own.
That also keeps their loops out of a reduction's, within any `Target.max_loop_rounds`.
"""

from collections.abc import Callable
from functools import partial

from array_api_frame._base.dtypes import float64
from array_api_frame._language import Value
from array_api_frame._ops.op import Op
from array_api_frame._ops.special import entropy, gamma, incomplete, normal, student


def _delicate(name: str, function: Callable[..., Value], cost: int) -> Op:
    """Define an operation that computes in float64 wherever the device has it."""

    def body(*operands: Value) -> Value:
        dtype = operands[0].dtype
        working = dtype if float64 in operands[0].builder.target.missing_dtypes else float64
        return function(*(operand.cast(working).spread() for operand in operands)).cast(dtype)

    return Op(name, body, "f", cost=cost)


def _both_tails(names: str, function: Callable[..., Value], cost: int) -> list[Op]:
    sides = zip(names.split(), (False, True))
    return [_delicate(name, partial(function, upper=upper), cost) for name, upper in sides]


ERF = Op("erf", normal.erf, "f", cost=65)
ERFC = Op("erfc", normal.erfc, "f", cost=60)
NDTR = Op("ndtr", normal.ndtr, "f", cost=65)
NDTRI = Op("ndtri", normal.ndtri, "f", cost=85)

EXPIT = Op("expit", entropy.expit, "f", cost=28)
LOGIT = Op("logit", entropy.logit, "f", cost=50)
XLOGY = Op("xlogy", entropy.xlogy, "fc", cost=28)
ENTR = Op("entr", entropy.entr, "f", cost=28)
REL_ENTR = Op("rel_entr", entropy.rel_entr, "f", cost=55)

GAMMALN = _delicate("gammaln", gamma.gammaln, 100)
BINOM = _delicate("binom", gamma.binom, 600)

GAMMAINC, GAMMAINCC = _both_tails("gammainc gammaincc", incomplete.incomplete_gamma, 1200)
CHDTR, CHDTRC = _both_tails("chdtr chdtrc", incomplete.chi_square, 1200)
BETAINC, BETAINCC = _both_tails("betainc betaincc", incomplete.incomplete_beta, 1600)
FDTRC = _delicate("fdtrc", incomplete.fdtrc, 1700)
STDTR = _delicate("stdtr", student.stdtr, 1600)
STDTRIT = _delicate("stdtrit", student.stdtrit, 4500)
