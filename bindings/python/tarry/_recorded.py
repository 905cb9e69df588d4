"""The ways out of an array on which its gradient would be lost without a word."""

import functools
from typing import Any

from tarry import _core


class LostGradientError(TypeError):
    pass


def check_constant(value: object, destination: str) -> None:
    if _core.is_recorded(value):
        raise LostGradientError(
            f"an array that is being differentiated would lose its gradient in {destination}; "
            "use Tarry's ops or tarry.custom_vjp, or pass its tarry.stop_gradient for a constant"
        )


def reduce_for_process(array: Any) -> Any:
    check_constant(array, "another process")
    return array.__reduce__()


@functools.cache
def guard_processes() -> None:
    """A plain pickle is a way to save, but multiprocessing has a pickler of its own."""
    from multiprocessing.reduction import ForkingPickler  # too slow to import with the package

    ForkingPickler.register(_core.Array, reduce_for_process)
