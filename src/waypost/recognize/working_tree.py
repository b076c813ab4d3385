"""A witness: what the files claim, against the world."""

import os

from waypost.externalize import baseline
from waypost.externalize.state import TaskState
from waypost.model import FINISHED, Finding, Unit, shell_word
from waypost.recognize import files
from waypost.system import tree
from waypost.text import some


def moved(books: TaskState) -> list[Finding]:
    message = "" if books.complete else move_message(books)
    return [Finding("moved", message, books.commands("check --repair"))] if message else []


def move_message(books: TaskState) -> str:
    """How this folder or branch differs from that of the last checkpoint, if it does."""
    then, now = baseline.load(books.folder), tree.place(books.folder.home.project)
    if not then or books.commands.worker:  # workers are expected to be in different worktrees
        return ""
    if then.folder != now.folder:
        there, here = (place.folder + f" (branch {place.branch})" * bool(place.branch) for place in (then, now))
        message = f"The work was being done in {there}, but this is {here}."
        back = f"cd {shell_word(then.folder)}" if os.path.isdir(then.folder) else ""
    elif then.branch and then.branch != now.branch:
        message = f"The work was being done on branch {then.branch}, but this is {now.branch or 'a detached HEAD'}."
        back = f"git switch {shell_word(then.branch)}"
    else:
        return ""
    return message + f" Unless the move was meant, go back with `{back}` before you change anything." * bool(back)


def elsewhere(project: str, folder: str) -> Finding:
    """For a conversation that has left the project of the task that it holds."""
    message = f"The task is in {project}, but you are in {folder}. Its commands work only there."
    return Finding("moved", message, f"cd {shell_word(project)}")


def unrecorded(books: TaskState, unit: Unit | None, ticked: list[Unit]) -> list[Finding]:
    """`unit` is the one in hand, and `ticked` the open steps that the plan shows as done."""
    found = [_ticked(books, ticked)] if ticked else []
    if not unit or books.ledger.phase.kind != "step":
        return found
    files, unknown = _changes(books, unit)
    if unknown:
        message = f"It is unknown whether files have changed since the last checkpoint, because {unknown}"
        found.append(Finding("unrecorded-work", f"{message} Look at the files of step {unit.id} before you redo it."))
    if files:
        message = (
            f"Files have changed since the last checkpoint: {some(files)}. Step {unit.id} may be partly or wholly done."
            " Look at them before you redo anything."
        )
        found.append(Finding("unrecorded-work", message, books.commands("done", unit.id)))
    return found


def changed_files(books: TaskState, unit: Unit) -> list[str]:
    return _changes(books, unit)[0]


def _changes(books: TaskState, unit: Unit) -> tuple[list[str], str]:
    """The files that have changed since the last checkpoint, and why there may be others."""
    project, then = books.folder.home.project, baseline.load(books.folder)
    if not then:  # in a fresh clone every file is new, and none of them is news
        return [], ""
    # Where git cannot see, all there is to go by is whether the step's own files were written since the checkpoint.
    own = files.written_since(project, unit.writes, books.ledger.written_ns)
    if then.dirty is None and not then.unseen:
        return own, ""
    now, unknown = tree.snapshot(project), ""
    if now.unseen:
        unknown = "`git status` fails here or takes too long."
    elif then.unseen:
        unknown = "`git status` failed at that time."
    if then.dirty is None or now.dirty is None:
        return own, unknown
    return without_plan(books, sorted({*tree.changed(then, now), *tree.ignored(project, own)})), unknown


def without_plan(books: TaskState, paths: list[str]) -> list[str]:
    return [path for path in paths if path != books.memory.source.get("path")]


def _ticked(books: TaskState, ticked: list[Unit]) -> Finding:
    run = _in_order(books, {unit.index for unit in ticked})
    if run:
        command = books.commands("done", run[0] if len(run) == 1 else f"{run[0]}..{run[-1]}")
    else:
        command = books.commands("done", ticked[0].id, '--early "<why it was done out of order>"')
    message = (
        f"The plan shows {some([unit.id for unit in ticked])} as done, but waypost has no checkpoint for that."
        " A tick is only a claim: look at the work before you redo or record it, and untick what is not done."
    )
    return Finding("unrecorded-work", message, command)


def _in_order(books: TaskState, indexes: set[int]) -> list[str]:
    """The ids among these steps that one `done` can record from the cursor on."""
    index, run = books.ledger.index, []
    for at in range(index.cursor, index.total):
        if at in indexes:
            run.append(books.ledger.unit(at).id)
        elif index.status(at) not in FINISHED:
            break
    return run[:1] if books.memory.head.get("review") else run
