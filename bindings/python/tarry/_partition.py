"""Partitions: an array cut into tiles, on which work runs at once."""

import operator
from collections.abc import Iterable, Iterator
from typing import Any, SupportsIndex

from tarry import _core
from tarry._core import Array

Place = SupportsIndex | tuple[SupportsIndex, ...]


class Tiles:
    """The tiles that ``partition`` gives. ``tiles[i, j]`` is one of them, ``shape`` is their number
    along each axis, and a loop goes over all of them in row-major order.
    """

    def __init__(self, tiles: list[Array], shape: tuple[int, ...]) -> None:
        self._tiles = tiles
        self.shape = shape

    def __getitem__(self, place: Place) -> Array:
        indices = place if isinstance(place, tuple) else (place,)
        if len(indices) != len(self.shape):
            raise IndexError(
                f"tiles of shape {self.shape} take an index for each axis, not {place}"
            )
        number = 0
        for index, length in zip(map(operator.index, indices), self.shape, strict=True):
            if not -length <= index < length:
                raise IndexError(f"there is no tile {place} among tiles of shape {self.shape}")
            number = number * length + index % length
        return self._tiles[number]

    def __setitem__(self, place: Place, value: Any) -> None:
        """Writes into the tile. After ``tiles[i] += 1`` the value is the tile itself."""
        tile = self[place]
        if value is not tile:
            tile[...] = value

    def __iter__(self) -> Iterator[Array]:
        return iter(self._tiles)

    def __len__(self) -> int:
        return len(self._tiles)

    def __repr__(self) -> str:
        return f"<tarry.Tiles of shape {self.shape}>"


def partition(x: Array, tile_shape: SupportsIndex | Iterable[SupportsIndex], /) -> Tiles:
    """Cuts an array into disjoint tiles of that shape, which are shorter at the edges.

    A tile is a view with a queue of its own, so ops and pushed functions on different tiles run at
    once. Any other use of the array is ordered against all of them. One number stands for all axes.
    """
    if not isinstance(x, Array):
        raise TypeError(f"partition: x must be a tarry.Array, not {type(x).__name__}")
    given = tile_shape if isinstance(tile_shape, Iterable) else (tile_shape,) * x.ndim
    lengths = tuple(map(operator.index, given))
    tiles = _core.partition(x, lengths)
    return Tiles(tiles, tuple(-(-n // length) for n, length in zip(x.shape, lengths, strict=True)))
