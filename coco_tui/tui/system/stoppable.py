"""Computes a value in a thread that stops when nobody waits for the value any more."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import TypeVar

T = TypeVar("T")


async def compute_stoppably(function: Callable[[], T]) -> T:
    """Like `asyncio.to_thread`, but cancelling it also ends the function, at whatever line it has reached.

    The function must therefore change nothing that outlives it, and import nothing.
    """
    future: Future[T] = Future()
    # A running future ignores `cancel`, so the thread can always set its result.
    future.set_running_or_notify_cancel()
    lock, is_computing = threading.Lock(), True

    def compute() -> T:
        nonlocal is_computing
        try:
            return function()
        finally:
            with lock:
                is_computing = False

    def run() -> None:
        with suppress(asyncio.CancelledError):
            try:
                future.set_result(compute())
            except Exception as error:
                future.set_exception(error)

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    try:
        return await asyncio.wrap_future(future)
    except asyncio.CancelledError:
        with lock:
            if is_computing and thread.ident:
                _end_thread(thread.ident)
        raise


def _end_thread(ident: int) -> None:
    import ctypes

    # `json.dumps` has no step at which to look at a flag.
    ctypes.pythonapi.PyThreadState_SetAsyncExc(
        ctypes.c_ulong(ident), ctypes.py_object(asyncio.CancelledError)
    )
