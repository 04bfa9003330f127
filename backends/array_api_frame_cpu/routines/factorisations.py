"""LAPACK's factorisations, through NumPy."""

from collections.abc import Callable
from typing import Any

from numpy import linalg

ROUTINES: dict[str, Callable[..., Any]] = {
    "cholesky": linalg.cholesky,
    "det": linalg.det,
    "eig": linalg.eig,
    "eigh": linalg.eigh,
    "eigvals": linalg.eigvals,
    "eigvalsh": linalg.eigvalsh,
    "inv": linalg.inv,
    "qr": lambda x, complete: linalg.qr(x, "complete" if complete else "reduced"),
    "slogdet": linalg.slogdet,
    "solve": linalg.solve,
    "svd": linalg.svd,
    "svdvals": linalg.svdvals,
}
