"""`blastwall allow` on live runs, proposals that open hosts, and grants given to `install`."""

import json
import signal
import socket
import subprocess
import unittest
import urllib.request
from pathlib import Path

from granting import AS_USER, GrantTest
from serving import HARMLESS, WithDatabase, until

PIN = "--resolve=docs.example=127.0.0.1"
SLEEPER = "sleep 60 >/dev/null 2>&1 & echo $! >pid"
ALIVE = "kill -0 $(cat pid) && "


class LiveRun(GrantTest):
    def setUp(self):
        super().setUp()
        self.write(self.outside / "spec.md", "the spec")

    def begin(self, *options, **env):
        self.id = self.start(*options, **env)
        self.inside(SLEEPER, **env)

    def inside(self, command, **env):
        return self.do("exec", "--run", self.id, "-c", command, **env)

    def refused(self, command, **env):
        return self.fails("exec", "--run", self.id, "-c", command, **env)

    def assert_live(self, *grant, **env):
        said = self.do("allow", *grant, **env)
        self.assertIn(self.id, said)
        self.assertNotIn("new sandbox", said)


class AtEachLevel(LiveRun):
    def test_a_host_a_pin_and_a_loopback_port_open_while_the_background_lives(self):
        port = self.site()
        self.begin()
        by_name, by_port = f"curl -fsS http://docs.example:{port}/", f"curl -fsS http://localhost:{port}/"
        self.assertIn(f"blastwall allow --run {self.id} docs.example", self.refused(by_name))
        self.assert_live("docs.example", PIN)
        self.assertEqual(self.inside(ALIVE + by_name), "served")
        self.assertIn(f"blastwall allow --run {self.id} ", self.refused(by_port))
        self.assert_live(f"localhost:{port}")
        self.assertEqual(self.inside(ALIVE + by_port), "served")

    def test_a_variable_and_higher_caps_arrive_while_the_background_lives(self):
        self.begin("--max-tool-calls", "2", "--max-bytes-written", "1M")
        self.assertEqual(self.inside('echo "[$SHOP_MODE]"', SHOP_MODE="dev"), "[]")
        self.assertIn(f"blastwall allow --run {self.id} --max-tool-calls N", self.refused("true"))
        self.assert_live("--env", "SHOP_MODE", "--max-tool-calls", "9", "--max-bytes-written", "50M")
        command = ALIVE + 'head -c 3M /dev/zero >big && sleep 0.1 && echo "[$SHOP_MODE]"'
        self.assertEqual(self.inside(command, SHOP_MODE="dev"), "[dev]")

    def test_a_path_can_be_read_and_then_written_and_undone(self):
        self.begin()
        self.write(self.ws / "change.sh", f"echo new >{self.outside}/spec.md")
        self.refused(f"cat {self.outside}/spec.md")
        self.do("allow", "--read", "../outside")
        self.assertEqual(self.inside(f"cat {self.outside}/spec.md"), "the spec")
        self.refused("sh change.sh")
        self.do("allow", "--write", self.outside)
        self.inside("sh change.sh")
        self.assertEqual((self.outside / "spec.md").read_text(), "new\n")
        self.do("undo", self.id)
        self.assertEqual((self.outside / "spec.md").read_text(), "the spec")

    def test_it_says_when_the_background_must_end(self):
        self.begin("--max-processes", "50")
        self.assertIn("background processes end", self.do("allow", "--max-processes", "200"))
        self.inside("for n in $(seq 80); do sleep 0.3 & done; wait")
        self.refused(ALIVE + "true")

    def test_a_secret_gets_its_value_from_the_person(self):
        port = self.site()
        self.begin()
        secret = f"--secret=SHOP_TOKEN=docs.example:{port}"
        self.assertIn("has no value", self.fails("allow", secret))
        self.do("allow", secret, PIN, SHOP_TOKEN="made-up-4711")
        said = self.inside(f'echo $SHOP_TOKEN; curl -fsS -H "Token: $SHOP_TOKEN" http://docs.example:{port}/')
        self.assertRegex(said, "^blastwall-secret-.*\nserved$")
        self.assertEqual(self.tokens, ["made-up-4711"])

    def test_a_secret_that_the_run_has_the_value_of_arrives_while_the_background_lives(self):
        port = self.site()
        self.begin(PIN, SHOP_TOKEN="made-up-4711")
        self.assert_live(f"--secret=SHOP_TOKEN=docs.example:{port}", SHOP_TOKEN="made-up-4711")
        self.inside(ALIVE + f'curl -fsS -H "Token: $SHOP_TOKEN" http://docs.example:{port}/')
        self.assertEqual(self.tokens, ["made-up-4711"])

    def test_a_port_is_published(self):
        with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as other:
            outer, inner = one.getsockname()[1], other.getsockname()[1]
        self.begin()
        self.write(self.ws / "page", "hello")
        self.inside(
            f"python3 -u -m http.server {inner} -b 127.0.0.1 >log 2>&1 & until grep -q port log; do sleep 0.02; done"
        )
        self.assertRaises(OSError, socket.create_connection, ("127.0.0.1", outer))
        self.assert_live("--publish", f"{outer}:{inner}")
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
            f"http://127.0.0.1:{outer}/page"
        ) as page:
            self.assertEqual(page.read(), b"hello")

    def test_run_show_says_where_a_port_has_moved(self):
        first, later = self.site(), self.site()
        self.begin("--publish", f"{first}:8001")
        self.assertIn("is taken", self.do("allow", "--publish", f"{later}:8002"))
        self.assertRegex(self.do("run", "show", self.id), r"8001 is published at 127.0.0.1:\d+.*8002 is published")
        self.do("run", "end", self.id)
        self.assertNotIn("moved_ports", self.shown("run", "show", self.id))

    def test_more_memory_arrives_while_the_background_lives(self):
        self.begin("--max-memory", "64M")
        self.assert_live("--max-memory", "512M")
        fill = "python3 -c 'import time; held = b\"x\" * (128 << 20); time.sleep(0.5); print(1)'"
        self.assertEqual(self.inside(ALIVE + fill), "1")
        self.fails("exec", "--max-memory", "64M", "-c", fill)

    def test_the_call_of_a_killed_client_is_closed(self):
        self.begin()
        client = self.launch(["exec", "--run", self.id, "-c", "echo x >made; sleep 60"], {})
        until((self.ws / "made").exists)
        client.send_signal(signal.SIGKILL)
        client.wait()
        log = self.root / "state/logs" / self.id
        # Only the file is read, because `blastwall log` would ask the broker itself.
        until(lambda: b"/ws/made" in log.read_bytes())
        self.inside("echo y >later")
        self.assertEqual([row["changed"] for row in self.rows("log", self.id)[1:]], [["made"], ["later"]])


class Landlock(AtEachLevel):
    isolation = "landlock"


class Mounts(LiveRun):
    def setUp(self):
        super().setUp()
        self.need_namespaces()

    def test_paths_are_mounted_while_the_background_lives(self):
        notes = self.write(self.home / "notes/todo", "in home")
        self.write(self.ws / "change.sh", 'echo new >"$1"')
        self.begin()
        self.assert_live("--read", notes, "--read", self.outside)
        self.assertEqual(self.inside(ALIVE + f"cat {notes} {self.outside}/spec.md"), "in homethe spec")
        self.refused(f"sh change.sh {self.outside}/spec.md")
        self.assert_live("--write", self.outside)
        self.inside(ALIVE + f"sh change.sh {self.outside}/spec.md")
        self.assertEqual((self.outside / "spec.md").read_text(), "new\n")
        self.do("undo", self.id)
        self.assertEqual((self.outside / "spec.md").read_text(), "the spec")

    def test_the_guard_holds_in_a_folder_that_came_late(self):
        self.git("init", self.outside)
        self.write(self.ws / "plant.sh", f"cd {self.outside}; echo id >plain; echo id >.git/hooks/pre-commit")
        self.begin()
        self.assert_live("--write", self.outside)
        self.cli("exec", "--run", self.id, "-c", "sh plant.sh")
        self.assertTrue((self.outside / "plain").exists())
        self.assertFalse((self.outside / ".git/hooks/pre-commit").exists())

    def test_a_folder_with_credentials_waits_for_a_sandbox_that_masks_them(self):
        self.write(self.home / ".aws/credentials", "made-up-4711")
        self.write(self.home / "plain", "plain")
        self.write(self.ws / "look.sh", "cat ~/plain ~/.aws/credentials; true")
        self.begin()
        self.assertIn("new sandbox", self.do("allow", "--read", self.home))
        said = self.inside("sh look.sh")
        self.assertIn("plain", said)
        self.assertNotIn("made-up-4711", said)


@unittest.skipUnless(AS_USER, "the other suite runs as an ordinary user already")
class MountsAsUser(Mounts):
    user = AS_USER


class Rules(LiveRun):
    def test_only_a_person_can(self):
        self.begin()
        self.write(self.ws / "try.sh", f"unset BLASTWALL_INSIDE; ./copy allow --run {self.id} docs.example")
        self.write(self.ws / "copy", Path(self.program).read_bytes()).chmod(0o755)
        self.refused("sh try.sh")
        self.assertIn("only a person", self.refused("./copy allow docs.example"))
        for command in ("blastwall allow docs.example", "uvx blastwall init --yes"):
            self.assertEqual(self.check(self.id, {"tool": "bash", "args": {"command": command}})["decision"], "blocked")
        self.assertEqual(self.shown("policy", "show", "--run", self.id)["allow_hosts"], [])

    def test_it_is_on_record_once_and_is_no_violation(self):
        self.begin()
        self.do("allow", "docs.example", "--sign")
        self.assertIn("already", self.do("allow", "DOCS.example"))
        details = [row["violation_detail"] for row in self.rows("audit")]
        self.assertEqual(details, ["a person allowed docs.example --sign"])
        self.assertIn(details[0], self.do("log", self.id))
        self.assertEqual(self.shown("report")["violations"], 0)
        self.do("audit", "verify")
        self.do("run", "end", self.id)
        self.assertEqual(self.shown("run", "show", self.id)["policy"]["allow_hosts"], ["docs.example"])

    def test_what_would_not_widen_is_refused(self):
        self.assertIn("--save", self.fails("allow", "docs.example"))
        self.id = self.start("--hide", self.outside)
        for words, cause in [
            ([], "name a host"),
            (["--max-tool-calls", "1"], "only be raised"),
            (["--tier", "student"], "--tier"),
            (["https://docs.example/x"], "no scheme"),
            (["localhost"], "needs a port"),
            (["api.openai.com"], "--llm"),
            (["--read", self.outside], "hidden"),
            (["--read", self.root / "state"], "own state"),
            (["--write", "missing"], "doesn't exist"),
        ]:
            self.assertIn(cause, self.fails("allow", *words))
        self.assertEqual(self.rows("audit"), [])
        other = self.start()
        self.assertIn(other, self.fails("allow", "docs.example"))
        self.do("run", "kill", other)
        self.assertIn("over", self.fails("allow", "--run", other, "docs.example"))
        self.assert_live("docs.example")

    def test_grants_at_once_all_count_and_a_torn_one_does_not(self):
        self.id = self.start()
        with open(self.root / "state/runs" / self.id, "ab") as file:
            file.write(b"\xb8\x40\x63tor")
        hosts = [f"host{number}.example" for number in range(6)]
        for process in [self.launch(["allow", host], {}, stdout=subprocess.DEVNULL) for host in hosts]:
            self.assertEqual(process.wait(), 0)
        self.assertEqual(sorted(self.shown("policy", "show", "--run", self.id)["allow_hosts"]), hosts)

    def test_a_door_that_has_the_run_open_follows(self):
        server = self.serve()
        path = server.start()
        reading = {"tool": "read_file", "args": {"path": str(self.outside / "spec.md")}}
        self.assertEqual(server.post(path + "/check", reading)["decision"], "restricted")
        self.do("allow", "--read", self.outside)
        self.assertEqual(server.post(path + "/check", reading)["decision"], "allowed")

    def test_no_request_turns_on_signing_or_the_agent(self):
        server = self.serve()
        for name in ("sign", "ssh_agent"):
            self.assert_error(server.ask("POST", "/v1/runs", {name: True}), 403, name)
        generous = self.serve("--sign")
        self.assertFalse(generous.get(generous.start(generous.tenant("acme"), sign=False))["policy"]["sign"])

    def test_an_approval_opens_the_host_that_was_asked_for(self):
        port = self.site()
        rules = self.write(self.outside / "ask.toml", '[rules]\nEXFIL = "ask"\n')
        options, upload = ["--policy", rules, PIN], f"curl -fsS -d x http://docs.example:{port}/"
        self.id = self.start(*options)
        for call in (["--run", self.id], options):
            self.fails("exec", *call, "-c", upload)
            self.assertIn(f"docs.example:{port}, until", self.do("proposal", "list"))
            self.do("proposal", "approve", self.shown("proposal", "list")["id"])
            self.assertEqual(self.do("exec", *call, "-c", upload), "served")
        self.assertEqual(self.inside(upload), "served")
        self.fails("exec", *options, "-c", upload)

    def test_grants_given_to_install_add_up(self):
        self.do("install", "claude", "--allow-host", "one.example", "--max-memory", "1G", "--shadow")
        self.do("install", "claude", "--allow-host", "two.example", "--max-memory", "2G")
        self.do("install", "claude", "--allow-host", "one.example")
        hooks = json.loads((self.home / ".claude/settings.json").read_text())["hooks"]["PreToolUse"]
        options = hooks[0]["hooks"][0]["command"].partition(" hook claude ")[2]
        self.assertEqual(options, "--allow-host one.example --allow-host two.example --max-memory 2G")


class Replicas(GrantTest, WithDatabase):
    def test_a_grant_reaches_another_replica(self):
        self.use_database()
        other = {"BLASTWALL_STATE_DIR": str(self.root / "other")}
        fetch = f"curl -fsS http://docs.example:{self.site()}/"
        run = self.start(PIN, "--max-tool-calls", "2")
        self.addCleanup(self.cli, "run", "end", run, **other)
        self.check(run, HARMLESS)
        self.fails("exec", "--run", run, "-c", fetch, **other)
        self.do("allow", "docs.example")
        self.do("allow", "--run", run, "--max-tool-calls", "9", **other)
        self.assertEqual(self.do("exec", "--run", run, "-c", fetch, **other), "served")
        self.assertEqual(self.check(run, HARMLESS)["decision"], "allowed")
        policy = self.shown("run", "show", run)["policy"]
        self.assertEqual((policy["allow_hosts"], policy["max_tool_calls"]), (["docs.example"], 9))


if __name__ == "__main__":
    unittest.main()
