"""The ways out of an array on which its gradient would be lost without a word."""

import functools
import opcode
from types import FrameType
from typing import Any

from tarry import _core


def check_constant(value: object, destination: str) -> None:
    if _core.is_recorded(value):
        raise TypeError(
            f"an array that is being differentiated would lose its gradient in {destination}; "
            "use Tarry's ops or tarry.custom_vjp, or pass its tarry.stop_gradient for a constant"
        )


def is_assigning(caller: FrameType | None) -> bool:
    """For ``a[i] = x`` NumPy calls ``float(x)`` unasked, and only the instruction tells that."""
    return bool(caller and opcode.opname[caller.f_code.co_code[caller.f_lasti]] == "STORE_SUBSCR")


def reduce_for_process(array: Any) -> Any:
    check_constant(array, "another process")
    return array.__reduce__()


@functools.cache
def guard_processes(array_type: type) -> None:
    """A plain pickle is a way to save, but multiprocessing has a pickler of its own."""
    from multiprocessing.reduction import ForkingPickler  # too slow to import with the package

    ForkingPickler.register(array_type, reduce_for_process)
