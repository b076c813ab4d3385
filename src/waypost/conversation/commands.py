"""What a shell command does, as far as can be told from its words."""

import re
from functools import lru_cache
from typing import Literal, NamedTuple

from waypost.shell.programs import runs

Purpose = Literal["look", "setup", "git", "test", "build", "other"]

_MOST_WORDS = 120
_EDITS = ("sed -i", "perl -pi", "git apply", "cat >", "Set-Content")
_RUNNERS = frozenset("pytest py.test unittest tox nox jest vitest mocha rspec phpunit ctest prove bats cypress".split())
_BUILDERS = frozenset(
    "npm yarn pnpm bun deno node cargo go make mvn mvnw gradle gradlew dotnet swift mix just mise rake rails"
    " flutter playwright bazel sbt zig hatch manage.py turbo nx task xcodebuild composer".split()
)
_CHECKERS = frozenset("tsc mypy pyright ruff flake8 pylint eslint biome golangci-lint rubocop cmake ninja".split())
_BUILDS = ("build", "lint", "check", "typecheck", "type-check", "vet", "clippy", "compile", "verify", "validate")
_LOOKS = frozenset(
    "ls cat head tail grep egrep rg ag find fd wc which where command type test [ [[ echo printf pwd cd pushd popd"
    " stat file diff cmp sed awk jq yq sort uniq cut tr nl tree du df ps pgrep lsof ss netstat sleep wait true false"
    " date whoami uname printenv export set source . for done fi xargs tee basename dirname realpath readlink less"
    " nc ping dig column xxd"
    " od strings exit read dir findstr get-content get-childitem select-string select-object test-path"
    " env measure-object set-location write-host write-output".split()
)
_READING_VERBS = frozenset(
    "status log diff show list ls view get blame grep rev-parse rev-list ls-files ls-tree ls-remote cat-file describe"
    " merge-base reflog shortlog for-each-ref show-ref check-ignore help doc version info logs ps search checks".split()
)
_HEREDOC = r"""(?s)<<-? ?(['"]?)(\w+)\1([^\n]*+)\n.*?(?:\n[ \t]*+\2(?!\w)|$)"""


class Part(NamedTuple):
    """One program's run within a command line."""

    words: tuple[str, ...]  # from the program's name on, without quotes or redirections
    purpose: Purpose
    decides: bool  # if it fails, so does the whole line

    @property
    def name(self) -> str:
        """The program and its subcommands, which stay the same when it is tried again with other options."""
        return " ".join([self.words[0], *(w for w in self.words[1:3] if re.fullmatch(r"[a-z][\w:-]*", w))])


def edits(command: str) -> bool:
    return any(map(command.__contains__, _EDITS))


def may_change(command: str) -> bool:
    """Whether it does more than look."""
    return bool(parts(command)) or any(sign in command.replace("2>", "") for sign in (">", " -i", "tee "))


def takes_hold(command: str) -> bool:
    verbs = r"\bwaypost (?:--\S+ (?:\S+ )?)?(?:start|next|done|add|resume|rescue .*--save)\b"
    return "waypost " in command and bool(re.search(verbs, command))


def records_statement(command: str) -> bool:
    return "waypost " in command and bool(re.search(r"\bwaypost (?:--\S+ (?:\S+ )?)?(?:rule|decide|note)\b", command))


def outline(command: str) -> str:
    """The command without the text of its here-documents, which on one line would read as more commands."""
    return re.sub(_HEREDOC, r"<<\2 […]\3", command)


@lru_cache(1024)
def parts(command: str) -> tuple[Part, ...]:
    """Split a command line into the programs that it runs, less those that only look. Quoted text is never one."""
    found: list[Part] = []
    line, fault = runs(command.strip().rstrip(";"), most_words=_MOST_WORDS)
    for run in line:
        if run.is_wrapper or run.command.is_substituted:
            continue
        program = "python" if run.program.startswith("python") else run.program
        arguments = [] if program == "python" else run.arguments[:40]  # its script is in them, or on its input
        # The line break before a closing here-document separates nothing.
        then = "" if run is line[-1] and run.command.then == "\n" else run.command.then
        if not (program[:1] in "$}" or program.isdigit()) and (purpose := _purpose(program, arguments)) != "look":
            found.append(Part((program, *arguments), purpose, then in ("&&", "")))
        if then not in ("&&", "|", ""):
            found = [one._replace(decides=False) for one in found]
    # What was not read may hide a failure.
    return tuple(one._replace(decides=False) if fault else one for one in found)


def _purpose(program: str, rest: list[str]) -> Purpose:
    verbs = [word.lstrip("-") for word in rest[:5]]
    only_tells = {"--help", "--version", "--dry-run"} & set(rest) or rest[-1:] == ["-h"]  # before a value, -h is a host
    if program in _LOOKS or program == "waypost" or only_tells:
        return "look"
    if program == "git":
        return "look" if not rest or rest[0] in _READING_VERBS or rest[1:2] in (["list"], ["show"]) else "git"
    if program in _RUNNERS or (program.removeprefix("run_").removeprefix("run-").startswith("test") and "." in program):
        return "test"
    if {"install", "add", "i"} & set(verbs[:2]) or program in ("mkdir", "rm", "mv", "cp", "touch", "chmod", "ln"):
        return "setup"
    if program in _BUILDERS:
        if any(verb.startswith(("test", "nextest")) or verb in _RUNNERS for verb in verbs):
            return "test"
        if program == "make" and verbs[:1] in ([], ["check"]):
            return "test" if verbs else "build"
        if any(verb.startswith(_BUILDS) or verb in _CHECKERS for verb in verbs):
            return "build"
    if program in _CHECKERS:
        return "build"
    return "look" if _READING_VERBS.intersection(rest[:2]) else "other"
