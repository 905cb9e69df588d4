"""Copies of other libraries' arrays, in which views of one memory stay aliased."""

import copy
import mmap
import sys
from typing import Any

from tarry import _core
from tarry._clones import clone_arrays
from tarry._dlpack import from_dlpack


def owner_of(x: Any) -> Any:
    """The NumPy array that x is a view of."""
    import numpy

    while isinstance(x.base, numpy.ndarray):
        x = x.base
    return x


def never_changes(owner: Any) -> bool:
    return not owner.flags.writeable and isinstance(owner.base, bytes | mmap.mmap | None)


def copy_numpy_views(owner: Any, views: list[Any]) -> list[Any]:
    """The engine copies the bytes that the views span, so its statistics and trace show that."""
    import numpy

    def address(x: Any) -> int:
        return int(x.__array_interface__["data"][0]) - int(owner.__array_interface__["data"][0])

    reaches = [[(n - 1) * step for n, step in zip(x.shape, x.strides, strict=True)] for x in views]
    pairs = list(zip(views, reaches, strict=True))
    low = min(address(x) + sum(min(each, 0) for each in reach) for x, reach in pairs)
    high = max(address(x) + sum(max(each, 0) for each in reach) + x.itemsize for x, reach in pairs)
    low -= low % owner.dtype.alignment
    data: Any = numpy.asarray(owner).ravel("K").view(numpy.uint8)[low:high]
    if _core.is_in_task():  # which may not wait for the engine
        memory = data.copy()
    else:
        memory = numpy.from_dlpack(clone_arrays([from_dlpack(data, asynchronous=True)])[0])
    copies = [numpy.ndarray(x.shape, x.dtype, memory, address(x) - low, x.strides) for x in views]
    for x, made in zip(views, copies, strict=True):
        made.flags.writeable = x.flags.writeable
    return copies


def copy_foreign(arrays: list[Any]) -> list[Any]:
    """Other libraries' arrays cannot be copied on write, so they are copied at once."""
    numpy = sys.modules.get("numpy")
    copies: dict[int, Any] = {}
    views: dict[int, list[Any]] = {}
    memo: dict[int, Any] = {}
    for x in arrays:
        owner = owner_of(x) if numpy and isinstance(x, numpy.ndarray) else None
        if owner is not None and not x.flags.writeable and never_changes(owner):
            continue
        is_plain = numpy and type(x) is numpy.ndarray and x.nbytes and not x.dtype.hasobject
        if owner is not None and is_plain and owner.flags.forc:
            views.setdefault(id(owner), []).append(x)
        else:
            copies[id(x)] = copy.deepcopy(x, memo)
    for group in views.values():
        copies.update(zip(map(id, group), copy_numpy_views(owner_of(group[0]), group), strict=True))
    return [copies.get(id(x), x) for x in arrays]
