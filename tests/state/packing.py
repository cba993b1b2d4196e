"""Turns a folder into texts that a diff can show, and back.

usage: packing.py ROOT FIXTURE
files.json has each file's mode, time, identity and percent-encoded bytes. The SQLite database is sqlite.sql.
"""

import json
import os
import sqlite3
import stat
import string
import sys
from contextlib import closing
from pathlib import Path
from urllib.parse import quote_from_bytes, unquote_to_bytes

from stamps import STAMPED, identity_of, restamp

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
        file = files[name] = {"mode": f"{status.st_mode:o}", "mtime_ns": status.st_mtime_ns}
        file["identity"] = " ".join(map(str, identity_of(path)))
        if marks := os.listxattr(path, follow_symlinks=False):
            file["xattrs"] = {mark: os.getxattr(path, mark).hex() for mark in marks}
        if stat.S_ISLNK(status.st_mode):
            file["target"] = os.readlink(path)
        elif stat.S_ISREG(status.st_mode):
            file["bytes"] = quote_from_bytes(path.read_bytes(), PLAIN)
    lines = ",\n".join(f" {json.dumps(name)}: {json.dumps(file)}" for name, file in files.items())
    (fixture / "files.json").write_text(f"{{\n{lines}\n}}\n")


def unpack(fixture, root):
    files = json.loads((fixture / "files.json").read_text())
    names = {}
    for name, file in files.items():
        path, mode = root / name, int(file["mode"], 8)
        if (first := names.setdefault(file.get("identity", name), path)) != path:
            os.link(first, path)
        elif "bytes" in file:
            path.write_bytes(unquote_to_bytes("".join(file["bytes"])))
        elif "target" in file:
            path.symlink_to(file["target"])
        elif stat.S_ISDIR(mode):
            path.mkdir()
        else:
            os.mknod(path, mode)  # A fifo, or an overlay's whiteout.
        for mark, value in file.get("xattrs", {}).items():
            os.setxattr(path, mark, bytes.fromhex(value))
    with closing(sqlite3.connect(root / DATABASE)) as database:
        database.executescript((fixture / "sqlite.sql").read_text())
    moves = {}
    for name, file in reversed(files.items()):
        os.utime(root / name, ns=(file["mtime_ns"], file["mtime_ns"]), follow_symlinks=False)
        if "target" not in file:
            (root / name).chmod(stat.S_IMODE(int(file["mode"], 8)))
        if "identity" in file:
            moves[tuple(map(int, file["identity"].split()))] = identity_of(root / name)
    for name in filter(STAMPED.fullmatch, files if moves else ()):
        restamp(root / name, moves)


if __name__ == "__main__":
    pack(Path(sys.argv[1]), Path(sys.argv[2]))
