"""Runs the named suites of CPython in cwd/, with tmp/ as their temporary folder, and writes outcomes.json."""

import json
import os
import sys
import unittest
from pathlib import Path


def main():
    top = Path.cwd()
    os.environ["TMPDIR"] = str(top / "tmp")
    os.chdir(top / "cwd")
    outcomes = {}

    class Result(unittest.TestResult):
        def addSuccess(self, test):
            outcomes[test.id()] = ("passed", "")

    result = Result()
    unittest.defaultTestLoader.loadTestsFromNames([f"test.{name}" for name in sys.argv[1:]]).run(result)
    for outcome, tests in (("skipped", result.skipped), ("failed", result.failures + result.errors)):
        for test, detail in tests:
            outcomes[getattr(test, "test_case", test).id()] = (outcome, detail)  # A subtest counts for its test.
    (top / "outcomes.json").write_text(json.dumps({name.removeprefix("test."): it for name, it in outcomes.items()}))


if __name__ == "__main__":
    main()
