"""The engine, as Python sees it."""

from __future__ import annotations

import contextlib
import contextvars
import dataclasses
import functools
import inspect
import operator
import os
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from tarry import _core
from tarry._core import Array
from tarry._devices import CPU
from tarry._engine import copies
from tarry._recorded import check_constant

# The constants of <tarry/engine.h>.
NO_INLINE, BIND, NO_FUSION = 1, 2, 16

RUNS_LATER = inspect.iscoroutinefunction, inspect.isgeneratorfunction, inspect.isasyncgenfunction

current_priority = contextvars.ContextVar("tarry.priority", default=0)


def configure(
    *,
    workers: int = 0,
    memory_limit: int = 0,
    inline: bool = True,
    fusion: bool = True,
    bind: bool = False,
) -> None:
    """Starts the engine, with 0 for a default. Call it before making any array."""
    if not (0 <= workers < 2**32 and 0 <= memory_limit < 2**64):
        raise ValueError(
            f"workers is {workers} and memory_limit {memory_limit}; one is out of range"
        )
    _core.configure(
        workers, NO_INLINE * (not inline) | NO_FUSION * (not fusion) | BIND * bind, memory_limit
    )


def wait_all(timeout: float | None = None) -> None:
    """Waits for all work queued so far, and raises the oldest failure that no wait has raised."""
    _core.wait_all(timeout)


def cancel_all() -> None:
    """Cancels all work that has not started, and stops running ops that overwrite nothing."""
    _core.cancel_all()


def stats() -> dict[str, int]:
    """The fields of ``tarry_stats``: bytes of array data, and counts of allocations and tasks."""
    return _core.stats()


def reset_peak() -> None:
    """Sets ``peak_bytes`` to the bytes that are live now."""
    _core.reset_peak()


def trim() -> None:
    """Returns cached memory to the system."""
    _core.trim()


def info() -> dict[str, Any]:
    """The engine's workers, cores, NUMA nodes and allocator."""
    return _core.info()


def dump() -> str:
    """The pending tasks, and what each is waiting for."""
    return _core.dump()


def trace(path: str | os.PathLike[str]) -> contextlib.AbstractContextManager[None]:
    """Writes a trace of the block that Perfetto opens. Leaving the block waits for all work."""
    if not isinstance(path, str | bytes | os.PathLike):
        raise TypeError(
            f"trace: the tracer takes a path, not {type(path).__name__}; "
            "the sum of a diagonal is x.trace()"
        )
    return tracing(path)


@contextlib.contextmanager
def tracing(path: str | os.PathLike[str]) -> Iterator[None]:
    started: list[None] = []
    try:
        # A signal handler runs only between bytecodes, so none can come between start and record.
        started.extend(map(_core.trace_start, [path]))
        yield
        wait_all()
    finally:
        if started:
            _core.trace_stop()


@dataclasses.dataclass
class Explanation:
    """How the ops of a block were planned. It is filled in when the block ends."""

    text: str = ""
    dot: str = ""


@contextlib.contextmanager
def explain(*, show: bool = True) -> Iterator[Explanation]:
    """Tells what the block's ops fuse into, what is stored, and why each pipeline ends.

    Leaving the block prints the text, unless `show` is false. It waits for no work.
    """
    explanation = Explanation()
    started: list[None] = []
    try:
        started.extend(map(_core.explain_start, [None]))  # in one step, as for a trace
        yield explanation
    finally:
        if started:
            explanation.text, explanation.dot = _core.explain_stop()
    if show:
        print(explanation.text, end="")


def takes_arguments(function: Callable[..., object]) -> bool:
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:  # some built-in functions do not tell
        return False
    by_name = (inspect.Parameter.KEYWORD_ONLY, inspect.Parameter.VAR_KEYWORD)
    return any(each.default is each.empty and each.kind not in by_name for each in parameters)


@contextlib.contextmanager
def priority(n: int, /) -> Iterator[None]:
    """Gives this priority to all that the block queues. Among ready work, higher goes first.

    It holds in this thread or asyncio task alone. Outside any block the priority is 0.
    """
    n = operator.index(n)
    if not -(2**31) <= n < 2**31:
        raise OverflowError(f"priority: {n} does not fit in 32 bits")
    _core.set_priority_getter(current_priority.get)
    token = current_priority.set(n)
    try:
        yield
    finally:
        current_priority.reset(token)


def push(
    fn: Callable[..., object],
    /,
    reads: Iterable[Array] = (),
    writes: Iterable[Array] = (),
    *,
    name: str | None = None,
    priority: int | None = None,
) -> None:
    """Queues a function, which runs on a worker in its turn among the ops on these arrays.

    If it takes arguments, it gets a NumPy copy of each array: the reads, then the writes. What it
    leaves in the latter is written back. An exception marks the writes, and comes back at a wait.
    If an array is shared through DLPack, this call waits for the function. With no priority
    of its own, it has that of the enclosing `tarry.priority`.
    """
    if isinstance(reads, Array) or isinstance(writes, Array):
        raise TypeError("push: reads and writes are lists of arrays")
    if any(test(fn) for test in RUNS_LATER):
        raise TypeError(f"push: calling {fn!r} does not run it; pass a plain function")
    reads, writes = tuple(reads), tuple(writes)
    label = getattr(fn, "__name__", type(fn).__name__) if name is None else name

    takes_copies = takes_arguments(fn)
    if takes_copies or writes:
        for x in reads + writes:
            check_constant(x, "a pushed function")
    for i, x in enumerate(reads + writes):
        _core.check_guard(x, i >= len(reads))
    if takes_copies:
        import numpy  # noqa: F401 (better missed here than on a worker)

        fn = functools.partial(copies.call, fn, reads, writes)
    if _core.is_in_task() and any(map(_core.is_synchronous, reads + writes)):
        raise RuntimeError(
            "push: a task may not wait, as work on memory shared through DLPack does"
        )
    priority = current_priority.get() if priority is None else priority
    _core.push(fn, reads + writes, len(reads), label, priority)
    for x in filter(_core.is_synchronous, writes + reads):
        x.wait_to_write()


def check_in_task(caller: str) -> None:
    if not _core.is_in_task():
        raise RuntimeError(f"{caller}: only a pushed function can ask")


def task_stream() -> int:
    """In a pushed function without arguments, whose arrays are on one GPU: its CUDA stream.

    Enqueue your kernels there and return without a wait. They follow the earlier work on the
    function's arrays, and later work follows them. That GPU is the thread's current one meanwhile.
    """
    check_in_task("task_stream")
    return _core.task_stream()


def task_address(x: Array, /) -> int:
    """In a pushed function that named the array: the address of its first element.

    It is good until the function returns, and on a GPU for the work in ``task_stream``.
    """
    check_in_task("task_address")
    if isinstance(x, Array) and x.device != CPU:
        _core.task_stream()
    return _core.address(x)
