"""What every command is given (a Caller) and what it answers (a Reply)."""

import json
import os
import sys
from collections.abc import Iterable
from typing import Any, NamedTuple, TextIO

from waypost.api.project import Project
from waypost.hosts import registry
from waypost.model import Brief, Finding, Position, Unit
from waypost.rehydrate.brief import acknowledgement, reply
from waypost.rehydrate.position import done_command, edit_first
from waypost.task import Task

Id = str | int
CONVERSATION_VARIABLES = ("WAYPOST_CONVERSATION", *registry.session_variables())


class Caller(NamedTuple):
    """Who is calling, and which task they mean."""

    task_name: str | None = None
    conversation: str = ""  # the host's id for it, if the host gives one
    assigned: tuple[str, ...] = ()  # the ids that `waypost run` gave this process, if it started it
    wants_json: bool = False
    open_task: Task | None = None  # a framework's tools are made for one task
    is_tool: bool = False  # a model is calling through MCP or a framework, so it is never the user

    @classmethod
    def from_environment(cls, task_name: str | None, *, wants_json: bool = False) -> "Caller":
        conversation = next(filter(None, map(os.environ.get, CONVERSATION_VARIABLES)), "")
        return cls(task_name, conversation, tuple(os.environ.get("WAYPOST_UNITS", "").splitlines()), wants_json)

    def task(self, *, bind: bool = False) -> Task:
        """Find the task. With `bind`, the conversation's hooks and commands are about it from now on."""
        if self.open_task:
            return self.open_task
        project = Project.find()
        task = project.select(self.task_name, self.conversation)
        return project.hold(self.conversation, task) if bind else task


def environment_defaults() -> dict[str, str]:
    """Give the arguments that `waypost run`, or the user, has set for this process."""
    return {"worker": os.environ.get("WAYPOST_WORKER", ""), "phase": os.environ.get("WAYPOST_PHASE", "")}


def is_colour_terminal(stream: TextIO) -> bool:
    """Say whether to draw. It is asked before rich is imported, because a pipe should not pay for that."""
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


class Reply(NamedTuple):
    """A command's answer: text, the same as JSON, and an exit code."""

    text: str
    data: dict[str, Any]
    code: int = 0
    stream: Iterable[str] | None = None  # for what may not fit in memory: it follows `text`, and replaces `data`
    position: Position | None = None  # what the text says, if that is a position


def emit(answer: Reply, *, as_json: bool) -> None:
    sys.stdout.write(json.dumps(answer.data) + "\n" if as_json and answer.stream is None else answer.text)
    sys.stdout.writelines(answer.stream or ())
    sys.stdout.flush()


def of_position(position: Position, **more: Any) -> Reply:
    return Reply(reply(position), position_data(position) | more, position=position)


def acknowledged(position: Position, news: str, **more: Any) -> Reply:
    """Answer a call that changes nothing about the work in hand, in a line."""
    position = position._replace(news=news)
    return Reply(acknowledgement(position), position_data(position) | more, position=position)


def of_brief(brief: Brief, code: int) -> Reply:
    return Reply(brief.text, position_data(brief.position) | {"brief": brief.text}, code)


def after_unit(caller: Caller, task: Task, position: Position, worker: str = "") -> Reply:
    """Answer a caller that has finished with a unit. If `worker` is given, it is handed its next one."""
    if caller.assigned:  # `run` hands out the work, so this process must not be told to take the next unit
        others = "Go on with the others that you were given, if any are left, and then stop."
        text = f"{position.news} {others if len(caller.assigned) > 1 else 'Stop now.'}\n"
        return Reply(text, position_data(position) | {"unit": None, "command": None})
    if worker:
        own = task.hand_out(worker)
        findings = tuple(dict.fromkeys(position.findings + own.findings))
        position = own._replace(news=position.news, findings=findings)
    return of_position(position)


def position_data(position: Position) -> dict[str, Any]:
    unit, awaited, outcome = position.unit, position.awaited, position.outcome
    return {
        "task": position.task,
        "phase": position.phase,
        "state": position.state,
        "cursor": position.cursor,
        "counts": position.counts._asdict(),
        "unit": unit_data(unit) if unit else None,
        "waiting": unit_data(awaited) | {"status": outcome.status, "reason": outcome.reason}
        if awaited and outcome
        else None,
        "findings": list(map(finding_data, position.findings)),
        "goal": position.goal,
        "rules": position.rules,
        "stale": position.stale,
        "message": position.news,
        "command": edit.command if (edit := edit_first(position)) else done_command(position, unit) if unit else None,
    }


def unit_data(unit: Unit) -> dict[str, Any]:
    fields = {name: getattr(unit, name) for name in ("id", "title", "data", "text", "key")}
    return fields | {"label": unit.label or unit.id}


def finding_data(finding: Finding) -> dict[str, Any]:
    message = " ".join(filter(None, [finding.message, finding.repair if finding.repaired else ""]))
    data = {"kind": finding.kind, "message": message, "command": finding.command, "repaired": finding.repaired}
    return data | {"evidence": finding.evidence} if finding.evidence else data
