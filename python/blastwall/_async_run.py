from __future__ import annotations

import inspect
import os
import threading
from collections.abc import Callable, Coroutine, Generator, Sequence
from types import TracebackType
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar

from ._errors import Error
from ._guard import Guarding
from ._options import Options, Path, checked_options
from ._records import Language, Result
from ._run import Run
from ._threads import in_thread, raise_if_cancelled

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

Parameters = ParamSpec("Parameters")
Value = TypeVar("Value")
Listener = Callable[[str], object]


def _awaitable(
    method: Callable[Concatenate[Run, Parameters], Value], *, may_cancel: bool = True
) -> Callable[Concatenate[AsyncRun, Parameters], Coroutine[Any, Any, Value]]:
    async def call(self: AsyncRun, /, *args: Parameters.args, **kwargs: Parameters.kwargs) -> Value:
        return await in_thread(lambda: method(self._blocking(), *args, **kwargs), may_cancel=may_cancel)

    call.__name__, call.__qualname__, call.__doc__ = method.__name__, f"AsyncRun.{method.__name__}", method.__doc__
    vars(call)["__signature__"] = inspect.signature(method)
    return call


def _on_this_loop(listener: Listener | None) -> Listener | None:
    """The thread waits for the listener, so a slow one slows the program down and no output piles up."""
    if listener is None:
        return None
    import asyncio
    import concurrent.futures

    loop = asyncio.get_running_loop()

    async def tell(text: str) -> None:
        if inspect.isawaitable(answer := listener(text)):
            await answer

    def from_thread(text: str) -> None:
        told = asyncio.run_coroutine_threadsafe(tell(text), loop)
        try:
            while not told.done():
                raise_if_cancelled()
                concurrent.futures.wait([told], timeout=0.05)
            told.result()
        finally:
            told.cancel()

    return from_thread


class AsyncRun(Guarding):
    """`Run` for asyncio. It starts with `async with`, with `await`, or at its first call.

    Cancelling a call ends its program. What changes the run itself, such as a commit or a kill, is finished first.
    """

    def __init__(
        self,
        *,
        url: str | None = None,
        token: str | None = None,
        binary: Path | None = None,
        **options: Unpack[Options],
    ) -> None:
        checked_options(options)
        self._open: Callable[[], Run] = lambda: Run(url=url, token=token, binary=binary, **options)
        self._opening = threading.Lock()
        self._run: Run | None = None

    @classmethod
    def attach(cls, id: str, *, url: str | None = None, token: str | None = None, binary: Path | None = None) -> Self:
        """Joins a run that any process started. Leaving the `async with` block leaves that run as it is."""
        run = cls()
        run._open = lambda: Run.attach(id, url=url, token=token, binary=binary)
        return run

    @staticmethod
    async def waiting(
        *, url: str | None = None, token: str | None = None, binary: Path | None = None
    ) -> dict[str, list[str]]:
        """As `Run.waiting`."""
        return await in_thread(lambda: Run.waiting(url=url, token=token, binary=binary))

    def _blocking(self) -> Run:
        with self._opening:
            if self._run is None:
                self._run = self._open()
            return self._run

    def _started(self) -> Run:
        if self._run is None:
            raise Error("the run has not started yet; await it, or enter it with `async with`")
        return self._run

    @property
    def id(self) -> str:
        return self._started().id

    @property
    def token(self) -> str | None:
        """From a server that has just started the run: a token that can only make this run's calls."""
        return self._started().token

    def __repr__(self) -> str:
        return f"<blastwall.AsyncRun {self._run.id if self._run else 'not started'}>"

    def __await__(self) -> Generator[Any, None, Self]:
        return self.__aenter__().__await__()

    async def __aenter__(self) -> Self:
        if self._run is None:
            try:
                await in_thread(self._blocking, may_cancel=False)
            except BaseException as error:
                await self.__aexit__(type(error), error, None)  # A cancelled start has made a run all the same.
                raise
        return self

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        if (run := self._run) is not None:
            await in_thread(lambda: run.__exit__(kind, error, traceback), may_cancel=False)

    async def exec(
        self,
        command: str | Sequence[str | os.PathLike[str]],
        *,
        language: Language | None = None,
        stdin: str | bytes | None = None,
        timeout: float | None = None,
        on_stdout: Listener | None = None,
        on_stderr: Listener | None = None,
    ) -> Result:
        """As `Run.exec`. The callbacks are called on this event loop, and may be coroutine functions."""
        out, err = _on_this_loop(on_stdout), _on_this_loop(on_stderr)
        return await in_thread(
            lambda: self._blocking().exec(
                command, language=language, stdin=stdin, timeout=timeout, on_stdout=out, on_stderr=err
            )
        )

    async def resume(self) -> Self:
        """As `Run.resume`."""
        run = type(self)()
        run._open = lambda: self._blocking().resume()
        return await run

    check = _awaitable(Run.check)
    log = _awaitable(Run.log)
    otlp = _awaitable(Run.otlp)
    diff = _awaitable(Run.diff)
    wrap = _awaitable(Run.wrap)
    is_trusted = _awaitable(Run.is_trusted)
    status = _awaitable(Run.status)
    usage = _awaitable(Run.usage)
    audit = _awaitable(Run.audit)
    proposals = _awaitable(Run.proposals)
    commit = _awaitable(Run.commit, may_cancel=False)
    rollback = _awaitable(Run.rollback, may_cancel=False)
    undo = _awaitable(Run.undo, may_cancel=False)
    redo = _awaitable(Run.redo, may_cancel=False)
    allow = _awaitable(Run.allow, may_cancel=False)
    approve = _awaitable(Run.approve, may_cancel=False)
    deny = _awaitable(Run.deny, may_cancel=False)
    kill = _awaitable(Run.kill, may_cancel=False)
    end = _awaitable(Run.end, may_cancel=False)
