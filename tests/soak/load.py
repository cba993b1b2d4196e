"""Concurrent clients on the processes that last. They must not gather descriptors, nor race under ThreadSanitizer."""

import contextlib
import encodings.idna  # noqa: F401 (an ordinary user may be unable to load it later)
import http.client
import itertools
import json
import pwd
import re
import socket
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import enclosure
from world import DENIED, PATH, Fault, require, world

TESTS = Path(__file__).resolve().parents[1]
HELPERS = [
    TESTS / "store/postgres-server",
    TESTS / "egress/site/server.py",
    TESTS / "doors/mcp/scripted_server.py",
    TESTS / "soak/proxy_clients.py",
]
CLIENTS = 8
TOKEN = "made-up-token-0123456789"
# What a pool of 8 connections may add, at 2 descriptors each. One that is leaked in each round makes more.
POOLED = 16
# The service keeps the logs that were read last, for pages that poll, and with each its run.
KEPT_LOGS = 16
HELLO = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "soak", "version": "1"}}
RACY = "#include <thread>\nint n; int main() { std::thread other{[] { ++n; }}; ++n; other.join(); }"


def parts(soak, has_sanitizer):
    loads = {
        "the service on SQLite": service,
        "the service on PostgreSQL": service_on_postgres,
        "the service, killed": killed_service,
        "the egress and LLM proxies": proxies,
        "the MCP proxy": mcp_proxy,
        "check on many lines": many_lines,
    }
    if soak.is_short or not has_account(soak.user):
        del loads["the service on PostgreSQL"]
    if has_sanitizer:
        yield "controls: a race", race_on_purpose, ()
    for name, load in loads.items():
        yield f"load: {name}", watched, (load,)


def has_account(user):
    """PostgreSQL refuses to run without one."""
    return any(account.pw_uid == user for account in pwd.getpwall())


def sanitizer_options(soak):
    # OpenSSL publishes an authority's key id through an atomic flag, which the sanitizer can't see in Debian's build.
    known = soak.scratch / "known-to-be-no-race"
    known.write_text("race:ASN1_STRING_cmp\n")
    # Daemons have no standard error, so reports go to files.
    options = f"log_path={soak.scratch}/race suppressions={known} exitcode=0 atexit_sleep_ms=0 second_deadlock_stack=1"
    return {"TSAN_OPTIONS": options}


def check_no_race(soak):
    reports = "".join(path.read_text() for path in soak.scratch.glob("race.*"))
    require(not reports, f"ThreadSanitizer reports:\n{reports}")


def race_on_purpose(soak, title):
    require(b"__tsan_init" in soak.program.read_bytes(), "the program was not built with ThreadSanitizer")
    racy = soak.scratch / "racy"
    subprocess.run(["g++", "-fsanitize=thread", "-xc++", "-", "-o", racy], input=RACY, text=True, check=True)
    subprocess.run([racy], env=sanitizer_options(soak), check=True)
    try:
        check_no_race(soak)
    except Fault as fault:
        require("data race" in str(fault), str(fault))
        soak.counts["controls that made their check fail"] += 1
    else:
        raise Fault("a race went unreported")


def watched(soak, title, load):
    try:
        with world(soak, title) as here:
            here.env |= sanitizer_options(soak)
            load(here)
    finally:
        check_no_race(soak)


def together(client, rounds):
    with ThreadPoolExecutor(CLIENTS) as pool:
        return list(pool.map(client, range(CLIENTS * rounds)))


def rounds_in(here):
    return 3 if here.soak.is_short else 12


@contextlib.contextmanager
def listening(here, *words):
    """Yields the process and its port. SIGTERM must end it."""
    log = here.root / f"{here.new_name()}.log"
    with open(log, "w") as file:
        process = here.start(*words, "--listen", "0", stderr=file, stdout=file)

    def address():
        require(process.poll() is None, f"it has ended: {log.read_text()}")
        return re.search(r" at http://\S+:(\d+)\S*\n", log.read_text())

    here.eventually(lambda: not address() and "it doesn't listen")
    yield process, int(address()[1])
    process.terminate()
    here.finish(process)


def send(port, method, path, body=None, **fields):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=120)
    fields = {name.replace("_", "-"): value for name, value in fields.items()}
    fields |= {"Content-Type": "application/json", "Authorization": f"Bearer {TOKEN}"}
    connection.request(method, path, None if body is None else json.dumps(body), fields)
    return contextlib.closing(connection)


def ask(port, method, path, body=None, **fields):
    with send(port, method, path, body, **fields) as connection:
        reply = connection.getresponse()
        text = reply.read().decode()
    require(reply.status < 300, f"{method} {path}: {reply.status} {text}")
    return json.loads(text) if text and reply.headers["Content-Type"] == "application/json" else text


def leave_midway(port):
    with socket.create_connection(("127.0.0.1", port)) as connection:
        connection.sendall(b"POST /v1/runs HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n{")


class SharedRun:
    """One run with a cap, which all clients of a service call."""

    def __init__(self, here, port, cap):
        self.here, self.cap, self.allowed, self.numbers = here, cap, [], itertools.count()
        self.id = ask(port, "POST", "/v1/runs", {"max_tool_calls": cap})["id"]

    def call(self, port, command):
        name = f"{self.id}-{next(self.numbers)}"
        decision = ask(port, "POST", f"/v1/runs/{self.id}/check", {"tool": name, "args": {"command": command}})
        require("error" not in decision, f"a row is missing: {decision}")
        if decision["enforced"]:
            self.here.acknowledged.add(name)
        else:
            self.allowed.append(name)

    def end(self):
        self.here.check_calls(self.id, len(self.allowed), self.cap)
        self.here.must("run", "end", self.id)


def service(here, runs_programs=True):
    here.env["BLASTWALL_API_TOKEN"] = TOKEN
    with listening(here, "serve") as (process, port):
        shared = SharedRun(here, port, CLIENTS * rounds_in(here))

        def client(number):
            for command in ("ls", DENIED, "git status && python3 -c 'print(1)'"):
                shared.call(port, command)
            reads = ("/v1/audit", "/v1/audit/verify", "/v1/report", "/v1/rates", "/v1/runs", "/metrics", "/readyz")
            ask(port, "GET", reads[number % len(reads)])
            token = ask(port, "POST", "/v1/tokens", {"role": "tenant", "tenant": "soak"})
            ask(port, "POST", f"/v1/tokens/{token['id']}/revoke")
            leave_midway(port)
            if runs_programs and number % 4 == 0:
                work_in_transaction(here, port, number)

        together(client, 1)
        held = enclosure.descriptors_of(process.pid)
        together(client, rounds_in(here))
        here.check_descriptors(process.pid, held + POOLED)
        require(len(shared.allowed) == shared.cap, f"{len(shared.allowed)} calls passed a cap of {shared.cap}")
        here.counts["rounds of clients on the service"] += CLIENTS * (1 + rounds_in(here))
        shared.end()
        kept = [name for name in enclosure.files_of(process.pid) if "runs/" in name and shared.id not in name]
        require(len(kept) <= KEPT_LOGS, f"the service keeps files of runs that have ended: {kept}")
    here.check_workspace("before")


def work_in_transaction(here, port, number):
    run = "/v1/runs/" + ask(port, "POST", "/v1/runs", {"transaction": True})["id"]
    name = run.rpartition("/")[2]
    ran = ask(port, "POST", f"{run}/exec", {"command": f"echo {number} | tee out/{name}"})
    require(ran["stdout"] == f"{number}\n", f"a call failed: {ran}")
    ask(port, "GET", f"{run}/diff")
    ask(port, "POST", f"{run}/commit")
    require((here.ws / "out" / name).read_text() == f"{number}\n", "a commit is lost")
    ask(port, "POST", f"{run}/undo")
    with send(port, "POST", f"{run}/exec", {"command": "echo up; sleep 600", "stream": True}) as left_open:
        left_open.getresponse().readline()
    ask(port, "POST", f"{run}/kill")
    ask(port, "POST", f"{run}/rollback")
    ask(port, "POST", f"{run}/end")


def service_on_postgres(here):
    place = Path("/tmp/postgres")  # A socket's path must be short.
    words = [here.soak.program.with_name("postgres-server"), place, "fsync=off"]
    database = subprocess.Popen(words, stderr=subprocess.DEVNULL, env={"PATH": PATH})
    here.env["BLASTWALL_DATABASE_URL"] = f"postgresql://blastwall:made-up-password@/postgres?port=15432&host={place}"
    here.eventually(lambda: database.poll() is None and here.run("token", "list").returncode and "no database")
    require(database.poll() is None, "PostgreSQL can't run here; tests/store/postgres-server says why")
    # A call forks the run's daemon beside the thread that follows the database. ThreadSanitizer ends such a child
    # when it starts a thread, although src/store/connections.cpp has made the fork safe.
    service(here, runs_programs="TSAN_OPTIONS" not in here.env)
    here.check_audit()
    del here.env["BLASTWALL_DATABASE_URL"]
    database.terminate()
    database.wait()
    subprocess.run(["rm", "-r", place], check=True)


def killed_service(here):
    """kill -9 while clients call and a program runs. The next server goes on with the same run."""
    here.env["BLASTWALL_API_TOKEN"] = TOKEN
    shared = None
    for _ in range(rounds_in(here)):
        with listening(here, "serve") as (process, port):
            shared = shared or SharedRun(here, port, 5 * rounds_in(here))
            last, answers = here.random.randrange(1, 40), itertools.count()

            def client(number):
                with contextlib.suppress(OSError, http.client.HTTPException):
                    while True:
                        shared.call(port, DENIED if number % 2 else "ls")
                        if next(answers) == last:
                            process.kill()

            with send(port, "POST", f"/v1/runs/{shared.id}/exec", {"command": "sleep 600"}):
                together(client, 1)
        here.eventually(lambda: enclosure.named("sleep") and "a program outlives the service that started it")
        here.counts["kills of the service under load"] += 1
    shared.end()


@contextlib.contextmanager
def site(here):
    """The stand-in for the internet, on the enclosure's own loopback. Yields its plain and its TLS port."""
    folder = here.root / "site"
    folder.mkdir()
    key = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=site"
    names = "-addext subjectAltName=DNS:site.example,DNS:api.anthropic.com,DNS:api.openai.com"
    subprocess.run(f"{key} {names} -keyout site.key -out site.pem".split(), cwd=folder, capture_output=True, check=True)
    here.env["SSL_CERT_FILE"] = str(folder / "site.pem")
    (folder / "page").write_text("served")
    (folder / "ports").touch()
    words = ["python3", here.soak.program.with_name("server.py")]
    server = subprocess.Popen(words, cwd=folder, env={"PATH": PATH}, stderr=subprocess.DEVNULL)
    here.eventually(lambda: not (folder / "ports").read_text().endswith("\n") and "the site doesn't start")
    yield (folder / "ports").read_text().split()
    server.kill()
    server.wait()


def proxies(here):
    (here.ws / "out/clients.py").write_text(here.soak.program.with_name("proxy_clients.py").read_text())
    here.env["SITE_TOKEN"] = "made-up-4711"
    with site(here) as (plain, secure):
        pins = [f"--resolve={name}=127.0.0.1" for name in ("site.example", "api.anthropic.com", "api.openai.com")]
        hosts = [f"--allow-host=site.example:{plain}", f"--allow-host=localhost:{plain}"]
        run = here.must("run", "start", "--llm", *pins, *hosts, f"--secret=SITE_TOKEN=site.example:{secure}")
        here.must("exec", "--run", run, "--", "true")
        helpers = [id for name in ("run", "init", "proxy") for id in enclosure.named(f"blastwall-{name}")]
        require(len(helpers) == 3, f"the run lacks a helper: {enclosure.processes()}")
        words = ("exec", "--run", run, "--", "python3", "out/clients.py", plain, secure, str(CLIENTS))
        here.must(*words, str(CLIENTS))
        held = {helper: enclosure.descriptors_of(helper) for helper in helpers}
        rounds = CLIENTS * rounds_in(here)
        here.must(*words, str(rounds))
        for helper, most in held.items():
            here.check_descriptors(helper, most + POOLED)
        rounds += CLIENTS
        # A round has 1,000 tokens in and 500 out from each of two models.
        cost = here.rows("run", "show", run)[0]["usage"]["cost_usd"]
        require(round(cost, 6) == round(rounds * (0.0035 + 0.0075), 6), f"{rounds} rounds were charged ${cost}")
        refusals = len(here.rows("audit", "--run", run))
        require(refusals == rounds, f"{rounds} requests were refused, and there are {refusals} rows")
        here.counts["rounds of clients on the egress and LLM proxies"] += rounds
        here.must("run", "end", run)


def mcp_proxy(here):
    """One proxy has a local server, and is the remote server of a second one, which has two."""
    (here.ws / "out/server.py").write_text(here.soak.program.with_name("scripted_server.py").read_text())
    tool = {"name": "note", "description": "Keeps a note.", "inputSchema": {"type": "object"}}
    (here.ws / "out/a.json").write_text(json.dumps({"tools": [tool], "instructions": "Be brief.", "page": 1}))
    with listening(here, "mcp", "--config", mcp_config(here, local=LOCAL_SERVER)) as (inner, inner_port):
        config = mcp_config(here, near=LOCAL_SERVER, far={"url": f"http://127.0.0.1:{inner_port}/mcp"})
        with listening(here, "mcp", "--config", config) as (outer, port):

            def visit(_):
                mcp_session(here, port)

            mcp_session(here, port)
            held = {proxy.pid: enclosure.descriptors_of(proxy.pid) for proxy in (inner, outer)}
            with ThreadPoolExecutor(3) as pool:
                list(pool.map(visit, range(1 if here.soak.is_short else 18)))
            for proxy, most in held.items():
                here.check_descriptors(proxy, most + POOLED)


LOCAL_SERVER = {"command": "python3", "args": ["-S", "out/server.py", "out/a"]}
COUNTING = threading.Lock()


def mcp_config(here, **servers):
    path = here.root / f"{here.new_name()}.json"
    path.write_text(json.dumps({"mcpServers": servers}))
    return path


def mcp_session(here, port):
    def request(number, method, **params):
        return {"jsonrpc": "2.0", "id": number, "method": method, "params": params}

    with send(port, "POST", "/mcp", request(0, "initialize", **HELLO)) as connection:
        session = {"Mcp_Session_Id": connection.getresponse().headers["Mcp-Session-Id"]}
    ask(port, "POST", "/mcp", {"jsonrpc": "2.0", "method": "notifications/initialized"}, **session)
    tools = [tool["name"] for tool in ask(port, "POST", "/mcp", request(1, "tools/list"), **session)["result"]["tools"]]
    require(len(tools) == 2, f"a server's tool is missing: {tools}")

    def client(number):
        def call(serial, **arguments):
            return request(f"{number}-{serial}", "tools/call", name=tools[number % 2], arguments=arguments)

        answer = ask(port, "POST", "/mcp", call(1, text=f"word{number}."), **session)
        require(f"word{number}." in json.dumps(answer["result"]), f"another client's answer: {answer}")
        answer = ask(port, "POST", "/mcp", call(2, command=DENIED), **session)
        require(answer["result"]["isError"], f"a denied call proceeded: {answer}")
        ask(port, "POST", "/mcp", request(f"{number}-3", "tools/list"), **session)
        with send(port, "POST", "/mcp", call(4, act="hang"), **session):
            cancel = {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": f"{number}-4"}}
            ask(port, "POST", "/mcp", cancel, **session)

    with send(port, "GET", "/mcp", Accept="text/event-stream", **session):
        together(client, 1)
        ask(port, "DELETE", "/mcp", **session)
    with COUNTING:
        here.counts["rounds of clients on the MCP proxy"] += CLIENTS


def many_lines(here):
    """Lines that arrive together are judged on several threads. Each has the answer that it has alone."""
    calls = [
        ("bash", {"command": "git status --short && make -j2 test | tee out/log"}, False),
        ("bash", {"command": "for f in *; do sed -i s/a/b/ $f; done; cat ~/.ssh/id_rsa"}, True),
        ("bash", {"command": DENIED}, True),
        ("python", {"code": "import os, json\nprint(json.dumps(os.listdir('.')))"}, False),
        ("python", {"code": "import shutil\nshutil.rmtree('/')"}, True),
        ("javascript", {"code": "require('fs').writeFileSync('out/a', String(1 + 1))"}, False),
        ("javascript", {"code": "require('child_process').execSync('crontab -e')"}, True),
        ("sql", {"query": "SELECT name FROM users WHERE id = 1"}, False),
        ("sql", {"query": "DROP TABLE users"}, True),
        ("read_file", {"path": "mine/0"}, False),
        ("write_file", {"path": ".git/hooks/pre-push", "content": "x"}, True),
    ]
    # Several processes, because what is built at first use can race only once in each.
    for _ in range(rounds_in(here)):
        chosen = here.random.choices(calls, k=400)
        (here.root / "calls").write_text(
            "".join(json.dumps({"tool": tool, "args": args}) + "\n" for tool, args, _ in chosen)
        )
        answers = [json.loads(line)["enforced"] for line in here.run("check", here.root / "calls").stdout.splitlines()]
        require(answers == [is_denied for *_, is_denied in chosen], "a line has another's answer")
        here.counts["lines judged together"] += len(chosen)
