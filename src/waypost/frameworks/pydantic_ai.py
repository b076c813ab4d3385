"""Pydantic AI: `Agent(model, capabilities=[WaypostCapability(task)])`."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import Any

from waypost.errors import missing_extra
from waypost.frameworks.tools import INSTRUCTIONS, Tools
from waypost.task import Task

try:
    from pydantic_ai import FunctionToolset, RunContext
    from pydantic_ai.capabilities import AbstractCapability, CapabilityOrdering
    from pydantic_ai.messages import ModelMessage, ModelRequest, ModelResponse, UserPromptPart, post_compaction_window
    from pydantic_ai.models import Model, ModelRequestContext, StreamedResponse
    from pydantic_ai.models.wrapper import WrapperModel
except ModuleNotFoundError:
    raise ImportError(missing_extra("pydantic-ai")) from None

__all__ = ["WaypostCapability"]


class WaypostCapability(AbstractCapability[Any]):
    """Adds a task's tools, and puts its brief back whenever the model's context has lost it."""

    def __init__(self, task: Task, *, worker: str = "") -> None:
        self._tools = Tools(task, worker)

    @classmethod
    def get_serialization_name(cls) -> None:
        return None

    def get_ordering(self) -> CapabilityOrdering:
        return CapabilityOrdering(position="innermost")  # it has to see what the other capabilities have left

    def get_instructions(self) -> str:
        return INSTRUCTIONS

    def get_toolset(self) -> FunctionToolset[Any]:
        toolset = FunctionToolset[Any]()
        for tool in self._tools.all:
            # Plain functions run in threads. In sequence, because two `done`s in one response depend on their order.
            toolset.add_function(tool, takes_ctx=False, sequential=True)
        return toolset

    async def process_history(self, ctx: RunContext[Any], messages: list[ModelMessage]) -> list[ModelMessage]:
        return await _guarded(self._tools, messages, journal=True)

    async def prepare_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        if not isinstance(request_context.model, _Guarded):
            request_context.model = _Guarded(request_context.model, self._tools)
        return request_context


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
    brief = await asyncio.to_thread(tools.missing_brief, seen, journal=journal)
    if not brief:
        return messages
    # After the request's own parts, so tool results stay next to their calls.
    return [*messages[:-1], replace(last, parts=[*last.parts, UserPromptPart(brief)])]
