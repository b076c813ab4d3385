"""Pydantic AI: `Agent(model, capabilities=[WaypostCapability(task)])`."""

import asyncio
from collections.abc import AsyncGenerator, Callable
from contextlib import asynccontextmanager
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any

from waypost.errors import missing_extra
from waypost.frameworks.tools import OPTIONAL, Reminders, Tools, require_limit, unjournalled_brief, warn_of_clash
from waypost.task import Task

try:
    from pydantic_ai import DeferredToolRequests, FunctionToolset, ModelRequestNode, RunContext, ToolDefinition
    from pydantic_ai.capabilities import AbstractCapability, CapabilityOrdering
    from pydantic_ai.messages import ModelMessage, ModelRequest, ModelResponse, UserPromptPart, post_compaction_window
    from pydantic_ai.models import Model, ModelRequestContext, StreamedResponse
    from pydantic_ai.models.wrapper import WrapperModel
    from pydantic_graph import End
except ImportError:  # not installed, or too old
    raise ImportError(missing_extra("pydantic-ai")) from None

# An older version, installed without the extra, would never call this hook, and the model would get no brief.
if not hasattr(AbstractCapability, "process_history"):
    raise ImportError(f"This Pydantic AI is too old. {missing_extra('pydantic-ai')}")

__all__ = ["WaypostCapability"]


class WaypostCapability(AbstractCapability[Any]):
    """Adds a task's tools, and puts its brief back whenever the model's context has lost it.

    `task` is a task, its name, or a function from the run's `RunContext` to either. A model that stops with a unit
    open is sent back up to `send_back` times in a row.
    """

    def __init__(
        self,
        task: Task | str | Callable[[RunContext[Any]], Task | str],
        *,
        worker: str = "",
        send_back: int = 0,
        prefix: str = "",
        can_start: bool = False,
    ) -> None:
        self._task, self._send_back, self._reminders = task, require_limit(send_back), Reminders()
        self._tools_of = partial(Tools, worker=worker, prefix=prefix, can_start=can_start)
        self._tools = self._tools_of("" if callable(task) else task)  # with "", only declared: see `for_run`

    async def for_run(self, ctx: RunContext[Any]) -> "WaypostCapability":
        if not (callable(self._task) or self._send_back):
            return self
        own = copy(self)
        if callable(self._task):
            own._tools = self._tools_of(await asyncio.to_thread(self._task, ctx))
        return own

    @classmethod
    def get_serialization_name(cls) -> None:
        return None

    def get_ordering(self) -> CapabilityOrdering:
        return CapabilityOrdering(position="innermost")  # it has to see what the other capabilities have left

    def get_instructions(self) -> str:
        return self._tools.instructions

    def get_toolset(self) -> FunctionToolset[Any]:
        toolset = FunctionToolset[Any]()
        for tool in self._tools.all:
            # Plain functions run in threads. In sequence, because two `done`s in one response depend on their order.
            prepare = partial(_unless_taken, toolset) if tool.__name__ in OPTIONAL else None
            toolset.add_function(tool, takes_ctx=False, sequential=True, prepare=prepare)
        return toolset

    async def process_history(self, ctx: RunContext[Any], messages: list[ModelMessage]) -> list[ModelMessage]:
        return await _guarded(self._tools, messages, journal=True)

    async def prepare_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        if not isinstance(request_context.model, _Guarded):
            request_context.model = _Guarded(request_context.model, self._tools)
        return request_context

    async def after_node_run(self, ctx: RunContext[Any], *, node: Any, result: Any) -> Any:
        if not (self._send_back and isinstance(result, End)) or isinstance(result.data.output, DeferredToolRequests):
            return result
        text, self._reminders = await asyncio.to_thread(self._reminders.after_stop, self._tools, self._send_back)
        return ModelRequestNode(ModelRequest([UserPromptPart(text)])) if text else result


async def _unless_taken(ours: object, ctx: RunContext[Any], tool: ToolDefinition) -> ToolDefinition | None:
    """Leave a tool out if the agent has its own of that name. Any other clash is Pydantic AI's to report."""
    others = [one for one in ctx.agent.toolsets if one is not ours] if ctx.agent else []
    if any(isinstance(one, FunctionToolset) and tool.name in one.tools for one in others):
        warn_of_clash(tool.name)
        return None
    return tool


class _Guarded(WrapperModel):
    """Guards the first request after a compaction, which runs after every hook, so that only the model sees it.

    What is added here lasts for that request. The next step finds the same loss, journals it and mends it for good.
    """

    def __init__(self, wrapped: Model, tools: Tools) -> None:
        super().__init__(wrapped)
        self._tools = tools

    async def request(self, messages: list[ModelMessage], *more: Any, **named: Any) -> ModelResponse:
        return await super().request(await _guarded(self._tools, messages, journal=False), *more, **named)

    @asynccontextmanager
    async def request_stream(
        self, messages: list[ModelMessage], *more: Any, **named: Any
    ) -> AsyncGenerator[StreamedResponse]:
        guarded = await _guarded(self._tools, messages, journal=False)
        async with super().request_stream(guarded, *more, **named) as stream:
            yield stream


async def _guarded(tools: Tools, messages: list[ModelMessage], *, journal: bool) -> list[ModelMessage]:
    last = messages[-1]
    if not isinstance(last, ModelRequest):
        return messages
    seen = [
        {"role": "user" if isinstance(message, ModelRequest) else "assistant", "content": message.parts}
        for message in post_compaction_window(messages)
    ]
    brief = await asyncio.to_thread(Tools.missing_brief if journal else unjournalled_brief, tools, seen)
    if not brief:
        return messages
    # After the request's own parts, so tool results stay next to their calls.
    return [*messages[:-1], replace(last, parts=[*last.parts, UserPromptPart(brief)])]
