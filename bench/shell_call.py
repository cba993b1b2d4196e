"""Prints the median milliseconds of a shell call of Claude Code, from its hook to its end, and of a peer.

usage: shell_call.py BLASTWALL PEER...
The agent's part is played: it starts the hook, and then gives `/bin/true`, in its usual line, to the seam.
"""

import os
import shutil
import statistics
import sys
import tempfile

from spawning import milliseconds_of

TURNS = 300


def main(blastwall: str, *peer: str) -> None:
    event = {"session_id": "shell-bench", "cwd": os.getcwd()}
    with (
        tempfile.TemporaryDirectory(dir="/var/tmp") as folder,
        tempfile.TemporaryFile() as given,
        open(os.devnull, "wb") as answers,
    ):
        seam = f"{folder}/blastwall/shell"
        os.environ |= {"CLAUDE_CONFIG_DIR": folder, "CLAUDE_CODE_SESSION_ID": event["session_id"]}
        environment = dict(os.environb)

        def milliseconds(*argv: str, **fields: object) -> float:
            return milliseconds_of(argv, environment, event | fields, given, answers)

        def shell_call() -> float:
            hook = milliseconds(blastwall, "hook", "claude", tool_name="Bash", tool_input={"command": "/bin/true"})
            return hook + milliseconds(seam, f"true && eval /bin/true < /dev/null && pwd -P >| {folder}/claude-1-cwd")

        milliseconds(blastwall, "install", "claude")
        environment[b"CLAUDE_CODE_SHELL_PREFIX"] = os.fsencode(seam)
        program = shutil.which(peer[0]) or peer[0]
        turns = [(shell_call(), milliseconds(program, *peer[1:])) for _ in range(TURNS)]
        milliseconds(blastwall, "hook", "claude", hook_event_name="SessionEnd")
    print(*(statistics.median(times) for times in zip(*turns, strict=True)))


if __name__ == "__main__":
    main(*sys.argv[1:])
