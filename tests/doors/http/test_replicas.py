"""Two servers with a state folder each, on a real PostgreSQL."""

import http.client
import itertools
import os
import socket
import subprocess
import time
import tomllib
import unittest
from concurrent.futures import ThreadPoolExecutor

from serving import CRON, HARMLESS, NOBODY, WithDatabase, is_running, until

CAP = 1000


class Replicas(WithDatabase):
    def setUp(self):
        super().setUp()
        self.use_database()
        self.replicas = [self.serve(BLASTWALL_STATE_DIR=str(self.root / name)) for name in ("first", "second")]

    def storm(self, midway=lambda: None):
        """64 clients call until the cap stops each. Returns how many calls were allowed."""
        made = self.replicas[0].post("/v1/runs", {"max_tool_calls": CAP})
        allowed, acknowledged, turns = [], set(), itertools.count()

        def client(number):
            server = self.replicas[number % 2]
            connection, deadline = server.connect(), time.monotonic() + 100
            while time.monotonic() < deadline:
                turn = next(turns)
                # A row is known by its tool's name.
                call = {"tool": f"probe{turn}", "args": (CRON if turn % 10 == 0 else HARMLESS)["args"]}
                try:
                    path = f"/v1/runs/{made['id']}/check"
                    status, answer = server.ask("POST", path, call, token=made["token"], connection=connection)
                except (OSError, http.client.HTTPException):
                    server = self.replicas[1]
                    connection.close()
                    connection = server.connect()
                    continue
                if status != 200:
                    self.assertEqual(status, 503, answer)
                    time.sleep(0.05)
                elif not answer["enforced"]:
                    allowed.append(turn)
                else:
                    acknowledged.add(call["tool"])
                    if answer["rule"] == "cap.tool_calls":
                        return connection.close()
            self.fail("the cap never came")

        with ThreadPoolExecutor(64) as pool:
            clients = pool.map(client, range(64))
            until(lambda: len(allowed) > CAP // 4)
            midway()
            list(clients)
        rows = self.replicas[1].get(f"/v1/audit?run={made['id']}&limit=1000")["items"]
        self.assertGreater(len(acknowledged), 64)
        self.assertEqual(acknowledged - {row["tool_name"] for row in rows}, set())
        self.assertTrue(self.replicas[1].get("/v1/audit/verify")["intact"])
        return len(allowed)

    def test_a_cap_holds_across_replicas_and_their_failures(self):
        self.assertEqual(self.storm(), CAP)
        # A call that was counted, and whose answer was lost, is never made up for.
        for mishap in (lambda: (self.crash_database(), self.start_database()), self.replicas[0].process.kill):
            self.assertIn(self.storm(mishap), range(CAP - 128, CAP + 1))

    def test_a_short_id_serves_on_every_replica_and_only_for_its_tenant(self):
        first, second = self.replicas
        ours, theirs = first.tenant("a"), first.tenant("b")
        run = first.post("/v1/runs", token=ours)
        for token in (ours, run["token"]):
            self.assertEqual(second.get("/v1/runs/" + run["id"][:10], token=token)["id"], run["id"])
        self.assert_error(second.ask("GET", "/v1/runs/" + run["id"][:10], token=theirs), 404)

    def test_a_kill_crosses_replicas_and_calls_wait_for_the_database(self):
        first, second = self.replicas
        run, mark = first.start(), f"50.{os.getpid()}"
        with ThreadPoolExecutor() as pool:
            call = pool.submit(second.post, run + "/exec", {"argv": ["sleep", mark]})
            until(lambda: is_running(mark))
            first.post(run + "/kill")
            self.assertEqual(call.result()["decision"]["rule"], "run.killed")
        self.assertFalse(is_running(mark))

        run = first.start()
        self.crash_database()
        for server in self.replicas:
            self.assert_error(server.ask("POST", run + "/check", HARMLESS), 503)
            self.assert_error(server.ask("POST", run + "/exec", {"command": "touch ran"}), 503)
            self.assert_error(server.ask("POST", "/v1/runs"), 503)
            for path in ("/readyz", "/v1/audit", run):
                self.assert_error(server.ask("GET", path), 503)
            server.get("/healthz")
        self.assertEqual(os.listdir(self.ws), [])
        self.start_database()
        for server in self.replicas:
            until(lambda: server.ask("POST", run + "/check", HARMLESS)[1].get("decision") == "allowed")


class OverTls(WithDatabase):
    def test_the_server_is_verified_and_every_command_works(self):
        self.root.chmod(0o711)
        for name in ("own", "other"):
            words = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost".split()
            words += ["-keyout", f"{name}.key", "-out", f"{name}.crt"]
            subprocess.run(words, cwd=self.root, check=True, capture_output=True)
        if os.geteuid() == 0:
            os.chown(self.root / "own.key", NOBODY, NOBODY)
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        url = f"postgresql://blastwall:made-up-password@localhost:{port}/postgres?hostaddr=127.0.0.1"
        url += f"&sslmode=verify-full&sslrootcert={self.root}/"
        self.env["BLASTWALL_DATABASE_URL"] = url + "own.crt"
        settings = ["listen_addresses=127.0.0.1", f"port={port}", "ssl=on", "fsync=off"]
        settings += [f"ssl_cert_file={self.root}/own.crt", f"ssl_key_file={self.root}/own.key"]
        self.addCleanup(self.crash_database)
        self.start_database(*settings)
        status, said = self.cli("run", "list", BLASTWALL_DATABASE_URL=url + "other.crt")
        self.assertEqual((status, "certificate verify failed" in said, "made-up" in said), (2, True, False), said)

        server = self.serve()
        run = server.start(allow_hosts=["allowed.example.test"])
        fetch = {"command": "curl -sS -o /dev/null -w %{http_code} http://$(cat)/", "stdin": "other.example.test"}
        self.assertEqual(server.post(run + "/exec", fetch)["stdout"], "403")
        server.post(run + "/check", CRON)
        figures = server.get("/v1/report")
        self.assertEqual([group["rule"] for group in figures["by_rule"]], ["cron.crontab", "egress.host"])
        self.assertEqual((figures["calls"], figures["rate"]), (2, 0.5))
        learned = server.get(run + "/learn")["toml"]
        self.assertEqual(tomllib.loads(learned)["allow_hosts"], ["allowed.example.test", "other.example.test:80"])
        self.assertEqual(self.cli("learn", "--run", run.split("/")[-1]), (0, learned.strip()))
        self.assert_error(server.ask("GET", self.serve(BLASTWALL_ENABLED="false").start() + "/learn"), 409)

        # It comes back as a standby would, and then takes writes for those who connect anew.
        self.crash_database()
        self.assert_error(server.ask("POST", run + "/check", HARMLESS), 503)
        self.start_database(*settings)
        self.sql(
            "ALTER ROLE blastwall SET default_transaction_read_only = on",
            # The server looks for errands all the time, so it may have connected already.
            "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity"
            " WHERE backend_type = 'client backend' AND pid != pg_backend_pid()",
        )
        self.assert_error(server.ask("POST", run + "/check", HARMLESS), 503, "read-only")
        self.sql("SET default_transaction_read_only = off", "ALTER ROLE blastwall RESET ALL")
        self.assertEqual(server.post(run + "/check", HARMLESS)["decision"], "allowed")


if __name__ == "__main__":
    unittest.main()
