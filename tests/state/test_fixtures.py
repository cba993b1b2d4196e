"""What earlier builds stored must open. make-fixture made each fixture, and none is ever changed."""

import json
import shutil
import subprocess
import time
import unittest
from pathlib import Path

from packing import unpack
from serving import CRON, HARMLESS, WithDatabase

PLACE = "/var/tmp/blastwall-fixture"
FIXTURES = sorted(Path(__file__).parent.glob("fixtures/*"))


class Fixtures(WithDatabase):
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


if __name__ == "__main__":
    unittest.main()
