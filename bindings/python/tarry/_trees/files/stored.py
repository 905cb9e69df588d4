"""Python's values in the terms of a file's outline, which has only dicts, lists and JSON's leaves.

Any other value is a dict whose entry ``TAG`` lists its kind and its parts. See docs/trees.md.
"""

from __future__ import annotations

import enum
import pathlib
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from tarry._base import dtypes
from tarry._core import Array
from tarry._quantized import from_part
from tarry._random import Generator

T = TypeVar("T")
TAG = "__tarry_kind__"
SKIPPED = {TAG: ["skipped"]}
OBJECT, TUPLE = ["object"], ["tuple"]


def is_numpy(value: Any, class_name: str) -> bool:
    return any((c.__module__, c.__name__) == ("numpy", class_name) for c in type(value).__mro__)


def token_of(member: enum.Enum) -> Any:
    return member.value if type(member.value) in (int, float, str) else member.name


def check_text(text: str) -> str:
    if b"\0" in str.encode(text):
        raise ValueError(f"{text!r} has a NUL character")
    return text


def store(value: Any) -> Any:
    """A setting or a generator as a node, whose own children are still to be stored."""
    parts: list[Any]
    match value:
        case enum.Enum():
            parts = ["enum", token_of(value)]
        case str():
            return check_text(value)
        case _ if is_numpy(value, "generic") and not isinstance(value, bytes):
            parts = ["numpy", dtypes.as_dtype(value.dtype).name, value.item()]
        case int() if not -(2**63) <= value < 2**64:
            parts = ["int", hex(value)]
        case None | int() | float():
            return value
        case tuple():
            return {TAG: TUPLE} | {str(i): item for i, item in enumerate(value)}
        case set() | frozenset():
            parts = ["set" if isinstance(value, set) else "frozenset", *sorted(value, key=order_of)]
        case bytes() | bytearray():
            parts = ["bytes" if isinstance(value, bytes) else "bytearray", value.hex()]
        case complex():
            parts = ["complex", value.real, value.imag]
        case range() | slice():
            parts = [type(value).__name__, value.start, value.stop, value.step]
        case pathlib.PurePath():
            parts = ["path", str(value)]
        case Generator():
            parts = ["generator", *value.state]
        case _ if isinstance(value, dtypes.DType) or is_numpy(value, "dtype"):
            parts = ["dtype", dtypes.as_dtype(value).name]
        case _:
            raise ValueError(f"a value of type {type(value).__name__} cannot be saved")
    return {TAG: parts}


def order_of(member: Any) -> str:
    """An order for a set that is the same in every process. Other members are refused later."""
    return repr(member) if isinstance(member, (str, bytes, int, float, enum.Enum)) else ""


def generator_at(seed: int, count: int) -> Generator:
    generator = Generator(seed)
    generator.state = seed, count
    return generator


MAKERS: dict[str, Callable[..., Any]] = {
    "bytearray": bytearray.fromhex,
    "bytes": bytes.fromhex,
    "complex": complex,
    "dtype": dtypes.as_dtype,
    "enum": lambda token: token,
    "frozenset": lambda *members: frozenset(members),
    "generator": generator_at,
    "int": lambda text: int(text, 16),
    "numpy": lambda dtype, number: dtypes.as_dtype(dtype).dtype.type(number),
    "path": pathlib.Path,
    "range": range,
    "set": lambda *members: set(members),
    "skipped": lambda: None,
    "slice": slice,
}


def kind_of(stored: Any) -> str:
    """The tag's kind, or else "array", "dict", "list" or "value"."""
    if isinstance(stored, dict):
        tag = stored.get(TAG)
        return tag[0] if isinstance(tag, list) and tag and isinstance(tag[0], str) else "dict"
    if isinstance(stored, list):
        return "list"
    return "array" if isinstance(stored, Array) else "value"


def entries_of(stored: Any) -> dict[str, Any]:
    if isinstance(stored, list):
        return {str(i): child for i, child in enumerate(stored)}
    is_tagged = kind_of(stored) != "dict"
    return {name: child for name, child in stored.items() if not (is_tagged and name == TAG)}


def fold(root: T, children: Callable[[T], Iterable[T]], make: Callable[[T, list[Any]], Any]) -> Any:
    """Makes a result for each node of a graph without cycles, once, from those of its children."""
    made: dict[int, Any] = {}
    below: dict[int, list[T]] = {}  # also keeps the nodes alive, and so their ids apart
    pending = [root]
    while pending:
        node = pending[-1]
        if id(node) not in below:
            below[id(node)] = list(children(node))
            pending += reversed(below[id(node)])
        elif id(pending.pop()) not in made:
            made[id(node)] = make(node, [made[id(child)] for child in below[id(node)]])
    return made[id(root)]


def children_of(stored: Any) -> Iterable[Any]:
    if isinstance(stored, dict):
        return stored.values()
    return stored if isinstance(stored, list) else ()


def containers_in(stored: Any) -> list[Any]:
    return [child for child in children_of(stored) if isinstance(child, (dict, list))]


def make_value(stored: Any, made: list[Any]) -> Any:
    rest = iter(made)
    children = [next(rest) if isinstance(x, (dict, list)) else x for x in children_of(stored)]
    if not isinstance(stored, dict):
        return children if isinstance(stored, list) else stored
    entries, kind = dict(zip(stored, children, strict=True)), kind_of(stored)
    if kind == "dict":
        keys = list(entries)
    else:
        parts = entries.pop(TAG)[1:]
        keys = parts if kind == "keyed" else list(entries)
    is_lone = kind in ("dict", "object") and len(entries) == 1
    if is_lone and (weight := from_part(*next(iter(entries.items())))) is not None:
        return weight
    try:
        if kind not in ("dict", "keyed", "object"):
            return tuple(entries.values()) if kind == "tuple" else MAKERS[kind](*parts)
        return {
            key: child
            for key, (name, child) in zip(keys, entries.items(), strict=True)
            if kind_of(stored[name]) != "skipped"
        }
    except (KeyError, TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"the outline has an unknown or damaged value of kind {kind!r}") from error


def restore(stored: Any) -> Any:
    """The value, with a dict for each of the user's objects. Nothing is imported or called."""
    return fold(stored, containers_in, make_value)
