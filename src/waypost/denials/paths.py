"""Matches a `--protect` glob with the files that a tool call changes."""

import os
import re
import sys
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from itertools import chain, islice, pairwise, product, takewhile
from typing import NamedTuple

from waypost.shell.patches import patched
from waypost.shell.programs import Run

_MOST_FILES = 5000  # that are looked at in a folder, or for a wildcard
_CMDLETS = ("set-content", "add-content", "clear-content", "out-file", "new-item", "tee-object")
_PATH_PARAMETERS = ("-path", "-literalpath", "-filepath")
_VALUED = "-value -encoding -itemtype -inputobject -erroraction -filter -include -exclude -width".split()


class Change(NamedTuple):
    path: str
    removes: bool = False  # it takes away the path itself: a link and not its target, a folder and all that is in it


def changes(line: list[Run], folder: str) -> Iterator[Change]:
    """What a command line that starts in `folder` plainly changes. A path that cannot be told is left out."""
    for run in line:
        here, of_shell = (_located(one, folder, folder) or "$" for one in (run.folder, run.shell_folder))
        outputs = (Change(one) for word in run.command.outputs for one in _without_braces(word))
        yield from _each_path(islice(outputs, _MOST_FILES), of_shell)
        words = islice((one for word in run.arguments for one in _without_braces(word)), _MOST_FILES)
        given = _arguments(run._replace(arguments=list(words)), here)
        if run.command.words[:1] == ["find"] and ("-delete" in run.arguments or any(p == "{}" for p, _ in given)):
            # Which files it finds cannot be told, so only a search that starts in a protected folder counts.
            given += map(Change, takewhile(lambda word: word[:1] not in "-(!", run.command.words[1:]))
        yield from _each_path(given, here)


def _each_path(given: Iterable[Change], folder: str) -> Iterator[Change]:
    for change in given:
        if change.path != "{}" and (path := _located(change.path, folder, folder)):
            # A folder that a wildcard matches is not written to, as a file would be.
            found = [one for one in _expanded(path) if change.removes or not os.path.isdir(one)]
            yield from (change._replace(path=one) for one in found or [path])


def _without_braces(word: str) -> Iterator[str]:
    """The words that `a/{b,c}` stands for."""
    parts = re.split(r"(?<!\$)\{([^{},]*+,[^{}]*+)\}", word) if "{" in word and " " not in word else [word]
    return map("".join, product(*(part.split(",") if at % 2 else [part] for at, part in enumerate(parts))))


def _located(path: str, folder: str, current: str) -> str | None:
    for name, value in (("$HOME", "~"), ("${HOME}", "~"), ("$PWD", current), ("${PWD}", current)):
        if path == name or path.startswith(name + "/"):
            path = value + path[len(name) :]
    if sys.platform == "win32" and path[:1] == path[2:3] == "/":  # Git Bash writes C:\ as /c/
        path = f"{path[1]}:{path[2:]}"
    joined = os.path.join(folder, os.path.expanduser(path.replace("\\", "/")))
    return None if path.startswith("$") or joined.startswith("$") else joined


def _expanded(path: str) -> list[str]:
    if "*" not in path and "?" not in path:
        return [path]
    from glob import iglob

    return list(islice(iglob(path), _MOST_FILES)) or [path]


def _arguments(run: Run, folder: str) -> list[Change]:
    program, words = run.program, run.arguments
    if program == "git" and words[:1] in (["rm"], ["mv"]) and not {"--cached", "-n", "--dry-run"} & set(words):
        program, words = words[0], words[1:]
    if program in ("apply_patch", "applypatch"):
        return [Change(path) for text in (*words, *run.command.inputs) for path in patched(text)]
    if program in ("sed", "gsed", "perl"):
        return [*map(Change, _edited_in_place(words))]
    operands = _operands(words)
    if program in ("rm", "rmdir", "unlink"):
        return [Change(word, removes=True) for word in operands]
    if program in ("tee", "touch", "truncate"):
        return [*map(Change, operands)]
    if program in _CMDLETS:
        return [*map(Change, _values(words, _PATH_PARAMETERS) or operands[:1])]
    if program in ("mv", "cp") and len(operands) > 1:
        target = (_values(words, ("-t", "-destination")) or operands)[-1]
        sources = [word for word in operands if word != target]
        is_folder = os.path.isdir(_located(target, folder, folder) or "")
        each = (one for word in sources for one in _expanded(_located(word, folder, folder) or word))
        made = [os.path.join(target, os.path.basename(one.rstrip("/"))) for one in each] if is_folder else [target]
        return [*map(Change, made), *(Change(word, removes=True) for word in sources if program == "mv")]
    return []


def _operands(words: list[str]) -> list[str]:
    pairs = zip(["", *words], words, strict=False)
    return [word for before, word in pairs if word and word[0] != "-" and before.lower() not in _VALUED]


def _values(words: list[str], options: tuple[str, ...]) -> list[str]:
    return [word for before, word in pairwise(words) if before.lower() in options]


def _edited_in_place(words: list[str]) -> list[str]:
    options = [word for word in words if word.startswith("-")]
    if not any(word.startswith("--in-place") or word[1:].lstrip("0Ernpsuzlw").startswith("i") for word in options):
        return []
    scripts = _values(words, ("-e", "-f", "-pe", "-ne", "--expression"))
    files = [word for word in _operands(words) if word not in scripts]
    return files if scripts else files[1:]


def matching(glob: str, root: str, change: Change) -> str | None:
    """Find the protected path that a change touches, after resolving `..` and links. The glob starts at `root`."""
    parent, name = os.path.split(change.path)
    itself = os.path.normpath(os.path.join(os.path.realpath(parent), name))
    paths = [itself] if change.removes else [itself, os.path.realpath(change.path)]
    fixed, rest = _split(glob, root)
    # The protected folder may itself be a link.
    for base in dict.fromkeys([fixed, os.path.realpath(fixed)]):
        for path in paths:
            if _covers(base, rest, path):
                return path
        if change.removes and not os.path.islink(itself):
            top = base if _covers(itself, [], base) else itself if _covers(base, [], itself) else None
            if top and (found := _first_below(top, base, rest)):
                return found
    return None


def first_match(glob: str, root: str) -> str | None:
    """Find a path that exists and that the glob protects. If there are too many to look at, it is the folder."""
    fixed, rest = _split(glob, root)
    return _first_below(fixed, fixed, rest, when_unsure=fixed)


def _first_below(top: str, base: str, rest: list[str], when_unsure: str | None = None) -> str | None:
    below = (os.path.join(folder, name) for folder, folders, files in os.walk(top) for name in folders + files)
    for number, path in enumerate(chain([top] if os.path.lexists(top) else [], below)):
        if _covers(base, rest, path):
            return path
        if number == _MOST_FILES:
            return when_unsure
    return None


def _split(glob: str, root: str) -> tuple[str, list[str]]:
    """Split a glob into the path before its first wildcard and the parts from there on.

    As in .gitignore, one with no slash but at its end is looked for at any depth.
    """
    glob = os.path.expanduser(glob).replace("\\", "/")
    parts = glob.rstrip("/").split("/")
    if len(parts) == 1 and parts[0] not in ("", ".", ".."):
        parts.insert(0, "**")
    at = next((at for at, part in enumerate(parts) if "*" in part or "?" in part), len(parts))
    return os.path.normpath(os.path.join(os.path.realpath(root), "/".join([*parts[:at], ""]) if at else "")), parts[at:]


def _covers(base: str, rest: list[str], path: str) -> bool:
    """Whether the path, or a folder above it, is `base` followed by what the parts in `rest` match."""
    above, parts = _parts(base), _parts(path)
    if parts[: len(above)] != above:
        return False
    reached = {len(above)}
    for part in rest:
        if part == "**":
            reached = set(range(min(reached), len(parts) + 1))
        else:
            like = _parts(part.replace("[", "[[]"))[0] if part else "*"  # brackets are common in the names of routes
            reached = {at + 1 for at in reached if at < len(parts) and fnmatchcase(parts[at], like)}
        if not reached:
            return False
    return True


def _parts(path: str) -> list[str]:
    return [part for part in (path if sys.platform == "linux" else path.lower()).split(os.sep) if part]
