"""`waypost show ID`: one unit whole, with what a reviewer needs to judge it."""

import json
from typing import NamedTuple

from waypost.cli import events
from waypost.cli.reply import Reply, unit_data
from waypost.errors import InputError
from waypost.externalize import history, outputs
from waypost.externalize.history import Event
from waypost.externalize.phase_log import PhaseLog
from waypost.externalize.state import TaskState
from waypost.externalize.store import Store
from waypost.externalize.task_dir import TaskDir
from waypost.model import CommandFormatter, Unit
from waypost.recognize import agent
from waypost.rehydrate.sections import about
from waypost.system import tree
from waypost.text import bullet, clip, one_line, plain, quoted, section, size

_MOST_DIFF = 20_000
_PARTS = {"history": ("output", "History"), "notes": ("note", "Notes"), "refused": ("refusal", "Refused")}


class Changes(NamedTuple):
    files: list[str]
    base: str
    diff: str
    cut: bool


def show(folder: TaskDir, id: str, phase_name: str = "") -> Reply:
    with Store(folder).open(write=False) as books:
        ledger, unit = _find(books, id, phase_name)
        phase, status = ledger.phase, ledger.index.status(unit.index)
    goal, rules = books.memory.layer.goal, list(books.memory.rules.values())
    happened = history.of_unit(history.files(books), phase.name, unit.id)
    past = {key: [event for event in happened if event["event"] == kind] for key, (kind, _) in _PARTS.items()}
    changes = _changes(folder.home.project, past["history"])
    parts = [
        f"# {phase.kind.capitalize()} {one_line(unit.name)} of task {folder.name}: {status}",
        *_itself(unit, books.memory.source.get("path", "")),
        section("Goal of the task", quoted(goal)),
        section("Rules", map(bullet, rules)),
        *(section(heading, map(_told, past[key])) for key, (_, heading) in _PARTS.items()),
        *_changed(changes),
        _verdicts(books.commands_in(ledger), unit) if status == "review" else "",
    ]
    data = {"task": folder.name, "phase": phase.name, "status": status, "goal": goal, "rules": rules, **past}
    whole = unit_data(unit) | {"writes": unit.writes, "verify": unit.verify}
    return Reply("\n\n".join(filter(None, parts)) + "\n", data | {"unit": whole, "changes": changes._asdict()})


def _find(books: TaskState, id: str, phase: str) -> tuple[PhaseLog, Unit]:
    opened = [ledger.phase.name for ledger in books.ledgers]
    if phase and phase not in opened:
        raise InputError(f"No phase named {phase!r} has opened. Choose from: {', '.join(opened)}.")
    for ledger in (books.ledger, *reversed(books.ledgers)):
        if phase in ("", ledger.phase.name) and (unit := ledger.find(id)):
            return ledger, unit
    if not books.ledger.readable:
        raise InputError(f"The task's units cannot be read. `{books.commands('check')}` says why.")
    raise InputError(f"{agent.unknown(books, books.ledger, id).message} See `{books.commands('status')}`.")


def _itself(unit: Unit, plan: str) -> list[str]:
    data = "" if unit.data is None else json.dumps(unit.data, ensure_ascii=False)
    return [
        "\n".join(map(bullet, [f"Title: {unit.title}", *about(unit, plan)])),
        section("Text", quoted(unit.text)),
        section("Data", quoted(data)),
    ]


def _told(event: Event) -> str:
    return "- " + events.line(events.tell(event, whole=True)._replace(unit=""))


def _changes(project: str, lines: list[Event]) -> Changes:
    """Of every attempt: a step that was sent back records only what changed after that."""
    attempts = [outcome for outcome in map(outputs.decode, ({"rev": 0} | line for line in lines)) if outcome.changed]
    files = sorted({path for attempt in attempts for path in attempt.changed})
    base = attempts[0].base if attempts else ""
    diff = tree.diff(project, base, files) if files else ""
    return Changes(files, base, clip(diff, _MOST_DIFF), size(diff) > _MOST_DIFF)


def _changed(changes: Changes) -> list[str]:
    since = f"commit {one_line(changes.base[:12])}" if changes.base else "the start"
    rest = [f"The diff is cut at {_MOST_DIFF:,} bytes. Read the files for the rest."] * changes.cut
    return [
        section("Files changed", map(bullet, changes.files)),
        section(f"How those files differ now from {since}", [*quoted(changes.diff), *rest]),
    ]


def _verdicts(commands: CommandFormatter, unit: Unit) -> str:
    lines = [
        "This is for the reviewer. If the work is yours, do not approve it: stop and wait.",
        f"To accept it: {commands('approve', unit.id)}",
        "To send it back: " + commands("reopen", unit.id, '--reason "<what to change>"'),
    ]
    return section("It waits for review", map(plain, lines))
