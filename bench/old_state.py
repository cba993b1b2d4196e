"""Fills a state folder with old runs and audit rows, as copies of the ones that it has, in a valid chain.

usage: old_state.py STATE RUNS ROWS
They span the 400 days before yesterday. One run in 20 was never ended, and one in 50 has a conversation.
"""

import hashlib
import os
import sqlite3
import sys
import time
import uuid
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

DAY = 86400
HASHED = """id tenant_id workspace_id agent_id user_id session_id run_id timestamp created_at policy_id phase decision
tool_name violation_type violation_detail args_hash enforced killrun_triggered metadata_json""".split()
Row = dict[str, str | int | float | None]


def framed(value: str | int | float | None) -> str:
    if isinstance(value, str):
        return f"{len(value.encode())}:{value}\n"
    return "null\n" if value is None else "true\n" if value else "false\n"


class History:
    def __init__(self, state: Path, run_count: int, row_count: int) -> None:
        self.state, self.row_count = state, row_count
        self.ids = [str(uuid.uuid4()) for _ in range(run_count)]
        self.start = time.time() - 401 * DAY
        self.head = "0" * 64

    def time_of(self, share: float) -> tuple[float, str]:
        moment = self.start + share * 400 * DAY
        return moment, datetime.fromtimestamp(moment, UTC).isoformat(timespec="microseconds")[:-6] + "Z"

    def runs(self, model: Row) -> Iterator[Row]:
        file = (self.state / "runs" / str(model["id"])).read_bytes()
        for number, run in enumerate(self.ids):
            moment, text = self.time_of(number / len(self.ids))
            is_open = number % 20 == 0
            if is_open:
                content = file.replace(str(model["id"]).encode(), run.encode())
                self.write(f"runs/{run}", content.replace(str(model["created_at"]).encode(), text.encode()), moment - 1)
            if number % 100 in (0, 40):
                content = f"blastwall-conversation 1\n{run}\0".encode()
                self.write(f"conversations/claude-{number:024}/run", content, moment)
            yield model | {
                "id": run,
                "run_id": run,
                "tenant_id": f"tenant{number % 10}",
                "status": "running" if is_open else "completed",
                "policy_json": str(model["policy_json"]).replace(str(model["id"]), run),
                "created_at": text,
                "active_at": text,
            }

    def write(self, name: str, content: bytes, moment: float) -> None:
        path = self.state / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        os.utime(path, (moment, moment))

    def rows(self, model: Row) -> Iterator[Row]:
        rest = "".join(framed(model[name]) for name in HASHED[10:])
        for number in range(self.row_count):
            place = number * len(self.ids) // self.row_count
            run, text = self.ids[place], self.time_of(number / self.row_count)[1]
            row = model | {"id": str(uuid.uuid4()), "run_id": run, "policy_id": run, "tenant_id": f"tenant{place % 10}"}
            row |= {"timestamp": text, "created_at": text, "seq": number + 1, "previous_hash": self.head}
            hashed = f"blastwall-audit 1\n{self.head}\n{''.join(framed(row[name]) for name in HASHED[:10])}{rest}"
            row["chain_hash"] = self.head = hashlib.sha256(hashed.encode()).hexdigest()
            yield row


def main() -> None:
    history = History(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]))
    database = sqlite3.connect(history.state / "blastwall.db")
    database.row_factory = sqlite3.Row
    run = dict(database.execute("SELECT * FROM run_sandboxes WHERE status = 'running'").fetchone())
    row = dict(database.execute("SELECT * FROM sandbox_violations").fetchone())
    database.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -300000")
    database.execute("DELETE FROM sandbox_violations")
    for table, model, rows in ("run_sandboxes", run, history.runs(run)), ("sandbox_violations", row, history.rows(row)):
        marks = ", ".join("?" * len(model))
        database.executemany(f"INSERT INTO {table} VALUES ({marks})", (tuple(each.values()) for each in rows))
    database.execute("UPDATE audit_chain SET head_seq = ?, head_hash = ?", (history.row_count, history.head))
    database.commit()
    database.execute("PRAGMA journal_mode = WAL")
    database.close()


if __name__ == "__main__":
    main()
