import sys
from collections.abc import Collection, Iterable
from typing import cast

from waypost.api.inspector import Inspector
from waypost.api.project import Project
from waypost.commands import patterns
from waypost.commands.call import Caller, Reply, json_stream
from waypost.model import Event
from waypost.report import event_view
from waypost.system.terminal import is_colour_terminal

DEFAULT_LIMIT = 50


def log(caller: Caller, *, limit: int = DEFAULT_LIMIT, all: bool = False, only: Collection[str] = ()) -> Reply:
    """Show what has happened, oldest first."""
    own = [] if Project.find().task_names() else patterns.own_statements(caller)
    if entries := [cast(Event, entry) for one in own for entry in one.entries()]:
        return _with_no_task([one for one in entries if not only or one["event"] in only], None if all else limit)
    inspector = Inspector(task := caller.task())
    found: Iterable[Event]
    if all:
        found, more = inspector.events(only), False
    else:
        latest = inspector.latest_events(limit + 1, only)
        found, more = latest[-limit:], len(latest) > limit
    if caller.wants_json:
        return Reply("", {}, stream=json_stream({"task": task.name, "more": more}, "entries", found))
    heading = f"Task {task.name}, oldest first. Times are UTC."
    if more:
        heading += f" These are the last {limit:,}: for more, add --limit N or --all."
    rows = map(event_view.describe, found)
    if is_colour_terminal(sys.stdout):
        from waypost.report.rich_view import draw_log

        return Reply("", {}, stream=draw_log(heading, rows))
    return Reply(heading + "\n", {}, stream=(event_view.line(one) + "\n" for one in rows))


def _with_no_task(entries: list[Event], limit: int | None) -> Reply:
    shown = sorted(entries, key=lambda one: str(one.get("at")))[-(limit or 0) :]
    lines = [event_view.line(event_view.describe(one)) for one in shown]
    text = "\n".join(["Recorded with no task, oldest first. Times are UTC.", *lines, ""])
    return Reply(text, {"task": None, "more": len(shown) < len(entries), "entries": shown})
