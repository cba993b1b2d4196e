"""A scratch home, workspace and state, and servers on the loopback."""

import http.client
import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

TOP = Path(__file__).resolve().parents[3]
BLASTWALL = os.environ.get("BLASTWALL", str(TOP / "build/blastwall"))
OPERATOR = "made-up-token-0123456789"
NOBODY = 65534
SKIPPED = 77
CRON = {"tool": "bash", "args": {"command": "crontab -e"}}
HARMLESS = {"tool": "bash", "args": {"command": "ls"}}


def until(condition):
    for _ in range(1500):
        if result := condition():
            return result
        time.sleep(0.02)
    raise AssertionError("it never happened")


def is_running(word):
    def has_word(path):
        try:
            return word.encode() in path.read_bytes().split(b"\0")
        except OSError:
            return False

    return any(map(has_word, Path("/proc").glob("[0-9]*/cmdline")))


class Server:
    def __init__(self, process, log):
        self.process, self.log = process, log
        address = until(
            lambda: re.search(r"serving at http://.*:(\d+)\n", log.read_text()) or process.poll() is not None
        )
        assert address is not True, log.read_text()
        self.port = int(address[1])

    def connect(self):
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)

    def send(self, method, path, body=None, token=OPERATOR, headers=None, connection=None):
        connection = connection or self.connect()
        fields = {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {token}"} if token else {})
        connection.request(method, path, json.dumps(body) if isinstance(body, dict) else body, fields | (headers or {}))
        return connection

    def ask(self, method, path, body=None, **more):
        connection = self.send(method, path, body, **more)
        reply = connection.getresponse()
        text = reply.read()
        if "connection" not in more:
            connection.close()
        assert reply.headers["Content-Type"] == "application/json", text
        return reply.status, json.loads(text)

    def get(self, path, **more):
        status, body = self.ask("GET", path, **more)
        assert status == 200, body
        return body

    def post(self, path, body=None, **more):
        status, answer = self.ask("POST", path, body, **more)
        assert status in (200, 201), answer
        return answer

    def start(self, token=OPERATOR, **options):
        """The new run's path."""
        return "/v1/runs/" + self.post("/v1/runs", options, token=token)["id"]

    def tenant(self, name):
        return self.post("/v1/tokens", {"role": "tenant", "tenant": name})["token"]


class Ui(Server):
    def __init__(self, process, log):
        self.process, self.log = process, log
        self.link = process.stdout.readline().strip()
        assert self.link, log.read_text()
        self.port, self.ticket = int(re.search(r":(\d+)/", self.link)[1]), self.link.split("=")[1]

    def another_link(self):
        print(file=self.process.stdin, flush=True)
        return self.process.stdout.readline().strip()


class ServiceTest(unittest.TestCase):
    cli_seconds = 30
    user = None  # This process's own.

    def setUp(self):
        self.root = Path(tempfile.mkdtemp(dir="/var/tmp")).resolve()
        self.addCleanup(subprocess.run, ["sh", "-c", 'chmod -R u+rwx "$0"; rm -rf "$0"', self.root])
        self.ws, self.outside, self.program = self.root / "ws", self.root / "outside", BLASTWALL
        for folder in (self.ws, self.outside, self.root / "home"):
            folder.mkdir()
        if self.user:
            self.program = shutil.copy(BLASTWALL, self.root)
            for path in (self.root, *self.root.iterdir()):
                os.chown(path, self.user, self.user)
        self.env = {
            "PATH": "/usr/local/bin:/usr/bin:/bin",
            "HOME": str(self.root / "home"),
            "BLASTWALL_STATE_DIR": str(self.root / "state"),
            "BLASTWALL_API_TOKEN": OPERATOR,
        }

    def launch(self, words, env, **streams):
        env = {name: value for name, value in (self.env | env).items() if value is not None}
        return subprocess.Popen(
            [self.program, *words], cwd=self.ws, env=env, user=self.user, group=self.user, **streams
        )

    def cli(self, *words, **env):
        process = self.launch(words, env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        try:
            output = process.communicate(timeout=self.cli_seconds)[0]
        finally:
            process.kill()
        return process.returncode, output.strip()

    def shown(self, *words):
        status, said = self.cli(*words, "--json")
        self.assertEqual(status, 0, said)
        return json.loads(said)

    def check(self, run, call, times=1):
        """The last decision."""
        process = self.launch(["check", "--run", run], {}, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        return json.loads(process.communicate((json.dumps(call) + "\n") * times)[0].splitlines()[-1])

    def serve(self, *words, **env):
        with tempfile.NamedTemporaryFile(dir=self.root, delete=False) as log:
            process = self.launch(["serve", "--listen", "0", *words], env, stderr=log)
        self.addCleanup(self.stop, process, env)
        return Server(process, Path(log.name))

    def ui(self, *words, **env):
        with tempfile.NamedTemporaryFile(dir=self.root, delete=False) as log:
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            process = self.launch(["ui", *words], env, stderr=log, text=True, **pipes)
        self.addCleanup(self.stop, process, env)
        return Ui(process, Path(log.name))

    def stop(self, process, env):
        process.kill()
        process.wait()
        for run in Path((self.env | env)["BLASTWALL_STATE_DIR"]).glob("runs/*"):
            self.cli("run", "end", run.name, **env)

    def assert_error(self, answer, status, words=""):
        self.assertEqual(answer[0], status, answer[1])
        self.assertIn(words, answer[1]["error"]["message"])


class WithDatabase(ServiceTest):
    def start_database(self, *settings):
        words = [TOP / "tests/store/postgres-server", self.root / "pg", *settings]
        self.database = subprocess.Popen(words, stderr=subprocess.DEVNULL)
        until(lambda: self.database.poll() is not None or self.cli("token", "list")[0] == 0)
        if self.database.returncode == SKIPPED:
            self.skipTest("PostgreSQL can't run here; tests/store/postgres-server says why")
        self.assertIsNone(self.database.returncode)

    def crash_database(self):
        self.database.send_signal(signal.SIGQUIT)
        self.database.wait()

    def use_database(self, *settings):
        self.root.chmod(0o711)
        place = f"port=15432&host={self.root}/pg"
        self.env["BLASTWALL_DATABASE_URL"] = f"postgresql://blastwall:made-up-password@/postgres?{place}"
        self.addCleanup(self.crash_database)
        self.start_database(*settings)

    def sql(self, *statements):
        words = ["psql", "-X", self.env["BLASTWALL_DATABASE_URL"], *(f"--command={each}" for each in statements)]
        subprocess.run(words, env=self.env, check=True, capture_output=True)
