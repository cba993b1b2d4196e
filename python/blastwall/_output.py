from __future__ import annotations

import codecs
from collections.abc import Callable

MAX_OUTPUT_BYTES = 16 << 20
Sink = Callable[[bytes], object]


class Capture:
    """Keeps the start of a stream, and hands all of it to a listener in whole characters."""

    def __init__(self, listener: Callable[[str], object] | None = None) -> None:
        self.size = 0
        self._kept = bytearray()
        self._listener = listener
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")

    def take(self, data: bytes) -> None:
        self.size += len(data)
        self._kept += data[: MAX_OUTPUT_BYTES - len(self._kept)]
        self._tell(data, is_last=False)

    def finish(self) -> bytes:
        self._tell(b"", is_last=True)
        return bytes(self._kept)

    def _tell(self, data: bytes, is_last: bool) -> None:
        if self._listener is not None and (text := self._decoder.decode(data, is_last)):
            self._listener(text)
