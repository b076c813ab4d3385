"""What several commands say about rules' patterns."""

from typing import NamedTuple

from waypost.api.inspector import Inspector
from waypost.api.project import Project
from waypost.api.statements import Statements
from waypost.commands.call import Caller, Reply
from waypost.denials.patterns import Patterns
from waypost.errors import InputError
from waypost.task import Task
from waypost.text import bullet, one_line, section


class CheckedRule(NamedTuple):
    id: str
    text: str
    patterns: Patterns
    task: str | None


def own_statements(caller: Caller) -> list[Statements]:
    """What the caller has recorded with no task. One with no conversation, such as the user, sees everyone's."""
    if caller.open_task or caller.task_name:
        return []
    project = Project.find()
    return [project.statements(caller.conversation)] if caller.conversation else project.all_statements()


def in_force(caller: Caller, task: Task | None) -> list[CheckedRule]:
    found = []
    if task and Inspector(task).patterns() and not (now := Inspector(task).details()).position.shelved:
        found = [CheckedRule(id, now.rules[id], one, task.name) for id, one in now.patterns.items()]
    for own in own_statements(caller):
        found += [CheckedRule(id, own.recorded().rules[id], one, None) for id, one in own.patterns().items()]
    return list(dict.fromkeys(found))


def task_if_any(caller: Caller) -> Task | None:
    """The caller's task, or None if the project has none and there are patterns to show instead."""
    try:
        return caller.task()
    except InputError:
        if Project.find().task_names() or not in_force(caller, None):
            raise
        return None


def listed(answer: Reply | None, rules: list[CheckedRule]) -> Reply:
    """Add the rules that have patterns to an answer about a task, or to none."""
    answer = answer or Reply("There is no task here.\n", {"task": None})
    if not rules:
        return answer
    lines = [
        bullet(f"[{id}] {one_line(text, 200)} ({one_line(str(patterns), 2000)}{'' if task else '; in no task'})")
        for id, text, patterns, task in rules
    ]
    data = [{"id": id, "text": text, "task": task, **patterns._asdict()} for id, text, patterns, task in rules]
    text = f"{answer.text}\n{section('Checked at each tool call', lines)}\n"
    return answer._replace(text=text, data=answer.data | {"patterns": data})


def warnings(caller: Caller, project: Project, patterns: Patterns) -> list[str]:
    """Say why these patterns may not do what was meant."""
    if not any(patterns):
        return []
    from waypost.denials import advice
    from waypost.install.doctor import why_calls_go_unchecked

    unchecked = "Only a host's hook checks patterns, so your own tools are not checked."
    found = [*advice.warnings(patterns, project.root), unchecked if caller.open_task else why_calls_go_unchecked()]
    return list(filter(None, found))


def warnings_of_task(caller: Caller, task: Task) -> list[str]:
    stored = (one.stored() for one in Inspector(task).patterns().values())
    return warnings(caller, Project.of(task), Patterns.of(*stored))
