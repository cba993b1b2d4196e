"""The one `blastwall check --run ID` process that answers a run's checks."""

from __future__ import annotations

import contextlib
import json
import os
import select
import socket
import subprocess
import threading
import weakref
from collections.abc import Callable

from ._errors import Error
from ._process import CHUNK, MILLIS_BETWEEN_LOOKS, reap
from ._records import Json
from ._threads import cancellable, raise_if_cancelled

Spawn = Callable[[socket.socket, socket.socket], "subprocess.Popen[bytes]"]


def _end(process: subprocess.Popen[bytes], connection: socket.socket, errors: socket.socket, parent: int) -> None:
    if os.getpid() == parent:
        with contextlib.suppress(OSError):
            connection.shutdown(socket.SHUT_RDWR)
        reap(process)
    connection.close()
    errors.close()


class _Line:
    """A process, and the socket that is its input and output. It leaves when that closes, so also if Python is killed."""

    def __init__(self, spawn: Spawn) -> None:
        self.connection, theirs = socket.socketpair()
        self.connection.settimeout(None)
        self._errors, their_errors = socket.socketpair()
        self._errors.setblocking(False)
        with theirs, their_errors:
            try:
                process = spawn(theirs, their_errors)
            except BaseException:
                self.connection.close()
                self._errors.close()
                raise
        self.end = weakref.finalize(self, _end, process, self.connection, self._errors, os.getpid())
        self._events = select.poll()
        self._events.register(self.connection, select.POLLIN)

    def is_idle(self) -> bool:
        return not self._events.poll(0)

    def ask(self, call: bytes) -> Json:
        reply = bytearray()
        with cancellable(self.connection), contextlib.suppress(ConnectionError):
            self.connection.sendall(call + b"\n", socket.MSG_NOSIGNAL)
            while not reply.endswith(b"\n") and (data := self.connection.recv(CHUNK)):
                reply += data
        try:
            decision: Json = json.loads(reply)
        except ValueError:
            with contextlib.suppress(OSError):
                reply += self._errors.recv(CHUNK)
            cause = reply.decode(errors="replace").strip() or "its process has gone"
            raise Error(f"`blastwall check` gave no decision: {cause}") from None
        return decision


class Checker:
    """Calls take turns. One that is interrupted takes its process with it, so no later call can get its reply."""

    def __init__(self) -> None:
        self._is_closed = False
        self._start_afresh()

    def _start_afresh(self) -> None:
        self._pid, self._turn = os.getpid(), threading.RLock()
        self._line: _Line | None = None

    def ask(self, call: bytes, spawn: Spawn) -> Json:
        if self._pid != os.getpid():  # After a fork, the process and the lock are the parent's.
            self._start_afresh()
        try:
            while not self._turn.acquire(timeout=MILLIS_BETWEEN_LOOKS / 1000):
                raise_if_cancelled()
            return self._ask_in_turn(call, spawn)
        finally:
            # Ctrl-C can come just after the lock is taken, so only the lock knows whether this thread has it.
            try:
                self._turn.release()
            except RuntimeError:
                pass
            if self._is_closed:
                self.close()

    def _ask_in_turn(self, call: bytes, spawn: Spawn) -> Json:
        raise_if_cancelled()
        line, self._line = self._line, None
        try:
            if line is None or not line.is_idle():
                line = _Line(spawn)
            decision = line.ask(call)
        except BaseException:
            if line is not None:
                line.end()
            raise
        self._line = line
        return decision

    def close(self) -> None:
        """A call under way closes its own line."""
        self._is_closed = True
        if self._turn.acquire(blocking=False):
            line, self._line = self._line, None
            self._turn.release()
            if line is not None:
                line.end()
