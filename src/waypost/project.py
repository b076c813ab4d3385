"""Which task a call is about."""

import os

from waypost.errors import InputError, WaypostError
from waypost.externalize import bindings
from waypost.externalize.store import Store
from waypost.externalize.task_dir import TaskDir
from waypost.externalize.workspace import Workspace
from waypost.text import some


def choose(home: Workspace, name: str | None, conversation: str = "") -> TaskDir:
    """The named task, else the one that the conversation holds, else the only open one."""
    home.require_safe()
    names = home.names()
    if name := name or os.environ.get("WAYPOST_TASK"):
        if name in names:
            return TaskDir(home, name)
        there = f"Choose from: {some(names, 20)}." if names else "Start it with `waypost start PLAN`."
        gone = " Its files may be on another branch or in a stash." * os.path.isdir(home.task(name))
        raise InputError(f"There is no task {name!r} in {home.path}.{gone} {there}")
    if not names:
        raise InputError(
            f"There is no task here (looked for {home.path}). If you were working on one, go to its folder and"
            " branch. To begin one, run `waypost start PLAN`. For a lost conversation that had no task, run"
            " `waypost rescue`."
        )
    if (held := bindings.held(home, conversation)) and (len(names) == 1 or _state(home, held) != "shelved"):
        return TaskDir(home, held)
    if len(names) == 1:
        return TaskDir(home, names[0])
    states = {name: _state(home, name) for name in names}
    for wanted in (("open", "damaged"), ("open", "damaged", "complete")):
        if len(fitting := [name for name in names if states[name] in wanted]) == 1:
            return TaskDir(home, fitting[0])
    listed = some([f"{name} ({state})" for name, state in states.items()], 20)
    raise InputError(f"There are several tasks: {listed}. Add --task NAME; `waypost status --all` shows their goals.")


def _state(home: Workspace, name: str) -> str:
    try:
        with Store(TaskDir(home, name)).open(write=False) as books:
            return "shelved" if books.memory.shelved else "complete" if books.complete else "open"
    except WaypostError:
        return "damaged"
