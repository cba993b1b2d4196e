"""JSON over kept connections. It follows no redirect and uses no proxy, so the token goes only to the given URL."""

from __future__ import annotations

import collections
import contextlib
import http.client
import os
import re
import select
import time
import urllib.parse
import weakref
from collections.abc import Iterator

from ._errors import Error
from ._threads import cancellable

SECONDS_TO_CONNECT = 10
# The server closes an idle connection, and a request that meets this can't be repeated: it might count twice.
SECONDS_KEPT = 4
MOST_KEPT = 16
Kept = collections.deque[tuple[http.client.HTTPConnection, float, int]]


def _close_all(kept: Kept) -> None:
    with contextlib.suppress(IndexError):
        while True:
            kept.pop()[0].close()


def _is_quiet(connection: http.client.HTTPConnection) -> bool:
    events = select.poll()
    events.register(connection.sock, select.POLLIN)
    return not events.poll(0)


class Client:
    def __init__(self, url: str, token: str | None) -> None:
        try:
            parts = urllib.parse.urlsplit(str(url))
            self._port = parts.port or (443 if parts.scheme == "https" else 80)
        except ValueError as error:
            raise Error(f"url must be like http://127.0.0.1:8470: {error}") from None
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.username or parts.query:
            raise Error("url must be like http://127.0.0.1:8470, with no user name or query")
        if not isinstance(token, str) or not re.fullmatch(r"[ -~]+", token.strip()):
            raise Error("a server needs token=, a bearer token on one line; `blastwall token create` makes one")
        self.url, self._host, self._prefix = url, parts.hostname, parts.path.rstrip("/")
        self._kind = http.client.HTTPSConnection if parts.scheme == "https" else http.client.HTTPConnection
        self._headers = {"Authorization": f"Bearer {token.strip()}", "Content-Type": "application/json"}
        self._kept: Kept = collections.deque()
        self._is_closed = False
        weakref.finalize(self, _close_all, self._kept)

    def _take(self) -> http.client.HTTPConnection:
        with contextlib.suppress(IndexError):
            while True:
                connection, since, pid = self._kept.pop()
                if pid == os.getpid() and time.monotonic() < since + SECONDS_KEPT and _is_quiet(connection):
                    return connection
                connection.close()
        connection = self._kind(self._host, self._port, timeout=SECONDS_TO_CONNECT)
        try:
            connection.connect()
        except (OSError, ValueError) as error:
            connection.close()
            raise Error(f"can't reach the server at {self.url}: {error}; is `blastwall serve` running?") from error
        return connection

    @contextlib.contextmanager
    def failures(self) -> Iterator[None]:
        try:
            yield
        except (OSError, http.client.HTTPException) as error:
            raise Error(f"the server at {self.url} gave no whole answer: {error!r}") from error

    @contextlib.contextmanager
    def request(self, method: str, path: str, body: bytes | None, silence: float) -> Iterator[http.client.HTTPResponse]:
        """A connection is used again only after its answer was read to the end, so no call can get another's."""
        connection, is_reusable = self._take(), False
        try:
            connection.sock.settimeout(silence)
            with cancellable(connection.sock):
                with self.failures():
                    # A server that refuses a body answers before it has read it.
                    with contextlib.suppress(ConnectionError):
                        connection.request(method, f"{self._prefix}/v1/{path}", body, self._headers)
                    response = connection.getresponse()
                with response:
                    yield response
                    is_whole = response.isclosed()
            is_reusable = is_whole and connection.sock is not None
        finally:
            if is_reusable and not self._is_closed and len(self._kept) < MOST_KEPT:
                self._kept.append((connection, time.monotonic(), os.getpid()))
            else:
                connection.close()

    def close(self) -> None:
        self._is_closed = True
        _close_all(self._kept)
