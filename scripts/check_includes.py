"""Checks each #include under src/ against the table of folders in docs/development.md.

usage: check_includes.py [TOP]
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROW = re.compile(r"^\| `src/([\w/]+)/` \|.*\|([^|]*)\|$", re.M)


def allowed_uses(page: str) -> dict[str, set[str]]:
    """A folder may also use whatever the folders in its row may use."""
    uses: dict[str, set[str]] = {}
    for folder, cell in ROW.findall(page):
        named = re.findall(r"[\w/]+", cell)
        if unknown := [name for name in named if name not in uses]:
            sys.exit(f"In the table of folders, {folder} uses {unknown[0]}, which has no earlier row.")
        uses[folder] = {folder}.union(*(uses[name] for name in named))
    return uses


def faults(top: Path) -> Iterator[str]:
    uses = allowed_uses((top / "docs/development.md").read_text())

    def folder_of(path: str) -> str | None:
        return next((folder for folder in uses if path.startswith(folder + "/")), None)

    for file in sorted((top / "src").rglob("*.[ch]pp")):
        name = str(file.relative_to(top / "src"))
        if (own := folder_of(name)) is None:
            yield f"src/{name} is in no folder of the table in docs/development.md"
            continue
        for header in re.findall(r'^\s*#\s*include "(.+\.hpp)"', file.read_text(), re.M):
            if ".." in header or not (header.startswith("blastwall/") or folder_of(header) in uses[own]):
                yield f"src/{name} includes {header}, which the table in docs/development.md doesn't allow to {own}"


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(sys.argv[1] if len(sys.argv) > 1 else "."))) or 0)
