"""Making arrays from other objects."""

from __future__ import annotations

import array
import sys
from collections import deque
from collections.abc import Sequence
from itertools import chain
from typing import Any

from tarry import _core, _ops
from tarry._base import dtypes
from tarry._base.dtypes import DType, DTypeLike, as_dtype
from tarry._base.foreign import check_plain
from tarry._core import Array
from tarry._devices import CPU, is_on, moved
from tarry._dlpack import from_dlpack

MAX_NDIM = 32
NESTED = (list, tuple, range, deque)
NUMBERS = {bool, int, float, complex}
BUFFER_KINDS = (
    {"?": "b"}
    | dict.fromkeys("bhilqn", "i")
    | dict.fromkeys("BHILQN", "u")
    | dict.fromkeys("efd", "f")
    | dict.fromkeys(("Zf", "Zd", "F", "D"), "c")
)
SWAPPED = ("<",) if sys.byteorder == "big" else (">", "!")


def from_bytes(data: Any, shape: Sequence[int], dtype: DType, device: str | None = None) -> Array:
    result = _ops.empty(shape, dtype=dtype, device=device)
    _core.write_from(result, data, False)
    return result


def from_buffer(view: memoryview, device: str | None) -> Array:
    kind = BUFFER_KINDS.get(view.format.lstrip("@=<>!"))
    if kind is None:
        raise TypeError(f"asarray: no dtype has the buffer format {view.format!r}")
    dtype = next(each for each in dtypes.ALL if (each.kind, each.itemsize) == (kind, view.itemsize))
    data: Any = view if view.c_contiguous else view.tobytes()
    if view.format.startswith(SWAPPED):
        width = dtypes.real_dtype(dtype).itemsize
        data = array.array({1: "B", 2: "H", 4: "I", 8: "Q"}[width], view.tobytes())
        data.byteswap()
    return from_bytes(data, view.shape or (), dtype, device)


def from_complex_numbers(
    numbers: list[Any], shape: list[int], dtype: DType, device: str | None
) -> Array:
    if dtype.kind != "c":
        raise TypeError(f"asarray: {dtype} would drop the imaginary part of a complex number")
    parts = [part for number in numbers for part in (number.real, number.imag)]
    data = _core.convert(array.array, dtypes.real_dtype(dtype)._char, parts)
    return from_bytes(data, shape, dtype, device)


def from_numbers(
    numbers: list[Any], types: set[type], shape: list[int], wanted: DType | None, device: str | None
) -> Array:
    """Packs them in the wanted dtype where Python can, and else in one that loses nothing."""
    if wanted is dtypes.bool or types == {bool}:
        return from_bytes(bytes(map(bool, numbers)), shape, dtypes.bool, device)
    if complex in types or (wanted and wanted.kind == "c"):
        return from_complex_numbers(numbers, shape, wanted or dtypes.complex128, device)
    if wanted and wanted.kind != "f":
        dtype, numbers = wanted, list(map(int, numbers)) if float in types else numbers
    elif wanted or float in types or not numbers:
        dtype = dtypes.float32 if wanted is dtypes.float32 else dtypes.float64
    else:
        dtype = dtypes.uint64 if max(numbers) >= 2**63 else dtypes.int64
    try:
        return from_bytes(_core.convert(array.array, dtype._char, numbers), shape, dtype, device)
    except OverflowError:
        raise OverflowError(
            f"asarray: integers from {min(numbers)} to {max(numbers)} do not fit in {dtype}"
        ) from None


def shape_of(obj: Any) -> list[int]:
    """Follows the first items alone, so that a list that holds itself is refused at once."""
    shape: list[int] = []
    while isinstance(obj, NESTED):
        if len(shape) == MAX_NDIM:
            raise ValueError(f"asarray: the lists are nested deeper than the limit of {MAX_NDIM}")
        shape.append(len(obj))
        obj = obj[0] if obj else None
    return shape if type(obj) in NUMBERS else [*shape, *getattr(obj, "shape", ())]


def from_nested(obj: Any, wanted: DType | None, device: str | None) -> Array:
    """Goes down one level at a time. Arrays among the lists are joined by ops, without a wait."""
    shape = shape_of(obj)
    level = [obj]
    for axis, length in enumerate(shape):
        if not all(issubclass(each, NESTED) for each in set(map(type, level))):
            if not any(isinstance(each, NESTED) for each in level):
                break
            level = [each if isinstance(each, NESTED) else rows_of(each, axis) for each in level]
        if (lengths := set(map(len, level))) - {length}:
            raise ValueError(
                f"asarray: along axis {axis} there are lists of the lengths {sorted(lengths)}"
            )
        level = list(chain.from_iterable(level))
    else:
        axis = len(shape)
    types = set(map(type, level))
    if types <= NUMBERS and axis == len(shape):
        return from_numbers(level, types, shape, wanted, device)
    if any(issubclass(each, NESTED) for each in types):
        raise ValueError(f"asarray: along axis {axis - 1} there are both numbers and lists")
    arrays = [asarray(each, dtype=wanted, device=device) for each in level]
    if any(each.dtype is dtypes.uint64 for each in arrays):  # an int64 would give float64
        arrays = [
            asarray(given, dtype=dtypes.uint64) if type(given) is int and given >= 0 else made
            for given, made in zip(level, arrays, strict=True)
        ]
    parts = _ops.stack(arrays)
    return _ops.reshape(parts, (*shape[:axis], *parts.shape[1:]))


def rows_of(obj: Any, axis: int) -> Sequence[Array]:
    whole = asarray(obj)
    if whole.ndim == 0:
        raise ValueError(f"asarray: along axis {axis - 1} there are both numbers and lists")
    return _ops.unstack(whole)


def copy_of(obj: Any, wanted: DType | None, device: str | None) -> Array:
    if type(obj) in NUMBERS or isinstance(obj, NESTED):
        return from_nested(obj, wanted, device)
    check_plain(obj)
    if getattr(getattr(obj, "dtype", None), "name", None) == "bfloat16" and hasattr(obj, "tobytes"):
        return from_bytes(obj.tobytes(), obj.shape, dtypes.bfloat16, device)  # no buffer has it
    try:
        view = memoryview(obj)
    except (TypeError, ValueError):
        pass
    else:
        with view:
            return from_buffer(view, device)
    if hasattr(obj, "__array_interface__") and hasattr(obj, "dtype"):
        raise TypeError(f"asarray: no dtype holds elements of {obj.dtype}")
    if hasattr(obj, "__dlpack__"):
        return from_dlpack(obj, device=device, copy=True)
    if hasattr(obj, "__array__"):
        return copy_of(obj.__array__(), wanted, device)
    if isinstance(obj, (int, float)):
        return from_nested(int(obj) if isinstance(obj, int) else float(obj), wanted, device)
    if isinstance(obj, complex):
        return from_nested(complex(obj), wanted, device)
    raise TypeError(f"asarray: cannot make an array from {type(obj).__name__}")


def share(obj: Any, device: str | None) -> Array:
    try:
        return from_dlpack(obj, device=device, copy=False)
    except BufferError as error:  # the standard has asarray raise another exception
        raise ValueError(f"asarray: copy is False, but {error}") from error


def asarray(
    obj: Any, /, *, dtype: DTypeLike = None, device: str | None = None, copy: bool | None = None
) -> Array:
    """Makes an array from numbers, nested lists, a buffer or another library's array.

    It has taken its copy when it returns. A Tarry array of the right dtype is returned as it is,
    unless ``copy`` is true. With ``copy=False``, another library's array is shared through DLPack.
    Without a ``device``, an array stays on its own.
    """
    wanted = None if dtype is None else as_dtype(dtype)
    is_ours = isinstance(obj, Array)
    if is_ours:
        result: Array = obj
    elif copy is not False:
        result = copy_of(obj, wanted, device)
    elif hasattr(obj, "__dlpack__"):
        result = share(obj, device)
    else:
        raise ValueError(f"asarray: copy is False, but {type(obj).__name__} cannot be shared")
    if device is not None and not is_on(result, device):
        if copy is False:
            raise ValueError(
                f"asarray: copy is False, but the array has to go from {result.device} to {device}"
            )
        result, is_ours = moved(result, device), False
    if wanted is None or wanted is result.dtype:
        return _ops.copy(result) if is_ours and copy else result
    if copy is False:
        raise ValueError(f"asarray: copy is False, but {result.dtype} has to be cast to {wanted}")
    return _ops.astype(result, wanted)


def as_operand(obj: Any, device: str, dtype: DType | None = None) -> Array:
    """For an op on that device. Lists go there, while any library's array stays where it is."""
    follows = device != CPU and isinstance(obj, NESTED)
    return asarray(obj, dtype=dtype, device=device if follows else None)


def as_operands(*objects: Any) -> list[Array]:
    """For one op, on the device of the arrays among them."""
    places = (each.device for each in objects if isinstance(each, Array))
    device = next((place for place in places if place != CPU), CPU)
    return [each if isinstance(each, Array) else as_operand(each, device) for each in objects]
