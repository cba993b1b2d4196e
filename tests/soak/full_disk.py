"""Each command on a disk with no room, then with ever more, until it succeeds."""

import itertools
import os
import re
import shutil
from random import Random

import history
from world import DENIED, Fault, require, world

SMALL = "size=12m,nr_inodes=1200"
# Which folder is the small disk, and where the state is.
PLACES = {
    "the state folder": ("state", "state"),
    "the workspace": ("disk", "state"),
    "the disk of both": ("disk", "disk/state"),
}
NAMES_THE_CAUSE = re.compile("No space left on device|free space")


class Filler:
    """Takes all but `room` blocks or inodes of the tmpfs at `folder`, for a scope."""

    def __init__(self, folder, resource, room):
        self.folder, self.resource, self.room = folder, resource, room

    def __enter__(self):
        status = os.statvfs(self.folder)
        if self.resource == "blocks":
            self.files = [self.folder / "filler"]
            self.files[0].write_bytes(bytes(max(status.f_bfree - self.room, 0) * status.f_bsize))
        else:
            self.files = [self.folder / f"filler-{number}" for number in range(status.f_ffree - self.room)]
            for file in self.files:
                os.mknod(file)

    def __exit__(self, *_):
        for file in self.files:
            file.unlink()


def succeeded(ran, *statuses):
    """If not, it has failed with one of those statuses, and has said why."""
    is_clear = ran.returncode in statuses and NAMES_THE_CAUSE.search(ran.stderr)
    require(ran.returncode == 0 or is_clear, f"no clear error: {ran}")
    return ran.returncode == 0


def planting(world, full):
    """With no room left, nothing that the host would run is in place, and the user's git settings are."""
    (world.ws / "out/job").write_text(". ./plant")
    with full:
        ran = world.run("exec", "--", "sh", "out/job", world.new_name())
        live = [name for name in (".mcp.json", ".claude/settings.json") if (world.ws / name).exists()]
        live += [name for name in (".git/config", ".git/hooks/pre-commit") if b"soak" in read(world.ws / name)]
        require(not live, f"planted files are in place: {live}, after {ran}")
        require(b"name = Test" in read(world.ws / ".git/config"), f"the user's git settings are gone, after {ran}")
    world.must("exec", "--", "true")
    world.check_workspace("before")
    return ran.returncode == 0 and not NAMES_THE_CAUSE.search(ran.stderr)


def read(path):
    return path.read_bytes() if path.exists() else b""


def one_off_transaction(world, full):
    with full:
        ran = world.run("exec", "--transaction", "--", "sh", "change")
        is_done = succeeded(ran, 1, 2, 125)  # The first two are the job's.
    if waiting := re.search(r"`blastwall diff (\S+)`", ran.stderr):
        world.must("policy", "show")
        world.check_workspace("before")
        world.must("commit", waiting[1])
    world.must("policy", "show")
    world.check_workspace("after" if is_done or waiting else "before")
    world.reset()
    return is_done


def applying(world, full, verb, run, start, goal):
    with full:
        ran = world.run(verb, run)
        is_done = succeeded(ran, 2)
        if "the next command" not in ran.stderr:
            world.check_workspace(goal if is_done else start)
    world.must("policy", "show")
    world.check_workspace(goal if is_done else start)
    if not is_done:
        world.must(verb, run)
        world.check_workspace(goal)
    return is_done


def commit(world, full):
    run = world.pending_run()
    is_done = applying(world, full, "commit", run, "before", "after")
    world.must("undo", run)
    world.check_workspace("before")
    world.must("run", "end", run)
    return is_done


def undo(world, full):
    run = world.pending_run()
    world.must("commit", run)
    is_done = applying(world, full, "undo", run, "after", "before")
    world.must("run", "end", run)
    return is_done


def change_in_place(world, full):
    """A change that can't be kept is refused with the cause, and those before it can be undone."""
    history.prepare(world)
    with full:
        ran = world.run("exec", *history.job("change", "wreck"))
        # The first two statuses are the job's, and dash has one text for any write that fails.
        is_done = "echo: I/O error" not in ran.stderr and succeeded(ran, 1, 2, 125)
    is_done &= not NAMES_THE_CAUSE.search(ran.stderr)  # The job's background part may have failed.
    if is_done:
        world.check_workspace("after")
    world.counts["full disk: calls in which history refused a change"] += "couldn't be made undoable" in ran.stderr
    history.check_undo(world, "before")
    return is_done


def undo_and_redo(world, full):
    run = history.wrecked(world)
    is_done = applying(world, full, "undo", run, "after", "between")
    is_done &= applying(world, full, "redo", run, "between", "after")
    world.must("undo", "--all", run)
    world.check_workspace("before")
    world.must("run", "end", run)
    return is_done


def rollback(world, full):
    """It is how a user makes room, so it must need none."""
    run = world.pending_run()
    with full:
        world.must("rollback", run)
    require(not world.rows("diff", run), "changes are left after a rollback")
    world.must("run", "end", run)
    return True


def denials(world, full):
    """A call is denied, whether or not its row can be written."""
    run, agent, calls = world.must("run", "start"), world.new_name(), world.denied_calls(3)
    with full:
        checked = world.run("check", "--run", run, calls)
        denied = world.run("exec", "--agent", agent, "-c", DENIED)
    require(checked.returncode == 1 and checked.stdout.count("\n") == 3, f"not all were denied: {checked}")
    require(denied.returncode == 126, f"it was not denied: {denied}")
    for text in (*checked.stdout.splitlines(), denied.stderr):
        require("no audit row" not in text or NAMES_THE_CAUSE.search(text), f"no clear error: {text}")
    world.hear_decisions(checked.stdout)
    world.hear_denial(denied, agent)
    is_done = len(world.acknowledged) == 4
    world.must("run", "end", run)
    world.check_audit()
    return is_done


def lasting_run(world, full):
    with full:
        started = world.run("run", "start")
        is_done = succeeded(started, 2)
    run = started.stdout.strip() or world.must("run", "start")
    with full:
        is_done &= succeeded(world.run("exec", "--run", run, "--", "true"), 125)
    world.must("exec", "--run", run, "--", "true")
    world.must("run", "end", run)
    return is_done


def kill_switch(world, full):
    """The kill holds, even if it can't be recorded yet."""
    run = world.must("run", "start")
    world.must("exec", "--run", run, "-c", "sleep 600 >/dev/null 2>&1 &")
    with full:
        is_done = succeeded(world.run("run", "kill", run), 2)
        world.check_no_process()
        require(world.run("exec", "--run", run, "--", "true").returncode == 126, "a killed run took a call")
    require(world.rows("run", "show", run)[0]["status"] == "killed_sandbox", "the kill was forgotten")
    world.must("run", "end", run)
    return is_done


# With the disks that each one writes to.
SCENARIOS = {
    "exec": (planting, PLACES),
    "exec --transaction": (one_off_transaction, PLACES),
    "commit": (commit, PLACES),
    "undo of a commit": (undo, PLACES),
    "exec with history": (change_in_place, PLACES),
    "undo and redo of a call": (undo_and_redo, PLACES),
    "rollback": (rollback, ["the state folder"]),
    "denied calls": (denials, ["the state folder"]),
    "run start, exec --run": (lasting_run, ["the state folder"]),
    "run kill": (kill_switch, ["the state folder"]),
}


def parts(soak):
    for name, (scenario, places) in SCENARIOS.items():
        walls = ("full", "landlock") if scenario in (planting, one_off_transaction, change_in_place) else ["full"]
        cases = list(itertools.product(places, ("blocks", "inodes"), walls))
        if soak.is_short:
            # Holding files has the most ways to lack room.
            cases = cases[1::2] if scenario is planting else [Random(soak.seed + name).choice(cases)]
        for place, resource, isolation in cases:
            title = f"full disk: {name}, {place} out of {resource}, isolation {isolation}"
            yield title, fill_by_degrees, (scenario, *PLACES[place], resource, isolation)


def fill_by_degrees(soak, title, scenario, folder, state, resource, isolation):
    with world(soak, title, {folder: SMALL}, state, isolation=isolation) as here:
        room = 0
        while True:
            try:
                is_done = scenario(here, Filler(here.root / folder, resource, room))
                here.check_nothing_left()
                shutil.rmtree(
                    here.state / "history", ignore_errors=True
                )  # Or the next round would find room by dropping it.
            except Fault as fault:
                raise Fault(f"{fault}\n  with room for {room}") from None
            soak.counts["full disk: commands that had room" if is_done else "full disk: commands that lacked room"] += 1
            if is_done:
                return
            require(room < 300, "it never succeeds")
            longest_step = 1 if scenario is planting else 4 + room * 3 if soak.is_short else 1 + room // 6
            room += here.random.randint(1 + longest_step // 2, longest_step)
