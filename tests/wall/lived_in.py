"""A scratch home, projects and state folder, for tests that run as each user and behind each wall."""

import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

ORDINARY = 54321


class LivedIn(unittest.TestCase):
    user = os.geteuid()
    wall = "full"
    program: Path

    @classmethod
    def setUpClass(cls):
        folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory(dir="/var/tmp")))
        folder.chmod(0o755)
        cls.program = Path(shutil.copy(os.environ["BLASTWALL"], folder))

    def setUp(self):
        self.top = Path(self.enterContext(tempfile.TemporaryDirectory(dir="/var/tmp"))).resolve()
        if self.user != os.geteuid():
            os.chown(self.top, self.user, self.user)
        self.home = self.top / "home"
        self.project = self.home / "project"
        self.env = {
            "PATH": "/usr/bin:/bin",
            "LANG": "C.UTF-8",
            "HOME": str(self.home),
            "TOP": str(self.top),
            "BLASTWALL": str(self.program),
        }
        self.outside("mkdir -p ~/project ~/other", cwd=self.top)
        trial = self.start([self.program, "exec", "--isolation", self.wall, "--", "true"], cwd=self.home / "other")
        if trial.returncode == 125:
            self.skipTest(f"this host can't raise the wall: {trial.stderr}")

    def start(self, words, cwd=None):
        ids = {} if self.user == os.geteuid() else {"user": self.user, "group": self.user, "extra_groups": []}
        return subprocess.run(
            words,
            cwd=cwd or self.project,
            env=self.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=120,
            check=False,
            **ids,
        )

    def said(self, words, cwd=None):
        ran = self.start(words, cwd)
        self.assertEqual(ran.returncode, 0, f"{words}: {ran.stdout}{ran.stderr}")
        return ran.stdout.strip()

    def outside(self, script, cwd=None):
        return self.said(["bash", "-ec", script], cwd)

    def blastwall(self, *words):
        return self.said([self.program, *words])

    def inside(self, script, *options, cwd=None):
        wall = [] if "--run" in options else ["--isolation", self.wall]
        return self.said([self.program, "exec", *wall, *options, "-c", f"set -e; {script}"], cwd)

    def begin_run(self, *options):
        run = self.blastwall("run", "start", "--isolation", self.wall, *options)
        self.addCleanup(self.start, [self.program, "run", "end", run])
        return run


def for_each_user_and_wall(cases):
    """The test classes that run a mix-in's cases. Only root can act as another user."""
    users = {"Root": 0, "User": ORDINARY} if os.geteuid() == 0 else {"User": os.geteuid()}
    return {
        f"{name}{wall.title()}": type(f"{name}{wall.title()}", (cases, LivedIn), {"user": user, "wall": wall})
        for name, user in users.items()
        for wall in ("full", "landlock")
    }
