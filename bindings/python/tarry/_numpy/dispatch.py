"""What happens when a function of NumPy's is given a Tarry array."""

from __future__ import annotations

import contextlib
import functools
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any

from tarry import _ops
from tarry._convert import asarray
from tarry._core import Array

# The ufuncs behind NumPy's operators, and the ops that do the same.
SAME_NAME = """add subtract multiply divide floor_divide remainder matmul bitwise_and bitwise_or
bitwise_xor equal not_equal less less_equal greater greater_equal"""
OPERATORS = {name: name for name in SAME_NAME.split()} | {
    "power": "pow",
    "left_shift": "bitwise_left_shift",
    "right_shift": "bitwise_right_shift",
}

# NumPy's own code for these uses only the methods, properties and indexing of its first argument.
METHOD_CALLERS = """all amax amin any argmax argmin argsort around clip cumprod cumsum flip
imag iscomplexobj isrealobj max mean min moveaxis ndim nonzero prod put_along_axis real repeat
reshape rollaxis round searchsorted shape size squeeze std sum swapaxes take
take_along_axis transpose unstack var"""
BY_METHODS = set(METHOD_CALLERS.split())

# The parameter that a function writes, where that is not `out`.
WRITTEN = {"copyto": "dst", "fill_diagonal": "a", "put": "a", "putmask": "a"}
WRITTEN |= {"nan_to_num": "x", "place": "arr", "put_along_axis": "arr"}


def on_copies(
    function: Callable[..., Any],
    arguments: Sequence[Any],
    keywords: dict[str, Any],
    written: Sequence[Any],
) -> Any:
    """Calls it with a NumPy copy of each of our arrays, and stores those that it has written."""
    copies = {id(x): x.__array__() for x in written if isinstance(x, Array)}
    targets = {id(copies[id(x)]): x for x in written if isinstance(x, Array)}

    def converted(value: Any) -> Any:
        if type(value) in (list, tuple, deque):
            return type(value)(map(converted, value))
        if not isinstance(value, Array):
            return value
        if id(value) not in copies:
            copies[id(value)] = value.__array__()[()] if value._is_element else value.__array__()
        return copies[id(value)]

    result = function(*converted(arguments), **{k: converted(v) for k, v in keywords.items()})
    for x in targets.values():
        x[...] = asarray(copies[id(x)], device=x.device)
    if type(result) is tuple:
        return tuple(targets.get(id(each), each) for each in result)
    return targets.get(id(result), result)


def call_ufunc(x: Array, ufunc: Any, method: str, inputs: Any, keywords: dict[str, Any]) -> Any:
    is_plain_call = method == "__call__" and not keywords
    if is_plain_call and ufunc.__name__ in OPERATORS and inputs[0] is not x:
        return getattr(_ops, OPERATORS[ufunc.__name__])(*inputs)
    written = inputs[:1] if method == "at" else keywords.get("out", ())
    return on_copies(getattr(ufunc, method), inputs, keywords, written)


@functools.cache
def positional_names(function: Any) -> list[str]:
    import inspect

    try:
        params = inspect.signature(function).parameters.values()
    except ValueError:  # older releases describe no function that is written in C
        return [WRITTEN.get(function.__name__, ""), "", "out"]
    return [each.name for each in params if each.kind <= each.POSITIONAL_OR_KEYWORD]


def call_function(function: Any, types: Any, arguments: Any, keywords: dict[str, Any]) -> Any:
    import numpy

    def implementation(*arguments: Any, **keywords: Any) -> Any:
        return numpy.empty(0).__array_function__(function, (), arguments, keywords)

    if not hasattr(function, "_implementation"):  # one that makes an array, and got ours as `like`
        return asarray(function(*arguments, **keywords))
    name = function.__name__ if function.__module__ == "numpy" else ""
    if name in ("can_cast", "result_type"):
        plain = [each.dtype.dtype if isinstance(each, Array) else each for each in arguments]
        return implementation(*plain, **keywords)
    named = dict(zip(positional_names(function), arguments, strict=False)) | keywords
    out = named.get("out")
    is_ours = arguments and isinstance(arguments[0], Array) and isinstance(out, Array | None)
    if name in BY_METHODS and is_ours:
        # For a dtype, a keyword or an attribute that only NumPy has.
        with contextlib.suppress(TypeError, AttributeError):
            return implementation(*arguments, **keywords)
    written = named.get(WRITTEN.get(name, "out"))
    if name == "nan_to_num" and named.get("copy", True):
        written = None
    known = Array.__array_function__, numpy.ndarray.__array_function__
    has_others = any(each.__array_function__ not in known for each in types)
    return on_copies(function if has_others else implementation, arguments, keywords, [written])
