"""Warns of a pattern that would match nothing or everything."""

import os
import re
import shutil
from collections.abc import Iterator

from waypost.denials import commands, paths
from waypost.denials.patterns import Patterns

_BUILT_IN = frozenset("cd pushd eval source . exec command time rm mv cp".split())


def warnings(patterns: Patterns, project: str) -> Iterator[str]:
    for pattern in patterns.deny:
        if fault := _of_command(pattern, project):
            yield f"The pattern `{pattern}` {fault}."
    for glob in patterns.protect:
        if fault := _of_glob(glob, project):
            yield f"The glob `{glob}` {fault}."


def _of_command(pattern: str, project: str) -> str:
    want = commands.wanted(pattern)
    if not want or re.search(r"^\^|\.[*+]|\\[sbw]|:\*$|\$$", pattern):
        return "would match nothing: give one command as it is typed, such as `git push`, with `*` for any text"
    if want.program == "waypost":
        return "would match nothing: waypost's own commands are never denied"
    if any(word.endswith(",") for word in (want.program, *want.arguments)):
        return "would match nothing: it is read as one command, so give each its own --deny"
    if want.arguments == ["*"]:
        want = want._replace(arguments=[])
    if not want.arguments and not want.program.strip("*"):
        return "would match every command"
    if not want.arguments and want.program == "git":
        return "would match every git command, even `git status`"
    name = pattern.split()[0]
    is_known = want.program in _BUILT_IN or "*" in name or os.path.exists(os.path.join(project, name))
    if not (is_known or shutil.which(want.program) or shutil.which(name)):
        return f"may match nothing: its first word is taken for a program, and `{want.program}` is not on PATH"
    return ""


def _of_glob(glob: str, project: str) -> str:
    if all(paths.matching(glob, project, paths.Change(os.path.join(project, name))) for name in ("a", "b.c/d.e")):
        return "would match every file in the project"
    if not paths.first_match(glob, project):
        return "matches nothing that exists now: it starts at the project's root, and its wildcards are *, ** and ?"
    return ""
