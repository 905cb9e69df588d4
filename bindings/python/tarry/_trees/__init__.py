"""What users do with a whole model: clone, save or load it, and list, map or recover its arrays."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from tarry import _core
from tarry._clones import clone_arrays
from tarry._core import Array
from tarry._trees.files import load as load
from tarry._trees.files import load_metadata as load_metadata
from tarry._trees.files import save as save
from tarry._trees.foreign_copies import copy_foreign
from tarry._trees.objects import ARRAY, CONTAINER, FOREIGN, Key, Kind
from tarry._trees.ties import Leaves
from tarry._trees.walk import Node, Walk

T = TypeVar("T")


def clone(value: T) -> T:
    """Copies a tree of containers and objects, with copy-on-write clones of the arrays in it.

    Types, sharing and cycles are kept, and views of one array stay views of one. No constructor
    runs. Modules, classes, functions, files, locks and the like are shared with the original.
    """
    walk = Walk(value, "clone")
    copiers: dict[Kind, Callable[[list[Any]], Iterable[Any]]] = {
        ARRAY: clone_arrays,
        Kind.GENERATOR: lambda generators: map(copy.copy, generators),
        FOREIGN: copy_foreign,
    }
    held = [
        node
        for node in walk.met.values()
        if node.kind in copiers
        and (node is walk.root or any(map(walk.can_copy, walk.holders[node])))
    ]
    copies: dict[Node, Any] = {}
    for kind, copier in copiers.items():
        nodes = [node for node in held if node.kind is kind]
        copies.update(zip(nodes, copier([node.value for node in nodes]), strict=True))
    result: T = walk.replace(copies)
    return result


def leaves(tree: Any, /) -> list[Array]:
    """Each array of a tree once, depth first, without those that only view another's elements.

    So a write to each leaf changes each weight once. Views that overlap in part are refused.
    """
    found = Leaves(Walk(tree, "leaves"))
    found.refuse_overlaps()
    return found.arrays


def describe(node: Node) -> str:
    return "None" if node.value is None else f"of type {type(node.value).__name__}"


def can_stand_for(other: Node, node: Node) -> bool:
    if node.kind is ARRAY:
        is_array = other.kind in (ARRAY, FOREIGN)
        return is_array or (other.kind is Kind.SETTING and other.value is not None)
    if CONTAINER in (node.kind, other.kind):
        return node.kind is other.kind and type(node.value) is type(other.value)
    return other.kind is not ARRAY


def unmatched(walk: Walk, children: dict[Key, Node], others: dict[Key, Node]) -> Iterator[Key]:
    """An attribute without arrays needs no match, since a model may set one as it runs."""
    for key, child in children.items():
        if key not in others and (child in walk.with_arrays or not key.is_attribute):
            yield key


def align(model: Walk, node: Node, other: Walk, theirs: dict[Key, Node], label: str) -> None:
    """Gives ``theirs`` the keys of the node's children, or names the first that is missing."""
    ours = dict(node.children)
    # A key that is one of the model's objects is another in each copy, and goes by its turn.
    own = [key for key in ours if key not in theirs and model.is_copied(key)]
    strange = [key for key in theirs if key not in ours and other.is_copied(key)]
    for key, its_key in zip(own, strange, strict=False):
        theirs[key] = theirs.pop(its_key)
    for key in unmatched(model, ours, theirs):
        raise ValueError(f"{model.caller}: {node.path(key)} is missing from {label}")
    for key in unmatched(other, theirs, ours):
        raise ValueError(f"{model.caller}: {node.path(key)} is missing from the first tree")


def counterparts(model: Walk, tree: Any, label: str) -> dict[Node, Node]:
    """The node of another tree at the first path to each of the model's. Settings may differ."""
    other = Walk(tree, model.caller)
    pairs: dict[Node, Node] = {}
    pending: list[tuple[Node, tuple[Key, ...], Node, Node]] = [
        (model.root, (), model.root, other.root)
    ]
    while pending:
        parent, step, node, twin = pending.pop()
        if node not in model.with_arrays and twin not in other.with_arrays:
            continue
        if not can_stand_for(twin, node):
            raise ValueError(
                f"{model.caller}: {parent.path(*step)} is {describe(node)} in the first tree, "
                f"but {describe(twin)} in {label}"
            )
        if node in pairs:
            continue
        pairs[node] = twin
        if node.kind is CONTAINER:
            ours, theirs = dict(node.children), dict(twin.children)
            if ours.keys() != theirs.keys():
                align(model, node, other, theirs, label)
            pending += [(node, (k,), ours[k], theirs[k]) for k in reversed(ours) if k in theirs]
    return pairs


def tree_map(f: Callable[..., Any], tree: Any, /, *others: Any) -> Any:
    """A copy of a tree with ``f(leaf, *those of the others at its path)`` for each of its leaves.

    A tie becomes the same view of its leaf's result. If that result is no array, or one number
    for many, ``f`` is called for the tie too. Settings are the first tree's.
    """
    walk = Walk(tree, "tree_map")
    found = Leaves(walk)
    found.refuse_overlaps()
    pairings = [counterparts(walk, each, f"tree {i}") for i, each in enumerate(others, 2)]

    def call(node: Node) -> Any:
        try:
            return f(node.value, *[pairs[node].value for pairs in pairings])
        except Exception as error:
            error.add_note(f"tarry.tree_map: this was at {node.path()}.")
            raise

    arrays: dict[Node, Array] = {}
    rest: dict[Node, Any] = {}
    for node in found.nodes:
        result = call(node)
        if isinstance(result, type(node.value)) and (result.ndim or not node.value.ndim):
            arrays[node] = result
        else:
            rest[node] = result
            rest.update((tie, call(tie)) for tie in found.ties_of(node))
    return walk.replace(found.with_ties(arrays) | rest)


def recover(tree: T) -> T:
    """Gives each array that a failed or cancelled step left unwritten its last good value back.

    It waits for the writes queued so far, and returns the tree itself. If some array has no such
    value, the others are recovered, and then its failure is raised.
    """
    failures = []
    for node in Walk(tree, "recover").met.values():
        if node.kind is not ARRAY:
            continue
        try:
            _core.recover(node.value)
        except Exception as failure:
            failure.add_note(
                f"tarry.recover: {node.path()}, of shape {node.value.shape}, has no good value."
            )
            failures.append(failure)
    if failures:
        raise failures.pop(0)
    return tree
