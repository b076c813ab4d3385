"""LangChain and LangGraph: `create_agent(model, middleware=[WaypostMiddleware(task)])`."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any

from waypost.errors import missing_extra
from waypost.frameworks.tools import INSTRUCTIONS, Tools
from waypost.task import Task

try:
    from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
    from langchain_core.messages import HumanMessage
    from langchain_core.tools import StructuredTool, create_schema_from_function
except ModuleNotFoundError:
    raise ImportError(missing_extra("langchain")) from None

__all__ = ["WaypostMiddleware"]

Request = ModelRequest[Any]
Response = ModelResponse[Any]


class WaypostMiddleware(AgentMiddleware[Any, Any, Any]):
    """Adds a task's tools, and puts its brief back whenever the model's context has lost it.

    List it after any middleware that trims each request. Summarization may come before or after it.
    """

    def __init__(self, task: Task, *, worker: str = "") -> None:
        super().__init__()
        self._tools = Tools(task, worker)
        self.tools = [_strict_tool(function) for function in self._tools.all]

    def wrap_model_call(self, request: Request, handler: Callable[[Request], Response]) -> Response:
        added = self._missing(request)
        return _keeping(added, handler(_with(request, added)))

    async def awrap_model_call(self, request: Request, handler: Callable[[Request], Awaitable[Response]]) -> Response:
        added = await asyncio.to_thread(self._missing, request)
        return _keeping(added, await handler(_with(request, added)))

    def _missing(self, request: Request) -> list[HumanMessage]:
        brief = self._tools.missing_brief([{"role": _role(m.type), "content": m.content} for m in request.messages])
        return [HumanMessage(f"{brief}\n{INSTRUCTIONS}")] if brief else []


def _strict_tool(function: Callable[..., str]) -> StructuredTool:
    """Make a tool that refuses an unknown argument, or a unit would be recorded without its misspelt `output`."""
    lenient = create_schema_from_function(function.__name__, function)
    strict = type(function.__name__, (lenient,), {"model_config": {"extra": "forbid"}})
    return StructuredTool.from_function(function, args_schema=strict)  # an async agent runs it in a thread


def _role(type: str) -> str:
    return "user" if type == "human" else type


def _with(request: Request, added: list[HumanMessage]) -> Request:
    return request.override(messages=[*request.messages, *added]) if added else request


def _keeping(added: list[HumanMessage], response: Response) -> Response:
    """Add the brief to the graph's history where the model saw it, so the next request has the same prefix."""
    return replace(response, result=[*added, *response.result]) if added else response
