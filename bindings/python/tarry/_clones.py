"""Clones of arrays that keep views of one memory aliased."""

from __future__ import annotations

from typing import Any

from tarry import _core
from tarry._core import Array
from tarry._views import laid_like


def like(original: Array, clone: Array) -> Array:
    clone._is_element = original._is_element
    return clone


def clone_arrays(arrays: list[Array]) -> list[Array]:
    clones = _core.clone_tree([list(range(1, len(arrays) + 1)), *arrays])[1:]
    return list(map(like, arrays, clones))


def deep_copy(x: Array, memo: dict[Any, Any]) -> Array:
    """The memo keeps one clone of each chunk, and the original so that its number stays unique."""
    chunk, offset = _core.locate(x)
    key = "tarry", chunk, x.dtype.kind == "b"  # no view turns numbers into bools
    if key not in memo:
        # The clone of an empty view can be written, even if x repeats its elements.
        memo[key] = x, clone_arrays([_core.view(x, 0, [(0, 1)])])[0]
    return like(x, laid_like(x, memo[key][1], offset))
