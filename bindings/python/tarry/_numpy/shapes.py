"""NumPy's functions that make, reshape, join and split arrays."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Any, SupportsIndex

from tarry import _ops
from tarry._base.dtypes import DTypeLike
from tarry._base.errors import AxisError
from tarry._convert import as_operands, asarray
from tarry._core import Array

if TYPE_CHECKING:
    from tarry._core import ArrayLike, Axes

__all__ = ["array", "ascontiguousarray", "diag", "identity", "logspace", "ndim", "shape", "size"]
__all__ += ["atleast_1d", "atleast_2d", "fliplr", "flipud", "ravel", "swapaxes", "transpose"]
__all__ += ["append", "column_stack", "concatenate", "dstack", "hstack", "vstack"]
__all__ += ["array_split", "delete", "hsplit", "split", "vsplit"]


def checked_axis(x: Array, axis: SupportsIndex) -> int:
    number = operator.index(axis)
    if not -x.ndim <= number < x.ndim:
        raise AxisError(f"axis {number} is out of range for an array of shape {x.shape}")
    return number % x.ndim


def along(a: ArrayLike, axis: SupportsIndex | None) -> tuple[Array, int]:
    """An array and one of its axes, where None stands for all its elements in a row."""
    x = asarray(a)
    x = x.reshape(-1) if axis is None or x.ndim == 0 else x
    return x, checked_axis(x, axis or 0)


def padded(x: Array, ndim: int) -> Array:
    return x if x.ndim >= ndim else x[(None,) * (ndim - x.ndim)]


def is_dense(x: Array) -> bool:
    step = x.itemsize
    for length, stride in zip(x.shape[::-1], x.strides[::-1], strict=True):
        if length > 1 and stride != step:
            return False
        step *= length
    return True


def axes_in_order(x: Array, order: str | None) -> list[int]:
    """From the slowest axis to the fastest, in one of NumPy's orders."""
    if order not in (None, "C", "F", "A", "K"):
        raise ValueError(f"the order is {order!r}, but must be 'C', 'F', 'A' or 'K'")
    if order == "K":
        return sorted(range(x.ndim), key=lambda axis: -abs(x.strides[axis]))
    is_reversed = order == "F" or (order == "A" and is_dense(x.T) and not is_dense(x))
    return [*range(x.ndim)][:: -1 if is_reversed else 1]


def laid_out(x: Array, order: str | None, copy: bool = False) -> Array:
    """The elements, dense in that order."""
    axes = axes_in_order(x, order)
    turned = x.transpose(axes)
    if not copy and is_dense(turned):
        return x
    dense = _ops.reshape(turned, turned.shape, copy=True)
    return dense.transpose([axes.index(axis) for axis in range(x.ndim)])


def array(
    object: Any,
    dtype: DTypeLike = None,
    *,
    copy: bool | None = True,
    order: str | None = None,
    ndmin: int = 0,
    device: str | None = None,
) -> Array:
    """As ``asarray``, but it copies by default, and gives at least ``ndmin`` axes."""
    x = asarray(object, dtype=dtype, device=device, copy=copy)
    result = x if order in (None, "K", "A") else laid_out(x, order)
    if copy is False and result is not x:
        raise ValueError(f"array: copy is False, but the array is not in the order {order!r}")
    return padded(result, ndmin)


def ascontiguousarray(a: ArrayLike, dtype: DTypeLike = None) -> Array:
    """The elements side by side in row-major order. It copies only if it has to."""
    return array(a, dtype, copy=None, order="C", ndmin=1)


def identity(n: int, dtype: DTypeLike = None, *, device: str | None = None) -> Array:
    """The identity matrix."""
    return _ops.eye(n, dtype=dtype, device=device)


def diag(v: ArrayLike, k: int = 0) -> Array:
    """A diagonal of a matrix, or a matrix that has a vector for that diagonal."""
    x = asarray(v)
    if x.ndim == 2:
        return _ops.diagonal(x, k)
    if x.ndim != 1:
        raise ValueError(f"diag: the shape is {x.shape}, but must be a vector's or a matrix's")
    result = _ops.zeros((len(x) + abs(k),) * 2, dtype=x.dtype, device=x.device)
    _ops.diagonal(result, k)[...] = x
    return result


def logspace(
    start: float,
    stop: float,
    num: int = 50,
    endpoint: bool = True,
    base: float = 10.0,
    dtype: DTypeLike = None,
    *,
    device: str | None = None,
) -> Array:
    """Powers of ``base``, whose exponents are evenly spaced."""
    exponents = _ops.linspace(start, stop, num, endpoint=endpoint, device=device)
    return asarray(base**exponents, dtype=dtype)


def shape(a: ArrayLike) -> tuple[int, ...]:
    """The length of each axis."""
    return asarray(a).shape


def ndim(a: ArrayLike) -> int:
    """The number of axes."""
    return asarray(a).ndim


def size(a: ArrayLike, axis: int | None = None) -> int:
    """The number of elements, in all or along an axis."""
    x = asarray(a)
    return x.size if axis is None else x.shape[checked_axis(x, axis)]


def at_least(ndim: int, arrays: Iterable[ArrayLike]) -> tuple[Array, ...]:
    return tuple(padded(x, ndim) for x in as_operands(*arrays))


def atleast_1d(*arrays: ArrayLike) -> Any:
    """The array with at least one axis, or a tuple for several."""
    return at_least(1, arrays)[0] if len(arrays) == 1 else at_least(1, arrays)


def atleast_2d(*arrays: ArrayLike) -> Any:
    """The array with at least two axes, or a tuple for several."""
    return at_least(2, arrays)[0] if len(arrays) == 1 else at_least(2, arrays)


def ravel(a: ArrayLike, order: str | None = "C") -> Array:
    """The elements in a row: a view if they are dense in that order, and else a copy."""
    x = asarray(a)
    x = x if order == "C" else x.transpose(axes_in_order(x, order))
    return _ops.reshape(x, -1, copy=None if is_dense(x) else True)


def transpose(a: ArrayLike, axes: Axes = None) -> Array:
    """A view with the axes in that order, or reversed."""
    return asarray(a).transpose(axes)


def swapaxes(a: ArrayLike, axis1: int, axis2: int) -> Array:
    """A view with two axes swapped."""
    x = asarray(a)
    first, second = checked_axis(x, axis1), checked_axis(x, axis2)
    return x.transpose([{first: second, second: first}.get(axis, axis) for axis in range(x.ndim)])


def flipud(m: ArrayLike) -> Array:
    """A view with the first axis reversed."""
    return _ops.flip(m, axis=0)


def fliplr(m: ArrayLike) -> Array:
    """A view with the second axis reversed."""
    return _ops.flip(m, axis=1)


def concatenate(
    arrays: Iterable[ArrayLike],
    /,
    axis: int | None = 0,
    out: Array | None = None,
    *,
    dtype: DTypeLike = None,
) -> Array:
    """Joins arrays along an axis that they have, or end to end for None."""
    parts = as_operands(*arrays)
    if dtype is not None:
        parts = [x.astype(dtype, casting="same_kind", copy=False) for x in parts]
    return _ops.concat(parts, axis=axis, out=out)


def append(arr: ArrayLike, values: ArrayLike, axis: int | None = None) -> Array:
    """A copy with the values joined to its end."""
    return concatenate((arr, values), axis)


def vstack(tup: Iterable[ArrayLike], *, dtype: DTypeLike = None) -> Array:
    """Joins along the first axis, with vectors as rows."""
    return concatenate(at_least(2, tup), dtype=dtype)


def hstack(tup: Iterable[ArrayLike], *, dtype: DTypeLike = None) -> Array:
    """Joins along the second axis, or vectors end to end."""
    parts = at_least(1, tup)
    return concatenate(parts, int(any(x.ndim > 1 for x in parts)), dtype=dtype)


def dstack(tup: Iterable[ArrayLike]) -> Array:
    """Joins along the third axis, with matrices as layers."""
    return concatenate([x[..., None] if x.ndim == 2 else x for x in at_least(2, tup)], 2)


def column_stack(tup: Iterable[ArrayLike]) -> Array:
    """Joins along the second axis, with vectors as columns."""
    return concatenate([x[:, None] if x.ndim == 1 else x for x in at_least(1, tup)], 1)


def cuts_of(given: int | Sequence[int] | Array) -> Any:
    return asarray(given).tolist()


def array_split(
    ary: ArrayLike, indices_or_sections: int | Sequence[int] | Array, axis: int = 0
) -> list[Array]:
    """Views of the parts between the indices, or of that many parts of nearly one length."""
    x, cuts = asarray(ary), cuts_of(indices_or_sections)
    axis = checked_axis(x, axis)
    if not isinstance(cuts, list):
        count = int(cuts)
        if count <= 0:
            raise ValueError(f"the number of sections is {cuts}, but must be positive")
        length, longer = divmod(x.shape[axis], count)
        cuts = [part * length + min(part, longer) for part in range(1, count)]
    whole = (slice(None),) * axis
    return [x[(*whole, slice(*ends))] for ends in pairwise([None, *cuts, None])]


def split(
    ary: ArrayLike, indices_or_sections: int | Sequence[int] | Array, axis: int = 0
) -> list[Array]:
    """As ``array_split``, but a number of parts must divide the length."""
    x, cuts = asarray(ary), cuts_of(indices_or_sections)
    if not isinstance(cuts, list) and cuts > 0 and size(x, axis) % cuts:
        raise ValueError(f"split: a length of {size(x, axis)} has no {cuts} equal parts")
    return array_split(x, cuts, axis)


def vsplit(ary: ArrayLike, indices_or_sections: int | Sequence[int] | Array) -> list[Array]:
    """Splits along the first axis of at least two."""
    x = asarray(ary)
    checked_axis(x, 1)
    return split(x, indices_or_sections)


def hsplit(ary: ArrayLike, indices_or_sections: int | Sequence[int] | Array) -> list[Array]:
    """Splits along the second axis, or a vector along its only one."""
    x = asarray(ary)
    return split(x, indices_or_sections, int(x.ndim > 1))


def delete(arr: ArrayLike, obj: Any, axis: int | None = None) -> Array:
    """A copy without what an index, a slice or a mask picks along an axis. It waits to count."""
    x, axis = along(arr, axis)
    is_kept = _ops.ones(x.shape[axis], dtype=bool, device=x.device)
    is_kept[obj,] = False
    return x[(*(slice(None),) * axis, is_kept)]
