"""Reads a pipeline file: phases that read files and write files, in TOML."""

import io
import json
import os
import re
import shlex
import tomllib
from collections.abc import Collection, Iterator, Mapping
from difflib import get_close_matches
from typing import Any, NamedTuple, get_args

from waypost import placeholders
from waypost.denials.patterns import Patterns
from waypost.errors import InputError
from waypost.model import MAX_JOBS, Phase, TaskSpec
from waypost.system.encoding import open_text

MAX_FILE_BYTES = 1 << 20
MAX_PHASES = 100
MAX_BATCH = 1000

_TOP = {"goal": str, "rules": list, "criteria": list, "phase": list}
_PHASE: dict[str, Any] = {
    "name": str,
    "prompt": str,
    "each": str,
    "id_field": str,
    "encoding": str,
    "schema": str | dict,
    "batch": int,
    "writes": str | list,
    "verify": str | list,
    "where": dict | str,
    "exclude": str | list,
    "gitignore": bool,
    "agent": str,
    "args": list,
    "command": str | list,
    "review": str | list | bool,
    "review_args": list,
    "jobs": int,
    "timeout": int | float,
    "isolate": bool,
}
_KINDS: dict[Any, str] = {
    list: "a list",
    int: "a whole number",
    int | float: "a number of seconds",
    bool: "true or false",
    dict | str: 'a table, such as { field = "value" }',
}
_INTERPRETER = r"(?:ba|da|z|k|a|fi|c|tc)?sh|(?:python|pypy|perl|ruby|php|lua)[\d.]*|py|node|bun|deno|rscript"
_TAKES_CODE = r"-[a-z]*[ce]|-[pr]|-?-?(?:eval|print|command)"
_ALL_CODE = ("cmd", "powershell", "ssh", "su")  # these join their arguments into one command line


class Pipeline(NamedTuple):
    """A pipeline file, as waypost understood it."""

    spec: TaskSpec
    phases: list[Phase]
    files: list[str]  # the prompts and schemas that were read


def is_pipeline(name: str, data: bytes) -> bool:
    return name.lower().endswith(".toml") or (b"[[phase]]" in data and b"```" not in data)


def read_pipeline(data: bytes, *, name: str, folder: str, encoding: str | None = None) -> Pipeline:
    """Read and validate a pipeline. Its prompts and schemas are found from `folder`."""
    try:
        table = tomllib.loads(_decoded(data, name, encoding))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{name} is not valid TOML: {error}. Fix it there.") from None
    _require_known(table, _TOP, name)
    specs = table.get("phase", [])
    if not 0 < len(specs) <= MAX_PHASES or not all(isinstance(spec, dict) for spec in specs):
        raise InputError(f"{name} needs from 1 to {MAX_PHASES} phases. Begin each with a line [[phase]].")
    reader = _Phases(name, folder)
    phases = [reader.phase(spec, number) for number, spec in enumerate(specs, 1)]
    _require_order(phases, name)
    table["rules"] = [_rule(one, f"{name}: rules") for one in table.get("rules", [])]
    criteria, rules = (_texts(table.get(key, []), f"{name}: {key}") for key in ("criteria", "rules"))
    return Pipeline(TaskSpec(table.get("goal", "").strip(), criteria, rules), phases, reader.files)


class _Phases:
    """Builds phases from their TOML tables, and notes the files that they name."""

    def __init__(self, name: str, folder: str) -> None:
        self._name, self._folder = name, folder
        self.files: list[str] = []

    def phase(self, spec: dict[str, Any], number: int) -> Phase:
        where = f"{self._name}, phase {spec.get('name', number)}"
        _require_known(spec, _PHASE, where)
        settings = _run_settings(spec, where)
        if command := settings.get("command"):
            spec = {"prompt": f"Run `{command if isinstance(command, str) else shlex.join(command)}`."} | spec
        for key in ("name", "prompt"):
            if not spec.get(key, "").strip():
                raise InputError(f'{where} has no {key}. Add one: {key} = "..."')
        if "each" in spec and not spec["each"].strip():
            raise InputError(f"{where} has an empty each. Name a file, a glob or an earlier phase, or take it out.")
        for key in ("batch", "id_field", "encoding", "where", "exclude", "gitignore"):
            if key in spec and not spec.get("each"):
                raise InputError(f"{where} has {key} but no each, so it is one unit. Add each, or take {key} out.")
        if not 0 < spec.get("batch", 1) <= MAX_BATCH:
            raise InputError(f"{where} has batch = {spec['batch']}. Give a number from 1 to {MAX_BATCH}.")
        prompt, verify = spec["prompt"].strip(), spec.get("verify", "")
        argv = () if isinstance(verify, str) else _texts(verify, f"{where}: verify", strip=False)
        _require_no_code_from_records(argv or ("sh", "-c", verify or ""), where)
        return Phase(
            spec["name"],
            "record" if spec.get("each") else "step",
            self._file(prompt[1:], where) if prompt.startswith("@") and "\n" not in prompt else prompt,
            **{key: spec[key] for key in ("each", "id_field", "encoding", "batch", "gitignore") if key in spec},
            schema=self._schema(spec["schema"], where) if "schema" in spec else None,
            writes=_texts(spec.get("writes", []), f"{where}: writes"),
            verify=shlex.join(argv) if argv else (verify or "").strip(),
            argv=argv,
            where=_filter(spec["where"], where) if spec.get("where") else None,
            exclude=_texts(spec.get("exclude", []), f"{where}: exclude"),
            **settings,
        )

    def _file(self, name: str, where: str) -> str:
        path = os.path.join(self._folder, name)
        try:
            with open(path, "rb") as file:
                text = _decoded(file.read(MAX_FILE_BYTES + 1), path, None).strip()
        except (OSError, ValueError) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            raise InputError(
                f"{where}: cannot read {path}: {cause}. Give its path from the pipeline's folder."
            ) from None
        if not text:
            raise InputError(f"{where}: {path} is empty. Fill it in.")
        self.files.append(path)
        return text

    def _schema(self, given: str | dict[str, Any], where: str) -> Any:
        from waypost.importing.plans.schema import require_valid

        try:
            schema = json.loads(self._file(given, where) if isinstance(given, str) else json.dumps(given))
        except (ValueError, TypeError, RecursionError) as error:
            raise InputError(f"{where}: the schema is not JSON: {error}. Fix it there.") from None
        require_valid(schema, where)
        return schema


def fanned_out(each: str, phases: Collection[str]) -> tuple[str, str] | None:
    """The phase and the field, if any, that "PHASE[]" or "PHASE.FIELD[]" names. A phase's name may have dots too."""
    path = each.removesuffix("[]")
    names = [name for name in phases if path != each and f"{path}.".startswith(f"{name}.")]
    return (name := max(names, key=len), path[len(name) + 1 :]) if names else None


def _filter(table: dict[str, Any] | str, where: str) -> Any:
    if isinstance(table, str) and set("=<>!") & set(table):
        raise InputError(f'{where}: where takes no expression. Name a field, or give a table: {{ field = "value" }}.')
    try:
        return json.loads(json.dumps(table, allow_nan=False))
    except (TypeError, ValueError):
        raise InputError(f"{where}: where has a value that JSON lacks, such as a date. Put it in quotes.") from None


def _run_settings(spec: dict[str, Any], where: str) -> dict[str, Any]:
    """Read the keys that say how `run` does a phase."""
    from waypost.hosts import registry

    hosts = registry.having("headless")
    settings: dict[str, Any] = {key: spec[key] for key in ("agent", "jobs", "timeout", "isolate") if key in spec}
    settings |= {
        key: _texts(spec[key], f"{where}: {key}", strip=False) for key in ("args", "review_args") if key in spec
    }
    if spec.get("review") is True:
        raise InputError(f"{where} has review = true. Name the reviewer: a command, or one of {', '.join(hosts)}.")
    for key in ("command", "review"):
        if key in spec:
            settings[key] = "" if spec[key] is False else _command(spec[key], f"{where}: {key}")
    if spec.get("agent", hosts[0]) not in hosts:
        raise InputError(f"{where} has agent = {spec['agent']!r}. Give one of {', '.join(hosts)}, or use command.")
    if "command" in spec and (other := next((key for key in ("agent", "args") if key in spec), None)):
        raise InputError(f"{where} has both command and {other}, but a command is run as it stands. Take one out.")
    if "review_args" in spec and settings.get("review", hosts[0]) not in hosts:
        raise InputError(f"{where} has review_args, but its review names no host. Take them out.")
    if not 0 < spec.get("jobs", 1) <= MAX_JOBS:
        raise InputError(f"{where} has jobs = {spec['jobs']}. Give a number from 1 to {MAX_JOBS}.")
    if not 0 < spec.get("timeout", 1) < 1e9:
        raise InputError(f"{where} has timeout = {spec['timeout']}. Give a positive number of seconds.")
    return settings


def _command(given: str | list[Any], where: str) -> str | tuple[str, ...]:
    words = (given,) if isinstance(given, str) else _texts(given, where, strip=False)
    if not words or not words[0].strip():
        raise InputError(f"{where} is empty. Fill it in, or take it out.")
    for word in given.split() if isinstance(given, str) else words:
        if re.fullmatch(placeholders.PATTERN, word):  # inside a word, braces may be a script's own
            raise InputError(f"{where} has {word}, which is not filled in there. Read $WAYPOST_UNIT or standard input.")
    return given.strip() if isinstance(given, str) else words


def _decoded(data: bytes, name: str, encoding: str | None) -> str:
    if len(data) > MAX_FILE_BYTES:
        raise InputError(f"{name} is over the limit of {MAX_FILE_BYTES:,} bytes. Shorten it.")
    with open_text(io.BytesIO(data), name, encoding, newline=None, has_option=False) as file:
        return file.read()


def _require_known(table: dict[str, Any], known: Mapping[str, Any], where: str) -> None:
    for key, value in table.items():
        if key not in known:
            if key in _TOP and known is _PHASE:
                raise InputError(
                    f"{where} has {key!r}, which belongs to the whole task. Move it above the first [[phase]]."
                )
            guess = "".join(f" Did you mean {near!r}?" for near in get_close_matches(key.lower(), known, 1))
            raise InputError(f"{where} has an unknown key {key!r}.{guess} Use only: {', '.join(known)}.")
        if type(value) not in (get_args(known[key]) or (known[key],)):
            wanted = "a list of [[phase]] tables" if key == "phase" else _KINDS.get(known[key], "text in quotes")
            raise InputError(f"{where}: {key} is {type(value).__name__}. Make it {wanted}.")


def _rule(given: Any, where: str) -> Any:
    """Turn a table of `text`, `deny` and `protect` into the rule as a plan would state it."""
    if not isinstance(given, dict):
        return given
    fits = all(key in ("text", *Patterns._fields) and isinstance(value, str | list) for key, value in given.items())
    if not (fits and isinstance(given.get("text"), str)):
        raise InputError(f'{where} has a table that is no rule. Write {{ text = "", deny = [], protect = [] }}.')
    patterns = Patterns(*(_texts(given.get(key, []), f"{where}: {key}") for key in Patterns._fields))
    if any("`" in text or "\n" in text for texts in patterns for text in texts):
        raise InputError(f"{where} has a pattern with a backtick or a line break. Take it out.")
    return f"{given['text'].strip()} ({patterns})" if any(patterns) else given["text"]


def _texts(value: str | list[Any], where: str, *, strip: bool = True) -> tuple[str, ...]:
    items = [value] if isinstance(value, str) else value
    if not all(isinstance(item, str) and (item.strip() or not strip) for item in items):
        raise InputError(f"{where} has an item that is empty or not text. Put each in quotes.")
    return tuple(item.strip() if strip else item for item in items)


def _require_order(phases: list[Phase], name: str) -> None:
    for at, phase in enumerate(phases):
        if phase.name.casefold() in (earlier.name.casefold() for earlier in phases[:at]):
            raise InputError(f"{name} has two phases named {phase.name}. Rename one.")
        if phase.each.endswith("[]") and not fanned_out(phase.each, [earlier.name for earlier in phases[:at]]):
            raise InputError(
                f"{name}, phase {phase.name}: each = {phase.each!r} names no earlier phase. Correct it, or reorder."
            )
        has_files = set("*?[") & set(phase.each.removesuffix("[]"))
        if (phase.exclude or phase.gitignore) and not has_files:
            raise InputError(
                f"{name}, phase {phase.name}: exclude and gitignore are for a glob, and each is none. Use where."
            )
        if phase.each in (later.name for later in phases[at:]):
            raise InputError(
                f"{name}, phase {phase.name}: each names {phase.each}, which is not an earlier phase. Reorder them."
            )


def _require_no_code_from_records(argv: tuple[str, ...], where: str) -> None:
    if any(re.search(placeholders.PATTERN, word) for word in _code(argv)):
        raise InputError(
            f"{where}: verify would run a record's text as code. Write verify as a list, with the placeholder as an"
            " argument of its own, or read $WAYPOST_UNIT or the file $WAYPOST_DATA."
        )


def _code(argv: tuple[str, ...]) -> Iterator[str]:
    """The words that are run: the program, and what a well-known interpreter is given as its script."""
    yield argv[0]
    for at, word in enumerate(argv):
        program, rest = re.split(r"[/\\]", word.lower())[-1].removesuffix(".exe"), argv[at + 1 :]
        if program in _ALL_CODE or (program == "pwsh" and "-file" not in map(str.lower, rest)):
            yield from rest
        elif re.fullmatch(_INTERPRETER, program):
            yield from _script(rest)


def _script(arguments: tuple[str, ...]) -> Iterator[str]:
    """An interpreter's options, and its first other argument if one of them, such as -c, makes that code."""
    awaited = False
    for before, word in zip(("", *arguments), arguments, strict=False):
        if word.startswith("-"):
            awaited |= bool(re.fullmatch(_TAKES_CODE, word.lower()))
            yield word
        elif not re.fullmatch(r"-[a-z]*o|-[WX]", before):  # as in `-o pipefail`
            if awaited:
                yield word
            return
