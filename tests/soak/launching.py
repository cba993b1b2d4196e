"""Kills of a launched agent's processes. A script stands in for Claude Code."""

import os

import enclosure
import history
from killer import INIT, KEEPER
from world import require

# It makes some changes itself, as file tools do, and has its shell tool make the rest.
AGENT = r"""#!/bin/sh
[ "$1" = --version ] && exec echo 2.9.0
sh change || exit
printf '{"session_id":"%s","cwd":"%s","tool_name":"Bash","tool_input":{"command":"sh wreck"}}' "$TALK" "$PWD" |
  $PROGRAM hook claude --launched && $PROGRAM shell-line claude "$TALK" 'sh wreck'
"""


def launcher(world, killer, victim=None):
    history.prepare(world)
    agent = world.root / "home/bin/claude"
    if not agent.exists():
        agent.parent.mkdir()
        world.env |= {"PATH": f"{agent.parent}:{world.env['PATH']}", "ANTHROPIC_API_KEY": "made-up"}
    agent.write_text(AGENT.replace("$TALK", world.new_name()).replace("$PROGRAM", str(world.soak.program)))
    agent.chmod(0o755)
    ran = killer.strike("claude", victim=victim)
    require(ran.is_hit or ran.returncode == 0, f"it failed: {ran}")
    if ran.returncode == 0:
        world.check_workspace("after")
    world.eventually(lambda: (left := world.programs()) and f"the agent's programs live on: {left}")
    world.check_no_process()
    history.check_undo(world, "before", "--all")
    tidy_as_a_later_run_does(world)


def tidy_as_a_later_run_does(world):
    """A launcher that dies before its agent starts leaves an open run. A private folder goes when it is a minute old."""
    for folder in enclosure.temporary_files():
        os.utime(folder, (0, 0))
    world.must("exec", "--run", world.must("run", "start"), "--", "true")
    for run in world.rows("run", "list"):
        if run["status"] == "running":
            world.must("run", "end", run["id"])


def sandbox(world, killer):
    launcher(world, killer, world.random.choice((INIT, KEEPER)))
