"""Measures what twenty idle runs cost, each with a background process. Exits with 1 if a target is missed.

usage: idle.py BLASTWALL
"""

import contextlib
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

RUNS = 20
SECONDS_TO_SETTLE = 3
SECONDS = 10
MOST_PERCENT = 1


def nanoseconds_used(program: str) -> int:
    """By every thread of every process of that program."""
    used = 0
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            # The proxy and init are closed to an ordinary user, but their names are not.
            if (process / "comm").read_text().startswith(program):
                used += sum(int(file.read_text().split()[0]) for file in process.glob("task/*/schedstat"))
    return used


def measure(blastwall: str, level: str) -> bool:
    def call(*words: str) -> str:
        return subprocess.run([blastwall, *words], check=True, text=True, stdout=subprocess.PIPE).stdout.strip()

    runs = [call("run", "start", "--isolation", level) for _ in range(RUNS)]
    try:
        for run in runs:
            call("exec", "--run", run, "-c", "sleep 600 >/dev/null 2>&1 &")
        time.sleep(SECONDS_TO_SETTLE)
        before = nanoseconds_used("blastwall-")
        time.sleep(SECONDS)
        percent = 100 * (nanoseconds_used("blastwall-") - before) / 1e9 / SECONDS
    finally:
        for run in runs:
            call("run", "end", run)
    name, verdict = f"{RUNS} idle runs, {level}, of one core", "ok" if percent <= MOST_PERCENT else "MISSED"
    print(f"{name:44} {percent:7.2f} %    at most {MOST_PERCENT:<3} {verdict}", flush=True)
    return percent <= MOST_PERCENT


def main(blastwall: str) -> int:
    blastwall = os.path.realpath(blastwall)
    with tempfile.TemporaryDirectory(dir="/var/tmp") as root:
        os.environ["BLASTWALL_STATE_DIR"] = f"{root}/state"
        os.mkdir(f"{root}/ws")
        os.chdir(f"{root}/ws")
        return 0 if all([measure(blastwall, level) for level in ("full", "landlock")]) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
