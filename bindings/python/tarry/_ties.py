"""Ties: arrays of a tree that are views of the elements of another, which is their leaf."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from tarry._walk import Walk


class Leaves:
    """``nodes`` and ``arrays`` have a walk's arrays in its order, without those that are ties."""

    def __init__(self, walk: Walk) -> None:
        self.walk = walk
        self.nodes = walk.arrays
        self.arrays = [node.value for node in self.nodes]

    def rebuild(self, arrays: Iterable[Any]) -> Any:
        """A copy of the tree with one array for each leaf, and its ties as views of those."""
        return self.walk.rebuild(arrays)
