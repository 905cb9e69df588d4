"""Lending an argument to a function with other arrays in it, and giving back what that changes.

The function gets a copy of each container that leads to such an array, and the others as they are.
So the caller's objects are untouched during the call, and any number of threads may lend them.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from tarry import _core, _ops
from tarry._core import Array
from tarry._trees import objects
from tarry._trees.objects import CONTAINER, DICTS, IMMUTABLE, SEQUENCES, SET, Key
from tarry._trees.ties import by_chunk, overlap
from tarry._trees.walk import Node, Walk
from tarry._views import laid_like


def update_sequence(target: Any, base: Any, before: list[Any], after: list[Any]) -> None:
    if len(after) < len(before):
        base.clear(target)
        before = []
    for i, old in enumerate(before):
        if after[i] is not old:
            base.__setitem__(target, i, after[i])
    if len(after) > len(before):
        base.extend(target, after[len(before) :])


def update_dict(target: Any, base: Any, before: dict[Any, Any], after: dict[Any, Any]) -> None:
    kept = [name for name in before if name in after]
    if kept != list(after)[: len(kept)]:  # the order has changed
        kept = []
    for name in before.keys() - set(kept):
        base.pop(target, name, None)
    for i, (name, child) in enumerate(after.items()):
        if i >= len(kept) or child is not before[name]:
            base.__setitem__(target, name, child)


class Contents:
    """What a container holds directly, with ``translate`` applied to each part."""

    def __init__(self, node: Node, translate: Callable[[Any], Any] = lambda part: part) -> None:
        self.form = node.form
        self.attributes: dict[str, Any] = {}
        self.items: dict[Any, Any] = {}
        for key, child in node.links:
            holder = self.attributes if key.is_attribute else self.items
            holder[translate(key.name)] = translate(child.value)
        self.members = [translate(each.value) for each in node.aside if node.kind is SET]

    def update(self, target: Any, before: Contents) -> None:
        """Makes only the changes since ``before``, so that those of other threads stay."""
        form = self.form
        if form.base is set:
            set.difference_update(target, set(before.members).difference(self.members))
            set.update(target, set(self.members).difference(before.members))
        elif form.base in DICTS:
            update_dict(target, form.base, before.items, self.items)
        elif form.base in SEQUENCES and form.base is not tuple:
            update_sequence(target, form.base, [*before.items.values()], [*self.items.values()])
        for name in before.attributes.keys() - self.attributes.keys():
            if name in form.slots:
                form.slots[name].__delete__(target)
            else:
                objects.dict_of(target).pop(name, None)
        for name, child in self.attributes.items():
            is_new = name not in before.attributes or child is not before.attributes[name]
            if is_new and objects.can_set(target, Key(name, True)):
                objects.set_child(target, Key(name, True), child)


def without_repeats(x: Array, like: Array) -> Array:
    """``x`` with the first element alone of each axis along which ``like`` is broadcast."""
    return x[(*(slice(None if stride else 1) for stride in like.strides), ...)]


class Loan:
    """``value`` is the walk's tree with ``clones`` in it. ``name`` is for messages."""

    def __init__(self, walk: Walk, name: str, clones: dict[Node, Array]) -> None:
        self.walk, self.name, self.clones = walk, name, clones
        self.versions = {
            node: (_core.array_version(node.value), _core.array_version(clone))
            for node, clone in clones.items()
        }
        self.originals = by_chunk(clones)
        self.copies = walk.copies_towards(clones)
        self.value = self.lent(walk.root)

    def lent(self, node: Node) -> Any:
        return self.copies.get(node, node.value)

    def is_written(self, node: Node) -> bool:
        return _core.array_version(self.clones[node]) != self.versions[node][1]

    def written(self) -> list[Node]:
        return list(filter(self.is_written, self.clones))

    def is_as_lent(self, node: Node) -> bool:
        if node.kind is SET:
            members = node.form.base.__iter__(self.lent(node))
            return set(map(id, members)) == {id(self.lent(each)) for each in node.aside}
        now, copies = objects.children_of(self.lent(node), node.form), self.copies
        for (key, child), (old_key, old) in zip(now, node.links, strict=False):
            if child is not copies.get(old, old.value) or key != old_key:
                return False
        return len(now) == len(node.links)

    @functools.cached_property
    def by_clones_chunk(self) -> dict[int, Node]:
        return {_core.locate(clone)[0]: node for node, clone in self.clones.items()}

    def as_callers_view(self, x: Array) -> Array:
        """A view that the function took of a clone has to follow later writes to the original."""
        chunk, offset = _core.locate(x)
        node = self.by_clones_chunk.get(chunk)
        if node is None or not x.size or self.clones[node].strides != node.value.strides:
            return x
        shift = _core.locate(node.value)[1] - _core.locate(self.clones[node])[1]
        shift, misfit = divmod(shift * node.value.itemsize, x.itemsize)
        if misfit:
            raise ValueError(
                f"{self.walk.caller}: the function kept a view of {describe(self.name, node)} as "
                f"{x.dtype}, for which its elements are not aligned; pass a copy"
            )
        return laid_like(x, node.value, offset + shift)


class Guards(dict[int, Callable[["Array", bool], None]]):
    """By chunk, what a thread calls before it uses the original of an array that it has lent.

    What another thread writes meanwhile counts as coming after the call.
    """

    def __init__(self, outer: Guards | None, loans: Sequence[Loan]) -> None:
        self.loans: list[Loan] = [*outer.loans, *loans] if outer else list(loans)
        guard = functools.partial(refuse_divergence, self.loans)
        self.update({chunk: guard for loan in self.loans for chunk in loan.originals})


def lent_with(x: Array, loans: Iterable[Loan]) -> list[tuple[Loan, Node]]:
    """The lent arrays in the chunk of ``x``."""
    chunk = _core.locate(x)[0]
    return [(loan, node) for loan in loans for node in loan.originals.get(chunk, ())]


def refuse_divergence(loans: Sequence[Loan], x: Array, writes: bool) -> None:
    """In a plain call, the argument and ``x`` would see each other's writes."""
    for loan, node in lent_with(x, loans):
        found = [(loan, node)]
        for inner, each in found:
            found += lent_with(inner.clones[each], loans)  # an inner call may lend it on
        if (writes or any(inner.is_written(each) for inner, each in found)) and overlap(
            x, node.value
        ):
            raise shared_memory_error(loan, node)


def shared_memory_error(loan: Loan, node: Node) -> ValueError:
    return ValueError(
        f"{loan.walk.caller}: {describe(loan.name, node)} shares its memory with another argument "
        "or a closure, and neither would see a write to the other; use only the argument, "
        "or pass a tarry.clone"
    )


def give_back_objects(loans: Sequence[Loan]) -> None:
    """Repeats each rebinding in the caller's objects, with those in place of the lent copies."""
    containers = [
        (loan, node) for loan in loans for node in loan.walk.nodes if node.kind in (CONTAINER, SET)
    ]
    if all(loan.is_as_lent(node) for loan, node in containers):
        return
    originals = {id(copy): node for loan in loans for node, copy in loan.copies.items()}
    now = Walk([loan.lent(node) for loan, node in containers], loans[0].walk.caller)
    back = {now.met[key]: node.value for key, node in originals.items() if key in now.met}
    for node in now.arrays:
        for loan in loans:
            if node not in back and (view := loan.as_callers_view(node.value)) is not node.value:
                back[node] = view
    made = now.copies_towards(back, lambda node: node.form.base in IMMUTABLE)
    by_id = {id(node.value): new for node, new in made.items()}
    for node in now.met.values():
        original = originals.get(id(node.value))
        if node.form.kind in (CONTAINER, SET) and (original or node not in made):
            before = original or node
            after = Contents(node, lambda part: by_id.get(id(part), part))
            after.update(before.value, Contents(before))


def give_back_writes(loans: Sequence[Loan]) -> None:
    """Copies each written clone into its original, by an op that outer levels record."""
    written = [(loan, node) for loan in loans for node in loan.written()]
    for loan, node in written:
        for other, tie in lent_with(node.value, loans):
            if other is not loan and overlap(node.value, tie.value):
                raise shared_memory_error(loan, node)
        if _core.array_version(node.value) != loan.versions[node][0]:
            raise ValueError(
                f"{loan.walk.caller}: the function wrote {describe(loan.name, node)}, whose memory "
                "was also written through another view or another thread; pass a tarry.clone"
            )
    for loan, node in written:
        clone = loan.clones[node]
        if without_repeats(clone, clone).size == clone.size:  # or else only its ties can write it
            _ops.astype(clone, clone.dtype, out=node.value)


def describe(name: str, node: Node, *further: Key) -> str:
    return f"{node.path(*further)} of {name}" if node.trail or further else name
