"""One typical call of each public function that does work, as text over these names.

x, y: matrices of the chosen size, dtype and layout.   v: a vector of that size.   mask: x > y.
at: random indices into v.   rows: random indices into x.   m: a symmetric positive definite matrix.
"""

ANY_DTYPE = """
    abs negative positive sign square isnan isinf isfinite zeros_like ones_like logical_not
    sum prod max min argmax argmin all any count_nonzero tril triu diff sort argsort
"""
FLOAT = """
    acos asin asinh atan atanh ceil cos cosh exp expm1 floor log log1p log2 log10 reciprocal round
    signbit sin sinh sqrt tan tanh trunc mean std var median nansum nanprod nanmean nanmin nanmax
    nanvar nanstd nanargmin nanargmax nanmedian linalg.vector_norm linalg.matrix_norm fft.fft
    fft.ifft fft.fftn fft.ifftn fft.rfft fft.irfft fft.rfftn fft.irfftn fft.hfft fft.ihfft
    fft.fftshift fft.ifftshift
"""
ANY_DTYPE_PAIR = """
    add subtract multiply divide floor_divide remainder pow maximum minimum equal not_equal less
    less_equal greater greater_equal logical_and logical_or logical_xor vecdot
"""
FLOAT_PAIR = "atan2 copysign hypot logaddexp nextafter isclose allclose"
INTEGER_PAIR = "bitwise_and bitwise_or bitwise_xor bitwise_left_shift bitwise_right_shift"
MATRIX = """
    cholesky det slogdet inv pinv qr eigh eigvalsh eig eigvals svd svdvals matrix_rank
"""
ALONG_AXES = "sum max argmax cumulative_sum cumulative_prod sort"

FOR_ANY_DTYPE = [
    *(f"xp.{name}(x)" for name in ANY_DTYPE.split()),
    *(f"xp.{name}(x, y)" for name in ANY_DTYPE_PAIR.split()),
    *(f"xp.{name}(x, axis={axis})" for name in ALONG_AXES.split() for axis in (0, 1)),
    *(f"xp.{name}(v)" for name in ("cumulative_sum", "sort", "argsort", "unique_values")),
    *(f"xp.unique_{name}(v)" for name in ("all", "counts", "inverse")),
    *(f"xp.{name}(v.shape, dtype=v.dtype, device=here)" for name in ("zeros", "ones")),
    "xp.full(v.shape, 3, dtype=v.dtype, device=here)",
    "xp.full_like(x, 3)",
    "xp.arange(v.shape[0], dtype=v.dtype, device=here)",
    "xp.eye(*x.shape, dtype=x.dtype, device=here)",
    "xp.meshgrid(x[0, :], x[:, 0])",
    "xp.asarray(x, copy=True)",
    "xp.astype(x, xp.int16)",
    "xp.reshape(x.T, (-1,)) + 1",
    "xp.clip(x, 1, 2)",
    "xp.where(mask, x, y)",
    "xp.concat([x, y], axis=1)",
    "xp.stack([x, y], axis=-1)",
    "xp.roll(x, 3, axis=1)",
    "xp.roll(v, 3)",
    "xp.tile(x, (1, 2))",
    "xp.repeat(x, 2, axis=1)",
    "xp.take(v, at)",
    "xp.take(x, rows, axis=0)",
    "xp.take_along_axis(v, at, axis=0)",
    "xp.nonzero(mask)",
    "xp.searchsorted(ordered, v)",
    "xp.isin(v, v[:1000])",
    "xp.pad(x, 2)",
    "xp.pad(x, 2, 'reflect')",
    "xp.bincount(at)",
    "xp.diag(x[0, :1000])",
    "xp.unravel_index(at, (len(v) // 7 + 1, 7))",
    "xp.put_along_axis(v, at, ordered, 0)",
    "x[mask]",
    "x.__setitem__(mask, 1)",
    "v.__setitem__(at, ordered)",
    "x.__iadd__(0)",
]
FOR_FLOATS = [
    *(f"xp.{name}(x)" for name in FLOAT.split()),
    *(f"xp.{name}(x, y)" for name in FLOAT_PAIR.split()),
    *(f"xp.linalg.{name}(m)" for name in MATRIX.split()),
    *(f"xp.{name}(x, axis={axis})" for name in ("mean", "var") for axis in (0, 1)),
    "xp.acosh(x + 1)",
    "xp.linspace(0, 1, v.shape[0], dtype=v.dtype, device=here)",
    "xp.quantile(v, 0.3)",
    "xp.median(x, axis=0)",
    "xp.gradient(x, axis=0)",
    "xp.bincount(at, v)",
    "xp.matmul(m, m)",
    "xp.matmul(x, x[0, :])",
    "xp.tensordot(m, m, axes=1)",
    "xp.einsum('ij,ij->i', x, y)",
    "xp.linalg.solve(m, m)",
    "xp.linalg.matrix_power(m, 3)",
    "xp.linalg.outer(x[0, :], x[:, 0])",
    "xp.linalg.cross(xp.reshape(v[: len(v) // 3 * 3], (-1, 3)), v[:3])",
    "xp.linalg.trace(x)",
]
FOR_INTEGERS = ["xp.bitwise_invert(x)", *(f"xp.{name}(x, y)" for name in INTEGER_PAIR.split())]

# These spend their time in BLAS, LAPACK or an FFT library.
VENDOR_WORDS = (*MATRIX.split(), "fft.", "matmul", "tensordot", "solve", "matrix_power")
