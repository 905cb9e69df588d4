"""Reductions with NumPy's parameters. Those that the standard names serve only as methods."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from tarry import _ops
from tarry._base import dtypes
from tarry._base.dtypes import DType, DTypeLike
from tarry._convert import as_operand, asarray
from tarry._core import Array
from tarry._numpy.shapes import along

if TYPE_CHECKING:
    from tarry._core import ArrayLike, Axes

__all__ = ["amax", "amin", "cumprod", "cumsum", "ptp"]
__all__ += ["nanmax", "nanmean", "nanmin", "nanstd", "nansum", "nanvar"]


def stored(result: Array, out: Array | None) -> Array:
    if out is None:
        return result
    if out.shape != result.shape:
        raise ValueError(f"out has the shape {out.shape}, but the result has {result.shape}")
    return _ops.copy(result, out=out)


def mask_for(x: Array, where: ArrayLike) -> Array:
    mask = as_operand(where, x.device)
    return _ops.broadcast_to(asarray(mask, dtype=dtypes.bool, device=x.device), x.shape)


def masked(x: Array, where: ArrayLike, filler: Any) -> Array:
    if where is True:
        return x
    return _ops.where(mask_for(x, where), x, asarray(filler, dtype=x.dtype))


def started(op: Callable[..., Array], result: Array, initial: Any, out: Array | None) -> Array:
    return stored(op(result, asarray(initial, dtype=result.dtype).reshape(())), out)


def sum(
    a: Array,
    axis: Axes = None,
    dtype: DTypeLike = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: ArrayLike = True,
) -> Array:
    """The sum of ``initial`` and the elements that ``where`` picks."""
    x = a if where is True else masked(a, where, 0)
    if initial is None:
        return _ops.sum(x, axis=axis, dtype=dtype, keepdims=keepdims, out=out)
    return started(_ops.add, sum(x, axis, dtype, None, keepdims), initial, out)


def prod(
    a: Array,
    axis: Axes = None,
    dtype: DTypeLike = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: ArrayLike = True,
) -> Array:
    """The product of ``initial`` and the elements that ``where`` picks."""
    x = masked(a, where, 1)
    if initial is None:
        return _ops.prod(x, axis=axis, dtype=dtype, keepdims=keepdims, out=out)
    return started(_ops.multiply, prod(x, axis, dtype, None, keepdims), initial, out)


def extreme(
    op: Callable[..., Array], x: Array, axis: Axes, keepdims: bool, initial: Any, where: ArrayLike
) -> Array:
    if initial is None:
        raise ValueError(f"{op.__name__}: where needs an initial value, for when it picks nothing")
    if x.size:
        return op(masked(x, where, initial), axis=axis, keepdims=keepdims)
    shape = _ops.any(x, axis=axis, keepdims=keepdims).shape
    return _ops.broadcast_to(asarray(initial, dtype=x.dtype, device=x.device), shape)


def amax(
    a: ArrayLike,
    axis: Axes = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: ArrayLike = True,
) -> Array:
    """The largest of ``initial`` and the elements that ``where`` picks."""
    if initial is None and where is True:
        return _ops.max(a, axis=axis, keepdims=keepdims, out=out)
    largest = extreme(_ops.max, asarray(a), axis, keepdims, initial, where)
    return started(_ops.maximum, largest, initial, out)


def amin(
    a: ArrayLike,
    axis: Axes = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: ArrayLike = True,
) -> Array:
    """The smallest of ``initial`` and the elements that ``where`` picks."""
    if initial is None and where is True:
        return _ops.min(a, axis=axis, keepdims=keepdims, out=out)
    smallest = extreme(_ops.min, asarray(a), axis, keepdims, initial, where)
    return started(_ops.minimum, smallest, initial, out)


def ptp(a: ArrayLike, axis: Axes = None, out: Array | None = None, keepdims: bool = False) -> Array:
    """The largest element less the smallest."""
    x = asarray(a)
    return stored(amax(x, axis, None, keepdims) - amin(x, axis, None, keepdims), out)


def all(
    a: Array,
    axis: Axes = None,
    out: Array | None = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
) -> Array:
    """Whether all the elements that ``where`` picks are true."""
    return _ops.all(masked(a, where, True), axis=axis, keepdims=keepdims, out=out)


def any(
    a: Array,
    axis: Axes = None,
    out: Array | None = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
) -> Array:
    """Whether any element that ``where`` picks is true."""
    return _ops.any(masked(a, where, False), axis=axis, keepdims=keepdims, out=out)


def for_moment(name: str, x: Array, dtype: DTypeLike) -> Array:
    if dtype is None:
        return x
    if dtypes.as_dtype(dtype).kind not in "fc":
        raise TypeError(f"{name}: dtype must be a float or complex, not {dtypes.as_dtype(dtype)}")
    return asarray(x, dtype=dtype)


def widened(x: Array) -> tuple[Array, DType]:
    """The elements in a dtype that holds their sum, and the dtype of their mean."""
    dtype = x.dtype if x.dtype.kind in "fc" else dtypes.float64
    return asarray(x, dtype=dtypes.float32 if dtype.itemsize == 2 else dtype), dtype


def count_of(x: Array, where: ArrayLike, axis: Axes, keepdims: bool) -> Array:
    count = _ops.count_nonzero(mask_for(x, where), axis=axis, keepdims=keepdims)
    return _ops.astype(count, dtypes.real_dtype(x.dtype))


def mean(
    a: Array,
    axis: Axes = None,
    dtype: DTypeLike = None,
    out: Array | None = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
) -> Array:
    """The mean of the elements that ``where`` picks."""
    x = a if dtype is None else for_moment("mean", a, dtype)
    if where is True:
        return _ops.mean(x, axis=axis, keepdims=keepdims, out=out)
    x, dtype = widened(x)
    result = sum(x, axis, keepdims=keepdims, where=where) / count_of(x, where, axis, keepdims)
    return stored(asarray(result, dtype=dtype), out)


def spread(
    x: Array, axis: Axes, ddof: float, keepdims: bool, where: ArrayLike, takes_root: bool
) -> Array:
    x, dtype = widened(x)
    offsets = masked(x - mean(x, axis, keepdims=True, where=where), where, 0)
    squares = _ops.real(offsets * _ops.conj(offsets))
    freedom = count_of(x, where, axis, keepdims) - ddof
    variance = sum(squares, axis, keepdims=keepdims) / _ops.where(freedom > 0, freedom, math.nan)
    return asarray(_ops.sqrt(variance) if takes_root else variance, dtype=dtypes.real_dtype(dtype))


def var(
    a: Array,
    axis: Axes = None,
    dtype: DTypeLike = None,
    out: Array | None = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
) -> Array:
    """The variance of the elements that ``where`` picks, over their count less ``ddof``."""
    x = for_moment("var", a, dtype)
    if where is True:
        return _ops.var(x, axis=axis, correction=ddof, keepdims=keepdims, out=out)
    return stored(spread(x, axis, ddof, keepdims, where, takes_root=False), out)


def std(
    a: Array,
    axis: Axes = None,
    dtype: DTypeLike = None,
    out: Array | None = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
) -> Array:
    """The square root of ``var``."""
    x = for_moment("std", a, dtype)
    if where is True:
        return _ops.std(x, axis=axis, correction=ddof, keepdims=keepdims, out=out)
    return stored(spread(x, axis, ddof, keepdims, where, takes_root=True), out)


def cumsum(
    a: ArrayLike, axis: int | None = None, dtype: DTypeLike = None, out: Array | None = None
) -> Array:
    """The running sums along an axis, or of all elements in a row."""
    x, axis = along(a, axis)
    return _ops.cumulative_sum(x, axis=axis, dtype=dtype, out=out)


def cumprod(
    a: ArrayLike, axis: int | None = None, dtype: DTypeLike = None, out: Array | None = None
) -> Array:
    """The running products along an axis, or of all elements in a row."""
    x, axis = along(a, axis)
    return _ops.cumulative_prod(x, axis=axis, dtype=dtype, out=out)


def numbers_in(a: ArrayLike) -> tuple[Array, Any]:
    """The array, and a ``where`` that leaves out its NaNs."""
    x = asarray(a)
    return x, ~_ops.isnan(x) if x.dtype.kind in "fc" else True


def or_nan(result: Array, where: Any, axis: Axes, keepdims: bool) -> Array:
    if where is True:
        return result
    return _ops.where(_ops.any(where, axis=axis, keepdims=keepdims), result, math.nan)


def nansum(
    a: ArrayLike, axis: Axes = None, dtype: DTypeLike = None, *, keepdims: bool = False
) -> Array:
    """The sum without the NaNs."""
    x, where = numbers_in(a)
    return sum(x, axis, dtype, keepdims=keepdims, where=where)


def nanmean(
    a: ArrayLike, axis: Axes = None, dtype: DTypeLike = None, *, keepdims: bool = False
) -> Array:
    """The mean without the NaNs."""
    x, where = numbers_in(a)
    return mean(x, axis, dtype, keepdims=keepdims, where=where)


def nanvar(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike = None,
    *,
    ddof: float = 0,
    keepdims: bool = False,
) -> Array:
    """The variance without the NaNs."""
    x, where = numbers_in(a)
    return var(x, axis, dtype, None, ddof, keepdims, where=where)


def nanstd(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike = None,
    *,
    ddof: float = 0,
    keepdims: bool = False,
) -> Array:
    """The standard deviation without the NaNs."""
    x, where = numbers_in(a)
    return std(x, axis, dtype, None, ddof, keepdims, where=where)


def nanmax(a: ArrayLike, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """The largest element that is not NaN, if there is one."""
    x, where = numbers_in(a)
    return or_nan(amax(masked(x, where, -math.inf), axis, None, keepdims), where, axis, keepdims)


def nanmin(a: ArrayLike, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """The smallest element that is not NaN, if there is one."""
    x, where = numbers_in(a)
    return or_nan(amin(masked(x, where, math.inf), axis, None, keepdims), where, axis, keepdims)
