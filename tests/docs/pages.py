"""The manual's pages, and a scratch home to try what they say."""

import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

TOP = Path(__file__).resolve().parents[2]
BLASTWALL = Path(os.environ.get("BLASTWALL", TOP / "build/blastwall")).resolve()
PAGES = sorted([*TOP.glob("*.md"), *TOP.glob("docs/*.md"), TOP / "tests/README.md"])
FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.M | re.S)
SPAN = re.compile(r"``(.+?)``|`([^`]+)`")


def blocks(text, *languages):
    return [code for language, code in FENCE.findall(text) if language in languages]


def spans(text):
    """What stands between backticks, outside code blocks."""
    return [(double or single).strip() for double, single in SPAN.findall(FENCE.sub("", text))]


class ScratchTest(unittest.TestCase):
    maxDiff = None

    @classmethod
    def setUpClass(cls):
        scratch = tempfile.TemporaryDirectory(dir="/var/tmp")
        cls.addClassCleanup(scratch.cleanup)
        cls.root = Path(scratch.name).resolve()
        cls.home, cls.project = cls.root / "home", cls.root / "project"
        cls.home.mkdir()
        cls.project.mkdir()
        cls.env = {"HOME": str(cls.home), "PATH": os.environ["PATH"], "LANG": "C.UTF-8"}

    @classmethod
    def blastwall(cls, *words):
        return subprocess.run([BLASTWALL, *words], cwd=cls.project, env=cls.env, capture_output=True, text=True)
