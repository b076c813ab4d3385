import os
import warnings
from collections.abc import Callable
from functools import partial

from waypost.api import hooked
from waypost.api import said as quotes
from waypost.api.inspector import Inspector
from waypost.api.project import Project
from waypost.commands.call import Caller, Reply, position_data
from waypost.errors import InputError, Refused
from waypost.importing.mapping import Row
from waypost.importing.replan import RULE_REMOVED, Replanned
from waypost.model import unit_name
from waypost.rehydrate.brief import reply, rules_warning
from waypost.rehydrate.position import do_now
from waypost.text import bullet, one_line


def replan(
    caller: Caller,
    plan: str | None = None,
    section: str | None = None,
    said: str = "",
    safe: bool = False,
    same: list[str] | None = None,
    *,
    dry_run: bool = False,
) -> Reply:
    """Take in your edit to the plan. One that takes away a rule or finished work needs what the user `said`."""
    pairs = dict(map(_pair, same or ()))
    task, safe = caller.task(), safe or caller.is_tool or bool(said)
    take_in = partial(task.replan, plan, section=section, same=pairs, safe=safe)
    project, found, not_said = Project.of(task), None, None
    if said:
        among = quotes.conversations(project, task, caller.conversation)
        after = quotes.made_at(Inspector(task).journal())
        check = partial(quotes.check, said, among, after, task.status().commands("replan"))
        can_preview = plan is None or os.path.isfile(plan)  # a pipe can be read only once
        try:
            found = _confirmed(check, partial(take_in, dry_run=True, said=said)) if can_preview else check()
        except quotes.NotSaid as error:
            not_said = error  # it matters only if the edit needs the user's words
    try:
        quote = found.quote if found else ""
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # the reply has the same words
            rows, changes = take_in(dry_run=dry_run, said=quote)
    except Refused as refusal:
        raise not_said or refusal from None
    position = task.status()
    lines = ["Dry run: nothing was changed." if dry_run else f"Replanned task {task.name}."]
    lines += [*(_line(row) for row in rows if not safe or row.change != "kept"), *map(bullet, changes)]
    if not_said:
        lines.append("The quote could not be confirmed and was not recorded. This edit did not need one.")
    if found:
        lines.append(found.echo)
    if found and not dry_run:
        line = f'waypost changed the plan of task {task.name} because you said: "{one_line(found.message, 300)}"'
        hooked.tell_user(project, caller.conversation or found.conversation, line)
    drops_finished_work = any(row.change == "removed" and row.status == "done" for row in rows)
    if drops_finished_work and any(row.change == "added" for row in rows):
        how = "add --same ID=LABEL" if dry_run else "record it with `waypost done ID`"
        lines.append(f"A reworded step counts as new. If an added step is finished work under new words, {how}.")
    if not dry_run:
        # A user who changes the plan has not thereby asked for its next step.
        told = reply(position).replace(do_now(position), "", 1) if safe else reply(position)
        lines += [*filter(None, [rules_warning(position)]), "", told.rstrip()]
    data = position_data(position) | {"mapping": [row._asdict() for row in rows], "changes": changes}
    return Reply("\n".join(lines) + "\n", data | ({"said": found.message} if found else {}), position=position)


def _confirmed(check: Callable[..., quotes.Said], preview: Callable[[], Replanned]) -> quotes.Said:
    """Check a quote. The message that led to the task counts too, unless the edit removes a rule, as in `retire`."""
    try:
        return check()
    except quotes.NotSaid:
        return check(or_in_hand=not any(change.startswith(RULE_REMOVED) for change in preview().changes))


def _pair(text: str) -> tuple[str, str]:
    id, sign, label = text.partition("=")
    if not sign:
        raise InputError(f"--same {text!r} should look like 3=4: the task's id, then the plan's label.")
    return id, label


def _line(row: Row) -> str:
    return f"  {row.change:<8}{row.status:<8}{unit_name(row.id, row.label)}  {one_line(row.title, 100)}".rstrip()
