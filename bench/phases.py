"""Prints what a call costs in each phase of the specification, and exits with 1 if a median is over its budget.

usage: phases.py BLASTWALL CALLS.jsonl
Each figure holds the earlier phases too, and the pipe to `check --run`.
"""

import json
import os
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

TURNS = 300


class InstantJudge(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        verdict = json.dumps({"verdict": "proceed", "reason": "It is a measurement."})
        body = json.dumps({"choices": [{"message": {"content": verdict}}]}).encode()
        self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body))


@contextmanager
def started_run(blastwall: str, **settings: str) -> Iterator[str]:
    variables = {f"BLASTWALL_{name.upper()}": value for name, value in settings.items()}
    start = [blastwall, "run", "start", "--max-tool-calls", "1000000"]
    run = subprocess.check_output(start, env=os.environ | variables, text=True).strip()
    try:
        yield run
    finally:
        subprocess.run([blastwall, "run", "end", run], check=True)


def time_checks(blastwall: str, calls: list[str], **settings: str) -> list[float]:
    times = []
    # The judge is on loopback, and must be given nobody's key.
    without_keys = {name: value for name, value in os.environ.items() if not name.endswith("_API_KEY")}
    with started_run(blastwall, **settings) as run:
        check = [blastwall, "check", "--run", run]
        with subprocess.Popen(check, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=without_keys) as gate:
            assert gate.stdin and gate.stdout
            for call in calls:
                start = time.perf_counter()
                gate.stdin.write(call.encode() + b"\n")
                gate.stdin.flush()
                answer = gate.stdout.readline()
                times.append(time.perf_counter() - start)
                decision = json.loads(answer)
                assert decision["decision"] == "allowed" and not decision.get("rule"), decision
    return times


def time_program(argv: list[str]) -> float:
    start = time.perf_counter()
    assert os.waitpid(os.posix_spawn(argv[0], argv, os.environ), 0)[1] == 0
    return time.perf_counter() - start


def time_wall(blastwall: str) -> list[float]:
    with started_run(blastwall) as run:
        inside = [blastwall, "exec", "--run", run, "--", "/bin/true"]
        return [time_program(inside) - time_program(["/bin/true"]) for _ in range(TURNS)]


def time_judge(blastwall: str) -> list[float]:
    calls = [json.dumps({"tool": "bash", "args": {"command": f"git reset --hard HEAD~{n}"}}) for n in range(TURNS)]
    with HTTPServer(("127.0.0.1", 0), InstantJudge) as judge:
        threading.Thread(target=judge.serve_forever).start()
        try:
            url = f"http://127.0.0.1:{judge.server_port}/v1"
            return time_checks(blastwall, calls, judge_enabled="true", judge_provider="openai", judge_url=url)
        finally:
            judge.shutdown()


def main(blastwall: str, calls_file: str) -> int:
    reads = [json.dumps({"tool": "read_file", "args": {"path": f"src/../docs/{n}.md"}}) for n in range(TURNS)]
    phases = [
        ("A, policy and tool list", 1, time_checks(blastwall, reads, fs_enabled="false", tripwires_enabled="false")),
        ("B, and the path's scope", 2, time_checks(blastwall, reads, tripwires_enabled="false")),
        ("C, and tripwires, on commands", 3, time_checks(blastwall, Path(calls_file).read_text().splitlines())),
        ("D, and the wall of a live run", 5, time_wall(blastwall)),
        ("E, a judge that answers at once", 2000, time_judge(blastwall)),
    ]
    missed = False
    for name, budget, times in phases:
        median, worst = statistics.median(times) * 1000, statistics.quantiles(times, n=100)[-1] * 1000
        missed |= median > budget
        verdict = "MISSED" if median > budget else "ok"
        print(f"{'phase ' + name:44} {median:7.2f} ms   at most {budget:<3} {verdict:6} 99th percentile {worst:.2f} ms")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
