"""An array's only element as a Python number. The C half converts those that are ready itself."""

from __future__ import annotations

from typing import Any

from tarry import _core
from tarry._core import Array
from tarry._recorded import check_constant


def item(x: Array) -> Any:
    if x.size != 1:
        raise ValueError(f"an array of shape {x.shape} is not a single number")
    value = x.tolist()
    for _ in range(x.ndim):
        (value,) = value
    return value


def number(x: Array) -> Any:
    if x.ndim != 0:
        raise TypeError(f"only a 0-d array converts to a number, not one of shape {x.shape}")
    return item(x)


def to_bool(x: Array) -> bool:
    if x.size != 1:
        raise ValueError(f"an array of shape {x.shape} has no truth value; use any or all")
    return bool(item(x))


def to_int(x: Array) -> int:
    return int(number(x))


def to_float(x: Array) -> float:
    if _core.is_recorded(x) and _core.is_called_by_numpy():
        check_constant(x, "NumPy")
    return float(number(x))


def to_index(x: Array) -> int:
    if x.dtype.kind not in "iu":
        raise TypeError(f"an array of {x.dtype} cannot serve as an integer")
    return to_int(x)
