"""The official clients, servers and conformance suite, which scripts/install-mcp-peers installs."""

import json
import shutil
import socket
import subprocess
import unittest

from support import HERE, PEERS, Case, eventually, main

PACKAGES = PEERS / "node_modules/@modelcontextprotocol"
PYTHON = str(PEERS / "python/bin/python")
EVERYTHING = str(PACKAGES / "server-everything/dist/index.js")
CLIENTS = {
    "TypeScript 1": ["node", str(PEERS / "client.mjs"), "sdk"],
    "TypeScript 2": ["node", str(PEERS / "client.mjs"), "client"],
    "Python": [PYTHON, str(HERE / "client.py")],
}
NODE = ["node", "--require", HERE / "node18.cjs"]
# The everything server has no option for the address that it listens at.
LOOPBACK_ONLY = (
    "data:text/javascript,import net from 'net'; const listen = net.Server.prototype.listen;"
    "net.Server.prototype.listen = function (port, done) { return listen.call(this, port, '127.0.0.1', done); };"
)


@unittest.skipUnless((PEERS / "installed").exists(), "run scripts/install-mcp-peers")
class Official(Case):
    def drive(self, client, calls, *server):
        argv = [*CLIENTS[client], json.dumps(calls), *server]
        ran = subprocess.run(argv, capture_output=True, timeout=100, **self.circumstances())
        self.assertEqual(ran.returncode, 0, ran.stderr)
        return json.loads(ran.stdout)

    def config(self, **servers):
        (self.root / "servers.json").write_text(json.dumps({"mcpServers": servers}))
        return ["--read", str(PEERS), "--config", str(self.root / "servers.json")]

    def serve(self, flavour):
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        argv = [PYTHON, HERE / "sdk_server.py", str(port)]
        if flavour == "everything":
            argv = [*NODE, "--import", LOOPBACK_ONLY, EVERYTHING, "streamableHttp"]
        self.spawn(*argv, env=self.env | {"PORT": str(port)}, stdout=subprocess.DEVNULL)

        def is_up():
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        eventually(is_up)
        return f"http://127.0.0.1:{port}/mcp"


class Clients(Official):
    def setUp(self):
        super().setUp()
        shutil.copy(HERE / "client.mjs", PEERS)  # Beside the packages that it imports.

    def test_with_the_filesystem_and_everything_servers(self):
        files = {"command": "node", "args": [str(PACKAGES / "server-filesystem/dist/index.js"), str(self.ws)]}
        options = self.config(files=files, all={"command": "node", "args": [EVERYTHING]})
        for index, client in enumerate(CLIENTS):
            folder = f"{self.ws}/{index}"
            calls = [
                ("files__create_directory", {"path": folder}),
                ("files__write_file", {"path": f"{folder}/a", "content": "cat /etc/shadow"}),
                ("files__edit_file", {"path": f"{folder}/a", "edits": [{"oldText": "cat", "newText": "dog"}]}),
                ("files__move_file", {"source": f"{folder}/a", "destination": f"{folder}/b"}),
                ("files__read_multiple_files", {"paths": [f"{folder}/b"]}),
                ("files__search_files", {"path": str(self.ws), "pattern": "**/*"}),
                ("files__list_allowed_directories", {}),
                *[(f"files__{name}", {"path": "."}) for name in ("directory_tree", "list_directory", "get_file_info")],
                ("all__trigger-long-running-operation", {"duration": 0.2, "steps": 2}),
                ("all__trigger-sampling-request", {"prompt": "x"}),
                ("files__read_text_file", {"path": f"{folder}/b"}),
                ("files__read_text_file", {"path": f"{self.outside}/notes"}),
            ]
            server = [self.listen(*options)] if index == 1 else [self.program, "mcp", *options]
            seen = self.drive(client, calls, *server)
            *allowed, denied = seen["results"]
            self.assertEqual([result for result in allowed if result.get("isError")], [], client)
            self.assertIn("sampled", allowed[-2]["content"][0]["text"])
            self.assertIn("<provenance", allowed[-1]["content"][0]["text"])
            self.assertEqual(allowed[-1]["structuredContent"]["content"], "dog /etc/shadow")  # Too short to tag.
            self.assertIn("Denied by blastwall", denied["content"][0]["text"])
            self.assertTrue(seen["progress"] and seen["resource"] and seen["prompt"], seen)
        self.assertEqual(len(self.rows("audit")), len(CLIENTS))

    def test_in_the_newer_generation_on_both_transports(self):
        shutil.copy(HERE / "sdk_server.py", self.ws)
        options = self.config(near={"command": PYTHON, "args": ["sdk_server.py"]}, far={"url": self.serve("sdk")})
        calls = [("near__greet", {"name": "Zoë"}), ("far__greet", {"name": " Zoë"}), ("far__greet", {"path": "/etc/x"})]
        for client, server in [("Python", [self.program, "mcp", *options]), ("TypeScript 2", [self.listen(*options)])]:
            seen = self.drive(client, calls, *server)
            self.assertEqual((seen["version"], seen["progress"] > 0), ("2026-07-28", True))
            greetings = [result.get("structuredContent") for result in seen["results"]]
            texts = [each and each["result"] for each in greetings]
            self.assertEqual(texts, ["hello Zoë", "hello  Zoë", None])


class Conformance(Official):
    def compare(self, flavour, revision):
        direct = self.serve(flavour)
        suites = {}
        for name, url in {"direct": direct, "proxied": self.listen("--url", direct)}.items():
            words = ["server", "--url", url, "--requirements", revision, "-o", self.root / name]
            suites[name] = self.spawn(*NODE, PACKAGES / "conformance/dist/index.js", *words, stdout=subprocess.DEVNULL)
        passed = {name: set() for name in suites}
        for name, suite in suites.items():
            suite.wait(200)
            for path in (self.root / name).glob("*/checks.json"):
                statuses = {check["status"] for check in json.loads(path.read_text())}
                if "FAILURE" not in statuses:
                    passed[name].add(path.parent.name.rsplit("-", 6)[0])
        print(revision, {name: len(scenarios) for name, scenarios in passed.items()})
        self.assertGreater(len(passed["direct"]), 8)
        self.assertEqual(passed["direct"] - passed["proxied"], set())

    def test_with_a_handshake(self):
        self.compare("everything", "2025-11-25")

    def test_without_one(self):
        self.compare("sdk", "2026-07-28")


if __name__ == "__main__":
    main()
