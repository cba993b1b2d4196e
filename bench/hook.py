"""Prints the median milliseconds of an allowed hook call in a conversation that has begun, and of /bin/true.

usage: hook.py BLASTWALL TOOL INPUT_JSON
They take turns, and are started in the same way, with the event on standard input.
"""

import json
import os
import statistics
import sys
import tempfile

from spawning import milliseconds_of

TURNS = 1000


def main() -> None:
    blastwall, tool, tool_input = sys.argv[1:]
    event = {"session_id": "bench", "cwd": os.getcwd(), "tool_name": tool, "tool_input": json.loads(tool_input)}
    environment = dict(os.environb)
    with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as answers:

        def milliseconds(argv: list[str], fields: object) -> float:
            return milliseconds_of(argv, environment, fields, given, answers)

        hook = [blastwall, "hook", "claude"]
        turns = [(milliseconds(hook, event), milliseconds(["/bin/true"], event)) for _ in range(TURNS)]
        milliseconds(hook, {"session_id": "bench", "hook_event_name": "SessionEnd"})
        answers.seek(0)
        assert b"permissionDecision" not in answers.read()
    print(*(statistics.median(times) for times in zip(*turns, strict=True)))


if __name__ == "__main__":
    main()
