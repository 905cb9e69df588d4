"""Linear algebra: the array API standard's extension, and a few names of NumPy's and SciPy's."""

from __future__ import annotations

import importlib.util
import math
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, SupportsIndex

from tarry import _core, _ops
from tarry._base import dtypes
from tarry._base.errors import LinAlgError
from tarry._convert import asarray
from tarry._core import Array
from tarry._ops import linalg_cholesky as cholesky
from tarry._ops import linalg_cross as cross
from tarry._ops import linalg_det as det
from tarry._ops import linalg_eig as eig
from tarry._ops import linalg_eigh as eigh
from tarry._ops import linalg_eigvals as eigvals
from tarry._ops import linalg_eigvalsh as eigvalsh
from tarry._ops import linalg_inv as inv
from tarry._ops import linalg_matrix_power as matrix_power
from tarry._ops import linalg_matrix_rank as matrix_rank
from tarry._ops import linalg_outer as outer
from tarry._ops import linalg_pinv as pinv
from tarry._ops import linalg_qr as qr
from tarry._ops import linalg_slogdet as slogdet
from tarry._ops import linalg_solve as solve
from tarry._ops import linalg_solve_triangular as solve_triangular
from tarry._ops import linalg_svd as svd
from tarry._ops import linalg_svdvals as svdvals
from tarry._ops import linalg_trace as trace
from tarry._ops import linalg_vector_norm as vector_norm
from tarry._ops import matmul, matrix_transpose, vecdot
from tarry._standard import tensordot

if TYPE_CHECKING:
    from tarry._core import ArrayLike

__all__ = [
    "LinAlgError",
    "cholesky",
    "cross",
    "det",
    "diagonal",
    "eig",
    "eigh",
    "eigvals",
    "eigvalsh",
    "inv",
    "lstsq",
    "matmul",
    "matrix_norm",
    "matrix_power",
    "matrix_rank",
    "matrix_transpose",
    "norm",
    "outer",
    "pinv",
    "qr",
    "slogdet",
    "solve",
    "solve_triangular",
    "svd",
    "svdvals",
    "tensordot",
    "trace",
    "vecdot",
    "vector_norm",
]

_MATRIX_ORDERS: dict[float | str, Any] = {
    "fro": "fro",
    "nuc": "nuc",
    1: "max_column",
    -1: "min_column",
    math.inf: "max_row",
    -math.inf: "min_row",
    2: "max_singular",
    -2: "min_singular",
}


def diagonal(x: ArrayLike, /, *, offset: SupportsIndex = 0) -> Array:
    """A view of a diagonal of each matrix."""
    return _ops.diagonal(x, offset, -2, -1)


def matrix_norm(
    x: ArrayLike, /, *, keepdims: bool = False, ord: float | Literal["fro", "nuc"] | None = "fro"
) -> Array:
    """The norm of each matrix. The order is 'fro', 'nuc', or plus or minus 1, 2 or infinity."""
    order = _MATRIX_ORDERS.get("fro" if ord is None else ord)
    if order is None:
        raise ValueError(f"matrix_norm: ord is {ord!r}, but must be one of {[*_MATRIX_ORDERS]}")
    return _ops.linalg_matrix_norm(x, keepdims=keepdims, ord=order)


def norm(
    x: ArrayLike,
    ord: float | Literal["fro", "nuc"] | None = None,
    axis: int | Sequence[int] | None = None,
    keepdims: bool = False,
) -> Array:
    """The vector norm along one axis or the matrix norm along two, as ``numpy.linalg.norm``."""
    if ord is None:
        return vector_norm(x, axis=axis, keepdims=keepdims)
    x = asarray(x)
    axes = [*range(x.ndim)] if axis is None else [*axis] if isinstance(axis, Sequence) else [axis]
    if len(axes) == 1 and not isinstance(ord, str):
        return vector_norm(x, axis=axes, keepdims=keepdims, ord=ord)
    if len(axes) != 2:
        raise ValueError(f"norm: there is no norm of order {ord!r} over {len(axes)} axes")
    norms = matrix_norm(_ops.moveaxis(x, axes, (-2, -1)), keepdims=keepdims, ord=ord)
    return _ops.moveaxis(norms, (-2, -1), axes) if keepdims else norms


class LstsqResult(NamedTuple):
    solution: Array
    residuals: Array
    rank: Array
    singular_values: Array


def lstsq(a: ArrayLike, b: ArrayLike, rcond: float | None = None) -> LstsqResult:
    """Least squares, as ``numpy.linalg.lstsq``, and for batches too.

    The residuals are empty unless every matrix is tall and has full rank. So for tall matrices the
    call waits for the ranks.
    """
    a, b = asarray(a), asarray(b)
    if rcond is not None and not 0 < rcond < 1:  # LAPACK's way of asking for its epsilon
        is_double = a.dtype.kind in "biu" or a.dtype in (dtypes.float64, dtypes.complex128)
        rcond = 2.0**-53 if is_double else 2.0**-24
    solution, rank, values = _ops.linalg_lstsq(a, b, rtol=rcond)
    rows, columns = a.shape[-2:]
    if rows <= columns or not _ops.all(rank == columns):
        return LstsqResult(
            solution, _ops.empty(0, dtype=values.dtype, device=a.device), rank, values
        )
    misses = a @ solution[..., None] - b[:, None] if b.ndim == 1 else a @ solution - b
    return LstsqResult(solution, _ops.real(vecdot(misses, misses, axis=-2)), rank, values)


def _offer_openblas() -> None:
    """Importing the package would load its library for all to see."""
    spec = importlib.util.find_spec("scipy_openblas32")
    for folder in (spec and spec.submodule_search_locations) or ():
        for path in Path(folder, "lib").glob("libscipy_openblas*.so"):
            _core.set_lapack(bytes(path))


LinAlgError.__module__ = __name__
_offer_openblas()
