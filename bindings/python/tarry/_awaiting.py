"""Waiting for an array in an event loop of asyncio's."""

from tarry import _core
from tarry._base.errors import CancelledError
from tarry._core import Array


async def readable(x: Array) -> None:
    import asyncio

    loop = asyncio.get_running_loop()
    future: asyncio.Future[None] = loop.create_future()

    def settle(failure: BaseException | None) -> None:
        if future.cancelled():
            if failure:
                loop.call_exception_handler(
                    {"message": "a cancelled await failed", "exception": failure}
                )
        elif isinstance(failure, StopIteration):  # which no future can hold
            future.set_exception(RuntimeError(repr(failure)))
        elif failure:
            future.set_exception(failure)
        else:
            future.set_result(None)

    def on_the_engines_thread(failure: BaseException | None) -> None:
        try:
            loop.call_soon_threadsafe(settle, failure)
        except RuntimeError:  # the loop has closed
            if failure and not isinstance(failure, CancelledError):
                raise failure from None

    _core.notify(x, on_the_engines_thread)
    await future
