"""Checks what the caller gave, before the program or a server sees it."""

from __future__ import annotations

import dataclasses
import datetime
import decimal
import enum
import json
import os
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ._errors import BadCall, Error
from ._records import Language

LONGEST_TIMEOUT = 1_000_000
MAX_CALL_BYTES = 16 << 20
MAX_WORD_BYTES = (128 << 10) - 1  # Linux's limit on one argument of a program.


@dataclass(frozen=True)
class Program:
    command: str | list[str]
    language: Language | None
    stdin: bytes
    timeout: float | None


def _plain(value: object) -> object:
    """The types that frameworks make of a model's JSON. A `repr` of any other would hide its content from the gate."""
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, set | frozenset):
        return list(value)
    if isinstance(value, datetime.date | datetime.time | decimal.Decimal | uuid.UUID):
        return str(value)
    if not isinstance(value, type):
        if dataclasses.is_dataclass(value):
            return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        if hasattr(value, "model_dump"):  # pydantic
            return value.model_dump(mode="json")
    raise TypeError(f"it holds a value of the type {type(value).__name__}")


_encode = json.JSONEncoder(default=_plain, allow_nan=False, ensure_ascii=False, separators=(",", ":")).encode


def to_json(value: object, what: str = "the request") -> bytes:
    try:
        return _encode(value).encode()
    except (TypeError, ValueError, RecursionError) as error:
        raise BadCall(f"{what} is not JSON: {error}") from None


def is_json(value: object) -> bool:
    try:
        return bool(to_json(value))
    except BadCall:
        return False


def unicode(what: str, text: object) -> str:
    if not isinstance(text, str):
        raise BadCall(f"{what} must be a string, not {type(text).__name__}")
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise BadCall(f"{what} is not Unicode text: {error}") from None
    return text


def prose(what: str, text: object) -> str:
    """A tool's output may hold a NUL, which a server refuses."""
    return unicode(what, text).replace("\0", "\ufffd")


def call(tool: object, args: object, cost_usd: object, provenance: object) -> bytes:
    tool = unicode("the tool's name", tool)
    if args is not None and not isinstance(args, Mapping):
        raise BadCall(f"args must be a dict of the tool's arguments by name, not {type(args).__name__}")
    fields = {"tool": tool, "args": args or {}, "cost_usd": cost_usd, "provenance": provenance}
    line = to_json(fields, f"the call to {tool[:80]!r}")
    if len(line) > MAX_CALL_BYTES:
        raise BadCall(f"the call to {tool[:80]!r} is larger than 16 MiB")
    return line


def word(what: str, value: object, most_bytes: int = MAX_WORD_BYTES) -> str:
    """Text that a program can be given."""
    text = unicode(what, os.fspath(value) if isinstance(value, os.PathLike) else value)
    if "\0" in text:
        raise BadCall(f"{what} can't hold a NUL")
    if len(text.encode()) > most_bytes:
        raise BadCall(f"{what} must be shorter than {(most_bytes + 1) >> 10:,} KiB; split it, or put it in a file")
    return text


def program(command: object, language: Language | None, stdin: object, timeout: object) -> Program:
    if isinstance(command, bytes) or not isinstance(command, Sequence):
        raise BadCall(f"the command must be a string or a list of them, not {type(command).__name__}")
    if not isinstance(command, str) and not command:
        raise BadCall("the command is an empty list, so there is no program to run")
    if language is not None:
        if language not in ("python", "javascript") or not isinstance(command, str):
            raise BadCall('language must be "python" or "javascript", and goes with a string of code')
        if stdin is not None:
            raise BadCall("code is its interpreter's standard input, so there can be no other stdin")
    if timeout is not None and not (isinstance(timeout, int | float) and 0.001 <= timeout <= LONGEST_TIMEOUT):
        raise Error(f"timeout must be from 0.001 to {LONGEST_TIMEOUT:,} seconds, or None, not {timeout!r}")
    if not isinstance(stdin, bytes | bytearray):
        stdin = unicode("stdin", "" if stdin is None else stdin).encode()
    if not isinstance(command, str):
        return Program([word("an argument", item) for item in command], None, bytes(stdin), timeout)
    text = word("code", command, MAX_CALL_BYTES) if language else word("a command", command)
    return Program(text, language, bytes(stdin), timeout)
