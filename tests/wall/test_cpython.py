"""CPython's own tests of file calls end the same inside `blastwall exec` as outside.

Their working and temporary folders are in the workspace, so that the broker makes each call that changes a file.
usage: test_cpython.py PROGRAM
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

PYTHON = "/usr/bin/python3"
SUITES = ("test_os", "test_shutil", "test_tempfile", "test_pathlib")
WALLS = ("full", "landlock")
ORDINARY = 54321
SKIPPED = 77

# What the wall forbids on purpose: the tests' names, and for whom.
FORBIDDEN = [
    # No file can be given to another user, and with namespaces there is none.
    (r"ChownFileTests\.test_chown_with_root", lambda user, wall: user == 0),
    # These first set an attribute in `trusted.`, which takes a capability.
    (r"test_shutil\.TestCopy\..*xattr", lambda user, wall: user == 0),
    # The lesser wall can't show `/` without the names of what it hides.
    (r"Pep383Tests\.test_listdir", lambda user, wall: wall == "landlock"),
]


def run_suites(top, user, wall):
    """Each test's outcome and its detail, by the test's name."""
    root = Path(tempfile.mkdtemp(dir=top))
    for folder in (root, root / "home", root / "ws", root / "ws/tmp", root / "ws/cwd"):
        folder.mkdir(exist_ok=True)
        os.chown(folder, user, user if user != os.geteuid() else -1)
    shutil.copy(Path(__file__).with_name("cpython_outcomes.py"), root / "ws")
    words = [PYTHON, "-B", "cpython_outcomes.py", *SUITES]
    if wall:
        words = [top / "blastwall", "exec", "--isolation", wall, "--", *words]
    ran = subprocess.run(
        words,
        cwd=root / "ws",
        env={"PATH": "/usr/bin:/bin", "LANG": "C.UTF-8", "HOME": root / "home", "BLASTWALL_STATE_DIR": root / "state"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=240,
        **({"user": user, "group": user, "extra_groups": []} if user != os.geteuid() else {}),
    )
    if ran.returncode != 0:
        raise SystemExit(f"uid {user}, {wall or 'outside'}: the suites didn't run to their end: {ran}")
    return json.loads((root / "ws/outcomes.json").read_text())


def main(program):
    if subprocess.run([PYTHON, "-c", "import test.test_os"], capture_output=True).returncode != 0:
        print(f"Skipped: {PYTHON} has no test suite. `scripts/install-packages test` installs it.")
        return SKIPPED
    with tempfile.TemporaryDirectory(dir="/var/tmp") as name:
        top = Path(name)
        top.chmod(0o755)
        shutil.copy(program, top / "blastwall")
        trial = [top / "blastwall", "exec", "--isolation", "full", "--", "true"]
        if subprocess.run(trial, cwd=tempfile.mkdtemp(dir=top), env={"BLASTWALL_STATE_DIR": top / "state"}).returncode:
            print("Skipped: this host can't raise the full wall.")
            return SKIPPED
        users = (0, ORDINARY) if os.geteuid() == 0 else (os.geteuid(),)
        with ThreadPoolExecutor(2) as pool:
            runs = {(user, wall): pool.submit(run_suites, top, user, wall) for user in users for wall in (None, *WALLS)}
        faults = 0
        for user in users:
            outside = runs[user, None].result()
            passed = [test for test, (outcome, _) in outside.items() if outcome == "passed"]
            assert len(passed) > 700, f"only {len(passed)} tests pass outside"
            for wall in WALLS:
                inside = runs[user, wall].result()
                differing = [test for test in passed if inside.get(test, ("",))[0] != "passed"]
                unexpected = [test for test in differing if not is_forbidden(test, user, wall)]
                print(f"uid {user}, {wall}: {len(passed) - len(differing)} of {len(passed)} pass as they do outside")
                for test in unexpected:
                    print(test, *inside.get(test, ["didn't run"]))
                faults += len(unexpected)
        return 1 if faults else 0


def is_forbidden(test, user, wall):
    return any(re.search(names, test) and applies(user, wall) for names, applies in FORBIDDEN)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
