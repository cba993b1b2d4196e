import asyncio
import inspect
import shlex

import pytest
from conftest import CRON, processes_with, until

from blastwall import AsyncRun, Error, KillRunAborted, Run


def test_it_has_the_api_of_run():
    def api(kind):
        methods = inspect.getmembers(kind, inspect.isroutine)
        return {name: list(inspect.signature(method).parameters) for name, method in methods if name[0] != "_"}

    assert api(AsyncRun) == api(Run)
    assert all(inspect.iscoroutinefunction(getattr(AsyncRun, name)) for name in api(Run).keys() - {"attach", "guard"})


def test_the_main_job(options, ws):
    async def main():
        loop, seen = asyncio.get_running_loop(), []

        async def on_stdout(text):
            seen.append((text, asyncio.get_running_loop() is loop))

        async with AsyncRun(**options, transaction=True) as run:
            result = await run.exec("tee made", stdin="in", on_stdout=on_stdout)
            assert (result.exit_code, seen) == (0, [("in", True)])
            assert not (await run.check("bash", {"command": CRON})).allowed
            assert len((await run.diff()).changes) == 1
        assert await run.status() == "completed"

    asyncio.run(main())
    assert (ws / "made").read_text() == "in"


def test_it_starts_once_at_its_first_call(options):
    async def main():
        run = AsyncRun(**options)
        with pytest.raises(Error, match="not started"):
            run.id
        decisions = await asyncio.gather(*(run.check("bash", {"command": CRON if n % 2 else "ls"}) for n in range(60)))
        assert [decision.allowed for decision in decisions] == [True, False] * 30
        assert (await (await run).usage()).tool_calls == 30
        await run.end()

    asyncio.run(main())


@pytest.mark.parametrize("prelude", ["", "trap '' TERM;"])
def test_cancelling_ends_the_program(options, nap, prelude):
    async def main():
        async with AsyncRun(**options) as run:
            began = asyncio.Event()
            command = f"{prelude} {shlex.join(nap)} & echo; wait"
            task = asyncio.create_task(run.exec(command, on_stdout=lambda _: began.set()))
            await began.wait()
            until(lambda: processes_with(*nap))
            task.cancel()
            with pytest.raises(asyncio.CancelledError):
                await task
            until(lambda: not processes_with(*nap))
            assert (await run.exec("echo next")).stdout == "next\n"

    asyncio.run(main())


def test_a_cancelled_check_leaves_its_reply_to_no_other(options):
    async def main():
        async with AsyncRun(**options) as run:
            for round in range(30):
                task = asyncio.create_task(run.check("bash", {"command": "ls;" * 100 * round}))
                await asyncio.sleep(round / 10000)
                task.cancel()
                assert (await run.check("bash", {"command": CRON})).category == "CRON"
                await asyncio.gather(task, return_exceptions=True)
        assert not processes_with("check", run.id)

    asyncio.run(main())


def test_a_cancelled_start_leaves_no_open_run(options):
    async def main():
        run = AsyncRun(**options)
        task = asyncio.create_task(run.__aenter__())
        await asyncio.sleep(0)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        assert await run.status() == "completed"

    asyncio.run(main())


def test_a_kill_gets_past_more_programs_than_asyncio_has_threads(options, nap):
    async def main():
        async with AsyncRun(**options) as run:
            began = asyncio.Semaphore(0)
            calls = [run.exec(f"echo; {shlex.join(nap)}", on_stdout=lambda _: began.release()) for _ in range(40)]
            endings = asyncio.gather(*calls, return_exceptions=True)
            for _ in calls:
                await began.acquire()
            await run.kill()
            assert {type(ending) for ending in await endings} == {KillRunAborted}

    asyncio.run(main())
    until(lambda: not processes_with(*nap))
