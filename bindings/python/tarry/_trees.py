"""Nested dicts and lists of arrays: cloning, saving and loading them. No walk here recurses."""

from __future__ import annotations

import copy
import os
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from tarry import _core, _ops, _tape
from tarry._convert import asarray

T = TypeVar("T")
Path = str | bytes | os.PathLike[str]
TREE_KEY = "__tarry_tree_v1__"  # as in <tarry/file.h>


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


def recorded(clone: Any, original: Any) -> Any:
    """A tape sees only ops, so this gives a clone the same values again by one."""
    if original.dtype.kind != "f":
        return clone
    try:
        return _ops.copy(original, out=clone)
    except ValueError:  # a broadcast view, which cannot be written
        return _ops.copy(original)


def clone(value: T) -> T:
    """Copies nested dicts, lists and tuples, with copy-on-write clones of the arrays in them.

    Sharing and cycles are kept, and views of one array stay views of one. Any other object is a
    leaf, and is shared with the original. Inside ``grad``, arrays of floats are copied at once.
    """
    originals = walk(value)
    arrays = arrays_in(originals)
    clones = _core.clone_tree([list(range(1, len(arrays) + 1)), *arrays])[1:]
    if _tape.current.get() is not None:
        clones = [recorded(*pair) for pair in zip(clones, arrays, strict=True)]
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


def as_node(value: Any, numbers: dict[int, int]) -> Any:
    if isinstance(value, dict):
        for key in value:
            if not isinstance(key, str):
                raise TypeError(f"save: the key {key!r} is not a str")
        return {key: numbers[id(child)] for key, child in value.items()}
    if isinstance(value, (list, tuple)):
        return [numbers[id(child)] for child in value]
    if hasattr(value, "__array__"):
        return asarray(value)
    return value if value is None or isinstance(value, (int, float, str)) else ...


def save(
    path: Path, value: Any, *, compress: bool = False, metadata: Mapping[str, str] | None = None
) -> None:
    """Writes an array, or nested dicts and lists of arrays and settings, and waits for that.

    The extension gives the format: .npy, .npz, .safetensors, or .json for an index of shards.
    A flat dict of arrays gives exactly its names. Anything else gets dotted names, and an outline
    from which ``load`` restores it. The old file stays whole if anything fails.
    """
    objects = walk(value)
    numbers = {id(each): number for number, each in enumerate(objects)}
    nodes = [as_node(each, numbers) for each in objects]
    is_flat = isinstance(value, dict) and all(
        isinstance(nodes[number], _core.ArrayBase) and name != TREE_KEY
        for name, number in nodes[0].items()
    )
    pairs = {key: text for key, text in (metadata or {}).items() if key != TREE_KEY}
    _core.save_tree(nodes, os.fsencode(path), is_flat, compress, pairs)


def from_nodes(nodes: list[Any]) -> Any:
    for node in nodes:
        if isinstance(node, (dict, list)):
            for key, number in node.items() if isinstance(node, dict) else enumerate(node):
                node[key] = nodes[number]
    return nodes[0]


def load(path: Path, mmap: bool = False, *, names: Iterable[str] | None = None) -> Any:
    """Reads the header, and gives arrays that tasks then fill, or with ``mmap`` that map the file.

    A .npy file gives an array, what ``save`` wrote comes back as it was, and any other file gives a
    dict by name. With ``names``, the result is a dict of just those entries.
    """
    file, format, all_names, metadata = _core.open_file(os.fsencode(path), mmap)
    if names is None and format == "npy":
        return _core.load_entry(file, all_names[0])
    if names is None and (TREE_KEY in all_names or TREE_KEY in dict(metadata)):
        return from_nodes(_core.load_tree(os.fsencode(path), mmap))
    return {name: _core.load_entry(file, name) for name in (all_names if names is None else names)}


def load_metadata(path: Path) -> dict[str, str]:
    """The metadata of a safetensors file."""
    return {
        key: text for key, text in _core.open_file(os.fsencode(path), False)[3] if key != TREE_KEY
    }
