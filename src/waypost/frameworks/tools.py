"""Makes tools of the commands: their declarations, for MCP and the frameworks, and one task's set for a framework."""

import json
from collections.abc import Callable, Sequence
from inspect import Parameter, Signature, signature
from typing import Any, TypeVar

from waypost import commands
from waypost.api.said import NotSaid
from waypost.api.session import Session
from waypost.commands.call import Caller, Id, Reply
from waypost.errors import InputError, Refused
from waypost.model import Position
from waypost.rehydrate.brief import reply
from waypost.task import Task
from waypost.text import quoted

INSTRUCTIONS = (
    "waypost keeps your place in this job, because your context can be cut without warning. Trust its brief over your"
    " memory. Call `done` after every unit, and record rules and decisions as they are made."
    " Each `waypost` command that it names is your tool of that name, which needs no `task` or `worker`."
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
    """One task's tools, as plain functions that answer in text, and its guard. Every framework's adapter uses it."""

    def __init__(self, task: Task, worker: str) -> None:
        self._task, self._worker = task, worker
        self.all = [self._tool(name) for name in commands.for_agents("frameworks")]

    def missing_brief(self, messages: Sequence[Any], *, journal: bool = True) -> str:
        return Session(self._task, self._worker).missing_brief(messages, is_new=journal)

    def _tool(self, name: str) -> Callable[..., str]:
        def run(**arguments: Any) -> str:
            try:
                answer = call(name, Caller(open_task=self._task), arguments | {"worker": self._worker})
                if not (position := answer.position) or name in _ANSWERED_AS_THEY_ARE:
                    return answer.text
                if name in _RENEW_THE_LEASE:
                    repairs = tuple(finding for finding in position.findings if finding.repaired)
                    own = self._task.hand_out(self._worker)
                    position = own._replace(news=position.news, findings=repairs + own.findings)
                if name in _ACKNOWLEDGED:
                    return answer.text
            except (Refused, InputError, NotSaid) as refusal:
                return str(refusal)  # an answer, not an exception: it carries the brief, which the model has to see
            return _with_whole_unit(position)

        offered = [one for one in parameters(name) if one.name not in _NOT_IN_FRAMEWORKS]
        return declare(run, name, offered, _MORE_DESCRIPTION.get(name, ""))


def _with_whole_unit(position: Position) -> str:
    """Give the reply and whatever it left out of its unit, since this model has no `waypost show`."""
    text, unit = reply(position), position.unit
    if not unit:
        return text
    lines = quoted(position.text if unit.data is None else json.dumps(unit.data, ensure_ascii=False))
    return text if all(line in text for line in lines) else "\n".join([text, f"## The {position.kind} in full", *lines])
