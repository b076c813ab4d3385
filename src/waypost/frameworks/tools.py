"""Makes tools of the commands: their declarations, for MCP and the frameworks, and one task's set for a framework."""

import json
import re
import warnings
from collections.abc import Callable, Sequence
from functools import cached_property
from inspect import Parameter, Signature, signature
from typing import Any, NamedTuple, TypeVar

from waypost import commands, validate
from waypost.api.project import Project
from waypost.api.said import NotSaid
from waypost.api.session import Session
from waypost.commands.call import Caller, Id, Reply
from waypost.errors import InputError, Refused
from waypost.model import Position
from waypost.rehydrate.brief import reply
from waypost.task import Task
from waypost.text import one_line, quoted

__all__ = ["Tools"]

# These came after the first release, so an agent that has its own tool of such a name keeps it.
OPTIONAL = ("add", "replan", "retire")
_START = (
    "Before a job of several steps, save its goal, its steps in order, and the user's standing orders as `rule`."
    " They then outlast any loss of your context."
)
_INSTRUCTIONS = (
    "waypost keeps your place in this job, because your context can be cut without warning. Trust its brief over your"
    " memory. Call `{prefix}done` after every unit, and record rules and decisions as they are made."
    " Each `waypost` command that it names is your tool {named}, which needs no `task` or `worker`."
)
_NOT_IN_FRAMEWORKS = ("worker", "early", "budget", "plan", "section")
_MORE_DESCRIPTION = {"done": "`output` is its result: any value."}
_ANSWERED_AS_THEY_ARE = ("resume", "replan", "retire")
_RENEW_THE_LEASE = ("skip", "block", "note", "decide", "rule")
_ACKNOWLEDGED = ("note", "decide")  # not `rule`: the guard takes a rule that no reply has for a loss
_WITHOUT_NULL = {str | None: str, Id | None: Id}  # to a model, text that is left out is ""

T = TypeVar("T")


def parameters(name: str) -> list[Parameter]:
    """List the parameters that a command has as a tool."""
    _caller, *rest = signature(commands.function(name)).parameters.values()
    return [
        one.replace(annotation=_WITHOUT_NULL[one.annotation], default="") if one.annotation in _WITHOUT_NULL else one
        for one in rest
        if one.kind != one.KEYWORD_ONLY
    ]


def declare(run: Callable[..., T], name: str, offered: list[Parameter], more: str = "") -> Callable[..., T]:
    """Give a function the name, description and signature from which an SDK makes the command's tool."""
    run.__name__ = run.__qualname__ = name
    run.__doc__ = f"{commands.function(name).__doc__} {more}".rstrip()
    returns = run.__annotations__["return"]
    run.__annotations__ = {one.name: one.annotation for one in offered} | {"return": returns}
    run.__dict__["__signature__"] = Signature(offered, return_annotation=returns)
    return run


def call(name: str, caller: Caller, arguments: dict[str, Any]) -> Reply:
    """Call a command with a model's arguments. An empty option counts as left out, but an id or output may be 0."""
    given = {}
    for one in parameters(name):
        value = arguments.get(one.name)
        if value or one.default is one.empty or one.name == "output" or (one.name in ("id", "after") and value == 0):
            given[one.name] = value
    return commands.function(name)(caller._replace(is_tool=True), **given)


class Tools:
    """One task's tools, as plain functions that answer in text, and its guard. Every framework's adapter uses it.

    `task` is a task, the name of one, or a function that gives either and is asked at each call.
    With `can_start`, a named task need not exist yet: the agent makes it with the tool `start`.
    """

    def __init__(
        self,
        task: Task | str | Callable[[], Task | str],
        worker: str = "",
        *,
        prefix: str = "",
        can_start: bool = False,
    ) -> None:
        if not re.fullmatch(r"([A-Za-z][A-Za-z0-9_]{0,39})?", prefix):
            raise InputError(f"The prefix {prefix!r} cannot begin a tool's name. Give a short word, such as 'task_'.")
        self._choice, self._worker, self._prefix, self._can_start = task, worker, prefix, can_start
        named = f"with `{prefix}` before its name" if prefix else "of that name"
        self.instructions = _INSTRUCTIONS.format(prefix=prefix, named=named)

    @cached_property
    def all(self) -> list[Callable[..., str]]:
        """The tools. Each has the name, docstring and signature from which a framework declares it."""
        tools = [self._command_tool(name) for name in commands.for_agents("frameworks")]
        return [*tools, self._start_tool()] if self._can_start else tools

    def missing_brief(self, messages: Sequence[Any], *, kept: bool = True) -> str:
        """Give the brief if these messages lack it or its position is out of date, and otherwise "".

        Add it to the history as a user message. If it lasts for only one request, pass `kept=False`.
        """
        task = self._guarded_task()
        return Session(task, self._worker).missing_brief(messages, kept=kept) if task else ""

    def reminder(self) -> str:
        """Give the message for a model that has stopped while it has a unit to work on, and otherwise ""."""
        if not (task := self._task()) or task.status(self._worker).shelved:
            return ""
        try:
            position = task.hand_out(self._worker)
        except Refused:
            return ""  # the files are damaged, which more work would not mend
        news = (
            f"You stopped, but the task is not finished. Record finished work with `{self._prefix}done`, and go on."
            f" If you need the user first, say why with `{self._prefix}block`."
        )
        return _with_whole_unit(position._replace(news=news)) if position.unit else ""

    def _chosen(self) -> Task | str:
        chosen = self._choice() if callable(self._choice) else self._choice
        if isinstance(chosen, Task):
            return chosen
        if not isinstance(chosen, str):
            raise InputError(f"The task is a {type(chosen).__name__}. Give a Task, or the name of one.")
        return Project.require_name(chosen)

    def _task(self) -> Task | None:
        """Find the task. None if the agent has yet to start it."""
        chosen = self._chosen()
        try:
            return chosen if isinstance(chosen, Task) else Task.open(chosen)
        except InputError:
            if self._can_start:
                return None
            raise

    def _guarded_task(self) -> Task | None:
        """The task, unless it is the agent's own and complete: its brief would then end the user's next request."""
        task = self._task()
        return None if task and self._can_start and task.status().state == "complete" else task

    def _command_tool(self, name: str) -> Callable[..., str]:
        def run(arguments: dict[str, Any]) -> str:
            if not (task := self._task()):
                return f"There is no task yet, so nothing was done. Make one with `{self._prefix}start`."
            try:
                answer = call(name, Caller(open_task=task), arguments | {"worker": self._worker})
                if not (position := answer.position) or name in _ANSWERED_AS_THEY_ARE:
                    return answer.text
                if name in _RENEW_THE_LEASE:
                    repairs = tuple(finding for finding in position.findings if finding.repaired)
                    own = task.hand_out(self._worker)
                    position = own._replace(news=position.news, findings=repairs + own.findings)
                if name in _ACKNOWLEDGED:
                    return answer.text
            except (Refused, InputError, NotSaid) as refusal:
                return str(refusal)  # an answer, not an exception: it carries the brief, which the model has to see
            return _with_whole_unit(position)

        return self._tool(run, name, [one for one in parameters(name) if one.name not in _NOT_IN_FRAMEWORKS])

    def _start_tool(self) -> Callable[..., str]:
        """Make `start`. The model gives no path and no name, so it reaches no file and no other task."""

        def run(arguments: dict[str, Any]) -> str:
            if (task := self._task()) and (now := task.status()).state == "complete":
                return (
                    f"Nothing was done: your one task is complete. Its goal was: {one_line(now.goal)}"
                    f"\nIf this job is part of that, use `{self._prefix}add`. Otherwise do it without these tools."
                )
            if task:
                return f"You have a task already, so nothing was done. Add steps to it with `{self._prefix}add`."
            name, steps, rules = str(self._chosen()), arguments.get("step") or None, arguments.get("rule") or ()
            try:
                Task.start(name=name, goal=validate.required(arguments["goal"], "goal"), steps=steps, rules=rules)
            except InputError as error:
                return str(error)
            return f"{self.missing_brief([])}\n{self.instructions}"  # a brief, or the guard would report one lost

        offered = {one.name: one for one in parameters("start")}
        goal = offered["goal"].replace(default=Parameter.empty)
        tool = self._tool(run, "start", [goal, offered["step"], offered["rule"]])
        tool.__doc__ = _START
        return tool

    def _tool(self, run: Callable[[dict[str, Any]], str], name: str, offered: list[Parameter]) -> Callable[..., str]:
        def tool(*given: Any, **named: Any) -> str:
            try:
                arguments = signature(tool).bind(*given, **named).arguments
            except TypeError as error:  # or a unit would be recorded without its misspelt `output`
                return f"Nothing was done: {error}. The arguments are: {', '.join(one.name for one in offered)}."
            return run(arguments)

        declare(tool, name, offered, _MORE_DESCRIPTION.get(name, ""))
        tool.__name__ = tool.__qualname__ = self._prefix + name
        return tool


def unjournalled_brief(tools: Tools, messages: Sequence[Any]) -> str:
    """As `Tools.missing_brief`, for a loss that the next call will find again and journal."""
    task = tools._guarded_task()
    return Session(task, tools._worker).missing_brief(messages, is_new=False) if task else ""


class Reminders(NamedTuple):
    """How often in a row one run's model has been sent back, and how many units were settled at the time."""

    sent: int = 0
    settled: tuple[str, int] | None = None

    def after_stop(self, tools: Tools, limit: int) -> "tuple[str, Reminders]":
        """Give the message that sends the model back, or "" if the run may end, and the new count."""
        if not limit or not (task := tools._task()):
            return "", self
        now = task.status()
        settled = (now.phase, now.counts.total - now.counts.open)
        sent = self.sent if settled == self.settled else 0
        return tools.reminder() if sent < limit else "", Reminders(sent + 1, settled)


def require_limit(send_back: int) -> int:
    if type(send_back) is not int or send_back < 0:
        raise InputError(f"send_back is {send_back!r}. Give the most times in a row to send the model back, such as 3.")
    return send_back


def clash(name: str) -> InputError:
    return InputError(f"The agent has a tool named {name!r}, and so has waypost. Give waypost's a prefix='task_'.")


def warn_of_clash(name: str) -> None:
    """Warn that the agent has its own tool with one of the OPTIONAL names."""
    message = f"{clash(name)} Until then, a brief that names `waypost {name}` leads the model to the agent's tool."
    warnings.warn(message, RuntimeWarning, stacklevel=2)


def _with_whole_unit(position: Position) -> str:
    """Give the reply and whatever it left out of its unit, since this model has no `waypost show`."""
    text, unit = reply(position), position.unit
    if not unit:
        return text
    lines = quoted(position.text if unit.data is None else json.dumps(unit.data, ensure_ascii=False))
    return text if all(line in text for line in lines) else "\n".join([text, f"## The {position.kind} in full", *lines])
