"""NumPy's elementwise functions and comparisons, and its names for the standard's."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from tarry import _core, _ops
from tarry._base import dtypes
from tarry._convert import NUMBERS, as_operands, asarray
from tarry._core import Array
from tarry._dtypes import finfo

if TYPE_CHECKING:
    from tarry._core import ArrayLike

__all__ = ["arccos", "arccosh", "arcsin", "arcsinh", "arctan", "arctan2", "arctanh"]
__all__ += ["absolute", "conjugate", "invert", "left_shift", "mod", "power", "right_shift"]
__all__ += ["around", "divmod", "exp2", "fabs", "fmax", "fmin", "nan_to_num", "rint", "true_divide"]
__all__ += ["allclose", "array_equal", "isclose", "iscomplexobj", "isneginf", "isposinf"]
__all__ += ["deg2rad", "degrees", "rad2deg", "radians"]

arccos, arcsin, arctan, arctan2 = _ops.acos, _ops.asin, _ops.atan, _ops.atan2
arccosh, arcsinh, arctanh = _ops.acosh, _ops.asinh, _ops.atanh
absolute, conjugate, invert = _ops.abs, _ops.conj, _ops.bitwise_invert
left_shift, right_shift = _ops.bitwise_left_shift, _ops.bitwise_right_shift
mod, power, true_divide = _ops.remainder, _ops.pow, _ops.divide


def as_inexact(a: ArrayLike) -> Array:
    """Bools and integers become the narrowest float that holds them, as for ``sin``."""
    x = asarray(a)
    if x.dtype.kind in "fc":
        return x
    return _ops.astype(x, _core.promote(x.dtype, dtypes.float16))


def by_parts(function: Callable[[Array], Array], x: Array) -> Array:
    if x.dtype.kind != "c":
        return function(x)
    return _ops.complex(function(_ops.real(x)), function(_ops.imag(x)))


def fabs(x: ArrayLike, /, *, out: Array | None = None) -> Array:
    """The absolute value of real numbers, as floats."""
    return _ops.copysign(as_inexact(x), 1, out=out)


def rint(x: ArrayLike, /, *, out: Array | None = None) -> Array:
    """The nearest integer as a float, and the even one at a tie."""
    return _ops.round(as_inexact(x), out=out)


def exp2(x: ArrayLike, /, *, out: Array | None = None) -> Array:
    """Two to the power x."""
    return _ops.pow(2, as_inexact(x), out=out)


def deg2rad(x: ArrayLike, /, *, out: Array | None = None) -> Array:
    """Turns degrees into radians."""
    return _ops.multiply(as_inexact(x), math.pi / 180, out=out)


def rad2deg(x: ArrayLike, /, *, out: Array | None = None) -> Array:
    """Turns radians into degrees."""
    return _ops.multiply(as_inexact(x), 180 / math.pi, out=out)


radians, degrees = deg2rad, rad2deg


def divmod(x1: ArrayLike, x2: ArrayLike, /) -> tuple[Array, Array]:
    """The results of ``floor_divide`` and ``remainder``."""
    return _ops.floor_divide(x1, x2), _ops.remainder(x1, x2)


def weak_operands(*given: Any) -> list[Any]:
    """Python's numbers stay, to take the dtype of the array beside them."""
    pairs = zip(given, as_operands(*given), strict=True)
    return [each if type(each) in NUMBERS else x for each, x in pairs]


def fmax(x1: ArrayLike, x2: ArrayLike, /, *, out: Array | None = None) -> Array:
    """As ``maximum``, but a NaN loses to a number."""
    x, y = weak_operands(x1, x2)
    return _ops.where(_ops.greater_equal(x, y) | _ops.isnan(y), x, y, out=out)


def fmin(x1: ArrayLike, x2: ArrayLike, /, *, out: Array | None = None) -> Array:
    """As ``minimum``, but a NaN loses to a number."""
    x, y = weak_operands(x1, x2)
    return _ops.where(_ops.less_equal(x, y) | _ops.isnan(y), x, y, out=out)


def around(a: ArrayLike, decimals: int = 0, out: Array | None = None) -> Array:
    """Rounds to a number of decimals, which may be negative, and to an even digit at a tie."""
    x, decimals = asarray(a), operator.index(decimals)
    if decimals == 0 or (decimals > 0 and x.dtype.kind not in "fc"):
        return _ops.round(x, out=out)
    scale = float(f"1e{abs(decimals)}")

    def rounded(x: Array) -> Array:
        if decimals < 0:
            return _ops.round(x / scale) * scale
        scaled = x * scale
        return _ops.where(_ops.isfinite(scaled), _ops.round(scaled) / scale, x)

    result = asarray(by_parts(rounded, x), dtype=x.dtype)
    return result if out is None else _ops.copy(result, out=out)


def nan_to_num(
    x: ArrayLike,
    copy: bool = True,
    nan: float = 0.0,
    posinf: float | None = None,
    neginf: float | None = None,
) -> Array:
    """Replaces NaN, and the infinities by default with the largest floats."""

    def replaced(x: Array) -> Array:
        high = finfo(x).max if posinf is None else posinf
        low = finfo(x).min if neginf is None else neginf
        for mask, value in (_ops.isnan(x), nan), (isposinf(x), high), (isneginf(x), low):
            x = _ops.where(mask, asarray(value, dtype=x.dtype), x)
        return x

    given = asarray(x)
    result = by_parts(replaced, given) if given.dtype.kind in "fc" else _ops.copy(given)
    return result if copy else _ops.copy(result, out=given)


def isposinf(x: ArrayLike, out: Array | None = None) -> Array:
    """Whether each element is positive infinity."""
    return _ops.greater_equal(x, math.inf, out=out)


def isneginf(x: ArrayLike, out: Array | None = None) -> Array:
    """Whether each element is negative infinity."""
    return _ops.less_equal(x, -math.inf, out=out)


def iscomplexobj(x: ArrayLike) -> bool:
    """Whether the dtype is complex."""
    return asarray(x).dtype.kind == "c"


def isclose(
    a: ArrayLike,
    b: ArrayLike,
    rtol: ArrayLike = 1e-5,
    atol: ArrayLike = 1e-8,
    equal_nan: bool = False,
) -> Array:
    """Whether each element of a is within ``atol + rtol * abs(b)`` of b's, or equals it."""
    x, y, relative, least = weak_operands(a, b, rtol, atol)
    if not isinstance(y, Array) or y.dtype.kind not in "fc":
        y = y + 0.0
    is_near = _ops.abs(_ops.subtract(x, y)) <= least + relative * abs(y)
    result: Array = (is_near & _ops.isfinite(y)) | _ops.equal(x, y)
    return result | (_ops.isnan(x) & _ops.isnan(y)) if equal_nan else result


def allclose(
    a: ArrayLike,
    b: ArrayLike,
    rtol: ArrayLike = 1e-5,
    atol: ArrayLike = 1e-8,
    equal_nan: bool = False,
) -> bool:
    """Whether ``isclose`` holds everywhere. It waits."""
    return bool(_ops.all(isclose(a, b, rtol, atol, equal_nan)))


def array_equal(a1: ArrayLike, a2: ArrayLike, equal_nan: bool = False) -> bool:
    """Whether the shapes and the elements are the same. It waits."""
    x, y = as_operands(a1, a2)
    if x.shape != y.shape:
        return False
    return bool(_ops.all((x == y) | (_ops.isnan(x) & _ops.isnan(y)) if equal_nan else x == y))
