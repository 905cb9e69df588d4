"""The source of randomness for ``uniform``, ``normal``, ``integers`` and ``permutation``."""

import operator
import os

from tarry import _core


class Generator:
    """A seed and a counter, which each op advances at its call. Without a seed it picks one.

    A forked child has to make its own, since it would repeat its parent's numbers.
    """

    def __init__(self, seed: int | None = None) -> None:
        self.seed = int.from_bytes(os.urandom(8)) if seed is None else operator.index(seed)
        if not 0 <= self.seed < 2**64:
            raise ValueError(f"the seed is {seed}, but must be from 0 to 2**64 - 1")
        self._generator = _core.create_generator(self.seed)
