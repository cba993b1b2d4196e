"""What a proposal stores confirms no guess at a secret in its call."""

import hashlib
import sqlite3
import unittest

from granting import GrantTest
from serving import WithDatabase

POLICY = '[[add_rules]]\nid = "team.touch"\ncategory = "ADMIN"\naction = "ask"\nprogram = "touch"\n'


def call_with(**more):
    return {"tool": "bash", "args": {"command": "touch a", **more}}


def plain_hash(call):
    """Of the call as CBOR, which is what earlier releases stored."""

    def text(value):
        return bytes([0x60 + len(value)]) + value.encode()

    members = b"".join(text(name) + text(value) for name, value in sorted(call["args"].items()))
    whole = b"\x83" + text(call["tool"]) + bytes([0xA0 + len(call["args"])]) + members + b"\xf4"
    return hashlib.sha256(whole).hexdigest()


class Hashes(GrantTest, WithDatabase):
    def begin(self):
        return self.start("--policy", str(self.write(self.outside / "policy.toml", POLICY)))

    def query(self, statement, *values):
        with sqlite3.connect(self.root / "state/blastwall.db") as database:
            return database.execute(statement, values).fetchall()

    def test_a_call_with_a_secret_has_a_keyed_hash(self):
        run = self.begin()
        for call, is_plain in ((call_with(), True), (call_with(password="hunter2"), False)):
            proposal = self.check(run, call)["proposal"]
            stored = self.query("SELECT call_hash FROM proposals WHERE id = ?", proposal)
            self.assertEqual(stored == [(plain_hash(call),)], is_plain)
            self.assertEqual(self.check(run, call)["proposal"], proposal)

    def test_a_plain_hash_from_an_earlier_release_still_serves(self):
        run, call = self.begin(), call_with(password="hunter2")
        proposal = self.check(run, call)["proposal"]
        self.query("UPDATE proposals SET call_hash = ?", plain_hash(call))
        self.do("proposal", "approve", proposal)
        self.assertEqual(self.check(run, call)["decision"], "allowed")

    def test_replicas_agree_on_a_hash_that_is_not_the_plain_one(self):
        self.use_database()
        run, call = self.begin(), call_with(password="hunter2")
        self.do("proposal", "approve", self.check(run, call)["proposal"])
        self.sql(f"DELETE FROM proposals WHERE call_hash = '{plain_hash(call)}'")
        self.env["BLASTWALL_STATE_DIR"] = str(self.root / "other")
        self.assertEqual(self.check(run, call)["decision"], "allowed")


if __name__ == "__main__":
    unittest.main()
