"""What every command is given (a Caller) and what it answers (a Reply)."""

import json
import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from waypost.api.project import Project
from waypost.api.statements import Statements
from waypost.hosts import registry
from waypost.model import Brief, Finding, Position, Unit
from waypost.rehydrate.brief import acknowledgement, reply
from waypost.rehydrate.position import done_command, edit_first
from waypost.task import Task
from waypost.text import some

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

    def own_task(self) -> Task:
        """As `task`, but a conversation that has changed folder still gets the one that it holds."""
        held = None if self._names_a_task() else self._held()
        return held or self.task()

    def statements(self) -> Statements | None:
        """Where the caller's rules, decisions and notes go if it has no task. None if it has one."""
        if self._names_a_task() or self._held():
            return None
        project = Project.find()
        names = [] if self.conversation else project.task_names()
        # A script keeps even a finished task. An agent's words are then for the work that comes next.
        if (names and not (self.is_tool or registry.is_in_a_host())) or any(map(project.is_open, names)):
            return None
        return project.statements(self.conversation)

    def _names_a_task(self) -> bool:
        return bool(self.open_task or self.task_name or os.environ.get("WAYPOST_TASK"))

    def _held(self) -> Task | None:
        if not self.conversation:
            return None
        here = Project.find()
        name = here.held_name(self.conversation)
        held = (here, here.task(name)) if name else Project.of_conversation(self.conversation, [])
        return held[1] if held and held[0].is_open(held[1].name) else None


def environment_defaults() -> dict[str, str]:
    """Give the arguments that `waypost run`, or the user, has set for this process."""
    return {"worker": os.environ.get("WAYPOST_WORKER", ""), "phase": os.environ.get("WAYPOST_PHASE", "")}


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


def json_stream(facts: Mapping[str, object], key: str, items: Iterable[object]) -> Iterator[str]:
    """Write one object a piece at a time, because a million items under `key` would not fit in memory."""
    yield json.dumps({**facts, key: []}).removesuffix("]}")
    for number, item in enumerate(items):
        yield (", " if number else "") + json.dumps(item)
    yield "]}\n"


def of_position(position: Position, **more: Any) -> Reply:
    return Reply(reply(position), position_data(position) | more, position=position)


def acknowledged(position: Position, news: str, **more: Any) -> Reply:
    """Answer a call that changes nothing about the work in hand, in a line."""
    position = position._replace(news=news)
    return Reply(acknowledgement(position), position_data(position) | more, position=position)


def kept(statements: Statements, what: str, id: str, **more: Any) -> Reply:
    """Answer a caller with no task that has recorded something."""
    project = Project.find()
    whose = "for this conversation" if statements.conversation else "with no task"
    news = f"Recorded {what} {id} {whose}. A task that you start or resume takes it in."
    if others := list(filter(project.is_open, project.task_names())):
        news += f" It is not in task {some(others, 2)}: for that, add --task NAME."
    return Reply(f"{news}\n", no_task_data(news) | {"id": id} | more)


def without_repeats(caller: Caller, answer: Reply) -> Reply:
    """Leave out of a reply what its conversation still has from the last one. A brief always stands alone."""
    position = answer.position
    # Workers may be subagents, which share their parent's id on some hosts, and none of its context.
    if not (position and caller.conversation) or caller.wants_json or caller.assigned or position.commands.worker:
        return answer
    from waypost.api import hooked
    from waypost.rehydrate import spec

    parts = {text: name for name, text in spec.repeated(position).items() if text in answer.text}
    told = hooked.already_told(caller.conversation, list(parts)) if parts else []
    if not told or "brief" in answer.data:
        return answer
    return answer._replace(text=spec.without(answer.text, position, {parts[text]: text for text in told}))


def of_brief(brief: Brief, code: int) -> Reply:
    return Reply(brief.text, position_data(brief.position) | {"brief": brief.text}, code, position=brief.position)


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


def no_task_data(news: str) -> dict[str, Any]:
    """The keys of a position, for a caller that has no task."""
    unknown = dict.fromkeys(("task", "phase", "state", "cursor", "counts", "unit", "waiting", "goal", "command"))
    return unknown | {"findings": [], "rules": [], "stale": [], "message": news}


def unit_data(unit: Unit) -> dict[str, Any]:
    fields = {name: getattr(unit, name) for name in ("id", "title", "data", "text", "key")}
    return fields | {"label": unit.label or unit.id}


def finding_data(finding: Finding) -> dict[str, Any]:
    message = " ".join(filter(None, [finding.message, finding.repair if finding.repaired else ""]))
    data = {"kind": finding.kind, "message": message, "command": finding.command, "repaired": finding.repaired}
    return data | {"evidence": finding.evidence} if finding.evidence else data
