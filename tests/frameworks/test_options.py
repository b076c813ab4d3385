"""The options that every adapter has, on each real framework."""

import asyncio
import re
import uuid
from functools import partial

import clerk
import pytest

from waypost import InputError, Task
from waypost.frameworks.tools import Tools

# Each makes an agent of a model, which is a function from a request's texts to a call or None, and returns its `run`.


def langchain(act, task, tools=(), sync=False, **options):
    from langchain.agents import create_agent
    from langchain_core.language_models import BaseChatModel
    from langchain_core.messages import AIMessage
    from langchain_core.outputs import ChatGeneration, ChatResult

    from waypost.frameworks.langchain import WaypostMiddleware

    class Scripted(BaseChatModel):
        _llm_type = "scripted"

        def bind_tools(self, tools, **options):
            return self

        def _generate(self, messages, *args, **options):
            call = act([message.text for message in messages])
            calls = [{"name": call[0], "args": call[1], "id": uuid.uuid4().hex}] if call else []
            return ChatResult(generations=[ChatGeneration(message=AIMessage("All done!", tool_calls=calls))])

    choice = (lambda runtime: task(runtime.context)) if callable(task) else task
    agent = create_agent(Scripted(), tools, middleware=[WaypostMiddleware(choice, **options)])
    invoke = partial(asyncio.to_thread, agent.invoke) if sync else agent.ainvoke
    return lambda user=None: invoke({"messages": [("user", "Go.")]}, {"recursion_limit": 100}, context=user)


def langchain_sync(*given, **options):
    return langchain(*given, sync=True, **options)


def pydantic_ai(act, task, tools=(), **options):
    from pydantic_ai import Agent
    from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
    from pydantic_ai.models.function import FunctionModel

    from waypost.frameworks.pydantic_ai import WaypostCapability

    def answer(messages, info):
        call = act([str(getattr(part, "content", "")) for message in messages for part in message.parts])
        return ModelResponse([ToolCallPart(*call) if call else TextPart("All done!")])

    choice = (lambda ctx: task(ctx.deps)) if callable(task) else task
    agent = Agent(FunctionModel(answer), tools=tools, capabilities=[WaypostCapability(choice, **options)])
    return lambda user=None: agent.run("Go.", deps=user)


def openai_agents(act, task, tools=(), **options):
    from agents import Agent, function_tool
    from frameworks.openai_model import Scripted

    from waypost.frameworks.openai_agents import WaypostRunner

    runner = WaypostRunner(task, **options)
    agent = Agent("clerk", model=Scripted(act), tools=[*runner.tools, *map(function_tool, tools)])
    return lambda user=None: runner.run(agent, "Go.", context=user, max_turns=50)


@pytest.fixture(params=[langchain, langchain_sync, pydantic_ai, openai_agents])
def agent(request):
    return request.param


class Playing:
    """A model that makes these calls in turn, where None is a stop, and then only stops."""

    def __init__(self, *calls):
        self.calls, self.requests = list(calls), []

    def __call__(self, texts):
        self.requests.append(texts)
        return self.calls.pop(0) if self.calls else None


def five(name="five"):
    return Task.start(range(5), name=name, goal=clerk.GOAL, rules=[clerk.RULE])


def done(id, prefix=""):
    return f"{prefix}done", {"id": str(id)}


@pytest.mark.parametrize(("send_back", "finished"), [(0, 1), (1, 5)])
def test_a_model_that_stops_after_each_unit_finishes_only_if_it_is_sent_back(agent, send_back, finished):
    task, model = five(), Playing(*(call for id in range(1, 6) for call in (done(id), None)))
    asyncio.run(agent(model, task, send_back=send_back)())
    assert task.status().counts.done == finished
    assert len(model.requests) == 2 * finished
    assert sum(text.startswith("You stopped") for text in model.requests[-1]) == finished - 1
    assert sum(text.startswith("# waypost brief") for text in model.requests[-1]) == 1


@pytest.mark.parametrize("between", [(), (("next", {}),)])
def test_a_model_that_settles_nothing_is_sent_back_only_so_often_in_each_run(agent, between):
    model = Playing(*(*between, None) * 20)
    run = agent(model, five(), send_back=2)
    for runs in (1, 2):
        asyncio.run(run())
        assert len(model.requests) == runs * 3 * (1 + len(between))


def test_a_model_that_waits_for_the_user_is_not_sent_back(agent):
    model = Playing(("block", {"id": "1", "reason": "No key."}))
    asyncio.run(agent(model, Task.start(goal="Ship.", steps=["Sign", "Send"]), send_back=3)())
    assert len(model.requests) == 2


def test_one_agent_serves_several_users_at_once(agent):
    def act(texts):
        (name,) = set(re.findall(r"(?:brief: task|Task:) (\w+)", "\n".join(texts)))
        call = clerk.act(texts)
        return call and (call[0], call[1] | {"summary": name})

    tasks = {name: five(name) for name in ("ann", "bob")}
    run = agent(act, tasks.get)

    async def both():
        await asyncio.gather(*map(run, tasks))

    asyncio.run(both())
    for name, task in tasks.items():
        assert task.status().state == "complete"
        with open(f".waypost/tasks/{name}/phases/main/output.jsonl", encoding="utf-8") as lines:
            assert [f'"{name}"' in line for line in lines] == [True] * 5


def note(text: str) -> str:
    """The agent's own."""
    return "own note"


def add(a: int, b: int) -> str:
    """The agent's own."""
    return f"sum {a + b}"


def test_a_clash_is_an_error_and_a_prefix_ends_it(agent):
    task, model = five(), Playing(("note", {"text": "x"}), done(1, "task_"))
    with pytest.raises(Exception, match=r"(?is)'note'.*prefix"):
        asyncio.run(agent(model, task, [note])())
    assert not model.requests
    asyncio.run(agent(model, task, [note], prefix="task_")())
    assert "own note" in model.requests[-1]
    assert task.status().counts.done == 1


@pytest.mark.parametrize("agent", [langchain, pydantic_ai])
def test_an_agent_written_before_the_add_tool_keeps_its_own_with_a_warning(agent):
    model = Playing(("add", {"a": 1, "b": 2}))
    with pytest.warns(RuntimeWarning, match=r"'add'.*prefix"):
        asyncio.run(agent(model, five(), [add])())
    assert "sum 3" in model.requests[-1]


def test_the_agents_own_complete_task_does_not_get_in_the_way_of_the_next_request(agent):
    Task.start(name="own", goal="Book the trip.", steps=["Find a flight"]).done(1)
    model = Playing(("start", {"goal": "File the return."}))
    asyncio.run(agent(model, "own", can_start=True)())
    seen = "\n".join(model.requests[-1])
    assert "# waypost brief" not in seen and "do it without these tools" in seen


def test_an_agent_starts_and_extends_its_own_plan(agent):
    start = ("start", {"goal": "Ship.", "step": ["Build", "Send"], "rule": ["Never push."]})
    model = Playing(("next", {}), start, start, ("add", {"text": "Sign", "after": "1"}), done(1))
    five("another")
    asyncio.run(agent(model, "own", can_start=True)())
    now, seen = Task.open("own").status(), "\n".join(model.requests[-1])
    assert (now.unit.title, now.counts.total, now.rules) == ("Sign", 3, ("Never push.",))
    assert "There is no task yet" in seen
    assert "You have a task already" in seen
    assert seen.count("# waypost brief") == 1


def test_the_tools_work_as_plain_functions():
    task = five()
    tools = Tools(task, prefix="task_")
    finish = {tool.__name__: tool for tool in tools.all}["task_done"]
    assert "`task_done`" in tools.instructions
    assert "Nothing was done" in finish(id=1, result="lost")
    assert "The next record is 2" in finish(1, output="kept")
    assert "The next record is 2" in tools.reminder()
    task.shelve()
    assert tools.reminder() == ""


@pytest.mark.parametrize("chosen", [None, "", "../five", "absent"])
def test_a_choice_that_names_no_task_never_gets_another_one(chosen):
    five()
    with pytest.raises(InputError):
        Tools(lambda: chosen).missing_brief([])
