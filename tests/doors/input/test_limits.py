"""Input at each limit of the manual works, and past it is refused with its cause. All of it under feeding.py's caps."""

import json
import os
import socket
import subprocess
import unittest
from dataclasses import dataclass
from pathlib import Path

from feeding import KIB, MANUAL, MIB, SETTINGS, InputTest, call
from serving import OPERATOR

ENDLESS = Path("/dev/zero")
POLICY = ("policy", "show", "--policy", "FILE")
CONFIG = ("mcp", "--config", "FILE")
PING = '{"jsonrpc": "2.0", "id": 1, "method": "ping", "params": {"a": @}}'
# It answers whatever it is sent.
SERVER = ("mcp", "--", "sh", "-c", """head -n1 >/dev/null; echo '{"jsonrpc": "2.0", "id": 1, "result": {}}'; cat""")


def padded(text, size):
    """Fills the @, so that the text has that many bytes."""
    return text.replace("@", "x" * (size - len(text) + 1))


def nested(depth, start="[", middle="", end="]"):
    return start * depth + middle + end * depth


def rules(count):
    rule = '[[add_rules]]\nid = "team.r{}"\ncategory = "CRON"\nprogram = "a"\n'
    return "".join(map(rule.format, range(count)))


def servers(count):
    return json.dumps({"mcpServers": {f"s{number}": {"disabled": True} for number in range(count)}})


@dataclass
class Limit:
    """`make` gives the input of a size. `works` and `fails` are an exit status and words of the output."""

    row: str
    most: int
    make: object
    words: tuple
    works: tuple
    fails: tuple
    step: int = 1


ALLOWED = (0, '"allowed"')
SHOWN = (0, "tier")
ALL_READ = (2, "names no server")
LIMITS = [
    Limit(
        "| A call | 16 MiB",
        16 * MIB,
        lambda size: padded(call("write_file", path="a", content="@"), size) + "\r\n",
        ("check",),
        ALLOWED,
        (2, "limit of 16 MiB"),
    ),
    Limit(
        "| JSON | nesting of 200",
        200,
        lambda depth: f'{{"tool": "a", "args": {{"a": {nested(depth - 2)}}}}}',
        ("check",),
        ALLOWED,
        (2, "depth limit of 200"),
    ),
    Limit(
        "2,000,000 values",
        2_000_000,
        lambda count: '{"tool": "a", "other": [' + "{}," * (count - 4) + "{}]}",
        ("check",),
        ALLOWED,
        (2, "limit of 2,000,000 values"),
    ),
    # A statement and its parts take a few of the levels.
    *(
        Limit("| Nesting of code | 200", 190, make, ("check",), ALLOWED, (1, "depth limit of 200"), step=11)
        for make in (
            lambda depth: call("bash", command=nested(depth, "{ ", "ls", "; }")),
            lambda depth: call("python", code=nested(depth)),
            lambda depth: call("javascript", code=nested(depth)),
        )
    ),
    Limit(
        "| A search pattern | 1,024 paths",
        1024,
        lambda count: call("glob", pattern="{" + ",".join(map(str, range(count))) + "}"),
        ("check",),
        ALLOWED,
        (1, "more than 1,024 paths"),
    ),
    Limit(
        "from its braces; 64 KiB",
        64 * KIB,
        lambda size: call("glob", pattern=padded("{a,@}", size)),
        ("check",),
        ALLOWED,
        (1, "limit of 64 KiB"),
    ),
    Limit(
        "| A file of code | 16 MiB",
        16 * MIB,
        lambda size: padded("#@", size),
        ("exec", "--tier", "intern", "--lang", "python", "FILE"),
        (126, "tool.whitelist"),  # Read whole. Whether it is then parsed in time depends on the machine's load.
        (125, "limit of 16 MiB"),
    ),
    Limit("| A policy file | 1 MiB", MIB, lambda size: padded("#@", size), POLICY, SHOWN, (2, "limit of 1 MiB")),
    Limit(
        "nesting of 200;",
        200,
        lambda depth: "a." * depth + "a = 1",
        POLICY,
        (2, "no such setting"),
        (2, "depth limit of 200"),
    ),
    Limit("1,000 added rules", 1000, rules, POLICY, SHOWN, (2, "more than 1,000 rules")),
    Limit(
        "| A setting's number | 9 × 10¹⁵",
        9 * 10**15,
        lambda number: f"max_tool_calls = {number}",
        POLICY,
        SHOWN,
        (2, "a smaller number"),
    ),
    Limit(
        "| An MCP config | 16 MiB",
        16 * MIB,
        lambda size: padded(servers(1) + "//@", size),
        CONFIG,
        ALL_READ,
        (2, "limit of 16 MiB"),
    ),
    Limit("100 servers", 100, servers, CONFIG, ALL_READ, (2, "limit of 100 servers")),
    Limit(
        "| An MCP message | 32 MiB",
        32 * MIB,
        lambda size: padded(PING.replace("@", '"@"'), size) + "\n",
        SERVER,
        (0, '"result"'),
        (0, "limit of 32 MiB"),
    ),
    Limit(
        "nesting of 1,000",
        1000,
        lambda depth: PING.replace("@", nested(depth - 2)) + "\n",
        SERVER,
        (0, '"result"'),
        (0, "depth limit of 1,000"),
    ),
]


class Limits(InputTest):
    def assert_stated(self, row):
        self.assertIn(row, MANUAL.read_text(encoding="utf-8"))

    def hold(self, limit):
        with self.subTest(limit.row):
            self.assert_stated(limit.row)
            self.assert_gives(self.feed(limit.make(limit.most), *limit.words), *limit.works)
            self.assert_gives(self.feed(limit.make(limit.most + limit.step), *limit.words), *limit.fails)

    def test_the_table(self):
        for limit in LIMITS:
            self.hold(limit)

    def test_endless_input(self):
        self.assert_stated("| A line without an end | 2 GiB")
        for words, status, cause in [
            (("check",), 2, "limit of 2 GiB"),
            (("explain", "FILE"), 2, "limit of 16 MiB"),
            (SERVER, 2, "limit of 2 GiB"),
            (POLICY, 2, "limit of 1 MiB"),
            (CONFIG, 2, "limit of 16 MiB"),
            (("exec", "--lang", "python", "FILE"), 125, "limit of 16 MiB"),
            (("exec", "--lang", "javascript", "-"), 125, "limit of 16 MiB"),
            (("hook", "claude"), 2, "limit of 16 MiB"),
        ]:
            with self.subTest(words):
                self.assert_gives(self.feed(ENDLESS, *words), status, cause)
        (self.ws / ".claude").mkdir()
        for name, words in [(SETTINGS["claude"], ("install", "claude", "--project")), ("blastwall.toml", ("trust",))]:
            (self.ws / name).symlink_to(ENDLESS)
            self.assert_gives(self.cli(*words), 2, "not a regular file")

    def test_the_call_after_one_far_too_large_is_judged(self):
        with open(self.ws / "calls", "wb") as calls:
            calls.seek(self.memory + MIB)
            calls.write(f"\n{call('bash', command='crontab -e')}".encode())
        status, output = self.feed(self.ws / "calls", "check")
        found = [json.loads(line)["rule"] for line in output.splitlines()]
        self.assertEqual((status, found), (2, ["input.malformed", "cron.crontab"]))

    def test_code_that_takes_too_much(self):
        self.assert_stated("| Reading one call | 2 s and 256 MiB")
        self.memory = 1024 * MIB
        for line in (call("bash", command="ls;" * 5_000_000), call("javascript", code="x=[1];" * 2_500_000)):
            status, output = self.feed(f"{line}\n{call('clock')}", "check")
            self.assertRegex(output, '(?s)(deadline of 2000 ms|memory limit of 256 MiB).*"allowed"')
            self.assertEqual(status, 1)

    @unittest.skipIf(os.environ.get("SANITIZED") == "1", "the sanitizers need memory of their own")
    def test_the_whole_process_keeps_within_the_memory_for_reading(self):
        text = "some ordinary text\n" * 500_000
        for line, decision in [
            (call("bash", command=f"cat >notes <<END\n{text}END"), "allowed"),
            (call("bash", command=f"echo {'word ' * 100} >>notes\n" * 1500), "allowed"),
            (call("bash", command="echo " + "a " * 5_000_000), "blocked"),
            (call("bash", command="v=1\n" * 2_500_000), "blocked"),
            (call("python", code="x = 1\n" * 1_500_000), "blocked"),
        ]:
            with self.launch(["check"], {}, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
                print(line, file=process.stdin, flush=True)
                self.assertEqual(json.loads(process.stdout.readline())["decision"], decision)
                status = Path(f"/proc/{process.pid}/status").read_text()
            self.assertLess(int(status.split("VmHWM:")[1].split()[0]) * KIB, 256 * MIB)

    def test_a_policy_full_of_paths_takes_no_quadratic_time(self):
        paths = [f"/{number:x}" for number in range(110_000)]
        status, output = self.feed(f"read = {json.dumps(paths, separators=',:')}", *POLICY, "--json")
        self.assertEqual((status, json.loads(output)["read"][-len(paths) :]), (0, paths))

    def test_provenance(self):
        def make(size):
            with open(self.ws / "context", "wb") as context:
                context.truncate(size)
            return self.ws / "context"

        self.memory = 1024 * MIB
        words, refusal = ("provenance", "trusted", "--offset", "1"), (2, "limit of 256 MiB")
        self.hold(Limit("| Text for `provenance` | 256 MiB", 256 * MIB, make, words, (0, ""), refusal))
        self.assert_gives(self.feed(ENDLESS, "provenance", "wrap", "--type", "user"), *refusal)

    def test_a_hook(self):
        def writing(size):
            return padded(json.dumps(self.event("Write", file_path="a", content="@")), size)

        def running(size):
            return json.dumps(self.event("Bash", command=padded("echo @", size)))

        words = ("hook", "claude")
        self.hold(Limit("| A hook's event | 16 MiB", 16 * MIB, writing, words, (0, ""), (2, "limit of 16 MiB")))
        row, most = "| A hooked command | 127 KiB", 126 * KIB
        self.hold(Limit(row, most, running, words, (0, "walled"), (2, "limit of 127 KiB"), step=KIB))
        line = json.loads(self.feed(running(most), *words)[1])["hookSpecificOutput"]["updatedInput"]["command"]
        quotes = json.dumps(self.event("Bash", command="echo " + "'' " * 10_000))
        self.assert_gives(self.feed(quotes, *words), 2, "limit of 127 KiB")
        program, self.program = self.program, "bash"
        self.assertEqual(self.cli("-c", line), (0, "x" * (most - len("echo "))))
        self.program = program
        self.feed(json.dumps(self.event("") | {"hook_event_name": "SessionEnd"}), *words)

    def test_an_agents_settings(self):
        self.assert_stated("| An agent's settings | 16 MiB")
        for size, status, words in [(16 * MIB - KIB, 0, "Added"), (16 * MIB, 2, "would be"), (17 * MIB, 2, "16 MiB")]:
            path = Path(self.save(padded('{"a": "@"}', size), SETTINGS["claude"]))
            self.assert_gives(self.cli("install", "claude", "--project"), status, words)
            self.assertEqual(path.stat().st_size > size, status == 0)

    def test_the_service(self):
        self.memory = 1024 * MIB  # Each thread reserves a stack and an arena.
        server = self.serve()
        run = server.start()

        def head(text):
            with socket.create_connection(("127.0.0.1", server.port)) as connection:
                connection.sendall(text.encode())
                reply = connection.makefile().read()
            return int(reply.split()[1]), reply

        def ask(method, path, body=None):
            status, answer = server.ask(method, path, body)
            return status, json.dumps(answer)

        start = "GET /healthz HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n"
        content = call("write_file", path="a", content="@")
        for row, most, send, status, cause in [
            ("| A request's head | 64 KiB", 64 * KIB, lambda n: head(padded(start + "A: @\r\n\r\n", n)), 431, "64 KiB"),
            ("500 fields", 500, lambda n: head(start + "A: b\r\n" * (n - 2) + "\r\n"), 431, "500 header fields"),
            (
                "| A request's body | 16 MiB",
                16 * MIB,
                lambda n: ask("POST", f"{run}/check", padded(content, n)),
                413,
                "16 MiB",
            ),
            (
                "a name or path of 4,096 bytes",
                4096,
                lambda n: ask("POST", "/v1/runs", {"agent": "a" * n}),
                400,
                "4,096 bytes",
            ),
            ("a list of 256", 256, lambda n: ask("POST", "/v1/runs", {"env": ["A"] * n}), 400, "256 entries"),
            ("a page of 1,000", 1000, lambda n: ask("GET", f"/v1/runs?limit={n}"), 400, "to 1000"),
            (
                "| A command or an argument | under 128 KiB",
                128 * KIB - 1,
                lambda n: ask("POST", f"{run}/exec", {"command": padded("true @", n)}),
                400,
                "limit of 128 KiB",
            ),
        ]:
            with self.subTest(row):
                self.assert_stated(row)
                self.assertIn(send(most)[0], (200, 201))
                self.assert_gives(send(most + 1), status, cause)
        post = f"POST {run}/check HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {OPERATOR}\r\n"
        post += "Content-Type: application/json\r\n"
        chunk = "ffffffffff\r\n" + "x" * (16 * MIB + 1)
        for endless in (f"Content-Length: {1 << 50}\r\n\r\n", f"Transfer-Encoding: chunked\r\n\r\n{chunk}"):
            self.assert_gives(head(post + endless), 413, "16 MiB")

    def test_the_services_connections(self):
        self.assert_stated("| The service's clients | 512 connections")
        self.memory = 16_384 * MIB  # Their stacks are reserved, and hardly touched.
        server = self.serve("--request-timeout", "600")
        for _ in range(511):
            self.addCleanup(socket.create_connection(("127.0.0.1", server.port)).close)
        last = server.connect()
        self.addCleanup(last.close)
        server.get("/healthz", connection=last)
        with socket.create_connection(("127.0.0.1", server.port)) as refused:
            self.assertRegex(refused.makefile().read(), "(?s)503.*connections")

    def test_an_mcp_servers_tools(self):
        self.assert_stated("| An MCP server's tools | 20,000, of 1 MiB each")

        def listing(tools):
            self.save(json.dumps({"jsonrpc": "2.0", "id": 1, "result": {"tools": tools}}) + "\n", "answer")
            self.env["BLASTWALL_STATE_DIR"] += "-again"  # No list is held against the last one's pins.
            request = '{"jsonrpc": "2.0", "id": 1, "method": "tools/list"}\n'
            return self.feed(request, "mcp", "--", "sh", "-c", "read request; cat answer -")[1]

        names = [{"name": f"t{number}"} for number in range(20_001)]
        self.assertIn('"result"', listing(names[1:]))
        self.assertIn("limit of 20,000 tools", listing(names))
        self.assertIn('"tools":[{', listing([json.loads(padded('{"name":"a","b":"@"}', MIB))]))
        self.assertIn("too large to scan", listing([json.loads(padded('{"name":"a","b":"@"}', MIB + 1))]))

    def test_open_mcp_requests(self):
        self.assert_stated("| Open MCP requests | 10,000")
        requests = "".join(PING.replace("1", str(id)).replace("@", "0") + "\n" for id in range(1, 10_002))
        with open(self.save(requests)) as stdin:
            words = ["mcp", "--timeout", "600", "--", "sleep", "600"]
            proxy = self.launch(words, {}, stdin=stdin, stdout=subprocess.PIPE)
        self.addCleanup(proxy.communicate)
        self.addCleanup(proxy.terminate)
        first = json.loads(proxy.stdout.readline())
        self.assertEqual(first["id"], 10_001)
        self.assertIn("too many requests are open", first["error"]["message"])

    def test_pending_proposals(self):
        self.assert_stated("| Pending proposals | 100")
        run = self.cli("run", "start", "--policy", self.save('rules = {CRON = "ask"}'))[1]
        self.addCleanup(self.cli, "run", "end", run)
        calls = "\n".join(call("bash", command=f"crontab {number}") for number in range(101))
        *held, last = map(json.loads, self.feed(calls, "check", "--run", run)[1].splitlines())
        self.assertEqual(len({decision["proposal"] for decision in held}), 100)
        self.assertEqual((last["enforced"], "100 calls wait already" in last["error"]), (True, True))

    def test_a_secret(self):
        self.assert_stated("| A secret's value | 16 KiB")
        words = ("exec", "--secret", "KEY=a.example", "--", "true")
        self.assertEqual(self.cli(*words, KEY="x" * 16 * KIB)[0], 0)
        self.assert_gives(self.cli(*words, KEY="x" * (16 * KIB + 1)), 125, "16 KiB")


if __name__ == "__main__":
    unittest.main()
