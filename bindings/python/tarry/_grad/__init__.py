"""Derivatives of Python functions, with the signatures of JAX.

A level follows clones of the chosen arguments, so whatever else shares their memory is a constant.
"""

from __future__ import annotations

import contextlib
import functools
import operator
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

from tarry import _core, _ops
from tarry._clones import clone_arrays, like
from tarry._convert import asarray
from tarry._core import Array
from tarry._grad.loans import (
    Guards,
    Loan,
    describe,
    give_back_objects,
    give_back_writes,
    without_repeats,
)
from tarry._grad.matching import floats_of, is_complex, is_inexact, match
from tarry._recorded import LostGradientError, guard_processes
from tarry._trees import objects
from tarry._trees.objects import ARRAY, CONTAINER, FOREIGN
from tarry._trees.ties import Leaves, by_chunk
from tarry._trees.walk import Node, Walk

Argnums: TypeAlias = int | Sequence[int]


def lend(value: Any, caller: str, position: int) -> Loan:
    """Views of one chunk stay tied. A lone view gets a clone of its own elements."""
    is_tree = objects.form_of(type(value)).kind in (CONTAINER, FOREIGN)
    walk = Walk(value, caller) if is_tree else None
    if not walk or walk.root.kind is not CONTAINER:
        is_ready = value is None or isinstance(value, (str, Array))
        walk = Walk(value if is_ready else asarray(value), caller)
    name = f"argument {position}"
    clones: dict[Node, Array] = {}
    for group in by_chunk(floats_of(walk, name)).values():
        if len(group) == 1:
            clones[group[0]] = like(group[0].value, _ops.clone(group[0].value))
        else:
            clones.update(zip(group, clone_arrays([node.value for node in group]), strict=True))
    return Loan(walk, name, clones)


@contextlib.contextmanager
def following(loans: Sequence[Loan], stop: Callable[[], None]) -> Iterator[None]:
    """However the block ends, the level stops and the caller gets the function's changes."""
    outer: Guards | None = _core.set_guards(None)
    try:
        _core.set_guards(Guards(outer, loans))
        guard_processes()
        yield
    except ValueError as error:
        if isinstance(error.__cause__, LostGradientError):  # NumPy's own words hide the reason
            raise error.__cause__.with_traceback(error.__traceback__) from None
        raise
    finally:
        _core.set_guards(outer)
        stop()
        try:
            give_back_writes(loans)
        finally:
            give_back_objects(loans)


def split_aux(result: Any, has_aux: bool, caller: str) -> tuple[Any, Any]:
    if not has_aux:
        return result, None
    if not isinstance(result, (tuple, list)) or len(result) != 2:
        raise TypeError(
            f"{caller}: with has_aux the function must give a pair, not {type(result).__name__}"
        )
    return result[0], result[1]


def walk_result(result: Any, caller: str) -> tuple[Walk, dict[Node, Array]]:
    """The result as it is at this moment, with clones of its floats that no write can reach."""
    walk = Walk(result, caller)
    if walk.root.kind not in (ARRAY, CONTAINER) and result is not None:
        raise TypeError(f"{caller}: the function gave {type(result).__name__}, not an array")
    return walk, {node: _ops.clone(node.value) for node in floats_of(walk, "the result")}


def positions_of(argnums: Argnums, count: int, caller: str) -> list[int]:
    numbers = list(map(operator.index, argnums if isinstance(argnums, Sequence) else [argnums]))
    for number in numbers:
        if not -count <= number < count:
            raise TypeError(
                f"{caller}: argument {number} is chosen, but the call has {count} positional ones"
            )
    positions = [number % count for number in numbers]
    if len(set(positions)) < len(positions):
        raise ValueError(f"{caller}: {argnums} chooses an argument twice")
    return positions


def lend_chosen(args: Sequence[Any], argnums: Argnums, caller: str) -> dict[int, Loan]:
    loans = {at: lend(args[at], caller, at) for at in positions_of(argnums, len(args), caller)}
    if not loans:
        raise ValueError(f"{caller}: argnums chooses no argument")
    for loan in loans.values():
        if not loan.clones:
            raise TypeError(f"{caller}: {loan.name} holds no array of floats")
    return loans


def as_chosen(results: Sequence[Any], argnums: Argnums) -> Any:
    return tuple(results) if isinstance(argnums, Sequence) else results[0]


class Record:
    """One call of a function on a tape, which watches the arguments that are lent by position."""

    def __init__(
        self,
        caller: str,
        f: Callable[..., Any],
        args: Sequence[Any],
        loans: Mapping[int, Loan],
        has_aux: bool,
    ) -> None:
        self.loans = list(loans.values())
        self.lock = threading.RLock()  # the tape holds the gradients of one pass at a time
        self.tape = _core.start_tape()
        with following(self.loans, functools.partial(_core.stop_tape, self.tape)):
            for loan in self.loans:
                for clone in loan.clones.values():
                    _core.watch(self.tape, clone)
            result = f(*(loans[at].value if at in loans else each for at, each in enumerate(args)))
            self.value, self.aux = split_aux(result, has_aux, caller)
            self.result, self.outputs = walk_result(self.value, caller)

    def pull(
        self,
        seeds: Sequence[tuple[Node, Array | None]],
        wanted: Sequence[Sequence[Node]],
        keep: bool,
    ) -> list[dict[Node, Array]]:
        """One backward pass from nodes of the result, to the wanted nodes of each argument."""
        outputs = tuple(self.outputs[node] for node, _ in seeds)
        with self.lock:
            _core.backward(self.tape, outputs, tuple(seed for _, seed in seeds), keep)
            return [
                {
                    node: _core.gradient(self.tape, loan.clones[node])
                    if node in loan.clones
                    else _ops.zeros_like(node.value)
                    for node in nodes
                }
                for loan, nodes in zip(self.loans, wanted, strict=True)
            ]

    def gradients(self, seeds: Sequence[tuple[Node, Array | None]], keep: bool) -> tuple[Any, ...]:
        if all(loan.walk.root.kind is ARRAY for loan in self.loans):
            found = self.pull(seeds, [loan.walk.arrays for loan in self.loans], keep)
            return tuple(array for made in found for array in made.values())
        leaves = [Leaves(loan.walk) for loan in self.loans]
        found = self.pull(seeds, [each.nodes for each in leaves], keep)
        return tuple(each.rebuild(made.values()) for each, made in zip(leaves, found, strict=True))

    def derivatives_of(self, output: Node) -> list[Any]:
        """For each argument, its tree of blocks, in which the output's axes come first."""
        y, wanted = output.value, [loan.walk.arrays for loan in self.loans]
        rows = []
        for i in range(y.size if output in self.outputs else 0):
            seed = _ops.reshape(_ops.eye(1, y.size, k=i, dtype=y.dtype, device=y.device), y.shape)
            rows.append(self.pull([(output, seed)], wanted, keep=True))
            if is_complex(y):
                turned = self.pull([(output, seed * 1j)], wanted, keep=True)
                rows[-1] = [
                    {node: real[node] + imag[node] * 1j for node in real}
                    for real, imag in zip(rows[-1], turned, strict=True)
                ]

        def block(argument: int, node: Node) -> Array:
            shape = y.shape + node.value.shape
            if not rows:
                return _ops.zeros(shape, dtype=node.value.dtype, device=node.value.device)
            return _ops.reshape(_ops.stack([row[argument][node] for row in rows]), shape)

        return [
            loan.walk.rebuild([block(i, node) for node in loan.walk.arrays])
            for i, loan in enumerate(self.loans)
        ]


def value_and_grad(
    f: Callable[..., Any], /, argnums: Argnums = 0, has_aux: bool = False
) -> Callable[..., tuple[Any, Any]]:
    """Makes a function that gives both the result of ``f``, which is one number, and its gradient.

    The gradient has the structure of the argument at ``argnums``, with zeros for integers and
    bools, and other leaves as they are. For several arguments it is a tuple. With ``has_aux``,
    ``f`` gives ``(value, aux)``, and the new function ``((value, aux), gradient)``.

    The result must be real. The gradient of a complex ``x + iy`` is ``df/dx + i df/dy``, as in
    PyTorch, which is the conjugate of JAX's.
    """

    @functools.wraps(f)
    def with_gradient(*args: Any, **kwargs: Any) -> tuple[Any, Any]:
        loans = lend_chosen(args, argnums, "grad")
        record = Record("grad", functools.partial(f, **kwargs), args, loans, has_aux)
        value = record.value
        if not isinstance(value, Array):
            raise TypeError(
                f"grad: the function gave {type(value).__name__}, not an array; "
                "for more results, use has_aux or tarry.vjp"
            )
        if not record.outputs:
            raise TypeError(f"grad: a result of {value.dtype} has no gradient")
        if is_complex(value):
            raise TypeError(
                f"grad: a result of {value.dtype} is not a real loss; "
                "take its real part or its abs, or use tarry.vjp"
            )
        gradients = record.gradients([(record.result.root, None)], keep=False)
        return (value, record.aux) if has_aux else value, as_chosen(gradients, argnums)

    return with_gradient


def grad(
    f: Callable[..., Any], /, argnums: Argnums = 0, has_aux: bool = False
) -> Callable[..., Any]:
    """As ``value_and_grad``, for the gradient alone, or with ``has_aux`` ``(gradient, aux)``."""
    both = value_and_grad(f, argnums, has_aux)

    @functools.wraps(f)
    def gradient(*args: Any, **kwargs: Any) -> Any:
        result, found = both(*args, **kwargs)
        return (found, result[1]) if has_aux else found

    return gradient


def vjp(f: Callable[..., Any], /, *primals: Any, has_aux: bool = False) -> tuple[Any, ...]:
    """Calls ``f``, and gives ``(result, pullback)``, or with ``has_aux`` also ``aux``.

    The pullback takes a seed with the structure of the result, and gives a tuple with a gradient
    for each primal. It may be called any number of times, from any thread.
    """
    loans = {at: lend(each, "vjp", at) for at, each in enumerate(primals)}
    record = Record("vjp", f, primals, loans, has_aux)

    def pullback(seed: Any, /) -> tuple[Any, ...]:
        seeds = [
            (pair.node, pair.other if pair.count == 1 else pair.other * float(pair.count))
            for pair in match(record.result, seed, "the seed")
            if is_inexact(pair.node)
        ]
        return record.gradients(seeds, keep=True)

    return (record.value, pullback, record.aux) if has_aux else (record.value, pullback)


def set_tangents(level: object, loan: Loan, tangent: Any) -> None:
    """Tied elements are one number, and so can have only one tangent."""
    name = f"the tangent of {loan.name}"
    given: dict[Node, list[Array]] = {}
    for pair in match(loan.walk, tangent, name):
        if is_inexact(pair.node):
            given.setdefault(pair.node, []).append(pair.other)
    for node, arrays in given.items():
        clone = loan.clones[node]
        _core.set_tangent(level, without_repeats(clone, clone), without_repeats(arrays[0], clone))
    for group in by_chunk(given).values():
        ties = [(node, array) for node in group for array in given[node]]
        for node, array in ties if len(ties) > 1 else ():
            held = _core.get_tangent(level, loan.clones[node])
            if _ops.any((held != array) & ~(_ops.isnan(held) | _ops.isnan(array))):
                raise ValueError(
                    f"jvp: {describe(loan.name, node)} is tied to another array in it, but their "
                    "tangents differ"
                )


def jvp(
    f: Callable[..., Any], /, primals: Sequence[Any], tangents: Sequence[Any], has_aux: bool = False
) -> tuple[Any, ...]:
    """Gives ``f(*primals)`` and its derivative along the tangents, and with ``has_aux`` ``aux``."""
    if not isinstance(primals, (tuple, list)) or not isinstance(tangents, (tuple, list)):
        raise TypeError("jvp: the primals and the tangents must be tuples or lists")
    if len(primals) != len(tangents):
        raise ValueError(f"jvp: there are {len(tangents)} tangents for {len(primals)} primals")
    loans = [lend(each, "jvp", at) for at, each in enumerate(primals)]
    level = _core.start_tangents()
    with following(loans, functools.partial(_core.stop_tangents, level)):
        for loan, tangent in zip(loans, tangents, strict=True):
            set_tangents(level, loan, tangent)
        value, aux = split_aux(f(*(loan.value for loan in loans)), has_aux, "jvp")
        result, outputs = walk_result(value, "jvp")
    leaves = Leaves(result)
    found = {
        node: _core.get_tangent(level, outputs[node])
        if node in outputs
        else _ops.zeros_like(node.value)
        for node in leaves.nodes
    }
    constants = {
        node: 0.0 if isinstance(node.value, float) else 0j
        for node in result.nodes
        if isinstance(node.value, (float, complex))
    }
    slope = result.replace({**constants, **leaves.with_ties(found)})
    return (value, slope, aux) if has_aux else (value, slope)


def jacobian(f: Callable[..., Any], argnums: Argnums, has_aux: bool) -> Callable[..., Any]:
    """Calls ``f`` once, and makes a backward pass for each element of its result."""

    def blocks(*args: Any, **kwargs: Any) -> Any:
        loans = lend_chosen(args, argnums, "hessian")
        for loan in loans.values():
            for node in (node for node in loan.clones if is_complex(node.value)):
                raise TypeError(
                    f"hessian: {describe(loan.name, node)} is complex, and no one matrix holds its "
                    "second derivatives; pass its real and imaginary parts, or use jvp of grad"
                )
        record = Record("hessian", functools.partial(f, **kwargs), args, loans, has_aux)
        found = record.result.rebuild(
            [as_chosen(record.derivatives_of(node), argnums) for node in record.result.arrays]
        )
        return (found, record.aux) if has_aux else found

    return blocks


def hessian(
    f: Callable[..., Any], /, argnums: Argnums = 0, has_aux: bool = False
) -> Callable[..., Any]:
    """Makes a function that gives the second derivatives of ``f``, and with ``has_aux`` ``aux``.

    They have the structure of the result, in it that of the argument, and in that the argument's
    again. Each block has the axes of its three arrays in turn. The arguments must be real.
    """
    return functools.wraps(f)(jacobian(jacobian(f, argnums, has_aux), argnums, has_aux))
