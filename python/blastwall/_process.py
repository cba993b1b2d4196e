"""Runs the program once, and leaves nothing of it however the caller is interrupted."""

from __future__ import annotations

import contextlib
import fcntl
import os
import select
import subprocess
import sys
import termios
import threading
import time
from collections.abc import Mapping

from ._output import Sink
from ._threads import raise_if_cancelled

SECONDS_BEFORE_KILL = 1
MILLIS_BETWEEN_LOOKS = 50
CHUNK = 65536


def reap(process: subprocess.Popen[bytes]) -> None:
    """For one that has been told to leave."""
    try:
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(SECONDS_BEFORE_KILL)
    finally:
        process.kill()
        process.wait()


def _discard_later_output(pipe: int) -> None:
    """A background process that holds the pipe would die of SIGPIPE at its next line of output."""

    def drain(copy: int) -> None:
        while os.read(copy, CHUNK):
            time.sleep(0.005)
        os.close(copy)

    state = select.poll()
    state.register(pipe, select.POLLHUP)
    if not state.poll(0):
        threading.Thread(target=drain, args=[os.dup(pipe)], name="blastwall", daemon=True).start()


def attend(
    process: subprocess.Popen[bytes], stdin: bytes, sinks: Mapping[int, Sink], last: int, timeout: float | None = None
) -> bool:
    """Feeds the process and reads its pipes until it has gone, and says whether it ran out of time.

    The pipe `last` closes when it goes. The others may stay open, for a background process can hold them.
    """
    assert process.stdin is not None
    deadline = time.monotonic() + (timeout or float("inf"))
    is_late = False
    unsent, feed = memoryview(stdin), process.stdin.fileno()
    os.set_blocking(feed, False)
    events = select.poll()
    events.register(feed, select.POLLOUT)
    for pipe in sinks:
        events.register(pipe, select.POLLIN)
    while process.poll() is None:
        raise_if_cancelled()
        if time.monotonic() > deadline:
            (process.kill if is_late else process.terminate)()
            is_late, deadline = True, time.monotonic() + SECONDS_BEFORE_KILL
        for pipe, _ in events.poll(MILLIS_BETWEEN_LOOKS):
            if pipe == feed:
                try:
                    unsent = unsent[os.write(feed, unsent[:CHUNK]) :]
                except BrokenPipeError:
                    unsent = unsent[:0]
                if not unsent:
                    events.unregister(feed)
                    process.stdin.close()
            elif data := os.read(pipe, CHUNK):
                sinks[pipe](data)
            else:
                events.unregister(pipe)
                if pipe == last:
                    process.wait()
    for pipe, sink in sinks.items():
        if waiting := int.from_bytes(fcntl.ioctl(pipe, termios.FIONREAD, bytes(4)), sys.byteorder):
            sink(os.read(pipe, waiting))
        if pipe != last:
            _discard_later_output(pipe)
    return is_late


def dismiss(process: subprocess.Popen[bytes]) -> None:
    process.terminate()
    for stream in (process.stdin, process.stdout, process.stderr):
        if stream is not None:
            stream.close()
    reap(process)
