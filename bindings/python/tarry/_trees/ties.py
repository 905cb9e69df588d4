"""Ties: the arrays of a tree that view only elements of another one, which is their leaf.

Offsets and strides here count elements.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from tarry import _core, _ops
from tarry._core import Array
from tarry._trees.objects import ARRAY, SET
from tarry._trees.walk import Node, Walk
from tarry._views import Axis, axes_of


class Elements(NamedTuple):
    """The places of a view's elements, whatever their order: its axes go up, the widest first."""

    low: int
    axes: tuple[Axis, ...]

    @property
    def high(self) -> int:
        return self.low + sum((length - 1) * stride for length, stride in self.axes)

    def repeat(self) -> bool:
        spanned = 0
        for length, stride in reversed(self.axes):
            if stride <= spanned:
                return True
            spanned += (length - 1) * stride
        return False

    def merged(self) -> Elements:
        axes: list[Axis] = []
        for length, stride in self.axes:
            if axes and axes[-1].stride == length * stride:
                length *= axes.pop().length
            axes.append(Axis(length, stride))
        return Elements(self.low, tuple(axes))

    def split(self, parts: int) -> Elements:
        """In units of which an element has that many."""
        axes = [Axis(length, stride * parts) for length, stride in self.axes]
        return Elements(self.low * parts, (*axes, Axis(parts, 1))) if parts > 1 else self

    def index_of(self, place: int) -> list[int] | None:
        index, rest = [], place - self.low
        for length, stride in self.axes:
            position, rest = divmod(rest, stride)
            if not 0 <= position < length:
                return None
            index.append(position)
        return None if rest else index

    def mask(self, origin: int) -> int:
        """One bit for each element."""
        bits = 1
        for length, stride in reversed(self.axes):
            done = 1
            while done < length:
                more = min(done, length - done)
                bits |= bits << more * stride
                done += more
        return bits << self.low - origin


class View(NamedTuple):
    node: Node
    offset: int
    axes: list[Axis]
    elements: Elements


class Placement(NamedTuple):
    """A view as the index of its first element in another, and a step of that index per axis."""

    start: list[int]
    shape: tuple[int, ...]
    steps: list[list[int]]

    def on(self, base: Array) -> Array:
        strides = [axis.stride for axis in axes_of(base)]

        def distance(index: list[int]) -> int:
            return sum(i * stride for i, stride in zip(index, strides, strict=True))

        offset = _core.locate(base)[1] + distance(self.start)
        return _core.view(
            base, offset, list(zip(self.shape, map(distance, self.steps), strict=True))
        )


def by_chunk(nodes: Iterable[Node]) -> dict[int, list[Node]]:
    groups: dict[int, list[Node]] = {}
    for node in nodes:
        groups.setdefault(_core.locate(node.value)[0], []).append(node)
    return groups


def view_of(node: Node, x: Array) -> View:
    offset, axes = _core.locate(x)[1], axes_of(x)
    low = offset + sum((length - 1) * stride for length, stride in axes if stride < 0)
    rising = [Axis(axes[i].length, abs(axes[i].stride)) for i in widest_first(axes)]
    return View(node, offset, axes, Elements(low, tuple(rising)))


def in_one_unit(nodes: list[Node]) -> list[View]:
    """Views whose ``elements`` count those of the smallest dtype."""
    unit = min(node.value.itemsize for node in nodes)
    views = [view_of(node, node.value) for node in nodes]
    return [v._replace(elements=v.elements.split(v.node.value.itemsize // unit)) for v in views]


def overlap(x: Array, y: Array) -> bool:
    """Whether two views of one chunk share a byte."""
    if not x.size or not y.size:
        return False
    a, b = (view.elements for view in in_one_unit([Node(x, None), Node(y, None)]))
    low = min(a.low, b.low)
    return a.low <= b.high and b.low <= a.high and bool(a.mask(low) & b.mask(low))


def widest_first(axes: list[Axis]) -> list[int]:
    return sorted(
        (i for i, a in enumerate(axes) if a.length > 1), key=lambda i: -abs(axes[i].stride)
    )


def place(view: View, among: Elements) -> Placement | None:
    """None unless the view keeps to those elements, which do not repeat."""
    start = among.index_of(view.offset)
    if start is None:
        return None
    steps = []
    for length, stride in view.axes:
        second = among.index_of(view.offset + stride) if length > 1 else start
        if second is None:
            return None
        steps.append([to - at for at, to in zip(start, second, strict=True)])
    for i, (length, _) in enumerate(among.axes):
        reaches = [(axis.length - 1) * step[i] for axis, step in zip(view.axes, steps, strict=True)]
        lowest = start[i] + sum(reach for reach in reaches if reach < 0)
        if lowest < 0 or lowest + sum(map(abs, reaches)) >= length:
            return None
    return Placement(start, tuple(axis.length for axis in view.axes), steps)


def neighbourhoods(views: list[View]) -> Iterator[list[View]]:
    """Splits views into groups that share no element, so that rows or columns cost no pairs."""
    pending = [[(view.elements, view) for view in views]]
    while pending:
        runs: list[list[tuple[Elements, View]]] = []
        high = -1
        for elements, view in sorted(pending.pop(), key=lambda pair: pair[0].low):
            if elements.low > high:
                runs.append([])
            runs[-1].append((elements, view))
            high = max(high, elements.high)
        for run in runs:
            origin = run[0][0].low
            period = max((each.axes[0].stride for each, _ in run if each.axes), default=0)
            folded = [(fold(each, origin, period), view) for each, view in run if period]
            if len(run) > 1 and period and all(each.high < period for each, _ in folded):
                pending.append(folded)
            else:
                yield [view for _, view in run]


def fold(elements: Elements, origin: int, period: int) -> Elements:
    axes = tuple(axis for axis in elements.axes if axis.stride != period)
    return Elements((elements.low - origin) % period, axes)


def tied_to(leaf: View, ties: list[View], new: Array) -> dict[Node, Array]:
    """Views of ``new`` that are to it as the ties are to the leaf. A reshape may force a copy."""
    if view_of(leaf.node, new).elements.repeat():
        new = _ops.copy(new)
    order = widest_first(leaf.axes)
    base = _ops.flip(new, axis=[i for i in order if leaf.axes[i].stride < 0])
    base = _ops.permute_dims(base, order + [i for i in range(new.ndim) if i not in order])
    for elements in leaf.elements, leaf.elements.merged():
        placements = {view.node: place(view, elements) for view in (leaf, *ties)}
        if all(placements.values()):
            break
    base = _ops.reshape(base, [axis.length for axis in elements.axes])
    made = {node: placement.on(base) for node, placement in placements.items() if placement}
    if _core.locate(base)[0] == _core.locate(new)[0]:
        made[leaf.node] = new
    return made


class Leaves:
    """``nodes`` and ``arrays`` have a walk's arrays in its order, without those that are ties.

    Of views with the same elements the first is the leaf. A view that repeats elements is the leaf
    of no other. Views that overlap in part are leaves each, unless ``refuse_overlaps`` is called.
    """

    def __init__(self, walk: Walk) -> None:
        self.walk = walk
        self.ties: dict[Node, tuple[View, list[View]]] = {}  # by leaf
        self.together: list[list[Node]] = []  # the leaves of one chunk
        self.refuse_arrays_in_sets()
        for nodes in by_chunk(walk.arrays).values():
            if len(nodes) > 1:
                self.find_ties_in_chunk(nodes)
        tied = {view.node for _, views in self.ties.values() for view in views}
        self.nodes = [node for node in walk.arrays if node not in tied]
        self.arrays = [node.value for node in self.nodes]

    def find_ties_in_chunk(self, nodes: list[Node]) -> None:
        rank = {node: i for i, node in enumerate(nodes)}
        leaves: list[Node] = []
        for dtype in dict.fromkeys(node.value.dtype for node in nodes):
            alike = [view_of(n, n.value) for n in nodes if n.value.size and n.value.dtype is dtype]
            for views in neighbourhoods(alike):
                leaves += self.find_ties(sorted(views, key=lambda view: rank[view.node]))
        if len(leaves) > 1:
            self.together.append(sorted(leaves, key=rank.__getitem__))

    def find_ties(self, views: list[View]) -> list[Node]:
        """Gives the leaves that repeat no element."""
        leaves: dict[Elements, View] = {}

        def size(view: View) -> int:
            return 0 if view.elements.repeat() else math.prod(n for n, _ in view.axes)

        larger: list[Elements] = []
        as_large: list[Elements] = []
        last_size = 0
        for view in sorted(views, key=size, reverse=True):
            if size(view) != last_size:
                larger, as_large, last_size = larger + as_large, [], size(view)
            own = view.elements.merged()
            around = own if own in leaves else next((e for e in larger if place(view, e)), None)
            if around:
                self.ties.setdefault(leaves[around].node, (leaves[around], []))[1].append(view)
            elif last_size:
                leaves[own] = view
                as_large.append(own)
        return [view.node for view in leaves.values()]

    def refuse_arrays_in_sets(self) -> None:
        walk = self.walk
        sets = [node for node in walk.nodes if node.kind is SET and node in walk.with_arrays]
        if not sets:
            return
        aside = {node for node in walk.with_arrays if node.kind is ARRAY} - set(walk.arrays)
        closed = set(walk.nodes).difference(sets)
        holders = walk.leading_to(aside, lambda node: node not in closed)
        for node in filter(holders.__contains__, sets):
            raise TypeError(
                f"{walk.caller}: {node.path()} is a set, which gives the arrays in it no order; "
                "use a list or a dict"
            )

    def refuse_overlaps(self) -> None:
        """An update of each leaf would change the elements that two of them share twice."""
        groups = (each for nodes in self.together for each in neighbourhoods(in_one_unit(nodes)))
        for views in (group for group in groups if len(group) > 1):
            origin, taken = min(view.elements.low for view in views), 0
            for view in views:
                mask = view.elements.mask(origin)
                if mask & taken:
                    other = next(each for each in views if mask & each.elements.mask(origin))
                    raise ValueError(
                        f"{self.walk.caller}: {other.node.path()} and {view.node.path()} share "
                        "some of their elements; add the array that both are views of, or copy one"
                    )
                taken |= mask

    def ties_of(self, leaf: Node) -> Sequence[Node]:
        return [view.node for view in self.ties[leaf][1]] if leaf in self.ties else ()

    def with_ties(self, arrays: Mapping[Node, Array]) -> dict[Node, Array]:
        """New arrays for some leaves, and views of those for their ties."""
        made = dict(arrays)
        for node in self.ties:
            if (new := arrays.get(node)) is not None:
                if new.shape != node.value.shape:
                    raise ValueError(
                        f"{self.walk.caller}: {self.ties_of(node)[0].path()} is a view of "
                        f"{node.path()}, whose shape cannot change from {node.value.shape} "
                        f"to {new.shape}"
                    )
                made.update(tied_to(*self.ties[node], new))
        return made

    def rebuild(self, arrays: Iterable[Array]) -> Any:
        """A copy of the tree with one array for each leaf, and its ties as views of those."""
        return self.walk.replace(self.with_ties(dict(zip(self.nodes, arrays, strict=True))))
