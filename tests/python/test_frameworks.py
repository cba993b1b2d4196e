"""The real frameworks, each with a scripted model. Nothing here reaches a provider or a tracing service."""

import asyncio
import gc
import os

import pytest
from conftest import CRON, KILLER, Server

from blastwall import AsyncRun, Error, KillRunAborted, Run

# Each driver has the model ask for the commands in turn, and adds to `seen` what the model is given for each.


def turns(commands):
    """Ids and arguments. A tuple is several calls in one turn."""
    groups = (group if isinstance(group, tuple) else [group] for group in commands)
    return [{f"{n}.{m}": {"command": command} for m, command in enumerate(group)} for n, group in enumerate(groups)]


def mini_swe_agent(run, commands, seen, ran):
    import yaml
    from minisweagent import package_dir
    from minisweagent.agents.default import DefaultAgent
    from minisweagent.models.test_models import DeterministicModel, make_output

    from blastwall.mini_swe_agent import Environment

    class Model(DeterministicModel):
        def query(self, messages, **more):
            seen.extend(message["content"] for message in messages[2:][-1:])
            return super().query(messages, **more)

    config = yaml.safe_load((package_dir / "config/default.yaml").read_text())
    commands = [*commands, "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT; printf done"]
    outputs = [make_output("", list(turn.values()), cost=0) for turn in turns(commands)]
    model = Model(outputs=outputs, observation_template=config["model"]["observation_template"])
    return DefaultAgent(model, Environment(run, **config["environment"]), **config["agent"]).run("task")["submission"]


def openai_agents(run, commands, seen, ran, streams=False):
    from agents import Agent, RunConfig, Runner, function_tool
    from agents.testing import ScriptedModel, assistant_message, function_call

    from blastwall.openai_agents import guardrail, shell_tool

    @function_tool(tool_input_guardrails=[guardrail(run, "bash")])
    def own(command: str) -> str:
        ran.append(command)
        return "hello"

    name = "bash" if ran is None else "own"
    calls = [[function_call(name, args, call_id=id) for id, args in turn.items()] for turn in turns(commands)]
    model = ScriptedModel([*calls, [assistant_message("done")]])
    job = (Agent(name="agent", model=model, tools=[own, shell_tool(run)]), "task")
    config = RunConfig(tracing_disabled=True)

    async def main():
        if not streams:
            return await Runner.run(*job, run_config=config)
        result = Runner.run_streamed(*job, run_config=config)
        async for _ in result.stream_events():
            pass
        return result

    try:
        return asyncio.run(main()).final_output
    finally:
        seen.extend(call.input[-1]["output"] for call in model.calls[1:])


def openai_agents_streamed(*arguments):
    return openai_agents(*arguments, streams=True)


def langchain(run, commands, seen, ran, awaits=False):
    from langchain.agents import create_agent
    from langchain.agents.middleware import ToolRetryMiddleware
    from langchain_core.language_models import GenericFakeChatModel
    from langchain_core.messages import AIMessage

    from blastwall.langchain import Middleware, shell_tool

    class Model(GenericFakeChatModel):
        def bind_tools(self, tools, **_):
            return self

        def _generate(self, messages, *more, **others):
            seen.extend(message.content for message in messages[1:][-1:])
            return super()._generate(messages, *more, **others)

    def own(command: str) -> str:
        """A tool that runs in this process."""
        ran.append(command)
        return "hello"

    name = "bash" if ran is None else "own"
    calls = [[{"name": name, "args": args, "id": id} for id, args in turn.items()] for turn in turns(commands)]
    model = Model(messages=iter([*(AIMessage("", tool_calls=turn) for turn in calls), "done"]))
    # It catches every Exception of a tool, and tells the model.
    forgiving = [ToolRetryMiddleware(max_retries=0)] if KILLER in str(commands) else []
    agent = create_agent(model, [own, shell_tool(run)], middleware=[*forgiving, Middleware(run, {"own": "bash"})])
    task = {"messages": ["task"]}
    return (asyncio.run(agent.ainvoke(task)) if awaits else agent.invoke(task))["messages"][-1].content


def langchain_async(*arguments):
    return langchain(*arguments, awaits=True)


WITH_OWN_TOOLS = [openai_agents, openai_agents_streamed, langchain, langchain_async]
every_way = pytest.mark.parametrize(
    "drive, is_own",
    [*((drive, False) for drive in [mini_swe_agent, *WITH_OWN_TOOLS]), *((drive, True) for drive in WITH_OWN_TOOLS)],
)


@every_way
def test_a_denial_reaches_the_model_and_the_loop_goes_on(run, ws, drive, is_own):
    hint = run.check("bash", {"command": CRON}).hint
    seen, ran = [], [] if is_own else None
    assert drive(run, [f"touch denied; {CRON}", "a\0", "echo hello | tee made"], seen, ran) == "done"
    assert hint in seen[0] and "NUL" in seen[1] and "hello" in seen[2]
    assert (ran, os.listdir(ws)) == ((["echo hello | tee made"], []) if is_own else (None, ["made"]))
    assert run.usage().tool_calls == (2 if drive is mini_swe_agent else 1)


@every_way
@pytest.mark.parametrize("turn", [KILLER, ("echo hello", KILLER, "echo hello")], ids=["alone", "among others"])
def test_a_kill_ends_the_loop(run, drive, is_own, turn):
    seen, ran = [], [] if is_own else None
    with pytest.raises(KillRunAborted):
        drive(run, ["echo hello", turn, "echo later"], seen, ran)
    assert len(seen) == 1 and (ran is None or set(ran) == {"echo hello"})


@pytest.mark.only("server")
@every_way
def test_a_dead_server_ends_the_loop(root, ws, drive, is_own):
    with Server(root) as server:
        run = Run(**server.door, workspace=ws)
    seen, ran = [], [] if is_own else None
    with pytest.raises(Exception) as failure:
        drive(run, ["echo hello"], seen, ran)
    assert isinstance(failure.value.__cause__, Error) or isinstance(failure.value, Error)
    assert not seen and not ran


@pytest.mark.parametrize("drive", [openai_agents, langchain])
def test_an_async_run_and_long_output(run, door, drive):
    seen = []
    drive(AsyncRun.attach(run.id, **door), ["seq 100000; echo oops >&2; exit 3"], seen, None)
    assert seen[0].startswith("exit code: 3\n1\n") and seen[0].endswith("100000\n\nstderr:\noops\n")
    assert len(seen[0]) < 21_000


def test_mini_swe_agent_makes_the_environment_from_its_settings(door, ws):
    from minisweagent.environments import get_environment

    (ws / "a b").mkdir()
    settings = {"environment_class": "blastwall.mini_swe_agent.Environment", "cwd": str(ws), "env": {"A": "it's"}}
    environment = get_environment(settings | door | {"max_tool_calls": 5})
    output = environment.execute({"command": 'pwd; echo "$A" >&2; echo last'}, cwd="a b")
    assert output == {"output": f"{ws}/a b\nit's\nlast\n", "returncode": 0, "exception_info": ""}
    assert "out of time" in environment.execute({"command": "sleep 60"}, timeout=0.2)["exception_info"]
    assert "HOME" not in environment.get_template_vars() and "token" not in str(environment.serialize())
    run = environment.run
    del environment
    gc.collect()
    assert run.status() == "completed"
