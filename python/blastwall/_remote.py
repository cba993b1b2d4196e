"""Drives a server: `blastwall serve`."""

from __future__ import annotations

import base64
import json
from http.client import HTTPResponse
from urllib.parse import quote, urlencode

from ._errors import Conflict, Error
from ._http import Client
from ._output import Sink
from ._records import Json
from ._requests import Program, to_json

# How long a server may be silent, in seconds. During exec it speaks every 15; a transaction may copy a large tree.
USUAL_SILENCE = 120
LONG_SILENCE = 3600


def _at(run: str, action: str = "") -> str:
    return f"runs/{quote(run, safe='')}/{action}".rstrip("/")


def _order_of(program: Program) -> Json:
    order: Json = {"stream": True, "timeout_seconds": program.timeout}
    if program.language is not None:
        return order | {"code": program.command, "language": program.language}
    order["command" if isinstance(program.command, str) else "argv"] = program.command
    return order | {"stdin_base64": base64.b64encode(program.stdin).decode()}


class Remote:
    def __init__(self, url: str, token: str | None) -> None:
        self._client = Client(url, token)
        self._token = token

    def _parse(self, text: bytes, status: int) -> Json:
        try:
            body = json.loads(text)
        except ValueError:
            body = None
        if not isinstance(body, dict):
            raise Error(f"{self._client.url} answered {status} with {text[:200]!r}, which is not blastwall's JSON")
        return body

    def _failure(self, body: Json, status: int) -> Error:
        error = body.get("error")
        message = error.get("message") if isinstance(error, dict) else repr(body)[:200]
        return (Conflict if body.get("conflicts") else Error)(f"{message} (HTTP {status} from {self._client.url})")

    def _read(self, response: HTTPResponse) -> Json:
        with self._client.failures():
            return self._parse(response.read(), response.status)

    def _ask(self, method: str, path: str, fields: Json | None = None, silence: float = USUAL_SILENCE) -> Json:
        with self._client.request(method, path, None if fields is None else to_json(fields), silence) as response:
            body = self._read(response)
        if response.status not in (200, 201):
            raise self._failure(body, response.status)
        return body

    def _denial(self, body: Json, status: int) -> Json:
        """An error that the gate has turned into a denial, as the program does too."""
        decision = body.get("decision")
        if not isinstance(decision, dict) or decision.get("enforced") is not True:
            raise self._failure(body, status)
        return decision

    def _list(self, path: str, **query: str) -> list[Json]:
        items: list[Json] = []
        while True:
            page = self._ask("GET", f"{path}?limit=1000&{urlencode(query)}")
            items += page["items"]
            if page["next"] is None:
                return items
            query["cursor"] = page["next"]

    def start(self, options: Json) -> Json:
        run = self._ask("POST", "runs", options, LONG_SILENCE if options.get("transaction") else USUAL_SILENCE)
        if not {"id", "notices"} <= run.keys():
            raise Error(f"{self._client.url} is not a blastwall server: it started no run")
        return run

    def show(self, run: str) -> Json:
        return self._ask("GET", _at(run))

    def check(self, run: str, call: bytes) -> Json:
        with self._client.request("POST", _at(run, "check"), call, USUAL_SILENCE) as response:
            body = self._read(response)
        return body if response.status == 200 and "enforced" in body else self._denial(body, response.status)

    def exec(self, run: str, program: Program, stdout: Sink, stderr: Sink) -> Json:
        sinks = {"stdout": stdout, "stderr": stderr}
        with self._client.request("POST", _at(run, "exec"), to_json(_order_of(program)), USUAL_SILENCE) as response:
            if response.status != 200:
                decision = self._denial(self._read(response), response.status)
                return {"outcome": "denied", "exit_code": 126, "decision": decision, "notes": []}
            while True:
                with self._client.failures():
                    line = response.readline()
                if not line.endswith(b"\n"):
                    raise Error(f"the server at {self._client.url} left before the program had ended")
                event = self._parse(line, response.status)
                kind = event.get("event")
                if kind in sinks:
                    exact = event.get("data_base64")
                    sinks[kind](base64.b64decode(exact) if exact else event["data"].encode())
                elif kind == "error":
                    raise self._failure(event, response.status)
                elif kind == "end":
                    with self._client.failures():
                        response.read()
                    return event

    def act(self, run: str, verb: str) -> None:
        self._ask("POST", _at(run, verb), silence=LONG_SILENCE if verb == "rollback" else USUAL_SILENCE)

    def apply(self, run: str, verb: str, choice: Json) -> Json:
        return self._ask("POST", _at(run, verb), choice or None, LONG_SILENCE)

    def diff(self, run: str, call: int | None) -> Json:
        return self._ask("GET", _at(run, "diff") + (f"?call={call}" if call else ""), silence=LONG_SILENCE)

    def log(self, run: str) -> list[Json]:
        return self._list(_at(run, "log"))

    def otlp(self, run: str) -> Json:
        return self._ask("GET", _at(run, "otlp"))

    def allow(self, run: str, hosts: list[str]) -> list[str]:
        return list(self._ask("POST", _at(run, "allow"), {"hosts": hosts})["notes"])

    def resume(self, run: str) -> Json:
        return self._ask("POST", _at(run, "resume"), silence=LONG_SILENCE)

    def waiting(self) -> list[Json]:
        return self._list("runs", waiting="true")

    def wrap(self, run: str, content: str, provenance: str, source: str) -> str:
        fields = {"run": run, "content": content, "type": provenance, "source": source}
        return str(self._ask("POST", "provenance/wrap", fields)["text"])

    def is_trusted(self, run: str, context: str, byte_offset: int) -> bool:
        fields = {"run": run, "context": context, "offset": byte_offset}
        return self._ask("POST", "provenance/trusted", fields)["trusted"] is True

    def audit(self, run: str) -> list[Json]:
        return self._list("audit", run=run)

    def proposals(self, run: str) -> list[Json]:
        return self._list("proposals", run=run, status="pending")

    def answer(self, proposal: str, verb: str) -> None:
        self._ask("POST", f"proposals/{quote(proposal, safe='')}/{verb}")

    def twin(self) -> Remote:
        return Remote(self._client.url, self._token)

    def close(self) -> None:
        self._client.close()
