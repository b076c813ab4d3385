"""Which programs a command line runs, through wrappers such as `sudo` and shells within shells."""

import os
import re
from collections.abc import Iterator
from itertools import pairwise, takewhile
from typing import NamedTuple

from waypost.shell.syntax import Command, split

_DEEPEST = 8
_KEYWORDS = frozenset("if then elif else while until do ! { } function coproc".split())
_SHELLS = frozenset("sh bash zsh dash ksh ash fish".split())
# For each wrapper: its options that take a value, and how many operands come before the command.
_WRAPPERS = {
    "sudo": ("-u -g -h -p -C -D -R -T -U --user --group --chdir", 0),
    "doas": ("-u", 0),
    "env": ("-u -C --unset --chdir", 0),
    "timeout": ("-k -s --kill-after --signal", 1),
    "gtimeout": ("-k -s --kill-after --signal", 1),
    "time": ("-f -o", 0),
    "nice": ("-n", 0),
    "ionice": ("-c -n", 0),
    "stdbuf": ("-i -o -e", 0),
    "flock": ("-w -E", 1),
    "xargs": ("-a -d -E -I -J -L -n -P -s", 0),
    "watch": ("-n --interval", 0),
    "exec": ("-a", 0),
    "wsl": ("-d -u --cd --distribution --user", 0),
    "npx": ("-p --package", 0),
    "uvx": ("-p --python --from --with", 0),
    "uv run": ("-p --python --with --extra --group --package --project --directory --env-file", 0),
    "conda run": ("-n -p --name --prefix", 0),
    "direnv exec": ("", 1),
    **dict.fromkeys("command builtin nohup setsid caffeinate busybox bunx winpty source .".split(), ("", 0)),
    **dict.fromkeys(("poetry run", "pdm run", "pipenv run", "pipx run", "bundle exec", "mise exec"), ("", 0)),
    **dict.fromkeys(("npm exec", "pnpm exec", "pnpm dlx", "yarn exec", "yarn dlx"), ("", 0)),
}
_GIT_VALUES = ("-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env")
_POWERSHELL_ALIASES = {
    **dict.fromkeys(("remove-item", "ri", "del", "erase", "rd", "rmdir"), "rm"),
    **dict.fromkeys(("move-item", "mi", "move", "rename-item", "ren"), "mv"),
    **dict.fromkeys(("copy-item", "copy"), "cp"),
    **dict.fromkeys(("set-location", "sl", "chdir"), "cd"),
    "push-location": "pushd",
    "pop-location": "popd",
}


class Run(NamedTuple):
    """One program's run. A wrapper and the program that it starts each have one."""

    program: str  # in lower case, with no folder or .exe; empty if the command only assigns or redirects
    arguments: list[str]  # for git, from the subcommand on
    folder: str  # where it runs, from where the line starts. It has a `$` if that cannot be told
    command: Command
    is_wrapper: bool = False
    shell_folder: str = ""  # where its redirections start, which `git -C` does not change


class Runs(NamedTuple):
    runs: list[Run]
    fault: str  # why the line, or a script within it, could not be read to its end


def runs(text: str, *, powershell: bool = False, most_words: int = 100_000) -> Runs:
    reader = _Reader(most_words)
    return Runs(list(reader.line(text, "", powershell, 0)), reader.fault)


def program_name(word: str) -> str:
    name = word.replace("\\", "/").rpartition("/")[2].lower()
    name = name.partition("@")[0] or name  # as in `npx tool@latest`
    return name[:-4] if name.endswith((".exe", ".cmd")) else name


class _Reader:
    def __init__(self, most_words: int) -> None:
        self.fault, self._most_words = "", most_words
        self._variables: dict[str, str] = {}

    def line(self, text: str, folder: str, powershell: bool, depth: int) -> Iterator[Run]:
        line = split(text, powershell=powershell, most_words=self._most_words)
        self.fault = self.fault or line.fault
        folders: dict[tuple[int, ...], str] = {(): folder}
        piped: list[str] = []
        pushed: list[str] = []
        for written in line.commands:
            command = written._replace(outputs=[*map(self._expanded, written.outputs)], inputs=written.inputs or piped)
            scope = () if powershell else command.subshells
            here = next(folders[scope[:n]] for n in range(len(scope), -1, -1) if scope[:n] in folders)
            for run in self._runs(self._words(command.words, powershell), command, here, powershell, depth):
                if run.command is command and run.program in ("cd", "pushd"):
                    target = next((word for word in run.arguments if word[:1] != "-"), "$OLDPWD")
                    folders[scope] = _joined(here, target)
                    pushed += [here] if run.program == "pushd" else []
                elif run.command is command and run.program == "popd":
                    folders[scope] = pushed.pop() if pushed else "$OLDPWD"
                yield run
            echoed = [" ".join(command.words[1:])] if command.words[:1] == ["echo"] else written.inputs
            piped = echoed if command.then == "|" else []

    def _words(self, words: list[str], powershell: bool) -> list[str]:
        """Take in the assignments at a command's head, and return the rest with known variables filled in."""
        if powershell and words and (joined := re.fullmatch(r"(?s)(\$[\w:]+)(\+?=)(.*)", words[0])):
            words = [*filter(None, joined.groups()), *words[1:]]
        if powershell and len(words) > 2 and words[0].startswith("$") and words[1] in ("=", "+="):
            self._variables[words[0][1:]] = self._expanded(words[2]) if len(words) == 3 else words[0]
            return words[2:] if len(words) > 3 else []
        for at, word in enumerate(words):
            name, equals, value = word.partition("=")
            if equals and name.rstrip("+").isidentifier():
                self._variables[name] = self._expanded(value)
            elif word not in _KEYWORDS and word != "export" and words[at - 1 : at] != ["function"]:
                return self._with_loop_variable([*map(self._expanded, words[at:])])
        return []

    def _with_loop_variable(self, words: list[str]) -> list[str]:
        """If the words open a loop, give its variable every value at once, as a list in braces. `read` ends that."""
        match words:
            case ["for", name, "in", *values] if values:
                self._variables[name] = values[0] if len(values) == 1 else f"{{{','.join(values)}}}"
            case ["read", *names]:
                for name in names:
                    self._variables.pop(name, None)
        return words

    def _expanded(self, word: str) -> str:
        if "$" not in word or not self._variables:
            return word
        # The bound keeps `a=$a$a`, said many times, from filling the memory.
        return re.sub(r"\$(?:(\w+)|\{(\w+)\})", lambda one: self._variables.get(one[1] or one[2], one[0])[:4096], word)

    def _runs(self, words: list[str], command: Command, folder: str, powershell: bool, depth: int) -> Iterator[Run]:
        program, arguments = program_name(words[0]) if words else "", words[1:]
        shell_folder = folder
        if powershell or "-" in program:
            program = _POWERSHELL_ALIASES.get(program, program)
        while program == "git" and arguments and arguments[0].startswith("-") and arguments[0] != "--help":
            folder = _joined(folder, arguments[1]) if arguments[0] == "-C" and arguments[1:] else folder
            arguments = arguments[2 if arguments[0] in _GIT_VALUES else 1 :]
        script, inner = _script(program, arguments, command), _started(program, arguments)
        is_wrapper = bool(script or inner) and program not in ("find", "git", "trap")
        yield Run(program, arguments, folder, command, is_wrapper, shell_folder)
        if depth >= _DEEPEST:
            self.fault = "it is nested too deeply"
        elif script:
            for run in self.line(script, folder, program not in (*_SHELLS, "eval", "git", "trap"), depth + 1):
                is_part = run.command.is_substituted or command.is_substituted or program in ("git", "trap")
                inside = run.command._replace(then=run.command.then or command.then, is_substituted=is_part)
                yield run._replace(command=inside)
        elif inner:
            yield from self._runs(self._words(inner, False), command, folder, powershell, depth + 1)


def _joined(folder: str, target: str) -> str:
    return target if target.startswith(("~", "$")) else os.path.join(folder, target)


def _script(program: str, arguments: list[str], command: Command) -> str:
    """The command line that a shell is given to run, if this is one."""
    if program in ("eval", "invoke-expression", "iex"):
        return " ".join(arguments)
    if program == "trap" and len(arguments) > 1 and not arguments[0].startswith("-"):
        return arguments[0]
    if program == "git" and arguments[:1] == ["rebase"]:
        words = [part for word in arguments for part in (word.split("=", 1) if word.startswith("--") else [word])]
        return "\n".join(word for before, word in pairwise(words) if before in ("-x", "--exec"))
    if program == "git" and arguments[:2] in (["submodule", "foreach"], ["bisect", "run"]):
        return " ".join(_after_options(arguments[2:], "")[1])
    if program in _SHELLS:
        options, rest = _after_options(arguments, "-o -O -eo -euo -euxo")
        if "-n" in options:
            return ""
        if any("c" in option and option[1] != "-" for option in options):
            return rest[0] if rest else ""
        return "\n".join(command.inputs) if not rest or "-s" in options else ""
    if program in ("pwsh", "powershell", "cmd"):
        marks = (at for at, word in enumerate(arguments, 1) if word.lower() in ("-c", "-command", "/c", "//c", "/k"))
        return " ".join(arguments[next(marks, 0 if arguments and arguments[0][:1] not in "-/" else len(arguments)) :])
    if program == "start-process":
        return " ".join(word.replace(",", " ") for word in arguments if not re.fullmatch(r"-[A-Z]\w{3,}", word))
    return ""


def _started(program: str, arguments: list[str]) -> list[str]:
    """The words of the command that a wrapper or an interpreter starts, if this is one."""
    if arguments and f"{program} {arguments[0]}" in _WRAPPERS:
        program, arguments = f"{program} {arguments[0]}", arguments[1:]
    if program in _WRAPPERS:
        valued, operands = _WRAPPERS[program]
        options, rest = _after_options(arguments, valued)
        return [] if program == "command" and {"-v", "-V"} & set(options) else rest[operands:]
    if program == "find":
        rest = next((arguments[at:] for at, word in enumerate(arguments, 1) if word in ("-exec", "-execdir")), [])
        return list(takewhile(lambda word: word not in (";", "\\;", "+"), rest))
    if program in ("pwsh", "powershell"):
        return next((arguments[at:] for at, word in enumerate(arguments, 1) if word.lower() == "-file"), [])
    if program in _SHELLS or program.rstrip("0123456789.") in ("python", "py"):
        options, rest = _after_options(arguments, "-o -W -X")
        return [] if {"-c", "-n", "-"} & set(options) else rest
    return []


def _after_options(arguments: list[str], valued: str) -> tuple[list[str], list[str]]:
    """Split arguments into the options at their head, without values, and the rest."""
    options, at = [], 0
    while at < len(arguments) and arguments[at].startswith("-"):
        options.append(arguments[at])
        at += 2 if arguments[at] in valued.split() else 1
        if options[-1] == "--":
            break
    return options, arguments[at:]
