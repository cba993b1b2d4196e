"""Undo tells a call's change from a file that only reads the same, and from a person's edit."""

import json
import subprocess
import unittest

from granting import GrantTest


class HardLinks(GrantTest):
    def setUp(self):
        super().setUp()
        self.skip_without_wall()
        self.first, self.second, self.twin = (self.ws / name for name in ("first", "second", "twin"))
        self.write(self.twin, "same")
        self.second.hardlink_to(self.write(self.first, "same"))

    def test_a_name_that_joins_or_leaves_a_file_goes_back(self):
        for command in ("mv first twin", "ln -f first twin", "cp twin copy; mv copy first", "mv twin first"):
            with self.subTest(command):
                self.do("exec", "-c", command)
                self.do("undo")
                self.assertEqual([path.stat().st_nlink for path in (self.first, self.second, self.twin)], [2, 2, 1])
                self.assertTrue(self.first.samefile(self.second))

    def test_a_lone_file_that_is_written_anew_is_no_change(self):
        self.do("exec", "-c", "cat twin >copy; mv copy twin")
        self.assertNotIn("twin", self.cli("undo")[1])


class PermissionPrompt(GrantTest):
    PATCH = "*** Begin Patch\n*** Update File: notes\n@@\n one\n-two\n+2\n*** End Patch\n"

    def edit(self, agent, tool, given, result):
        notes = self.write(self.ws / "notes", "one\ntwo\n")
        for name in ("PreToolUse", "PostToolUse"):
            event = {"session_id": "s", "cwd": str(self.ws), "hook_event_name": name, "tool_name": tool}
            hook = self.launch(["hook", agent], {}, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL)
            hook.communicate(json.dumps(event | {"tool_input": given}).encode())
            notes.write_bytes(result.encode())
        return self.cli("undo")[1], notes.read_text()

    def test_an_edit_made_meanwhile_is_not_taken_back(self):
        path = str(self.ws / "notes")
        for call in (
            ("claude", "Edit", {"file_path": path, "old_string": "two", "new_string": "2"}),
            ("opencode", "edit", {"filePath": path, "oldString": "two", "newString": "2"}),
            ("codex", "apply_patch", {"command": self.PATCH}),
        ):
            with self.subTest(call[0]):
                self.assertEqual(self.edit(*call, "one\r\n2\r\n")[1], "one\ntwo\n")
                said, left = self.edit(*call, "one\n2\nmine\n")
                self.assertEqual(left, "one\n2\nmine\n")
                self.assertIn("may also have been changed by someone else", said)
                self.do("undo", "--force")


if __name__ == "__main__":
    unittest.main()
