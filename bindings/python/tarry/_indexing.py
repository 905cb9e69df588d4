"""NumPy's indexing, in terms of the ops ``index``, ``gather`` and ``scatter``.

The C half takes the commonest keys itself, to the same ops.
"""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

from tarry import _ops
from tarry._base import dtypes
from tarry._convert import as_operand, asarray
from tarry._core import Array
from tarry._devices import CPU, moved

# The constants of <tarry/op.h>.
INTEGER, SLICE, NEW_AXIS, ELLIPSIS = 1, 2, 3, 4
NONE = -(2**63)
LARGEST = 2**63 - 1
EVERYTHING = slice(None)


class Selection(NamedTuple):
    """An advanced index, as index arrays for the leading axes of a view."""

    view: Array
    indices: list[Array]
    place: int  # where the indices' axes belong in the result

    def moved_axes(self) -> tuple[range, range]:
        ndim = max(index.ndim for index in self.indices)
        return range(ndim), range(self.place, self.place + ndim)


def bound(end: Any) -> int:
    return NONE if end is None else max(-LARGEST, min(LARGEST, operator.index(end)))


def is_basic(item: Any) -> bool:
    if type(item) in (int, slice) or item is None or item is ...:
        return True
    is_scalar = not hasattr(item, "__len__") and type(item).__name__ not in ("bool", "bool_")
    return is_scalar and hasattr(item, "__index__")


def view_of(x: Array, items: Sequence[Any]) -> Array:
    key: list[int] = []
    for item in items:
        if type(item) is int and NONE < item <= LARGEST:
            key += INTEGER, item
        elif type(item) is slice:
            key += SLICE, bound(item.start), bound(item.stop), bound(item.step)
        elif item is None or item is ...:
            key.append(NEW_AXIS if item is None else ELLIPSIS)
        else:
            key += INTEGER, bound(item)
    return _ops.index(x, key)


def is_ready(x: Array, item: Any) -> bool:
    return is_basic(item) or (isinstance(item, Array) and (item.device != CPU or x.device == CPU))


def as_index(x: Array, item: Any) -> Array:
    """Indices on the CPU go to the device of the array."""
    try:
        index = as_operand(item, x.device)
    except TypeError:
        raise IndexError(f"{item!r} is not an integer, a slice, None, ... or an array") from None
    if index.size == 0 and isinstance(item, (list, tuple)):
        return _ops.astype(index, dtypes.int64)
    if index.dtype.kind in "fc":
        raise IndexError(f"an array of {index.dtype} cannot index; it must hold integers or bools")
    return moved(index, x.device) if index.device == CPU else index


def axes_taken(item: Any) -> int:
    if isinstance(item, Array) and item.dtype is dtypes.bool:
        return item.ndim
    return 0 if item is None or item is ... else 1


def check_mask(x: Array, mask: Array, axis: int) -> None:
    lengths = x.shape[axis : axis + mask.ndim]
    if len(lengths) < mask.ndim or any(
        own not in (0, length) for own, length in zip(mask.shape, lengths, strict=True)
    ):
        raise IndexError(f"a mask of shape {mask.shape} does not fit {x.shape} from axis {axis}")


def with_arrays(x: Array, items: Sequence[Any]) -> list[Any]:
    return [item if is_basic(item) else as_index(x, item) for item in items]


def select(x: Array, items: Sequence[Any]) -> Selection:
    left_over = x.ndim - sum(map(axes_taken, items))
    if left_over < 0:
        raise IndexError(f"too many indices for an array of shape {x.shape}")

    basic: list[Any] = []
    indices: dict[int, Array] = {}  # by their axis in the view
    advanced: list[int] = []  # positions in the key, where integers count as in NumPy
    axis = view_axis = place = 0
    for position, item in enumerate(items):
        if not (item is None or item is ... or type(item) is slice):
            place = place if advanced else view_axis
            advanced.append(position)
        made: Sequence[Array] = ()
        if is_basic(item):
            basic.append(item)
        elif item.dtype is not dtypes.bool:
            made = [item]
            basic.append(EVERYTHING)
        else:
            check_mask(x, item, axis)
            made = _ops.unstack(_ops.nonzero(item if item.ndim else _ops.reshape(item, 1)))
            basic += [EVERYTHING] * item.ndim or [None]
        indices.update(enumerate(made, view_axis))
        axis += left_over if item is ... else axes_taken(item)
        view_axis += left_over if item is ... else len(made) + (item is None or type(item) is slice)

    view = _ops.moveaxis(view_of(x, basic), list(indices), range(len(indices)))
    adjacent = advanced[-1] - advanced[0] == len(advanced) - 1
    return Selection(view, list(indices.values()), place if adjacent else 0)


def lone_mask(x: Array, items: Sequence[Any]) -> Array | None:
    """The commonest advanced index, which has ops of its own."""
    mask: Array = items[0]
    if len(items) > 1 or not isinstance(mask, Array) or mask.dtype is not dtypes.bool:
        return None
    return as_index(x, mask) if mask.shape == x.shape[: mask.ndim] else None


def get(x: Array, key: Any) -> Array:
    items = key if isinstance(key, tuple) else (key,)
    if all(map(is_basic, items)):
        view = view_of(x, items)
        if view.ndim or ... in items:
            return view
        element = _ops.copy(view)  # a value of its own, as NumPy's scalar is
        element._is_element = True
        return element
    if (mask := lone_mask(x, items)) is not None:
        return _ops.masked_select(x, mask)
    if not all(is_ready(x, item) for item in items):
        return x[tuple(with_arrays(x, items))]  # which the C half may now take
    selection = select(x, items)
    gathered = _ops.gather([selection.view, *selection.indices])
    return _ops.moveaxis(gathered, *selection.moved_axes()) if selection.place else gathered


def with_ndim(value: Array, ndim: int) -> Array:
    """Adds leading axes of length 1, or drops them. Others are left for the op to refuse."""
    extra = value.ndim - ndim
    if extra == 0 or any(length != 1 for length in value.shape[: max(extra, 0)]):
        return value
    return view_of(value, [0] * extra + [None] * -extra)


def assign(x: Array, key: Any, value: Any) -> None:
    items = key if isinstance(key, tuple) else (key,)
    if type(value) in (bool, int):
        value = _ops.full((), value, dtype=x.dtype)
    elif not isinstance(value, Array):
        value = as_operand(value, x.device, x.dtype)
    if all(map(is_basic, items)):
        view = view_of(x, items)
        _ops.astype(with_ndim(value, view.ndim), x.dtype, out=view)
        return
    value = asarray(value, dtype=x.dtype)
    if value.ndim == 0 and (mask := lone_mask(x, items)) is not None:
        _ops.masked_scatter(x, mask, value, out=x)
        return
    selection = select(x, with_arrays(x, items))
    source, destination = selection.moved_axes()
    ndim = len(source) + selection.view.ndim - len(selection.indices)
    value = _ops.moveaxis(with_ndim(value, ndim), destination, source)
    _ops.scatter([selection.view, *selection.indices, value], out=selection.view)
