"""The checks that CI makes of the layout and of the test results must be able to fail."""

import re
import sys
import tempfile
import unittest
from pathlib import Path

TOP = Path(__file__).parents[2]
sys.path.append(str(TOP / "scripts"))
from check_includes import faults  # noqa: E402
from check_skips import skipped_groups  # noqa: E402


class Layout(unittest.TestCase):
    def faults_with(self, name, header):
        with tempfile.TemporaryDirectory() as top:
            Path(top, "docs").symlink_to(TOP / "docs")
            (file := Path(top, "src", name)).parent.mkdir(parents=True)
            file.write_text(f'#include "{header}"\n')
            return len(list(faults(Path(top))))

    def test_an_include_must_follow_the_table(self):
        self.assertEqual(self.faults_with("wall/enter/a.cpp", "policy/policy.hpp"), 0)
        self.assertEqual(self.faults_with("engine/a.cpp", "base/text.hpp"), 0)
        self.assertEqual(self.faults_with("wall/enter/a.cpp", "runtime/runtime.hpp"), 1)
        self.assertEqual(self.faults_with("wall/a.cpp", "wall/../store/store.hpp"), 1)
        self.assertEqual(self.faults_with("doors/mcp/a.cpp", "doors/cli/output.hpp"), 1)
        self.assertEqual(self.faults_with("new/a.cpp", "base/text.hpp"), 1)

    def test_the_engine_names_no_runtime_agent_or_language(self):
        names = "native docker firecracker e2b claude codex gemini cursor bash shell python javascript typescript sql"
        pattern = re.compile(rf"(?<![a-z])({names.replace(' ', '|')})(?![a-z])", re.I)
        files = list((TOP / "src/engine").iterdir())
        self.assertGreater(len(files), 10)
        self.assertEqual([(file.name, name) for file in files for name in pattern.findall(file.read_text())], [])


class Skips(unittest.TestCase):
    def test_a_whole_suite_may_not_be_skipped(self):
        tests = [("As/Caps.A/caller", True), ("As/Caps.B/caller", False), ("As/Caps.A/ordinary", True), ("soak", True)]
        self.assertEqual(skipped_groups(tests, True), ["As/Caps as ordinary", "soak"])
        self.assertEqual(skipped_groups(tests[:3], False), [])
        self.assertTrue(skipped_groups([("Text.Splits", False)], True))


if __name__ == "__main__":
    unittest.main()
