"""The database's sums against the report, which reads every audit row."""

import sqlite3
import time
import unittest
from contextlib import closing

from serving import CRON, HARMLESS, WithDatabase

SECRET = {"tool": "bash", "args": {"command": "cat ~/.ssh/id_rsa"}}


class Rates(WithDatabase):
    def compare(self):
        server = self.serve()
        token = server.tenant("billing")
        runs = [server.start(token), server.start(shadow=True), server.start(max_tool_calls=1)]
        for run in runs:
            for call in (HARMLESS, CRON, HARMLESS, CRON, SECRET):
                server.post(f"{run}/check", call)
        server.post(f"{server.start(max_exec_seconds=0.2)}/exec", {"command": "sleep 30"})
        self.assertEqual(server.get("/v1/rates")["would_kill"], 1)
        self.assertEqual(server.get("/v1/rates", token=token)["runs"], 1)
        self.assert_error(server.ask("GET", "/v1/rates?tenant=other", token=token), 404)
        self.assert_error(server.ask("GET", "/v1/rates?step=week"), 400, "minute, hour, day")

        for query in ("since=2000-01-01", "since=2999-01-01", "tenant=billing", f"run={runs[1].split('/')[-1]}"):
            report = server.get(f"/v1/report?{query}")
            report["by_rule"] = [rule for rule in report["by_rule"] if rule["violations"] > 0]
            for rule in report["by_rule"]:
                del rule["also_found"]
            for step, ending in (("minute", ":00Z"), ("hour", ":00:00Z"), ("day", "T00:00:00Z")):
                rates = server.get(f"/v1/rates?{query}&step={step}")
                periods = rates.pop("periods")
                self.assertGreaterEqual(rates.pop("killed_runs"), report["killed"])
                self.assertEqual(rates, {name: report.get(name, step) for name in rates})
                self.assertEqual(sum(period["calls"] for period in periods), report["calls"])
                for period in periods:
                    self.assertEqual((len(period["start"]), period["start"][-len(ending) :]), (20, ending))

    def date_calls(self, execute):
        server = self.serve()
        run = server.start()
        server.post(f"{run}/check", HARMLESS)
        time.sleep(1.05 - time.time() % 1)  # A run notes its use once a second.
        for call in (HARMLESS, CRON, HARMLESS):
            server.post(f"{run}/check", call)
        server.post(f"{run}/end")
        since = server.get(f"{run}/log")["items"][1]["time"][:19] + "Z"
        for figures in ("report", "rates"):
            later = server.get(f"/v1/{figures}?since={since}")
            self.assertEqual((later["calls"], later["violating_calls"], later["runs"]), (3, 1, 1))
        execute("UPDATE run_sandboxes SET created_at = '2020-01-01T00:00:00.000000Z'")
        days = {day["day"]: day["calls"] for day in server.get("/v1/report")["by_day"]}
        self.assertEqual((days.pop("2020-01-01"), sum(days.values())), (0, 4))

    def test_calls_are_dated_by_their_own_time_on_sqlite(self):
        def execute(statement):
            with closing(sqlite3.connect(next(self.root.rglob("blastwall.db")))) as database, database:
                database.execute(statement)

        self.date_calls(execute)

    def test_calls_are_dated_by_their_own_time_on_postgresql(self):
        self.use_database()
        self.date_calls(self.sql)

    def test_on_sqlite(self):
        self.compare()

    def test_on_postgresql(self):
        self.use_database()
        self.compare()


if __name__ == "__main__":
    unittest.main()
