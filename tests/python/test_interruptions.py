"""Threads, forks, Ctrl-C and dying processes."""

import gc
import os
import random
import shlex
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import CRON, processes_with, until

from blastwall import Error, Run


def gets_its_own_replies(run, name, count=100):
    paths = [f"/etc/{name}-{number}" for number in range(count)]
    return all(path in run.check("write_file", {"path": path}).detail for path in paths)


def test_threads_get_their_own_replies(run):
    def work(name):
        return gets_its_own_replies(run, name, 25) and run.exec(["echo", name]).stdout == f"{name}\n"

    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(work, "abcdefgh"))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_gets_its_own_replies(run):
    assert run.check("search")
    if (child := os.fork()) == 0:
        try:
            os._exit(not gets_its_own_replies(run, "child"))
        finally:
            os._exit(2)
    assert gets_its_own_replies(run, "parent")
    assert os.waitpid(child, 0)[1] == 0


@pytest.mark.filterwarnings("ignore")  # An interrupt inside the standard library leaves its objects to the collector.
def test_an_interrupt_at_any_moment_mismatches_no_reply(run):
    moments, interrupts = random.Random(1), []

    def interrupt(*_):
        interrupts.append(1)  # A finalizer may swallow the exception.
        raise KeyboardInterrupt

    before = signal.signal(signal.SIGALRM, interrupt)
    try:
        for count in range(100):
            try:
                signal.setitimer(signal.ITIMER_REAL, moments.uniform(1e-5, 1e-3))
                while len(interrupts) == count:
                    run.check("search")
            except KeyboardInterrupt:
                pass
            with ThreadPoolExecutor(1) as pool:
                assert pool.submit(run.check, "bash", {"command": CRON}).result(30).category == "CRON"
    finally:
        signal.signal(signal.SIGALRM, before)
    gc.collect()
    until(lambda: len(processes_with("check", run.id)) <= 1)


def test_a_failing_listener_ends_the_program(run, nap):
    with pytest.raises(BrokenPipeError):

        def listener(text):
            raise BrokenPipeError

        run.exec(f"echo; {shlex.join(nap)}", on_stdout=listener)
    until(lambda: not processes_with(*nap))
    assert run.exec("echo next").stdout == "next\n"


PROGRAMS = {
    "sync": "with Run(**options) as run:\n run.check('search'); print(run.id, flush=True); run.exec(command)",
    "async": """
async def main():
    async with AsyncRun(**options) as run:
        await run.check('search'); print(run.id, flush=True); await run.exec(command)
asyncio.run(main())""",
}


def python_with(options, command, program):
    options = options | {"workspace": str(options["workspace"])}
    text = f"import asyncio, signal; from blastwall import *\noptions, command = {options!r}, {command!r}\n"
    text += f"signal.signal(signal.SIGINT, signal.default_int_handler)\n{program}"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([sys.executable, "-B", "-c", text], start_new_session=True, **pipes)


@pytest.mark.parametrize("send", [os.kill, os.killpg])
@pytest.mark.parametrize("program", PROGRAMS)
def test_ctrl_c_leaves_nothing(options, door, ws, nap, program, send):
    with python_with(options | {"transaction": True}, f"touch made; {shlex.join(nap)}", PROGRAMS[program]) as python:
        id = python.stdout.readline().strip()
        until(lambda: processes_with(*nap))
        send(python.pid, signal.SIGINT)
        assert python.communicate()[1].endswith("KeyboardInterrupt\n")
    until(lambda: not processes_with(*nap) and not processes_with(id))
    with Run.attach(id, **door) as run:
        assert (run.status(), run.diff().changes, (ws / "made").exists()) == ("completed", [], False)


def test_no_descriptor_is_left(options):
    def work():
        with Run(**options) as run:
            run.check("search"), run.exec("true"), run.exec(CRON), run.audit()
        gc.collect()
        return set(os.listdir("/proc/self/fd"))

    before = work()
    assert len(work()) <= len(before)


@pytest.mark.only("binary")
def test_one_process_answers_the_checks_and_is_replaced_if_it_dies(run):
    run.check("search")
    [first] = processes_with("check", run.id)
    run.check("search")
    assert processes_with("check", run.id) == [first]
    os.kill(first, signal.SIGKILL)
    os.waitid(os.P_PID, first, os.WEXITED | os.WNOWAIT)
    assert run.check("search").allowed


@pytest.mark.only("binary")
def test_a_check_whose_process_dies_is_an_error(run):
    run.check("search")
    [process] = processes_with("check", run.id)
    os.kill(process, signal.SIGSTOP)
    before = signal.signal(signal.SIGALRM, lambda *_: os.kill(process, signal.SIGKILL))
    signal.setitimer(signal.ITIMER_REAL, 0.5)
    with pytest.raises(Error, match="no decision"):
        run.check("search")
    signal.signal(signal.SIGALRM, before)


@pytest.mark.only("binary")
def test_the_check_process_leaves_with_its_handle_or_with_python(run, options):
    Run.attach(run.id).check("search")
    assert not processes_with("check", run.id)
    program = f"run = Run.attach({run.id!r}); run.check('search'); print(flush=True); signal.pause()"
    with python_with(options, "", program) as python:
        python.stdout.readline()
        assert processes_with("check", run.id)
        python.kill()
    until(lambda: not processes_with("check", run.id))
