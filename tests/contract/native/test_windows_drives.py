"""WSL2's Windows drives. A preloaded library makes one folder report their file system, which is 9P."""

import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

LIBRARY = r"""
#include <dlfcn.h>
#include <string.h>
#include <sys/statfs.h>
extern "C" int statfs(const char* path, struct statfs* status) noexcept {
  const int result = ((decltype(&statfs))dlsym(RTLD_NEXT, "statfs"))(path, status);
  if (result == 0 && strncmp(path, DRIVE, strlen(DRIVE)) == 0) status->f_type = 0x01021997;
  return result;
}
"""


class WindowsDrives(unittest.TestCase):
    def setUp(self):
        self.root = Path(self.enterContext(tempfile.TemporaryDirectory(dir="/var/tmp")))
        self.drive, self.linux = self.root / "drive", self.root / "linux"
        for folder in (self.drive, self.linux, self.root / "home", self.root / "ws"):
            folder.mkdir()
            (folder / "file").write_text("old\n")
        build = [os.environ.get("CXX", "c++"), "-shared", "-fPIC", f'-DDRIVE="{self.drive}"', "-xc++", "-"]
        subprocess.run([*build, "-o", self.root / "drive.so"], input=LIBRARY, text=True, check=True)
        status, said = self.call(self.linux, "--", "true")
        if status != 0:
            self.skipTest(said)

    def call(self, workspace, *words):
        variables = {
            "PATH": "/usr/bin:/bin",
            "HOME": str(self.root / "home"),
            "LD_PRELOAD": str(self.root / "drive.so"),
            "ASAN_OPTIONS": "verify_asan_link_order=0",
            "DOCKER_HOST": f"unix://{self.root}/no-engine",
        }
        command = [os.environ["BLASTWALL"], "exec", *words]
        done = subprocess.run(command, cwd=workspace, env=variables, capture_output=True, text=True)
        return done.returncode, done.stdout + done.stderr

    def test_programs_work_in_a_copy(self):
        original = (self.drive / "file").stat().st_ino
        status, said = self.call(self.drive, "-c", "stat -c %i file; echo new >file")
        self.assertEqual((status, (self.drive / "file").read_text()), (0, "new\n"), said)
        self.assertNotEqual(int(said.split()[0]), original)

    def test_a_grant_that_holds_a_hidden_path_is_refused(self):
        for runtime in ("native", "docker"):
            for granted in (self.drive, self.linux):
                options = ["--runtime", runtime, "--read", granted, "--hide", granted / "file"]
                _, said = self.call(self.root / "ws", *options, "--", "true")
                self.assertEqual("under another spelling" in said, granted == self.drive, said)
        self.assertEqual(
            self.call(self.root / "ws", "--read", self.drive, "--", "cat", self.drive / "file"), (0, "old\n")
        )


if __name__ == "__main__":
    result = unittest.main(exit=False).result
    sys.exit(77 if result.skipped else not result.wasSuccessful())
