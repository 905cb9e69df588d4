"""Nested dicts and lists of arrays: walking, cloning and recovering them. No walk here recurses."""

from __future__ import annotations

import copy
from collections.abc import Iterable
from typing import Any, TypeVar

from tarry import _core

T = TypeVar("T")


def children(value: Any) -> Iterable[Any]:
    if isinstance(value, dict):
        return value.values()
    return value if isinstance(value, (list, tuple)) else ()


def walk(root: Any) -> list[Any]:
    """Each object that the root leads to, once, with the root first."""
    found = [root]
    seen = {id(root)}
    for value in found:
        for child in children(value):
            if id(child) not in seen:
                seen.add(id(child))
                found.append(child)
    return found


def clone_tuples(originals: list[Any], clones: dict[int, Any]) -> None:
    """A tuple is made after the tuples in it. Any cycle passes through a dict or a list."""
    pending = [value for value in originals if isinstance(value, tuple)]
    while pending:
        value = pending.pop()
        inner = [each for each in value if isinstance(each, tuple) and id(each) not in clones]
        if inner:
            pending += value, *inner
        elif id(value) not in clones:
            clones[id(value)] = tuple.__new__(
                type(value), [clones.get(id(each), each) for each in value]
            )


def arrays_in(objects: list[Any]) -> list[Any]:
    return [each for each in objects if isinstance(each, _core.ArrayBase)]


def with_arrays(originals: list[Any], arrays: list[Any]) -> Any:
    """Copies the containers that a walk has found, with these in place of its arrays."""
    clones = dict(zip(map(id, arrays_in(originals)), arrays, strict=True))
    mutable = [each for each in originals if isinstance(each, (dict, list))]
    clones.update((id(each), copy.copy(each)) for each in mutable)
    clone_tuples(originals, clones)
    for original in mutable:
        for key, child in original.items() if isinstance(original, dict) else enumerate(original):
            clones[id(original)][key] = clones.get(id(child), child)
    return clones.get(id(originals[0]), originals[0])


def clone(value: T) -> T:
    """Copies nested dicts, lists and tuples, with copy-on-write clones of the arrays in them.

    Sharing and cycles are kept, and views of one array stay views of one. Any other object is a
    leaf, and is shared with the original.
    """
    originals = walk(value)
    arrays = arrays_in(originals)
    clones = _core.clone_tree([list(range(1, len(arrays) + 1)), *arrays])[1:]
    result: T = with_arrays(originals, clones)
    return result


def recover(tree: T) -> T:
    """Gives each array that a failed or cancelled step left unwritten its last good value back.

    It waits for the writes queued so far, and returns the tree itself. If some array has no such
    value, the others are recovered, and then its failure is raised.
    """
    failures = []
    for array in arrays_in(walk(tree)):
        try:
            _core.recover(array)
        except Exception as failure:
            failure.add_note(f"tarry.recover: an array of shape {array.shape} has no good value.")
            failures.append(failure)
    if failures:
        raise failures.pop(0)
    return tree
