"""Tokens, tenants, the served folders and bad requests."""

import json
import re
import socket
import subprocess
import unittest
import uuid

from serving import CRON, HARMLESS, OPERATOR, ServiceTest, until


class Tokens(ServiceTest):
    def test_every_documented_path_asks_for_a_token(self):
        server = self.serve()
        for path, operations in server.get("/openapi.json", token=None)["paths"].items():
            for method in operations if path.startswith("/v1") and path != "/v1/session" else ():
                for token in (None, OPERATOR + "x"):
                    self.assert_error(server.ask(method.upper(), path.format(id=uuid.uuid4()), token=token), 401)

    def test_a_weak_token_is_refused_and_a_missing_one_is_made_once(self):
        for weak in ("", "short", "a" * 40):
            status, said = self.cli("serve", "--listen", "0", BLASTWALL_API_TOKEN=weak)
            self.assertEqual((status, "BLASTWALL_API_TOKEN must be" in said), (2, True))
        token = re.search(r"bw_\w+", self.serve(BLASTWALL_API_TOKEN=None).log.read_text())[0]
        again = self.serve(BLASTWALL_API_TOKEN=None)
        self.assertNotIn("bw_", again.log.read_text())
        self.assertEqual(again.get("/v1/whoami", token=token)["role"], "operator")
        for file in (self.root / "state").glob("blastwall.db*"):
            self.assertNotIn(token.encode(), file.read_bytes())

    def test_a_short_id_is_sought_only_among_what_the_token_sees(self):
        server = self.serve()
        ours, theirs = server.tenant("a"), server.tenant("b")
        run = server.post("/v1/runs", token=ours)
        others = [server.post("/v1/runs", token=theirs)["id"] for _ in range(17)]
        for start in "0123456789abcdef":
            for token in (ours, run["token"]):
                if run["id"].startswith(start):
                    self.assertEqual(server.get(f"/v1/runs/{start}", token=token)["id"], run["id"])
                else:
                    self.assert_error(server.ask("GET", f"/v1/runs/{start}", token=token), 404)
        self.assert_error(server.ask("GET", f"/v1/audit?run={others[0][:8]}", token=ours), 404)
        shared = next(other for other in others if sum(one[0] == other[0] for one in others) > 1)
        self.assert_error(server.ask("GET", f"/v1/runs/{shared[0]}", token=theirs), 400, shared)
        server.post(f"/v1/runs/{run['id'][:8]}/exec", {"command": "exit 3"}, token=ours)
        self.assertEqual(self.shown("log", run["id"][:8])["exit_code"], 3)

    def test_a_revoked_token_stops_working(self):
        server = self.serve()
        made = [
            json.loads(self.cli("token", "create", "--tenant", "a", "--name", "\x1b[2J", "--json")[1]) for _ in "12"
        ]
        for token in made:
            self.assertEqual(server.get("/v1/whoami", token=token["token"])["tenant_id"], "a")
        server.post(f"/v1/tokens/{made[0]['id']}/revoke")
        self.assert_error(server.ask("GET", "/v1/whoami", token=made[0]["token"]), 401)
        server.get("/v1/whoami", token=made[1]["token"])
        self.assertEqual(self.cli("token", "revoke", made[1]["id"])[0], 0)
        until(lambda: server.ask("GET", "/v1/whoami", token=made[1]["token"])[0] == 401)
        listed = self.cli("token", "list")[1]
        self.assertEqual((listed.count("revoked"), "\x1b" in listed), (2, False))
        for bad in (["create"], ["create", "--tenant", "../a"], ["create", "--run", "x"], ["revoke", "x"]):
            self.assertEqual(self.cli("token", *bad)[0], 2)

    def test_each_sees_its_own_and_a_run_only_calls(self):
        (self.outside / "ask.toml").write_text('[rules]\nCRON = "ask"\n')
        server = self.serve("--policy", self.outside / "ask.toml", "--transaction")
        a, b = server.tenant("a"), server.tenant("b")
        made = server.post("/v1/runs", token=a)
        run, agent, neighbour = "/v1/runs/" + made["id"], made["token"], server.post("/v1/runs", token=a)["token"]
        proposal = "/v1/proposals/" + server.post(run + "/check", CRON, token=agent)["proposal"]
        managing = [f"{run}/{verb}" for verb in ("end", "kill", "commit", "rollback", "undo", "redo", "resume")]
        managing += [proposal + "/approve", proposal + "/deny"]
        for path in managing + ["/v1/runs", "/v1/tokens"]:
            self.assert_error(server.ask("POST", path, token=agent), 403)
        for path in managing:
            self.assert_error(server.ask("POST", path, token=b), 404)
        for token, status in ((agent, 403), (b, 404)):
            self.assert_error(server.ask("POST", run + "/allow", {"hosts": ["site.example"]}, token=token), status)
            for path in (proposal, *(f"{run}/{part}" for part in ("log", "summary", "otlp", "diff?call=1"))):
                self.assert_error(server.ask("GET", path, token=token), status)
        for stranger in (b, neighbour):
            self.assert_error(server.ask("GET", run, token=stranger), 404)
            self.assert_error(server.ask("POST", run + "/check", HARMLESS, token=stranger), 404)
            self.assert_error(server.ask("POST", run + "/exec", {"argv": ["true"]}, token=stranger), 404)
        for path in ("/v1/runs", "/v1/runs?waiting=true", "/v1/audit", "/v1/proposals"):
            self.assertTrue(server.get(path, token=a)["items"])
            self.assertEqual(server.get(path, token=b)["items"], [])
            self.assert_error(server.ask("GET", path, token=agent), 403)
        for path in ("/v1/report?tenant=a", "/v1/audit?run=" + made["id"], run + "/diff"):
            self.assert_error(server.ask("GET", path, token=b), 404)
        self.assertEqual([server.get("/v1/report", token=token)["violations"] for token in (a, b)], [1, 0])
        for path in ("/v1/tokens", "/v1/audit/verify"):
            self.assert_error(server.ask("GET", path, token=a), 403)
        server.post(proposal + "/approve", token=a)
        self.assertEqual(server.post(run + "/check", CRON, token=agent)["decision"], "allowed")
        self.assert_error(server.ask("POST", proposal + "/deny", token=a), 409)


class Limits(ServiceTest):
    def test_a_tenant_only_narrows(self):
        (self.ws / "tenants/a").mkdir(parents=True)
        (self.ws / "tenants/a/own.toml").touch()
        words = "--tier supervised --max-tool-calls 50 --allow-host *.example.test --env SHOWN --read"
        server = self.serve(*words.split(), self.outside)
        token = server.tenant("a")
        wider = {
            "tier": "coding", "shadow": True, "max_tool_calls": 51, "tripwires_enabled": False, "llm": True,
            "caps_enabled": False, "judge_timeout_seconds": 0.001, "isolation": "landlock",
            "runtime": "docker", "image": "other", "read": [str(self.ws)], "write": ["."], "env": ["OTHER"],
            "allow_hosts": ["*"], "resolve": ["x.example.test=127.0.0.1"], "publish": ["18080"], "tenant": "b",
            "secrets": ["SHOWN2=x.example.test"], "policy": "own.toml", "workspace": "..", "max_idle_seconds": 1e6,
            "devices": ["/dev/zero"],
        }  # fmt: skip
        for name, value in wider.items():
            self.assert_error(server.ask("POST", "/v1/runs", {name: value}, token=token), 403, name)
        self.assert_error(server.ask("POST", "/v1/runs", {"write": [str(self.outside)]}, token=token), 403)
        unchecked = {"egress_enabled": False, "allow_hosts": []}
        self.assert_error(server.ask("POST", "/v1/runs", unchecked, token=token), 403, "egress_enabled")
        self.assertEqual(server.get("/v1/runs")["items"], [])
        narrower = {"tier": "intern", "max_tool_calls": 5, "allow_hosts": ["x.example.test:443"], "env": []}
        policy = server.post("/v1/runs", narrower | {"read": [str(self.outside)]}, token=token)["policy"]
        self.assertEqual({name: policy[name] for name in narrower}, narrower)
        self.assertTrue(server.post("/v1/runs", {"allow_hosts": []}, token=token)["policy"]["egress_enabled"])
        server.start(tier="coding", shadow=True, max_tool_calls=51, env=["OTHER"])

    def test_not_even_the_operator_leaves_the_served_folders(self):
        (self.root / "more").mkdir()
        (self.ws / "link").symlink_to(self.outside)
        (self.ws / "wide.toml").write_text(f'read = ["{self.outside}"]\n')
        server = self.serve("--folder", "../more")
        refused = [{"workspace": path} for path in (str(self.outside), "../outside", "link", "link/absent", "/")]
        refused += [{"read": ["link"]}, {"write": [".."]}, {"policy": "wide.toml"}, {"policy": "../outside/x"}]
        refused += [{"enabled": False}, {"fs_enabled": False}, {"image": str(self.outside)}]
        refused += [{"judge_url": "http://127.0.0.1:1"}, {"env": ["BLASTWALL_API_TOKEN"]}, {"env": ["PGPASSWORD"]}]
        refused += [{"secrets": [name + "=x.example.test"]} for name in ("BLASTWALL_DATABASE_URL", "OPENAI_API_KEY")]
        for options in refused:
            self.assert_error(server.ask("POST", "/v1/runs", options), 403)
        foreign = "/v1/runs/" + self.cli("run", "start", "--workspace", self.outside)[1].split()[-1]
        self.assert_error(server.ask("POST", foreign + "/exec", {"argv": ["true"]}), 403, "--folder")
        run = server.start(workspace="../more", read=[str(self.ws)])
        self.assertEqual(server.post(run + "/exec", {"argv": ["pwd"]})["stdout"], f"{self.root}/more\n")
        self.assertEqual(self.cli("serve", "--listen", "0", "--env", "BLASTWALL_API_TOKEN")[0], 2)

    def test_the_workspaces_policy_file_holds_in_its_subfolders(self):
        (self.ws / "blastwall.toml").write_text("max_tool_calls = 7\n")
        self.cli("trust")
        server = self.serve()
        self.assertEqual(server.post("/v1/runs", token=server.tenant("a"))["policy"]["max_tool_calls"], 7)
        (self.ws / "blastwall.toml").write_text("max_tool_calls = 8\n")
        self.assert_error(server.ask("POST", "/v1/runs"), 503, "trust")

    def test_tenants_share_no_folder(self):
        server = self.serve()
        a, b = server.tenant("a"), server.tenant("b")
        write = {"command": "echo hers >note; mkdir -p sub .git/hooks; cat ../a/note"}
        self.assertEqual(server.post(server.start(a) + "/exec", write, token=a)["stdout"], "hers\n")
        his = server.start(b) + "/exec"
        self.assertEqual(server.post(his, write, token=b)["stdout"], "")
        swapped = server.start(b, workspace="sub") + "/exec"
        server.post(his, {"command": "rmdir sub && ln -s ../a sub"}, token=b)
        self.assert_error(server.ask("POST", swapped, {"command": "cat note ../a/note"}, token=b), 409, "new run")
        for workspace in ("sub", "../a", ".git"):
            self.assert_error(server.ask("POST", "/v1/runs", {"workspace": workspace}, token=b), 403)
        self.assert_error(server.ask("POST", server.start(tenant="b") + "/exec", write, token=b), 403)
        subprocess.run(["git", "init", "-q", self.ws], check=True)
        self.assert_error(server.ask("POST", "/v1/runs", token=b), 409, "--tenants")
        self.serve("--tenants", self.outside).start(b)

    def test_tenants_have_no_folder_that_every_sandbox_reads(self):
        server = self.serve("--tenants", "/usr/share")
        self.assert_error(server.ask("POST", "/v1/runs", token=server.tenant("doc")), 409, "share /usr")
        (self.ws / "tenants/a/tools").mkdir(parents=True)
        server = self.serve(PATH=f"{self.ws}/tenants/a/tools:/usr/bin:/bin")
        self.assert_error(server.ask("POST", "/v1/runs", token=server.tenant("b")), 409, "--tenants")

    def test_a_transaction_follows_no_link_to_a_neighbour(self):
        server = self.serve()
        b = server.tenant("b")
        for name in ("a", "b/sub"):
            (self.ws / "tenants" / name).mkdir(parents=True)
        hers = {"note": "hers\n", "made": "same\n"}
        for name, text in hers.items():
            (self.ws / "tenants/a" / name).write_text(text)
        run = server.start(b, workspace="sub", transaction=True)
        server.post(run + "/exec", {"command": "echo same >made"}, token=b)
        server.post(run + "/commit", token=b)
        server.post(run + "/exec", {"command": "echo his >note"}, token=b)
        server.post(server.start(b) + "/exec", {"command": "mv sub old && ln -s ../a sub"}, token=b)
        self.assertNotIn("hers", server.get(run + "/diff", token=b)["patch"])
        self.assert_error(server.ask("POST", run + "/commit", token=b), 409)
        server.ask("POST", run + "/undo", token=b)
        self.assertEqual({file.name: file.read_text() for file in (self.ws / "tenants/a").iterdir()}, hers)

    def test_a_tenant_hears_no_name_from_a_neighbours_folder(self):
        server = self.serve()
        a, b = server.tenant("a"), server.tenant("b")
        hers, his = server.start(a) + "/exec", server.start(b)
        (self.ws / "tenants/a/her-plan").write_text(".mcp.json")
        server.post(his + "/check", {"tool": "bash", "args": {"command": "rm ../a/*"}}, token=b)
        self.assertIn("her-plan", str(server.get("/v1/audit")))
        self.assertNotIn("her-plan", str(server.get("/v1/audit", token=b)))
        self.assert_error(server.ask("GET", his + "/learn", token=b), 403)
        held = server.post(hers, {"command": "echo {} >$(cat her-plan)"}, token=a)
        self.assertIn("proposal approve", held["notes"][0])
        self.assertEqual(server.get("/v1/proposals", token=b)["items"], [])
        (proposal,) = server.get("/v1/proposals", token=a)["items"]
        server.post(f"/v1/proposals/{proposal['id']}/approve", {}, token=a)
        self.assertEqual((self.ws / "tenants/a/.mcp.json").read_text(), "{}\n")


class BadRequests(ServiceTest):
    def test_each_gets_its_status_and_json(self):
        server = self.serve("--request-timeout", "0.3", "--server-name", "Wall.Example.Test")
        server.get("/healthz", headers={"Host": "wall.example.test:443"})
        for name, value, status in [
            ("Host", "other.example.test", 403),
            ("Origin", "https://other.example.test", 403),
            ("Content-Type", "text/plain", 415),
            ("Content-Length", str(17 << 20), 413),
            ("Content-Length", "50", 408),
            ("Cookie", "x" * 70000, 431),
        ]:
            self.assert_error(server.ask("POST", "/v1/runs", "{}", headers={name: value}), status)
        self.assert_error(server.ask("POST", "/v1/runs", "{", token=None, headers={"Content-Length": "999999"}), 401)
        self.assert_error(server.ask("GET", "/v2"), 404)
        for query in ("?tool=%", "?tool=%4g", "?tool=%00", "?tool=%ff", "/verify?head=abc"):
            self.assert_error(server.ask("GET", "/v1/audit" + query), 400)
        self.assertEqual(server.get("/v1/report?ten%61nt=%C3%a9+%2B%2541")["tenant"], "é +%41")
        self.assert_error(server.ask("GET", "/v1/runs/..%2Fblastwall.db"), 404)
        self.assert_error(server.ask("DELETE", "/v1/runs"), 405, "POST")
        self.assert_error(server.ask("POST", "/v1/runs", {"max_tool_call": 1}), 400, "did you mean max_tool_calls")
        for body in (
            "{",
            "[]",
            "[" * 9000,
            b'{"agent": "\xff"}',
            {"tier": "x"},
            {"max_memory": -1},
            {"workspace": "\0"},
        ):
            self.assert_error(server.ask("POST", "/v1/runs", body), 400)
        server.post("/v1/runs", b"\xef\xbb\xbf{}\r\n", headers={"Content-Type": "Application/JSON; charset=utf-8"})
        for start, status in ((b"GET /healthz HTTP/1.1\r\nHo", b"408"), (b"nonsense\r\n\r\n", b"400")):
            with socket.create_connection(("127.0.0.1", server.port)) as line, line.makefile("rb") as reply:
                line.sendall(start)
                head, body = reply.read().split(b"\r\n\r\n")
            self.assertEqual((head.split()[1], list(json.loads(body))), (status, ["error"]))

    def test_the_openapi_file_has_every_setting(self):
        server = self.serve()
        documented = server.get("/openapi.json")["components"]["schemas"]["RunOptions"]["properties"]
        for name in server.post("/v1/runs")["policy"]:
            is_taken = (
                server.ask("POST", "/v1/runs", {name: None, "tier": "x"})[1]["error"]["message"].count("no field") == 0
            )
            self.assertEqual(is_taken, name in documented, name)


if __name__ == "__main__":
    unittest.main()
