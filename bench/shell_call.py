"""Prints the median milliseconds of a shell call of Claude Code, from its hook to its end, and of a peer.

usage: shell_call.py BLASTWALL PEER...
The agent's part is played: it starts the hook, and then gives `/bin/true`, in its usual line, to the seam.
"""

import json
import os
import shutil
import statistics
import sys
import tempfile
import time

TURNS = 300


def main(blastwall: str, *peer: str) -> None:
    event = {"session_id": "shell-bench", "cwd": os.getcwd()}
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder, tempfile.TemporaryFile() as given:
        seam = f"{folder}/blastwall/shell"
        environment = os.environ | {"CLAUDE_CONFIG_DIR": folder, "CLAUDE_CODE_SESSION_ID": event["session_id"]}

        def milliseconds(*argv: str, **fields: object) -> float:
            given.truncate(os.pwrite(given.fileno(), json.dumps(event | fields).encode(), 0))
            os.lseek(given.fileno(), 0, os.SEEK_SET)
            streams = [(os.POSIX_SPAWN_DUP2, given.fileno(), 0), (os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
            start = time.perf_counter()
            _, status = os.waitpid(os.posix_spawn(argv[0], argv, environment, file_actions=streams), 0)
            assert status == 0, argv
            return (time.perf_counter() - start) * 1000

        def shell_call() -> float:
            hook = milliseconds(blastwall, "hook", "claude", tool_name="Bash", tool_input={"command": "/bin/true"})
            return hook + milliseconds(seam, f"true && eval /bin/true < /dev/null && pwd -P >| {folder}/claude-1-cwd")

        milliseconds(blastwall, "install", "claude")
        environment["CLAUDE_CODE_SHELL_PREFIX"] = seam
        program = shutil.which(peer[0]) or peer[0]
        turns = [(shell_call(), milliseconds(program, *peer[1:])) for _ in range(TURNS)]
        milliseconds(blastwall, "hook", "claude", hook_event_name="SessionEnd")
    print(*(statistics.median(times) for times in zip(*turns, strict=True)))


if __name__ == "__main__":
    main(*sys.argv[1:])
