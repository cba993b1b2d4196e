"""What the tests of Kubernetes share. FIXTURE names the folder of a cluster that `fixture start` has made."""

import json
import os
import subprocess
import sys
import tempfile
import time
import unittest
import uuid
from pathlib import Path

FIXTURE = Path(os.environ["FIXTURE"])
TOP = Path(__file__).resolve().parents[3]
IMAGE = "localhost/busybox:1"
SITE = "http://192.0.2.1:8080/"


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.5)
    return result


def kubectl(*words, given=None):
    config = "inside" if "IS_IN_THE_NODES_NETWORK" in os.environ else "admin"
    command = [FIXTURE / "kubectl", "--kubeconfig", FIXTURE / config, "--cache-dir", FIXTURE / "cache", *words]
    done = subprocess.run(command, input=given, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def create(kind, name, version="v1", namespace=None, **fields):
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {})
    kubectl("create", "-f-", given=json.dumps({"apiVersion": version, "kind": kind, "metadata": metadata, **fields}))


def on_node(*command):
    """The command, in the node's namespaces."""
    return ["nsenter", "--target", (FIXTURE / "pid").read_text().strip(), "--mount", "--net", *command]


class Case(unittest.TestCase):
    """A workspace and a home, with only the rights of the service's account."""

    def setUp(self):
        self.root = Path(self.enterContext(tempfile.TemporaryDirectory(dir="/var/tmp")))
        self.ws, self.home, self.label = self.root / "ws", self.root / "home", "t" + uuid.uuid4().hex[:12]
        self.ws.mkdir()
        self.home.mkdir()
        self.env = {
            "PATH": "/usr/bin:/bin",
            "HOME": str(self.home),
            "PWD": str(self.ws),
            "KUBECONFIG": str(FIXTURE / "config"),
            "BLASTWALL_STATE_DIR": str(self.root / "state"),
            "BLASTWALL_RUNTIME": "kubernetes",
            "BLASTWALL_IMAGE": IMAGE,
        }
        self.patch()

    def patch(self, **spec):
        path = self.root / "pod.yaml"
        path.write_text(json.dumps({"metadata": {"labels": {"test": self.label}}, "spec": spec}))
        self.env["BLASTWALL_KUBERNETES_POD"] = str(path)

    def begin(self, *words, **variables):
        command = [os.environ["BLASTWALL"], *words]
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return self.enterContext(subprocess.Popen(command, cwd=self.ws, env=self.env | variables, text=True, **streams))

    def cli(self, *words, **variables):
        process = self.begin(*words, **variables)
        said = process.communicate()[0]
        return process.returncode, said.strip()

    def output(self, *words, **variables):
        status, said = self.cli(*words, **variables)
        self.assertEqual(status, 0, said)
        return said

    def start(self, *options):
        run = self.output("run", "start", *options)
        self.addCleanup(self.cli, "run", "end", run)
        return run

    def unseen(self, script):
        """The words that run a script which the gate doesn't read."""
        (self.ws / "job").write_text(script)
        return "--", "sh", "job"

    def pods(self, more=""):
        return json.loads(kubectl("get", "pods", "-A", "-ojson", f"-ltest={self.label}{more}"))["items"]

    def assert_failed(self, call, *causes):
        said = call.communicate()[0]
        self.assertEqual(call.returncode, 125, said)
        for cause in causes:
            self.assertIn(cause, said)
        self.assertEqual(list(self.ws.iterdir()), [])
        return said

    def assert_refused(self, *causes, options=(), **variables):
        said = self.assert_failed(self.begin("exec", *options, "-c", "touch ran", **variables), *causes)
        self.assertEqual(self.pods(), [])
        return said


def main():
    if (FIXTURE / "unavailable").exists():
        print("Skipped:", (FIXTURE / "unavailable").read_text())
        sys.exit(77)
    unittest.main()
