"""The standard's linear algebra extension. Its functions take stacks of matrices, on any device."""

from numpy.linalg import LinAlgError

from array_api_frame._standard.linear_algebra import matmul, tensordot, vecdot
from array_api_frame._standard.manipulation import matrix_transpose
from array_api_frame.linalg._decompositions import (
    EighResult,
    EigResult,
    QRResult,
    SVDResult,
    cholesky,
    eig,
    eigh,
    eigvals,
    eigvalsh,
    qr,
    svd,
    svdvals,
)
from array_api_frame.linalg._inverses import (
    SlogdetResult,
    det,
    inv,
    matrix_power,
    matrix_rank,
    pinv,
    slogdet,
    solve,
)
from array_api_frame.linalg._norms import matrix_norm, vector_norm
from array_api_frame.linalg._products import cross, diagonal, outer, trace

__all__ = [
    "EigResult", "EighResult", "LinAlgError", "QRResult", "SVDResult", "SlogdetResult", "cholesky",
    "cross", "det", "diagonal", "eig", "eigh", "eigvals", "eigvalsh", "inv", "matmul",
    "matrix_norm", "matrix_power", "matrix_rank", "matrix_transpose", "outer", "pinv", "qr",
    "slogdet", "solve", "svd", "svdvals", "tensordot", "trace", "vecdot", "vector_norm",
]  # fmt: skip
