"""What a tool call does, told from its name and arguments. Hosts borrow each other's names, so they share one table."""

from collections.abc import Iterator
from typing import Literal

from waypost.conversation.events import Action, Event, Todo
from waypost.shapes import Json, array, first, obj, objects, parsed, string
from waypost.shell.patches import patched

_NAMES: dict[Action, str] = {
    "shell": """bash powershell shell shell_command local_shell container.exec exec_command run_shell_command
        run_in_terminal run_terminal_cmd""",
    "edit": """edit multiedit write update notebookedit apply_patch patch write_file replace create str_replace insert
        str_replace_editor create_file edit_file replace_string_in_file multi_replace_string_in_file
        insert_edit_into_file edit_notebook_file strreplace search_replace applypatch editnotebook""",
    "agent": "task agent spawn_agent invoke_agent delegate_to_agent codebase_investigator runsubagent",
    "skill": "skill activate_skill use_skill",
}
_ACTIONS = {name: action for action, names in _NAMES.items() for name in names.split()}
_PATHS = ("file_path", "filePath", "path", "notebook_path", "absolute_path", "dir_path")
_TARGET_CHARS = 200
_TARGETS = ("pattern", "query", "url", *_PATHS, "title", "description", "subject", "command", "question", "intent")
TODO_TOOLS = frozenset("TodoWrite todowrite todo_write update_plan write_todos manage_todo_list update_todo".split())
_STATUSES: dict[str, Literal["active", "done", "skipped"]] = {
    "in_progress": "active",
    "in-progress": "active",
    "completed": "done",
    "done": "done",
    "cancelled": "skipped",
    "canceled": "skipped",
    "skipped": "skipped",
}


def arguments(value: object) -> Json:
    """Normalize a call's arguments, which come as an object, as JSON in a string or as a bare patch."""
    if isinstance(value, str):
        return obj(parsed(value)) or {"input": value}
    return obj(value)


def effect(name: str, given: Json) -> tuple[Action, str, tuple[str, ...]]:
    """What kind of call it is, the command line that it runs, and the files that it edits."""
    action = _ACTIONS.get(name.lower(), "other")
    if action == "shell":
        return action, command(given.get("command") or given.get("cmd")), ()
    if action == "edit":
        return ("other", "", ()) if given.get("command") == "view" else (action, "", _edited(given))
    return action, "", ()


def call(position: int, at: str, id: str, name: str, given: Json) -> Event:
    action, text, paths = effect(name, given)
    if action == "shell":
        if text.startswith(("apply_patch", "applypatch")) and (paths := patched(text)):
            action, text = "edit", ", ".join(paths)
    elif action == "edit":
        text = ", ".join(paths)
    elif action == "agent":
        text = _shortened(first(given, "description", "task_name", "prompt", "message", "objective"))
    elif action == "skill":
        text = _shortened(first(given, "skill", "name", "skill_name", "command"))
    else:
        text = _shortened(first(given, *_TARGETS))
    return Event("call", position, text, at, id, name, action, paths)


def call_with_todos(position: int, at: str, id: str, name: str, given: Json) -> Iterator[Event]:
    yield call(position, at, id, name, given)
    if name in TODO_TOOLS:
        yield from todos(position, at, given)


def _shortened(text: str) -> str:
    """Mask and then cut, because the first half of a secret no longer has a secret's shape."""
    from waypost.masking import masked  # the hook before a tool call has no use for it

    return text if len(text) <= _TARGET_CHARS else masked(text[: 10 * _TARGET_CHARS])[:_TARGET_CHARS]


def command(value: object) -> str:
    """A command as one would type it, without the shell that a host wraps around it."""
    if isinstance(value, str):
        return value
    words = [string(word) for word in array(value)]
    if len(words) >= 3 and words[-2].lower() in ("-c", "-lc", "-command", "/c") and "sh" in words[0] + words[1]:
        return words[-1]
    return " ".join(words)


def _edited(given: Json) -> tuple[str, ...]:
    if path := first(given, *_PATHS):
        return (path,)
    several = filter(None, (first(edit, *_PATHS) for edit in objects(given.get("replacements"))))
    return tuple(dict.fromkeys(several)) or patched(first(given, "input", "patch", "patchText", "command"))


def todo(item: Json) -> Todo:
    text = first(item, "content", "step", "subject", "title", "description")
    return Todo(text, _STATUSES.get(string(item.get("status")), "open"))


def todos(position: int, at: str, given: Json) -> Iterator[Event]:
    """The list that a to-do tool was given, unless the call only read it."""
    listed = given.get("todos", given.get("plan", given.get("todoList")))
    if isinstance(listed, str):
        listed = parsed(listed) or _checklist(listed) or None
    if isinstance(listed, list) and given.get("operation") != "read":
        yield Event("todos", position, at=at, items=tuple(item for item in map(todo, objects(listed)) if item.text))


def _checklist(markdown: str) -> list[Json]:
    marks = {"[ ]": "", "[x]": "done", "[X]": "done", "[~]": "in_progress", "[>]": "in_progress", "[-]": "skipped"}
    lines = (line.lstrip(" \t-*+0123456789.)") for line in markdown.split("\n"))
    return [{"content": line[3:].strip(), "status": marks[line[:3]]} for line in lines if line[:3] in marks]


def exchange(position: int, at: str, question: str, answer: str) -> Iterator[Event]:
    """An answer to the agent's question tool. The question goes first, or the answer would mean nothing."""
    if answer.strip():
        if question:
            yield Event("reply", position, question, at)
        yield Event("prompt", position, answer.strip(), at)


def refused(position: int, at: str, id: str, said: str = "") -> Iterator[Event]:
    """The result of a call that the user would not let run, and then what they said."""
    yield Event("result", position, said.strip(), at, id, ok=False, refused=True)
    yield from exchange(position, at, "", said)


def quoted_answers(text: str) -> list[tuple[str, str]]:
    """The pairs in `User has answered your questions: "Which?"="This". You can now continue...`."""
    if not text.startswith("User has answered your question"):
        return []
    body = text.partition('"')[2].rpartition('". You can now')[0]
    pairs = (pair.partition('"="') for pair in body.split('", "'))
    return [(question, answer) for question, _, answer in pairs]
