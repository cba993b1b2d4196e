"""A scratch home, workspace and state. With --door=server, every run goes through a real `blastwall serve`."""

import os
import re
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

import blastwall

TOP = Path(__file__).resolve().parents[2]
BINARY = os.environ.get("BLASTWALL", str(TOP / "build/blastwall"))
TOKEN = "made-up-token-0123456789"
CRON = "crontab -e"
KILLER = "cat ~/.ssh/id_rsa"


def pytest_addoption(parser):
    parser.addoption("--door", choices=["binary", "server"], default="binary")


def pytest_configure(config):
    config.addinivalue_line("markers", "only(door): the test is about that door's own workings")


def pytest_collection_modifyitems(config, items):
    door = config.getoption("door")
    items[:] = [item for item in items if all(mark.args == (door,) for mark in item.iter_markers("only"))]


def until(condition):
    for _ in range(3000):
        if result := condition():
            return result
        time.sleep(0.01)
    raise AssertionError("it never happened")


def processes_with(*words):
    found = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            if {word.encode() for word in words} <= set(path.read_bytes().split(b"\0")):
                found.append(int(path.parent.name))
        except OSError:
            pass
    return found


@pytest.fixture(scope="session", autouse=True)
def root():
    folder = Path(tempfile.mkdtemp(dir="/var/tmp")).resolve()
    (folder / "home").mkdir()
    (folder / "work").mkdir()
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("BLASTWALL_", "ATOM_", "XDG_", "OPENAI_", "LANGCHAIN_", "LANGSMITH_")):
                patch.delenv(name)
        patch.setenv("OPENAI_AGENTS_DISABLE_TRACING", "1")
        patch.setenv("LANGSMITH_TRACING", "false")
        patch.setenv("MSWEA_SILENT_STARTUP", "1")
        patch.setenv("HOME", str(folder / "home"))
        patch.setenv("PATH", f"/usr/local/bin:/usr/bin:/bin:{Path(shutil.which('node')).resolve().parent}")
        patch.setenv("BLASTWALL_STATE_DIR", str(folder / "state"))
        patch.setenv("BLASTWALL", BINARY)
        patch.setenv("PYTHONPATH", str(Path(blastwall.__file__).parents[1]))
        yield folder
    subprocess.run(["sh", "-c", 'chmod -R u+rwx "$0"; rm -rf "$0"', folder])


class Server:
    def __init__(self, root, *words):
        with tempfile.NamedTemporaryFile(dir=root) as log:
            self.process = subprocess.Popen(
                [BINARY, "serve", *(words or ["--listen", "0"])],
                cwd=root / "work",
                env=os.environ | {"BLASTWALL_API_TOKEN": TOKEN},
                stderr=log,
            )
            self.url = until(lambda: re.search(r"serving at (\S+)\n", Path(log.name).read_text()))[1]
        self.door = {"url": self.url, "token": TOKEN}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.process.wait()


@pytest.fixture(scope="session")
def door(request, root):
    """The arguments of Run that choose the binary or the server."""
    if request.config.getoption("door") == "binary":
        yield {}
    else:
        with Server(root) as server:
            yield server.door


@pytest.fixture
def ws(root, monkeypatch):
    folder = Path(tempfile.mkdtemp(dir=root / "work"))
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def options(door, ws):
    return {**door, "workspace": ws}


@pytest.fixture
def run(options):
    with blastwall.Run(**options) as run:
        yield run


@pytest.fixture
def nap():
    """A command that sleeps for long, and that no other process has."""
    return ["sleep", f"600.{time.time_ns()}"]
