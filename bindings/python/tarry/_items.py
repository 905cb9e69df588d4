"""An array's only element as a Python number. The C half converts those that are ready itself."""

from __future__ import annotations

import struct
from typing import Any

from tarry import _core, _ops
from tarry._base import dtypes
from tarry._core import Array
from tarry._recorded import check_constant


def item(x: Array) -> Any:
    if x.size != 1:
        raise ValueError(f"an array of shape {x.shape} is not a single number")
    dtype = x.dtype
    if dtype is dtypes.bfloat16:
        return _ops.reshape(x, ()).tolist()
    data = bytearray(dtype.itemsize)
    _core.read_into(x, data)
    return _core.convert(struct.unpack, dtype._char, data)[0]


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
