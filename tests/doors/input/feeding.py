"""Feeds the program, under a cap on memory and on processor time."""

import json
import os
import resource
import subprocess
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "http"))
from serving import TOP, ServiceTest

KIB, MIB = 1 << 10, 1 << 20
MANUAL = TOP / "docs/limits.md"
SETTINGS = {
    "claude": ".claude/settings.json",
    "codex": ".codex/hooks.json",
    "gemini": ".gemini/settings.json",
    "cursor": ".cursor/hooks.json",
}


def call(tool, **args):
    return json.dumps({"tool": tool, "args": args})


class InputTest(ServiceTest):
    memory = 512 * MIB
    cli_seconds = 240  # The sanitizers' build needs a minute for 16 MiB. The release build has the CPU cap below.

    def launch(self, words, env, **streams):
        def cap():
            if os.environ.get("SANITIZED") != "1":  # The sanitizers reserve terabytes.
                resource.setrlimit(resource.RLIMIT_AS, (self.memory, self.memory))
                resource.setrlimit(resource.RLIMIT_CPU, (30, 30))

        return super().launch(words, env, preexec_fn=cap, **streams)

    def save(self, content, name="input"):
        """A Path stands for itself."""
        if isinstance(content, Path):
            return str(content)
        path = self.ws / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return str(path)

    def feed(self, content, *words):
        """The content is in the file FILE if the words name it, and else on standard input."""
        path = self.save(content)
        with open(os.devnull if "FILE" in words else path, "rb") as stdin:
            words = [path if word == "FILE" else word for word in words]
            process = self.launch(words, {}, stdin=stdin, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        output = process.communicate()[0]
        return process.returncode, output.decode(errors="replace")

    def event(self, tool, **args):
        return {"session_id": "one", "cwd": str(self.ws), "tool_name": tool, "tool_input": args}

    def assert_gives(self, answer, status, words):
        self.assertEqual((answer[0], words in answer[1]), (status, True), answer[1][:600])
