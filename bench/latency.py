"""Prints the 99th percentile, in milliseconds, of the time from sending a call to reading its decision.

usage: latency.py BLASTWALL CALLS.jsonl
"""

import statistics
import subprocess
import sys
import time
from pathlib import Path


def main() -> None:
    times: list[float] = []
    with subprocess.Popen([sys.argv[1], "check"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as gate:
        assert gate.stdin and gate.stdout
        for call in Path(sys.argv[2]).read_bytes().splitlines():
            start = time.perf_counter()
            gate.stdin.write(call + b"\n")
            gate.stdin.flush()
            gate.stdout.readline()
            times.append(time.perf_counter() - start)
    print(statistics.quantiles(times, n=100)[-1] * 1000)


if __name__ == "__main__":
    main()
