"""The MCP server. Each tool runs the command of its name, so the two cannot come to differ."""

import json
import os
from typing import Any

from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ResourceError
from mcp.types import CallToolResult, InputRequiredResult, TextContent, ToolAnnotations

from waypost._version import __version__
from waypost.api.inspector import Inspector
from waypost.api.project import Project
from waypost.cli import caller, commands
from waypost.cli.reply import Reply, of_brief
from waypost.errors import InputError, Refused, WaypostError
from waypost.importing.plans.pipeline import is_pipeline
from waypost.importing.plans.plan import MAX_PLAN_BYTES
from waypost.importing.sources import opened
from waypost.install.preamble import PREAMBLE
from waypost.rehydrate.budget import DEFAULT

INSTRUCTIONS = (
    PREAMBLE + "- Each `waypost` command that a reply names is the tool of that name here, with the same arguments.\n"
)

Id = str | int
Call = Context[Any, Any]

_HOSTS_OWN = {"wait_for_previous"}  # a host offers its model this argument on tools, to order their calls


class _StrictServer(MCPServer[Any]):
    """The SDK drops an unknown argument, and a unit would be recorded without its misspelt `output`."""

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
    for name in caller.CONVERSATION_VARIABLES:
        os.environ.pop(name, None)
    if task:
        os.environ["WAYPOST_TASK"] = task
    server = _StrictServer("waypost", instructions=INSTRUCTIONS, version=__version__, log_level="WARNING")
    for tool in (resume, next, done, note, decide, rule, recall, start, skip, block, reopen, status, show):
        hints = ToolAnnotations(
            read_only_hint=tool in (recall, status, show),
            destructive_hint=False,
            idempotent_hint=tool not in (note, resume),
            open_world_hint=False,
        )
        server.add_tool(tool, annotations=hints)
    server.resource("waypost://brief", name="brief", mime_type="text/markdown")(open_brief)
    server.resource("waypost://brief/{task}", name="brief of a task", mime_type="text/markdown")(brief)
    server.run("stdio")


def resume(call: Call, task: str = "", worker: str = "", budget: int = DEFAULT) -> CallToolResult:
    """Lost your place, or asked to continue? Get the brief: goal, rules, decisions and the next unit."""
    return _run(call, "resume", task=task, worker=worker, budget=budget)


def next(call: Call, task: str = "", worker: str = "") -> CallToolResult:
    """Get the unit to work on. Asking twice gives the same one. Name a worker only where several share the task."""
    return _run(call, "next", task=task, worker=worker)


def done(
    call: Call,
    id: Id,
    summary: str = "",
    output: Any = None,
    early: str = "",
    task: str = "",
    phase: str = "",
    worker: str = "",
) -> CallToolResult:
    """Record a finished unit, straight after finishing it, and get the next. `early` is a reason to go out of order."""
    result = "" if output is None else json.dumps(output)
    return _run(call, "done", id, summary=summary, output=result, early=early, task=task, phase=phase, worker=worker)


def note(call: Call, text: str, task: str = "", worker: str = "") -> CallToolResult:
    """Save how far the unit in hand has got, in case your context is lost."""
    return _run(call, "note", text, task=task, worker=worker)


def decide(call: Call, text: str, why: str = "", task: str = "", worker: str = "") -> CallToolResult:
    """Record a decision and its reason, as soon as it is made."""
    return _run(call, "decide", text, why=why, task=task, worker=worker)


def rule(call: Call, text: str, task: str = "", worker: str = "") -> CallToolResult:
    """Record a standing order from the user, in their words. Every reply repeats it."""
    return _run(call, "rule", text, task=task, worker=worker)


def recall(call: Call, words: str, task: str = "", limit: int = 8) -> CallToolResult:
    """Find exact passages in this project's latest conversation, compacted parts included, and in the task."""
    return _run(call, "recall", words, task=task, limit=limit)


def start(
    call: Call,
    plan: str = "",
    records: str = "",
    goal: str = "",
    rule: list[str] | None = None,
    name: str = "",
    review: bool = False,
    section: str = "",
    id_field: str = "",
) -> CallToolResult:
    """Make a task from the path of a Markdown or JSON plan, or of a records file with a goal. It overwrites none."""
    try:
        plan, records = _in_project(plan), _in_project(records)
        if plan:
            _refuse_pipeline(plan)
    except InputError as error:
        return _failed(error)
    options = {"records": records, "goal": goal, "rule": rule, "name": name, "section": section, "id_field": id_field}
    return _run(call, "start", *filter(None, [plan]), review=review, **options)


def skip(call: Call, id: Id, reason: str, task: str = "", phase: str = "", worker: str = "") -> CallToolResult:
    """Record that a unit will not be done, and why."""
    return _run(call, "skip", id, reason=reason, task=task, phase=phase, worker=worker)


def block(call: Call, id: Id, reason: str, task: str = "", phase: str = "", worker: str = "") -> CallToolResult:
    """Record that a unit cannot be done until someone else acts."""
    return _run(call, "block", id, reason=reason, task=task, phase=phase, worker=worker)


def reopen(call: Call, id: Id, reason: str = "", task: str = "", phase: str = "") -> CallToolResult:
    """Unblock a unit, or have a finished one done again."""
    return _run(call, "reopen", id, reason=reason, task=task, phase=phase)


def status(call: Call, task: str = "") -> CallToolResult:
    """See where a task stands, without taking it up."""
    return _run(call, "status", task=task)


def show(call: Call, id: Id = "", task: str = "", phase: str = "") -> CallToolResult:
    """See one unit in full or, with no id, all of the task's rules and decisions."""
    return _run(call, "show", *filter(None, [str(id)]), task=task, phase=phase)


def open_brief() -> str:
    """The brief of the only open task."""
    return brief("")


def brief(task: str) -> str:
    """A task's brief. Unlike the resume tool, reading it changes nothing."""
    try:
        return Inspector(Project.find().select(task)).brief().text
    except WaypostError as error:
        raise ResourceError(str(error)) from None


def _run(call: Call, command: str, *arguments: Id, **options: Any) -> CallToolResult:
    # Few hosts say which conversation a call is from.
    conversation = str(dict(call.request_context.meta or {}).get("threadId") or "")
    positional = ["--", *map(str, arguments)] if arguments else []
    try:
        with caller.as_conversation(conversation):
            reply = commands.run([command, *_flags(options), *positional])
    except Refused as refusal:
        reply = of_brief(refusal.brief, refusal.exit_code)
    except WaypostError as error:
        return _failed(error)
    return _result(reply)


def _flags(options: dict[str, Any]) -> list[str]:
    """Joined with "=", so that a value which begins with a dash stays a value."""
    flags = []
    for name, given in options.items():
        flag, values = "--" + name.replace("_", "-"), given if isinstance(given, list) else [given]
        flags += [flag if value is True else f"{flag}={value}" for value in values if value]
    return flags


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
