"""The source of randomness for ``uniform``, ``normal``, ``categorical`` and their like."""

import operator
import os
from typing import Any

from tarry import _core


def checked(name: str, given: int) -> int:
    number = operator.index(given)
    if not 0 <= number < 2**64:
        raise ValueError(f"the {name} is {number}, but must be from 0 to 2**64 - 1")
    return number


class Generator:
    """A seed and a counter, which each op advances at its call. Without a seed it picks one.

    A copy or a pickle goes on with the same numbers, by itself. A forked child has to make its own
    generator or set the state, since it would repeat its parent's numbers.
    """

    def __init__(self, seed: int | None = None) -> None:
        self.seed = int.from_bytes(os.urandom(8)) if seed is None else checked("seed", seed)
        self._generator = _core.create_generator(self.seed)

    @property
    def state(self) -> tuple[int, int]:
        """The seed and the number of ops that have drawn. Set it to go on from there."""
        return _core.get_generator_state(self._generator)

    @state.setter
    def state(self, state: tuple[int, int]) -> None:
        seed, count = state
        seed, count = checked("seed", seed), checked("count", count)
        _core.set_generator_state(self._generator, seed, count)
        self.seed = seed

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_generator": self.state}

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        vars(self).update(attributes, _generator=_core.create_generator(0))
        self.state = attributes["_generator"]
