"""A scratch project, a server on the loopback, and lasting runs."""

import http.server
import json
import os
import subprocess
import threading

from serving import NOBODY, ServiceTest

AS_USER = NOBODY if os.geteuid() == 0 else None


class Served(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.tokens.append(self.headers["Token"])
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b"served")

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.do_GET()

    def log_message(self, *_):
        pass


class GrantTest(ServiceTest):
    isolation = "auto"

    def setUp(self):
        super().setUp()
        self.home = self.root / "home"
        self.env |= {"BLASTWALL_ISOLATION": self.isolation, "GIT_CONFIG_NOSYSTEM": "1"}

    def skip_without_wall(self):
        status, said = self.cli("exec", "--", "true")
        if status != 0:
            self.skipTest(said)

    def write(self, path, text):
        for folder in [parent for parent in reversed(path.parents) if not parent.exists()]:
            folder.mkdir()
            self.give(folder)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        self.give(path)
        return path

    def give(self, path):
        if self.user:
            os.chown(path, self.user, self.user)

    def site(self):
        """The port of a server that answers "served", and keeps each Token header in `tokens`."""
        server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Served)
        self.tokens = server.tokens = []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)
        return server.server_port

    def do(self, *words, **env):
        status, said = self.cli(*words, **env)
        self.assertEqual(status, 0, said)
        return said

    def fails(self, *words, **env):
        status, said = self.cli(*words, **env)
        self.assertNotEqual(status, 0, said)
        return said

    def start(self, *options, **env):
        run = self.do("run", "start", *options, **env).splitlines()[-1]
        self.addCleanup(self.cli, "run", "end", run)
        return run

    def rows(self, *words):
        return [json.loads(line) for line in self.do(*words, "--json").splitlines()]

    def git(self, *words):
        subprocess.run(["git", *words], cwd=self.ws, env=self.env, user=self.user, check=True, capture_output=True)

    def need_namespaces(self):
        if self.cli("exec", "--isolation", "full", "--", "true")[0] != 0:
            self.skipTest("this host gives this user no namespaces")
