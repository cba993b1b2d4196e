"""Judge an AI agent's tool calls, and run them in a sandbox, through the blastwall program or a server."""

from ._async_run import AsyncRun
from ._errors import Conflict, Denied, Error, KillRunAborted
from ._options import Options
from ._records import Call, Change, Decision, Diff, Event, Proposal, Provenance, Result, Usage, Violation
from ._run import Run

__all__ = [
    "AsyncRun",
    "Call",
    "Change",
    "Conflict",
    "Decision",
    "Denied",
    "Diff",
    "Error",
    "Event",
    "KillRunAborted",
    "Options",
    "Proposal",
    "Provenance",
    "Result",
    "Run",
    "Usage",
    "Violation",
]
