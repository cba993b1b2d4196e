from __future__ import annotations

import contextlib
import fcntl
import functools
import os
import shutil

from ._errors import Error
from ._options import Path, checked_word

copies: dict[str, int] = {}
"""By a program's path, the descriptor of the copy that is run in its place."""


def keep_copy(binary: str) -> None:
    """A sandbox that could replace the program would have its next call run the replacement, outside the wall."""
    if binary in copies:
        return
    import tempfile

    with contextlib.suppress(OSError), open(binary, "rb") as original, tempfile.TemporaryFile() as copy:
        if not original.peek(4).startswith(b"\x7fELF"):  # A script may look for files beside itself.
            return
        shutil.copyfileobj(original, copy)
        copy.flush()
        os.fchmod(copy.fileno(), 0o500)
        if os.access(path := f"/proc/self/fd/{copy.fileno()}", os.X_OK):
            with open(path, "rb") as readable:  # A file that is open for writing can't be run.
                copies[binary] = fcntl.fcntl(readable, fcntl.F_DUPFD_CLOEXEC, 3)


@functools.cache
def _carried_by_wheel() -> str | None:
    """The installer has put it among the environment's scripts, which need not be on PATH."""
    import importlib.metadata

    packages = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    for wheel in importlib.metadata.distributions(name="blastwall", path=[packages]):
        recorded = [str(file) for file in wheel.files or [] if file.parts[-2:] == ("bin", "blastwall")]
        for place in ["bin/blastwall", *recorded]:  # `pip install --target` records the wrong one.
            if found := shutil.which(os.path.normpath(os.path.join(packages, place))):
                return found
    return None


def find_binary(given: Path | None) -> str:
    """One that is named and missing is an error: another might be older, or not the one that was meant."""
    source, named = ("BLASTWALL", os.environ.get("BLASTWALL") or None) if given is None else ("binary", given)
    if named is not None:
        name = checked_word(source, named)
        found = shutil.which(os.path.expanduser(name))
        if found is None:
            raise Error(f"{source} names {name!r}, which is no program that can be run")
    else:
        found = _carried_by_wheel() or shutil.which("blastwall")
        if found is None:
            raise Error(
                "the blastwall program was not found; install the wheel that carries it, put it on PATH, "
                "or name it with BLASTWALL or binary="
            )
    return os.path.abspath(found)
