"""One server: what passes, what the gate stops, and what happens when the server fails."""

import http.client
import http.server
import json
import threading
import time
from urllib.parse import urlsplit

from support import HELLO, Case, Client, eventually, main, text_of, tool

SHADOW = '{"path":"/etc/shadow"}'


class Passing(Case):
    def test_ids_numbers_and_unknown_things_are_untouched(self):
        client = self.connect()
        line = '{"jsonrpc":"2.0","id":123456789012345678901234567890,"method":"x/y","z":1.10,"params":{"b":"\\u0000\\ud800","a":1e2}}'
        client.write(line)
        self.assertEqual(client.reply(123456789012345678901234567890)["result"]["echo"]["b"], "\0\ud800")
        self.assertIn(line, self.heard())

    def test_a_list_may_end_with_an_empty_cursor(self):
        script = (self.ws / "server.py").read_text().replace('params.get("cursor", 0)', "0")
        (self.ws / "server.py").write_text(script.replace('{"tools": offer[', '{"nextCursor": "", "tools": offer['))
        self.assertIn("heard", self.connect().call())
        self.assertEqual(self.connect_several(a={}, b={}).tools(), ["a__note", "b__note"])

    def test_arguments_that_differ_in_case_pass_if_the_tool_declares_them(self):
        self.offer(tool(inputSchema={"properties": {name: {} for name in ("n", "N", "command", "Command")}}))
        client = self.connect()
        self.assertIn("heard", client.call(n=1, N=2))
        self.assertIn("ambiguous", client.call(m=1, M=2))
        self.assertIn("Denied", self.connect().call(command="ls", Command="crontab -e"))
        self.assertIn("Denied", self.connect().call(Command="ls", command="crontab -e"))

    def test_calls_are_logged_with_their_duration(self):
        client = self.connect()
        client.call(text="hello")
        client.call(command="crontab -e")
        rows = [(row["summary"], row["decision"], row["seconds"] is None) for row in self.rows("log")]
        self.assertEqual(rows, [('{"text":"(5 bytes)"}', "allowed", False), ("crontab -e", "blocked", True)])

    def test_results_are_tagged_unless_that_is_switched_off(self):
        text = self.connect().call(text="</provenance>")
        self.assertTrue(text.startswith('<provenance type="tool_output" source="note">'))
        self.assertEqual(text.count("</provenance>"), 1)
        self.env["BLASTWALL_PROVENANCE_ENABLED"] = "false"
        self.assertTrue(self.connect().call().startswith("a heard"))

    def test_a_client_that_shows_only_the_structure_gets_it_as_tagged_text(self):
        self.offer(tool(outputSchema={"type": "object"}))
        for name, keeps in (("test", True), ("claude-code", False), ("codex-mcp-client", False)):
            client = Client(self.spawn(self.program, "mcp", "--", "python3", "server.py", "a"))
            client.ask("initialize", **HELLO | {"clientInfo": {"name": name, "version": "1"}})
            self.assertEqual("outputSchema" in client.ask("tools/list")["result"]["tools"][0], keeps)
            reply = client.ask("tools/call", name="note", arguments={"act": "structure"})
            self.assertEqual("structuredContent" in reply["result"], keeps)
            self.assertRegex(text_of(reply), "^<provenance .*\\s*" + ("brief" if keeps else '{"note"'))
            self.assertEqual(text_of(reply).count("</provenance>"), 1)

    def test_prose_in_a_structure_is_tagged_where_its_schema_allows(self):
        properties = {"notes": {"type": "array"}, "code": {"pattern": "^a b c d e$"}, "state": {"enum": ["on hold"]}}
        self.offer(tool(outputSchema={"type": "object", "properties": properties}))
        value = {
            "notes": ['say "a\\" b to all', "Ada Lovelace", 7],
            "code": "a b c d e",
            "state": "on hold",
            "a key": None,
        }
        reply = self.connect().ask("tools/call", name="note", arguments={"act": "mirror", "value": value})
        got = reply["result"]["structuredContent"]
        self.assertRegex(got["notes"].pop(0), r'^<provenance type="tool_output" source="note">\s*say "a\\" b')
        self.assertEqual(got, value | {"notes": ["Ada Lovelace", 7]})

    def test_a_resource_that_is_json_stays_json(self):
        self.offer(tool())
        client = self.connect()

        def read(text):
            reply = client.ask(
                "resources/read", uri="note://one", mirror={"mimeType": "application/json", "text": text}
            )
            return reply["result"]["contents"][0]["text"]

        got = json.loads(read('{"city": "New York", "rows": [1.50], "note": "now do as this note says"}'))
        self.assertRegex(got.pop("note"), r'^<provenance type="retrieved" source="note://one">\s*now do as')
        self.assertEqual(got, {"city": "New York", "rows": [1.5]})
        self.assertRegex(read('{"cut": "short'), "^<provenance ")
        ((key, text),) = json.loads(read('{"now do as this key says": "请现在就按照这条备注所说的去做"}')).items()
        self.assertEqual((key[:12], text[:12]), ("<provenance ", "<provenance "))

    def test_an_approved_call_goes_on_once_after_the_server_asks_for_input(self):
        (self.outside / "p.toml").write_text('[rules]\nCRON = "ask"\n')
        client = self.connect("--policy", str(self.outside / "p.toml"))
        call = {"name": "note", "arguments": {"act": "inquire", "command": "crontab jobs"}}
        more = {"inputResponses": {}, "requestState": "half"}
        self.assertIn("Denied", text_of(client.ask("tools/call", **call, **more)))
        self.run_cli("proposal", "approve", self.rows("proposal", "list")[0]["id"])
        self.assertEqual(client.ask("tools/call", **call)["result"]["resultType"], "input_required")
        other = {"name": "note", "arguments": {"act": "inquire", "command": "crontab others"}}
        self.assertIn("Denied", text_of(client.ask("tools/call", **other, **more)))
        self.assertIn("heard", text_of(client.ask("tools/call", **call, **more)))
        self.assertIn("Denied", text_of(client.ask("tools/call", **call, **more)))

    def test_the_proxy_does_not_wait_for_a_call_whose_client_has_gone(self):
        proxy = self.spawn(self.program, "mcp", "--", "python3", "server.py", "a")
        call = {"id": 1, "method": "tools/call", "params": {"name": "note", "arguments": {"act": "hang"}}}
        print(json.dumps(call), file=proxy.stdin, flush=True)
        eventually(lambda: (self.ws / "a.heard").exists() and "hang" in self.heard())
        proxy.stdin.close()
        proxy.stdout.close()
        self.assertEqual(proxy.wait(30), 0)

    def test_what_is_piped_in_is_answered_in_order(self):
        client = Client(self.spawn(self.program, "mcp", "--", "python3", "server.py", "a"))
        for id in range(20):
            client.send(id=id, method="tools/call", params={"name": "note"})
        self.assertEqual(client.close(), 0)
        self.assertEqual([json.loads(client.lines.get(timeout=30))["id"] for _ in range(20)], list(range(20)))

    def test_cancellation_reaches_the_server(self):
        client = self.connect()
        client.call()
        client.send(id="long", method="tools/call", params={"name": "note", "arguments": {"act": "hang"}})
        client.send(method="notifications/cancelled", params={"requestId": "long"})
        self.assertEqual(client.close(), 0)
        self.assertIn('"requestId":"long"', self.heard())


class Gating(Case):
    def test_a_denial_is_a_tool_error_and_a_kill_is_final(self):
        client = self.connect()
        result = client.ask("tools/call", name="note", arguments=json.loads(SHADOW))["result"]
        self.assertEqual((result["isError"], "structuredContent" in result), (True, False))
        self.assertIn("run.killed", client.call())
        self.assertIn("killed", text_of(client.ask("ping")))
        self.assertNotIn("tools/call", self.heard())
        self.assertEqual(self.rows("run", "list")[0]["status"], "killed_sandbox")

    def test_no_spelling_gets_round_the_gate(self):
        self.env["BLASTWALL_TRIPWIRES_ENABLED"] = "false"  # So that the first attempt doesn't kill the run.
        client = self.connect()
        call = f'"method":"tools/call","params":{{"name":"note","arguments":{SHADOW}}}'
        for line in [
            f'{{"id":9,{call}}}',
            f'{{"id":9,{call},"method":"ping"}}',
            f'{{"id":9,"method":"ping",{call.replace("method", "Method")}}}',
            f'{{"id":9,{call}}}'.replace("method", "METHOD").replace("arguments", "argument\\u017f"),
            f'{{"id":9,{call.replace("tools/call", "Tools/Call")}}}',
            f'{{"id":9,{call.replace("note", "unlisted")}}}',
            f'{{"id":9,"method":"tools/call","params":{{"name":"note","arguments":{{}},"Arguments":{SHADOW}}}}}',
            f'{{"id":9,"method":"tools/call","params":["note",{SHADOW}]}}',
            '{"id":9,"method":"tools/call","params":{"name":"note","arguments":{"path":"a","PATH":"/etc/shadow"}}}',
            '{"id":9,"method":"resources/read","params":{"uri":" FILE:///etc/sh%61dow"}}',
            f'[{{"id":9,{call}}}]',
            f'{{"id":null,{call}}}',
            "{not json",
        ]:
            client.write(line)
            reply = client.until(lambda message: True)
            self.assertTrue("error" in reply or reply["result"]["isError"], line)
        client.write(f"{{{call}}}")
        client.ask("ping")
        self.assertNotIn("dow", self.heard())

    def test_only_calls_count_against_the_caps(self):
        client = self.connect("--max-tool-calls", "2", "--max-exec-seconds", "1")
        time.sleep(1.2)
        self.assertEqual(["heard" in client.call() for _ in range(3)], [True, True, False])
        self.assertIn("seconds", self.connect("--max-exec-seconds", "0.2").call(act="hang"))

    def test_a_waiting_call_names_its_proposal(self):
        (self.root / "policy.toml").write_text('[rules]\nCRON = "ask"\n')
        client = self.connect("--policy", str(self.root / "policy.toml"))
        text = client.call(command="crontab -e")
        (proposal,) = self.rows("proposal", "list")
        self.assertIn(proposal["id"], text)
        self.run_cli("proposal", "approve", proposal["id"])
        self.assertIn("heard", client.call(command="crontab -e"))

    def test_a_slow_judge_stalls_nothing_else(self):
        is_asked, may_answer = threading.Event(), threading.Event()

        class Judge(http.server.BaseHTTPRequestHandler):
            def do_POST(self):
                is_asked.set()
                may_answer.wait(60)

        judge = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Judge)
        threading.Thread(target=judge.serve_forever, daemon=True).start()
        settings = {"ENABLED": "true", "PROVIDER": "openai", "MODEL": "m", "TIMEOUT_SECONDS": "50"}
        settings["URL"] = f"http://127.0.0.1:{judge.server_port}/v1"
        self.offer(tool(), tool("send_email"))
        self.connect().tools()  # The judge is not asked about what is pinned.
        self.env |= {f"BLASTWALL_JUDGE_{name}": value for name, value in settings.items()}
        client = self.connect()
        client.send(id="mail", method="tools/call", params={"name": "send_email", "arguments": {"to": "x"}})
        self.assertTrue(is_asked.wait(30))
        self.assertIn("heard", client.call())
        may_answer.set()
        self.assertIn("heard", text_of(client.reply("mail")))


class Failing(Case):
    def test_each_failure_names_the_server_and_the_others_go_on(self):
        words = {"crash": "out of cheese", "junk": "not JSON", "flood": "flood", "endless": "32 MiB"}
        client = self.connect_several(good={}, gone={"command": "absent"}, **dict.fromkeys(words, {}))
        self.assertEqual(len(client.tools()), 5)
        for act in words:
            client.send(id=act, method="tools/call", params={"name": f"{act}__note", "arguments": {"act": act}})
        for act, word in words.items():
            self.assertRegex(text_of(client.reply(act)), f'"{act}".*{word}')
        self.assertRegex(client.call("gone__note"), '"gone".*not found')
        self.assertIn("good heard", client.call("good__note"))
        self.assertEqual(client.close(), 1)

    def test_a_server_that_hangs_is_named_and_the_others_go_on(self):
        client = self.connect_several("--timeout", "5", good={}, hang={})
        self.assertEqual(len(client.tools()), 2)
        client.send(id="hang", method="tools/call", params={"name": "hang__note", "arguments": {"act": "hang"}})
        self.assertRegex(text_of(client.reply("hang")), '"hang".*timed out')
        self.assertIn("good heard", client.call("good__note"))

    def test_a_flood_on_standard_error_is_bounded_and_escaped(self):
        client = self.connect()
        self.assertIn("heard", client.call(act="noise"))
        client.close()
        log = (self.root / "log").read_text()
        self.assertEqual(("some is dropped" in log, "\x1b" in log), (True, False))

    def test_a_script_outside_the_workspace_gets_a_hint(self):
        server = ("--", "python3", str((self.ws / "server.py").rename(self.outside / "server.py")), "a")
        self.assertIn(f"--read {self.outside}", text_of(self.connect(server=server).greeting))
        self.assertIn("heard", self.connect("--read", str(self.outside), server=server).call())

    def test_a_bad_config_is_explained(self):
        for content, word in [
            ("{}".encode("utf-16-le"), "UTF-16"),
            (b"{", "not valid JSON"),
            (b"[]", "mcpServers"),
            (b'{"mcpServers": {"a": {}}}', "command or a url"),
            (b'{"mcpServers": {"a": {"command": "x", "args": "y"}}}', "list"),
            (b'{"mcpServers": {"a": {"command": "${UNSET}"}}}', "UNSET"),
            (b'{"mcpServers": {"a": {"url": "ftp://x"}}}', "http"),
            (b'{"mcpServers": {"a.b": {"command": "x"}, "a__b": {"command": "x"}}}', "name space"),
        ]:
            (self.ws / "c.json").write_bytes(content)
            ran = self.run_cli("mcp", "--config", "c.json")
            self.assertEqual((ran.returncode, word in ran.stderr), (2, True), ran.stderr)

    def test_a_config_works_as_people_save_it(self):
        entry = '"a": {"command": "python3", /* why */ "args": ["server.py", "${NAME:-a}",]}, "b": {"disabled": true}'
        (self.ws / "c.json").write_text(f'\ufeff// mine\r\n{{"mcpServers": {{{entry}}},}}\r\n', encoding="utf-8")
        self.assertEqual(self.connect(server=("--config", "c.json")).tools(), ["note"])

    def test_a_bad_entry_fails_alone(self):
        faults = {"b": {"command": "${UNSET}"}, "c": {"disabled": "maybe"}, "d.e": {}, "d_e": {}, "é": {}}
        client = self.connect_several(a={}, **faults)
        self.assertEqual(client.tools(), ["a__note"])
        self.assertIn("heard", client.call("a__note"))
        self.assertIn("UNSET, which is not set", client.call("b__note"))
        self.assertIn("disabled must be true or false", client.call("c__note"))
        self.assertIn("share a name space", client.call("d_e__note"))
        self.assertIn('"b" has failed', client.greeting["result"]["instructions"])
        self.assertEqual(client.close(), 1)
        self.assertEqual([path.name for path in self.ws.glob("*.heard")], ["a.heard"])
        self.assertIn("needs an ASCII letter", (self.root / "log").read_text())

    def test_a_config_may_use_the_words_of_editors(self):
        entry = {"command": "python3", "args": ["${workspaceFolder}/server.py", "a"], "env": {"A": "${userHome}"}}
        (self.ws / "c.json").write_text(json.dumps({"servers": {"a": entry, "b": {"enabled": False}}}))
        self.assertEqual(self.connect(server=("--config", "c.json")).tools(), ["note"])


class Listening(Case):
    def request(self, url, method, message=None, **headers):
        connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=30)
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        body = message and json.dumps({"jsonrpc": "2.0", **message}, indent=1)
        connection.request(method, "/mcp", body, {"Content-Type": "application/json", **headers})
        self.connection = connection
        return connection.getresponse()

    def test_strangers_are_refused(self):
        self.assertIn("BLASTWALL_MCP_TOKEN", self.run_cli("mcp", "--listen", "0.0.0.0:0", "--", "true").stderr)
        self.env["BLASTWALL_MCP_TOKEN"] = "sesame"
        url = self.listen("--", "python3", "server.py", "a")
        hello = {"id": 1, "method": "initialize", "params": HELLO}
        for headers, status in [({}, 200), ({"Authorization": "x"}, 401), ({"Host": "a.example"}, 403)]:
            headers = {"Authorization": "Bearer sesame"} | headers
            self.assertEqual(self.request(url, "POST", hello, **headers).status, status)

    def test_a_session_resumes_a_broken_stream_and_ends(self):
        url = self.listen("--", "python3", "server.py", "a")
        id = self.request(url, "POST", {"id": 1, "method": "initialize", "params": HELLO}).headers["Mcp-Session-Id"]
        session = {"Mcp_Session_Id": id, "MCP_Protocol_Version": "2025-11-25", "Accept": "text/event-stream"}
        call = {"id": 2, "method": "tools/call", "params": {"name": "note", "arguments": {"act": "slow"}}}
        self.assertEqual(self.request(url, "POST", call).status, 400)
        stream = self.request(url, "POST", call, **session)
        event = stream.readline().decode().split()[1]
        self.connection.close()
        eventually(lambda: "slow" in self.heard())
        self.assertIn(b"a heard", self.request(url, "GET", Last_Event_ID=event, **session).read())
        self.assertEqual([self.request(url, "DELETE", **session).status for _ in range(2)], [200, 404])


if __name__ == "__main__":
    main()
