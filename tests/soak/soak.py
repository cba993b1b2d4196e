"""Runs blastwall under faults, as root and as an ordinary user. tests/README.md has the method."""

import argparse
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import traceback
from collections import Counter
from pathlib import Path

import controls
import crowd
import enclosure
import full_disk
import history
import kills
import load
import moments
from world import Fault, Soak

ORDINARY = 54321
LONGEST_PART_SECONDS = 600


def parts_of(soak, options):
    if options.races:
        return load.parts(soak, has_sanitizer=True)
    return [
        *controls.parts(soak),
        *moments.parts(soak),
        *history.parts(soak),
        *kills.parts(soak, options.kills or (30 if soak.is_short else 1000)),
        *full_disk.parts(soak),
        *crowd.parts(soak),
        *load.parts(soak, has_sanitizer=False),
    ]


def run_part(soak, title, part, arguments):
    def give_up(*_):
        raise Fault(f"it hangs, with these processes: {enclosure.processes()}")

    signal.signal(signal.SIGALRM, give_up)
    signal.alarm(LONGEST_PART_SECONDS)
    try:
        part(soak, title, *arguments)
        return 0
    except Exception as error:
        print(f"FAULT as uid {os.geteuid()}: {title}: {error if isinstance(error, Fault) else traceback.format_exc()}")
        return 1
    finally:
        (soak.scratch / "counts").write_text(json.dumps(soak.counts))


def soak_as(user, top, options):
    """Each part has an enclosure of its own, so that one fault doesn't cause the next."""
    counts, statuses = Counter(), []
    planned = Soak(top / "blastwall", top, user, options.seed, options.short)
    for title, part, arguments in parts_of(planned, options):
        if not re.search(options.only, title):
            continue
        scratch, began = Path(tempfile.mkdtemp(dir=top)), time.monotonic()
        soak = Soak(planned.program, scratch, user, f"{options.seed} {user}", options.short)
        statuses.append(
            enclosure.status_of(enclosure.start(user, scratch, lambda: run_part(soak, title, part, arguments)))
        )
        if statuses[-1] == enclosure.SKIPPED:
            return enclosure.SKIPPED
        counts.update(json.loads((scratch / "counts").read_text()))
        if options.verbose:
            print(f"{time.monotonic() - began:6.1f} s  uid {user}  {title}")
    counts.update({"parts": len(statuses), "faults": sum(map(bool, statuses))})
    (top / f"counts-{user}").write_text(json.dumps(counts))
    return int(any(statuses) or not statuses)


def print_counts(user, counts):
    print(f"\nAs {'root' if user == 0 else f'uid {user}'}")
    columns = ("kills sent", "kills that hit", "kills that left work")
    rows = {
        name: [counts.pop(f"{column}: {name}", 0) for column in columns] for name in (*kills.SCENARIOS, moments.NAME)
    }
    rows["all"] = [sum(column) for column in zip(*rows.values())]
    if any(rows["all"]):
        for name, row in {"kill -9 of": ("sent", "hit", "left work"), **rows}.items():
            print(f"  {name:30}" + "".join(f"{cell:>11}" for cell in row))
    for name, count in counts.items():
        print(f"  {name:66}{count:8}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("--seed", default=os.environ.get("SEED") or "1")
    parser.add_argument("--short", action="store_true", help="the form for CI")
    parser.add_argument("--races", action="store_true", help="the load alone, on a build with ThreadSanitizer")
    parser.add_argument("--kills", type=int, help="how many must hit, for each user")
    parser.add_argument("--only", default="", metavar="PATTERN", help="the parts whose titles match")
    parser.add_argument("--verbose", action="store_true", help="name each part, with its time")
    options = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)
    os.umask(0o022)
    print(f"Seed {options.seed}")
    began, top = time.monotonic(), Path(tempfile.mkdtemp(dir="/var/tmp", prefix="blastwall-soak-")).resolve()
    try:
        # Copies, because an ordinary user may not reach the originals.
        top.chmod(0o755)
        for file in (options.program, *load.HELPERS):
            shutil.copy(file, top / ("blastwall" if file == options.program else file.name))
        users = [0, ORDINARY] if os.geteuid() == 0 else [os.geteuid()]
        children = [enclosure.in_child(lambda: soak_as(user, top, options)) for user in users]
        statuses = {os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) for child in children}
        for user in users:
            if (top / f"counts-{user}").exists():
                print_counts(user, json.loads((top / f"counts-{user}").read_text()))
    finally:
        subprocess.run(["sh", "-c", 'chmod -R u+rwx "$0"; rm -rf "$0"', top])
    has_failed = bool(statuses - {0, enclosure.SKIPPED})
    print(f"\nSeed {options.seed}: {'FAILED' if has_failed else 'no fault'}, in {time.monotonic() - began:.0f} s")
    return 1 if has_failed else min(statuses)


if __name__ == "__main__":
    sys.exit(main())
