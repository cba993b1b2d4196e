import asyncio

import pytest
from conftest import KILLER

from blastwall import AsyncRun, Call, Conflict, Error, Event, KillRunAborted, Run

FETCH = {"command": "curl https://site.example/"}


def test_the_log_and_taking_calls_back(run, ws):
    run.exec("echo one >file")
    run.exec("touch a b c; exit 3")
    assert "+one\n" in run.diff(1).patch
    assert [len(run.diff(call).changes) for call in (1, 2, None)] == [1, 3, 4]
    assert (run.undo(), (ws / "a").exists(), run.redo(), (ws / "a").exists()) == (3, False, 3, True)
    (ws / "file").write_text("mine\n")
    with pytest.raises(Conflict, match="file"):
        run.undo(1)
    assert (run.undo(1, force=True), (ws / "file").exists()) == (1, False)

    first, second, *events = run.log()
    assert isinstance(first, Call) and (first.changed, first.undone, second.exit_code) == (["file"], True, 3)
    assert all(isinstance(event, Event) for event in events)
    assert [(event.event, event.calls) for event in events] == [("undo", [2]), ("redo", [2]), ("undo", [1])]
    assert len(run.otlp()["resourceSpans"][0]["scopeSpans"][0]["spans"]) == 6
    assert run.undo(all=True) == 3
    with pytest.raises(Error, match="nothing to undo"):
        run.undo()


def test_bad_input_changes_nothing(run, ws):
    run.exec("touch file")
    for choice in ({"call": 0}, {"call": True}, {"call": "1"}, {"all": "no"}, {"call": 1, "all": True}, {"call": 9}):
        with pytest.raises(Error):
            run.undo(**choice)
    with pytest.raises(Error, match="no call 9"):
        run.diff(9)
    for hosts in ([], ["--read=/"], ["two words"], [["site.example"]]):
        with pytest.raises(Error):
            run.allow(*hosts)
    assert (ws / "file").exists() and len(run.log()) == 1


def test_allowing_a_host_and_resuming(run, door):
    assert not run.check("bash", FETCH)
    assert (Run.waiting(**door)[run.id], run.log()[0].refused_hosts) == (["host"], ["site.example:443"])
    run.allow("site.example")
    assert run.id not in Run.waiting(**door)
    run.exec(KILLER)
    with run.resume() as resumed:
        assert resumed.id != run.id and resumed.check("bash", FETCH)
        with pytest.raises(KillRunAborted):
            run.check("bash", FETCH)
    assert resumed.status() == "completed"


def test_the_same_with_asyncio(options, door):
    async def work():
        async with AsyncRun(**options, max_tool_calls=1) as run:
            await run.exec("touch file")
            assert (await run.exec("true")).outcome == "denied"
            assert (await AsyncRun.waiting(**door))[run.id] == ["cap"]
            assert (await run.undo(1), await run.redo(), len(await run.log())) == (1, 1, 4)
            async with await run.resume() as resumed:
                await resumed.allow("site.example")
                assert await resumed.check("bash", FETCH)

    asyncio.run(work())
