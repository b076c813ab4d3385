"""The capability on the real Pydantic AI, with its own history processing or compaction switched on."""

import asyncio
import json
import threading

import clerk
import pytest
from pydantic_ai import Agent, UsageLimits
from pydantic_ai.capabilities import AbstractCapability, CompactionResult, ProcessHistory
from pydantic_ai.messages import CompactionPart, ModelRequest, ModelResponse, TextPart, ToolCallPart, UserPromptPart
from pydantic_ai.models.function import DeltaToolCall, FunctionModel

from waypost import Task
from waypost.externalize.store import Store
from waypost.frameworks.pydantic_ai import WaypostCapability

LONG = UsageLimits(request_limit=1000)


def texts(messages):
    return [part.content for m in messages for part in m.parts if isinstance(getattr(part, "content", None), str)]


def scripted(requests=None):
    def answer(messages, info):
        if requests is not None:
            requests.append(texts(messages))
        call = clerk.act([info.instructions or "", *texts(messages)])
        return ModelResponse([ToolCallPart(*call) if call else TextPart("Finished.")])

    async def stream(messages, info):
        (part,) = answer(messages, info).parts
        yield part.content if isinstance(part, TextPart) else {0: DeltaToolCall(part.tool_name, json.dumps(part.args))}

    return FunctionModel(answer, stream_function=stream)


def last_exchange(messages):
    return messages if len(messages) < 10 else [ModelRequest([UserPromptPart("Go on.")]), *messages[-2:]]


class Compacting(AbstractCapability):
    """Has the framework compact, with a summary that keeps nothing of use."""

    async def before_model_request(self, ctx, request_context):
        if len(request_context.messages) >= 10:
            ctx.request_compaction()
        return request_context

    async def compact_history(self, ctx, request):
        part = CompactionPart("Items were labelled.")
        return CompactionResult(messages=[ModelRequest([part]), *request.messages[-2:]], part=part, handler="test")


@pytest.mark.parametrize("loss", [ProcessHistory(last_exchange), Compacting()], ids=["trimming", "compaction"])
def test_a_pydantic_agent_finishes_each_unit_once_and_every_request_has_the_rule(job, loss):
    requests = []
    agent = Agent(scripted(requests), tools=[clerk.look], capabilities=[WaypostCapability(job.task), loss])
    agent.run_sync(clerk.ASK, usage_limits=LONG)
    assert job.saved == clerk.WANTED
    assert all(clerk.RULE in "".join(request) for request in requests)
    assert max(map(len, requests)) < 12
    assert job.journalled("compacted") > 20
    assert job.journalled("refusal") == 0


def test_a_streamed_async_run_finishes_with_no_disk_work_on_the_event_loop(job, monkeypatch):
    async def drain(ctx, events):
        async for _ in events:
            pass

    threads, opens = set(), Store.run
    monkeypatch.setattr(Store, "run", lambda *a, **k: threads.add(threading.current_thread()) or opens(*a, **k))
    agent = Agent(scripted(), tools=[clerk.look], capabilities=[Compacting(), WaypostCapability(job.task)])
    asyncio.run(agent.run(clerk.ASK, usage_limits=LONG, event_stream_handler=drain))
    assert job.saved == clerk.WANTED
    assert threads
    assert threading.main_thread() not in threads


def test_the_control_without_waypost_loses_the_rule():
    shelf = clerk.Shelf()
    Agent(scripted(), tools=[shelf.save], capabilities=[ProcessHistory(last_exchange)]).run_sync(
        clerk.ASK, usage_limits=LONG
    )
    assert shelf.saved[0] == clerk.WANTED[0]
    assert shelf.saved[-1] == ("200", "item200")


def test_a_history_that_is_replayed_from_an_earlier_point_does_nothing_twice():
    task, requests = Task.start(range(6), goal=clerk.GOAL, rules=[clerk.RULE]), []
    agent = Agent(scripted(requests), capabilities=[WaypostCapability(task)])
    history = agent.run_sync(clerk.ASK).all_messages()
    assert sum(text.startswith("# waypost brief") for text in requests[-1]) == 1
    requests.clear()
    agent.run_sync(message_history=history[:5])
    (request,) = requests
    assert "The task is complete" in request[-1]


def test_a_streamed_answer_ends_the_run_though_the_model_could_be_sent_back(job):
    requests = []

    async def stops(messages, info):
        requests.append(messages)
        yield "All done!"

    async def stream():
        agent = Agent(FunctionModel(stream_function=stops), capabilities=[WaypostCapability(job.task, send_back=2)])
        async with agent.run_stream(clerk.ASK) as answer:
            return await answer.get_output()

    assert asyncio.run(stream()) == "All done!"
    assert len(requests) == 1


def test_a_structured_answer_that_comes_too_early_is_sent_back(job):
    def answers(messages, info):
        return ModelResponse([ToolCallPart(info.output_tools[0].name, {"response": len(messages)})])

    agent = Agent(FunctionModel(answers), output_type=int, capabilities=[WaypostCapability(job.task, send_back=2)])
    history = agent.run_sync(clerk.ASK).all_messages()
    assert sum(text.startswith("You stopped") for text in texts(history)) == 2
    parts = [part.part_kind for message in history for part in message.parts]
    assert parts.count("tool-call") == parts.count("tool-return") == 3
