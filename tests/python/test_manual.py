"""Runs the examples of docs/python.md. A framework's example gets a scripted model that makes the file `made`."""

import re

import pytest
from conftest import TOP, Server

import blastwall

SECTIONS = re.split(r"^#+ ", (TOP / "docs/python.md").read_text(), flags=re.M)
EXAMPLES = [(text.split("\n")[0], code) for text in SECTIONS for code in re.findall(r"```python\n(.*?)```", text, re.S)]
CALL = {"command": "touch made"}


def openai_model():
    from agents.testing import ScriptedModel, assistant_message, function_call

    return ScriptedModel([[function_call("bash", CALL, call_id="1")], [assistant_message("done")]])


def langchain_model():
    from langchain_core.language_models import GenericFakeChatModel
    from langchain_core.messages import AIMessage

    class Model(GenericFakeChatModel):
        def bind_tools(self, tools, **_):
            return self

    return Model(messages=iter([AIMessage("", tool_calls=[{"name": "bash", "args": CALL, "id": "1"}]), "done"]))


def mini_model():
    from minisweagent.models.test_models import DeterministicModel, make_output

    submit = {"command": "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"}
    return DeterministicModel(outputs=[make_output("", [CALL, submit])])


MODELS = {"OpenAI Agents SDK": openai_model, "LangChain": langchain_model, "mini-swe-agent": mini_model}


def test_the_examples_are_found():
    assert MODELS.keys() < dict(EXAMPLES).keys()


@pytest.mark.only("binary")  # They choose their own door.
@pytest.mark.parametrize("section, code", EXAMPLES, ids=[section for section, _ in EXAMPLES])
def test_example(root, ws, monkeypatch, section, code):
    with Server(root) as server:
        monkeypatch.setenv("SERVER_URL", server.url)
        monkeypatch.setenv("SERVER_TOKEN", server.door["token"])
        exec(code, {"blastwall": blastwall, "model": MODELS.get(section, lambda: None)()})
    assert (ws / "made").exists() == (section in MODELS)
