"""The arrays of a tree that have gradients, and matching them with seeds or tangents."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from tarry import _ops
from tarry._convert import as_operand
from tarry._core import Array
from tarry._devices import moved
from tarry._grad.loans import describe
from tarry._trees import objects
from tarry._trees.objects import ARRAY, CONTAINER, DICTS, FOREIGN, SEQUENCES
from tarry._trees.walk import Node, Walk


def is_inexact(node: Node) -> bool:
    return node.kind is ARRAY and node.value.dtype.kind in ("f", "c")


def may_hold_floats(foreign: Any) -> bool:
    kind = getattr(getattr(foreign, "dtype", None), "kind", None)
    return not isinstance(foreign, bytearray) and kind not in ("b", "i", "u", "S", "U")


def floats_of(walk: Walk, name: str) -> list[Node]:
    """Refuses the arrays that would otherwise come back as their own gradient."""
    for node in walk.nodes:
        if node.kind is FOREIGN and may_hold_floats(node.value):
            raise TypeError(
                f"{walk.caller}: {describe(name, node)} is a {type(node.value).__name__}; "
                "convert it with tarry.asarray"
            )
    floats = list(filter(is_inexact, walk.arrays))
    for node in filter(is_inexact, walk.with_arrays.difference(walk.arrays)):
        raise TypeError(
            f"{walk.caller}: {describe(name, node)} is an array that only a set or a key leads to; "
            "keep it in a list, or as a value"
        )
    return floats


class Pair:
    """A node, the object at its place in the other tree, and at how many places the two meet."""

    def __init__(self, node: Node, other: Any) -> None:
        self.node, self.other = node, other
        self.count = 0
        self.children: list[Pair] = []


def is_complex(value: Any) -> bool:
    kind = getattr(getattr(value, "dtype", None), "kind", None)
    return kind == "c" or isinstance(value, complex)


def array_for(node: Node, other: Any, caller: str, name: str, is_gradient: bool) -> Array:
    try:
        if is_complex(other) and not is_complex(node.value):
            if not is_gradient:
                raise TypeError(f"it is complex, but must be of {node.value.dtype}")
            other = _ops.real(other)
        array = as_operand(other, node.value.device, node.value.dtype)
    except (TypeError, ValueError) as error:
        raise type(error)(f"{caller}: {describe(name, node)}: {error}") from None
    if array.shape != node.value.shape:
        raise ValueError(
            f"{caller}: {describe(name, node)} has the shape {array.shape}, "
            f"but must have {node.value.shape}"
        )
    if array.ndim and array.device != node.value.device:
        raise ValueError(
            f"{caller}: {describe(name, node)} is on {array.device}, "
            f"but must be on {node.value.device}"
        )
    return moved(array, node.value.device)


def children_for(node: Node, other: Any, walk: Walk, name: str) -> Iterator[tuple[Node, Any]]:
    """Only an attribute without arrays may be missing, and only an attribute may be extra."""
    form = objects.form_of(type(other))
    if type(other) is not type(node.value) and not any(
        form.base in family and node.form.base in family for family in (DICTS, SEQUENCES)
    ):
        raise TypeError(
            f"{walk.caller}: {describe(name, node)} is of type {type(other).__name__}, "
            f"but must be a {type(node.value).__name__}"
        )
    given = dict(objects.children_of(other, form))
    for key, child in node.children:
        if key in given:
            yield child, given.pop(key)
        elif child in walk.with_arrays or not key.is_attribute:
            raise ValueError(f"{walk.caller}: {describe(name, node, key)} is missing")
    for key in given:
        if not key.is_attribute:
            raise ValueError(f"{walk.caller}: {describe(name, node, key)} has no counterpart")


def match(walk: Walk, other: Any, name: str, is_gradient: bool = False) -> Sequence[Pair]:
    """Pairs what leads to arrays with its counterpart. None stands for zeros, and makes no pair.

    The counterpart of an inexact array becomes an array of its dtype and shape. A gradient for a
    real one keeps its real part. A reference that closes a cycle is not another place.
    """
    top = Pair(walk.root, None)
    pairs: dict[tuple[Node, int], Pair] = {}
    finished: dict[Pair, None] = {}  # each after its children
    stack = [(top, iter([(walk.root, other)]))]
    while stack:
        parent, rest = stack[-1]
        for node, given in rest:
            if given is None or node not in walk.with_arrays:
                continue
            if pair := pairs.get((node, id(given))):
                parent.children += [pair] if pair in finished else []
                continue
            pair = pairs[node, id(given)] = Pair(node, given)
            parent.children.append(pair)
            is_entered = node.kind is CONTAINER
            stack.append((pair, children_for(node, given, walk, name) if is_entered else iter(())))
            break
        else:
            finished[stack.pop()[0]] = None
    top.count = 1
    for pair in reversed(finished):
        for child in pair.children:
            child.count += pair.count
    for pair in pairs.values():
        if is_inexact(pair.node):
            pair.other = array_for(pair.node, pair.other, walk.caller, name, is_gradient)
    return list(pairs.values())
