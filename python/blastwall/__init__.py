"""Judge an AI agent's tool calls, and run them in a sandbox, through the blastwall program or a server."""

from ._async_run import AsyncRun
from ._errors import Conflict, Denied, Error, KillRunAborted
from ._options import Options
from ._records import Change, Decision, Diff, Proposal, Provenance, Result, Usage, Violation
from ._run import Run

__all__ = [
    "AsyncRun",
    "Change",
    "Conflict",
    "Decision",
    "Denied",
    "Diff",
    "Error",
    "KillRunAborted",
    "Options",
    "Proposal",
    "Provenance",
    "Result",
    "Run",
    "Usage",
    "Violation",
]
