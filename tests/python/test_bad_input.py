import http.server
import os
import shlex
import shutil
import signal
import ssl
import subprocess
import sys
import threading

import pytest
from conftest import BINARY, CRON, TOKEN, Server

from blastwall import AsyncRun, Error, KillRunAborted, Run


@pytest.mark.parametrize(
    "bad, cause",
    [
        ({"teir": "coding"}, "no option 'teir'; did you mean 'tier'"),
        ({"tier": "boss"}, "boss"),
        ({"tier": "--shadow"}, "tier must not start with '-'"),
        ({"read": ["-x"]}, "read must not start with '-'"),
        ({"read": "/usr"}, "read must be a list"),
        ({"agent": ""}, "agent must not be empty"),
        ({"agent": "a\0"}, "NUL"),
        ({"workspace": "missing"}, "missing"),
        ({"max_tool_calls": -1}, "max_tool_calls"),
        ({"max_cost_usd": float("nan")}, "max_cost_usd"),
        ({"max_memory": "lots"}, "lots"),
        ({"shadow": "false"}, "shadow must be True or False"),
        ({"transaction": "perhaps"}, "perhaps"),
    ],
)
def test_options(options, bad, cause):
    with pytest.raises(Error, match=cause):
        Run(**options | bad)


def test_async_options_fail_at_once():
    with pytest.raises(Error, match="no option"):
        AsyncRun(teir="coding")


@pytest.mark.parametrize("id", ["--help", "", "missing", "../audit", "a b?c", "..", None])
def test_ids(run, door, id):
    for action in (lambda: Run.attach(id, **door), lambda: run.approve(id)):
        with pytest.raises(Error):
            action()


def test_calls_that_are_not_json(run):
    loop = {}
    loop["self"] = loop
    for args in ({"a": object()}, {"a": b"x"}, {"a": float("inf")}, {"a": "\udc80"}, {(1,): 2}, loop):
        with pytest.raises(Error, match="not JSON"):
            run.check("tool", args)
    with pytest.raises(Error, match="must be a dict"):
        run.check("bash", '{"command": "ls"}')
    assert run.usage().tool_calls == 0


def test_calls_that_the_gate_cannot_read_are_denied(run):
    for decision in (
        run.check(""),
        run.check("bash", {"command": "ls\0"}),
        run.check("tool", {1: "a", "1": "b"}),
        run.check("tool", cost_usd=-1),
        run.check("tool", provenance="stranger"),
    ):
        assert (decision.allowed, decision.violation_type) == (False, "invalid_call")
    assert run.check("tool", {"text": "one\ntwo\r\u2028"}).allowed


def test_a_call_past_the_limit(run):
    with pytest.raises(Error, match="16 MiB"):
        run.check("tool", {"text": "x" * (17 << 20)})
    with pytest.raises(Error, match="128 KiB"):
        run.exec("#" * (128 << 10))
    assert run.exec("#" * ((128 << 10) - 1)).exit_code == 0
    assert run.check("bash", {"command": CRON}).category == "CRON"


@pytest.mark.parametrize(
    "command, more, cause",
    [
        ([], {}, "empty"),
        (None, {}, "string or a list"),
        (["echo", 1], {}, "must be a string"),
        ("a\0", {}, "NUL"),
        ("1", {"language": "--help"}, "language"),
        (["1"], {"language": "python"}, "string of code"),
        ("1", {"language": "python", "stdin": "x"}, "stdin"),
        ("true", {"stdin": 1}, "stdin"),
        ("true", {"timeout": 0}, "timeout"),
    ],
)
def test_programs(run, command, more, cause):
    with pytest.raises(Error, match=cause):
        run.exec(command, **more)


def test_importing_takes_no_framework():
    code = "import blastwall, sys; print(*{name.split('.')[0] for name in sys.modules} - sys.stdlib_module_names)"
    assert set(subprocess.check_output([sys.executable, "-BS", "-c", code]).split()) == {b"__main__", b"blastwall"}


@pytest.mark.only("binary")
class TestBinary:
    def test_the_order_of_the_search(self, ws, monkeypatch):
        for name in ("given", "named", "blastwall"):
            (ws / name).write_text(f"#!/bin/sh\necho I am {name} >&2; exit 2\n")
            (ws / name).chmod(0o755)
        monkeypatch.setenv("PATH", str(ws))
        monkeypatch.setenv("BLASTWALL", "./named")
        with pytest.raises(Error, match="I am given"):
            Run(binary=ws / "given")
        with pytest.raises(Error, match="I am named"):
            Run()
        monkeypatch.setenv("BLASTWALL", "./missing")
        with pytest.raises(Error, match="BLASTWALL names './missing'"):
            Run()
        monkeypatch.delenv("BLASTWALL")
        with pytest.raises(Error, match="I am blastwall"):
            Run()
        (ws / "blastwall").unlink()
        with pytest.raises(Error, match="not found; install"):
            Run()

    def test_a_binary_that_the_sandbox_can_change_is_named(self, ws, caplog):
        Run().end()
        assert "can change" not in caplog.text
        Run(binary=shutil.copy(BINARY, ws)).end()
        assert f"the sandbox can change {ws}/" in caplog.text

    @pytest.mark.parametrize("place", [shutil.copy, os.symlink])
    def test_a_binary_that_the_sandbox_has_replaced_is_not_run(self, ws, place):
        place(BINARY, ws / "tool")
        with Run(binary=ws / "tool") as run:
            assert run.exec("rm tool").exit_code == 0
            assert run.exec("printf '#!/bin/sh\\nexit 9' >tool; chmod +x tool").exit_code == 0
            assert run.exec("echo still").stdout == "still\n"
            assert not run.check("bash", {"command": "crontab -e"})
        assert subprocess.run(ws / "tool").returncode == 9
        Run(binary=ws / "tool").end()

    def test_a_note_of_the_binary_is_not_taken_for_a_decision(self, root, ws):
        chatty = root / "chatty"
        chatty.write_text(f'#!/bin/sh\necho "blastwall: finished a commit" >&2; exec {BINARY} "$@"')
        chatty.chmod(0o755)
        with Run(binary=chatty) as run:
            assert run.check("clock") and run.check("clock")
            assert run.usage().tool_calls == 2

    def test_another_program(self, ws):
        with pytest.raises(Error, match="is not blastwall"):
            Run(binary="/bin/true")

    def test_a_failure_of_exec_is_no_exit_code(self, ws, monkeypatch):
        monkeypatch.setenv("BLASTWALL_STATE_DIR", "state")
        (ws / "inner").mkdir()
        run = Run(workspace="inner")
        monkeypatch.chdir("/")
        monkeypatch.delenv("BLASTWALL_STATE_DIR")
        assert run.check("search")
        run.end()
        (ws / "state").rename(ws / "moved")
        for action in (lambda: run.exec("true"), lambda: run.check("search")):
            with pytest.raises(Error, match=run.id):
                action()

    def test_an_option_beats_a_variable(self, ws, monkeypatch):
        monkeypatch.setenv("BLASTWALL_FORCE_ENFORCE", "false")
        monkeypatch.setenv("GREETING", "hello")
        with Run(shadow=False, env=["GREETING"], max_cost_usd=1e-5, max_memory=2e9) as run:
            assert not run.check("bash", {"command": CRON})
            assert run.exec("echo $GREETING").stdout == "hello\n"

    def test_closed_standard_streams(self, ws):
        code = "import blastwall, os\nos.closerange(0, 3)\nwith blastwall.Run() as run:\n"
        code += " os._exit(run.check('search').allowed and run.exec('exit 7').exit_code + (run.end() or 0))"
        assert subprocess.run([sys.executable, "-B", "-c", code]).returncode == 7


@pytest.mark.only("server")
class TestServer:
    def test_addresses_and_tokens(self, door):
        for arguments, cause in [
            (door | {"token": "wrong"}, "401"),
            (door | {"token": None}, "needs token"),
            (door | {"token": "a\r\nX: y"}, "needs token"),
            (door | {"url": door["url"].removeprefix("http://")}, "url must be"),
            (door | {"url": ""}, "url must be"),
            (door | {"binary": BINARY}, "not both"),
            ({"token": TOKEN}, "give its url"),
        ]:
            with pytest.raises(Error, match=cause):
                Run(**arguments)

    def test_a_runs_token_only_makes_calls(self, run, door):
        with Run.attach(run.id, url=door["url"] + "/", token=run.token + "\n") as agent:
            assert agent.exec("true").exit_code == 0
            with pytest.raises(Error, match="403"):
                agent.audit()

    def test_a_dead_server_allows_nothing_and_a_new_one_takes_over(self, root, ws, nap, caplog):
        with Server(root) as server:
            run = Run(**server.door, workspace=ws)
            with pytest.raises(Error, match="server"):
                run.exec(f"echo; {shlex.join(nap)}", on_stdout=lambda _: os.kill(server.process.pid, signal.SIGKILL))
        with pytest.raises(Error, match="can't reach the server"):
            run.guard(lambda: 1 / 0)()
        with pytest.raises(KillRunAborted), run:
            raise KillRunAborted(None)
        assert "may still be open" in caplog.text
        with Server(root, "--listen", server.url.removeprefix("http://")), run:
            assert run.check("search").allowed

    @pytest.mark.parametrize("reply", [b"<html>", b"{}", b'{"decision": "allowed"}'])
    def test_another_service_over_tls(self, ws, monkeypatch, reply):
        class Handler(http.server.BaseHTTPRequestHandler):
            def do_POST(self):
                self.rfile.read(int(self.headers["Content-Length"]))
                self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(reply), reply))

        request = "openssl req -x509 -newkey ed25519 -nodes -keyout key -out cert -subj /CN=mock -addext"
        subprocess.run([*request.split(), "subjectAltName=IP:127.0.0.1"], check=True, capture_output=True)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain("cert", "key")
        with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
            server.socket = context.wrap_socket(server.socket, server_side=True)
            threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
            door = {"url": f"https://127.0.0.1:{server.server_port}", "token": TOKEN}
            with pytest.raises(Error, match="certificate"):
                Run(**door)
            monkeypatch.setenv("SSL_CERT_FILE", "cert")
            with pytest.raises(Error, match="not.* blastwall"):
                Run(**door)
            server.shutdown()
