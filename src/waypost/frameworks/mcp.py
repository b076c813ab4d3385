"""The MCP server. Each tool calls the function of the command of its name."""

import json
import os
from collections.abc import Callable
from inspect import Parameter
from typing import Any

from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ResourceError
from mcp.types import CallToolResult, InputRequiredResult, TextContent, ToolAnnotations

from waypost import commands
from waypost._version import __version__
from waypost.api.project import Project
from waypost.commands.call import CONVERSATION_VARIABLES, Caller, Reply, environment_defaults, of_brief
from waypost.errors import InputError, Refused, WaypostError
from waypost.frameworks import tools
from waypost.hosts import registry
from waypost.importing.plans.pipeline import is_pipeline
from waypost.importing.plans.plan import MAX_PLAN_BYTES
from waypost.importing.sources import opened
from waypost.install.preamble import PREAMBLE

INSTRUCTIONS = (
    PREAMBLE + "- Each `waypost` command that a reply names is the tool of that name here, with the same arguments.\n"
)

Call = Context[Any, Any]

_HOSTS_OWN = {"wait_for_previous"}  # a host offers its model this argument on tools, to order their calls
_MORE_DESCRIPTION = {
    "next": "Name a worker only where several share the task.",
    "done": "`early` is a reason to go out of order.",
}


class _StrictServer(MCPServer[Any]):
    """Refuses an unknown argument. The SDK would drop it, and a unit would lose its misspelt `output`."""

    async def call_tool(
        self, name: str, arguments: dict[str, Any], context: Call | None = None
    ) -> CallToolResult | InputRequiredResult:
        if tool := {tool.name: tool for tool in await self.list_tools()}.get(name):
            known = tool.input_schema["properties"]
            if unknown := sorted(arguments.keys() - known - _HOSTS_OWN):
                cause = f"{name} has no argument {unknown[0]!r}, so nothing was done."
                return _failed(InputError(f"{cause} Call it again with only these: {', '.join(known)}."))
        return await super().call_tool(name, arguments, context)


def serve(task: str | None) -> None:
    # A server outlives the conversation that started it, and may serve several at once.
    for name in CONVERSATION_VARIABLES:
        os.environ.pop(name, None)
    if task:
        os.environ["WAYPOST_TASK"] = task
    server = _StrictServer("waypost", instructions=INSTRUCTIONS, version=__version__, log_level="WARNING")
    for name in commands.for_agents("mcp"):
        effect = commands.COMMANDS[name].effect
        hints = ToolAnnotations(
            read_only_hint=effect == "reads",
            destructive_hint=False,
            idempotent_hint=effect != "appends",
            open_world_hint=False,
        )
        server.add_tool(_tool(name), annotations=hints)
    server.resource("waypost://brief", name="brief", mime_type="text/markdown")(open_brief)
    server.resource("waypost://brief/{task}", name="brief of a task", mime_type="text/markdown")(brief)
    server.run("stdio")


def _tool(name: str) -> Callable[..., CallToolResult]:
    def run(call: Call, task: str = "", **arguments: Any) -> CallToolResult:
        meta = dict(call.request_context.meta or {})
        conversation = str(next(filter(None, map(meta.get, registry.mcp_session_keys())), ""))
        caller = Caller.from_environment(task or None)._replace(conversation=conversation)
        arguments |= {key: value for key, value in environment_defaults().items() if arguments.get(key) == ""}
        try:
            arguments |= {key: _in_project(arguments[key]) for key in ("plan", "records") if key in arguments}
            if arguments.get("plan"):
                _refuse_pipeline(arguments["plan"])
            return _result(tools.call(name, caller, arguments))
        except Refused as refusal:
            return _result(of_brief(refusal.brief, refusal.exit_code))
        except WaypostError as error:
            return _failed(error)

    parameters = [Parameter("call", Parameter.POSITIONAL_OR_KEYWORD, annotation=Call), *tools.parameters(name)]
    if name != "start":
        parameters.append(Parameter("task", Parameter.POSITIONAL_OR_KEYWORD, default="", annotation=str))
    return tools.declare(run, name, parameters, _MORE_DESCRIPTION.get(name, ""))


def open_brief() -> str:
    """The brief of the only open task."""
    return brief("")


def brief(task: str) -> str:
    """A task's brief. Unlike the resume tool, reading it changes nothing."""
    try:
        return Project.find().select(task).brief().text
    except WaypostError as error:
        raise ResourceError(str(error)) from None


def _result(reply: Reply) -> CallToolResult:
    # Some hosts show the model only the structured part, so the words are in there too.
    data = reply.data if "brief" in reply.data else reply.data | {"text": reply.text}
    text = TextContent(type="text", text=reply.text)
    return CallToolResult(content=[text], structured_content=json.loads(json.dumps(data)), is_error=bool(reply.code))


def _failed(error: WaypostError) -> CallToolResult:
    return _result(Reply(str(error), {"error": str(error)}, error.exit_code))


def _in_project(path: str) -> str:
    if not path:
        return ""
    project = Project.find().root
    real = os.path.realpath(os.path.join(project, path)) if "\0" not in path else ""
    if not (real.startswith(os.path.join(project, "")) and os.path.isfile(real)):
        raise InputError(f"{path!r} is not a file in the project, {project}. Copy it there, and give its path.")
    return real


def _refuse_pipeline(path: str) -> None:
    with opened(path) as file:
        content = file.read(MAX_PLAN_BYTES + 1)
    if is_pipeline(path, content):
        raise InputError("A pipeline can name files anywhere, so this tool starts none. Ask the user to start it.")
