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
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

from tarry._trees import objects
from tarry._trees.objects import (
    ARRAY,
    CONTAINER,
    DICTS,
    FOREIGN,
    IMMUTABLE,
    MAPPINGS,
    METHODS,
    SEQUENCES,
    SET,
    SETS,
    Key,
    Kind,
    Unloadable,
    form_of,
)

PATH_ENDS = 20  # how many steps a message shows at each end of a long path
CLOSED = Kind.SEALED, FOREIGN, Kind.SETTING
CALLABLES = functools.partial, *METHODS

Trail: TypeAlias = "tuple[Trail, Key | str] | None"


class Node:
    """One object. No node refers back to its holders, or arrays would wait for the collector."""

    __slots__ = ("aside", "children", "form", "kind", "links", "trail", "value")

    def __init__(self, value: Any, trail: Trail) -> None:
        self.value = value
        self.form = form = form_of(type(value))
        self.kind = form.kind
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
        self.nodes = [self.root]
        if not self.root.form.has_parts:
            self.arrays = [self.root] if self.root.kind is ARRAY else []
            self.with_arrays = set(self.arrays)
            return
        self.explore()
        self.with_arrays = self.leading_to([n for n in self.met.values() if n.kind is ARRAY])
        self.put_in_order()
        self.arrays = [node for node in self.nodes if node.kind is ARRAY]
        for node in self.met.values():
            if node.kind in CLOSED and node in self.with_arrays:
                raise TypeError(
                    f"{caller}: {node.path()} holds arrays, but is a {type(node.value).__name__}, "
                    "which cannot be taken apart; keep them in an ordinary object"
                )
            if type(node.value) is weakref.ref and (target := self.met.get(id(node.value()))):
                self.holders[target].append(node)

    def leading_to(
        self, targets: Iterable[Node], is_open: Callable[[Node], bool] | None = None
    ) -> set[Node]:
        """The targets, and whatever leads to one through nodes that are all open."""
        found, holders = list(targets), self.holders
        seen = set(found)
        for node in found:
            for holder in holders[node]:
                if holder not in seen and (not is_open or is_open(holder)):
                    seen.add(holder)
                    found.append(holder)
        return seen

    def explore(self) -> None:
        found, met, holders = [self.root], self.met, self.holders

        def meet(value: Any, holder: Node, key: Key | str) -> Node:
            node = met.get(id(value))
            if node is None:
                node = met[id(value)] = Node(value, (holder.trail, key))
                holders[node] = [holder]
                if node.form.has_parts:
                    found.append(node)
            else:
                holders[node].append(holder)
            return node

        for node in found:
            value, form = node.value, node.form
            if type(value) is Unloadable:
                raise value.error()
            node.links = [
                (key, meet(child, node, key)) for key, child in objects.children_of(value, form)
            ]
            if form.base in MAPPINGS:
                node.aside = [
                    meet(key.name, node, ".keys()")
                    for key, _ in node.links
                    if type(key.name) is not str and not key.is_attribute
                ]
            elif form.base in SETS:
                node.aside = [meet(each, node, "{...}") for each in form.base.__iter__(value)]
            elif node.kind is FOREIGN:
                node.aside = [meet(each, node, "[...]") for each in objects.objects_in(value)]

    def enter(self, node: Node) -> Iterator[tuple[Key, Node]]:
        form = node.form
        if node in self.with_arrays:
            if node.kind is FOREIGN and form.base is object:  # it only wraps ours
                node.kind = CONTAINER
        elif node.kind is CONTAINER and (form.has_finalizer or form.base in CALLABLES):
            node.kind = Kind.OPAQUE
        if node.kind is CONTAINER:
            node.children = node.links
        return iter(node.children)

    def put_in_order(self) -> None:
        nodes, seen = self.nodes, {self.root}
        stack = [(self.root.trail, self.enter(self.root))]
        while stack:
            trail, rest = stack[-1]
            for key, node in rest:
                if node not in seen:
                    seen.add(node)
                    nodes.append(node)
                    node.trail = trail, key
                    if node.form.has_parts:
                        stack.append((node.trail, self.enter(node)))
                        break
            else:
                stack.pop()

    @functools.cached_property
    def cloned(self) -> set[Node]:
        """The nodes for which a clone has other objects."""
        return self.changed_with(node for node in self.with_arrays if node.kind is ARRAY)

    def is_copied(self, key: Key) -> bool:
        """Whether a dict's key is another object in a clone."""
        return not key.is_attribute and self.met.get(id(key.name)) in self.cloned

    def rebuild(self, arrays: Iterable[Any]) -> Any:
        """A copy of the tree, with these in place of ``arrays``."""
        return self.replace(dict(zip(self.arrays, arrays, strict=True)))

    def replace(self, replacements: Mapping[Node, Any]) -> Any:
        """A copy of the containers, with other objects for some nodes. It shares the rest."""
        made = self.copies(replacements, self.changed_with(replacements))
        return made.get(self.root, self.root.value)

    def copies(self, replacements: Mapping[Node, Any], changed: set[Node]) -> dict[Node, Any]:
        """The replacements, and copies of the other changed nodes."""
        if len(changed) == len(replacements):
            return dict(replacements)
        copier = Copier(replacements)
        copier.copy([n for n in self.met.values() if n in changed and n not in replacements])
        return copier.made

    def copies_towards(
        self, replacements: Mapping[Node, Any], can_copy: Callable[[Node], bool] | None = None
    ) -> dict[Node, Any]:
        """The replacements, and copies of only those containers that lead to one."""
        return self.copies(replacements, self.leading_to(replacements, can_copy or self.can_copy))

    def changed_with(self, replaced: Iterable[Node]) -> set[Node]:
        mutable = [
            node
            for node in self.nodes
            if (node.kind is CONTAINER or node.kind is SET)
            and (node.form.has_dict or node.form.base not in IMMUTABLE)
        ]
        return self.leading_to([*mutable, *replaced], self.can_copy)

    def can_copy(self, node: Node) -> bool:
        if node.form.has_finalizer and node not in self.with_arrays:
            return False  # each copy would free the same resource
        is_entered = CONTAINER in (node.kind, node.form.kind) or node.kind is SET
        return is_entered or type(node.value) is weakref.ref


class Copier:
    """Copies containers in an order that suits cycles, and hashes objects once they are filled."""

    def __init__(self, replacements: Mapping[Node, Any]) -> None:
        self.made = dict(replacements)
        self.by_id = {id(node.value): node for node in replacements}
        self.unmade: set[Node] = set()
        self.unset: dict[Node, list[tuple[Node, Key]]] = {}  # attributes that wait for one of those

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
            self.made[node] = objects.empty_like(node.value, node.form)
        for node in mutable:
            self.set_attributes(node)
        proxied = self.make_immutable(immutable) if immutable else {}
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
        made, form = self.made, node.form
        is_plain = form.base is object and form.has_dict and not form.slots
        attributes = objects.dict_of(made[node]) if is_plain else None
        for key, child in node.links:
            if attributes is not None:
                attributes[key.name] = made.get(child, child.value)
            elif key.is_attribute:
                objects.set_child(made[node], key, made.get(child, child.value))
            if key.is_attribute and child in self.unmade:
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
            self.made[node] = objects.immutable_like(node.value, node.form, contents)
            self.unmade.remove(node)
            if node.form.has_dict:
                self.set_attributes(node)
            for holder, key in self.unset.pop(node, ()):
                objects.set_child(self.made[holder], key, self.made[node])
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
