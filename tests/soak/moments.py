"""Kills at chosen moments: those at which a random one, or a reading of the code, has shown a fault."""

import os
import signal
import subprocess
from pathlib import Path

import enclosure
import kills
from killer import When, can_trace
from kills import TRUE, WORLDS
from world import require, world

NAME = "at a chosen moment"
FULL, APART, LESSER = WORLDS.values()
# With the broker dead, only a file that is already open can change.
LATE_PLANT = "exec 3>>.git/hooks/pre-commit; echo up; read -r _; echo $1 >&3 && echo $1; echo; exec sleep 600"


def appears(pattern):
    return When(lambda here: any(here.root.glob(pattern)))


def audited_sweep(here, killer):
    kills.sweep(here, killer)
    require(here.rows("audit"), "files were set aside, and no row says so")


def is_second_call_up(here):
    return len(enclosure.processes()) > 1


MOMENTS = {
    "a run's file is still empty": (kills.one_off, FULL, appears("state/*runs/*")),
    "a call's journal is still empty": (kills.one_off, FULL, appears("state/calls/*")),
    "the private folders are on disk": (kills.one_off, LESSER, When(lambda _: any(Path("/tmp").glob("agent/*.own")))),
    "a transaction's folder is still empty": (kills.one_off_transaction, FULL, appears("state/transactions/pending/*")),
    "one of two files of a name is set aside": (kills.sweep, FULL, appears("state/set-aside/*/*settings.json")),
    "a file is on its way to another disk": (kills.sweep, APART, appears("disk/ws/.claude/settings.json.*")),
    "git's settings are half rewritten": (kills.sweep, FULL, appears("disk/ws/.git/config.*")),
    "the call that recovered has begun": (audited_sweep, FULL, When(is_second_call_up)),
}


def parts(soak):
    for name, (scenario, settings, moment) in MOMENTS.items() if can_trace() else ():
        yield f"moments: {name}", kills.repeat, (NAME, scenario, settings, 1, [moment])
    yield "moments: a sandbox is slow to die", slow_to_die, ()
    for isolation in ("full", "landlock"):
        yield f"moments: a keeper dies just after a write, isolation {isolation}", keeper_dies, (isolation,)


def slow_to_die(soak, title):
    """The next call comes and goes, and only then does the killed call's program change a hook that it has open."""
    with world(soak, title, **LESSER) as here:
        (here.ws / "out/job").write_text(LATE_PLANT)
        call = here.start("exec", "--", "sh", "out/job", "late", stdin=subprocess.PIPE)
        call.stdout.readline()
        (init,) = enclosure.named("blastwall-init")
        os.kill(init, signal.SIGSTOP)
        call.kill()
        call.wait()
        here.must(*TRUE)
        print(file=call.stdin, flush=True)
        reported = kills.report_of(call)
        os.kill(init, signal.SIGCONT)
        here.finish(call)
        kills.swept(here, reported)


def keeper_dies(soak, title, isolation):
    """What was written since the watchdog's last look is counted too, and the run goes on."""
    with world(soak, title, isolation=isolation) as here:
        run = here.must("run", "start")
        (here.ws / "out/job").write_text('sleep 0.01; printf "%100000s" "" >out/$1; echo; exec sleep 600')
        for turn in range(1, 4):
            call = here.start("exec", "--run", run, "--", "sh", "out/job", str(turn))
            kills.report_of(call)
            os.kill(*enclosure.named("blastwall-run"), signal.SIGKILL)
            ran = here.finish(call)
            require(ran.returncode == 128 + signal.SIGKILL, f"it should have ended as killed: {ran}")
            here.check_no_process()
            here.check_bytes(run, turn * 100_000)
        here.must("run", "end", run)
