"""Run by the Python of an environment that blastwall was installed in, from an empty folder."""

import os
import subprocess
import sys
from pathlib import Path

import blastwall

program = Path(sys.prefix, "bin/blastwall")
assert Path(blastwall.__file__).is_relative_to(sys.prefix) and "BLASTWALL" not in os.environ
assert Path(blastwall.__file__).with_name("py.typed").exists()
assert program.read_bytes().startswith(b"\x7fELF")

secret = Path.home() / "private"
secret.write_text("private")
with blastwall.Run(tier="coding", workspace=".") as run:
    assert run.exec("echo hello >made").exit_code == 0
    assert run.exec(["cat", secret]).stdout == ""
    assert run.exec("crontab -e").outcome == "denied"
    assert run.check("bash", {"command": "ls"}).allowed
assert Path("made").read_text() == "hello\n"
assert subprocess.check_output([program, "exec", "-c", "cat made"]) == b"hello\n"
print("the main job works")
