"""Writes typed Python functions for rows of the op table.

The build runs this file alone to make ``_ops.py``, so it imports nothing from the package.
"""

import keyword
from collections.abc import Sequence
from typing import Any, NamedTuple

# The constants of <tarry/op.h>.
ARRAY, ARRAYS, BOOL, INT, FLOAT, SCALAR, AXIS, AXES, SHAPE, INTS, DTYPE, CHOICE, GENERATOR = range(
    1, 14
)
OPTIONAL, POSITIONAL_ONLY, KEYWORD_ONLY, UNPACKED, NULLABLE = 1, 2, 4, 8, 16
INTO, WAITS, LIST = 4, 8, 16

INTEGERS = "SupportsIndex | Sequence[SupportsIndex]"
ANNOTATIONS = {
    ARRAY: "ArrayLike",
    ARRAYS: "Sequence[ArrayLike]",
    BOOL: "bool",
    INT: "SupportsIndex",
    FLOAT: "float",
    SCALAR: "Number",
    AXIS: "SupportsIndex",
    AXES: INTEGERS,
    SHAPE: INTEGERS,
    INTS: INTEGERS,
    DTYPE: "DTypeLike",
    GENERATOR: "Generator",
}

# The array API standard gives these a `device`.
CREATION = {"arange", "eye", "linspace"} | {
    name + like for name in ("empty", "full", "ones", "zeros") for like in ("", "_like")
}

# These take one too.
RANDOM = {"integers", "normal", "permutation", "uniform"}

# The package wraps these by hand, under the same names.
WRAPPED = {"astype", "clip", "clone", "full", "full_like", "nonzero", "pad", "tensordot"}
WRAPPED |= {"dequantize", "einsum", "quantize", "to_device"}

# Ops whose names start so belong to the module of that name.
EXTENSIONS = ("fft_", "linalg_")

PROLOGUE = '''"""The ops as functions. This file is generated from the op table."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple, SupportsIndex

from tarry._core import Array, invoke, invoke_on

if TYPE_CHECKING:
    from tarry._base.dtypes import DTypeLike
    from tarry._core import ArrayLike, Number
    from tarry._random import Generator
'''


class Param(NamedTuple):
    name: str
    type: int
    flags: int
    default: Any
    choices: str | None


class Row(NamedTuple):
    name: str
    doc: str
    inputs: Sequence[Any]
    attrs: Sequence[Any]
    outputs: Sequence[str]
    flags: int
    kind: int  # a tarry_kind
    operands: Sequence[tuple[int, int]]  # each input's tarry_role, and its dtypes as bits
    has_gradient: bool


def identifier(name: str) -> str:
    taken = keyword.iskeyword(name) or name in ("out", "invoke", "invoke_on")
    return name + "_" if taken else name


def declare(param: Param) -> str:
    choices = param.choices.split("|") if param.choices else []
    annotation = f"Literal{choices!r}" if param.type == CHOICE else ANNOTATIONS[param.type]
    if param.flags & UNPACKED:
        return f"*{identifier(param.name)}: ArrayLike"
    if not param.flags & OPTIONAL:
        return f"{identifier(param.name)}: {annotation}"
    # None asks for the table's default, so it serves where that has no literal.
    default = None if param.type == DTYPE else param.default
    if choices and default is not None:
        default = choices[default]
    if default is None or param.flags & NULLABLE:
        annotation += " | None"
    literal = repr(default)
    if literal.lstrip("-") in ("inf", "nan"):
        literal = f"float({literal!r})"
    return f"{identifier(param.name)}: {annotation} = {literal}"


def signature(params: Sequence[Param], extras: Sequence[str]) -> str:
    positional: list[str] = []
    keywords: list[str] = []
    slash = 0
    has_default = unpacked = False
    for param in params:
        optional = bool(param.flags & OPTIONAL)
        if keywords or unpacked or param.flags & KEYWORD_ONLY or (has_default and not optional):
            keywords.append(declare(param))
            continue
        positional.append(declare(param))
        has_default |= optional
        unpacked = bool(param.flags & UNPACKED)
        if param.flags & POSITIONAL_ONLY and not unpacked:
            slash = len(positional)
    if slash:
        positional.insert(slash, "/")
    keywords += extras
    return ", ".join(positional + (["*"] if keywords and not unpacked else []) + keywords)


def function_source(index: int, fields: Sequence[Any]) -> str:
    """The function for the op at that index of the table, and any class for its results."""
    row = Row(*fields)
    params = [Param(*param) for param in (*row.inputs, *row.attrs)]
    has_out = row.flags & INTO and row.name not in CREATION
    extras = ["device: str | None = None"] if row.name in CREATION | RANDOM else []
    extras += ["out: Array | None = None"] if has_out else []
    arguments = [("*" if param.type == ARRAYS else "") + identifier(param.name) for param in params]
    passed = ", ".join([str(index), "out" if has_out else "None", *arguments])
    call = f"invoke({passed})"

    lines = []
    returns = "tuple[Array, ...]" if row.flags & LIST else "Array"
    ignore = ""
    if len(row.outputs) > 1:
        returns = row.name.title().replace("_", "") + "Result"
        lines += [f"class {returns}(NamedTuple):"]
        lines += [f"    {identifier(output)}: Array" for output in row.outputs] + ["", ""]
        call = f"{returns}(*{call})"
    else:
        ignore = "  # type: ignore[no-any-return]"
    lines += [f"def {identifier(row.name)}({signature(params, extras)}) -> {returns}:"]
    lines += [f"    {row.doc!r}"]
    if row.name in CREATION | RANDOM:
        lines += ["    if device is not None:"]
        if row.inputs:  # an empty array costs no memory
            lines += ["        x = empty_like(x)"]
            lines += ["        x = empty(x.shape, dtype=x.dtype, device=device)"]
        else:
            lines += [f"        return invoke_on(device, {passed}){ignore}"]
    lines += [f"    return {call}{ignore}"]
    return "\n".join(lines) + "\n"


def module_source(rows: Sequence[Sequence[Any]]) -> str:
    shown = (row[0] for row in rows if row[0] not in WRAPPED and not row[0].startswith(EXTENSIONS))
    names = f"__all__ = {[identifier(name) for name in shown]!r}\n"
    return "\n\n".join([PROLOGUE, names, *(function_source(*each) for each in enumerate(rows))])
