"""What the adapters share. Each function blocks, and raises KillRunAborted or an Error that the model can't mend."""

from __future__ import annotations

from typing import Any

from ._errors import BadCall
from ._guard import Guarding, unless_it_kills
from ._records import Result

SHELL_DESCRIPTION = "Run a bash command in the workspace, inside a sandbox. Gives its exit code and its output."
SHELL_TIMEOUT = 600
MOST_CHARACTERS = 20_000


def objection(run: Guarding, tool: str, args: Any) -> str | None:
    """What to tell the model in place of making the call."""
    try:
        decision = unless_it_kills(run._blocking().check(tool, args))
    except BadCall as error:
        return f"blastwall denied this call: {error}"
    return None if decision.allowed else str(decision)


def remarks(result: Result) -> str:
    """What blastwall has to say, beside the program's own output."""
    lines = [f"blastwall: {note}" for note in result.notes]
    if not result.decision.allowed:
        lines.append(str(result.decision))
    elif result.outcome == "timed_out":
        lines.append("blastwall: the command ran out of time, and was ended")
    return "\n".join(lines)


def _shortened(text: str) -> str:
    if len(text) <= MOST_CHARACTERS:
        return text
    half = MOST_CHARACTERS // 2
    return f"{text[:half]}\n[{len(text) - MOST_CHARACTERS} characters left out]\n{text[-half:]}"


def shell(run: Guarding, command: str, timeout: float | None) -> str:
    try:
        result = run._blocking().exec(command, timeout=timeout)
    except BadCall as error:
        return f"blastwall denied this call: {error}"
    unless_it_kills(result.decision)
    stderr = result.stderr and f"stderr:\n{_shortened(result.stderr)}"
    parts = [f"exit code: {result.exit_code}", _shortened(result.stdout), stderr, remarks(result)]
    return "\n".join(part for part in parts if part)
