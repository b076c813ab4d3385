"""Compares a tool call with the lists of patterns in local/. It runs before every call, so it opens no task."""

import os
import sys
from typing import Any, NamedTuple

from waypost.conversation.readers import tools
from waypost.denials.calls import Call
from waypost.denials.patterns import FOLDER, VARIABLE, Patterns
from waypost.hooks.events import HookEvent
from waypost.hosts import registry
from waypost.shapes import array, first, obj, objects, parsed, string
from waypost.system import checkout
from waypost.system.state_folder import state_folder


class Suspect(NamedTuple):
    """A rule that the call seems to break. Only the journal can say that it is still in force."""

    project: str
    task: str  # empty for a rule that was made with none
    conversation: str
    id: str
    call: Call


def suspects(host: str, event: HookEvent) -> list[Suspect]:
    if not (call := _call(host, event)):
        return []
    lists = [(who, path) for who in dict.fromkeys([event.conversation, event.who]) for path in _lists(host, event, who)]
    found, has_rules = [], False
    for who, path in (*lists, ("", os.environ.get(VARIABLE, ""))):
        listed = _read(path)
        for rule in objects(listed.get("rules")):
            has_rules, project = True, first(listed, "project")
            if call.match(Patterns.of(rule), project):
                found.append(Suspect(project, first(rule, "task"), who, first(rule, "id"), call))
    if has_rules and call.fault:
        from waypost.hooks import failures

        failures.log_unchecked(host, call.command, call.fault)
    return found


def command_for_plugin(host: str, event: HookEvent) -> str:
    """Return the shell call with the plugin's launcher for `waypost`, or "" if the shell needs no such help."""
    call = None if registry.get(host).plugin_on_path else _call(host, event)
    if not call or "waypost" not in call.command or call.command != tools.arguments(event.tool[1]).get("command"):
        return ""
    from waypost.shell.launcher import with_launcher
    from waypost.system.plugin_paths import LAUNCHER, ROOT

    # The hook's line appends ~/.local/bin to PATH, and the agent's shell may lack that.
    folders = os.get_exec_path()[: None if sys.platform == "win32" else -1]
    if any(os.path.isfile(os.path.join(one, name)) for one in folders for name in ("waypost", "waypost.exe")):
        return ""
    changed = with_launcher(call.command, os.path.join(ROOT, LAUNCHER), powershell=call.powershell)
    return "" if changed == call.command else changed


def _call(host: str, event: HookEvent) -> Call | None:
    name, given = event.tool[0], tools.arguments(event.tool[1])
    action, command, paths = tools.effect(name, given)
    if action not in ("shell", "edit"):
        return None
    folder = os.path.join(event.folder, first(given, "workdir", "dir_path", "working_directory", "cwd"))
    powershell = name.lower() == "powershell" or (sys.platform == "win32" and not registry.get(host).git_bash)
    return Call(folder, command if action == "shell" else "", paths, powershell=powershell)


def _lists(host: str, event: HookEvent, who: str) -> list[str]:
    """Find a conversation's lists where the hook's shell looks: through the state folder, and from here upward."""
    if not who or os.path.basename(who) != who:
        return []
    pointer = state_folder(FOLDER, who)
    named = [*map(string, array(_read(pointer).get("lists")))]
    folders = (place for start in (event.folder, os.getcwd()) for place in checkout.upward(os.path.realpath(start)))
    nearby = [os.path.join(place, ".waypost", "local", FOLDER, who) for place in folders]
    found = sorted(set(filter(os.path.isfile, named + nearby)))
    if found != named or (not found and os.path.exists(pointer)):
        from waypost.hooks.holds import settle_patterns

        settle_patterns(host, event, who, found)
        found = sorted({*found, *map(string, array(_read(pointer).get("lists")))})
    return found


def _read(path: str) -> dict[str, Any]:
    try:
        with open(path, "rb") as file:
            return obj(parsed(file.read()))
    except OSError:
        return {}
