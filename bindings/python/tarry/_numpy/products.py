"""NumPy's products."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tarry import _ops
from tarry._convert import as_operands
from tarry._core import Array
from tarry._numpy.shapes import padded

if TYPE_CHECKING:
    from tarry._core import ArrayLike

__all__ = ["dot", "inner", "kron", "outer", "vdot"]


def dot(a: ArrayLike, b: ArrayLike, out: Array | None = None) -> Array:
    """Sums products over the last axis of a, and the last but one of b or its only one."""
    x, y = as_operands(a, b)
    if x.ndim == 0 or y.ndim == 0:
        return _ops.multiply(x, y, out=out)
    if y.ndim <= 2 or x.ndim == 1:
        return _ops.matmul(x, y, out=out)
    result = _ops.tensordot(x, y, axes=(-1, -2))
    return result if out is None else _ops.copy(result, out=out)


def inner(a: ArrayLike, b: ArrayLike, /) -> Array:
    """Sums products over the last axes, and conjugates neither."""
    x, y = as_operands(a, b)
    return dot(x, y.mT if x.ndim and y.ndim > 1 else y)


def vdot(a: ArrayLike, b: ArrayLike, /) -> Array:
    """The sum of the products of all elements, with those of a conjugated."""
    x, y = (each.reshape(-1) for each in as_operands(a, b))
    return (_ops.conj(x) if x.dtype.kind == "c" else x) @ y


def outer(a: ArrayLike, b: ArrayLike, out: Array | None = None) -> Array:
    """The matrix of the products of each element of a with each of b."""
    x, y = (each.reshape(-1) for each in as_operands(a, b))
    return _ops.multiply(x[:, None], y, out=out)


def kron(a: ArrayLike, b: ArrayLike) -> Array:
    """The Kronecker product: a block for each element of a, which is b times that element."""
    x, y = as_operands(a, b)
    x, y = padded(x, y.ndim), padded(y, x.ndim)
    blocks = x[(slice(None), None) * x.ndim] * y[(None, slice(None)) * y.ndim]
    return blocks.reshape([m * n for m, n in zip(x.shape, y.shape, strict=True)])
