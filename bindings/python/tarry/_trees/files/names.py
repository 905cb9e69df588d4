"""The names that the parts of a tree have in a file, and the tree as the nodes of an outline."""

from __future__ import annotations

import enum
from collections import OrderedDict
from typing import Any, NamedTuple, TypeAlias

from tarry._convert import asarray
from tarry._trees.files import stored
from tarry._trees.files.stored import TAG
from tarry._trees.objects import DICTS, METHODS, SEQUENCES, Key, Kind
from tarry._trees.walk import Node, Walk

SHOWN_CHARACTERS = 200
MAX_NAME_BYTES = 65_000  # as in ndarray/trees/walk.h

Trail: TypeAlias = "tuple[Trail, str] | None"


def at(trail: Trail) -> str:
    """A dotted name for a message, or its end."""
    names = []
    while trail:
        trail, name = trail
        names.append(name)
    dotted = ".".join(reversed(names))
    if len(dotted) > SHOWN_CHARACTERS:
        dotted = "..." + dotted[-SHOWN_CHARACTERS:]
    return f"at {dotted!r}" if names else "at the root"


def is_array(node: Node) -> bool:
    """Whether it can be an entry of the file. NumPy's numbers are, except inside an object."""
    may_be = node.kind in (Kind.ARRAY, Kind.FOREIGN, Kind.SETTING)
    return may_be and hasattr(node.value, "__array__") and not isinstance(node.value, (str, bytes))


def fields_of(node: Node) -> tuple[str, ...]:
    """Those of a namedtuple."""
    fields = getattr(type(node.value), "_fields", ()) if node.form.base is tuple else ()
    return fields if fields and len(fields) == tuple.__len__(node.value) else ()


def name_of(key: Any) -> str:
    if isinstance(key, str):
        return str.__str__(key)
    return str(key.name if isinstance(key, enum.Enum) else key)


class Link(NamedTuple):
    name: str
    key: Key
    child: Node
    is_skipped: bool


class Plain(NamedTuple):
    """A list that is part of a tag, and no node of the walk."""

    items: list[Any]


class Names:
    """Which links of a tree a file has, and under what names.

    Inside an object, a link is skipped if it leads to something opaque, or if it lies on a cycle
    and is not the shortest way to its child. What remains has no cycle there.
    """

    def __init__(self, walk: Walk) -> None:
        self.walk = walk
        self.first_link: dict[Node, tuple[Node, Key] | None] = {walk.root: None}
        self.find_shortest_ways()
        self.objects = set(filter(self.is_object, walk.nodes))
        self.inside = set(found := list(self.objects))
        for node in found:
            for _, child in node.children:
                if child not in self.inside:
                    self.inside.add(child)
                    found.append(child)
        self.component = self.find_components() if self.objects else {}

    def find_shortest_ways(self) -> None:
        """A tree that is too deep for a file is refused here, before the work on the rest of it."""
        for node, length in (found := [(self.walk.root, -1)]):
            if length > MAX_NAME_BYTES:
                raise ValueError(
                    f"{self.walk.caller}: {at(self.trail(node))}: the dotted name has more than "
                    f"{MAX_NAME_BYTES} bytes"
                )
            for key, child in node.children:
                if child not in self.first_link:
                    self.first_link[child] = node, key
                    if child.children:
                        found.append((child, length + 1 + len(self.name(node, key))))

    def children(self, node: Node) -> list[tuple[Key, Node]]:
        """Without the notes that PyTorch hangs on a state dict, which must stay a flat dict."""
        is_state_dict = type(node.value) is OrderedDict
        return [
            (key, child)
            for key, child in node.children
            if not (is_state_dict and key == ("_metadata", True))
        ]

    def is_object(self, node: Node) -> bool:
        return node.kind is Kind.CONTAINER and (
            node.form.base not in (*DICTS, *SEQUENCES)
            or any(key.is_attribute for key, _ in self.children(node))
        )

    def find_components(self) -> dict[Node, Node]:
        """Kosaraju's algorithm. Two nodes lie on one cycle if they map to the same one."""
        root = self.walk.root
        parents: dict[Node, list[Node]] = {root: []}
        finished, stack = [], [(root, iter(root.children))]
        while stack:
            node, rest = stack[-1]
            if (link := next(rest, None)) is None:
                finished.append(stack.pop()[0])
                continue
            if link[1] not in parents:
                stack.append((link[1], iter(link[1].children)))
            parents.setdefault(link[1], []).append(node)
        component: dict[Node, Node] = {}
        for start in reversed(finished):
            for node in (found := [start]):
                if node not in component:
                    component[node] = start
                    found += parents[node]
        return component

    def trail(self, node: Node) -> Trail:
        names = []
        while link := self.first_link[node]:
            node, key = link
            names.append(self.name(node, key))
        trail: Trail = None
        for name in reversed(names):
            trail = trail, name
        return trail

    def name(self, node: Node, key: Key) -> str:
        fields = () if key.is_attribute else fields_of(node)
        return str(fields[key.name]) if fields else name_of(key.name)

    def is_skipped(self, node: Node, key: Key, child: Node) -> bool:
        if node not in self.inside:
            return False
        if child.form.base in METHODS and child.children:
            way = self.first_link[child.children[0][1]]
            if way is None or way[0] is not child:  # its owner is saved in a place of its own
                return True
        is_on_cycle = self.component[node] is self.component[child]
        return child.kind is Kind.OPAQUE or (is_on_cycle and self.first_link[child] != (node, key))

    def links(self, node: Node) -> list[Link]:
        links: dict[str, Link] = {}
        for key, child in self.children(node):
            is_skipped = self.is_skipped(node, key, child)
            if is_skipped and node.form.base not in SEQUENCES and not isinstance(key.name, str):
                continue
            link = Link(stored.check_text(self.name(node, key)), key, child, is_skipped)
            if link.name == TAG:
                raise ValueError(f"the name {TAG} is reserved")
            first = links.setdefault(link.name, link)
            if first is not link and not (key.is_attribute and first.child is child):
                raise ValueError(f"two of its parts have the name {link.name!r}")
        return list(links.values())

    def store_container(self, node: Node) -> Any:
        links = self.links(node)
        entries = {link.name: stored.SKIPPED if link.is_skipped else link.child for link in links}
        if node.form.base not in SEQUENCES:
            keys = [link.key.name for link in links]
            if not all(isinstance(key, str) for key in keys):
                return {TAG: ["keyed", *keys]} | entries
        if node in self.objects or fields_of(node):
            return {TAG: stored.OBJECT} | entries
        if node.form.base is tuple and node in self.inside:
            return {TAG: stored.TUPLE} | entries
        return list(entries.values()) if node.form.base in SEQUENCES else entries

    def store(self, value: Any) -> Any:
        if isinstance(value, Plain):
            return value.items
        if value is stored.SKIPPED:
            return value
        if not isinstance(value, Node):
            return stored.store(value)
        if value.value is None or type(value.value) in (bool, float):
            return value.value
        if value.kind is Kind.CONTAINER:
            return self.store_container(value)
        is_entry = is_array(value) and not (value.kind is Kind.SETTING and value in self.inside)
        return asarray(value.value) if is_entry else stored.store(value.value)

    def outline(self) -> list[Any]:
        """The nodes as ``save_tree`` takes them: a container holds the numbers of its children."""
        found: list[tuple[Any, Trail]] = [(self.walk.root, None)]
        numbers = {id(self.walk.root): 0}

        def number(value: Any, trail: Trail) -> int:
            if id(value) not in numbers:
                numbers[id(value)] = len(found)
                found.append((value, trail))
            return numbers[id(value)]

        nodes = []
        for value, trail in found:
            try:
                node = self.store(value)
            except (TypeError, ValueError) as error:
                kind = TypeError if isinstance(error, TypeError) else ValueError
                raise kind(f"save: {at(trail)}: {error}") from None
            if isinstance(node, dict):
                node = {
                    name: number(Plain(child), trail)
                    if name == TAG
                    else number(child, (trail, name))
                    for name, child in node.items()
                }
            elif isinstance(value, Plain):
                node = [number(child, trail) for child in node]
            elif isinstance(node, list):
                node = [number(child, (trail, str(i))) for i, child in enumerate(node)]
            nodes.append(node)
        return nodes
