"""NumPy's functions that find, count and look up. Most wait, since data decides their shapes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from tarry import _core, _ops
from tarry._base import dtypes
from tarry._convert import as_operands, asarray
from tarry._core import Array
from tarry._numpy.shapes import along, padded
from tarry._recorded import check_constant

if TYPE_CHECKING:
    from tarry._core import ArrayLike

__all__ = ["argwhere", "bincount", "flatnonzero", "histogram", "interp", "unique", "unravel_index"]


def argwhere(a: ArrayLike) -> Array:
    """A row with the indices of each nonzero element."""
    x = asarray(a)
    return _ops.nonzero(padded(x, 1))[: x.ndim].T


def flatnonzero(a: ArrayLike) -> Array:
    """The places of the nonzero elements, counted in row-major order."""
    return _ops.nonzero(_ops.reshape(a, -1))[0]


def unravel_index(indices: ArrayLike, shape: Sequence[int]) -> tuple[Array, ...]:
    """The index along each axis, for places that are counted in row-major order."""
    places = asarray(indices).astype(dtypes.int64, casting="same_kind", copy=False)
    if _ops.any((places < 0) | (places >= math.prod(shape))):
        raise ValueError(f"unravel_index: a place lies outside the shape {tuple(shape)}")
    return tuple(places // math.prod(shape[axis + 1 :]) % n for axis, n in enumerate(shape))


def ranks_of_slices(x: Array, axis: int) -> Array:
    """Integers that compare as the slices along the axis do, element by element."""
    ranks = _ops.zeros(x.shape[axis], dtype=dtypes.int64, device=x.device)
    if x.size:
        for column in _ops.moveaxis(x, axis, -1).reshape(-1, len(ranks)):
            own = _ops.unique_inverse(column).inverse_indices
            ranks = _ops.unique_inverse(ranks * len(ranks) + own).inverse_indices
    return ranks


def unique(
    ar: ArrayLike,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    *,
    equal_nan: bool = True,
) -> Any:
    """The distinct elements in order, or slices along an axis, and the indices or counts asked."""
    x, wanted = asarray(ar), (return_index, return_inverse, return_counts)
    if axis is not None and (x.ndim > 1 or axis not in (0, -1)):
        x, axis = along(x, axis)
        _, *others = _ops.unique_all(ranks_of_slices(x, axis))
        values = _ops.take(x, others[0], axis=axis)
    else:
        values, *others = _ops.unique_all(x) if any(wanted) else [_ops.unique_values(x)]
        nans = int(_ops.count_nonzero(_ops.isnan(values))) if x.dtype.kind in "fc" else 0
        if equal_nan and nans > 1:
            values = values[: 1 - nans]
            if others:
                first, inverse, counts = others
                counts[-nans] = nans
                last = len(values) - 1
                others = [first[: 1 - nans], _ops.minimum(inverse, last), counts[: 1 - nans]]
    if not any(wanted):
        return values
    return values, *(each for each, is_wanted in zip(others, wanted, strict=True) if is_wanted)


def tally(places: Array, weights: Array | None, length: int) -> Array:
    dtype = dtypes.int64 if weights is None else weights.dtype
    totals = _ops.zeros(length, dtype=dtype, device=places.device)
    return _ops.scatter_add([totals, places, 1 if weights is None else weights])


def bincount(x: ArrayLike, /, weights: ArrayLike | None = None, minlength: int = 0) -> Array:
    """How often each integer from 0 occurs, or the sum of its weights."""
    places, *given = as_operands(x) if weights is None else as_operands(x, weights)
    if places.ndim != 1 or any(each.shape != places.shape for each in given):
        raise ValueError("bincount: x must be a vector, and any weights must have its length")
    places = places.astype(dtypes.int64, casting="same_kind" if places.size else "unsafe")
    if minlength < 0 or places.min(initial=0) < 0:
        raise ValueError("bincount: neither the elements nor minlength may be negative")
    length = max(int(places.max(initial=-1)) + 1, minlength)
    return tally(places, given[0].astype(dtypes.float64) if given else None, length)


def even_edges(x: Array, count: int, ends: Sequence[Any] | None) -> Array:
    if ends is None:
        ends = (x.min(), x.max()) if x.size else (0, 1)
    for end in ends:
        check_constant(end, "the edges of a histogram")
    low, high = map(float, ends)
    if count < 1 or not -math.inf < low <= high < math.inf:
        raise ValueError(f"histogram: there cannot be {count} bins from {low} to {high}")
    low, high = (low - 0.5, high + 0.5) if low == high else (low, high)
    dtype = x.dtype if x.dtype.kind == "f" else dtypes.float64
    return _ops.linspace(low, high, count + 1, dtype=dtype, device=x.device)


def histogram(
    a: ArrayLike,
    bins: int | ArrayLike = 10,
    range: Sequence[float] | None = None,
    density: bool | None = None,
    weights: ArrayLike | None = None,
) -> tuple[Array, Array]:
    """The count in each bin, and the bins' edges. The last bin includes its right edge."""
    x, edges, *given = as_operands(a, bins, *([] if weights is None else [weights]))
    if any(each.shape != x.shape for each in given):
        raise ValueError(f"histogram: the weights must have the shape {x.shape}")
    if edges.ndim == 0:
        edges = even_edges(x, edges.__index__(), range)
    elif edges.ndim > 1 or _ops.any(edges[:-1] > edges[1:]):
        raise ValueError("histogram: the edges must be a vector that never falls")
    x = x.reshape(-1)
    places = _ops.where(x == edges[-1], len(edges) - 1, _ops.searchsorted(edges, x, side="right"))
    counts = tally(places, given[0].reshape(-1) if given else None, len(edges) + 1)[1:-1]
    if density:
        counts = counts / _ops.diff(edges).astype(dtypes.float64) / _ops.sum(counts)
    return counts, edges


def interp(
    x: ArrayLike,
    xp: ArrayLike,
    fp: ArrayLike,
    left: ArrayLike | None = None,
    right: ArrayLike | None = None,
) -> Array:
    """The values at x of the straight lines between the points (xp, fp), where xp rises."""
    at, knots, values = (
        asarray(each, dtype=_core.promote(each.dtype, dtypes.float64))
        for each in as_operands(x, xp, fp)
    )
    if knots.ndim != 1 or knots.shape != values.shape or knots.size == 0:
        raise ValueError("interp: xp and fp must be vectors of one length, and not empty")
    after = _ops.searchsorted(knots, at, side="right")
    low, high = _ops.maximum(after - 1, 0), _ops.minimum(after, len(knots) - 1)
    start, offset = values[low], at - knots[low]
    slope = (values[high] - start) / _ops.where(low == high, 1, knots[high] - knots[low])
    result = _ops.where(offset == 0, start, slope * offset + start)
    result = _ops.where(at < knots[0], values[0] if left is None else left, result)
    return _ops.where(at > knots[-1], values[-1] if right is None else right, result)
