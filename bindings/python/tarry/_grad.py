"""Reverse-mode gradients of Python functions."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import tarry
from tarry import _core, _ops
from tarry._convert import asarray
from tarry._recorded import guard_processes
from tarry._trees import arrays_in, clone, walk, with_arrays

if TYPE_CHECKING:
    from tarry._array import Array


def watch(tape: object, objects: list[Any]) -> None:
    for each in objects:
        if (
            hasattr(each, "__array__")
            and hasattr(each, "__len__")
            and not isinstance(each, _core.ArrayBase)
        ):
            raise TypeError(
                f"grad: the argument holds a {type(each).__name__}; convert it with tarry.asarray"
            )
    floats = [array for array in arrays_in(objects) if array.dtype.kind == "f"]
    if not floats:
        raise TypeError("grad: the first argument holds no array of floats")
    for array in floats:
        _core.watch(tape, array)


def value_and_grad(f: Callable[..., Array], /) -> Callable[..., tuple[Array, Any]]:
    """Makes a function that gives both the result of ``f``, which is one number, and its gradient.

    The gradient is with respect to the first argument: an array, or nested dicts, lists and tuples.
    It has the same structure, with zeros for arrays that are not floats, and other leaves as is.
    """

    @functools.wraps(f)
    def with_gradient(x: Any, /, *args: Any, **kwargs: Any) -> tuple[Array, Any]:
        if not isinstance(x, (dict, list, tuple)):
            x = asarray(x)
        x = clone(x)
        guard_processes(tarry.Array)
        objects = walk(x)
        tape = _core.start_tape()
        watch(tape, objects)
        # The function may rebind entries of its argument, so the structure is noted first.
        watched = arrays_in(objects)
        structure = with_arrays(objects, watched)
        try:
            value = f(x, *args, **kwargs)
        finally:
            _core.stop_tape(tape)
        if not isinstance(value, _core.ArrayBase):
            raise TypeError(f"grad: the function gave {type(value).__name__}, not an array")
        _core.backward(tape, (value,), (None,), False)
        gradients = [
            _core.gradient(tape, each) if each.dtype.kind == "f" else _ops.zeros_like(each)
            for each in watched
        ]
        return value, with_arrays(walk(structure), gradients)

    return with_gradient


def grad(f: Callable[..., Array], /) -> Callable[..., Any]:
    """As ``value_and_grad``, for the gradient alone."""
    both = value_and_grad(f)

    @functools.wraps(f)
    def gradient(x: Any, /, *args: Any, **kwargs: Any) -> Any:
        return both(x, *args, **kwargs)[1]

    return gradient
