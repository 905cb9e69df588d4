"""NumPy's order statistics, averages and covariances."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from tarry import _core, _ops
from tarry._base import dtypes
from tarry._convert import as_operand, as_operands, asarray
from tarry._core import Array
from tarry._numpy.elementwise import by_parts
from tarry._numpy.reductions import stored
from tarry._numpy.shapes import at_least, checked_axis

if TYPE_CHECKING:
    from tarry._core import ArrayLike, Axes

__all__ = ["average", "corrcoef", "cov", "median", "percentile", "quantile"]


def axes_of(x: Array, axis: Axes) -> list[int]:
    if axis is None:
        return [*range(x.ndim)]
    return [checked_axis(x, each) for each in (axis if isinstance(axis, Sequence) else [axis])]


def sorted_rows(x: Array, axis: Axes, keepdims: bool) -> Array:
    """The shape of a reduction, and then an axis with the elements of each result in order."""
    axes = axes_of(x, axis)
    kept = [1 if i in axes else n for i, n in enumerate(x.shape) if keepdims or i not in axes]
    rows = _ops.moveaxis(x, axes, range(-len(axes), 0))
    return _ops.sort(rows.reshape(*kept, math.prod(x.shape[each] for each in axes)))


def with_nans(result: Array, last: Array) -> Array:
    """NaN is sorted last."""
    return _ops.where(_ops.isnan(last), math.nan, result) if last.dtype.kind in "fc" else result


def median(
    a: ArrayLike, axis: Axes = None, out: Array | None = None, *, keepdims: bool = False
) -> Array:
    """The middle element in order, or the mean of the middle two."""
    rows = sorted_rows(asarray(a), axis, keepdims)
    length = rows.shape[-1]
    result = _ops.mean(rows[..., (length - 1) // 2 : length // 2 + 1], axis=-1)
    return stored(with_nans(result, rows[..., -1]) if length else result, out)


def quantile(a: ArrayLike, q: ArrayLike, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """The values at fractions q of the way through the sorted elements, interpolated linearly."""
    x, fractions = asarray(a), asarray(q, dtype=dtypes.float64)
    if x.dtype.kind in "bc":
        raise TypeError(f"quantile: the elements must be integers or floats, not {x.dtype}")
    if not all(0 <= each <= 1 for each in fractions.reshape(-1).tolist()):
        raise ValueError("a quantile must be from 0 to 1, and a percentile from 0 to 100")
    columns = _ops.moveaxis(sorted_rows(x, axis, keepdims), -1, 0)
    if len(columns) == 0:
        raise IndexError(f"quantile: an array of shape {x.shape} has no elements to pick from")
    places = asarray(fractions, device=x.device) * (len(columns) - 1)
    below = _ops.astype(places, dtypes.int64)
    part = (places - below)[(..., *[None] * (columns.ndim - 1))]
    if x.dtype.kind == "f":
        is_weak = type(q) in (int, float)
        dtype = x.dtype if is_weak else _core.promote(x.dtype, asarray(q).dtype)
    else:
        dtype = dtypes.float64
    low, high = (
        asarray(columns[each], dtype=dtypes.float64)
        for each in (below, _ops.minimum(below + 1, len(columns) - 1))
    )
    gap = high - low
    result = _ops.where(part < 0.5, low + gap * part, high - gap * (1 - part))
    return asarray(with_nans(result, columns[-1]), dtype=dtype)


def percentile(a: ArrayLike, q: ArrayLike, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """As ``quantile``, with q from 0 to 100."""
    fractions = q / 100 if isinstance(q, int | float) else asarray(q) / 100
    return quantile(a, fractions, axis, keepdims=keepdims)


def average(
    a: ArrayLike,
    axis: Axes = None,
    weights: ArrayLike | None = None,
    returned: bool = False,
    *,
    keepdims: bool = False,
) -> Any:
    """The weighted mean, and if ``returned`` the sum of the weights too. It waits for that sum."""
    x = asarray(a)
    if weights is None:
        result = _ops.mean(x, axis=axis, keepdims=keepdims)
        count = math.prod(x.shape[each] for each in axes_of(x, axis))
        return (result, _ops.full_like(result, count)) if returned else result
    w = as_operand(weights, x.device)
    if w.shape != x.shape:
        axes = axes_of(x, axis)
        if axis is None or w.shape != tuple(x.shape[each] for each in axes):
            raise ValueError(f"average: weights of shape {w.shape} do not fit {x.shape} at {axis=}")
        w = _ops.moveaxis(w[(..., *[None] * (x.ndim - w.ndim))], range(w.ndim), axes)
    dtype = _core.promote(x.dtype, w.dtype)
    w = asarray(w, dtype=dtype if x.dtype.kind in "fc" else _core.promote(dtype, dtypes.float64))
    total = _ops.sum(w, axis=axis, keepdims=keepdims)
    if _ops.any(total == 0):
        raise ZeroDivisionError("average: the weights sum to zero")
    result = _ops.sum(x * w, axis=axis, keepdims=keepdims) / total
    return (result, _ops.copy(_ops.broadcast_to(total, result.shape))) if returned else result


def cov(
    m: ArrayLike,
    y: ArrayLike | None = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: int | None = None,
) -> Array:
    """The covariances of the rows of m and y, or of their columns unless ``rowvar``."""
    given = as_operands(m) if y is None else as_operands(m, y)
    if any(each.ndim > 2 for each in given):
        raise ValueError("cov: the observations must be vectors or matrices")
    x = _ops.concat(at_least(2, [each if rowvar else each.T for each in given]))
    x = asarray(x, dtype=_core.promote(x.dtype, dtypes.float64))
    x = x - _ops.mean(x, axis=1, keepdims=True)
    freedom = x.shape[1] - (int(not bias) if ddof is None else ddof)
    result = x @ (_ops.conj(x) if x.dtype.kind == "c" else x).T / max(freedom, 0)
    return result.reshape(()) if result.size == 1 else result


def corrcoef(x: ArrayLike, y: ArrayLike | None = None, rowvar: bool = True) -> Array:
    """Pearson's correlations, of the variables as ``cov`` takes them."""
    c = cov(x, y, rowvar)
    if c.ndim == 0:
        return c / c
    scales = _ops.sqrt(_ops.real(_ops.diagonal(c)))
    return by_parts(lambda part: _ops.clip(part, -1, 1), c / scales[:, None] / scales)
