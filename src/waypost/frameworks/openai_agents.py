"""The OpenAI Agents SDK: `Agent(..., tools=runner.tools)` and `await runner.run(agent, ...)`."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from inspect import isawaitable
from typing import Any
from weakref import WeakValueDictionary

from waypost.errors import missing_extra
from waypost.frameworks.tools import Reminders, Tools, clash, require_limit
from waypost.task import Task

try:
    from agents import Agent, FunctionTool, RunConfig, Runner, RunResult, RunResultStreaming, Tool
    from agents.function_schema import function_schema
    from agents.run_config import DEFAULT_MAX_TURNS, CallModelData, CallModelInputFilter, ModelInputData
    from agents.tool_context import ToolContext
    from pydantic import BaseModel, ValidationError
except ImportError:  # not installed, or too old
    raise ImportError(missing_extra("openai-agents")) from None

__all__ = ["WaypostRunner"]

_HISTORY_ON_THE_SERVER = ("conversation_id", "previous_response_id", "auto_previous_response_id")


class WaypostRunner:
    """Runs an agent as `Runner` does, and puts the task's brief back whenever the model's context has lost it.

    Give `tools` to each agent that works on the task. `task` is a task, its name, or a function from the run's
    `context` to either. A model that stops with a unit open is sent back up to `send_back` times in a row.
    """

    def __init__(
        self,
        task: Task | str | Callable[[Any], Task | str],
        *,
        worker: str = "",
        send_back: int = 0,
        prefix: str = "",
        can_start: bool = False,
    ) -> None:
        self._task, self._send_back = task, require_limit(send_back)
        self._tools_of = partial(Tools, worker=worker, prefix=prefix, can_start=can_start)
        self._locks: WeakValueDictionary[tuple[int, int], asyncio.Lock] = WeakValueDictionary()
        self._declared = {function.__name__: self._tool(function) for function in self._tools(None).all}

    @property
    def tools(self) -> list[Tool]:
        return list(self._declared.values())

    async def run(self, agent: Agent[Any], input: Any, **options: Any) -> RunResult:
        """As `Runner.run`. Each sending back is a new run, within the same `max_turns`, and the last is returned."""
        options, reminders = self._guarded(options), Reminders()
        turns = options.pop("max_turns", DEFAULT_MAX_TURNS)
        while True:
            result = await Runner.run(agent, input, max_turns=turns, **options)
            agent, turns = result.last_agent, None if turns is None else turns - len(result.raw_responses)
            is_paused = result.interruptions or result.final_output is None
            if is_paused or (turns is not None and turns <= 0) or not self._works_on_the_task(agent):
                return result
            tools = self._tools(result.context_wrapper.context)
            text, reminders = await asyncio.to_thread(reminders.after_stop, tools, self._send_back)
            if not text:
                return result
            is_stored = options.get("session") is not None or any(map(options.get, _HISTORY_ON_THE_SERVER))
            input = [*([] if is_stored else result.to_input_list(mode="normalized")), {"role": "user", "content": text}]
            options["context"] = result.context_wrapper.context
            if options.get("previous_response_id") or options.get("auto_previous_response_id"):
                options["previous_response_id"] = result.last_response_id

    def run_streamed(self, agent: Agent[Any], input: Any, **options: Any) -> RunResultStreaming:
        """As `Runner.run_streamed`. A stream is one run, so the model is not sent back."""
        return Runner.run_streamed(agent, input, **self._guarded(options))

    def _tools(self, context: Any) -> Tools:
        return self._tools_of(partial(self._task, context) if callable(self._task) else self._task)

    def _guarded(self, options: dict[str, Any]) -> dict[str, Any]:
        """Add the guard after the user's own filter, so that it sees what that has left."""
        config = options.get("run_config") or RunConfig()
        config = RunConfig(**config) if isinstance(config, dict) else config
        guard = _Guard(self, config.call_model_input_filter, any(map(options.get, _HISTORY_ON_THE_SERVER)))
        return options | {"run_config": replace(config, call_model_input_filter=guard)}

    def _works_on_the_task(self, agent: Agent[Any]) -> bool:
        """Whether an agent has the tools. The SDK would only warn of another tool with one of their names."""
        named = [tool for tool in agent.tools if tool.name in self._declared]
        others = [tool for tool in named if tool is not self._declared[tool.name]]
        if 0 < len(others) < len(named):
            raise clash(others[0].name)
        return len(named) > len(others)

    def _tool(self, function: Callable[..., str]) -> FunctionTool:
        """Make a tool that refuses an unknown argument. It is not `strict`, which cannot say "any value"."""
        name, schema = function.__name__, function_schema(function, strict_json_schema=False)
        checked: type[BaseModel] = type(name, (schema.params_pydantic_model,), {"model_config": {"extra": "forbid"}})

        async def invoke(call: ToolContext[Any], given: str) -> str:
            try:
                arguments = dict(checked.model_validate_json(given or "{}"))
            except ValidationError as error:
                causes = (": ".join([*map(str, one["loc"][:1]), one["msg"]]) for one in error.errors())
                return f"Nothing was done. {'; '.join(causes)}. Call {name} again."
            (own,) = (one for one in self._tools(call.context).all if one.__name__ == name)
            # In sequence, because two `done`s in one response depend on their order.
            async with self._locks.setdefault((id(asyncio.get_running_loop()), id(call.context)), asyncio.Lock()):
                return await asyncio.to_thread(own, **arguments)

        return FunctionTool(name, function.__doc__ or "", schema.params_json_schema, invoke, strict_json_schema=False)


@dataclass
class _Brief:
    """A brief, and the items on either side of it. The later one is known only from the next request."""

    message: dict[str, str]
    before: list[Any]
    after: list[Any]

    def put_back(self, items: list[Any]) -> bool:
        """Insert the brief where it was, unless that part of the history is gone."""
        around = self.before + self.after
        for at in range(len(items) - len(around), -1, -1):
            if items[at : at + len(around)] == around:
                place = at + len(self.before)
                self.after = items[place : place + 1]
                items.insert(place, self.message)
                return True
        return False


class _Guard:
    """The input filter of one run. The SDK drops what a filter adds, so this remembers its briefs and their places."""

    def __init__(self, runner: WaypostRunner, first: CallModelInputFilter | None, is_on_the_server: bool) -> None:
        self._runner, self._first, self._is_on_the_server = runner, first, is_on_the_server
        self._briefs: list[_Brief] = []
        self._has_briefed = False

    async def __call__(self, call: CallModelData[Any]) -> ModelInputData:
        filtered = self._first(call) if self._first else call.model_data
        data = await filtered if isawaitable(filtered) else filtered
        # A server that keeps the history is sent only what is new, and has kept the brief too.
        if not self._runner._works_on_the_task(call.agent) or (self._is_on_the_server and self._has_briefed):
            return data
        items: list[Any] = list(data.input)
        self._briefs = [brief for brief in self._briefs if brief.put_back(items)]
        seen = items[max((at for at, item in enumerate(items) if item.get("type") == "compaction"), default=0) :]
        # An earlier run's history never had its briefs, so that is no sign of a loss.
        carries_on = self._is_on_the_server or any(item.get("role") in (None, "assistant") for item in items)
        tools = self._runner._tools(call.context)
        if text := await asyncio.to_thread(tools.missing_brief, seen, kept=self._has_briefed or not carries_on):
            self._briefs.append(_Brief({"role": "user", "content": f"{text}\n{tools.instructions}"}, items[-1:], []))
            items.append(self._briefs[-1].message)
        self._has_briefed = True
        return ModelInputData(items, data.instructions)
