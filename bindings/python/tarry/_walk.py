"""The walk over a tree of Python objects, and copies of a tree with other arrays in it.

Nothing here recurses, and time is linear in the objects and the references between them.

Some objects are met only *aside*: in a dict's key, in a set, or behind a method or an owner of a
resource that leads to no array. They are not among the tree's nodes, and a copy shares them unless
they lead to something that it replaces.
"""

from __future__ import annotations

import functools
import types
import weakref
from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

from tarry import _objects
from tarry._objects import DICTS, IMMUTABLE, METHODS, SEQUENCES, SETS, Key, Kind, Unloadable

PATH_ENDS = 20  # how many steps a message shows at each end of a long path

Trail: TypeAlias = "tuple[Trail, Key | str] | None"


class Node:
    """One object. No node refers back to its holders, or arrays would wait for the collector."""

    __slots__ = ("aside", "children", "form", "kind", "links", "trail", "value")

    def __init__(self, value: Any, trail: Trail) -> None:
        self.value = value
        self.form = _objects.form_of(type(value))
        self.kind = self.form.kind
        self.trail = trail
        self.children: Sequence[tuple[Key, Node]] = ()  # of a container
        self.links: Sequence[tuple[Key, Node]] = ()  # the same, also if the tree does not enter it
        self.aside: Sequence[Node] = ()

    def path(self, *further: Key) -> str:
        """How the walk first came here, for messages: ``layers[0].weight``."""
        steps: list[Key | str] = list(reversed(further))
        trail = self.trail
        while trail:
            trail, step = trail
            steps.append(step)
        if len(steps) > 3 * PATH_ENDS:
            steps[PATH_ENDS:-PATH_ENDS] = [f" ({len(steps) - 2 * PATH_ENDS} more steps) "]
        return "".join(map(str, reversed(steps))).removeprefix(".") or "the root"


class Walk:
    """A tree as it is at this moment; later changes to its containers do not reach the walk.

    ``nodes`` has each object once, depth first from ``root``, and ``arrays`` those that are arrays.
    ``met`` has these and the ones aside, by ``id``. ``caller`` starts the message of an error.
    """

    def __init__(self, root: Any, caller: str) -> None:
        self.caller = caller
        self.root = Node(root, None)
        self.met = {id(root): self.root}
        self.holders: dict[Node, list[Node]] = {self.root: []}
        self.nodes: list[Node] = []
        self.explore()
        self.with_arrays = self.leading_to(n for n in self.met.values() if n.kind is Kind.ARRAY)
        self.put_in_order()
        self.arrays = [node for node in self.nodes if node.kind is Kind.ARRAY]
        for node in self.met.values():
            if node.kind in (Kind.SEALED, Kind.FOREIGN, Kind.SETTING) and node in self.with_arrays:
                raise TypeError(
                    f"{caller}: {node.path()} holds arrays, but is a {type(node.value).__name__}, "
                    "which cannot be taken apart; keep them in an ordinary object"
                )
        self.link_weak_references()

    def leading_to(self, targets: Iterable[Node], avoided: Iterable[Node] = ()) -> set[Node]:
        """The targets, and whatever leads to one without passing through the avoided."""
        found, stops = list(targets), set(avoided)
        seen = set(found)
        for node in found:
            for holder in self.holders[node]:
                if holder not in seen and holder not in stops:
                    seen.add(holder)
                    found.append(holder)
        return seen

    def explore(self) -> None:
        found = [self.root]

        def meet(value: Any, holder: Node, key: Key | str) -> Node:
            node = self.met.get(id(value))
            if node is None:
                node = self.met[id(value)] = Node(value, (holder.trail, key))
                self.holders[node] = []
                found.append(node)
            self.holders[node].append(holder)
            return node

        for node in found:
            value, form = node.value, node.form
            if type(value) is Unloadable:
                raise value.error()
            if node.kind in (Kind.ARRAY, Kind.OPAQUE, Kind.GENERATOR):
                continue
            if node.kind is Kind.SETTING and (not form.has_dict or _objects.is_constant(value)):
                continue
            node.links = [
                (key, meet(child, node, key)) for key, child in _objects.children_of(value, form)
            ]
            if form.base in DICTS or form.base is types.MappingProxyType:
                names = (key.name for key, _ in node.links if not key.is_attribute)
                node.aside = [
                    meet(each, node, ".keys()") for each in names if type(each) is not str
                ]
            elif form.base in SETS:
                node.aside = [meet(each, node, "{...}") for each in form.base.__iter__(value)]
            elif node.kind is Kind.FOREIGN:
                node.aside = [meet(each, node, "[...]") for each in _objects.objects_in(value)]

    def put_in_order(self) -> None:
        seen = set()
        pending: list[tuple[Trail, Node]] = [(None, self.root)]
        while pending:
            trail, node = pending.pop()
            if node in seen:
                continue
            seen.add(node)
            self.nodes.append(node)
            node.trail = trail
            form = node.form
            if node in self.with_arrays:
                if node.kind is Kind.FOREIGN and form.base is object:  # it only wraps ours
                    node.kind = Kind.CONTAINER
            elif node.kind is Kind.CONTAINER and (
                form.has_finalizer or form.base in (functools.partial, *METHODS)
            ):
                node.kind = Kind.OPAQUE
            if node.kind is Kind.CONTAINER:
                node.children = node.links
                pending += [((trail, key), child) for key, child in reversed(node.links)]

    def link_weak_references(self) -> None:
        for node in self.met.values():
            if type(node.value) is weakref.ref and (target := self.met.get(id(node.value()))):
                self.holders[target].append(node)

    @functools.cached_property
    def cloned(self) -> set[Node]:
        """The nodes for which a clone has other objects."""
        return self.changed_with(node for node in self.with_arrays if node.kind is Kind.ARRAY)

    def is_copied(self, key: Key) -> bool:
        """Whether a dict's key is another object in a clone."""
        return not key.is_attribute and self.met.get(id(key.name)) in self.cloned

    def rebuild(self, arrays: Iterable[Any]) -> Any:
        """A copy of the tree, with these in place of ``arrays``."""
        return self.replace(dict(zip(self.arrays, arrays, strict=True)))

    def replace(self, replacements: Mapping[Node, Any]) -> Any:
        """A copy of the containers, with other objects for some nodes. It shares the rest."""
        return self.copies(replacements).get(self.root, self.root.value)

    def copies(self, replacements: Mapping[Node, Any]) -> dict[Node, Any]:
        """What stands for each node in the result of ``replace``, where that is another object."""
        changed = self.changed_with(replacements)
        copier = Copier(replacements)
        copier.copy([n for n in self.met.values() if n in changed and n not in replacements])
        return copier.made

    def changed_with(self, replaced: Iterable[Node]) -> set[Node]:
        mutable = [
            node
            for node in self.nodes
            if node.kind in (Kind.CONTAINER, Kind.SET)
            and (node.form.base not in IMMUTABLE or node.form.has_dict)
        ]
        shared = (node for node in self.met.values() if not self.can_copy(node))
        return self.leading_to([*mutable, *replaced], shared)

    def can_copy(self, node: Node) -> bool:
        if node.form.has_finalizer and node not in self.with_arrays:
            return False  # each copy would free the same resource
        is_entered = Kind.CONTAINER in (node.kind, node.form.kind) or node.kind is Kind.SET
        return is_entered or type(node.value) is weakref.ref


class Copier:
    """Copies containers in an order that suits cycles, and hashes objects once they are filled."""

    def __init__(self, replacements: Mapping[Node, Any]) -> None:
        self.made = dict(replacements)
        self.by_id = {id(node.value): node for node in replacements}
        self.unmade: set[Node] = set()
        self.unset: dict[
            Node, list[tuple[Node, Key]]
        ] = {}  # attributes that wait for an unmade one

    def get(self, node: Node) -> Any:
        return self.made.get(node, node.value)

    def items(self, node: Node) -> list[Any]:
        return [self.get(child) for key, child in node.links if not key.is_attribute]

    def renamed(self, name: Any) -> Any:
        return self.made[self.by_id[id(name)]] if id(name) in self.by_id else name

    def entries(self, node: Node) -> list[tuple[Any, Any]]:
        return [
            (self.renamed(key.name), self.get(child))
            for key, child in node.links
            if not key.is_attribute
        ]

    def copy(self, nodes: list[Node]) -> None:
        self.by_id.update((id(node.value), node) for node in nodes)
        immutable = [node for node in nodes if node.form.base in IMMUTABLE]
        mutable = [node for node in nodes if node.form.base not in IMMUTABLE]
        self.unmade.update(immutable)
        for node in mutable:
            self.made[node] = _objects.empty_like(node.value, node.form)
        for node in mutable:
            self.set_attributes(node)
        proxied = self.make_immutable(immutable)
        for node in mutable:
            if node.form.base in SEQUENCES:
                node.form.base.extend(self.made[node], self.items(node))
        for node in reversed(mutable):
            if node.form.base in DICTS:
                for name, child in self.entries(node):
                    node.form.base.__setitem__(self.made[node], name, child)
            elif node.form.base is set:
                set.update(self.made[node], map(self.get, node.aside))
        for node, entries in proxied.items():
            entries.update(self.entries(node))

    def set_attributes(self, node: Node) -> None:
        for key, child in node.links:
            if key.is_attribute:
                _objects.set_child(self.made[node], key, self.get(child))
                if child in self.unmade:
                    self.unset.setdefault(child, []).append((node, key))

    def make_immutable(self, nodes: list[Node]) -> dict[Node, dict[Any, Any]]:
        """Makes each after those in it. Gives the dicts behind read-only views, still empty."""
        proxied: dict[Node, dict[Any, Any]] = {}
        users: dict[Node, list[Node]] = {node: [] for node in nodes}
        missing = dict.fromkeys(nodes, 0)
        for node in nodes:
            for part in self.parts(node):
                if part in users:
                    users[part].append(node)
                    missing[node] += 1
        ready: deque[Node] = deque()

        def add(node: Node) -> None:
            (ready.append if node.form.base is frozenset else ready.appendleft)(node)

        for node in nodes:
            if not missing[node]:
                add(node)
        while ready:
            node = ready.popleft()
            contents = [self.get(part) for part in self.parts(node)]
            if node.form.base is types.MappingProxyType:
                contents = [proxied.setdefault(node, {})]
            elif node.form.base in (tuple, frozenset):
                contents = [contents]
            self.made[node] = _objects.immutable_like(node.value, node.form, contents)
            self.unmade.remove(node)
            if node.form.has_dict:
                self.set_attributes(node)
            for holder, key in self.unset.pop(node, ()):
                _objects.set_child(self.made[holder], key, self.made[node])
            for user in users[node]:
                missing[user] -= 1
                if not missing[user]:
                    add(user)
        return proxied

    def parts(self, node: Node) -> Sequence[Node]:
        """What an immutable container needs in order to be made."""
        if node.form.base is tuple:
            return [child for key, child in node.links if not key.is_attribute]
        if node.form.base in METHODS:
            return [node.links[0][1]]
        if node.form.base is weakref.ref:
            return [self.by_id[id(node.value())]]
        return () if node.form.base is types.MappingProxyType else node.aside
