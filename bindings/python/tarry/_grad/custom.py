"""Decorators that change how a whole function is differentiated."""

from __future__ import annotations

import functools
import inspect
import itertools
import types
from collections.abc import Callable, Sequence
from typing import Any, ParamSpec, Self, TypeVar

from tarry import _core, _ops
from tarry._core import Array
from tarry._grad import positions_of
from tarry._grad.loans import Loan, describe, give_back_objects
from tarry._grad.matching import floats_of, is_inexact, match
from tarry._recorded import check_constant
from tarry._trees.walk import Node, Walk

P = ParamSpec("P")
T = TypeVar("T")
CALLER = "custom_vjp"

checkpoint_numbers = itertools.count(1)


class Wrapper(functools.partial[T]):
    """A walk enters a partial that leads to arrays. A closure would hide a layer's weights."""

    def __new__(cls, f: Callable[..., T], /, *options: Any, **named_options: Any) -> Self:
        self = super().__new__(cls, f)
        functools.update_wrapper(self, f, updated=())
        return self

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else types.MethodType(self, instance)


class Recomputed(Wrapper[T]):
    def __call__(self, /, *args: Any, **kwargs: Any) -> T:
        outer = _core.set_checkpoint(0)
        try:
            _core.set_checkpoint(outer or next(checkpoint_numbers))
            return super().__call__(*args, **kwargs)
        finally:
            _core.set_checkpoint(outer)


def checkpoint(f: Callable[P, T], /) -> Callable[P, T]:
    """Makes a function whose intermediate values a backward pass computes again, to save memory.

    The pass repeats the ops and not ``f``, so side effects and random draws happen once.
    """
    return Recomputed(f)


def walk_places(root: Any) -> Walk:
    """A walk with a node for each place that holds an array, since each has its own gradient."""
    walk, seen = Walk(root, CALLER), set()
    for holder in list(walk.nodes):
        links = list(holder.children)
        for i, (key, child) in enumerate(links):
            if child in seen and is_inexact(child):
                twin = Node(child.value, (holder.trail, key))
                walk.met[id(twin)], walk.holders[twin] = twin, [holder]
                walk.arrays.append(twin)
                walk.with_arrays.add(twin)
                links[i] = key, twin
            seen.add(child)
        if links:
            holder.links = holder.children = links
    return walk


def sharing(walk: Walk, arrays: dict[Node, Array]) -> Any:
    """The tree with these arrays in it, and its own containers where those lead to none of them."""
    return walk.copies_towards(arrays).get(walk.root, walk.root.value)


def snapshot(walk: Walk) -> Any:
    return sharing(walk, {node: _ops.clone(node.value) for node in walk.arrays})


def match_once(walk: Walk, other: Any, name: str) -> dict[Node, Array]:
    """A container at two places could mean the sum for both, or each one's own share."""
    sums: dict[Node, Array] = {}
    for pair in match(walk, other, name, is_gradient=True):
        if is_inexact(pair.node):
            if pair.count > 1:
                raise ValueError(
                    f"{CALLER}: {describe(name, pair.node)} is in a container that occurs twice, "
                    "so its gradient is ambiguous; give each place a container of its own"
                )
            sums[pair.node] = sums[pair.node] + pair.other if pair.node in sums else pair.other
    return sums


class Rule:
    """``bwd`` as a tape calls it. It gets clones, so it may write to them and be called again."""

    def __init__(self, bwd: Callable[..., Any], kept: tuple[Any, ...], inputs: Walk, outputs: Walk):
        self.bwd, self.inputs, self.outputs = bwd, inputs, outputs
        self.kept = Walk(snapshot(Walk(kept, CALLER)), CALLER)

    def __call__(self, seeds: list[Array | None]) -> tuple[Array | None, ...]:
        given = iter(seed for seed in seeds if seed is not None)
        seed = self.outputs.rebuild(
            _ops.clone(next(given)) if is_inexact(node) else _ops.zeros_like(node.value)
            for node in self.outputs.arrays
        )
        gradients, count = self.bwd(*snapshot(self.kept), seed), len(self.inputs.root.children)
        if not isinstance(gradients, (tuple, list)) or len(gradients) != count:
            raise TypeError(
                f"{CALLER}: bwd must give a tuple of {count} with a gradient or None for each "
                "argument that is not in nondiff_argnums"
            )
        found = match_once(self.inputs, gradients, "the result of bwd")
        return tuple(found.get(node) for node in filter(is_inexact, self.inputs.arrays))


class custom_vjp(Wrapper[T]):
    """A function whose derivatives come from the two that ``defvjp`` gives it.

    The arguments at ``nondiff_argnums`` have no gradients, and may be anything.
    """

    def __init__(self, f: Callable[..., T], /, nondiff_argnums: Sequence[int] = ()) -> None:
        self._nondiff_argnums = nondiff_argnums
        self._halves: tuple[Callable[..., Any], Callable[..., Any]] | None = None

    def defvjp(self, fwd: Callable[..., tuple[T, Any]], bwd: Callable[..., Any]) -> None:
        """``fwd`` takes the function's arguments, and gives ``(result, residuals)``.

        ``bwd`` takes the arguments at ``nondiff_argnums``, the residuals and a seed with the
        structure of the result. It gives a tuple with a gradient or None for each other argument.
        """
        self._halves = fwd, bwd

    @functools.cached_property
    def _signature(self) -> inspect.Signature | None:
        try:
            return inspect.signature(self)
        except ValueError:  # some built-in functions do not tell
            return None

    def _by_position(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, ...]:
        if self._signature:
            bound = self._signature.bind(*args, **kwargs)
            bound.apply_defaults()
            args, kwargs = bound.args, {key: kwargs[key] for key in bound.kwargs if key in kwargs}
        if kwargs:
            raise TypeError(f"{CALLER}: the arguments {list(kwargs)} have no position")
        return args

    def __call__(self, /, *args: Any, **kwargs: Any) -> T:
        if not self._halves:
            raise TypeError(f"{CALLER}: call defvjp before the function")
        args = self._by_position(args, kwargs)
        fixed = {at: args[at] for at in positions_of(self._nondiff_argnums, len(args), CALLER)}
        for node in Walk(fixed, CALLER).arrays:
            check_constant(node.value, "an argument at nondiff_argnums")
        inputs = walk_places(tuple(each for at, each in enumerate(args) if at not in fixed))
        nodes = list(filter(is_inexact, inputs.arrays))
        arrays = tuple(node.value for node in nodes)
        if not any(map(_core.is_recorded, arrays)):
            return super().__call__(*args)

        fwd, bwd = self._halves
        loan = Loan(
            inputs, "the arguments", dict(zip(nodes, _core.custom_begin(arrays), strict=True))
        )
        value, residuals = call_forward(fwd, loan, fixed, len(args))
        outputs = walk_places(value)
        results = floats_of(outputs, "the result of fwd")
        match_once(outputs, value, "the result of fwd")
        rule = Rule(bwd, (*(fixed[at] for at in sorted(fixed)), residuals), inputs, outputs)
        attached = _core.custom_end(arrays, tuple(node.value for node in results), rule)
        result: T = sharing(outputs, dict(zip(results, attached, strict=True)))
        return result


def call_forward(fwd: Callable[..., Any], loan: Loan, fixed: dict[int, Any], count: int) -> Any:
    lent = iter(loan.value)
    try:
        pair = fwd(*(fixed[at] if at in fixed else next(lent) for at in range(count)))
    finally:
        give_back_objects([loan])
    for node in loan.written():
        raise ValueError(
            f"{CALLER}: fwd writes {describe(loan.name, node)}, for which bwd has no gradient; "
            "write a copy and give it as a result"
        )
    if not isinstance(pair, (tuple, list)) or len(pair) != 2:
        raise TypeError(f"{CALLER}: fwd must give a pair of its result and the residuals")
    if isinstance(pair[0], (float, complex)):
        kind = "float" if isinstance(pair[0], float) else "complex"
        raise TypeError(f"{CALLER}: fwd gave a {kind}, which can have no gradient, not an array")
    return pair
