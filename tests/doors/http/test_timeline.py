"""A run's log and what a person does from it: on SQLite, and through a replica that didn't run the calls."""

import json
import os
import subprocess
import time
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from serving import CRON, HARMLESS, NOBODY, TOP, WithDatabase, until

FETCH = {"tool": "bash", "args": {"command": "curl https://site.example/"}}
HOOK = "printf '#!/bin/sh\\necho hooked\\n' >.git/hooks/pre-commit"
PARSER = TOP / ".cache/service/python/bin/python"


class OnSqlite(WithDatabase):
    """`worker` gets the agent's calls, and `desk` the person's."""

    def start_servers(self, *words):
        self.worker = self.desk = self.serve(*words)

    def run_with(self, *commands, **options):
        run = self.worker.start(**options)
        for command in commands:
            self.worker.post(run + "/exec", {"command": command})
        return run

    def log(self, run, query=""):
        return self.desk.get(f"{run}/log?{query}")["items"]

    def waits(self, **more):
        return {run["id"]: run["waits_for"] for run in self.desk.get("/v1/runs?waiting=true", **more)["items"]}

    def test_a_call_is_shown_undone_and_redone(self):
        self.start_servers()
        run = self.run_with("echo one >file", "printf 'a\\0\\377' >blob; touch x y; exit 3", "crontab -e")
        rows = self.log(run)
        self.assertEqual([(row["call"], row["exit_code"]) for row in rows], [(1, 0), (2, 3), (3, None)])
        self.assertEqual(rows, [json.loads(line) for line in self.cli("log", run[9:], "--json")[1].splitlines()])
        self.assertIn("+one\n", self.desk.get(run + "/diff?call=1")["patch"])
        self.assertEqual(len(self.desk.get(run + "/diff")["changes"]), 4)
        self.assert_error(self.desk.ask("GET", run + "/diff?call=4"), 404, "no call 4")
        self.assert_error(self.desk.ask("POST", run + "/redo"), 409, "nothing to redo")

        self.assertEqual(self.desk.post(run + "/undo"), {"calls": [2], "changes": 3, "notes": []})
        (self.ws / "file").write_text("mine\n")
        status, refusal = self.desk.ask("POST", run + "/undo", {"call": 1})
        self.assertEqual((status, len(refusal["conflicts"]), os.listdir(self.ws)), (409, 1, ["file"]))
        self.desk.post(run + "/undo", {"call": 1, "force": True})
        self.assertEqual(([row.get("undone") for row in self.log(run)[:2]], os.listdir(self.ws)), ([True, True], []))
        self.assert_error(self.desk.ask("POST", run + "/redo", {"call": 2}), 409, "not of call 2")
        self.assertEqual([self.desk.post(run + "/redo")["calls"] for _ in "12"], [[1], [2]])
        self.assertEqual(((self.ws / "file").read_text(), (self.ws / "blob").read_bytes()), ("mine\n", b"a\0\xff"))
        self.assertIsNone(self.desk.get(run + "/summary")["last_undo"])

    def test_what_a_call_removed_is_told_from_what_it_wrote(self):
        self.start_servers()
        run = self.run_with("touch a b c", "rm a; mv b d; echo more >c")
        rows = [(row["changed"], row["removed"]) for row in self.log(run)]
        self.assertEqual(rows, [(["a", "b", "c"], []), (["a", "b", "c", "d"], ["a", "b"])])
        self.assertEqual(self.cli("exec", "--transaction", "-c", "rm c; touch e")[0], 0)
        self.assertRegex(self.cli("log")[1], r"changed +e\n +removed +c\n")

    def test_the_log_is_paged_and_filtered_and_shows_what_runs(self):
        self.start_servers()
        run = self.run_with("mkdir .git; touch .git/a Needle z", "false", "crontab -e")
        calls = lambda query: [row["call"] for row in self.log(run, query)]  # noqa: E731
        queries = ("only=changes", "only=failures", "only=denials", "text=needle", "order=newest")
        self.assertEqual([calls(query) for query in queries], [[1], [2], [3], [1], [3, 2, 1]])
        cut = self.log(run, "max_paths=3")[0]
        self.assertEqual((cut["changed"], cut["unnamed_changes"]), ([".git", "Needle", "z"], 1))
        cursor = self.desk.get(run + "/log?order=newest&limit=2")["next"]
        with ThreadPoolExecutor() as pool:
            call = pool.submit(self.worker.post, run + "/exec", {"command": "until [ -e go ]; do sleep 0.05; done"})
            running = until(lambda: self.desk.get(run + "/summary")["running"])
            (self.ws / "go").touch()
            call.result()
        self.assertEqual((running[0]["call"], self.desk.get(run + "/summary")["running"]), (4, []))
        self.assertEqual(calls(f"order=newest&cursor={cursor}"), [1])
        for query in ("cursor=x", "cursor=99", "only=cats", "limit=0"):
            self.assert_error(self.desk.ask("GET", f"{run}/log?{query}"), 400)

    def test_a_refused_host_waits_and_a_tenant_allows_only_what_the_server_has(self):
        self.start_servers("--allow-host", "site.example")
        token = self.desk.tenant("a")
        run = self.run_with(token=token, allow_hosts=[])
        self.assertTrue(self.worker.post(run + "/check", FETCH)["enforced"])
        self.worker.post(run + "/exec", {"command": "curl -s http://$(cat)/", "stdin": "other.example"})
        self.assertEqual(self.waits(token=token), {run[9:]: ["host"]})
        for hosts, status in ((["other.example"], 403), (["*"], 403), (["outward.delete"], 403), (["a b"], 400)):
            self.assert_error(self.desk.ask("POST", run + "/allow", {"hosts": hosts}, token=token), status)
        grants = [self.desk.post(run + "/allow", {"hosts": ["site.example:443"]}, token=token) for _ in "12"]
        self.assertEqual([grant["is_new"] for grant in grants], [True, False])
        self.assertFalse(self.worker.post(run + "/check", FETCH)["enforced"])
        standing = {"site.example:443": "open", "other.example:80": "closed"}
        self.assertEqual((self.desk.get(run + "/summary")["refused_hosts"], self.waits()), (standing, {}))
        self.assertEqual([row["event"] for row in self.worker.get(run + "/log?only=events")["items"]], ["grant"])

        # What an operator has added must not come with fresh caps at the tenant's wish.
        self.desk.post(run + "/allow", {"hosts": ["other.example"]})
        self.desk.post(run + "/kill")
        self.assert_error(self.desk.ask("POST", run + "/resume", token=token), 403, "other.example")
        self.assert_error(self.desk.ask("POST", run + "/allow", {"hosts": ["site.example"]}), 409, "over")

    def test_a_question_at_the_agents_own_prompt_does_not_wait_here(self):
        self.start_servers()
        event = {"session_id": "s", "cwd": str(self.ws), "tool_name": "Bash", "tool_input": FETCH["args"]}
        hook = self.launch(["hook", "claude"], {}, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self.assertIn("blastwall asks", hook.communicate(json.dumps(event | {"hook_event_name": "PreToolUse"}))[0])
        run = self.desk.get("/v1/runs")["items"][0]["id"]
        self.cli("exec", "-c", FETCH["args"]["command"])  # Nor does a run that is over.
        self.assertEqual(self.waits(), {})
        self.check(run, FETCH)
        self.assertEqual(self.waits(), {run: ["host"]})

    def test_a_spent_run_waits_and_is_resumed_once(self):
        self.start_servers("--allow-host", "site.example")
        token = self.desk.tenant("a")
        run = self.run_with("true", token=token, max_tool_calls=1)
        self.assert_error(self.desk.ask("POST", self.desk.start() + "/resume"), 409, "not killed")
        self.worker.post(run + "/check", HARMLESS)
        self.desk.post(run + "/allow", {"hosts": ["site.example"]}, token=token)
        self.assertEqual(self.waits(), {run[9:]: ["cap"]})
        self.assertEqual(self.cli("allow", "--run", run[9:], "--max-tool-calls", "2")[0], 0)
        self.assertEqual(self.waits(), {})
        self.check(run[9:], HARMLESS, times=2)
        made = self.desk.post(run + "/resume", token=token)
        self.assertEqual(self.worker.post(run + "/resume")["id"], made["id"])
        self.assertEqual((self.desk.get(run + "/summary")["resumed_as"], self.waits()), (made["id"], {}))
        self.assertFalse(self.desk.post(f"/v1/runs/{made['id']}/check", HARMLESS, token=made["token"])["enforced"])

    def test_held_files_are_read_whole_and_approved_only_by_who_may_reach_them(self):
        self.start_servers()
        subprocess.run(["git", "init", "-q", self.ws], check=True, user=self.user, env=self.env)
        run = self.run_with(f"{HOOK}; seq 20000 >>.git/hooks/pre-commit", tenant="a")
        self.assertEqual(self.waits(), {run[9:]: ["held_files"]})
        listed = self.desk.get("/v1/proposals?status=pending")["items"][-1]
        path, token = "/v1/proposals/" + listed["id"], self.desk.tenant("a")
        whole = [self.desk.get(path, **who)["args"]["diff"].endswith("+20000\n") for who in ({}, {"token": token})]
        self.assertEqual((listed["may_hide_code"], whole), (True, [True, False]))
        self.assert_error(self.desk.ask("POST", path + "/approve", token=token), 403, "outside the tenant's folder")
        self.assertFalse((self.ws / ".git/hooks/pre-commit").exists())
        self.assertEqual(self.desk.post(path + "/approve")["status"], "used")
        self.assertIn("hooked", (self.ws / ".git/hooks/pre-commit").read_text())

    def test_a_transaction_waits_until_it_is_committed(self):
        self.start_servers()
        run = self.run_with("echo new >file", transaction=True)
        self.assertEqual(self.waits(), {run[9:]: ["commit"]})
        self.assertIn("+new\n", self.desk.get(run + "/diff")["patch"])
        self.assert_error(self.desk.ask("GET", run + "/diff?call=1"), 409, "one diff together")
        self.assertEqual((self.desk.post(run + "/commit")["changes"], self.waits()), (1, {}))
        self.assertEqual(self.desk.get(run + "/summary")["last_commit"]["summary"], "applied 1 change: file")
        self.assertEqual((self.desk.post(run + "/undo")["changes"], os.listdir(self.ws)), (1, []))
        self.worker.post(run + "/exec", {"command": "ls"})
        self.worker.post(run + "/end")
        self.assertEqual((self.desk.get(run + "/summary")["last_commit"], self.waits()), (None, {}))

    def test_killing_a_run_that_has_ended_leaves_no_trace_and_every_kill_is_counted(self):
        self.start_servers()
        ended, asked, _ = self.run_with(), self.run_with(), self.run_with("cat ~/.ssh/id_rsa")
        self.desk.get(ended)
        self.worker.post(ended + "/end")
        self.assertEqual((self.desk.post(ended + "/kill")["status"], self.log(ended)), ("completed", []))
        self.desk.post(asked + "/kill")
        rates = self.desk.get("/v1/rates?since=1h")
        self.assertEqual((rates["killed"], rates["killed_runs"]), (1, 2))

    @unittest.skipUnless(PARSER.exists(), "run scripts/install-schemathesis")
    def test_opentelemetry_reads_the_export(self):
        self.start_servers()
        started = time.time_ns()
        run = self.run_with("sleep 0.1; touch $'\\xff\\n' é", "exit 3")
        self.worker.post(run + "/check", CRON | {"tool": "a\x1b"})
        self.desk.post(run + "/undo")
        export = self.desk.get(run + "/otlp")
        self.assertEqual(json.loads(self.cli("log", run[9:], "--otlp")[1]), export)
        words = [PARSER, Path(__file__).with_name("read_otlp.py")]
        read = subprocess.run(words, input=json.dumps(export), text=True, stdout=subprocess.PIPE, check=True)
        root, *spans = map(json.loads, read.stdout.splitlines())
        self.assertEqual((root["trace"], root["parent"]), (run[9:].replace("-", ""), ""))
        self.assertEqual([(span["parent"], span["status"]) for span in spans], [(root["id"], n) for n in (0, 2, 2, 0)])
        self.assertEqual(len({span["id"] for span in spans}), 4)
        first = spans[0]
        self.assertEqual((first["name"], spans[1]["process.exit.code"]), ("execute_tool bash", "3"))
        times = [started, root["start"], first["start"], first["end"] - 10**8, root["end"], time.time_ns()]
        self.assertEqual(times, sorted(times))


@unittest.skipUnless(os.geteuid() == 0, "OnSqlite has run as an ordinary user already")
class AsOrdinaryUserWithLandlock(OnSqlite):
    user = NOBODY
    test_opentelemetry_reads_the_export = test_the_log_is_paged_and_filtered_and_shows_what_runs = None

    def start_servers(self, *words):
        super().start_servers("--isolation", "landlock", *words)


class OnAnotherReplica(OnSqlite):
    """The command line is a third."""

    def start_servers(self, *words):
        self.use_database("fsync=off")
        self.worker, self.desk = (self.serve(*words, BLASTWALL_STATE_DIR=str(self.root / name)) for name in "12")

    def test_calls_on_both_have_one_numbering_and_each_goes_back_where_it_ran(self):
        self.start_servers()
        run = self.run_with("touch one")
        self.desk.post(run + "/exec", {"command": "touch two"})
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(lambda server: server.post(run + "/check", HARMLESS), [self.worker, self.desk] * 40))
        self.assertEqual(sorted(row["call"] for row in self.log(run)), list(range(1, 83)))
        self.assertEqual(self.worker.get(run + "/log")["items"], self.log(run))
        self.assert_error(self.desk.ask("POST", run + "/undo", {"all": True}), 409, "several replicas")
        status, said = self.cli("diff", run[9:], "--call", "1")
        self.assertEqual((status, "another replica" in said), (2, True), said)
        self.assertEqual([self.worker.post(run + "/undo")["calls"] for _ in "12"], [[2], [1]])
        self.assertEqual([self.desk.post(run + "/redo")["calls"] for _ in "12"], [[1], [2]])

    def test_a_transaction_stays_on_one_replica_until_it_is_settled(self):
        self.start_servers()
        run = self.run_with("touch one", transaction=True, max_tool_calls=4)
        self.assert_error(self.desk.ask("POST", run + "/exec", {"command": "touch two"}), 409, "another replica holds")
        self.assertEqual(self.desk.post(run + "/commit")["changes"], 1)
        self.desk.post(run + "/exec", {"command": "touch two"})
        self.assertEqual([self.worker.post(run + "/check", HARMLESS)["enforced"] for _ in "123"][-1], True)
        for server in (self.worker, self.desk):
            self.assert_error(server.ask("POST", run + "/resume"), 409, "changes still wait")
        self.assertTrue(self.worker.post(run + "/end")["has_pending_changes"])
        self.worker.post(run + "/commit")
        self.assertEqual(sorted(os.listdir(self.ws)), ["one", "two"])

    def test_resumes_at_once_give_one_run(self):
        self.start_servers()
        for run in (self.run_with() for _ in "123"):
            self.desk.post(run + "/kill")
            with ThreadPoolExecutor() as pool:
                made = [pool.submit(server.post, run + "/resume") for server in (self.worker, self.desk)]
            self.assertEqual(made[0].result()["id"], made[1].result()["id"])
        self.assertEqual(len(self.desk.get("/v1/runs?status=running")["items"]), 3)

    def test_held_files_are_found_though_a_later_call_ran_elsewhere(self):
        self.start_servers()
        subprocess.run(["git", "init", "-q", self.ws], check=True, env=self.env)
        run = self.run_with()
        with ThreadPoolExecutor() as pool:
            pool.submit(self.worker.post, run + "/exec", {"command": f"until [ -e go ]; do sleep 0.05; done; {HOOK}"})
            until(lambda: self.desk.get(run + "/summary")["running"])
            self.desk.post(run + "/exec", {"command": "touch go"})
        held = self.desk.get("/v1/proposals?status=pending")["items"][0]["id"]
        self.assertEqual(self.desk.post(f"/v1/proposals/{held}/approve")["status"], "used")

    def test_the_log_outlasts_its_replica_and_goes_with_its_run(self):
        self.start_servers()
        run = self.run_with("touch file")
        with ThreadPoolExecutor() as pool:
            pool.submit(self.worker.post, run + "/exec", {"command": "sleep 50"})
            until(lambda: self.desk.get(run + "/summary")["running"])
            self.worker.process.kill()
        self.sql("UPDATE replicas SET seen_at = now() - INTERVAL '1 minute'")
        self.assertEqual([row["state"] for row in self.log(run)], ["ended", "interrupted"])
        self.assert_error(self.desk.ask("POST", run + "/undo"), 409, "no `blastwall serve` answers there")
        self.desk.post(run + "/kill")
        resumed = [self.desk.post(run + "/resume")["id"], self.cli("run", "resume", run[9:])[1]]
        self.assertEqual(resumed[0], resumed[1])
        self.assertEqual(self.shown("prune", "--older-than", "0s")["runs"], 1)
        self.sql(f"SELECT 1 / (count(*) = 0)::int FROM log_parts WHERE run_id = '{run[9:]}'")


if __name__ == "__main__":
    unittest.main()
