"""What install writes for Codex, and why it might skip the hooks."""

import json
import re
import sys
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path
from typing import Any

from waypost.hosts.codex import HOST
from waypost.hosts.codex.hooks import HOOKS
from waypost.hosts.codex.plugin import HOOKS_FILE
from waypost.install import shell
from waypost.install.edits import SIGNATURE, OwnFile, Table, toml
from waypost.install.files import Unusable
from waypost.install.jsonc import Keys
from waypost.install.settings import Hooks
from waypost.install.setup import PLUGIN_ID, ROUTINE, SECONDS, Problem, Scope, Setup, unless_strict_json, user_folder
from waypost.shapes import at, obj
from waypost.system import checkout

_APPROVE = "Start `codex`, trust the project, and approve waypost's hooks when it says that hooks need review."
_PATTERNS = [
    ["waypost", [name for name in ROUTINE if " " not in name]],
    *(["waypost", *name.split()] for name in ROUTINE if " " in name),
]
_RULES = f"# {SIGNATURE}; `waypost uninstall` removes it.\n" + "".join(
    f'prefix_rule(pattern = {json.dumps(pattern)}, decision = "allow")\n' for pattern in _PATTERNS
)


def setup(scope: Scope) -> Setup:
    folder = scope.folder(".codex", user_folder(HOST.home))
    override, agents = (scope.folder("", folder) / name for name in ("AGENTS.override.md", "AGENTS.md"))
    return Setup(
        folder,
        _hooks(scope),
        scope.shared_skills,
        [override, agents] if scope.files.has(override) else [agents, override],
        OwnFile(folder / "rules" / "waypost.rules", _RULES),
        Table(folder / "config.toml", ("mcp_servers", "waypost"), 'command = "waypost"\nargs = ["mcp"]'),
        _APPROVE,
        "Codex runs allowed commands outside its sandbox, and with them the verify commands that you trusted.",
    )


def diagnose(scope: Scope) -> Iterator[Problem]:
    yield from unless_strict_json(_hooks(scope).path, scope)
    try:
        config = toml(scope.files.read(user_folder(HOST.home) / "config.toml") or "")
    except Unusable as error:
        yield Problem("unreadable", f"{scope.show(user_folder(HOST.home) / 'config.toml')}: {error}.", "Repair it.")
        return
    if any(_table(config, "features").get(name) is False for name in ("hooks", "codex_hooks")):
        yield Problem("disabled", "config.toml turns hooks off.", "Remove that line from its `[features]`.")
    if not scope.user and not _is_trusted(config, scope.project):
        yield Problem("untrusted", "This project is not trusted, so Codex loads none of its hooks.", _APPROVE)
    yield from _unapproved(config, scope)


def _is_trusted(config: dict[str, Any], project: Path) -> bool:
    """Look for trust in the folder or its repository. It does not pass down from any other parent."""
    top = checkout.top(str(project))
    places = [str(project), top, top and checkout.main(top)]
    levels = [_table(config, "projects", place).get("trust_level") for place in places if place]
    return next(filter(None, levels), None) == "trusted"


def _unapproved(config: dict[str, Any], scope: Scope) -> Iterator[Problem]:
    hooks, waiting, off = _hooks(scope), [], []
    places: list[Keys] = [("hooks", event, 0, "hooks", 0) for event in hooks.handlers]
    names = [f"{PLUGIN_ID}:{HOOKS_FILE}"]
    if not scope.plugin:
        places, names = (
            hooks.positions(scope.files.read(hooks.path) or ""),
            [str(hooks.path), str(hooks.path.resolve())],
        )
    for keys in places:
        state, event = _state(config, names, keys), str(keys[1])
        if state.get("enabled") is False:
            off.append(event)
        elif event in hooks.handlers and state.get("trusted_hash") != fingerprint(event, hooks.handlers[event]):
            waiting.append(event)
    if off:
        yield Problem("disabled", f"These hooks are turned off: {', '.join(off)}.", "Turn them on in Codex's `/hooks`.")
    if waiting:
        message = f"These hooks are not approved as they stand, so Codex skips them: {', '.join(waiting)}."
        yield Problem("untrusted", message, _APPROVE)


def _state(config: dict[str, Any], names: list[str], keys: Keys) -> dict[str, Any]:
    """What Codex has recorded of one hook, which it knows by its file's name and its place there."""
    _, event, group, _, handler = keys
    place = f"{_snake(str(event))}:{group}:{handler}"
    return next(filter(None, (_table(config, "hooks", "state", f"{name}:{place}") for name in names)), {})


def fingerprint(event: str, handler: dict[str, Any]) -> str:
    """Compute a hook's trust hash as Codex does. It is only ever compared, never written."""
    command = handler["commandWindows" if sys.platform == "win32" else "command"]
    normal = {"type": "command", "command": command, "timeout": handler["timeout"], "async": False}
    text = json.dumps({"event_name": _snake(event), "hooks": [normal]}, sort_keys=True, separators=(",", ":"))
    return f"sha256:{sha256(text.encode()).hexdigest()}"


def _snake(event: str) -> str:
    return re.sub("(?<=.)(?=[A-Z])", "_", event).lower()


def _table(table: Any, *keys: str) -> dict[str, Any]:
    return obj(at(table, *keys))


def _hooks(scope: Scope) -> Hooks:
    handlers = {
        spec.event: {
            "type": "command",
            "command": shell.posix("codex", spec, user=scope.user, plugin=scope.plugin),
            "commandWindows": shell.powershell("codex", spec, user=scope.user, plugin=scope.plugin),
            "timeout": SECONDS,
        }
        for spec in HOOKS
    }
    return Hooks(scope.folder(".codex", user_folder(HOST.home)) / "hooks.json", handlers, only=("hooks", "description"))
