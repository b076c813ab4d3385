from waypost.commands.call import Caller, Reply, position_data
from waypost.errors import InputError
from waypost.importing.mapping import Row
from waypost.rehydrate.brief import reply, rules_warning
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
    rows, changes = task.replan(plan, section=section, same=pairs, dry_run=dry_run, safe=safe, said=said)
    position = task.status()
    lines = ["Dry run: nothing was changed." if dry_run else f"Replanned task {task.name}."]
    lines += [*(_line(row) for row in rows if not safe or row.change != "kept"), *map(bullet, changes)]
    drops_finished_work = any(row.change == "removed" and row.status == "done" for row in rows)
    if drops_finished_work and any(row.change == "added" for row in rows):
        how = "add --same ID=LABEL" if dry_run else "record it with `waypost done ID`"
        lines.append(f"A reworded step counts as new. If an added step is finished work under new words, {how}.")
    if not dry_run:
        lines += [*filter(None, [rules_warning(position)]), "", reply(position).rstrip()]
    data = position_data(position) | {"mapping": [row._asdict() for row in rows], "changes": changes}
    return Reply("\n".join(lines) + "\n", data)


def _pair(text: str) -> tuple[str, str]:
    id, sign, label = text.partition("=")
    if not sign:
        raise InputError(f"--same {text!r} should look like 3=4: the task's id, then the plan's label.")
    return id, label


def _line(row: Row) -> str:
    label = f" (now {row.label} in the plan)" if row.label not in ("", row.id) else ""
    return f"  {row.change:<8}{row.status:<8}{row.id}{label}  {one_line(row.title, 100)}".rstrip()
