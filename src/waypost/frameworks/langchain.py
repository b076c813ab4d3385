"""LangChain and LangGraph: `create_agent(model, middleware=[WaypostMiddleware(task)])`."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Annotated, Any, NotRequired, cast

from waypost.errors import missing_extra
from waypost.frameworks.tools import OPTIONAL, Reminders, Tools, clash, require_limit, warn_of_clash
from waypost.task import Task

try:
    from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest, ModelResponse
    from langchain.agents.middleware.types import ExtendedModelResponse, PrivateStateAttr
    from langchain_core.messages import AIMessage, AnyMessage, HumanMessage
    from langchain_core.tools import BaseTool, StructuredTool, create_schema_from_function
    from langgraph.channels import UntrackedValue
    from langgraph.runtime import Runtime, get_runtime
    from langgraph.types import Command
except ImportError:  # not installed, or too old
    raise ImportError(missing_extra("langchain")) from None

__all__ = ["WaypostMiddleware"]

Request = ModelRequest[Any]
Response = ModelResponse[Any]
Result = Response | ExtendedModelResponse[Any]


class _State(AgentState[Any]):
    waypost_reminders: NotRequired[Annotated[Reminders, UntrackedValue, PrivateStateAttr]]  # so it lasts for one run


class WaypostMiddleware(AgentMiddleware[Any, Any, Any]):
    """Adds a task's tools, and puts its brief back whenever the model's context has lost it.

    `task` is a task, its name, or a function from the run's `Runtime` to either. A model that stops with a unit open
    is sent back up to `send_back` times in a row.
    List it after any middleware that trims each request. Summarization may come before or after it.
    """

    def __init__(
        self,
        task: Task | str | Callable[[Runtime[Any]], Task | str],
        *,
        worker: str = "",
        send_back: int = 0,
        prefix: str = "",
        can_start: bool = False,
    ) -> None:
        super().__init__()
        choice = (lambda: task(get_runtime())) if callable(task) else task
        self._tools = Tools(choice, worker, prefix=prefix, can_start=can_start)
        self._send_back = require_limit(send_back)
        self.tools = [_strict_tool(function) for function in self._tools.all]
        if send_back:
            self.state_schema = _State

    # The model is sent back from here, since a hook such as `after_agent` would add a node to every user's graph.
    def wrap_model_call(self, request: Request, handler: Callable[[Request], Response]) -> Result:
        call = _Call(request, self._missing(request))
        response = handler(call.request)
        while call.send_back(response, self._tools, self._send_back):
            response = handler(call.request)
        return call.result(response)

    async def awrap_model_call(self, request: Request, handler: Callable[[Request], Awaitable[Response]]) -> Result:
        call = _Call(request, await asyncio.to_thread(self._missing, request))
        response = await handler(call.request)
        while self._send_back and await asyncio.to_thread(call.send_back, response, self._tools, self._send_back):
            response = await handler(call.request)
        return call.result(response)

    def _missing(self, request: Request) -> list[AnyMessage]:
        self._refuse_clash(request)
        brief = self._tools.missing_brief([{"role": _role(m.type), "content": m.content} for m in request.messages])
        return [HumanMessage(f"{brief}\n{self._tools.instructions}")] if brief else []

    def _refuse_clash(self, request: Request) -> None:
        """Refuse two tools with one name, of which LangChain would silently keep the later."""
        ours = {tool.name: getattr(tool, "func", None) for tool in self.tools}
        for tool in request.tools:
            if isinstance(tool, BaseTool) and tool.name in ours and getattr(tool, "func", None) is not ours[tool.name]:
                if tool.name not in OPTIONAL:
                    raise clash(tool.name)
                warn_of_clash(tool.name)


class _Call:
    """One step of the model, and the messages that waypost has added to it."""

    def __init__(self, request: Request, added: list[AnyMessage]) -> None:
        self._request, self._added = request, added
        self._before = self._reminders = cast(_State, request.state or {}).get("waypost_reminders", Reminders())

    @property
    def request(self) -> Request:
        messages = [*self._request.messages, *self._added]
        return self._request.override(messages=messages) if self._added else self._request

    def send_back(self, response: Response, tools: Tools, limit: int) -> bool:
        """Add a reminder if this response would end the run too early, and say whether it did."""
        if not (limit and _ends_the_run(response)):
            return False
        text, self._reminders = self._reminders.after_stop(tools, limit)
        if text:
            self._added += [*cast(list[AnyMessage], response.result), HumanMessage(text)]
        return bool(text)

    def result(self, response: Response) -> Result:
        """Add the messages to the graph's history where the model saw them, so the next request has the same prefix."""
        whole = replace(response, result=[*self._added, *response.result]) if self._added else response
        if self._reminders == self._before:
            return whole
        return ExtendedModelResponse(whole, Command(update={"waypost_reminders": self._reminders}))


def _ends_the_run(response: Response) -> bool:
    """Whether the model has given its final answer, as text or through the tool for a structured one."""
    said = [message for message in response.result if isinstance(message, AIMessage)]
    calls = sum(len(message.tool_calls) + len(message.invalid_tool_calls) for message in said)
    answers = sum(message.type == "tool" for message in response.result)
    return not calls or (calls == answers and response.structured_response is not None)


def _strict_tool(function: Callable[..., str]) -> StructuredTool:
    """Make a tool that refuses an unknown argument, or a unit would be recorded without its misspelt `output`."""
    lenient = create_schema_from_function(function.__name__, function)
    strict = type(function.__name__, (lenient,), {"model_config": {"extra": "forbid"}})
    return StructuredTool.from_function(function, args_schema=strict)  # an async agent runs it in a thread


def _role(type: str) -> str:
    return "user" if type == "human" else type
