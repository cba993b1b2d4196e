"""Turns a folder into texts that a diff can show, and back.

usage: packing.py ROOT FIXTURE
files.json has each file's mode, time and bytes, percent-encoded and cut into lines. The SQLite database is sqlite.sql.
"""

import json
import os
import re
import sqlite3
import stat
import string
import sys
from contextlib import closing
from pathlib import Path
from urllib.parse import quote_from_bytes, unquote_to_bytes

DATABASE = "state/blastwall.db"
PLAIN = string.punctuation.translate(str.maketrans("", "", '%"\\')) + " "


def pack(root, fixture):
    with closing(sqlite3.connect(root / DATABASE)) as database:
        names = ("user_version", "journal_mode")
        settings = [f"PRAGMA {name} = {database.execute(f'PRAGMA {name}').fetchone()[0]};" for name in names]
        (fixture / "sqlite.sql").write_text("\n".join([*settings, *database.iterdump(), ""]))
    files = {}
    for path in sorted(path for top in ("home", "state", "ws") for path in (root / top, *(root / top).rglob("*"))):
        name, status = str(path.relative_to(root)), path.lstat()
        if name.startswith((DATABASE, "state/live/")):  # Sockets mean nothing without their processes.
            continue
        files[name] = {"mode": f"{status.st_mode:o}", "mtime_ns": status.st_mtime_ns}
        if not stat.S_ISDIR(status.st_mode):
            assert stat.S_ISREG(status.st_mode), f"{name} is neither a file nor a folder"
            files[name]["bytes"] = re.findall("(?:%..|.){1,80}", quote_from_bytes(path.read_bytes(), PLAIN))
    (fixture / "files.json").write_text(json.dumps(files, indent=1) + "\n")


def unpack(fixture, root):
    files = json.loads((fixture / "files.json").read_text())
    for name, file in files.items():
        if "bytes" in file:
            (root / name).write_bytes(unquote_to_bytes("".join(file["bytes"])))
        else:
            (root / name).mkdir()
    with closing(sqlite3.connect(root / DATABASE)) as database:
        database.executescript((fixture / "sqlite.sql").read_text())
    for name, file in reversed(files.items()):
        os.utime(root / name, ns=(file["mtime_ns"], file["mtime_ns"]))
        (root / name).chmod(stat.S_IMODE(int(file["mode"], 8)))


if __name__ == "__main__":
    pack(Path(sys.argv[1]), Path(sys.argv[2]))
