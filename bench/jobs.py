"""Times real jobs inside the sandbox, with history on, and outside. It exits with 1 if a target is missed.

usage: jobs.py BLASTWALL [OPTION OF EXEC...]
BENCH_SECONDS sets the time for each job, and BENCH_JOBS chooses among compile, git, npm, unpack and remove.
"""

import os
import random
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

SECONDS_FOR_A_JOB = float(os.environ.get("BENCH_SECONDS", 120))
CHOSEN_JOBS = os.environ.get("BENCH_JOBS", "compile git npm unpack remove").split()
USERS_ENVIRONMENT = dict(os.environ)
FEWEST_PAIRS = 4

MAKEFILE = """\
CXXFLAGS = -O2 -pipe
program: $(patsubst %.cpp,%.o,$(wildcard *.cpp))
\t$(CXX) -o $@ $^
"""
UNIT = """\
#include <algorithm>
#include <vector>
long unit{number}(long seed) {{
  std::vector<long> values;
  for (long i = 0; i < {number} + 50; ++i) values.push_back(seed = (seed * {factor} + i) % 1000003);
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}}
"""
GIT_JOB = """\
for round in 1 2; do
  git checkout -q -b topic$round
  for file in src/*/${round}?.txt; do echo "round $round" >>$file; done
  git status --short | wc -l
  git diff --stat | tail -1
  git stash -q
  git stash pop -q
  git mv src/$round src/moved$round
  git commit -qam "Round $round"
  git checkout -q main
  git merge -q --no-ff --no-edit topic$round
  git grep -c round | wc -l
  git log --stat | wc -l
done
git gc -q
git rev-parse HEAD
"""


class Cost(NamedTuple):
    elapsed: float
    processor: float


def make_compile(folder: Path) -> str:
    units = range(8)
    for number in units:
        (folder / f"unit{number}.cpp").write_text(UNIT.format(number=number, factor=2 * number + 31))
    declarations = "".join(f"long unit{number}(long);\n" for number in units)
    total = " + ".join(f"unit{number}(7)" for number in units)
    main = f'#include <cstdio>\n{declarations}int main() {{ std::printf("%ld\\n", {total}); }}\n'
    (folder / "main.cpp").write_text(main)
    (folder / "Makefile").write_text(MAKEFILE)
    return f"make -s -j{len(os.sched_getaffinity(0))}\n./program\n"


def make_git(folder: Path) -> str:
    chance = random.Random(1)
    words = [chance.randbytes(4).hex() for _ in range(500)]
    for number in range(2000):
        file = folder / f"src/{number // 100}/{number % 100:02}.txt"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("".join(" ".join(chance.choices(words, k=6)) + "\n" for _ in range(40)))
    subprocess.run(
        "git init -qb main && git add . && git commit -qm Start && git gc -q", shell=True, cwd=folder, check=True
    )
    return GIT_JOB


def make_tree(folder: Path) -> str:
    """Like a large library's headers: 15,000 files of 10 kB on average, in 1,100 folders."""
    chance = random.Random(1)
    for number in range(15000):
        file = folder / f"tree/part{number // 150}/topic{number // 15 % 10}/file{number}.hpp"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(chance.randbytes(int(chance.expovariate(1 / 5000))).hex())
    return "rm -r tree\n"


def make_archive(folder: Path) -> str:
    make_tree(folder)
    subprocess.run("tar cf tree.tar tree && rm -r tree", shell=True, cwd=folder, check=True)
    return "tar xf tree.tar\n"


def make_npm(folder: Path) -> str:
    """npm makes the lock file and fills the cache, from the registry that the user has set."""
    packages = ["eslint@9", "typescript@5", "express@4", "jest@29"]
    (folder / "package.json").write_text('{"name": "bench", "private": true}')
    quietly = ["--cache", "cache", "--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier", "--silent"]
    # With addresses in the lock file, the job needs none of the user's settings.
    install = ["npm", "install", "--omit-lockfile-registry-resolved=false"]
    subprocess.run([*install, *quietly, *packages], cwd=folder, env=USERS_ENVIRONMENT, check=True)
    shutil.rmtree(folder / "node_modules")
    return f"npm ci --offline {' '.join(quietly)}\nls node_modules | wc -l\n"


def processor_time() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def run_in_copy(command: list[str], original: Path) -> tuple[Cost, bytes]:
    """Making the copy, and writing it to the disk, aren't timed."""
    workspace = original.with_name("workspace")
    subprocess.run(["cp", "-a", original, workspace], check=True)
    if (workspace / ".git").exists():
        subprocess.run(["git", "update-index", "-q", "--refresh"], cwd=workspace, check=True)
    subprocess.run(["sync", "--file-system", workspace], check=True)
    started, used = time.perf_counter(), processor_time()
    output = subprocess.check_output(command, cwd=workspace, stdin=subprocess.DEVNULL)
    cost = Cost(time.perf_counter() - started, processor_time() - used)
    shutil.rmtree(workspace)
    shutil.rmtree(original.with_name("state") / "history", ignore_errors=True)
    return cost, output


def measure(name: str, make: Callable[[Path], str], target: float, sandbox: list[str], original: Path) -> bool:
    deadline = time.monotonic() + SECONDS_FOR_A_JOB
    original.mkdir()
    # The dates make the commits' ids the same, so that the two sides' outputs can be compared.
    script = "set -e\nexport GIT_AUTHOR_DATE='1700000000 +0000' GIT_COMMITTER_DATE='1700000000 +0000'\n" + make(
        original
    )
    commands = {"inside": [*sandbox, "--", "sh", "-c", script], "outside": ["sh", "-c", script]}
    _, expected = run_in_copy(commands["inside"], original)
    costs: dict[str, list[Cost]] = {side: [] for side in commands}
    order = list(commands)
    while time.monotonic() < deadline or len(costs["inside"]) < FEWEST_PAIRS:
        order.reverse()
        for side in order:
            cost, output = run_in_copy(commands[side], original)
            if output != expected:
                raise SystemExit(f"{name} printed {output!r} {side}, and {expected!r} before")
            costs[side].append(cost)

    pairs = list(zip(costs["inside"], costs["outside"], strict=True))
    low, ratio, high = statistics.quantiles((inside.elapsed / outside.elapsed for inside, outside in pairs), n=4)
    processor = statistics.median(inside.processor / outside.processor for inside, outside in pairs)
    seconds = statistics.median(outside.elapsed for _, outside in pairs)
    print(
        f"{name + ', inside to outside':44} {ratio:7.3f} x    at most {target:<4} {'ok' if ratio <= target else 'MISSED':7}"
        f"{len(pairs)} pairs of {seconds:.2f} s, the middle half {low:.3f} to {high:.3f}; processor time {processor:.3f} x",
        flush=True,
    )
    return ratio <= target


def main(blastwall: str, *options: str) -> int:
    sandbox = [os.path.abspath(blastwall), "exec", *options]
    with tempfile.TemporaryDirectory(dir="/var/tmp") as scratch:
        root = Path(scratch)
        (root / "home").mkdir()
        (root / "home/.gitconfig").write_text("[user]\nname = Bench\nemail = bench@example.invalid\n")
        os.environ.clear()
        node = Path(shutil.which("node", path=USERS_ENVIRONMENT["PATH"]) or "/usr/bin/node").parent
        os.environ.update(PATH=f"/usr/bin:/bin:{node}", HOME=f"{root}/home", BLASTWALL_STATE_DIR=f"{root}/state")
        jobs = {
            "compile": ("a compile", make_compile, 1.03),
            "git": ("a git-heavy job", make_git, 1.15),
            "npm": ("an offline npm ci", make_npm, 1.2),
            "unpack": ("unpacking 15,000 files", make_archive, 1.5),
            "remove": ("removing them", make_tree, 2.0),
        }
        met = [measure(*jobs[job], sandbox, root / job) for job in CHOSEN_JOBS]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
