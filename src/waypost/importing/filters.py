"""Chooses among a phase's records: `where`, `exclude` and `gitignore`."""

import json
import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from typing import Any

from waypost.errors import InputError
from waypost.importing.records.read import folded
from waypost.model import Phase, Unit
from waypost.system import tree
from waypost.text import field_names, one_line

MISSING: Any = object()


class Field:
    """A dotted name, such as output.severity. It notes whether any value had it, so that a typo is found out."""

    def __init__(self, name: str) -> None:
        self.name, self._found, self._instead = name, False, ""

    def of(self, value: Any) -> Any:
        """The field's value, or MISSING."""
        rest = self.name
        while rest and (value := parsed_if_json(value)) is not None:
            fields = value if isinstance(value, dict) else {}
            keys = {folded(key): key for key in fields}
            # The whole name first, because a table's column may have a dot in it.
            name = rest if folded(rest) in keys else rest.partition(".")[0]
            if folded(name) not in keys:
                has = f"the fields {field_names(fields)}" if fields else "no fields"
                self._instead = self._instead or f"Where {one_line(name)!r} should be, the first has {has}."
                return MISSING
            value, rest = fields[name if name in fields else keys[folded(name)]], rest[len(name) + 1 :]
        self._found = True
        return value

    def require_found(self, key: str, among: str) -> None:
        if self._instead and not self._found:
            raise InputError(
                f"{key} names the field {one_line(self.name)!r}, which no {among} has. {self._instead}"
                f" Correct {key} in the pipeline's file."
            )


def parsed_if_json(value: Any) -> Any:
    """Read text as JSON, if it is that: a table has only text, and so has the output of a phase with no schema."""
    try:
        return json.loads(value) if isinstance(value, str) else value
    except (ValueError, RecursionError):
        return value


def matching(units: Iterable[Unit], where: str | dict[str, Any]) -> Iterator[Unit]:
    """The units that have all of a table's values or, for the name of a field, those in which it is not empty."""
    wanted = {where: None} if isinstance(where, str) else dict(_flattened(where))
    fields = list(map(Field, wanted))
    for unit in units:
        fits = [_fits(field.of(unit.data), wanted[field.name]) for field in fields]
        if all(fits):
            yield unit
    for field in fields:
        field.require_found("where", "record")


def _flattened(table: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, list[Any]]]:
    """TOML reads `a.b = 1` as a table in a table. Give each dotted name with the values that it may have."""
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value if isinstance(value, list) else [value]


def _fits(value: Any, wanted: list[Any] | None) -> bool:
    text = folded(value) if isinstance(value, str) else None
    read = value if text is None else parsed_if_json(text)
    if wanted is None:
        return value is not MISSING and bool(read)
    return any(
        folded(one) == text if isinstance(one, str) else one == read and isinstance(one, bool) == isinstance(read, bool)
        for one in wanted
    )


def paths_kept(project: str, phase: Phase, paths: Sequence[str]) -> list[str]:
    """The paths that neither `exclude` nor, with `gitignore`, git leaves out."""
    if phase.exclude:
        from pathspec import GitIgnoreSpec

        try:
            spec = GitIgnoreSpec.from_lines(one[1:] if one.startswith("./") else one for one in phase.exclude)
        except ValueError as error:
            raise InputError(f"exclude cannot be read: {error}. Write it as lines of a .gitignore.") from None
        paths = [path for path in paths if not spec.match_file(path)]
    if phase.gitignore:
        if (ignored := tree.all_ignored(project)) is None:
            raise InputError(f"git cannot say what it ignores in {project}. Run `git init`, or take gitignore out.")
        paths = [path for path in paths if ignored.isdisjoint(_with_folders(project, path))]
    return list(paths)


def _with_folders(project: str, path: str) -> Iterator[str]:
    """A path and the folders above it: git names a link or an inner repository, and not the files in it."""
    inside = os.path.normpath(os.path.join(project, path)).removeprefix(os.path.join(project, ""))
    return accumulate(inside.split(os.sep), lambda folder, name: f"{folder}/{name}")
