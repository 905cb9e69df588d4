"""The end of a program, or of a child that multiprocessing has started."""

from __future__ import annotations

import atexit
import os
import signal
import sys
import threading
import traceback

from tarry import _core
from tarry._base.errors import CancelledError

KEPT_FAILURES = 64

# multiprocessing closes a child's queues at priority 10, and has flushed them after -5.
BEFORE_QUEUES, AFTER_QUEUES = 100, -100

child_has_failed = False


def has_failed() -> bool:
    """Whether an exception, as from Ctrl-C, has ended the program.

    A prompt or a test runner records exceptions too, but outlives them.
    """
    last = getattr(sys, "last_traceback", None)
    is_fatal = last is not None and last.tb_frame.f_back is None and not hasattr(sys, "ps1")
    return is_fatal or child_has_failed


def finish(*, keep_open: bool) -> BaseException | None:
    try:
        return _core.finish(not has_failed(), keep_open)
    except BaseException as interruption:
        # A task is still running. Finalising would end its thread, and exit would wait for it.
        try:
            traceback.print_exception(interruption)
            sys.stdout.flush()
        finally:
            os._exit(128 + signal.SIGINT if isinstance(interruption, KeyboardInterrupt) else 1)


def shut_down() -> None:
    """Workers must not outlive the interpreter."""
    for _ in range(KEPT_FAILURES + 2):  # and one each for their overflow and the trace
        failure = finish(keep_open=False)
        if failure is None:
            return
        if not isinstance(failure, CancelledError):
            failure.add_note("Tarry: no wait had raised this failure when the program ended.")
            traceback.print_exception(failure)


class AfterAllHandlers:
    """Shuts down after every exit handler, since any of them may save.

    atexit lets go of its handlers when all have run, even of one that came too late to run itself.
    """

    has_run = False

    def __call__(self) -> None:
        self.has_run = True

    def __del__(self) -> None:
        if self.has_run or sys._getframe().f_back is None:  # and not in a call of atexit._clear
            shut_down()


def other_threads() -> list[threading.Thread]:
    others = set(threading.enumerate()) - {threading.current_thread()}
    return [each for each in others if each.is_alive() and not each.daemon]


def shut_down_after_threads() -> None:
    while others := other_threads():
        others[0].join()
    shut_down()


def before_queues_close() -> None:
    """A pushed function may put its result into a queue, and a queue may yet pickle an array."""
    global child_has_failed
    if sys.modules["multiprocessing"].parent_process():
        child_has_failed = not isinstance(sys.exception(), SystemExit | None)
        if not child_has_failed:
            finish(keep_open=True)


def after_queues_close() -> None:
    if not sys.modules["multiprocessing"].parent_process():
        return
    if other_threads():
        threading.Thread(target=shut_down_after_threads, name="tarry exit").start()
    else:
        shut_down()


def add_finalisers(_: object = None) -> None:
    util = sys.modules["multiprocessing.util"]
    util.Finalize(None, before_queues_close, exitpriority=BEFORE_QUEUES)
    util.Finalize(None, after_queues_close, exitpriority=AFTER_QUEUES)


def follow_multiprocessing() -> None:
    """Its forked children end in os._exit, after its own finalisers, which each first clears."""
    global child_has_failed
    child_has_failed = False
    if util := sys.modules.get("multiprocessing.util"):
        add_finalisers()
        util.register_after_fork(add_finalisers, add_finalisers)


atexit.register(AfterAllHandlers())
os.register_at_fork(after_in_child=follow_multiprocessing)
follow_multiprocessing()
