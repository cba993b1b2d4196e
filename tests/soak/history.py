"""Kills of calls that change files in place, and of `undo` and `redo`. Each round ends with all of it undone."""

import os
import shutil
import subprocess

from killer import INIT, KEEPER
from world import differences, require, snapshot
from world import world as new_world

# Follows the job `change`, and has what a transaction treats differently: hard links, open files and fifos.
WRECK = r"""set -e
exec 3>>odd/log; echo one >&3
echo through one name >>odd/twin
rm odd/pair odd/pair.too
printf middle | dd of=odd/large bs=1 seek=70000 conv=notrunc status=none
echo saved >odd/saved.new; mv odd/saved.new odd/saved
: >odd/emptied
mv odd/left odd/spare; mv odd/right odd/left; mv odd/spare odd/right
echo two >&3; mv odd/log odd/log.1; echo three >&3
ln -sfn nowhere odd/link
rm odd/fifo odd/a*name; rmdir odd/empty; mkfifo odd/empty
chmod 700 odd/locked; rm odd/locked/file; chmod 400 odd/single
for name in 0 1 2; do (echo $name >>odd/tree/$name; mv odd/tree/$name odd/tree/deep/$name) & done; wait
mv odd/tree odd/moved; echo moved >odd/moved/deep/0; rm odd/moved/deep/1
rm -r work/moved; echo again >work/new/deep/file
"""
LATER = "echo later | tee -a odd/twin odd/large odd/saved >odd/later; rm -rf odd/tree odd/moved"

# Calls that change which names a file has, while one of its names stays.
RELINKS = {
    "a file gets a second name and then changes": "ln odd/single odd/second; sleep 0.1; echo more >>odd/single",
    "a file gets a second name": "ln odd/single odd/second",
    "a file loses one of two names": "rm odd/pair",
}


def parts(soak):
    for name, script in RELINKS.items():
        yield f"hard links: {name}", relink, (script,)


def relink(soak, title, script):
    with new_world(soak, title) as here:
        prepare(here)
        here.must("exec", "-c", script)
        check_undo(here, "before")


def job(*scripts):
    """It waits for a line or the end of its input first, so that a killer can take aim."""
    return "--", "sh", "-c", "; ".join(["echo; read -r _", *(f". ./{script}" for script in scripts)])


def make_odd_files(world, contents):
    odd = world.ws / "odd"
    shutil.rmtree(odd, ignore_errors=True)
    for folder in ("empty", "locked", "tree/deep"):
        (odd / folder).mkdir(parents=True)
    for name, content in contents.items():
        (odd / name).write_bytes(content)
    for name in ("twin", "pair"):
        os.link(odd / name, odd / f"{name}.too")
    (odd / "link").symlink_to("single")
    os.mkfifo(odd / "fifo")
    (odd / "locked/file").chmod(0o444)
    (odd / "locked").chmod(0o555)


def prepare(world):
    """Gives the world the states `between`, after `change`, and `after`, after `wreck` too."""
    if (world.ws / "wreck").exists():
        return
    (world.ws / "wreck").write_text(WRECK)
    names = "log twin pair single saved emptied left right locked/file tree/0 tree/1 tree/2".split()
    contents = {name: world.random.randbytes(world.random.choice((10, 5000))) for name in (*names, "a\nstrange name")}
    contents["large"] = world.random.randbytes(150_000)
    make_odd_files(world, contents)
    for script, state in (("change", "between"), ("wreck", "after")):
        subprocess.run(["sh", script], cwd=world.ws, check=True)  # With no blastwall, so that it is a reference.
        setattr(world, state, snapshot(world.ws))
    world.reset()
    make_odd_files(world, contents)
    world.before = snapshot(world.ws)


def check_undo(world, goal, *words):
    """`undo` leads to that state from wherever the calls got to, and `redo` leads back."""
    world.reached = snapshot(world.ws)
    ran = world.run("undo", *words)
    is_idle = "nothing to undo" in ran.stderr and not differences(world.reached, getattr(world, goal))
    require(ran.returncode == 0 or is_idle, f"it can't be undone: {ran}")
    world.check_workspace(goal)
    if not is_idle:
        world.must("redo")
        world.check_workspace("reached")
        world.must("undo", *words)
        world.check_workspace(goal)


def strike_call(world, killer, victim, start, *words):
    ran = killer.strike("exec", *words, victim=victim)
    require(ran.is_hit or ran.returncode == 0, f"it failed: {ran}")
    if ran.returncode == 0:
        world.check_workspace("after")
    world.eventually(lambda: (left := world.programs()) and f"the call's programs live on: {left}")
    if victim is None and words[0] == "--run":
        world.must("diff", "--stat", words[1])  # The live broker may still be making the dead program's last change.
    is_midway = snapshot(world.ws) not in (start, world.after)
    world.counts["history: calls that a kill left midway, all undone"] += is_midway
    return ran


def one_off(world, killer, victim=None):
    prepare(world)
    strike_call(world, killer, victim, world.before, *job("change", "wreck"))
    world.check_no_process()
    if world.random.random() < 0.5:  # `undo` must not depend on it.
        world.must("exec", "--", "true")
    check_undo(world, "before")


def in_run(world, killer, victim=None):
    """The second call is killed. The run may go on, and may have ended by the time of the undo."""
    prepare(world)
    run = world.must("run", "start")
    world.must("exec", "--run", run, *job("change"))
    strike_call(world, killer, victim, world.between, "--run", run, *job("wreck"))
    sequel = world.random.choice(("nothing", "undo", "call", "end"))
    if sequel == "undo" and snapshot(world.ws) != world.between:
        check_undo(world, "between", run)
    elif sequel == "call":
        world.must("exec", "--run", run, "-c", LATER)
    elif sequel == "end":
        world.must("run", "end", run)
    check_undo(world, "before", "--all", run)
    world.must("run", "end", run)


def keeper(world, killer):
    in_run(world, killer, KEEPER)


def init(world, killer):
    world.random.choice((one_off, in_run))(world, killer, INIT)


def wrecked(world):
    """Returns the run whose two calls did it."""
    prepare(world)
    run = world.must("run", "start")
    for script in ("change", "wreck"):
        world.must("exec", "--run", run, *job(script))
    world.check_workspace("after")
    return run


def interrupt(world, killer, words, start, goal):
    """After any next command the tree is whole. That may be the same one again, which then reaches the goal."""
    ran = killer.strike(*words)
    require(ran.is_hit or ran.returncode == 0, f"it failed: {ran}")
    is_acknowledged = "takes that back" in ran.stderr
    is_midway = snapshot(world.ws) not in (getattr(world, start), getattr(world, goal))
    world.counts["history: undos and redos that a kill left midway, all made whole"] += is_midway
    if world.random.random() < 0.5:
        world.must("policy", "show")
        world.check_workspace(*[goal] if is_acknowledged else (start, goal))
    again = world.run(*words)
    is_idle = f"nothing to {words[0]}" in again.stderr
    require(is_idle or again.returncode == 0 and not is_acknowledged, f"it can't be repeated: {again}")
    world.check_workspace(goal)


def undo(world, killer):
    run = wrecked(world)
    if world.random.random() < 0.5:
        world.must("run", "end", run)
    interrupt(world, killer, ("undo", "--all", run), "after", "before")
    world.must("redo", run)
    world.check_workspace("after")
    world.must("undo", "--all", run)
    world.check_workspace("before")
    world.must("run", "end", run)


def redo(world, killer):
    run = wrecked(world)
    world.must("undo", "--all", run)
    interrupt(world, killer, ("redo", run), "before", "after")
    world.must("undo", "--all", run)
    world.check_workspace("before")
    world.must("run", "end", run)
