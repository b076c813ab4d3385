"""Which task a call is about."""

import os

from waypost.errors import InputError, WaypostError
from waypost.externalize import holds
from waypost.externalize.store import Store
from waypost.externalize.task_dir import TaskDir
from waypost.externalize.workspace import Workspace
from waypost.text import some


def select(workspace: Workspace, name: str | None, conversation: str = "") -> TaskDir:
    """Find the named task, else the one that the conversation holds, else the only open one."""
    workspace.require_safe()
    names = workspace.names()
    if name := name or os.environ.get("WAYPOST_TASK"):
        if name in names:
            return TaskDir(workspace, name)
        there = f"Choose from: {some(names, 20)}." if names else "Start it with `waypost start PLAN`."
        gone = " Its files may be on another branch or in a stash." if os.path.isdir(workspace.task(name)) else ""
        raise InputError(f"There is no task {name!r} in {workspace.path}.{gone} {there}")
    if not names:
        raise InputError(
            f"There is no task here (looked for {workspace.path}). If you were working on one, go to its folder and"
            " branch. To begin one, run `waypost start PLAN`. For a lost conversation that had no task, run"
            " `waypost rescue`."
        )
    if (held := holds.held(workspace, conversation)) and (len(names) == 1 or state_of(workspace, held) != "shelved"):
        return TaskDir(workspace, held)
    if len(names) == 1:
        return TaskDir(workspace, names[0])
    states = {name: state_of(workspace, name) for name in names}
    for wanted in (("open", "damaged"), ("open", "damaged", "complete")):
        if len(fitting := [name for name in names if states[name] in wanted]) == 1:
            return TaskDir(workspace, fitting[0])
    listed = some([f"{name} ({state})" for name, state in states.items()], 20)
    raise InputError(f"There are several tasks: {listed}. Add --task NAME; `waypost status --all` shows their goals.")


def state_of(workspace: Workspace, name: str) -> str:
    try:
        shelved, complete = Store(TaskDir(workspace, name)).run(
            lambda state: (state.is_shelved, state.complete), write=False
        )
    except WaypostError:
        return "damaged"
    return "shelved" if shelved else "complete" if complete else "open"
