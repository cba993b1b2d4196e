"""Drives the blastwall program."""

from __future__ import annotations

import contextlib
import copy
import errno
import fcntl
import json
import os
import re
import socket
import subprocess
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any, cast

from ._binary import copies, find_binary, keep_copy
from ._checker import Checker
from ._errors import BadCall, Conflict, Error
from ._options import Path
from ._output import MAX_OUTPUT_BYTES, Capture, Sink
from ._process import attend, dismiss
from ._records import Json
from ._requests import Program

# The other options are given as variables, which can also turn a switch off.
FLAGS = {"allow_hosts": "--allow-host", "allow_urls": "--allow-url", "secrets": "--secret", "devices": "--device"} | {
    name: "--" + name.replace("_", "-")
    for name in (
        *("tier", "workspace", "policy", "tenant", "agent", "read", "write", "hide", "env", "resolve", "publish"),
        *("runtime", "image", "isolation", "max_tool_calls", "max_exec_seconds", "max_bytes_written"),
        *("max_cost_usd", "max_memory", "max_processes", "max_idle_seconds"),
    )
}
OUT_OF_TIME = 124
PIPES: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "bufsize": 0}


@dataclass(frozen=True)
class Reply:
    status: int
    output: bytes
    messages: list[str]

    def rows(self) -> list[Json]:
        try:
            return [json.loads(line) for line in self.output.splitlines()]
        except ValueError:
            raise Error(f"blastwall printed no JSON: {self.output[:200]!r}") from None


def _messages(stderr: bytes | bytearray) -> list[str]:
    return [line.removeprefix("blastwall: ") for line in stderr.decode(errors="replace").split("\n") if line]


def _text(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.9f}".rstrip("0").rstrip(".")
    return str(value).lower() if isinstance(value, bool) else str(value)


def _words_of(program: Program) -> list[str]:
    if program.language is not None:
        return ["--lang", program.language, "-"]
    if isinstance(program.command, list):
        return ["--", *program.command]
    # As a word of its own, the command `--` would end the options.
    return ["-c" + program.command] if program.command.startswith("-") else ["-c", program.command]


def _may_change(run: Json, path: str) -> bool:
    """The file, or a link on the way to it."""
    writable = tuple(os.path.join(root, "") for root in run["policy"]["write"])
    steps = (PurePath(path), *PurePath(path).parents)
    return any(os.path.join(os.path.realpath(step), "").startswith(writable) for step in steps)


class Local:
    def __init__(self, binary: Path | None) -> None:
        self._binary = find_binary(binary)
        self._checker = Checker()
        # The run must still be found after the caller has changed its folder or its variables.
        self._variables = dict(os.environ)
        if not (state := self._variables.get("BLASTWALL_STATE_DIR") or "/").startswith(("/", "~")):
            self._variables["BLASTWALL_STATE_DIR"] = os.path.abspath(state)

    def _spawn(self, words: list[str], **how: Any) -> subprocess.Popen[bytes]:
        how = {"cwd": "/", "env": self._variables} | how
        if (kept := copies.get(self._binary)) is not None:
            how |= {"executable": f"/proc/self/fd/{kept}", "pass_fds": [kept, *how.get("pass_fds", [])]}
        try:
            return cast("subprocess.Popen[bytes]", subprocess.Popen([self._binary, *words], **how))
        except OSError as error:
            if error.errno == errno.E2BIG:
                raise BadCall("the arguments are more than Linux takes; pass data as stdin") from error
            raise Error(f"can't start {self._binary}: {error.strerror}") from error

    def _command(
        self, *words: str, stdin: bytes = b"", statuses: Collection[int] = (0,), sink: Sink | None = None, **how: Any
    ) -> Reply:
        output, errors = bytearray(), bytearray()
        process = self._spawn(list(words), **PIPES, **how)
        try:
            assert process.stdout is not None and process.stderr is not None
            sinks = {process.stdout.fileno(): sink or output.extend, process.stderr.fileno(): errors.extend}
            attend(process, stdin, sinks, last=process.stdout.fileno())
        finally:
            dismiss(process)
        reply = Reply(process.returncode, bytes(output), _messages(errors))
        if reply.status not in statuses:
            raise Error("; ".join(reply.messages) or f"`{self._binary} {words[0]}` ended with {reply.status}")
        return reply

    def start(self, options: Mapping[str, Any]) -> Json:
        words, variables = [], dict(self._variables)
        for name, value in options.items():
            if name in FLAGS:
                words += [f"{FLAGS[name]}={_text(item)}" for item in (value if isinstance(value, list) else [value])]
            elif name == "shadow":
                variables["BLASTWALL_FORCE_ENFORCE"] = _text(not value)
            else:
                variables["BLASTWALL_" + name.upper()] = _text(value)
        return self._started(self._command("run", "start", *words, cwd=None, env=variables))

    def resume(self, run: str) -> Json:
        return self._started(self._command("run", "resume", run))

    def _started(self, reply: Reply) -> Json:
        if not re.fullmatch(rb"[0-9a-f-]{36}\n", reply.output):
            raise Error(f"{self._binary} is not blastwall: `run start` printed no id")
        run = reply.output.decode().strip()
        return {"id": run, "notices": reply.messages + self._exposures(run)}

    def _exposures(self, run: str) -> list[str]:
        """As in a project's own .venv."""
        shown = self.show(run)
        exposed = [path for path in (self._binary, __file__) if _may_change(shown, path)]
        remedy = "install blastwall outside the workspace"
        return [f"the sandbox can change {path}, which runs outside it; {remedy}" for path in exposed[:1]]

    def show(self, run: str) -> Json:
        shown = self._command("run", "show", "--json", run).rows()[0]
        if _may_change(shown, self._binary):
            keep_copy(self._binary)
        return shown

    def check(self, run: str, call: bytes) -> Json:
        def spawn(line: socket.socket, errors: socket.socket) -> subprocess.Popen[bytes]:
            # In a session of its own, it outlives a Ctrl-C that the caller handles.
            words = ["check", "--run", run]
            return self._spawn(words, stdin=line, stdout=line, stderr=errors, start_new_session=True)

        return self._checker.ask(call, spawn)

    def exec(self, run: str, program: Program, stdout: Sink, stderr: Sink) -> Json:
        ending, last_words = bytearray(), bytearray()

        def on_stderr(data: bytes) -> None:
            last_words[:] = (last_words + data)[-4096:]
            stderr(data)

        with contextlib.ExitStack() as cleanup:
            results, low = os.pipe()
            cleanup.callback(os.close, results)
            with open(low, "wb", 0), open(fcntl.fcntl(low, fcntl.F_DUPFD_CLOEXEC, 3), "wb", 0) as theirs:
                words = ["exec", "--run", run, "--result-fd", str(theirs.fileno()), *_words_of(program)]
                process = self._spawn(words, pass_fds=[theirs.fileno()], **PIPES)
                cleanup.callback(dismiss, process)
            assert process.stdout is not None and process.stderr is not None
            sinks = {process.stdout.fileno(): stdout, process.stderr.fileno(): on_stderr, results: ending.extend}
            stdin = str(program.command).encode() if program.language else program.stdin
            is_late = attend(process, stdin, sinks, last=results, timeout=program.timeout)

        if ending.endswith(b"\n"):
            result: Json = json.loads(ending)
        elif is_late:
            result = {"decision": {"decision": "allowed", "enforced": False}, "notes": []}
        else:
            cause = _messages(last_words)[-1:] if process.returncode > 0 else []
            raise Error("".join(cause) or f"`blastwall exec` ended with {process.returncode}, and gave no result")
        if is_late and not result["decision"]["enforced"]:
            result |= {"outcome": "timed_out", "exit_code": OUT_OF_TIME}
        return result

    def act(self, run: str, verb: str) -> None:
        self._command(*([verb] if verb == "rollback" else ["run", verb]), run)

    def apply(self, run: str, verb: str, choice: Json) -> Json:
        words = [f"--{name}" if value is True else f"--{name}={value}" for name, value in choice.items() if value]
        reply = self._command(verb, "--json", *words, run, statuses=(0, 1))
        done = reply.rows()
        if reply.status == 1 or not done:
            kind = Conflict if done and "conflicts" in done[0] else Error
            raise kind("; ".join(reply.messages) or f"`blastwall {verb}` didn't say what it did")
        return done[0]

    def log(self, run: str) -> list[Json]:
        return self._command("log", "--json", run).rows()

    def otlp(self, run: str) -> Json:
        return self._command("log", "--otlp", run).rows()[0]

    def allow(self, run: str, hosts: list[str]) -> list[str]:
        return self._command("allow", "--run", run, *(f"--allow-host={host}" for host in hosts)).messages

    def waiting(self) -> list[Json]:
        return self._command("run", "list", "--waiting", "--json").rows()

    def diff(self, run: str, call: int | None) -> Json:
        words = [run, *([f"--call={call}"] if call else [])]
        changes, patch = self._command("diff", "--json", *words).rows(), Capture()
        self._command("diff", *words, sink=patch.take)
        text = patch.finish().decode(errors="replace")
        return {"changes": changes, "patch": text, "patch_truncated": patch.size > MAX_OUTPUT_BYTES}

    def wrap(self, run: str, content: str, provenance: str, source: str) -> str:
        words = ["--run", run, f"--type={provenance}", *([f"--source={source}"] if source else [])]
        text = self._command("provenance", "wrap", *words, stdin=content.encode()).output.decode()
        return content if text == content else text.removesuffix("\n")

    def is_trusted(self, run: str, context: str, byte_offset: int) -> bool:
        words = ["provenance", "trusted", "--run", run, f"--offset={byte_offset}"]
        return self._command(*words, stdin=context.encode(), statuses=(0, 1)).status == 0

    def audit(self, run: str) -> list[Json]:
        return self._command("audit", "--json", "--run", run).rows()

    def proposals(self, run: str) -> list[Json]:
        return self._command("proposal", "list", "--json", "--run", run).rows()

    def answer(self, proposal: str, verb: str) -> None:
        self._command("proposal", verb, proposal)

    def twin(self) -> Local:
        twin = copy.copy(self)
        twin._checker = Checker()
        return twin

    def close(self) -> None:
        self._checker.close()
