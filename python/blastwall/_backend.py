"""What a run needs of the program or of a server. Answers have the shapes of the service's JSON."""

from __future__ import annotations

from typing import Literal, Protocol

from ._errors import Error
from ._options import Path
from ._output import Sink
from ._records import Json
from ._requests import Program


class Backend(Protocol):
    def start(self, options: Json) -> Json: ...
    def show(self, run: str) -> Json: ...
    def check(self, run: str, call: bytes) -> Json: ...
    def exec(self, run: str, program: Program, stdout: Sink, stderr: Sink) -> Json: ...
    def act(self, run: str, verb: Literal["end", "kill", "rollback"]) -> None: ...
    def apply(self, run: str, verb: str) -> Json: ...
    def diff(self, run: str) -> Json: ...
    def wrap(self, run: str, content: str, provenance: str, source: str) -> str: ...
    def is_trusted(self, run: str, context: str, byte_offset: int) -> bool: ...
    def audit(self, run: str) -> list[Json]: ...
    def proposals(self, run: str) -> list[Json]: ...
    def answer(self, proposal: str, verb: Literal["approve", "deny"]) -> None: ...
    def close(self) -> None:
        """Keeps no process or connection from now on. Calls still work."""


def connect(url: str | None, token: str | None, binary: Path | None) -> Backend:
    """Imports only the side that is used."""
    if url is None:
        if token is not None:
            raise Error("a token is for a server; give its url too")
        from ._local import Local

        return Local(binary)
    if binary is not None:
        raise Error("give url or binary, not both")
    from ._remote import Remote

    return Remote(url, token)
