"""Lists in local/ the patterns that apply to each conversation, so that a hook need not open a task for every call.

The lists are caches. A hook's shell starts waypost only if there is one, and a match is confirmed in the journal.
"""

import os
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any

from waypost.denials.patterns import FOLDER, Patterns
from waypost.errors import WaypostError
from waypost.externalize import holds
from waypost.externalize.conversation_journal import ConversationJournal, file_name
from waypost.externalize.state import TaskState
from waypost.externalize.task_dir import TaskDir
from waypost.externalize.workspace import Workspace
from waypost.shapes import array, objects, string
from waypost.system import disk, jsonl
from waypost.system.filelock import FileLock
from waypost.system.state_folder import state_folder

TASK_FILE = "patterns.json"
_FOLLOWERS = "followers"  # a file for each conversation that has held the task or made one of its rules


def list_task(state: TaskState, *, only_if_more: bool = False) -> None:
    """List a task's patterns by rule and, if they have changed, those of its conversations."""
    directory, patterns = state.directory, {} if state.is_shelved else state.patterns
    with suppress(OSError, WaypostError):  # the rule is recorded all the same, and the next call tries again
        rules = _rules(directory.name, patterns)
        listed = _listed(directory.local(TASK_FILE))
        if any(rule not in listed for rule in rules) if only_if_more else listed != rules:
            _save(directory.local(TASK_FILE), directory.workspace, rules)
            for name in os.listdir(directory.local(_FOLLOWERS)):
                follower = _read(directory.local(f"{_FOLLOWERS}/{name}"))
                list_conversation(directory.workspace, string(follower.get("conversation")))


def follow(directory: TaskDir, conversation: str, made: Collection[str] = ()) -> bool:
    """Note that a conversation holds a task, or has made these rules of it. Returns whether that is new."""
    path = directory.local(f"{_FOLLOWERS}/{file_name(conversation)}")
    before = _read(path)
    now = {"conversation": conversation, "made": sorted({*map(str, array(before.get("made"))), *made})}
    if now != before:
        directory.require_safe()
        os.makedirs(os.path.dirname(path), exist_ok=True)
        disk.overwrite(path, jsonl.encode(now)[:-1])
    return now != before


def follow_rules(workspace: Workspace, conversation: str, ids: Collection[str]) -> None:
    """Make these rules apply to a conversation, whichever task has them and whether or not it holds that."""
    for directory in (TaskDir(workspace, name) for name in workspace.names() if conversation):
        if made := {str(rule.get("id")) for rule in _listed(directory.local(TASK_FILE))}.intersection(ids):
            follow(directory, conversation, made)
    list_conversation(workspace, conversation)


def made_by(workspace: Workspace, conversation: str) -> list[str]:
    return [id for name in workspace.names() for id in _made(TaskDir(workspace, name), conversation)]


def list_conversation(workspace: Workspace, conversation: str) -> None:
    path = workspace.local(FOLDER, file_name(conversation))
    if not conversation or not (_applying(workspace, conversation) or os.path.exists(path)):
        return
    workspace.make_local()
    with FileLock(workspace.local("patterns.lock"), timeout=5):  # parallel tool calls may each make a rule
        rules = _applying(workspace, conversation)
        _save(path, workspace, rules)
        # For when the conversation leaves the project. A sandboxed shell cannot write this, and then a hook does.
        with suppress(OSError, WaypostError):
            point(conversation, path)


def point(conversation: str, path: str) -> None:
    """Name a conversation's list in the state folder, beside any others that are still there."""
    pointer = state_folder(FOLDER, file_name(conversation))
    known = [*map(string, array(_read(pointer).get("lists"))), path]
    if lists := sorted(set(filter(os.path.exists, known))):
        os.makedirs(os.path.dirname(pointer), exist_ok=True)
        disk.replace(pointer, [jsonl.encode({"lists": lists})], durable=False)
    elif os.path.exists(pointer):
        os.remove(pointer)


def _applying(workspace: Workspace, conversation: str) -> list[dict[str, Any]]:
    rules = _rules("", ConversationJournal(workspace, conversation).state().patterns)
    held = holds.held(workspace, conversation)
    for directory in (TaskDir(workspace, name) for name in workspace.names()):
        if listed := _listed(directory.local(TASK_FILE)):
            made = _made(directory, conversation)
            rules += [rule for rule in listed if directory.name == held or rule.get("id") in made]
    return rules


def _made(directory: TaskDir, conversation: str) -> list[str]:
    return [*map(str, array(_read(directory.local(f"{_FOLLOWERS}/{file_name(conversation)}")).get("made")))]


def _rules(task: str, patterns: Mapping[str, Patterns]) -> list[dict[str, Any]]:
    return [{"task": task, "id": id, **one.stored()} for id, one in patterns.items()]


def _listed(path: str) -> list[dict[str, Any]]:
    return objects(_read(path).get("rules"))


def _save(path: str, workspace: Workspace, rules: list[dict[str, Any]]) -> None:
    if rules:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        disk.replace(path, [jsonl.encode({"project": workspace.project, "rules": rules})], durable=False)
    else:
        with suppress(FileNotFoundError):
            os.remove(path)


def _read(path: str) -> dict[str, Any]:
    return jsonl.decode(disk.read_or_empty(path)) or {}
