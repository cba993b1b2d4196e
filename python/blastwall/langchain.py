"""For LangChain's agents: a sandboxed shell tool, and middleware that checks every other tool's calls."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ToolCallRequest
from langchain_core.messages import ToolMessage
from langchain_core.tools import BaseTool, StructuredTool
from langgraph.types import Command

from . import AsyncRun, Run, _tools
from ._threads import in_thread

__all__ = ["Middleware", "shell_tool"]

_Reply = ToolMessage | Command[Any]


class _ShellTool(StructuredTool):
    """Its calls are judged when they run, and must not be counted twice."""


class Middleware(AgentMiddleware):
    """Checks each call under its tool's name, or the one that `names` gives it. The model gets a denial as an error.

    Put it last, so that it sees a call as the other middleware has left it.
    """

    def __init__(self, run: Run | AsyncRun, names: Mapping[str, str] | None = None) -> None:
        super().__init__()
        self._run, self._names = run, dict(names or {})

    def _denial(self, request: ToolCallRequest) -> ToolMessage | None:
        if isinstance(request.tool, _ShellTool):
            return None
        call = request.tool_call
        objection = _tools.objection(self._run, self._names.get(call["name"], call["name"]), call["args"])
        if objection is None:
            return None
        return ToolMessage(objection, tool_call_id=call["id"], name=call["name"], status="error")

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], _Reply]) -> _Reply:
        denial = self._denial(request)
        return handler(request) if denial is None else denial

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[_Reply]]
    ) -> _Reply:
        denial = await in_thread(lambda: self._denial(request))
        return await handler(request) if denial is None else denial


def shell_tool(run: Run | AsyncRun, *, timeout: float | None = _tools.SHELL_TIMEOUT) -> BaseTool:
    """The tool `bash`, which judges a command and runs it behind the wall."""

    def bash(command: str) -> str:
        return _tools.shell(run, command, timeout)

    async def bash_async(command: str) -> str:
        return await in_thread(lambda: bash(command))

    return _ShellTool.from_function(bash, bash_async, description=_tools.SHELL_DESCRIPTION)
