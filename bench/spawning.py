"""Times a program from its start to its end, with nothing in between."""

import json
import os
import time
from collections.abc import Mapping, Sequence
from typing import IO


def milliseconds_of(
    argv: Sequence[str], environment: Mapping[bytes, bytes], event: object, given: IO[bytes], answers: IO[bytes]
) -> float:
    """The program reads the event from `given`, and prints to `answers`."""
    given.truncate(os.pwrite(given.fileno(), json.dumps(event).encode(), 0))
    os.lseek(given.fileno(), 0, os.SEEK_SET)
    streams = [(os.POSIX_SPAWN_DUP2, given.fileno(), 0), (os.POSIX_SPAWN_DUP2, answers.fileno(), 1)]
    start = time.perf_counter()
    _, status = os.waitpid(os.posix_spawn(argv[0], list(argv), environment, file_actions=streams), 0)
    assert status == 0, argv
    return (time.perf_counter() - start) * 1000
