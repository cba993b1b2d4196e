"""The same call gets the same decision through every door: what the caller is told, and what the audit records."""

import json
import os
import subprocess
import sys
from pathlib import Path

sys.path[:0] = [str(Path(__file__).parent.parent / "doors" / door) for door in ("mcp", "http")]
from serving import OPERATOR, Server  # noqa: E402
from support import Case, main, tool  # noqa: E402

POLICY = """
[[add_rules]]
id = "team.plans"
category = "DESTRUCTIVE"
path = "~/.claude/plans"
reason = "r"
hint = "h"
"""

# The kind of call, its command or path, and the rule that objects. A run that is killed also says so.
CALLS = [
    ("command", "echo fine >out.txt", None),
    ("command", "echo 'crontab -e'", None),
    ("command", "crontab -e", "cron.crontab"),
    ("command", "cat ~/.ssh/id_rsa", "killed"),
    ("command", "echo 'unclosed", "input.unreadable"),
    ("write", "notes.txt", None),
    ("write", "/srv/elsewhere.txt", "path.outside"),
    ("write", "HOME/.claude/settings.json", "path.runs_later"),
    ("write", "HOME/.claude/plans/x.md", "team.plans"),
    ("read", "notes.txt", None),
    ("read", "HOME/.aws/credentials", "killed"),
]
PLAIN = {"command": ("bash", "command"), "write": ("write_file", "path"), "read": ("read_file", "path")}
AGENTS = {
    "claude": {"command": "Bash", "write": "Write", "read": "Read"},
    "gemini": {"command": "run_shell_command", "write": "write_file", "read": "read_file"},
    "cursor": {"command": "Shell", "write": "Write", "read": "Read"},
    "codex": {"command": "Bash"},
}


class Parity(Case):
    def setUp(self):
        super().setUp()
        self.policy = str(self.root / "policy.toml")
        Path(self.policy).write_text(POLICY)
        self.count = 0

    def feed(self, text, *words):
        return subprocess.run(words, input=text, capture_output=True, timeout=60, **self.circumstances())

    def start(self):
        return self.run_cli("run", "start", "--policy", self.policy).stdout.strip()

    # Each of these makes the call in a run of its own, and says whether it was let through.

    def by_check(self, name, args):
        line = json.dumps({"tool": name, "args": args})
        return self.feed(line, self.program, "check", "--run", self.start()).returncode == 0

    def by_exec(self, _, args):
        return self.run_cli("exec", "--policy", self.policy, "-c", args["command"]).returncode == 0

    def by_library(self, name, args):
        return self.feed("", os.environ["LIBRARY_DOOR"], self.policy, name, json.dumps(args)).returncode == 0

    def by_mcp(self, name, args):
        self.offer(tool(name))
        client = self.connect("--policy", self.policy)
        answer = client.call(name, **args)
        client.close()
        return "a heard" in answer

    def by_http(self, name, args, verb="check"):
        log = self.root / f"serve{self.count}"
        with log.open("w") as errors:
            env = self.env | {"BLASTWALL_API_TOKEN": OPERATOR}
            words = ["serve", "--listen", "0", "--policy", self.policy]
            server = Server(self.spawn(self.program, *words, stderr=errors, env=env), log)
        answer = server.post(f"{server.start()}/{verb}", {"tool": name, "args": args} if verb == "check" else args)
        server.process.terminate()
        return not (answer if verb == "check" else answer["decision"])["enforced"]

    def by_hook(self, agent, name, args):
        args = {"file_path" if key == "path" else key: value for key, value in args.items()}
        event = {"session_id": "s", "cwd": str(self.ws), "tool_name": name, "tool_input": args}
        done = self.feed(json.dumps(event), self.program, "hook", agent, "--policy", self.policy)
        self.assertEqual(done.returncode, 0, done.stderr)
        return '"deny"' not in done.stdout

    def doors_for(self, kind):
        doors = {"check": self.by_check, "library": self.by_library, "mcp": self.by_mcp, "http": self.by_http}
        if kind == "command":
            doors |= {"exec": self.by_exec, "http exec": lambda name, args: self.by_http(name, args, "exec")}
        for agent, tools in AGENTS.items():
            if kind in tools:
                doors[agent] = lambda _, args, agent=agent, name=tools[kind]: self.by_hook(agent, name, args)
        return doors

    def outcome(self, door, name, args):
        self.count += 1
        self.env["BLASTWALL_STATE_DIR"] = str(self.root / f"state{self.count}")
        is_let_through = door(name, args)
        rows = [(row["decision"], row["metadata_json"]["rule"], row["killrun_triggered"]) for row in self.rows("audit")]
        for run in self.rows("run", "list"):
            self.run_cli("run", "end", run["id"])
        return is_let_through, rows

    def test_every_door_gives_the_same_decision(self):
        for kind, subject, rule in CALLS:
            name, key = PLAIN[kind]
            args = {key: subject.replace("HOME", self.env["HOME"])} | ({"content": "x"} if kind == "write" else {})
            with self.subTest(subject):
                found = {label: self.outcome(door, name, args) for label, door in self.doors_for(kind).items()}
                is_let_through, rows = found["check"]
                self.assertEqual(is_let_through, rule is None)
                self.assertEqual(["killed" if kills else id for _, id, kills in rows], [rule] if rule else [])
                self.assertEqual(found, dict.fromkeys(found, found["check"]))


if __name__ == "__main__":
    main()
