"""The array API standard's functions about dtypes."""

import math
from dataclasses import dataclass
from typing import Any

from tarry import _core
from tarry._base import dtypes
from tarry._base.dtypes import DType, as_dtype

KINDS = {
    "bool": "b",
    "signed integer": "i",
    "unsigned integer": "u",
    "integral": "iu",
    "real floating": "f",
    "complex floating": "c",
    "numeric": "iufc",
}


def dtype_of(holder: Any) -> DType:
    """As as_dtype, or the dtype of an array."""
    is_array = hasattr(holder, "shape") and not isinstance(holder, type)
    return as_dtype(getattr(holder, "dtype", holder) if is_array else holder)


@dataclass(frozen=True)
class FloatInfo:
    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    dtype: DType


@dataclass(frozen=True)
class IntegerInfo:
    bits: int
    max: int
    min: int
    dtype: DType


def finfo(type: Any, /) -> FloatInfo:
    """The limits of a float dtype, of the parts of a complex one, or of an array's."""
    dtype = dtypes.real_dtype(dtype_of(type))
    if dtype.kind != "f":
        raise ValueError(f"finfo: {dtype} is not a float dtype")
    bits = 8 * dtype.itemsize
    fraction_bits = {"float16": 10, "bfloat16": 7, "float32": 23, "float64": 52}[dtype.name]
    bias = 2 ** (bits - fraction_bits - 2) - 1
    eps = math.ldexp(1, -fraction_bits)
    largest = math.ldexp(2 - eps, bias)
    return FloatInfo(bits, eps, largest, -largest, math.ldexp(1, 1 - bias), dtype)


def iinfo(type: Any, /) -> IntegerInfo:
    """The limits of an integer dtype, or of an array's."""
    dtype = dtype_of(type)
    if dtype.kind not in "iu":
        raise ValueError(f"iinfo: {dtype} is not an integer dtype")
    bits = 8 * dtype.itemsize
    lowest = -(2 ** (bits - 1)) if dtype.kind == "i" else 0
    return IntegerInfo(bits, lowest + 2**bits - 1, lowest, dtype)


def isdtype(dtype: DType, kind: DType | str | tuple[DType | str, ...]) -> bool:
    """Whether the dtype is of a kind, such as "integral", or of one among several."""
    if not isinstance(dtype, DType):
        raise TypeError(f"isdtype: {dtype!r} is not a dtype")
    if isinstance(kind, tuple):
        return any(isdtype(dtype, each) for each in kind)
    if not isinstance(kind, str):
        return dtype is as_dtype(kind)
    if kind not in KINDS:
        raise ValueError(f"isdtype: the kind is {kind!r}, but must be one of {', '.join(KINDS)}")
    return dtype.kind in KINDS[kind]


def result_type(*arrays_and_dtypes: Any) -> DType:
    """The dtype in which ops combine these arrays, dtypes and Python numbers."""
    numbers = {type(each) for each in arrays_and_dtypes} & {bool, int, float, complex}
    given = [dtype_of(each) for each in arrays_and_dtypes if type(each) not in numbers]
    if not given:
        raise ValueError("result_type: needs at least one array or dtype")
    result = dtypes.bool
    # Floats come first: two integers may need more room together than either does with a float.
    for dtype in sorted(given, key=lambda dtype: dtype.kind not in "fc"):
        result = _core.promote(result, dtype)
    if complex in numbers:
        return _core.promote(result, dtypes.complex64) if result.kind in "fc" else dtypes.complex128
    if float in numbers and result.kind not in "fc":
        return dtypes.float64
    return dtypes.int64 if int in numbers and result is dtypes.bool else result


def can_cast(from_: Any, to: DType, /) -> bool:
    """Whether promotion can turn the one dtype, or an array's, into the other."""
    return _core.promote(dtype_of(from_), to) is as_dtype(to)
