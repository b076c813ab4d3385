"""The runner on the real OpenAI Agents SDK, with an input filter that trims."""

import asyncio
import threading
from itertools import pairwise

import clerk
import pytest
from agents import Agent, RunConfig, Runner, SQLiteSession, function_tool
from agents.run_config import ModelInputData
from frameworks.openai_model import Scripted

from waypost import Task
from waypost.externalize.store import Store
from waypost.frameworks.openai_agents import WaypostRunner


def trimmed(call):
    """Drops the history in blocks, as a compaction does, so that some requests have lost nothing."""
    items = call.model_data.input
    dropped = (len(items) - 2) // 8 * 8
    kept = items if dropped <= 0 else [{"role": "user", "content": "Go on."}, *items[dropped + 1 :]]
    return ModelInputData(kept, call.model_data.instructions)


TRIMMING = {"run_config": RunConfig(call_model_input_filter=trimmed), "max_turns": 1000}


def agent_of(runner, model):
    return Agent("clerk", model=model, tools=[*runner.tools, function_tool(clerk.look)])


def small_task():
    return Task.start(range(9), goal=clerk.GOAL, rules=[clerk.RULE])


def test_an_openai_agent_finishes_each_unit_once_with_no_disk_work_on_the_event_loop(job, monkeypatch):
    threads, opens = set(), Store.run
    monkeypatch.setattr(Store, "run", lambda *a, **k: threads.add(threading.current_thread()) or opens(*a, **k))
    runner, model = WaypostRunner(job.task), Scripted()
    asyncio.run(runner.run(agent_of(runner, model), clerk.ASK, **TRIMMING))
    assert job.saved == clerk.WANTED
    assert all(sum(text.startswith("# waypost brief") for text in request) == 1 for request in model.requests)
    assert job.journalled("compacted") == (len(model.requests) - 2) // 4  # one for each real loss
    assert job.journalled("refusal") == job.journalled("stalled") == 0
    assert threads
    assert threading.main_thread() not in threads


def test_the_control_without_waypost_loses_the_rule():
    shelf = clerk.Shelf()
    asyncio.run(Runner.run(Agent("clerk", model=Scripted(), tools=[function_tool(shelf.save)]), clerk.ASK, **TRIMMING))
    assert shelf.saved[0] == clerk.WANTED[0]
    assert shelf.saved[-1] == ("200", "item200")


def test_with_no_loss_every_streamed_request_begins_with_the_one_before():
    task, model = small_task(), Scripted()

    async def stream(runner):
        async for _ in runner.run_streamed(agent_of(runner, model), clerk.ASK, max_turns=50).stream_events():
            pass

    asyncio.run(stream(WaypostRunner(task)))
    assert task.status().state == "complete"
    assert all(later[: len(earlier)] == earlier for earlier, later in pairwise(model.requests))
    assert sum(text.startswith("# waypost brief") for text in model.requests[-1]) == 1


def test_later_turns_of_a_session_are_briefed_and_report_no_loss(job):
    runner, model, session = WaypostRunner(job.task), Scripted(lambda texts: None), SQLiteSession("chat")
    for _ in range(4):
        asyncio.run(runner.run(agent_of(runner, model), "Hello.", session=session))
    assert all(clerk.RULE in request[-1] for request in model.requests)
    assert job.journalled("compacted") == job.journalled("stalled") == 0


@pytest.mark.parametrize("history", ["session", "auto_previous_response_id"])
def test_sending_back_does_not_repeat_a_history_that_is_stored(job, history):
    runner, model = WaypostRunner(job.task, send_back=2), Scripted(lambda texts: None)
    stored = {history: SQLiteSession("chat") if history == "session" else True}
    asyncio.run(runner.run(agent_of(runner, model), "Hello.", **stored))
    assert [request.count("Hello.") for request in model.requests] == ([1, 1, 1] if "session" in stored else [1, 0, 0])
    assert job.journalled("resume") <= 1


def test_sending_back_stays_within_max_turns(job):
    runner, model = WaypostRunner(job.task, send_back=9), Scripted(lambda texts: None)
    asyncio.run(runner.run(agent_of(runner, model), clerk.ASK, max_turns=3))
    assert len(model.requests) == 3


def test_an_agent_without_the_tools_is_left_alone(job):
    model = Scripted(lambda texts: None)
    asyncio.run(WaypostRunner(job.task, send_back=2).run(Agent("other", model=model), "Hello."))
    assert model.requests == [["Hello."]]


def test_the_guard_as_a_plain_filter_reports_no_loss(job):
    def guard(call):
        return ModelInputData(job.task.guard(call.model_data.input, kept=False), call.model_data.instructions)

    calls = [("look", {"id": "1"})] * 5
    model = Scripted(lambda texts: calls.pop() if calls else None)
    agent = Agent("clerk", model=model, tools=[function_tool(clerk.look)])
    asyncio.run(Runner.run(agent, "Hello.", run_config=RunConfig(call_model_input_filter=guard)))
    assert [clerk.RULE in request[-1] for request in model.requests] == [True] * 6
    assert job.journalled("compacted") == job.journalled("stalled") == 0


def test_a_misspelt_argument_goes_back_to_the_model_and_records_nothing(job):
    calls = [("done", {"id": "1", "result": "lost"})]
    runner, model = WaypostRunner(job.task), Scripted(lambda texts: calls.pop() if calls else None)
    asyncio.run(runner.run(agent_of(runner, model), clerk.ASK))
    assert "result: Extra inputs are not permitted" in model.requests[-1][-1]
    assert job.saved == []
