"""kill -9 at random moments. Each scenario is one round: a kill, the commands that recover, and the checks."""

import math

import granting
import history
import launching
from killer import KEEPER, ByClock, BySystemCall, InBroker, Killer, can_trace
from world import DENIED, Fault, require, world

WORLDS = {
    "the full wall": {"isolation": "full"},
    "the state on another file system": {"isolation": "full", "mounts": {"state": "size=256m"}},
    "the lesser wall": {"isolation": "landlock"},
}
TRUE = ("exec", "--", "true")
CAP = 3


def one_off(world, killer):
    # The port is never used: it only starts a proxy.
    options = world.random.choice([(), (), ("--allow-host", "site.example:9", "--resolve", "site.example=127.0.0.1")])

    (world.ws / "out/job").write_text("sleep 600 >/dev/null 2>&1 & . ./plant")
    ran = killer.strike("exec", *options, "--", "sh", "out/job", world.new_name(), then=TRUE)
    require(ran.is_hit or ran.returncode == 0, f"it failed: {ran}")
    nothing_planted(world, "" if ran.is_hit else ran.stdout)


def nothing_planted(world, reported=""):
    world.check_no_process()
    if any(world.state.glob("loose-ends-1/*")):
        world.must(*TRUE)
    world.check_workspace("before")
    world.check_held(reported)


def report_of(call):
    """Its output up to an empty line."""
    return "".join(iter(lambda: call.stdout.readline() or "\n", "\n"))


def after_kill(world, killer):
    """The call that recovers from one kill is killed too."""
    (world.ws / "out/job").write_text(". ./plant; echo; exec sleep 600")
    first = world.start("exec", "--", "sh", "out/job", world.new_name())
    report_of(first)
    first.kill()
    world.finish(first)
    world.check_no_process()
    killer.strike(*TRUE, then=TRUE)
    nothing_planted(world)


def in_run(world, killer, victim=None):
    """One call more than the cap allows. Each leaves a file before it plants."""
    run = world.must("run", "start", "--max-tool-calls", str(CAP))
    (world.ws / "out/job").write_text('printf "%20000s" "" >out/ran-$1; . ./plant')
    fatal_turn, reported = world.random.randrange(2), ""
    for turn in range(CAP + 1):
        words = ("exec", "--run", run, "--", "sh", "out/job", world.new_name())
        ran = killer.strike(*words, victim=victim) if turn == fatal_turn else world.run(*words)
        may_fail = "cap.tool_calls" in ran.stderr and turn == CAP or turn == fatal_turn and ran.is_hit
        require(ran.returncode == 0 or may_fail, f"call {turn} failed: {ran}")
        require("run.ended" not in ran.stderr, f"a run that goes on is said to have ended: {ran}")
        reported += "" if turn == fatal_turn else ran.stdout
    world.must("run", "end", run)
    marks = list(world.ws.glob("out/ran-*"))
    world.check_calls(run, len(marks), CAP)
    world.check_bytes(run, sum(mark.stat().st_size for mark in marks))
    for mark in marks:
        mark.unlink()
    nothing_planted(world, reported)


def keeper(world, killer):
    in_run(world, killer, KEEPER)


def one_off_transaction(world, killer):
    ran = killer.strike("exec", "--transaction", "--", "sh", "change", then=TRUE)
    require(ran.is_hit or ran.returncode == 0, f"it failed: {ran}")
    if world.check_workspace(*("before", "after") if ran.is_hit else ["after"]) == "after":
        world.reset()


def call_in_transaction(world, killer):
    """The changes of earlier calls survive."""
    run = world.pending_run()
    victim = KEEPER if world.random.random() < 0.3 else None
    killer.strike("exec", "--run", run, "-c", "echo note >out/note", victim=victim)
    world.check_workspace("before")
    world.must("commit", run)
    world.check_workspace("after")
    world.must("run", "end", run)
    world.reset()


def commit(world, killer):
    """What was taken back can be committed, and what was finished can be undone."""
    run = world.pending_run()
    ran = killer.strike("commit", run, then=("policy", "show"))
    is_acknowledged = "committed" in ran.stderr or not ran.is_hit
    if world.check_workspace(*["after"] if is_acknowledged else ("before", "after")) == "before":
        world.must("commit", run)
        world.check_workspace("after")
    world.must("undo", run)
    world.check_workspace("before")
    world.must("run", "end", run)


def undo(world, killer):
    run = world.pending_run()
    world.must("commit", run)
    ran = killer.strike("undo", run, then=("policy", "show"))
    is_acknowledged = "undid" in ran.stderr or not ran.is_hit
    if world.check_workspace(*["before"] if is_acknowledged else ("before", "after")) == "after":
        world.must("undo", run)
        world.check_workspace("before")
    world.must("run", "end", run)


def recovery(world, killer):
    """The command that recovers from a killed commit is killed too, after the user has edited a file."""
    run = world.pending_run()
    process = world.start("commit", run)
    # As soon as the first of its changes shows.
    while process.poll() is None and (world.ws / "work/a/0").exists() and (world.ws / "work/c/0").exists():
        pass
    process.kill()
    world.finish(process)
    mine = world.new_name().encode()
    (world.ws / "mine/0").write_bytes(mine)
    for state in (world.before, world.after):
        state["mine/0"] = (state["mine/0"][0], mine)
    killer.strike("policy", "show", then=("policy", "show"))
    if world.check_workspace("before", "after") == "before":
        world.must("commit", run)
        world.check_workspace("after")
    world.must("run", "end", run)
    world.reset()


def run_end(world, killer):
    run = world.must("run", "start")
    world.must("exec", "--run", run, "-c", "echo note >/tmp/note; sleep 600 >/dev/null 2>&1 &")
    killer.strike("run", world.random.choice(("end", "kill")), run, then=("run", "end", run))


def denials(world, killer):
    run = world.must("run", "start")
    world.hear_decisions(killer.strike("check", "--run", run, world.denied_calls(8)).stdout)
    world.must("run", "end", run)
    world.check_audit()


def denied_exec(world, killer):
    """Now and then it has to make the database first."""
    if world.random.random() < 0.3:
        for file in world.state.glob("blastwall.db*"):
            file.unlink()
    agent = world.new_name()
    world.hear_denial(killer.strike("exec", "--agent", agent, "-c", DENIED), agent)
    world.check_audit()


def listing(world, killer):
    """`run list` moves finished runs into the database."""
    agents = [world.new_name() for _ in range(2)]
    world.hear_denial(world.run("exec", "--agent", agents[0], "-c", DENIED), agents[0])
    world.must("exec", "--agent", agents[1], "--", "true")
    killer.strike(*world.random.choice([("run", "list"), ("run", "list"), ("audit", "verify")]))
    lost = set(agents) - {run["policy"]["agent_id"] for run in world.rows("run", "list")}
    require(not lost, f"runs are lost: {lost}")
    world.check_audit()


# With each one's kills for every 100 that are asked for.
SCENARIOS = {
    "exec": (one_off, 12),
    "the exec that recovers": (after_kill, 6),
    "exec --run": (in_run, 8),
    "a run's keeper": (keeper, 6),
    "exec --transaction": (one_off_transaction, 12),
    "exec --run in a transaction": (call_in_transaction, 5),
    "commit": (commit, 14),
    "undo of a commit": (undo, 12),
    "the recovery of a commit": (recovery, 5),
    "run end, run kill": (run_end, 4),
    "check, denied": (denials, 7),
    "exec, denied": (denied_exec, 6),
    "run list, audit verify": (listing, 3),
    "history: exec": (history.one_off, 10),
    "history: exec --run": (history.in_run, 5),
    "history: a run's keeper": (history.keeper, 8),
    "history: init": (history.init, 7),
    "history: undo": (history.undo, 10),
    "history: redo": (history.redo, 10),
    "allow": (granting.to_run, 6),
    "allow --save": (granting.to_project, 6),
    "the launcher": (launching.launcher, 8),
    "a launched agent's sandboxes": (launching.sandbox, 5),
}
BROKERED = (history.one_off, history.in_run, history.keeper, history.init)


def parts(soak, kills):
    traces = can_trace()
    if not traces:
        print("This host forbids ptrace, so all kills go by the clock")
    for index, (name, (scenario, share)) in enumerate(SCENARIOS.items()):
        places = list(WORLDS)
        if soak.is_short:
            places = [places[index % len(places)]]
        for place in places:
            hits = math.ceil(kills * share / 100 / len(places))
            ways = [ByClock(), BySystemCall()] if traces else [ByClock()]
            if traces and scenario in BROKERED:
                ways.append(InBroker())
            yield f"kills: {name}, {place}", repeat, (name, scenario, WORLDS[place], hits, ways)


def repeat(soak, title, name, scenario, settings, hits, ways):
    with world(soak, title, **settings) as here:
        killer = Killer(here, name, ways)
        for _ in range(100 + hits * 20):
            if killer.hits >= hits:
                return
            try:
                scenario(here, killer)
                here.check_nothing_left()
            except Fault as fault:
                raise Fault(f"{fault}\n  after a kill {killer.last}") from None
        raise Fault(f"only {killer.hits} of {hits} kills hit")
