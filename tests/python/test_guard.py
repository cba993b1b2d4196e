import asyncio
import inspect

import pytest
from conftest import CRON, KILLER

from blastwall import AsyncRun, Denied, Error, KillRunAborted


def test_it_keeps_the_function_and_a_denied_call_never_runs(run):
    made = []

    def bash(command: str, *, times: int = 1) -> int:
        """Runs a command."""
        made.append(command)
        return times

    guarded = run.guard(bash)
    assert (guarded.__name__, guarded.__doc__) == ("bash", "Runs a command.")
    assert inspect.signature(guarded) == inspect.signature(bash)
    assert guarded("ls", times=2) == 2
    for call in (lambda: guarded(CRON), lambda: guarded(command=CRON)):
        with pytest.raises(Denied) as denied:
            call()
        assert denied.value.decision.hint in str(denied.value)
    assert made == ["ls"]


def test_names(run):
    run.guard()(lambda: None)()
    for guarded in (run.guard("bash")(lambda command: 1 / 0), run.guard(tool="bash")(lambda command: 1 / 0)):
        with pytest.raises(Denied):
            guarded(CRON)
    assert [row.tool_name for row in run.audit()] == ["bash", "bash"]


def test_every_argument_is_judged(run):
    class Tools:
        @run.guard("bash", ignore=["context"])
        def method(self, context, command=CRON, marker=object()):
            return "ran"

    assert Tools().method(object(), "ls") == "ran"
    for call in (
        lambda: Tools().method(object()),
        lambda: run.guard("bash")(lambda **more: 1 / 0)(command=CRON),
        lambda: run.guard("bash")(lambda *command: 1 / 0)(*CRON.split()),
        lambda: run.guard("job")(lambda command, /, **more: 1 / 0)(CRON, command="ls"),
    ):
        with pytest.raises(Denied):
            call()


def test_misuse(run):
    with pytest.raises(Error, match="not JSON.*object"):
        run.guard(lambda value: 1 / 0)(object())
    with pytest.raises(Error, match="no parameter"):
        run.guard(ignore=["typo"])(lambda value: None)
    with pytest.raises(Error, match="takes a function"):
        run.guard(5)


def test_a_loop_that_catches_exception_ends_at_a_kill(run):
    bash, tried = run.guard("bash")(lambda command: None), []
    with pytest.raises(KillRunAborted) as aborted:
        for command in ("ls", CRON, KILLER, "ls"):
            tried.append(command)
            try:
                bash(command)
            except Exception:
                pass
    assert (tried, aborted.value.decision.category) == (["ls", CRON, KILLER], "CREDENTIAL")


def test_either_run_guards_either_function(run, door):
    made = []

    async def bash(command):
        made.append(command)
        return "ran"

    async def main():
        async with AsyncRun.attach(run.id, **door) as twin:
            assert twin.guard("bash")(lambda command: "ran")("ls") == "ran"
            for guarded in (run.guard(bash), twin.guard(bash)):
                assert inspect.iscoroutinefunction(guarded)
                assert await guarded("ls") == "ran"
                with pytest.raises(Denied):
                    await guarded(CRON)
            await guarded(KILLER)

    with pytest.raises(KillRunAborted):
        asyncio.run(main())
    assert made == ["ls", "ls"]
