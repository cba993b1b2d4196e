"""What earlier builds stored must open. make-fixture and make-work-fixture made the fixtures, which never change."""

import json
import shutil
import subprocess
import time
import unittest
from pathlib import Path

from packing import unpack
from serving import CRON, HARMLESS, WithDatabase

PLACE = "/var/tmp/blastwall-fixture"
HERE = Path(__file__).parent
FIXTURES = sorted(HERE.glob("fixtures/schema-*"))
WORK = HERE / "fixtures/work-0.1.0"


class InPlace(WithDatabase):
    """Shows a copy of a fixture at the path where it was made."""

    def setUp(self):
        super().setUp()
        self.copy = self.root / "copy"
        self.env |= {"HOME": f"{PLACE}/home", "BLASTWALL_STATE_DIR": f"{PLACE}/state"}
        self.frame = "bwrap --die-with-parent --unshare-user --uid 0 --gid 0 --dev-bind / / --tmpfs /tmp".split()
        if not shutil.which("bwrap") or subprocess.run([*self.frame, "true"]).returncode != 0:
            self.skipTest("bubblewrap can't show a fixture at its path here")
        self.frame += ["--tmpfs", "/var/tmp", "--bind", self.root, self.root, "--ro-bind", self.program, self.program]
        self.frame += ["--bind", self.copy, PLACE, "--chdir", f"{PLACE}/ws"]
        self.assertTrue(FIXTURES)

    def launch(self, words, env, **streams):
        return subprocess.Popen([*self.frame, self.program, *words], env=self.env | env, **streams)

    def stop(self, process, env):
        process.kill()
        process.wait()

    def load(self, fixture):
        subprocess.run(["sh", "-c", 'chmod -R u+rwx "$0" 2>/dev/null; rm -rf "$0"; mkdir "$0"', self.copy], check=True)
        unpack(fixture, self.copy)
        (self.copy / "state/last-prune.txt").touch()  # No prune is due.
        return json.loads((fixture / "ids.json").read_text())


class Fixtures(InPlace):
    def check_database(self, ids):
        statuses = [self.shown("run", "show", ids[name])["status"] for name in ("live", "finished", "killed")]
        self.assertEqual(statuses, ["running", "completed", "killed_sandbox"])
        self.assertEqual(self.check(ids["killed"], HARMLESS)["rule"], "run.killed")
        self.assertIn(ids["denied"], self.cli("proposal", "list", "--all", "--json")[1])
        self.assertEqual(self.check(ids["live"], CRON)["decision"], "blocked")
        self.assertEqual([self.check(ids["live"], HARMLESS)["enforced"] for _ in "123"], [False, False, True])
        server = self.serve()
        self.assertEqual(server.get("/v1/whoami", token=ids["token"])["tenant_id"], "acme")
        self.assert_error(server.ask("GET", "/v1/whoami", token=ids["revoked"]), 401)
        self.check_timeline(server, ids)
        # Its queries could deadlock with the loading of the next fixture.
        self.stop(server.process, {})
        chain = self.shown("audit", "verify", "--head", ids["head"])
        self.assertGreater(chain["rows"], ids["rows"])
        self.assertEqual(self.shown("report")["violations"], chain["rows"])

    def check_timeline(self, server, ids):
        """A run from before there were logs has only its new calls."""
        calls = [row["call"] for row in server.get(f"/v1/runs/{ids['live']}/log")["items"] if "call" in row]
        self.assertEqual(calls, list(range(1, 8 if "edited" in ids else 5)))
        if "edited" not in ids:
            return
        run = f"/v1/runs/{ids['edited']}"
        (name,) = server.get(run + "/log")["items"][0]["changed"]
        self.assertIn("-before\n+after\n", server.get(run + "/diff?call=1")["patch"])
        server.post(run + "/undo")
        self.assertEqual((self.copy / "ws" / name).read_text(), "before\n")

    def check_pruning(self, ids):
        if time.time() < ids["made_at"]:  # By this machine's clock, nothing in it is old yet.
            return
        self.assertGreater(self.shown("prune", "--older-than", "0s")["runs"], 0)
        self.assertEqual(self.shown("audit", "verify")["rows"], 0)

    def test_a_state_folder(self):
        for fixture in FIXTURES:
            with self.subTest(fixture.name):
                ids = self.load(fixture)
                self.check_database(ids["sqlite"])
                self.assertEqual(self.shown("policy", "show")["max_tool_calls"], 3)
                self.assertIn("changed since it was pinned", self.cli("mcp", "approve", "--dry-run")[1])

                before = self.shown("report")
                event = {
                    "session_id": "old",
                    "cwd": f"{PLACE}/ws",
                    "tool_name": "Read",
                    "tool_input": {"file_path": "x"},
                }
                hook = self.launch(["hook", "claude"], {}, stdin=subprocess.PIPE)
                hook.communicate(json.dumps(event).encode())
                after = self.shown("report")
                self.assertEqual((after["runs"], after["calls"]), (before["runs"], before["calls"] + 1))

                pending, committed = ids["pending"], ids["committed"]
                self.assertIn("+new", self.cli("diff", pending)[1])
                for words in (["commit", pending], ["undo", committed]):
                    status, said = self.cli(*words)
                    self.assertEqual(status, 0, said)
                texts = [(self.copy / "ws" / name).read_text() for name in ("added", "removed")]
                self.assertEqual(texts, ["new\n", "kept\n"])
                self.check_pruning(ids)

    def test_a_postgresql_database(self):
        self.load(FIXTURES[0])
        self.use_database()
        for fixture in FIXTURES:
            with self.subTest(fixture.name):
                ids = self.load(fixture)
                self.sql("DROP SCHEMA public CASCADE; CREATE SCHEMA public", (fixture / "postgres.sql").read_text())
                # Replicas that start together upgrade the tables once.
                replicas = [self.launch(["token", "list"], {}, stdout=subprocess.DEVNULL) for _ in "123"]
                self.assertEqual([replica.wait() for replica in replicas], [0, 0, 0])
                self.check_database(ids["postgres"])
                self.check_pruning(ids)


class UnfinishedWork(InPlace):
    def setUp(self):
        super().setUp()
        self.frame += ["--cap-add", "ALL"]  # Without capabilities, uid 0 can make no user namespace of its own.
        self.ids = self.load(WORK)

    def test_transactions_end_as_they_did_with_the_release_that_began_them(self):
        script = shutil.copy(HERE / "finish-work", self.root)
        words = [*self.frame, script, self.program]
        done = subprocess.run(words, env=self.env | self.ids, capture_output=True, text=True, timeout=120)
        self.maxDiff = None
        self.assertEqual(done.stdout, (WORK / "finished.txt").read_text(), done.stderr)

    def test_a_private_key_that_can_no_longer_be_committed_is_set_aside(self):
        key = self.copy / "ws/key/server.pem"
        before = key.read_text()
        status, said = self.cli("commit", self.ids["key"])
        (kept,) = self.copy.glob("state/set-aside/*/1-server.pem")
        self.assertEqual((status, key.read_text(), kept.read_text()), (0, before, before + "renewed\n"))
        self.assertIn(f"{PLACE}/{kept.relative_to(self.copy)}", said)

    def test_allowing_a_host_opens_no_other(self):
        self.assertEqual(self.cli("allow", "--run", self.ids["asking"], "--allow-host", "example.test")[0], 0)
        self.assertEqual(self.shown("policy", "show", "--run", self.ids["asking"])["allow_hosts"], ["example.test"])

    def check_proposals(self, *options):
        for line in self.cli("proposal", "list", "--json")[1].splitlines():
            self.assertEqual(self.cli("proposal", "approve", json.loads(line)["id"])[0], 0)
        said = [
            self.cli("exec", *options, "-c", f"PASSWORD=made-up touch {name}")
            for name in ("pending", "approved", "denied", "approved")
        ]
        self.assertEqual([status for status, _ in said], [0, 0, 126, 126], said)
        self.assertIn("proposal.denied", said[2][1])

    def test_the_proposals_of_a_lasting_run_hold(self):
        self.assertIn("took back the interrupted commit", self.cli("run", "list")[1])
        self.check_proposals("--run", self.ids["asking"])

    def test_the_proposals_of_single_calls_hold(self):
        self.assertIn("took back the interrupted commit", self.cli("run", "list")[1])
        options = ("--policy", f"{PLACE}/home/ask.toml")
        then, now = (self.shown("policy", "show", *words) for words in (("--run", self.ids["asking"]), options))
        if any(then[key] != now[key] for key in ("system", "aliases", "read")):
            self.skipTest("this machine has other system folders than the fixture's, and so another policy")
        self.check_proposals(*options)


if __name__ == "__main__":
    unittest.main()
