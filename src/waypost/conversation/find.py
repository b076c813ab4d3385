"""Where hosts keep their conversations. Only the head of a file is read, and a store that cannot be read is empty."""

import json
import os
import sys
from collections.abc import Callable, Iterator
from glob import escape, glob

from waypost.conversation.events import Location
from waypost.conversation.readers.shapes import Json, between, first, obj, parsed

_HEAD = 1 << 20
_Wanted = Callable[[str], bool]


def conversations(folder: str) -> list[Location]:
    """The conversations that were started in this folder or below it, newest first, without subagents'."""
    roots = {_normal(os.path.abspath(folder)), _normal(os.path.realpath(folder))}

    def wanted(path: str) -> bool:
        forms = (_normal(path), _normal(os.path.realpath(path))) if os.path.isabs(path) and "\0" not in path else ()
        return any(form.startswith(root) for form in forms for root in roots)

    found = [
        *_claude(folder, wanted),
        *_codex(wanted),
        *_copilot(wanted),
        *_gemini(folder, wanted),
        *_opencode(lambda row: not row.get("parent_id") and wanted(first(row, "directory"))),
        *_vscode(wanted),
    ]
    return sorted(found, key=lambda location: (-location.modified, location.path))


def by_id(id: str, host: str = "") -> Location | None:
    """The conversation that a host knows by this id, in whichever folder."""
    if not id or not id.replace("-", "").replace("_", "").isalnum():
        return None
    for name in (host,) if host else ("claude", "codex", "copilot", "gemini", "opencode", "vscode"):
        if found := _with_id(id, name):
            return max(found, key=lambda location: location.modified)
    return None


def _with_id(id: str, host: str) -> list[Location]:
    if host == "opencode":
        return list(_opencode(lambda row: row["id"] == id))
    paths = {
        "claude": lambda: _files(_claude_home(), "*", f"{id}.jsonl"),
        "codex": lambda: _rollouts(f"*-{id}"),
        "copilot": lambda: _copilot_files(id),
        "gemini": lambda: [path for path in _chats("*", f"*{id[:8]}") if _field(path, "sessionId") == id],
        "vscode": lambda: [path for home in _editors() for path in _files(home, "*", "chatSessions", f"{id}.json*")],
    }.get(host, list)()
    return [location for path in paths for location in _located(path, id, host)]


def _normal(path: str) -> str:
    return os.path.join(os.path.normcase(os.path.normpath(path)), "")


def _home(variable: str, *default: str) -> str:
    return os.path.expanduser(os.environ.get(variable) or os.path.join("~", *default))


def _files(root: str, *pattern: str) -> list[str]:
    return glob(os.path.join(escape(root), *pattern))


def _stem(path: str) -> str:
    return os.path.splitext(os.path.basename(path))[0]


def _located(path: str, id: str, host: str) -> Iterator[Location]:
    try:
        yield Location(path, id, host, os.stat(path).st_mtime)
    except OSError:
        return


def _head(path: str, size: int = _HEAD) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read(size)
    except OSError:
        return b""


def _text(path: str, size: int = _HEAD) -> str:
    head = _head(path, size)
    return head.decode(json.detect_encoding(head), "replace")


def _records(path: str) -> Iterator[Json]:
    try:
        with open(path, "rb") as file:
            while file.tell() < 8 * _HEAD and (line := file.readline(_HEAD)):
                yield obj(parsed(line))
    except OSError:
        return


def _field(path: str, name: str) -> str:
    """A plain field near the top of a document that may be too long to parse."""
    return between(_text(path, 2000).partition(f'"{name}":')[2], '"', '"')


def _claude_home() -> str:
    return os.path.join(_home("CLAUDE_CONFIG_DIR", ".claude"), "projects")


def _slug(path: str) -> str:
    return "".join(character for character in path.lower() if character.isascii() and character.isalnum())[:100]


def _claude(folder: str, wanted: _Wanted) -> Iterator[Location]:
    # A project's name is its path with the punctuation lost, so it only narrows the search: a/b and a-b share one.
    slugs = (_slug(os.path.abspath(folder)), _slug(os.path.realpath(folder)))
    for project in _files(_claude_home(), "*"):
        for path in _files(project, "*.jsonl") if _slug(os.path.basename(project)).startswith(slugs) else ():
            record = next((record for record in _records(path) if "cwd" in record), {})
            if not record.get("isSidechain") and wanted(first(record, "cwd")):
                yield from _located(path, _stem(path), "claude")


def _rollouts(name: str) -> list[str]:
    home = _home("CODEX_HOME", ".codex")
    places = (("sessions", "*", "*", "*"), ("sessions",), ("archived_sessions",))
    return [path for place in places for path in _files(home, *place, f"rollout{name}.jsonl")]


def rollout(id: str, beside: str) -> str:
    """The path of a Codex rollout that another points to, in that one's folder or in the host's store."""
    if not id.replace("-", "").isalnum():
        return ""
    name = f"*[-_]{id}"  # a thread's later files have its id, then "_" and their own
    found = _files(beside, f"rollout{name}.jsonl") or _rollouts(name)
    return next((path for path in found if os.access(path, os.R_OK)), "")


def _codex(wanted: _Wanted) -> Iterator[Location]:
    from waypost.hosts.codex.transcript import is_subagent

    for path in _rollouts("*"):
        meta = obj(next(_records(path), {}).get("payload"))
        if not is_subagent(meta) and wanted(first(meta, "cwd")):
            yield from _located(path, first(meta, "id", "session_id"), "codex")


def _copilot_files(id: str) -> list[str]:
    home = os.path.join(_home("COPILOT_HOME", ".copilot"), "session-state")
    return _files(home, id, "events.jsonl") + _files(home, f"{id}.jsonl")


def _copilot(wanted: _Wanted) -> Iterator[Location]:
    for path in _copilot_files("*"):
        start, beside = obj(next(_records(path), {}).get("data")), os.path.dirname(path)
        folder = first(obj(start.get("context")), "cwd")
        folder = folder or between("\n" + _text(os.path.join(beside, "workspace.yaml")), "\ncwd:", "\n").strip("'\"")
        if wanted(folder):
            yield from _located(path, os.path.basename(beside) if _stem(path) == "events" else _stem(path), "copilot")


def _gemini_home() -> str:
    return os.path.join(_home("GEMINI_CLI_HOME"), ".gemini")


def _chats(project: str, name: str = "*") -> list[str]:
    return _files(_gemini_home(), "tmp", project, "chats", f"session-{name}.json*")


def _gemini(folder: str, wanted: _Wanted) -> Iterator[Location]:
    from hashlib import sha256

    # A chat names its folder only by a digest, so the folders to try come from the host's lists.
    listed = obj(obj(parsed(_head(os.path.join(_gemini_home(), "projects.json")))).get("projects"))
    marked = (_text(path).strip() for path in _files(_gemini_home(), "tmp", "*", ".project_root"))
    folders = filter(wanted, (os.path.abspath(folder), os.path.realpath(folder), *listed, *marked))
    digests = {sha256(path.encode(errors="replace")).hexdigest() for path in folders}
    for path in _chats("*"):
        if _field(path, "projectHash") in digests and _field(path, "kind") != "subagent":
            yield from _located(path, _field(path, "sessionId"), "gemini")


def _opencode(wanted: Callable[[Json], bool]) -> Iterator[Location]:
    for path in _files(_home("XDG_DATA_HOME", ".local", "share"), "opencode", "opencode*.db"):
        import sqlite3

        from waypost.hosts.opencode.database import sessions

        try:
            rows = sessions(path)
        except sqlite3.Error:
            continue
        for row in filter(wanted, rows):
            updated = row["time_updated"]
            yield Location(path, str(row["id"]), "opencode", updated / 1000 if isinstance(updated, int) else 0)


def _editors() -> list[str]:
    homes = {
        "win32": _home("APPDATA", "AppData", "Roaming"),
        "darwin": os.path.expanduser("~/Library/Application Support"),
    }
    home = homes.get(sys.platform) or _home("XDG_CONFIG_HOME", ".config")
    return [os.path.join(home, name, "User", "workspaceStorage") for name in ("Code", "Code - Insiders")]


def _vscode(wanted: _Wanted) -> Iterator[Location]:
    for workspace in (path for home in _editors() for path in _files(home, "*", "workspace.json")):
        from waypost.hosts.vscode.transcript import path_of

        if wanted(path_of(first(obj(parsed(_head(workspace))), "folder"))):
            for path in _files(os.path.dirname(workspace), "chatSessions", "*.json*"):
                # The editor saves a chat as soon as its panel opens.
                if b'"requestId"' in _head(path):
                    yield from _located(path, _stem(path), "vscode")
