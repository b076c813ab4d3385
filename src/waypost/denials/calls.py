"""Checks one tool call against patterns."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from waypost.denials import commands, paths
from waypost.denials.patterns import Patterns
from waypost.shell.programs import runs
from waypost.system import checkout


class Match(NamedTuple):
    pattern: str
    path: str = ""  # the protected file, where the pattern is a glob


class Call:
    """What a tool call would do: run a command line, or edit files. With a `fault`, it matches nothing."""

    def __init__(self, folder: str, command: str, edited: tuple[str, ...], *, powershell: bool) -> None:
        found, self.fault = runs(command, powershell=powershell) if command else ([], "")
        self.command, self._folder, self._runs = command, folder, [] if self.fault else found
        self.paths, self.powershell = edited, powershell
        self._edited = [paths.Change(os.path.join(folder, os.path.expanduser(path))) for path in edited]

    def match(self, patterns: Patterns, project: str) -> Match | None:
        for pattern in patterns.deny:
            if commands.matching(pattern, self._runs):
                return Match(pattern)
        for change in (*self._edited, *paths.changes(self._runs, self._folder)) if patterns.protect else ():
            for root in _roots(project, change.path):
                for glob in patterns.protect:
                    if path := paths.matching(glob, root, change):
                        return Match(glob, path)
        return None


def _roots(project: str, path: str) -> Iterator[str]:
    """The project, and its counterpart if the path is in another worktree of the same repository."""
    yield project
    own, other = checkout.top(project), checkout.top(os.path.realpath(path))
    if own and other and own != other and (checkout.main(own) or own) == (checkout.main(other) or other):
        yield os.path.join(other, os.path.relpath(project, own))
