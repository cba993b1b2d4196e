from __future__ import annotations

from ._records import Decision


class Error(Exception):
    """blastwall failed or was misused. No call may proceed on one."""


class BadCall(Error):
    """The call's own content is at fault, so the adapters tell the model, which can do better."""


class Conflict(Error):
    """A commit or an undo met someone else's change, and changed nothing."""


class Denied(Error):
    """A guarded function was not called. The message is meant for the model, and the run goes on."""

    def __init__(self, decision: Decision) -> None:
        super().__init__(decision)
        self.decision = decision


class KillRunAborted(BaseException):
    """The run is killed, and the agent's loop must end.

    Like KeyboardInterrupt it is no Exception, so a framework that reports a tool's errors to the model lets it pass.
    """

    def __init__(self, decision: Decision) -> None:
        super().__init__(decision)
        self.decision = decision
