"""For the OpenAI Agents SDK: a sandboxed shell tool, and a guardrail for tools of your own."""

from __future__ import annotations

import json
from typing import Any

from agents import (
    FunctionTool,
    RunContextWrapper,
    ToolGuardrailFunctionOutput,
    ToolInputGuardrail,
    ToolInputGuardrailData,
    default_tool_error_function,
    function_tool,
)

from . import AsyncRun, Error, Run, _tools
from ._threads import in_thread

__all__ = ["guardrail", "shell_tool"]


def guardrail(run: Run | AsyncRun, tool: str | None = None) -> ToolInputGuardrail[Any]:
    """Checks each call under the tool's name, or under `tool`. The model gets a denial as the tool's output."""

    async def check(data: ToolInputGuardrailData) -> ToolGuardrailFunctionOutput:
        try:
            args = json.loads(data.context.tool_arguments or "{}")
        except (ValueError, RecursionError) as error:
            return ToolGuardrailFunctionOutput.reject_content(f"The arguments are not JSON: {error}")
        objection = await in_thread(lambda: _tools.objection(run, tool or data.context.tool_name, args))
        if objection is None:
            return ToolGuardrailFunctionOutput.allow()
        return ToolGuardrailFunctionOutput.reject_content(objection)

    return ToolInputGuardrail(check, name="blastwall")


def shell_tool(run: Run | AsyncRun, *, timeout: float | None = _tools.SHELL_TIMEOUT) -> FunctionTool:
    """The tool `bash`, which judges a command and runs it behind the wall. It needs no guardrail."""

    async def bash(command: str) -> str:
        return await in_thread(lambda: _tools.shell(run, command, timeout))

    def on_failure(context: RunContextWrapper[Any], error: Exception) -> str:
        if isinstance(error, Error):
            raise error
        return default_tool_error_function(context, error)

    return function_tool(bash, description_override=_tools.SHELL_DESCRIPTION, failure_error_function=on_failure)
