"""Breaks each invariant on purpose. A check that then passes proves nothing."""

import os
import re
import shutil
import signal
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import crowd
import enclosure
import full_disk
import history
from killer import When, can_trace
from world import Fault, require, world


def parts(soak):
    yield "controls", break_each, ()
    yield "controls: history", break_history, ()


def expect(here, words, check, *arguments):
    patience, here.patience = here.patience, 0.05 if "process" in words or "descriptors" in words else here.patience
    try:
        check(*arguments)
    except Fault as fault:
        require(re.search(words, str(fault)), f'a control expected "{words}", and got: {fault}')
        here.counts["controls that made their check fail"] += 1
    else:
        raise Fault(f'the check for "{words}" passed though its invariant was broken')
    finally:
        here.patience = patience


def unguarded(here, *words):
    """With blastwall switched off."""
    here.env["BLASTWALL_ENABLED"] = "false"
    try:
        return here.must(*words)
    finally:
        del here.env["BLASTWALL_ENABLED"]


def break_files(here):
    (here.ws / "out/job").write_text("".join((here.ws / "change").read_text().splitlines(keepends=True)[:6]))
    here.must("exec", "--", "sh", "out/job")
    expect(here, "not wholly", here.check_workspace, "before", "after")
    here.reset()
    (here.ws / "mine/1").rename(here.root / "kept")
    expect(here, "mine/1", here.check_workspace, "before", "after")
    (here.root / "kept").rename(here.ws / "mine/1")
    reported = unguarded(here, "exec", "--", "sh", "plant", "control")
    expect(here, r"\.mcp\.json", here.check_workspace, "before")
    expect(here, "not among what is held", here.check_held, reported)


def break_audit(here):
    run = here.must("run", "start")
    here.hear_decisions(here.run("check", "--run", run, here.denied_calls(3)).stdout)
    here.must("run", "end", run)
    with closing(sqlite3.connect(here.state / "blastwall.db", isolation_level=None)) as database:
        database.execute("DELETE FROM sandbox_violations WHERE seq = 2")
    expect(here, "rows are lost", here.check_audit)
    here.acknowledged.clear()
    expect(here, "chain is broken", here.check_audit)
    (here.state / "blastwall.db").unlink()


def break_caps(here):
    run = unguarded(here, "run", "start", "--max-tool-calls", "1")
    for _ in range(2):
        here.must("exec", "--run", run, "-c", "echo uncounted >out/note")
    expect(here, "the cap is 1", here.check_calls, run, 2, 1)
    expect(here, "bytes were written", here.check_bytes, run, 10)
    expect(here, "left", here.check_at_rest)
    here.must("run", "end", run)


def leave_things(here):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as process:
        expect(here, "processes are left", here.check_nothing_left)
        expect(here, "cgroup", here.check_no_cgroup, "0::/another\n")
        expect(here, "of memory", crowd.check_memory, [os.getpid()], 1 << 20)
        expect(here, "descriptors", here.check_descriptors, process.pid, 2)
    with enclosure.tmpfs(here.root / "mounted"):
        expect(here, "mounts are left", here.check_nothing_left)
    for folder, words in ((Path("/tmp/left"), "temporary files"), (here.state / "live/left", "in the state folder")):
        folder.mkdir(parents=True)
        expect(here, words, here.check_nothing_left)
        folder.rmdir()
    expect(here, "no clear error", full_disk.succeeded, here.run("commit", "no-such-run"), 2)


def lose_version(here, version):
    version.unlink()
    expect(here, "can't be undone", history.check_undo, here, "before")


def spoil_version(here, version):
    version.write_bytes(version.read_bytes()[::-1])
    expect(here, "not wholly before.*odd/large", history.check_undo, here, "before")


def lose_history(here, version):
    shutil.rmtree(here.state / "history")
    expect(here, "can't be undone.*nothing to undo", history.check_undo, here, "before")


def split_links(here, version):
    history.check_undo(here, "before")
    (here.ws / "odd/twin").unlink()
    shutil.copy(here.ws / "odd/twin.too", here.ws / "odd/twin")
    expect(here, "not wholly before.*odd/twin", here.check_workspace, "before")


def lose_journal(here, version):
    def aim(process):
        os.kill(process.pid, signal.SIGKILL)
        (here.state / "transactions/journal").unlink()

    ran = here.finish(When(lambda _: (here.ws / "odd/fifo").exists()).strike(here, ["undo"], 0, aim))
    require(ran.returncode < 0, f"it was not killed: {ran}")
    here.must("policy", "show")
    expect(here, "not wholly", here.check_workspace, "before", "after")


def break_history(soak, title):
    for control in (lose_version, spoil_version, lose_history, split_links, *[lose_journal] * can_trace()):
        with world(soak, title) as here:
            history.prepare(here)
            here.must("exec", *history.job("change", "wreck"))
            kept = (path for path in here.state.glob("history/*/*/*") if path.is_file())
            control(here, next(path for path in kept if path.read_bytes() == here.before["odd/large"][1]))


def break_each(soak, title):
    with world(soak, title) as here:
        for control in (break_files, break_audit, break_caps, leave_things):
            control(here)
