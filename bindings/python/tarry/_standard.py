"""Functions of the array API standard whose Python form differs from their op's."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import zip_longest
from operator import index
from typing import TYPE_CHECKING, Any, SupportsIndex

from tarry import _core, _ops
from tarry._base import dtypes
from tarry._base.dtypes import DType, DTypeLike, as_dtype
from tarry._convert import MAX_NDIM, as_operand, asarray
from tarry._core import Array
from tarry._devices import CPU, check_device, devices, moved
from tarry._dtypes import iinfo, isdtype

if TYPE_CHECKING:
    from tarry._core import ArrayLike, Number


def astype(
    x: ArrayLike, dtype: DTypeLike, /, *, copy: bool = True, device: str | None = None
) -> Array:
    """Casts to a dtype. Floats become integers by truncation, saturating, with 0 for NaN."""
    x = asarray(x)
    if device is not None and (there := moved(x, device)) is not x:
        x, copy = there, False
    return x if not copy and x.dtype is as_dtype(dtype) else _ops.astype(x, dtype)


def to_device(x: ArrayLike, device: str, /) -> Array:
    """A copy on the device, or the array itself if it is there already."""
    return asarray(x, device=device)


def broadcast_shapes(*shapes: SupportsIndex | Sequence[SupportsIndex]) -> tuple[int, ...]:
    """The shape to which arrays of these shapes broadcast."""
    given = [[*map(index, each if isinstance(each, Sequence) else [each])] for each in shapes]
    result = []
    for lengths in zip_longest(*map(reversed, given), fillvalue=1):
        length, *others = set(lengths) - {1} or {1}
        if others or length < 0:
            raise ValueError(f"broadcast_shapes: the shapes {shapes} do not broadcast together")
        result.append(length)
    return tuple(reversed(result))


def clip(
    x: ArrayLike,
    /,
    min: ArrayLike | None = None,
    max: ArrayLike | None = None,
    *,
    out: Array | None = None,
) -> Array:
    """Limits x to the range from min to max. It keeps its dtype unless theirs is a higher kind."""
    if not isinstance(x, Array):
        places = {each.device for each in (min, max, out) if isinstance(each, Array)} - {CPU}
        x = as_operand(x, places.pop() if places else CPU)
    if x.dtype.kind in "iu":  # a Python int beyond the dtype's range limits nothing
        limits = iinfo(x.dtype)
        min = None if type(min) is int and min <= limits.min else min
        max = None if type(max) is int and max >= limits.max else max
    return _ops.clip(x, min, max, out=out)


def full(
    shape: SupportsIndex | Sequence[SupportsIndex],
    fill_value: Number | Array,
    *,
    dtype: DTypeLike = None,
    device: str | None = None,
) -> Array:
    """Repeats one value, by default as bool, int64, float64 or complex128."""
    value: Any = fill_value
    if not _core.is_recorded(value):
        return _ops.full(shape, value, dtype=dtype, device=device)
    if value.size != 1:
        raise ValueError(f"an array of shape {value.shape} is not a single number")
    spread = _ops.broadcast_to(moved(value, CPU if device is None else device).reshape(()), shape)
    return astype(spread, _core.promote(value.dtype, dtypes.float64) if dtype is None else dtype)


def full_like(
    x: ArrayLike,
    /,
    fill_value: Number | Array,
    *,
    dtype: DTypeLike = None,
    device: str | None = None,
) -> Array:
    """Repeats one value in the shape of x, and by default in its dtype."""
    value: Any = fill_value
    if not _core.is_recorded(value):
        return _ops.full_like(x, value, dtype=dtype, device=device)
    x = asarray(x)
    device = x.device if device is None else device
    return full(x.shape, fill_value, dtype=x.dtype if dtype is None else dtype, device=device)


def nonzero(x: ArrayLike, /) -> tuple[Array, ...]:
    """The indices of the nonzero elements, one array for each axis. It waits to count them."""
    return _ops.unstack(_ops.nonzero(x))


def tensordot(
    x1: ArrayLike, x2: ArrayLike, /, *, axes: int | Sequence[int | Sequence[int]] = 2
) -> Array:
    """Sums products over a count of inner axes, or over a pair of lists of axes."""
    if not isinstance(axes, Sequence):
        return _ops.tensordot(x1, x2, axes=axes)
    first, second = ([*each] if isinstance(each, Sequence) else [each] for each in axes)
    if len(first) != len(second):
        raise ValueError(f"tensordot: the axes {first} and {second} do not pair up")
    return _ops.tensordot(x1, x2, axes=first + second)


def pad(
    x: ArrayLike,
    /,
    pad_width: Any,
    mode: Any = "constant",
    *,
    constant_values: Number = 0,
) -> Array:
    """Pads each axis before and after, with the widths given as for ``numpy.pad``."""
    x = asarray(x)
    if mode != "constant" and constant_values != 0:
        raise ValueError(f"pad: the mode {mode!r} takes no constant_values")
    widths = _ops.reshape(_ops.broadcast_to(pad_width, (x.ndim, 2)), -1).tolist()
    return _ops.pad(x, widths, mode, constant_values=constant_values)


class NamespaceInfo:
    """What the namespace offers, as the standard asks."""

    def capabilities(self) -> dict[str, Any]:
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": MAX_NDIM}

    def default_device(self) -> str:
        return CPU

    def devices(self) -> tuple[str, ...]:
        return tuple(devices())

    def default_dtypes(self, *, device: str | None = None) -> dict[str, DType]:
        check_device(device)
        return {
            "real floating": dtypes.float64,
            "complex floating": dtypes.complex128,
            "integral": dtypes.int64,
            "indexing": dtypes.int64,
        }

    def dtypes(
        self, *, device: str | None = None, kind: str | tuple[str, ...] | None = None
    ) -> dict[str, DType]:
        """The standard's dtypes, which leave out the two 16-bit floats."""
        check_device(device)
        standard = (each for each in dtypes.ALL if (each.kind, each.itemsize) != ("f", 2))
        return {each.name: each for each in standard if kind is None or isdtype(each, kind)}


def __array_namespace_info__() -> NamespaceInfo:
    return NamespaceInfo()
