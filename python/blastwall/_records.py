"""What blastwall answers. Fields have the names that they have in its JSON."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

Json = dict[str, Any]
Language = Literal["python", "javascript"]
Outcome = Literal["exited", "signalled", "not_started", "denied", "timed_out", "stopped", "not_committed"]
Provenance = Literal["system", "user", "memory", "tool_output", "file", "federation", "retrieved"]
Status = Literal["running", "completed", "killed_sandbox"]
Record = TypeVar("Record")


def read(kind: type[Record], fields: Mapping[str, Any]) -> Record:
    """Leaves out the fields that a later blastwall has added."""
    known = vars(kind)["__dataclass_fields__"]
    return kind(**{name: value for name, value in fields.items() if name in known})


@dataclass(frozen=True)
class Decision:
    """The gate's answer to a call. It is true if the call may proceed, and its `str` is a message for the model."""

    decision: Literal["allowed", "restricted", "blocked"]
    enforced: bool
    killrun_triggered: bool = False
    phase: str = ""
    violation_type: str = ""
    category: str = ""
    rule: str = ""
    detail: str = ""
    hint: str = ""
    error: str = ""
    irreversible: str = ""
    proposal: str | None = None
    rewrite: Json | None = None

    @property
    def allowed(self) -> bool:
        """The call may proceed. In shadow mode it may, whatever `decision` says."""
        return self.enforced is False

    def __bool__(self) -> bool:
        return self.allowed

    def __str__(self) -> str:
        if self.allowed:
            return "blastwall allowed this call"
        killed = "; the run is killed" if self.killrun_triggered else ""
        return f"blastwall denied this call: {self.detail}\nrule: {self.rule}{killed}\nhint: {self.hint}"


@dataclass(frozen=True)
class Result:
    """How a program ended. `exit_code` is as `blastwall exec` exits, and `outcome` says whose code it is."""

    outcome: Outcome
    exit_code: int
    decision: Decision
    notes: list[str]
    stdout: str
    stderr: str
    raw_stdout: bytes = field(repr=False)
    raw_stderr: bytes = field(repr=False)
    truncated: bool


@dataclass(frozen=True)
class Usage:
    """What a run has used of its caps."""

    tool_calls: int
    exec_seconds: float
    bytes_written: int
    cost_usd: float


@dataclass(frozen=True)
class Change:
    """One path that a call has changed, or a transaction would."""

    path: str
    change: Literal["added", "removed", "modified"]
    before: Json | None
    after: Json | None
    binary: bool
    lines_added: int
    lines_removed: int
    conflict: str | None


@dataclass(frozen=True)
class Diff:
    """Changes to files. `patch` is in git's format, and cut at 16 MiB."""

    changes: list[Change]
    patch: str
    patch_truncated: bool


@dataclass(frozen=True)
class Call:
    """A call in a run's log. Its texts are redacted."""

    call: int
    time: str
    tool: str
    summary: str
    decision: Literal["allowed", "restricted", "blocked"]
    enforced: bool
    rule: str | None
    detail: str | None
    proposal: str | None
    state: Literal["decided", "running", "ended", "interrupted"]
    exit_code: int | None
    stopped_by: str | None
    seconds: float | None
    changed: list[str]
    removed: list[str]
    unnamed_changes: int
    unkept: list[str]
    undone: bool
    hosts: list[str]
    refused_hosts: list[str]


@dataclass(frozen=True)
class Event:
    """What a person did to a run. `calls` are those of an undo or a redo."""

    event: Literal["commit", "rollback", "undo", "redo", "approval", "denial", "kill", "grant"]
    time: str
    summary: str
    calls: list[int]


@dataclass(frozen=True)
class Violation:
    """An audit row. `metadata_json` has its `rule`, `category` and `hint`."""

    id: str
    run_id: str
    tenant_id: str | None
    agent_id: str | None
    timestamp: str
    phase: str
    decision: str
    tool_name: str
    violation_type: str
    violation_detail: str
    args_hash: str
    enforced: bool
    killrun_triggered: bool
    metadata_json: Json


@dataclass(frozen=True)
class Proposal:
    """A call that waits for a person. Its `args` are redacted."""

    id: str
    run_id: str
    tool: str
    args: Any
    sandboxed: bool
    may_hide_code: bool
    rule: str
    detail: str
    created_at: str
    expires_at: str | None
