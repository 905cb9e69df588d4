"""Where a view lies in its chunk. Offsets and strides count elements."""

from typing import NamedTuple

from tarry import _core
from tarry._core import Array


class Axis(NamedTuple):
    length: int
    stride: int


def axes_of(x: Array) -> list[Axis]:
    width = x.itemsize
    return [Axis(n, stride // width) for n, stride in zip(x.shape, x.strides, strict=True)]


def laid_like(x: Array, base: Array, offset: int) -> Array:
    """A view with the dtype, shape and strides of ``x``, in the chunk of ``base``."""
    if base.dtype is not x.dtype:
        base = _core.view(base, 0, [(0, 1)]).view(x.dtype)
    return _core.view(base, offset, list(axes_of(x)))
