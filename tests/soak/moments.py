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


MOMENTS = {
    "a run's file is still empty": (kills.one_off, FULL, appears("state/*runs/*")),
    "the list of loose ends is still empty": (kills.one_off, FULL, appears("state/loose-ends-1/*")),
    "the private folders are on disk": (kills.one_off, LESSER, When(lambda _: any(Path("/tmp").glob("agent/*.own")))),
    "a transaction's folder is still empty": (kills.one_off_transaction, FULL, appears("state/transactions/pending/*")),
    "a held file's name is reserved": (kills.one_off, APART, appears("disk/ws/.claude/settings.json")),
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
        kills.report_of(call)
        os.kill(init, signal.SIGCONT)
        here.finish(call)
        kills.nothing_planted(here)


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
