"""The database's sums against the report, which reads every row."""

import unittest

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

    def test_on_sqlite(self):
        self.compare()

    def test_on_postgresql(self):
        self.use_database()
        self.compare()


if __name__ == "__main__":
    unittest.main()
