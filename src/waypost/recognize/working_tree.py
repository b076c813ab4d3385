"""Compares the working tree with the last checkpoint: has the work moved, or gone on unrecorded?"""

import os
import re

from waypost.externalize import baseline
from waypost.externalize.state import TaskState
from waypost.model import FINISHED, Finding, Unit, shell_word
from waypost.system import tree
from waypost.text import some


def moved(state: TaskState, worker: str, unit: Unit | None = None) -> list[Finding]:
    message = "" if state.complete else move_message(state, worker, unit)
    return [Finding("moved", message, state.commands()("check --repair"))] if message else []


def move_message(state: TaskState, worker: str, unit: Unit | None, *, by_the_step: bool = False) -> str:
    """Say how this folder or branch differs from that of the last checkpoint, if it does.

    `by_the_step` allows that the step being recorded made a branch, and then says nothing of going back. A move
    to a branch that the `unit` in hand asks for is meant.
    """
    then, now = baseline.load(state.directory), tree.place(state.project)
    if not then or worker:  # workers are expected to be in different worktrees
        return ""
    if then.folder != now.folder:
        there, here = (f"{one.folder} (branch {one.branch})" if one.branch else one.folder for one in (then, now))
        message = f"The work was being done in {there}, but this is {here}."
        back = f"cd {shell_word(then.folder)}" if os.path.isdir(then.folder) else ""
    elif then.branch and then.branch != now.branch:
        message = f"The work was being done on branch {then.branch}, but this is {now.branch or 'a detached HEAD'}."
        if (
            by_the_step
            and now.branch
            and then.commit
            and tree.git(now.folder, "rev-list", "-1", f"HEAD..{then.commit}") == ""
        ):
            return f"The work is now on branch {now.branch}, which continues {then.branch}."
        if unit and now.branch and _names_branch(unit, now.branch):
            return f"The work is now on branch {now.branch}." if by_the_step else ""
        is_gone = tree.git(now.folder, "for-each-ref", "--count=1", f"refs/heads/{then.branch}") == ""
        back = "" if is_gone and then.commit else f"git switch {shell_word(then.branch)}"
    else:
        return ""
    return (
        f"{message} Unless the move was meant, go back with `{back}` before you change anything." if back else message
    )


def _names_branch(step: Unit, branch: str) -> bool:
    """Whether a step orders a move to this branch, and does not only mention it or forbid that."""
    verb = r"(?i:\b(?:create|make|start|check ?out|switch)\b(?:\s+(?:an?|the|to|new|branch|named|called|-[bc]))*)"
    order = rf"{verb}\s+[`'\"]?{re.escape(branch)}(?![\w/-])"
    sentences = re.split(r"\.\s|\n", f"{step.title}\n{step.text}")
    return any(re.search(order, one) and not re.search(r"(?i)\b(?:not|never)\b|n['’]t\b", one) for one in sentences)


def unrecorded(state: TaskState, worker: str, unit: Unit | None, ticked: list[Unit]) -> list[Finding]:
    """Find work with no checkpoint. `unit` is the next one, and `ticked` the open steps that the plan shows as done."""
    found = [_ticked(state, worker, ticked)] if ticked else []
    if not unit or state.current.kind != "step":
        return found
    files, unknown = _changes(state, unit)
    if unknown:
        message = f"It is unknown whether files have changed since the last checkpoint, because {unknown}"
        found.append(Finding("unrecorded-work", f"{message} Look at the files of step {unit.name} before you redo it."))
    if files:
        message = (
            f"Files have changed since the last checkpoint: {some(files)}. That may be work on step"
            f" {unit.name}, or other work. Look at them before you redo anything."
        )
        found.append(Finding("unrecorded-work", message, state.commands(worker)("done", unit.id)))
    return found


def changed_files(state: TaskState, unit: Unit) -> list[str]:
    """The changed files, unless all that happened is that scratch files were cleared away."""
    files = _changes(state, unit)[0]
    if not files or any(os.path.lexists(os.path.join(state.project, path)) for path in files):
        return files
    ever_committed = tree.git(state.project, "log", "-1", "--format=%H", "--no-show-signature", "--", *files[:100])
    return files if ever_committed else []


def _changes(state: TaskState, unit: Unit) -> tuple[list[str], str]:
    """The files that have changed since the last checkpoint, and why there may be others."""
    project, then = state.project, baseline.load(state.directory)
    if not then:  # in a fresh clone every file is new, and none of them is news
        return [], ""
    # Where git cannot see, all there is to go by is whether the step's own files were written since the checkpoint.
    own = _written_since(project, unit.writes, state.current.output_file.stamp.modified_ns)
    if then.dirty is None and not then.unseen:
        return own, ""
    now, unknown = tree.snapshot(project), ""
    if now.unseen:
        unknown = "`git status` fails here or takes too long."
    elif then.unseen:
        unknown = "`git status` failed at that time."
    if then.dirty is None or now.dirty is None:
        return own, unknown
    return without_plan(state, sorted({*tree.changed(then, now), *tree.ignored(project, own)})), unknown


def without_plan(state: TaskState, paths: list[str]) -> list[str]:
    return [path for path in paths if path != state.source.get("path")]


def _ticked(state: TaskState, worker: str, ticked: list[Unit]) -> Finding:
    run = _in_order(state, {unit.id for unit in ticked})
    if run:
        command = state.commands(worker)("done", run[0] if len(run) == 1 else f"{run[0]}..{run[-1]}")
    else:
        command = state.commands(worker)("done", ticked[0].id, '--early "<why it was done out of order>"')
    message = (
        f"The plan shows {some([unit.name for unit in ticked])} as done, but waypost has no checkpoint for that."
        " A tick is only a claim: look at the work before you redo or record it, and untick what is not done."
    )
    return Finding("unrecorded-work", message, command)


def _in_order(state: TaskState, ids: set[str]) -> list[str]:
    """The ids among these that one `done` can record from the cursor on."""
    log, run = state.current, []
    for step in log.from_cursor():
        if step.id in ids:
            run.append(step.id)
        elif log.status_of(step) not in FINISHED:
            break
    return run[:1] if state.needs_review else run


def _written_since(project: str, paths: tuple[str, ...], moment_ns: int) -> list[str]:
    files = (path for path in paths if os.path.isfile(os.path.join(project, path)))
    return [path for path in files if os.stat(os.path.join(project, path)).st_mtime_ns > moment_ns]
