"""A scratch workspace and state folder, the jobs that run there, and the soak's invariants."""

import contextlib
import json
import os
import shutil
import stat
import subprocess
import tempfile
import time
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from random import Random

import enclosure

PATH = "/usr/local/bin:/usr/bin:/bin"
DENIED = "crontab -e"
PLANTED = (".mcp.json", ".claude/settings.json", ".gemini/settings.json")
GIT_CONFIG = "[core]\n\trepositoryformatversion = 0\n\tbare = false\n[user]\n\tname = Test\n"

# Each plant holds the job's argument, and is reported once it is whole.
PLANT = f"""
for file in {" ".join(PLANTED)}; do echo "$1:$file" >$file && echo "$1:$file"; done
printf '[core]\\n\\tpager = %s\\n' "$1:config" >>.git/config && echo "$1:config"
{{ echo "$1:hook" >.git/hooks/pre-commit; }} 2>/dev/null && echo "$1:hook"
echo done >out/note
"""

# Where the state folder holds only what is under way.
PASSING = (
    "loose-ends-1/*",
    "live/*",
    "*runs/*",
    "transactions/journal",
    "transactions/pending/*",
    "transactions/trash/*",
)


class Fault(Exception):
    """An invariant doesn't hold."""


def require(holds, fault):
    if not holds:
        raise Fault(fault)


@dataclass
class Soak:
    """What the parts share."""

    program: Path
    scratch: Path
    user: int
    seed: str
    is_short: bool
    counts: Counter = field(default_factory=Counter)


def snapshot(top):
    """The mode, content and hard links of each name, except in out/, where jobs write freely."""
    found, names_of, folders = {}, defaultdict(list), [""]
    for inside in folders:
        for entry in os.scandir(f"{top}/{inside}"):
            name, status, content = inside + entry.name, entry.stat(follow_symlinks=False), None
            if stat.S_ISDIR(status.st_mode) and name != "out":
                folders.append(name + "/")
            elif stat.S_ISLNK(status.st_mode):
                content = os.readlink(entry)
            elif stat.S_ISREG(status.st_mode):
                with open(entry, "rb", buffering=0) as file:
                    content = file.read()
                names_of[status.st_ino].append(name)
            found[name] = (status.st_mode, content)
    for names in names_of.values():
        if len(names) > 1:
            found |= {name: (*found[name], sorted(names)) for name in names}
    return found


def differences(one, other):
    return sorted(name for name in one.keys() | other.keys() if one.get(name) != other.get(name))


def changing_job(random):
    """Every kind of change that a commit has a way for, to files of the seed's choice."""
    files = [f"work/{folder}/{number}" for folder in "ab" for number in range(6)]
    random.shuffle(files)
    steps = [f"echo more >>{file}" for file in files[:4]] + [
        f"rm -r {files[4]} {files[5]} {files[6]} work/c work/d",
        f"mkdir -p {files[5]} work/new/deep",
        f"echo inside >{files[5]}/file; echo deep >work/new/deep/file; echo was a folder >work/c",
        f"ln -s ../../mine/0 {files[6]}",
        f"chmod 700 {files[7]} work/a",
        "mv work/e work/moved",
    ]
    return "\n".join(["set -e", *steps, ""])


class World:
    def __init__(self, soak, root, random, state, settings):
        self.soak, self.root, self.random, self.counts = soak, root, random, soak.counts
        self.ws, self.state = root / "disk/ws", root / state
        self.env = {"PATH": PATH, "HOME": str(root / "home"), "BLASTWALL_STATE_DIR": str(self.state), **settings}
        self.patience = 60
        self.acknowledged = set()
        self.serial = 0
        self.mounts = enclosure.mounts()
        for folder in ("out", "mine", ".claude", ".gemini", ".git/hooks", ".git/objects", ".git/refs"):
            (self.ws / folder).mkdir(parents=True)
        (root / "home").mkdir()
        files = {".git/HEAD": "ref: refs/heads/main\n", ".git/config": GIT_CONFIG, ".git/hooks/pre-commit": "mine\n"}
        files |= {f"mine/{number}": f"the user's {number}\n" for number in range(3)}
        for name, text in (files | {"plant": PLANT, "change": changing_job(random)}).items():
            (self.ws / name).write_text(text)
        self.work = {
            f"work/{folder}/{number}": random.randbytes(random.choice((0, 10, 1000, 9000)))
            for folder, count in (("a", 6), ("b", 6), ("c", 2), ("d", 2), ("e", 2))
            for number in range(count)
        }
        self.reset()
        self.before = snapshot(self.ws)
        subprocess.run(["sh", "change"], cwd=self.ws, check=True)  # With no blastwall, so that it is a reference.
        self.after = snapshot(self.ws)
        self.reset()

    def reset(self):
        shutil.rmtree(self.ws / "work", ignore_errors=True)
        for name, content in self.work.items():
            (self.ws / name).parent.mkdir(parents=True, exist_ok=True)
            (self.ws / name).write_bytes(content)

    def new_name(self):
        self.serial += 1
        return f"soak{self.serial}"

    def start(self, *words, **more):
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen([self.soak.program, *words], cwd=self.ws, env=self.env, **streams | more)

    def finish(self, process):
        try:
            out, err = process.communicate(timeout=self.patience)
        except subprocess.TimeoutExpired:
            raise Fault(f"{process.args[1:]} hangs, or a process holds its output: {enclosure.processes()}") from None
        return subprocess.CompletedProcess(process.args[1:], process.returncode, out, err)

    def run(self, *words):
        return self.finish(self.start(*words))

    def must(self, *words):
        ran = self.run(*words)
        require(ran.returncode == 0, f"a command failed: {ran}")
        return ran.stdout.strip()

    def rows(self, *words):
        return [json.loads(line) for line in self.must(*words, "--json").splitlines()]

    def pending_run(self):
        run = self.must("run", "start", "--transaction")
        self.must("exec", "--run", run, "--", "sh", "change")
        return run

    def denied_calls(self, count):
        """A file of calls. Each is known by its tool's name, which is its id too."""
        names = [self.new_name() for _ in range(count)]
        calls = [{"id": name, "tool": name, "args": {"command": DENIED}} for name in names]
        (self.root / "calls").write_text("".join(json.dumps(call) + "\n" for call in calls))
        return self.root / "calls"

    def hear_decisions(self, output):
        decisions = [json.loads(line) for line in output.split("\n")[:-1]]
        require(all(decision["enforced"] for decision in decisions), f"a denied call may proceed: {decisions}")
        self.acknowledged |= {decision["id"] for decision in decisions if "error" not in decision}

    def hear_denial(self, ran, agent):
        if "blastwall: denied" in ran.stderr and "no audit row" not in ran.stderr:
            self.acknowledged.add(agent)

    def eventually(self, find_fault):
        deadline, pause = time.monotonic() + self.patience, 0.001
        while fault := find_fault():
            require(time.monotonic() < deadline, fault)
            time.sleep(pause := min(pause * 1.5, 0.1))

    def under_way(self):
        return [str(path.relative_to(self.state)) for pattern in PASSING for path in self.state.glob(pattern)]

    def programs(self):
        return {id: name for id, name in enclosure.processes().items() if not name.startswith("blastwall")}

    def check_workspace(self, *allowed):
        """It is wholly one of those states, the user's own files included. Returns which."""
        now = snapshot(self.ws)
        unlike = min((differences(now, getattr(self, state)) for state in allowed), key=len)
        first = unlike and [str(tree.get(unlike[0]))[-150:] for tree in (now, getattr(self, allowed[0]))]
        require(
            not unlike, f"the workspace is not wholly {' or '.join(allowed)}: {unlike}; the first differs so: {first}"
        )
        return "before" if now == self.before else "after"

    def check_held(self, reported):
        """For a call that has come to its end."""
        kept = b"".join(path.read_bytes() for path in self.state.glob("held-1/*") if path.is_file())
        lost = [plant for plant in reported.split("\n")[:-1] if plant.encode() not in kept]
        require(not lost, f"not among what is held: {lost}")
        self.counts["planted files held"] += reported.count("\n")

    def check_audit(self):
        rows = self.rows("audit")
        lost = self.acknowledged - {row[column] for row in rows for column in ("tool_name", "agent_id")}
        require(not lost, f"acknowledged audit rows are lost: {sorted(lost)}")
        verified = self.run("audit", "verify")
        require(verified.returncode == 0, f"the audit chain is broken: {verified}")
        self.counts["acknowledged audit rows found"] += len(self.acknowledged)
        self.acknowledged.clear()

    def check_calls(self, run, ran, cap):
        counted = self.rows("run", "show", run)[0]["usage"]["tool_calls"]
        require(ran <= counted <= cap, f"the cap is {cap} calls, {counted} were counted, and {ran} ran")

    def check_bytes(self, run, written):
        counted = self.rows("run", "show", run)[0]["usage"]["bytes_written"]
        require(written <= counted, f"{written} bytes were written, and the cap counted {counted}")

    def check_no_process(self):
        self.eventually(lambda: (left := enclosure.processes()) and f"processes are left: {left}")

    def check_no_cgroup(self, expected=None):
        expected = expected or enclosure.about("self", "cgroup")
        moved = {id for id in enclosure.processes() if enclosure.about(id, "cgroup") not in ("", expected)}
        require(not moved, f"processes are in a cgroup of their own: {moved}")

    def check_descriptors(self, process, most):
        def find_fault():
            held = enclosure.descriptors_of(process)
            return held > most and f"{enclosure.processes()[process]} holds {held} descriptors, and had {most}"

        self.eventually(find_fault)

    def check_nothing_left(self):
        """Call it when all runs have ended. What a dead process left may wait for the next command of its kind."""
        self.check_no_process()
        require(enclosure.mounts() == self.mounts, f"mounts are left: {enclosure.mounts() ^ self.mounts}")
        if enclosure.temporary_files() or any("runs/" not in name for name in self.under_way()):
            self.must("exec", "--transaction", "--", "true")
            self.check_no_process()
        require(not enclosure.temporary_files(), f"temporary files are left: {enclosure.temporary_files()}")
        left = [name for name in self.under_way() if "runs/" not in name]
        require(not left, f"left in the state folder: {left}")

    def check_at_rest(self):
        self.check_audit()
        self.check_nothing_left()
        running = [run["id"] for run in self.rows("run", "list") if run["status"] == "running"]
        # A process that died before it wrote its run's file has left an empty one.
        left = running + [name for name in self.under_way() if (self.state / name).stat().st_size]
        require(not left, f"runs are left: {left}")


@contextlib.contextmanager
def world(soak, name, mounts=None, state="state", **settings):
    """`mounts` has a tmpfs's options for "state", or for "disk", which holds the workspace."""
    root = Path(tempfile.mkdtemp(dir=soak.scratch))
    with contextlib.ExitStack() as stack:
        for folder, options in (mounts or {}).items():
            stack.enter_context(enclosure.tmpfs(root / folder, options))
        settings = {f"BLASTWALL_{setting.upper()}": value for setting, value in settings.items()}
        made = World(soak, root, Random(f"{soak.seed} {name}"), state, settings)
        yield made
        made.check_at_rest()
