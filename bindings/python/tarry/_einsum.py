"""The op ``einsum``, in NumPy's two forms."""

from __future__ import annotations

import operator
import string
from collections.abc import Iterable
from types import EllipsisType
from typing import Any, SupportsIndex

from tarry import _ops
from tarry._base.dtypes import DTypeLike, as_dtype
from tarry._convert import asarray
from tarry._core import Array
from tarry._dtypes import can_cast

LETTERS = string.ascii_uppercase + string.ascii_lowercase


def letter_of(label: SupportsIndex | EllipsisType) -> str:
    if isinstance(label, EllipsisType):
        return "..."
    number = operator.index(label)
    if not 0 <= number < len(LETTERS):
        raise ValueError(f"einsum: the label {number} is not in range({len(LETTERS)})")
    return LETTERS[number]


def spell(labels: Iterable[SupportsIndex | EllipsisType]) -> str:
    return "".join(map(letter_of, labels))


def split(arguments: tuple[Any, ...]) -> tuple[str, tuple[Any, ...]]:
    """The subscripts and the operands."""
    if len(arguments) < 2:
        raise ValueError("einsum: needs subscripts and at least one operand")
    first = arguments[0]
    if isinstance(first, str | bytes):
        return first if isinstance(first, str) else first.decode("latin-1"), arguments[1:]
    inputs = ",".join(map(spell, arguments[1::2]))
    output = "->" + spell(arguments[-1]) if len(arguments) % 2 else ""
    return inputs + output, arguments[:-1:2]


def cast(operand: Any, dtype: DTypeLike) -> Array:
    x, wanted = asarray(operand), as_dtype(dtype)
    if not can_cast(x.dtype, wanted):
        raise TypeError(f"einsum: cannot safely cast {x.dtype} to {wanted}; use astype")
    return asarray(x, dtype=wanted)


def einsum(
    *arguments: Any,
    out: Array | None = None,
    dtype: DTypeLike | None = None,
    optimize: object = False,
) -> Array:
    """Sums products, as in ``einsum("ij,jk->ik", a, b)`` or ``einsum(a, [0, 1], b, [1, 2])``.

    It always chooses its own order of contractions, whatever ``optimize`` says.
    """
    subscripts, operands = split(arguments)
    if dtype is not None:
        operands = tuple(cast(each, dtype) for each in operands)
    result = _ops.einsum(operands, [*map(ord, subscripts)])
    if out is None:
        return result
    if out.shape != result.shape:
        raise ValueError(f"einsum: a result of shape {result.shape} does not fit out, {out.shape}")
    return _ops.copy(result, out=out)
