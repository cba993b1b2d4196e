"""Lets asyncio await the blocking code, and cancel it."""

from __future__ import annotations

import contextlib
import contextvars
import socket
import threading
from collections.abc import Callable, Iterator
from typing import TypeVar

Value = TypeVar("Value")


class Cancelled(BaseException):
    """Unwinds a thread whose task was cancelled, as KeyboardInterrupt unwinds the main one."""


class _Cancellation:
    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.is_asked = False
        self.waits_on: socket.socket | None = None

    def ask(self) -> None:
        with self.lock:
            self.is_asked = True
            if self.waits_on is not None:
                with contextlib.suppress(OSError):
                    socket.socket.shutdown(self.waits_on, socket.SHUT_RDWR)  # Beneath TLS, which is in use.


class _ThisThread(threading.local):
    cancellation: _Cancellation | None = None


_this_thread = _ThisThread()


def raise_if_cancelled() -> None:
    if _this_thread.cancellation is not None and _this_thread.cancellation.is_asked:
        raise Cancelled


@contextlib.contextmanager
def cancellable(connection: socket.socket) -> Iterator[None]:
    """A cancellation shuts the connection down, which wakes whoever waits on it. The block then raises Cancelled."""
    cancellation = _this_thread.cancellation
    if cancellation is None:
        yield
        return
    with cancellation.lock:
        raise_if_cancelled()
        cancellation.waits_on = connection
    try:
        yield
    finally:
        with cancellation.lock:
            cancellation.waits_on = None
        raise_if_cancelled()


async def in_thread(work: Callable[[], Value], *, may_cancel: bool = True) -> Value:
    """Even when cancelled it returns only after the work has, so nothing of a cancelled call goes on.

    Each call has a thread of its own: in asyncio's small pool, long programs would hold up a check or a kill.
    """
    import asyncio  # Slow to import, and the blocking API never needs it.

    loop = asyncio.get_running_loop()
    cancellation, is_done = _Cancellation(), asyncio.Event()
    values: list[Value] = []
    errors: list[BaseException] = []

    def main() -> None:
        _this_thread.cancellation = cancellation if may_cancel else None
        try:
            values.append(work())
        except BaseException as error:
            errors.append(error)
        with contextlib.suppress(RuntimeError):  # The loop has been closed.
            loop.call_soon_threadsafe(is_done.set)

    threading.Thread(target=contextvars.copy_context().run, args=[main], name="blastwall", daemon=True).start()
    cancelled: asyncio.CancelledError | None = None
    while not is_done.is_set():
        try:
            await is_done.wait()
        except asyncio.CancelledError as error:
            cancelled = error
            cancellation.ask()
    if cancelled is not None:
        raise cancelled
    if errors:
        raise errors.pop()
    return values[0]
