"""The list of hosts, and the types that describe one. See docs/adding-a-host.md.

Every command reads the descriptions, so a host's `__init__.py` imports nothing else. Its modules load on demand.
"""

import os
from collections.abc import Callable
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import Any, Literal, NamedTuple

NAMES = (
    "claude",
    "codex",
    "copilot",
    "gemini",
    "opencode",
    "cursor",
    "vscode",
)
Module = Literal["hooks", "install", "transcript", "headless", "plugin"]
TEST_ID = "waypost-doctor"  # the conversation in a sample compaction


class Folder(NamedTuple):
    """A folder in the user's home, which an environment variable may move."""

    variable: str
    default: str  # relative to the user's home
    below: tuple[str, ...] = ()  # added to either

    def path(self, user_home: str = "~") -> str:
        base = os.environ.get(self.variable) or os.path.join(user_home, self.default)
        return os.path.join(os.path.expanduser(base), *self.below)


class Format(NamedTuple):
    """A transcript format: the `function` of `module` turns a Source into events. Give it one of the last four."""

    name: str
    module: str
    function: str = "events"
    position_noun: Literal["line", "message"] = "line"  # what an event's position counts
    marks_ends: bool = True  # every version of it says when a turn is over
    signature: bytes = b""  # the first bytes of a binary file
    is_record: Callable[[str, dict[str, Any]], bool] | None = None  # JSON Lines: given a record's "type" and the record
    is_document: Callable[[str, set[str]], bool] | None = None  # JSON: given its list's key and the first fields' names
    is_text: Callable[[str, list[Any]], bool] | None = None  # pasted text: given its head and its speakers' turns


class Host(NamedTuple):
    """All that shared code knows about a host. Its folder's `__init__.py` has one, named HOST."""

    title: str  # as people call it
    home: Folder  # where it keeps its conversations, and usually the user's settings
    modules: tuple[Module, ...]  # those that its folder has
    formats: tuple[Format, ...] = ()
    sample_compaction: tuple[tuple[str, dict[str, Any]], ...] = ()  # events and payloads; the last brings the brief
    store_variable: str = ""  # names a store of conversations, which may be outside `home`
    session_variable: str = ""  # gives its shell the conversation's id
    session_priority: int = 0  # where one host runs inside another, the highest is taken for the caller
    mcp_session_key: str = ""  # the key of an MCP request's `_meta` that gives the conversation's id
    marker_variable: str = ""  # tells its shell which host it is, though not which conversation
    project_variable: str = ""  # gives a hook the folder where the conversation began
    # The most that a hook's brief may take. No text has more characters than bytes, so a limit on either fits here.
    brief_bytes: int = 6000
    user_message_key: str = ""  # the key of a hook's answer whose text is shown to the user, and not to the model
    can_deny: bool = False  # it has a hook before a tool call, which checks the patterns of rules
    reports_forks: bool = False  # a hook tells when a conversation is a fork, so its hooks.py has `forked_from`
    drops_silently: bool = False  # no hook tells of dropped messages, so its hooks.py has `dropped_messages`
    fixed_instructions: bool = False  # it has no choice of instructions file, so others should share the one it gets
    login_shell: bool = False  # it runs commands in a login shell
    git_bash: bool = False  # on Windows it runs hooks in Git Bash, if there is one
    plugin_root: str = ""  # the plugin's folder, as the line of a plugin's hook names it
    plugin_on_path: bool = False  # its shell finds a plugin's programs; otherwise its hooks.py has `with_command`
    install_hint: str = ""  # what to do instead, for a host with no install.py


@cache
def get(name: str) -> Host:
    host: Host = import_module(f"waypost.hosts.{name}").HOST
    return host


def load(name: str, module: Module) -> ModuleType:
    return import_module(f"waypost.hosts.{name}.{module}")


def having(module: Module) -> tuple[str, ...]:
    """List the hosts that have this module."""
    return tuple(name for name in NAMES if module in get(name).modules)


def session_variables() -> list[str]:
    hosts = sorted(map(get, NAMES), key=lambda host: -host.session_priority)
    return [host.session_variable for host in hosts if host.session_variable]


def is_in_a_host() -> bool:
    """Whether this process is in an agent's shell, on a host that does not say which conversation is calling."""
    return any(os.environ.get(host.marker_variable) for host in map(get, NAMES) if host.marker_variable)


def project_variables() -> list[str]:
    return [host.project_variable for host in map(get, NAMES) if host.project_variable]


def mcp_session_keys() -> list[str]:
    return [host.mcp_session_key for host in map(get, NAMES) if host.mcp_session_key]
