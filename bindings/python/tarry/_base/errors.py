"""Which exception stands for which of the library's errors."""

import contextlib
import copy
import functools
import sys
import traceback
import weakref
from collections import deque
from collections.abc import Callable
from typing import Any, ClassVar


class AxisError(ValueError, IndexError):
    """An axis is out of range. As in NumPy, it is both kinds of error."""


class CancelledError(RuntimeError):
    """The work was cancelled before it ended."""


class LinAlgError(ValueError):
    """A matrix is singular, indefinite or of the wrong shape, or a decomposition failed."""

    def __reduce__(self) -> tuple[Any, ...]:
        return LinAlgError, self.args, vars(self)


@functools.cache
def joined(numpy_error: type[Exception]) -> type[Exception]:
    return type("LinAlgError", (LinAlgError, numpy_error), {"__module__": LinAlgError.__module__})


def linalg_error(message: str) -> Exception:
    """It is NumPy's LinAlgError too, if NumPy has been imported."""
    numpy_error = getattr(sys.modules.get("numpy.linalg"), "LinAlgError", None)
    return (joined(numpy_error) if numpy_error else LinAlgError)(message)


# The constants of <tarry/error.h>.
INVALID, NO_MEMORY, TIMEOUT, DEADLOCK, CANCELLED, TASK, IO, FORMAT, LIMIT, UNSUPPORTED = range(
    1, 11
)
BY_SUBJECT: dict[int, Callable[[str], Exception]] = {
    1: TypeError,
    2: IndexError,
    3: AxisError,
    4: OverflowError,
    5: linalg_error,
}
BY_CODE: dict[int, type[Exception]] = {
    INVALID: ValueError,
    NO_MEMORY: MemoryError,
    TIMEOUT: TimeoutError,
    CANCELLED: CancelledError,
    IO: OSError,
    FORMAT: ValueError,
    LIMIT: ValueError,
    UNSUPPORTED: ValueError,
}
KEPT_TRACEBACKS = 64


def make_error(code: int, subject: int, errno: int, message: str) -> Exception:
    if errno:
        return OSError(errno, message)  # which picks the subclass, such as FileNotFoundError
    return BY_SUBJECT.get(subject, BY_CODE.get(code, RuntimeError))(message)


def bare_copy(exception: BaseException) -> BaseException:
    """A copy with no traceback, even if the constructor does not take the exception's ``args``."""
    kind = type(exception)
    try:
        result = copy.copy(exception)
    except Exception:
        result = kind.__new__(kind)
        vars(result).update(vars(exception))
    result.args = exception.args
    with contextlib.suppress(AttributeError):
        result.__notes__ = list(exception.__notes__)
    return result


class Failure:
    """Keeps a task's exception, and gives it to the first wait and a copy to each later one.

    A marked array holds this where the garbage collector cannot see it, and a raised exception
    holds frames that hold the array. Keeping the exception itself would leak them all. So would
    one that no wait asks for, and only the most recent failures keep theirs.
    """

    recent: ClassVar[deque[weakref.ref["Failure"]]] = deque()

    def __init__(self, exception: BaseException) -> None:
        self.unraised = [exception]
        self.pattern = bare_copy(exception)
        self.recent.append(weakref.ref(self))
        if len(self.recent) > KEPT_TRACEBACKS and (oldest := self.recent.popleft()()):
            oldest.drop_frames()

    def drop_frames(self) -> None:
        with contextlib.suppress(IndexError):
            frames = traceback.format_tb(self.unraised.pop().__traceback__)
            self.pattern.add_note("".join(["The task raised it at:\n", *frames]).rstrip())

    def __call__(self, is_recoverable: int) -> BaseException:
        try:
            exception = self.unraised.pop()
        except IndexError:
            exception = bare_copy(self.pattern)
        if is_recoverable:
            exception.add_note(
                "Tarry: arrays whose writes never ran keep their last good value, "
                "which tarry.recover(tree) gives back."
            )
        return exception
