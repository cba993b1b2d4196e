"""Times calls in the state folders ROOT/old and ROOT/empty, which take turns, and counts their system calls.

usage: scale_calls.py BLASTWALL ROOT     (bench/scale makes ROOT, and starts a server for each folder)
It exits with 1 if a median is past the target. The means include what only one call in hundreds does.
"""

import http.client
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

TARGET = 1.1
STATES = ("old", "empty")
CALLS = {  # Its words, its exit status, and how often it is timed.
    "exec -- /bin/true": ("exec -- /bin/true", 0, 800),
    "exec --run": ("exec --run RUN -- /bin/true", 0, 400),
    "check --run": ("check --run RUN ../allowed", 0, 400),
    "a denied call": ("check --run RUN ../denied", 1, 400),
    "a hook call": ("hook claude", 0, 400),
    "run start": ("run start", 0, 150),
}


def compare(name: str, turns: int, call: Callable[[str], float], note: Callable[[], str] = str) -> bool:
    """Whether the target holds. `call` takes a state's name, and returns milliseconds."""
    times: dict[str, list[float]] = {state: [] for state in STATES}
    for turn in range(turns + 1):
        for state in sorted(STATES, reverse=turn % 2 == 0):
            times[state].append(call(state))
    old, empty = (statistics.median(times[state][1:]) for state in STATES)
    means = statistics.mean(times["old"][1:]) / statistics.mean(times["empty"][1:])
    holds = old / empty <= TARGET
    print(
        f"{name + ', old state to empty':44} {old / empty:7.2f} x    at most {TARGET} {'ok' if holds else 'MISSED':6} "
        f"{old:.2f} ms against {empty:.2f} ms; means {means:.2f} x{note()}",
        flush=True,
    )
    return holds


def compare_servers(root: Path) -> bool:
    servers = {state: http.client.HTTPConnection((root / f"{state}.address").read_text().strip()) for state in STATES}
    headers = {"Authorization": f"Bearer {os.environ['BLASTWALL_API_TOKEN']}", "Content-Type": "application/json"}

    def check(file: str, state: str) -> float:
        path, body = f"/v1/runs/{(root / f'{state}.run').read_text().strip()}/check", (root / file).read_bytes()
        start = time.perf_counter()
        servers[state].request("POST", path, body, headers)
        answer = servers[state].getresponse().read()
        took = time.perf_counter() - start
        if json.loads(answer)["enforced"] != (file == "denied"):
            raise ValueError(answer)
        return took * 1000

    return all([compare(f"service, {file} check", 1000, partial(check, file)) for file in ("allowed", "denied")])


def main() -> int:
    blastwall, root = sys.argv[1], Path(sys.argv[2])

    def call(state: str, words: str, status: int, *tracer: str) -> float:
        argv = [*tracer, blastwall, *words.replace("RUN", (root / f"{state}.run").read_text().strip()).split()]
        environment = os.environ | {"BLASTWALL_STATE_DIR": str(root / state)}
        output = root / f"{state}.started" if words == "run start" else os.devnull
        with open(root / "event") as event, open(output, "a") as said:
            streams = [(os.POSIX_SPAWN_DUP2, event.fileno(), 0), (os.POSIX_SPAWN_DUP2, said.fileno(), 1)]
            start = time.perf_counter()
            ending = os.waitpid(os.posix_spawnp(argv[0], argv, environment, file_actions=streams), 0)[1]
            took = time.perf_counter() - start
        if os.waitstatus_to_exitcode(ending) != status:
            raise subprocess.CalledProcessError(ending, argv)
        return took * 1000

    def count_system_calls(state: str, words: str, status: int) -> int:
        call(state, words, status, "strace", "-o", str(root / "trace"))
        return len((root / "trace").read_text().splitlines())

    def system_calls(words: str, status: int) -> str:
        old, empty = (min(count_system_calls(state, words, status) for _ in range(3)) for state in STATES)
        return f"; {old} system calls against {empty}"

    holds = compare_servers(root)
    for name, (words, status, turns) in CALLS.items():
        holds &= compare(name, turns, partial(call, words=words, status=status), partial(system_calls, words, status))
    return int(not holds)


if __name__ == "__main__":
    sys.exit(main())
