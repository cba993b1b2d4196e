"""`prune` and the retention, on both databases."""

import fcntl
import json
import os
import sqlite3
import subprocess
import unittest
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path

from serving import CRON, HARMLESS, TOP, WithDatabase, until

LONG_AGO = (1e9, 1e9)


def counts(pruned):
    return {name: count for name, count in pruned.items() if type(count) is int and count and name != "version"}


class Pruning:
    def setUp(self):
        super().setUp()
        self.state = self.root / "state"

    def start(self, *options):
        run = self.cli("run", "start", *options)[1].split()[-1]
        self.addCleanup(self.cli, "run", "end", run)
        return run

    def prune(self, *words, age="0s"):
        pruned = self.shown("prune", "--older-than", age, *words)
        return pruned | {"database_bytes": 0}

    def runs(self):
        return [json.loads(line)["id"] for line in self.cli("run", "list", "--json")[1].splitlines()]

    def converse(self, name):
        event = {"session_id": name, "cwd": str(self.ws), "tool_name": "Read", "tool_input": {"file_path": "x"}}
        hook = self.launch(["hook", "claude"], {}, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.assertEqual(hook.communicate(json.dumps(event).encode())[0], b"")
        run = self.runs()[-1]
        self.addCleanup(self.cli, "run", "end", run)
        return run

    def leave_for_years(self, run):
        self.sql(f"UPDATE run_sandboxes SET created_at = '2001', active_at = '2001' WHERE id = '{run}'")
        for file in self.state.glob(f"*runs/{run}"):
            os.utime(file, LONG_AGO)

    def test_what_is_old_goes_and_what_is_young_or_in_use_stays(self):
        (self.outside / "ask.toml").write_text('[rules]\nCRON = "ask"\n')
        (self.ws / "name").write_text("notes")
        (self.state / "set-aside/conflict").mkdir(parents=True)
        self.cli("exec", "--transaction", "-c", "echo new >file")
        self.cli("exec", "-c", "echo {} >$(cat name)")
        killed, idle = self.start("--policy", self.outside / "ask.toml"), self.start()
        self.check(killed, CRON)
        self.cli("token", "create", "--run", killed)
        self.cli("run", "kill", killed)
        self.cli("token", "revoke", self.shown("token", "create", "--tenant", "a")["id"])
        self.cli("token", "create", "--tenant", "b")
        abandoned, resumed = self.converse("abandoned"), self.converse("resumed")
        for run in (abandoned, resumed):
            self.leave_for_years(run)
        self.check(resumed, HARMLESS)
        cutoff = datetime.now(UTC).isoformat()
        self.check(idle, CRON)
        self.cli("exec", "-c", "true")
        before = self.runs()

        expected = {"runs": 4, "abandoned_runs": 1, "audit_rows": 1, "proposals": 1, "tokens": 2, "conversations": 1}
        expected |= {"undo_records": 1, "set_aside_folders": 1, "scratch_folders": 2, "logs": 4, "history_records": 1}
        for words in (["--abandoned-runs", "--dry-run"], ["--abandoned-runs"]):
            self.assertEqual(self.runs(), before)
            self.assertEqual(counts(self.prune(*words, age=cutoff) | {"leftovers": 0}), expected)
        self.assertEqual(counts(self.prune(age=cutoff)), {})
        self.assertEqual(self.runs(), [resumed, idle, before[-1]])
        self.assertEqual([Path("/tmp/agent", run).exists() for run in (killed, abandoned, idle)], [False, False, True])
        self.assertEqual([*self.state.glob("set-aside/*"), *self.state.glob("transactions/*/*")], [])
        self.assertEqual(self.shown("token", "list")["tenant_id"], "b")
        self.assertEqual(self.converse("abandoned") in before, False)
        self.assertEqual(self.check(idle, HARMLESS)["decision"], "allowed")
        chain = self.shown("audit", "verify")
        self.assertEqual((chain["rows"], chain["pruned"], chain["pruned_before"][:26]), (1, 1, cutoff[:26]))
        status, said = self.cli("learn", "--run", idle)
        self.assertEqual((status, "first rows may be gone" in said), (2, True))

    def test_an_open_run_stays_however_old_it_is(self):
        run = self.converse("old")
        self.leave_for_years(run)
        self.assertEqual(counts(self.prune("--pending-changes")), {"kept_open": 1})
        self.assertIn("--abandoned-runs", self.cli("prune", "--older-than", "0s")[1])
        self.assertEqual(self.converse("old"), run)
        self.assertEqual(self.shown("run", "show", run)["usage"]["tool_calls"], 2)

    def test_a_server_forgets_a_pruned_run(self):
        server = self.serve()
        started = server.post("/v1/runs", {})
        path = f"/v1/runs/{started['id']}"
        server.post(f"{path}/check", CRON)
        server.post(f"{path}/end")
        self.assertEqual(self.prune()["runs"], 1)
        self.assert_error(server.ask("POST", f"{path}/check", HARMLESS), 404)
        self.assertEqual(self.runs(), [])
        chain = server.get("/v1/audit/verify")
        self.assertEqual((chain["intact"], chain["rows"], chain["pruned"]), (True, 0, 1))

    def test_a_search_by_time_finds_rows_whose_clocks_differed(self):
        self.check(self.start(), CRON, times=5)
        self.sql(
            "UPDATE sandbox_violations SET timestamp = '2001', tool_name = 'old' WHERE seq IN (1, 3)",
            "UPDATE sandbox_violations SET timestamp = '2999', tool_name = 'ahead' WHERE seq = 2",
        )
        server = self.serve()
        for order, expected in (("oldest", ["ahead", "bash", "bash"]), ("newest", ["bash", "bash", "ahead"])):
            path = f"/v1/audit?since=1d&limit=2&order={order}"
            first = server.get(path)
            rows = first["items"] + server.get(f"{path}&cursor={first['next']}")["items"]
            self.assertEqual([row["tool_name"] for row in rows], expected)

    def test_pending_changes_go_only_when_asked(self):
        changed, unchanged = self.start("--transaction"), self.start("--transaction")
        for run, command in ((changed, "echo new >file"), (unchanged, "true")):
            self.cli("exec", "--run", run, "-c", command)
            self.cli("run", "end", run)
        self.assertEqual(self.prune()["kept_for_changes"], [changed])
        self.assertEqual(self.runs(), [changed])
        self.assertIn("+new", self.cli("diff", changed)[1])
        self.assertEqual(counts(self.prune("--pending-changes")), {"runs": 1, "logs": 1, "pending_transactions": 1})
        self.assertEqual([*self.state.glob("transactions/*/*"), *self.ws.iterdir()], [])

    def test_a_young_commit_keeps_its_old_run(self):
        run = self.start("--transaction")
        self.cli("exec", "--run", run, "-c", "echo new >file")
        self.cli("commit", run)
        self.cli("run", "end", run)
        self.leave_for_years(run)
        self.assertEqual(counts(self.prune(age="1d")), {})
        self.assertEqual(self.cli("undo", run)[0], 0)

    def test_the_chain_tells_a_prune_from_a_deletion(self):
        run = self.start()
        self.check(run, CRON, times=3)
        head = self.shown("audit", "verify")["head"]
        self.sql("UPDATE sandbox_violations SET tool_name = 'other' WHERE seq = 2")
        self.assertEqual(self.prune()["chain_faults"], 1)
        self.assertEqual(self.shown("audit", "verify", "--head", head)["pruned_faults"], 1)
        self.check(run, CRON, times=2)

        def faults():
            status, said = self.cli("audit", "verify", "--json")
            return status, [(fault["kind"], fault["seq"]) for fault in json.loads(said)["faults"]]

        self.assertEqual(faults(), (0, []))
        self.sql(
            "UPDATE audit_chain SET base_seq = 5, base_hash = (SELECT chain_hash FROM sandbox_violations WHERE seq = 5)",
            "DELETE FROM sandbox_violations WHERE seq = 5",
            "UPDATE audit_prunes SET last_seq = 5",
        )
        self.assertEqual(faults(), (1, [("inserted", 4)]))
        self.sql("DELETE FROM audit_prunes")
        self.assertEqual(faults(), (1, [("removed", 1)]))

    def test_the_retention_keeps_rows_that_were_made_to_look_old(self):
        self.check(self.start(), CRON, times=3)
        self.cli("retention", "30d")
        self.sql("UPDATE sandbox_violations SET timestamp = '2020-01-01T00:00:00.000000Z'")
        status, said = self.cli("prune")
        self.assertEqual(status, 2)
        self.assertIn("audit verify", said)
        status, said = self.cli("audit", "verify", "--json")
        self.assertEqual((status, json.loads(said)["rows"]), (1, 3))
        self.assertEqual(self.prune(age="30d")["chain_faults"], 3)

    def test_rates_leave_out_the_calls_whose_rows_were_pruned(self):
        self.check(self.start("--shadow"), CRON, times=4)
        self.assertEqual(self.shown("report")["calls"], 4)
        cutoff = self.prune()["older_than"]
        self.check(self.start("--shadow"), CRON)
        report = self.shown("report")
        self.assertEqual((report["since"], report["calls"], report["violations"]), (cutoff, 1, 1))

    def test_calls_and_checks_go_on_beside_prunes_that_are_killed(self):
        run = self.start()
        self.check(run, CRON, times=2200)
        cutoff = datetime.now(UTC).isoformat()
        with ThreadPoolExecutor() as pool:
            calls = pool.submit(self.check, run, CRON, times=300)
            bases = {0}
            while len(bases) < 3 and 2200 not in bases:
                pruner = self.launch(["prune", "--older-than", cutoff], {}, stdout=subprocess.DEVNULL)
                while (base := self.shown("audit", "verify")["pruned"]) in bases:
                    self.assertIn(pruner.poll(), (None, 0))
                bases.add(base)
                pruner.kill()
                pruner.wait()
            self.assertNotIn("error", calls.result())
        self.prune(age=cutoff)
        self.assertEqual(self.shown("audit", "verify")["rows"], 300)

    def test_the_retention_is_off_until_it_is_set_and_then_needs_no_command(self):
        log = self.state / "last-prune.txt"
        run = self.start()
        self.assertIsNone(self.shown("retention")["retention"])
        self.assertIn("no retention is set", self.cli("prune")[1])
        self.assertEqual(self.shown("retention", " 30D", "--abandoned-runs")["retention"], "30d")
        for trigger in (lambda: self.cli("exec", "-c", "true"), self.serve):
            run = self.start()
            self.leave_for_years(run)
            self.cli("exec", "-c", "true")
            self.assertIn(run, self.runs(), "no prune is due yet")
            log.write_text("")
            os.utime(log, LONG_AGO)
            trigger()
            until(lambda: "Removed" in log.read_text())
            self.assertNotIn(run, self.runs())
        self.assertIn("abandoned runs", self.cli("retention")[1])
        self.assertIsNone(self.shown("retention", "off")["retention"])


class Sqlite(Pruning, WithDatabase):
    def sql(self, *statements):
        database = sqlite3.connect(self.state / "blastwall.db")
        database.executescript(";".join(statements))
        database.close()

    def test_bad_ages_remove_nothing(self):
        self.cli("exec", "-c", "true")
        for age in ("6m", "6M", "30", "-1d", "soon", "", "2999-01-01"):
            self.assertEqual(self.cli("prune", f"--older-than={age}")[0], 2, age)
        for age in ("6m", "0d", "1h", "2020-01-01", "d", ""):
            self.assertEqual(self.cli("retention", age)[0], 2, age)
        with open(self.state / "prune.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            self.assertIn("under way", self.cli("prune", "--older-than", "0s")[1])
        self.assertEqual(len(self.runs()), 1)

    def test_a_running_call_keeps_its_run(self):
        call = self.launch(["exec", "-c", "touch began; cat"], {}, stdin=subprocess.PIPE)
        until((self.ws / "began").exists)
        self.leave_for_years(self.runs()[0])
        self.assertEqual(counts(self.prune("--abandoned-runs", "--pending-changes")), {})
        call.communicate()
        self.assertEqual((call.returncode, self.prune()["runs"]), (0, 1))

    def test_the_folder_shrinks(self):
        self.check(self.start(), CRON)
        subprocess.run(["python3", TOP / "bench/old_state.py", self.state, "200", "3000"], check=True)
        for name in ("calls/begun", "runs/begun", "arriving-file"):
            (self.state / name).parent.mkdir(exist_ok=True)
            (self.state / name).touch()
            os.utime(self.state / name, LONG_AGO)
        size = (self.state / "blastwall.db").stat().st_size
        pruned = self.prune("--abandoned-runs", age="8d")
        self.assertEqual((pruned["chain_faults"], pruned["leftovers"], pruned["abandoned_runs"]), (0, 3, 10))
        self.assertLess((self.state / "blastwall.db").stat().st_size, size / 10)
        self.assertEqual(list(self.state.glob("conversations/*")), [])


class Postgres(Pruning, WithDatabase):
    def setUp(self):
        super().setUp()
        self.use_database("fsync=off")

    def test_a_replica_spares_what_another_holds_and_each_clears_its_own_files(self):
        other = {"BLASTWALL_STATE_DIR": str(self.root / "other")}
        held, settled, abandoned = self.start("--transaction"), self.start("--transaction"), self.converse("old")
        for run in (held, settled):
            self.cli("exec", "--run", run, "-c", "echo new >file")
            self.cli("run", "end", run)
        self.cli("rollback", settled)
        self.cli("rollback", held, **other)
        self.leave_for_years(abandoned)
        pruned = json.loads(self.cli("prune", "--older-than", "0s", "--abandoned-runs", "--json", **other)[1])
        self.assertEqual((pruned["runs"], pruned["kept_for_changes"]), (2, [held]))
        for path in (*self.state.glob("conversations/*"), self.state / "logs" / abandoned):
            os.utime(path, LONG_AGO)
        removed = counts(self.prune())
        self.assertGreater(removed.pop("cache_bytes"), 0)
        self.assertEqual(removed, {"conversations": 1, "leftovers": 1, "logs": 1, "project_caches": 1})
        self.assertEqual(self.cli("commit", held)[0], 0)


if __name__ == "__main__":
    unittest.main()
