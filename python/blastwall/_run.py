from __future__ import annotations

import logging
import os
from collections.abc import Callable, Mapping, Sequence
from types import TracebackType
from typing import TYPE_CHECKING, Any

from . import _requests as requests
from ._backend import Backend, connect
from ._errors import Error, KillRunAborted
from ._guard import Guarding
from ._options import Options, Path, checked_options, checked_word
from ._output import MAX_OUTPUT_BYTES, Capture
from ._records import (
    Call,
    Change,
    Decision,
    Diff,
    Event,
    Json,
    Language,
    Proposal,
    Provenance,
    Result,
    Status,
    Usage,
    Violation,
    read,
)

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

log = logging.getLogger("blastwall")


def _unless_killed(decision: Decision) -> Decision:
    if decision.rule == "run.killed":
        raise KillRunAborted(decision)
    return decision


def _checked_call(call: int | None) -> int | None:
    if call is not None and (type(call) is not int or call < 1):
        raise Error(f"call must be a call's number in log(), from 1, not {call!r}")
    return call


def _checked_flag(name: str, value: bool) -> bool:
    if not isinstance(value, bool):
        raise Error(f"{name} must be True or False, not {value!r}")
    return value


def _warn(notes: list[str]) -> None:
    for note in notes:
        log.warning("blastwall: %s", note)


class Run(Guarding):
    """One agent's work under one frozen policy. Threads may share it.

    It drives the blastwall program or, given `url` and `token`, a server. Leaving its `with` block ends the run, and
    commits its transaction, or after an exception rolls that back.
    """

    id: str
    token: str | None
    """From a server that has just started the run: a token that can only make this run's calls."""

    def __init__(
        self,
        *,
        url: str | None = None,
        token: str | None = None,
        binary: Path | None = None,
        **options: Unpack[Options],
    ) -> None:
        chosen = checked_options(options)
        backend = connect(url, token, binary)
        self._own(backend, backend.start(chosen))

    def _own(self, backend: Backend, started: Json) -> None:
        self._backend: Backend = backend
        self.id, self.token, self._is_ours_to_end = started["id"], started.get("token"), True
        _warn(started["notices"])

    @classmethod
    def attach(cls, id: str, *, url: str | None = None, token: str | None = None, binary: Path | None = None) -> Self:
        """Joins a run that any process started. Leaving the `with` block leaves that run as it is."""
        run = cls.__new__(cls)
        run.id, run.token, run._is_ours_to_end = checked_word("the run's id", id), None, False
        run._backend = connect(url, token, binary)
        run.status()
        return run

    @staticmethod
    def waiting(
        *, url: str | None = None, token: str | None = None, binary: Path | None = None
    ) -> dict[str, list[str]]:
        """The ids of the runs that wait for a person, each with what for: cap, commit, held_files, host or proposal."""
        backend = connect(url, token, binary)
        try:
            return {run["id"]: run["waits_for"] for run in backend.waiting()}
        finally:
            backend.close()

    def __repr__(self) -> str:
        return f"<blastwall.Run {self.id}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        try:
            if self._is_ours_to_end:
                self._finish(has_succeeded=kind is None)
        except Error as failure:
            if kind is None:
                raise
            # Raising would put an Exception in the place of a KillRunAborted or a KeyboardInterrupt.
            log.warning("blastwall: the run %s may still be open: %s", self.id, failure)
        finally:
            self._backend.close()

    def _finish(self, has_succeeded: bool) -> None:
        # Ending comes first: it stops other threads' calls, during which a transaction can't be settled.
        self.end()
        shown = self._backend.show(self.id)
        if not shown["policy"]["transaction"]:
            return
        if shown["status"] == "killed_sandbox":
            if has_succeeded:
                log.warning("blastwall: the run %s was killed, so its changes are only kept for diff()", self.id)
        elif has_succeeded:
            self.commit()
        else:
            self.rollback()

    def check(
        self,
        tool: str,
        args: Mapping[str, Any] | None = None,
        *,
        cost_usd: float = 0,
        provenance: Provenance | None = None,
    ) -> Decision:
        """Judges and counts a call that you will make yourself, so no wall stands behind this answer.

        A call that kills the run gets its decision. Every later one raises KillRunAborted.
        """
        call = requests.call(tool, args, cost_usd, provenance)
        return _unless_killed(read(Decision, self._backend.check(self.id, call)))

    def exec(
        self,
        command: str | Sequence[str | os.PathLike[str]],
        *,
        language: Language | None = None,
        stdin: str | bytes | None = None,
        timeout: float | None = None,
        on_stdout: Callable[[str], object] | None = None,
        on_stderr: Callable[[str], object] | None = None,
    ) -> Result:
        """Judges a program, and runs it behind the wall, in the workspace.

        A string is a bash command, or code in `language`; a list is a program and its arguments. A denial and a
        timeout are results. The callbacks get all output as it comes; the result keeps 16 MiB of each stream.
        A call that kills the run gets its result. Every later one, and one under way, raises KillRunAborted.
        """
        program = requests.program(command, language, stdin, timeout)
        stdout, stderr = Capture(on_stdout), Capture(on_stderr)
        ending = self._backend.exec(self.id, program, stdout.take, stderr.take)
        raw_stdout, raw_stderr = stdout.finish(), stderr.finish()
        return Result(
            outcome=ending["outcome"],
            exit_code=ending["exit_code"],
            decision=_unless_killed(read(Decision, ending["decision"])),
            notes=ending["notes"],
            stdout=raw_stdout.decode(errors="replace"),
            stderr=raw_stderr.decode(errors="replace"),
            raw_stdout=raw_stdout,
            raw_stderr=raw_stderr,
            truncated=max(stdout.size, stderr.size) > MAX_OUTPUT_BYTES,
        )

    def _blocking(self) -> Run:
        return self

    def log(self) -> list[Call | Event]:
        """The run's calls and what people did to it, the oldest first."""
        return [read(Event, row) if "event" in row else read(Call, row) for row in self._backend.log(self.id)]

    def otlp(self) -> Json:
        """The log as OpenTelemetry's JSON, which a collector takes at /v1/traces."""
        return self._backend.otlp(self.id)

    def diff(self, call: int | None = None) -> Diff:
        """One call's changes. Without a call, a transaction's pending ones, or else those of all calls that stand."""
        diff = self._backend.diff(self.id, _checked_call(call))
        return Diff([read(Change, change) for change in diff["changes"]], diff["patch"], diff["patch_truncated"])

    def commit(self) -> int:
        """Applies the pending changes to the workspace, and counts them. Raises Conflict, and then applies none."""
        return self._apply("commit")

    def rollback(self) -> None:
        """Discards the pending changes."""
        self._backend.act(self.id, "rollback")

    def undo(self, call: int | None = None, *, all: bool = False, force: bool = False) -> int:
        """Takes back a call, all, or by default the last commit or the last call that changed anything.

        It counts the changes, and works after the run has ended. Raises Conflict if someone else has changed those
        paths since, unless `force` replaces their versions too.
        """
        return self._apply(
            "undo", call=_checked_call(call), all=_checked_flag("all", all), force=_checked_flag("force", force)
        )

    def redo(self, *, force: bool = False) -> int:
        """Takes back the last undo of calls, and counts the changes. Raises Conflict."""
        return self._apply("redo", force=_checked_flag("force", force))

    def _apply(self, verb: str, **choice: int | None) -> int:
        applied = self._backend.apply(self.id, verb, choice)
        _warn(applied["notes"])
        return int(applied["changes"])

    def allow(self, *hosts: str) -> None:
        """Lets the run reach these hosts from now on. It is a person's to use, so never make a tool of it."""
        if not hosts:
            raise Error("name a host to allow")
        _warn(self._backend.allow(self.id, [checked_word("a host", host) for host in hosts]))

    def resume(self) -> Self:
        """After a kill or a spent cap: a new run with the same policy and grants, and fresh caps."""
        backend, run = self._backend.twin(), type(self).__new__(type(self))
        run._own(backend, backend.resume(self.id))
        return run

    def wrap(self, content: str, provenance: Provenance, source: str = "") -> str:
        """Tags a piece of a model's context with where it came from. The piece can't close or forge a tag."""
        return self._backend.wrap(
            self.id,
            requests.prose("content", content),
            checked_word("provenance", provenance),
            requests.word("source", requests.prose("source", source)),
        )

    def is_trusted(self, context: str, offset: int) -> bool:
        """Whether the text at `context[offset]` may ask for a tool call."""
        if not isinstance(offset, int) or offset < 0:
            raise Error(f"offset must be an index into the context, 0 or more, not {offset!r}")
        context = requests.prose("context", context)
        return self._backend.is_trusted(self.id, context, len(context[:offset].encode()))

    def status(self) -> Status:
        """Whether the run goes on, has ended or was killed."""
        status: Status = self._backend.show(self.id)["status"]
        return status

    def usage(self) -> Usage:
        """What the run has used of its caps, in all processes."""
        return read(Usage, self._backend.show(self.id)["usage"])

    def audit(self) -> list[Violation]:
        """What was denied, stopped or held in this run, the oldest first."""
        return [read(Violation, row) for row in self._backend.audit(self.id)]

    def proposals(self) -> list[Proposal]:
        """This run's calls that wait for a person."""
        return [read(Proposal, row) for row in self._backend.proposals(self.id)]

    def approve(self, proposal: str) -> None:
        """Lets the call with this proposal id proceed once, when it is repeated."""
        self._backend.answer(checked_word("the proposal's id", proposal), "approve")

    def deny(self, proposal: str) -> None:
        """Blocks the call with this proposal id."""
        self._backend.answer(checked_word("the proposal's id", proposal), "deny")

    def kill(self) -> None:
        """Ends the run's processes, and keeps its changes only for diff(). Later calls raise KillRunAborted."""
        self._backend.act(self.id, "kill")

    def end(self) -> None:
        """Ends the run's processes, and denies later calls. Pending changes wait, also past the `with` block."""
        try:
            self._backend.act(self.id, "end")
            self._is_ours_to_end = False
        finally:
            self._backend.close()
