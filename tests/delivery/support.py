"""A scratch home, workspace and state, away from the checkout."""

import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

TOP = Path(__file__).resolve().parents[2]
BLASTWALL = Path(os.environ.get("BLASTWALL", TOP / "build/blastwall"))
BUILD = BLASTWALL.parent


def needs(*programs):
    missing = [program for program in programs if not shutil.which(program)]
    return unittest.skipIf(missing, f"not installed: {', '.join(missing)}")


def output_of(*words, **more):
    """Runs a tool of the build, in the caller's own environment."""
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True, **more).stdout.strip()


class ScratchTest(unittest.TestCase):
    user = None  # Who runs `attempt` and `do`, if not the caller.

    def setUp(self):
        if self.user and os.getuid() != 0:
            self.skipTest("only root can become another user, and this one is ordinary already")
        self.root = Path(tempfile.mkdtemp(dir="/var/tmp")).resolve()
        self.addCleanup(subprocess.run, ["sh", "-c", 'chmod -R u+rwx "$0"; rm -rf "$0"', self.root])
        self.ws, self.home = self.root / "ws", self.root / "home"
        self.ws.mkdir()
        self.home.mkdir()
        if self.user:
            for folder in (self.root, self.ws, self.home):
                os.chown(folder, self.user, self.user)
        node = Path(shutil.which("node") or "/usr/bin/node").parent
        self.env = {
            "PATH": f"/usr/bin:/bin:/usr/sbin:/sbin:{node}",
            "HOME": str(self.home),
            "LANG": "C.UTF-8",
            "BLASTWALL_STATE_DIR": str(self.root / "state"),
        }

    def put_on_path(self, folder):
        self.env["PATH"] = f"{folder}:{self.env['PATH']}"

    def write(self, files, folder=None):
        for name, text in files.items():
            path = (folder or self.ws) / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text if isinstance(text, bytes) else text.encode())

    def attempt(self, *words, input=""):
        account = {"user": self.user, "group": self.user, "extra_groups": []} if self.user else {}
        return subprocess.run(
            words, cwd=self.ws, env=self.env, input=input, capture_output=True, text=True, timeout=200, **account
        )

    def do(self, *words, status=0, input=""):
        done = self.attempt(*words, input=input)
        self.assertEqual(done.returncode, status, f"{words}\n{done.stdout}{done.stderr}")
        return done.stdout.strip()
