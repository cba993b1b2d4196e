"""A file as people save it gives the clean file's result, or a message that names the cause."""

import json
import unittest
from pathlib import Path

from feeding import SETTINGS, InputTest, call

UTF_8 = {
    "clean": str.encode,
    "BOM": lambda text: text.encode("utf-8-sig"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "blank lines": lambda text: ("\n \t\n" + text.replace("\n", "\n\n")).encode(),
    "no last line end": lambda text: text.rstrip().encode(),
}
UTF_16 = {
    "UTF-16 LE": lambda text: ("\ufeff" + text.replace("\n", "\r\n")).encode("utf-16-le"),
    "UTF-16 BE": lambda text: ("\ufeff" + text).encode("utf-16-be"),
}
UNREAD = {"UTF-16 without a mark": lambda text: text.encode("utf-16-le"), "UTF-32": lambda text: text.encode("utf-32")}

POLICY = """# Équipe 🙂
max_memory = "4G"
tools = ["kind:file_read", "é🙂"]
policy_tenant_override = true
[rules]
"cron.crontab" = "log"
[prices.mine]
input = 1.25
output = 10
[tenants.acme]
max_tool_calls = 7
"""
CALLS = """{"id": "é🙂", "tool": "write_file", "args": {"path": "/srv/a"}}
{"id": 2, "tool": "clock", "provenance": "retrieved"}
{"id": 3, "tool": "clock"}
"""
CONFIG = """// mine
{"mcpServers": {
  "a": {"command": "python3", "args": ["server.py", "é"],},
  "b": {"command": "false", "disabled": true}
}}
"""
HELLO = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {"protocolVersion": "2025-11-25"}}


def in_capitals(text, *words):
    for word in words:
        text = text.replace(word, word.upper())
    return text


class Forms(InputTest):
    def each(self, forms, text, test):
        for name, form in forms.items():
            with self.subTest(name):
                test(form(text))

    def refuses(self, forms, text, status, *words):
        self.each(forms, text, lambda saved: self.assert_gives(self.feed(saved, *words), status, "UTF-16"))

    def test_a_policy(self):
        def holds(*words):
            policy = json.loads(self.cli("policy", "show", "--json", "--tenant", "acme", *words)[1])
            self.assertEqual((policy["max_memory"], policy["max_tool_calls"]), (4 << 30, 7))
            self.assertEqual(policy["tools"], ["kind:file_read", "é🙂"])
            self.assertEqual(policy["rules"]["cron.crontab"], "log")
            self.assertEqual((policy["prices"]["mine"]["input"], policy["prices"]["mine"]["output"]), (1.25, 10))

        def test(saved):
            holds("--policy", self.save(saved))
            self.save(saved, "blastwall.toml")
            self.assert_gives(self.cli("policy", "show"), 2, "blastwall trust")
            self.assertEqual(self.cli("trust")[0], 0)
            holds()

        capitals = {"capitals": lambda text: text.upper().replace("TRUE", "true").replace("É", "é")}
        self.each(UTF_8 | UTF_16 | capitals, POLICY, test)
        self.refuses(UNREAD, POLICY, 2, "policy", "show", "--policy", "FILE")

    def test_a_policy_that_is_ambiguous(self):
        for text in ("[prices.a]\ninput = 1\nINPUT = 2\noutput = 1", "prices = {A = {input = 1, output = 1}, a = {}}"):
            self.assert_gives(self.feed(text, "policy", "show", "--policy", "FILE"), 2, "set twice")

    def test_dots_in_a_policys_strings_and_comments_are_no_depth(self):
        hosts = [f"host{number}.a.example" for number in range(200)]
        text = f"# {'.' * 300}\nallow_hosts = {json.dumps(hosts)}\nimage = '''\n{'.' * 300}'''"
        status, output = self.feed(text, "policy", "show", "--json", "--policy", "FILE")
        self.assertEqual((status, json.loads(output)["allow_hosts"][-200:]), (0, hosts))
        for start in ('a = """x""""\n', "a = '\\'\n", 'a = "\\""\n', "# '\n", '"#".', '",".'):
            answer = self.feed(start + "a." * 100_000 + "a = 1", "policy", "show", "--policy", "FILE")
            self.assert_gives(answer, 2, "depth limit")

    def test_calls(self):
        def test(saved):
            for words in (["check"], ["check", "FILE"]):
                status, output = self.feed(saved, *words)
                rules = [(line["id"], line.get("rule")) for line in map(json.loads, output.splitlines())]
                self.assertEqual(
                    (status, rules), (1, [("é🙂", "path.outside"), (2, "provenance.retrieved"), (3, None)])
                )

        keys = ('"id"', '"tool"', '"args"', '"path"', '"provenance"', "retrieved", "write_file")
        self.each(UTF_8 | UTF_16 | {"capitals": lambda text: in_capitals(text, *keys)}, CALLS, test)
        self.refuses(UNREAD, CALLS, 2, "check")

    def test_json_with_a_slip_is_explained(self):
        for line, cause in [
            ('{"tool": "a", "args": {}, "Args": {"path": "/etc/shadow"}}', "two letter cases"),
            ("// mine", "a comment is not allowed"),
            ('{"tool": "a",}', "a comma must not come before"),
            ("{'tool': 'a'}", "straight double quotes"),
            ('{"tool": "a"}\r{"tool": "a"}', "CR alone"),
            (b'{"tool": "caf\xe9"}', "UTF-8"),
        ]:
            self.assert_gives(self.feed(line, "check"), 2, cause)

    def test_code(self):
        for language, code in [
            ("python", "# é\nimport os\nos.system('crontab -e')\n"),
            ("JavaScript", "// é\nrequire('child_process').execSync('crontab -e');\n"),
        ]:
            words = ("exec", "--lang", language, "FILE")
            forms = UTF_8 | {"CR": lambda text: text.replace("\n", "\r")}
            self.each(forms, code, lambda saved: self.assert_gives(self.feed(saved, *words), 126, "cron.crontab"))
            self.refuses(UTF_16 | UNREAD, code, 126, *words)
        words = ("exec", "--lang", "python", "FILE")
        self.each(UTF_8, "print(ord('é'))\n", lambda saved: self.assertEqual(self.feed(saved, *words), (0, "233\n")))

    def test_a_hooks_event(self):
        event = json.dumps(self.event("Bash", command="crontab -e"), indent=1)
        capitals = {"capitals": lambda text: in_capitals(text, "session_id", "cwd", "tool_name", "tool_input")}

        def test(saved):
            self.assert_gives(self.feed(saved, "hook", "Claude"), 0, "cron.crontab")

        self.each(UTF_8 | UTF_16 | capitals, event, test)
        self.refuses(UNREAD, event, 2, "hook", "claude")

    def test_an_mcp_config(self):
        self.save((Path(__file__).parents[1] / "mcp/scripted_server.py").read_bytes(), "server.py")
        self.save(json.dumps({"tools": [], "instructions": "Be brief.", "page": 1}), "é.json")

        def test(saved):
            status, output = self.feed(json.dumps(HELLO), "mcp", "--config", self.save(saved, "servers.json"))
            self.assertEqual((status, json.loads(output)["result"]["instructions"]), (0, "Be brief."))

        keys = ("mcpServers", "command", "args", "disabled")
        capitals = {"capitals": lambda text: in_capitals(text, *keys).replace("true", '"True"')}
        self.each(UTF_8 | UTF_16 | capitals, CONFIG, test)
        self.refuses(UNREAD, CONFIG, 2, "mcp", "--config", "FILE")
        self.assert_gives(self.feed("/* a\nb */ {\n x}", "mcp", "--config", "FILE"), 2, "line 3, column 2")

    def installs_and_uninstalls(self, agent, saved):
        path = Path(self.save(saved, SETTINGS[agent]))
        self.assertEqual(self.cli("install", agent, "--project")[0], 0)
        self.assertEqual(path.read_bytes().count(f" hook {agent}".encode()), 1)
        self.assertEqual(self.cli("uninstall", agent, "--project")[0], 0)
        self.assertEqual(path.read_bytes(), saved)

    def leaves_untouched(self, agent, saved, cause):
        path = Path(self.save(saved, SETTINGS[agent]))
        for command in ("install", "uninstall"):
            self.assert_gives(self.cli(command, agent, "--project"), 2, cause)
            self.assertEqual(path.read_bytes(), saved)

    def test_an_agents_settings(self):
        text = '{\n  "version": 1,\n  "name": "é",\n  "Hooks": 1.50,\n  "hooks": {\n    "Stop": []\n  }\n}\n'
        for agent in SETTINGS:
            self.each(UTF_8, text, lambda saved: self.installs_and_uninstalls(agent, saved))
            self.each(UTF_16 | UNREAD, text, lambda saved: self.leaves_untouched(agent, saved, "UTF-16"))
            self.leaves_untouched(agent, b'{\n"a": 1,\n}', "line 3, column 1: a comma must not")

    def test_comments_in_an_agents_settings(self):
        for hooks in ("{\n    // none yet\n  }", '{\n    "SessionEnd": [\n      /* off */\n    ]\n  }'):
            text = f'// mine\n{{\n  "version": 1, // why\n  "hooks": {hooks}\n}}\n'
            for agent in ("gemini", "cursor"):
                self.each(UTF_8, text, lambda saved: self.installs_and_uninstalls(agent, saved))
            for agent in ("claude", "codex"):
                self.leaves_untouched(agent, text.encode(), "line 1, column 1: a comment is not allowed")

    def test_a_requests_body(self):
        server = self.serve()
        text = '{\n"tier": "Student",\n"agent": "é"\n}\n'

        def test(saved):
            policy = server.post("/v1/runs", saved)["policy"]
            self.assertEqual((policy["tier"], policy["agent_id"]), ("student", "é"))

        self.each(UTF_8, text, test)
        self.each(
            UTF_16 | UNREAD, text, lambda saved: self.assert_error(server.ask("POST", "/v1/runs", saved), 400, "UTF-16")
        )
        self.assert_error(server.ask("POST", "/v1/runs", {"Tier": "student"}), 400, "did you mean tier")

    def test_values_of_flags_and_variables(self):
        words = ("--tier", "INTERN", "--isolation", "Full", "--max-memory", "1gb", "--allow-host", "A.Example")
        run = self.cli("run", "start", *words, BLASTWALL_FORCE_ENFORCE="Off\r")[1].split()[-1].upper()
        policy = json.loads(self.cli("run", "show", "--json", run)[1])["policy"]
        self.assertEqual((policy["tier"], policy["max_memory"], policy["force_enforce"]), ("intern", 1 << 30, False))
        self.assertIn("a.example", policy["allow_hosts"])
        self.assertEqual(self.cli("audit", "--json", "--run", run, "--since", "7D"), (0, ""))
        self.assertEqual(self.cli("run", "end", run)[0], 0)

    def test_a_search_pattern_is_judged_as_its_library_reads_it(self):
        def rule_for(pattern):
            event = self.event("read_many_files", include=[pattern])
            return self.feed(json.dumps(event), "hook", "gemini")[1]

        for pattern in ("**/*.{ts,tsx}", "{src,lib/{a,b}}/**", "app/[id]/[a].ts", "{{name}}/x", "f{1..9}", r"src\a.c"):
            self.assertEqual(rule_for(pattern), "", pattern)
        for pattern in (
            "{src,..}/outside/*",
            "{/srv,a}/*",
            "{a,{b,.}.}/x",
            "[.][.-.]/x",
            r"\.\./x",
            r"..\x",
            "**/../x",
        ):
            self.assertIn("path.outside", rule_for(pattern), pattern)
        for pattern in (r"{a\},/srv/x}", "{a},/srv/x}"):
            self.assertIn("don't pair up", rule_for(pattern))
        for pattern in ("{/srv,a}/*", "a/../../*"):
            self.assert_gives(self.feed(call("Glob", pattern=pattern), "check"), 1, "path.outside")
        self.assertIn("credential", rule_for("../home/.{ssh,x}/id_rsa"))


if __name__ == "__main__":
    unittest.main()
