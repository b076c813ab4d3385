"""The middleware on the real LangChain, with its own summarization switched on."""

import asyncio
import threading
import uuid
from itertools import pairwise

import clerk
import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import SummarizationMiddleware
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langgraph.checkpoint.memory import InMemorySaver
from pydantic import BaseModel

from waypost import Task
from waypost.externalize.store import Store
from waypost.frameworks.langchain import WaypostMiddleware

ASKED = {"messages": [{"role": "user", "content": clerk.ASK}]}
LONG = {"recursion_limit": 5000}


class Scripted(BaseChatModel):
    says: str = ""
    requests: list = []  # noqa: RUF012 (pydantic copies it)

    @property
    def _llm_type(self):
        return "scripted"

    def bind_tools(self, tools, **options):
        return self

    def _generate(self, messages, *args, **options):
        self.requests.append(messages)
        call = None if self.says else clerk.act([message.text for message in messages])
        calls = [{"name": call[0], "args": call[1], "id": uuid.uuid4().hex}] if call else []
        return ChatResult(generations=[ChatGeneration(message=AIMessage(self.says, tool_calls=calls))])


def summarization():
    return SummarizationMiddleware(
        Scripted(says="Items were labelled."), trigger=("messages", 14), keep=("messages", 2)
    )


def test_a_langchain_agent_finishes_each_unit_once_and_keeps_the_rule(job):
    agent = create_agent(Scripted(), [clerk.look], middleware=[WaypostMiddleware(job.task), summarization()])
    agent.invoke(ASKED, LONG)
    assert job.saved == clerk.WANTED
    assert job.journalled("compacted") > 20
    assert job.journalled("refusal") == 0


def test_an_async_agent_finishes_with_no_disk_work_on_the_event_loop(job, monkeypatch):
    threads, opens = set(), Store.run
    monkeypatch.setattr(Store, "run", lambda *a, **k: threads.add(threading.current_thread()) or opens(*a, **k))
    agent = create_agent(Scripted(), [clerk.look], middleware=[summarization(), WaypostMiddleware(job.task)])
    asyncio.run(agent.ainvoke(ASKED, LONG))
    assert job.saved == clerk.WANTED
    assert threads
    assert threading.main_thread() not in threads


def test_the_control_without_waypost_loses_the_rule():
    shelf = clerk.Shelf()
    create_agent(Scripted(), [shelf.save], middleware=[summarization()]).invoke(ASKED, LONG)
    assert shelf.saved[0] == clerk.WANTED[0]
    assert shelf.saved[-1] == ("200", "item200")


def test_with_no_loss_every_request_begins_with_the_one_before():
    task, model = Task.start(range(9), goal=clerk.GOAL, rules=[clerk.RULE]), Scripted()
    create_agent(model, [clerk.look], middleware=[WaypostMiddleware(task)]).invoke(ASKED, LONG)
    texts = [[message.text for message in request] for request in model.requests]
    assert all(later[: len(earlier)] == earlier for earlier, later in pairwise(texts))
    assert sum(text.startswith("# waypost brief") for text in texts[-1]) == 1


@pytest.mark.parametrize("before", ["model", "tools"])
def test_when_a_checkpoint_rewinds_the_outputs_win(before):
    task, model = Task.start(range(6), goal=clerk.GOAL, rules=[clerk.RULE]), Scripted()
    agent = create_agent(model, [clerk.look], middleware=[WaypostMiddleware(task)], checkpointer=InMemorySaver())
    thread = {"configurable": {"thread_id": "t"}, **LONG}
    agent.invoke(ASKED, thread)
    early = [state for state in agent.get_state_history(thread) if state.next == (before,)][-2]
    model.requests.clear()
    agent.invoke(None, early.config)
    (request,) = model.requests
    assert "The task is complete" in request[-1].text
    assert task.check().counts.done == 6


def test_a_misspelt_argument_goes_back_to_the_model_and_records_nothing(job):
    class Careless(Scripted):
        def _generate(self, messages, *args, **options):
            asked = {"name": "done", "args": {"id": "1", "result": "lost"}, "id": "call"}
            calls = [] if any(message.type == "tool" for message in messages) else [asked]
            return ChatResult(generations=[ChatGeneration(message=AIMessage("", tool_calls=calls))])

    messages = create_agent(Careless(), middleware=[WaypostMiddleware(job.task)]).invoke(ASKED)["messages"]
    (answer,) = (message for message in messages if message.type == "tool")
    assert "result: Extra inputs are not permitted" in answer.text
    assert job.saved == []


def test_a_structured_answer_that_comes_too_early_is_sent_back_in_each_run_of_a_thread(job):
    class Answer(BaseModel):
        finished: bool

    class Hasty(Scripted):
        def _generate(self, messages, *args, **options):
            call = {"name": "Answer", "args": {"finished": True}, "id": uuid.uuid4().hex}
            return ChatResult(generations=[ChatGeneration(message=AIMessage("", tool_calls=[call]))])

    middleware = [WaypostMiddleware(job.task, send_back=2)]
    agent = create_agent(Hasty(), response_format=Answer, middleware=middleware, checkpointer=InMemorySaver())
    for runs in (1, 2):
        state = agent.invoke(ASKED, {"configurable": {"thread_id": "t"}})
        assert sum(message.text.startswith("You stopped") for message in state["messages"]) == 2 * runs
    assert state.keys() == {"messages", "structured_response"}
