"""The decorator that puts the gate before a tool function."""

from __future__ import annotations

import functools
import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping
from typing import TYPE_CHECKING, Any, TypeVar, cast, overload

from ._errors import Denied, Error, KillRunAborted
from ._records import Decision, Json
from ._requests import is_json
from ._threads import in_thread

if TYPE_CHECKING:
    from ._run import Run

Function = TypeVar("Function", bound=Callable[..., Any])


def unless_it_kills(decision: Decision) -> Decision:
    """Spares the model one more turn in a run that is over."""
    if decision.killrun_triggered:
        raise KillRunAborted(decision)
    return decision


def _named_arguments(
    signature: inspect.Signature, ignore: Collection[str], args: tuple[Any, ...], kwargs: Mapping[str, Any]
) -> Json:
    given = signature.bind(*args, **kwargs).arguments
    named: Json = {}
    for position, (name, parameter) in enumerate(signature.parameters.items()):
        if name in ignore or (position == 0 and name in ("self", "cls")):
            continue
        if name not in given:
            # A default that isn't JSON is the programmer's marker, not the model's choice.
            if parameter.default is not parameter.empty and is_json(parameter.default):
                named[name] = parameter.default
        elif parameter.kind is parameter.VAR_KEYWORD and named.keys().isdisjoint(given[name]):
            named.update(given[name])
        else:
            named[name] = given[name]
    return named


class Guarding(ABC):
    @abstractmethod
    def _blocking(self) -> Run:
        """The run, with methods that block."""

    @overload
    def guard(self, tool: Function, /, *, ignore: Collection[str] = ()) -> Function: ...
    @overload
    def guard(self, tool: str | None = None, *, ignore: Collection[str] = ()) -> Callable[[Function], Function]: ...
    def guard(self, tool: Function | str | None = None, *, ignore: Collection[str] = ()) -> Any:
        """Checks each call of a function, sync or async, before it is made: `@run.guard` or `@run.guard("bash")`.

        The call has the function's name, or the one given, and its arguments by name, but for `self` and those in
        `ignore`. A denied call raises Denied, or KillRunAborted if the run is killed; the function doesn't run.
        """
        if tool is None or isinstance(tool, str):
            return lambda function: self._guarded(function, tool, ignore)
        return self._guarded(tool, None, ignore)

    def _guarded(self, function: Function, tool: str | None, ignore: Collection[str]) -> Function:
        if not callable(function):
            raise Error(f"guard takes a function, not a {type(function).__name__}; put it below other decorators")
        name = tool or getattr(function, "__name__", None)
        if not name:
            raise Error(f'{function!r} has no name; give the tool one, as in guard("bash")')
        signature = inspect.signature(function)
        ignored = {ignore} if isinstance(ignore, str) else set(ignore)
        if unknown := ignored - signature.parameters.keys():
            raise Error(f"ignore names {min(unknown)!r}, which is no parameter of {name}")

        def admit(args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> None:
            decision = self._blocking().check(name, _named_arguments(signature, ignored, args, kwargs))
            if not unless_it_kills(decision).allowed:
                raise Denied(decision)

        def guarded(*args: Any, **kwargs: Any) -> Any:
            admit(args, kwargs)
            return function(*args, **kwargs)

        async def guarded_async(*args: Any, **kwargs: Any) -> Any:
            await in_thread(lambda: admit(args, kwargs))
            return await function(*args, **kwargs)

        wrapper = guarded_async if inspect.iscoroutinefunction(function) else guarded
        return cast(Function, functools.wraps(function)(wrapper))
