"""The axes of a view, with strides that count elements."""

from typing import NamedTuple

from tarry._core import Array


class Axis(NamedTuple):
    length: int
    stride: int


def axes_of(x: Array) -> list[Axis]:
    width = x.itemsize
    return [Axis(n, stride // width) for n, stride in zip(x.shape, x.strides, strict=True)]
