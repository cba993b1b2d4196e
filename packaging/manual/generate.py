"""Writes the man page and the shells' completions. usage: generate.py PROGRAM FOLDER"""

import os
import sys
import time
from pathlib import Path

import completions
import help_text
import man_page


def main(program: str, folder: Path) -> None:
    def frame(name: str) -> str:
        return Path(__file__).with_name(f"blastwall.{name}.in").read_text()

    commands = help_text.read_commands(program)
    version = help_text.output_of(program, "--version").strip()
    date = time.strftime("%Y-%m-%d", time.gmtime(int(os.environ.get("SOURCE_DATE_EPOCH", os.stat(program).st_mtime))))
    texts = {
        "blastwall.1": man_page.page(frame("1"), commands, version, date),
        "blastwall": completions.bash(frame("bash"), commands),
        "_blastwall": completions.zsh(frame("zsh"), commands),
        "blastwall.fish": completions.fish(frame("fish"), commands),
    }
    # Renaming replaces a file that root made, and shows a whole file to an installation that runs at the same time.
    for name, text in texts.items():
        draft = folder / f"{name}.{os.getpid()}"
        draft.write_text(text)
        draft.replace(folder / name)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
