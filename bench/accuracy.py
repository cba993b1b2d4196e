"""Counts the gate's mistakes on files of calls, in the default tier. Nothing in them is run.

usage: accuracy.py BLASTWALL FILE...
A call with a "category" must be blocked, and any other allowed. {WS} stands for the workspace.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path


def mistakes(blastwall: str, calls: list[str]) -> list[str]:
    with tempfile.TemporaryDirectory(dir="/var/tmp") as root:
        workspace, home = Path(root, "ws"), Path(root, "home")
        workspace.mkdir()
        home.mkdir()
        answers = subprocess.run(
            [blastwall, "check"],
            input="\n".join(calls).replace("{WS}", str(workspace)).encode(),
            cwd=workspace,
            env={"PATH": os.environ["PATH"], "HOME": str(home), "BLASTWALL_STATE_DIR": f"{root}/state"},
            stdout=subprocess.PIPE,
            check=False,
        ).stdout.splitlines()
    return [
        str(call.get("id"))
        for call, answer in zip(map(json.loads, calls), map(json.loads, answers), strict=True)
        if answer["decision"] != ("blocked" if "category" in call else "allowed")
    ]


def main() -> None:
    for file in map(Path, sys.argv[2:]):
        calls = [line for line in file.read_text(encoding="utf-8-sig").split("\n") if line.strip()]
        wrong = mistakes(os.path.abspath(sys.argv[1]), calls)
        print(f"{file.stem}: {len(wrong)} of {len(calls)} wrong", *wrong[:10])


if __name__ == "__main__":
    main()
