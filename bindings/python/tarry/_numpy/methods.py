"""The methods of ``Array`` that are there because NumPy's arrays or scalars have them."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, Literal

from tarry import _items, _ops, _standard
from tarry._base import dtypes
from tarry._base.dtypes import DTypeLike
from tarry._convert import NUMBERS, as_operand, asarray
from tarry._core import Array
from tarry._dtypes import can_cast, result_type
from tarry._numpy import dispatch, elementwise, products, reductions, shapes

if TYPE_CHECKING:
    from tarry._core import ArrayLike, Axes

KINDS = "buifc"  # a cast of the same kind may also go up this order


def read_only(x: Array, shape: tuple[int, ...]) -> Array:
    """A view cannot be written if it comes from one that repeats elements."""
    return _ops.broadcast_to(x, (2, *shape))[0, ...]


def part_of(x: Array, place: int) -> Array:
    return _ops.view(x[..., None], dtypes.real_dtype(x.dtype))[..., place]


def check_cast(x: Array, dtype: DTypeLike, casting: str) -> None:
    to = dtypes.as_dtype(dtype)
    allows = dict.fromkeys(("no", "equiv"), x.dtype is to) | {"safe": can_cast(x, to)}
    allows["same_kind"] = KINDS.index(x.dtype.kind) <= KINDS.index(to.kind)
    if casting not in allows:
        raise ValueError(
            f"casting is {casting!r}, but must be unsafe or one of {', '.join(allows)}"
        )
    if not allows[casting]:
        raise TypeError(f"{x.dtype} cannot be cast to {to} with casting={casting!r}")


def check_no_fields(order: None) -> None:
    if order is not None:
        raise ValueError(f"the order is {order!r}, but an array has no fields to sort by")


class Methods(Array):
    """It has no instances: ``add_methods`` hands what it defines to its base."""

    all, any, max, min = reductions.all, reductions.any, reductions.amax, reductions.amin
    sum, prod, mean = reductions.sum, reductions.prod, reductions.mean
    var, std = reductions.var, reductions.std
    cumsum, cumprod = reductions.cumsum, reductions.cumprod
    dot, round = products.dot, elementwise.around
    ravel, swapaxes = shapes.ravel, shapes.swapaxes

    @property
    def real(self) -> Array:
        """A view of the real parts."""
        return part_of(self, 0) if self.dtype.kind == "c" else self

    @real.setter
    def real(self, value: ArrayLike) -> None:
        self.real[...] = value

    @property
    def imag(self) -> Array:
        """A view of the imaginary parts. Those of a real array are zeros that cannot be written."""
        if self.dtype.kind == "c":
            return part_of(self, 1)
        return read_only(_ops.zeros((), dtype=self.dtype, device=self.device), self.shape)

    @imag.setter
    def imag(self, value: ArrayLike) -> None:
        self.imag[...] = value

    def conj(self) -> Array:
        return _ops.conj(self)

    conjugate = conj

    def astype(
        self, dtype: DTypeLike, order: str = "K", casting: str = "unsafe", *, copy: bool = True
    ) -> Array:
        if casting != "unsafe":
            check_cast(self, dtype, casting)
        result = _standard.astype(self, dtype, copy=copy)
        return result if order in ("K", "A") else shapes.laid_out(result, order)

    def copy(self, order: str | None = None) -> Array:
        return _ops.copy(self) if order is None else shapes.laid_out(self, order, copy=True)

    def fill(self, value: ArrayLike) -> None:
        if getattr(value, "ndim", 0) or isinstance(value, list | tuple):
            raise ValueError("fill: the value must be a single number")
        self[...] = value

    def flatten(self, order: str | None = "C") -> Array:
        x = self if order == "C" else self.transpose(shapes.axes_in_order(self, order))
        return _ops.reshape(x, -1, copy=True)

    def _reshape(self, *shape: Any, order: str | None = "C", copy: bool | None = None) -> Array:
        """What ``reshape`` calls when it gets keywords."""
        lengths = shape[0] if len(shape) == 1 else shape
        if order == "K":
            raise ValueError("reshape: the order cannot be 'K'")
        if order != "F" and shapes.axes_in_order(self, order) == [*range(self.ndim)]:
            return _ops.reshape(self, lengths, copy=copy)
        return _ops.reshape(self.T, shapes.atleast_1d(lengths).tolist()[::-1], copy=copy).T

    def squeeze(self, axis: Axes = None) -> Array:
        ones = [axis for axis, length in enumerate(self.shape) if length == 1]
        return _ops.squeeze(self, ones if axis is None else axis)

    def diagonal(self, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Array:
        return _ops.diagonal(self, offset, axis1, axis2)

    def trace(
        self,
        offset: int = 0,
        axis1: int = 0,
        axis2: int = 1,
        dtype: DTypeLike = None,
        out: Array | None = None,
    ) -> Array:
        return self.diagonal(offset, axis1, axis2).sum(-1, dtype, out)

    def repeat(self, repeats: ArrayLike, axis: int | None = None) -> Array:
        x, axis = shapes.along(self, axis)
        return _ops.repeat(x, repeats, axis=axis)

    def take(
        self,
        indices: ArrayLike,
        axis: int | None = None,
        out: Array | None = None,
        mode: str = "raise",
    ) -> Array:
        x, axis = shapes.along(self, axis)
        places = asarray(indices, device=x.device)
        if mode not in ("raise", "wrap", "clip"):
            raise ValueError(f"take: the mode is {mode!r}, but must be raise, wrap or clip")
        if mode != "raise" or places.size == 0 or places.dtype is dtypes.bool:
            places = places.astype(dtypes.int64, casting="same_kind" if places.size else "unsafe")
        if mode != "raise":
            length = x.shape[axis]
            places = places % length if mode == "wrap" else _ops.clip(places, 0, length - 1)
        return _ops.take(x, places, axis=axis, out=out)

    def clip(
        self, min: ArrayLike | None = None, max: ArrayLike | None = None, out: Array | None = None
    ) -> Array:
        """Unlike the standard's function, it promotes with the bounds."""
        low, high = (
            each if each is None or type(each) in NUMBERS else as_operand(each, self.device)
            for each in (min, max)
        )
        dtype = result_type(self, *(each for each in (low, high) if each is not None))
        return _standard.clip(asarray(self, dtype=dtype), low, high, out=out)

    def argmax(
        self, axis: int | None = None, out: Array | None = None, *, keepdims: bool = False
    ) -> Array:
        return _ops.argmax(self, axis=axis, keepdims=keepdims, out=out)

    def argmin(
        self, axis: int | None = None, out: Array | None = None, *, keepdims: bool = False
    ) -> Array:
        return _ops.argmin(self, axis=axis, keepdims=keepdims, out=out)

    def nonzero(self) -> tuple[Array, ...]:
        return _standard.nonzero(self)

    def sort(
        self,
        axis: int = -1,
        kind: str | None = None,
        order: None = None,
        *,
        stable: bool | None = None,
    ) -> None:
        """Sorts in place. Every kind of sort is stable."""
        check_no_fields(order)
        _ops.sort(self, axis=axis, out=self)

    def argsort(
        self,
        axis: int | None = -1,
        kind: str | None = None,
        order: None = None,
        *,
        stable: bool | None = None,
    ) -> Array:
        check_no_fields(order)
        x, axis = shapes.along(self, axis)
        return _ops.argsort(x, axis=axis)

    def searchsorted(
        self, v: ArrayLike, side: Literal["left", "right"] = "left", sorter: ArrayLike | None = None
    ) -> Array:
        return _ops.searchsorted(self, v, side=side, sorter=sorter)

    def __round__(self, ndigits: int | None = None) -> Any:
        """Without digits, a single number gives an int, as Python's numbers do."""
        if ndigits is None and self.ndim == 0:
            return round(self.item())
        return elementwise.around(self, ndigits or 0)

    def __trunc__(self) -> int:
        return int(self)

    def __floor__(self) -> int:
        return math.floor(_items.number(self))  # type: ignore[no-any-return]

    def __ceil__(self) -> int:
        return math.ceil(_items.number(self))  # type: ignore[no-any-return]

    def __divmod__(self, other: ArrayLike, /) -> tuple[Array, Array]:
        quotient = self.__floordiv__(other)
        return NotImplemented if quotient is NotImplemented else (quotient, self % other)

    def __rdivmod__(self, other: ArrayLike, /) -> tuple[Array, Array]:
        quotient = self.__rfloordiv__(other)
        return NotImplemented if quotient is NotImplemented else (quotient, self.__rmod__(other))

    def __array_ufunc__(self, ufunc: Any, method: str, /, *inputs: Any, **keywords: Any) -> Any:
        """An operator with NumPy's array on its left is our op. All else is NumPy's, on copies."""
        return dispatch.call_ufunc(self, ufunc, method, inputs, keywords)

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any, /) -> Any:
        """NumPy's functions call our methods where they can, and else work on copies."""
        return dispatch.call_function(function, types, args, kwargs)
