"""Times a run's timeline and diffs, small and large, through each interface. It exits with 1 if a target is missed.

usage: timeline.py BLASTWALL
The peer of a timeline is `git log` of as many commits, and the peer of a diff is `git diff` of the same change.
"""

import json
import os
import re
import secrets
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable
from functools import partial
from pathlib import Path

BLASTWALL = str(Path(sys.argv[1]).resolve())
PACKAGE = Path(__file__).resolve().parents[1] / "python"
TOKEN = secrets.token_hex(32)
ROUNDS = 7
# Calls, and the files that the run makes and then edits.
SIZES = {"small": (50, 1), "large": (9_990, 10_000)}
NEW_FILES = "seq {} | awk '{{ f = \"f\" $1; for (n = 0; n < 40; ++n) print $1, n >f; close(f) }}'"
EDIT = "find . -maxdepth 1 -name 'f*' -exec sed -i '20s/$/ edited/' {} +"
Job = Callable[[], object]


def output(*words: str, given: str = "") -> str:
    return subprocess.run(words, input=given.encode(), check=True, stdout=subprocess.PIPE).stdout.decode().strip()


def compare(name: str, ours: Job, theirs: Job, target: float | None = None) -> bool:
    """They take turns, so that a noisy moment falls on both."""
    times: tuple[list[float], list[float]] = [], []
    for _ in range(ROUNDS):
        for job, taken in zip((ours, theirs), times, strict=True):
            start = time.perf_counter()
            job()
            taken.append((time.perf_counter() - start) * 1000)
    own, peer = map(statistics.median, times)
    is_met = target is None or own / peer <= target
    verdict = "" if target is None else f"at most {target} {'ok' if is_met else 'MISSED'}"
    print(f"{name:<52} {own / peer:6.2f} x  {verdict:<18} {own:.1f} ms against {peer:.1f} ms", flush=True)
    return is_met


def fill(run: str, calls: int, files: int) -> None:
    """Call 2 is the edit, which git has unstaged. The last call changes one file."""
    output("git", "init", "-q", "--initial-branch", "main")
    commit = "commit refs/heads/main\ncommitter A <a@a.example> 0 +0000\ndata 9\nmake test\n"
    output("git", "fast-import", "--quiet", given=commit * calls)
    output(BLASTWALL, "exec", "--run", run, "-c", NEW_FILES.format(files))
    output("git", "add", ".")
    output(BLASTWALL, "exec", "--run", run, "-c", EDIT)
    call = json.dumps({"tool": "bash", "args": {"command": "make test"}}) + "\n"
    output(BLASTWALL, "check", "--run", run, given=call * (calls - 3))
    output(BLASTWALL, "exec", "--run", run, "-c", "echo last >last")


def measure(size: str, run: str, url: str) -> bool:
    from blastwall import Run  # type: ignore[import-not-found]

    calls, files = SIZES[size]
    fill(run, calls, files)
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    opener.addheaders = [("Authorization", f"Bearer {TOKEN}")]

    def get(*paths: str) -> list[bytes]:
        return [opener.open(f"{url}/v1/{path}").read() for path in paths]

    local, remote = Run.attach(run, binary=BLASTWALL), Run.attach(run, url=url, token=TOKEN)
    assert len(local.log()) == len(remote.log()) == calls and len(remote.diff(2).changes) == files
    at = f"runs/{run}"
    page = [at, f"{at}/summary", f"{at}/log?order=newest&limit=50&max_paths=6", f"proposals?run={run}&status=pending"]
    page.append(f"audit?run={run}&rule=path.held&order=newest&limit=50")
    log, diff = partial(output, "git", "log"), partial(output, "git", "diff")
    rows: list[tuple[str, Job, Job, float | None]] = [
        ("a refresh of its page, to git log -50", partial(get, *page), partial(log, "-50"), 5),
        ("a search in its page, to git log", partial(get, f"{at}/log?text=absent"), log, 1),
        ("log --json, to git log", partial(output, BLASTWALL, "log", run, "--json"), log, 3),
        ("log() in Python, likewise", local.log, log, None),
        ("the same through /v1", remote.log, log, None),
        ("OpenTelemetry's JSON through /v1, likewise", partial(get, f"{at}/otlp"), log, None),
        ("diff --call, to git diff", partial(output, BLASTWALL, "diff", run, "--call", "2"), diff, 3),
        ("the same through /v1", partial(get, f"{at}/diff?call=2"), diff, 3),
        ("diff() in Python, likewise", partial(local.diff, 2), diff, None),
        ("a one-file diff through /v1, to git's", partial(get, f"{at}/diff?call={calls}"), partial(diff, "f1"), 3),
    ]
    print(f"A {size} run: {calls:,} calls, of which one edits {files:,} files")
    return all([compare(*row) for row in rows])


def main() -> int:
    sys.path.insert(0, str(PACKAGE))
    os.environ.pop("BLASTWALL_DATABASE_URL", None)
    results = []
    with tempfile.TemporaryDirectory(dir="/var/tmp") as root:
        os.environ.update(HOME=f"{root}/home", BLASTWALL_STATE_DIR=f"{root}/state", BLASTWALL_API_TOKEN=TOKEN)
        os.mkdir(f"{root}/home")
        for size in SIZES:
            os.mkdir(f"{root}/{size}")
            os.chdir(f"{root}/{size}")
            run = output(BLASTWALL, "run", "start")
            with subprocess.Popen([BLASTWALL, "serve", "--listen", "0"], stderr=subprocess.PIPE, text=True) as server:
                try:
                    url = next(found[0] for line in server.stderr or () if (found := re.search(r"http://\S+", line)))
                    results.append(measure(size, run, url))
                finally:
                    server.terminate()
                    output(BLASTWALL, "run", "end", run)
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
