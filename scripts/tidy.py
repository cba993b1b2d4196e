"""Runs clang-tidy over source files, several to a translation unit.

Most of its time goes into parsing the same headers, so files of one folder are joined and read once. That is only a
short cut: the files of a batch that draws any complaint are linted one by one, and that result counts.

usage: tidy.py CLANG_TIDY BUILD_FOLDER FILE...
"""

import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

MOST_FILES = 8
# Joining files repeats their includes and declarations.
NOT_WHEN_JOINED = "-readability-duplicate-include,-readability-redundant-declaration"
PRIVATE_PART = re.compile(r"^namespace \{$(.*?)^\}  // namespace$", re.M | re.S)
DECLARED = re.compile(r"^(?:(?:class|struct|union|enum class|enum|using) (\w+)|[\w\[][^=({\n]*?(\w+) ?[=({;])", re.M)


@dataclass
class Batch:
    files: list[Path] = field(default_factory=list)
    private: set[str] = field(default_factory=set)
    seen: set[str] = field(default_factory=set)


def names_declared(text: str) -> set[str]:
    return {one or other for one, other in DECLARED.findall(text) if not other.isupper()} - {"namespace", "testing"}


def with_headers(file: Path, found: dict[Path, str]) -> dict[Path, str]:
    found[file] = file.read_text()
    for name in re.findall(r'^#include "(.+)"', found[file], re.M):
        for header in (Path(folder, name) for folder in ("src", "include", "tests", ".")):
            if header not in found and header.exists():
                with_headers(header, found)
    return found


def batches_of(files: list[Path]) -> list[list[Path]]:
    """Keeps apart files of which one declares for itself a name that the other, or a header of it, declares too."""
    batches: list[Batch] = []
    for file in files:
        private = names_declared("".join(PRIVATE_PART.findall(file.read_text())))
        seen = names_declared("".join(with_headers(file, {}).values()))
        for batch in batches:
            if len(batch.files) < MOST_FILES and not private & batch.seen and not seen & batch.private:
                break
        else:
            batches.append(batch := Batch())
        batch.files.append(file)
        batch.private |= private
        batch.seen |= seen
    return [batch.files for batch in batches]


def flags_of(entry: dict[str, str]) -> tuple[str, ...]:
    words = shlex.split(entry["command"])
    return tuple(words[1 : words.index("-o")])


def main(tidy: str, build: str, *names: str) -> int:
    entries = json.loads(Path(build, "compile_commands.json").read_text())
    flags = {Path(entry["file"]).resolve(): flags_of(entry) for entry in entries}
    alike: dict[tuple[Path, tuple[str, ...]], list[Path]] = {}
    for file in (Path(name).resolve() for name in names):
        alike.setdefault((file.parent, flags.get(file, (str(file),))), []).append(file)
    batches = sorted((batch for files in alike.values() for batch in batches_of(files)), key=len, reverse=True)

    def passes_joined(number: int, files: list[Path]) -> bool:
        joined = Path(build, f"batch-{number}.cpp")
        joined.write_text("".join(file.read_text() for file in files))
        options = ["--quiet", "--config-file=.clang-tidy", f"--checks={NOT_WHEN_JOINED}"]
        command = [tidy, *options, str(joined), "--", *flags[files[0]], f"-I{files[0].parent}"]
        return subprocess.run(command, capture_output=True).returncode == 0

    def passes(number: int, files: list[Path]) -> bool:
        if len(files) > 1:
            if passes_joined(number, files):
                return True
            print(f"tidy: batch {number} goes one by one", flush=True)
        return subprocess.run([tidy, "--quiet", "-p", build, *files]).returncode == 0

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return 0 if all(list(pool.map(passes, range(len(batches)), batches))) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
