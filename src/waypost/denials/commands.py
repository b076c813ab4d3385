"""Matches a `--deny` pattern with the programs that a command line runs."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from waypost.shell.programs import Run, runs

# A word after an option may be its value, but not after one of these.
_SWITCHES = frozenset("-q -s -v -y -g --quiet --silent --verbose --debug --yes --global --force".split())
_NEW_BRANCH = (("git checkout", "-b"), ("git switch", "-c"))  # the word after it is the branch switched to
_ANY_VERSION = ("python", "python3", "pip", "pip3")
_ANY_ORDER = ("make", "rm")  # each operand is a target of its own
_ONE_DASH_NAMES = ("find", "go", "java", "terraform", "tofu", "xcodebuild")
_SHORT_FORMS = {"--force": "-f", "--recursive": "-r"}
_SHORT_FORMS_OF = {
    "rm": {"-R": "-r", "-recurse": "-r", "-force": "-f", "-fo": "-f", "/s": "-r", "/q": "-f"},
    "git commit": {"--no-verify": "-n", "--all": "-a"},
    "git push": {"--dry-run": "-n", "--delete": "-d"},
    "git clean": {"--dry-run": "-n"},
    "make": {"--dry-run": "-n"},
}


def wanted(pattern: str) -> Run | None:
    """Read a pattern as the command that it is. None unless it is exactly one."""
    found, fault = runs(pattern)
    is_one = found and not fault and not any(run.command.then or run.command.subshells for run in found)
    return found[0] if is_one and found[0].program else None


def matching(pattern: str, line: list[Run]) -> Run | None:
    """Find the first run that a pattern matches. waypost's own commands never match, so a rule can be lifted."""
    if not (want := wanted(pattern)):
        return None
    others = (run for run in line if run.program not in ("", "waypost"))
    return next((run for run in others if any(_matches(want, one) for one in _spellings(run, want))), None)


def _spellings(run: Run, want: Run) -> Iterator[Run]:
    """The run, and other ways to write it. A pattern that is only a program's name means that very program."""
    yield run
    program, arguments = run.program, run.arguments
    if want.arguments in ([], ["*"]) or not arguments:
        return
    if want.program in _ANY_VERSION and program.partition("3")[0] == want.program.removesuffix("3"):
        yield run._replace(program=want.program)
    elif program in ("pnpm", "yarn", "bun") and arguments[0] != "rm":  # they run a package's program by its name
        yield run._replace(program=arguments[0], arguments=arguments[1:])
    elif program == "git" and arguments[0] == "push":  # `HEAD:main` is a push to main
        yield run._replace(arguments=[re.sub(r"^\+?(?:[^:@]*:)?(?:refs/heads/)?", "", word) for word in arguments])


def _matches(want: Run, run: Run) -> bool:
    if not _is_like(run.program, want.program):
        return False
    operands = [word for word, _ in _operands(want)]
    if want.arguments[-1:] == ["--"] and "--" not in run.arguments:
        return False
    if operands[-1:] == ["*"]:  # whatever follows a pattern's words is free in any case
        operands.pop()
    short = _SHORT_FORMS | _SHORT_FORMS_OF.get(_name(run), {})
    needed, given = _options(want, short), _options(run, short)
    harmless = {"--help", "-whatif", "--dry-run=client", "--dry-run=server", short.get("--dry-run", "--dry-run")}
    if (given - needed) & harmless or (run.program == "git" and "-h" in run.arguments):
        return False
    return all(any(_is_like(one, option) for one in given) for option in needed) and _has_operands(run, operands)


def _name(run: Run) -> str:
    return " ".join([run.program, *run.arguments[:1]]) if run.program == "git" else run.program


def _is_like(word: str, pattern: str) -> bool:
    return word == pattern or ("*" in pattern and fnmatchcase(word, pattern))


def _options(run: Run, short: dict[str, str]) -> set[str]:
    """The options in one spelling: `-rf` is `-r` and `-f`, and `--a=b` is also `--a`."""
    found = set()
    for word in run.arguments[: run.arguments.index("--") if "--" in run.arguments else None]:
        if word.lower() in short:
            found.add(short[word.lower()])
        elif word.startswith("--"):
            found |= {word} if word.startswith("--dry-run=") else {word, word.partition("=")[0]}
        elif word.startswith("-") and word[1:].isalpha() and len(word) <= 5 and run.program not in _ONE_DASH_NAMES:
            found |= {short.get(f"-{letter}", f"-{letter}") for letter in word[1:]}
        elif word.startswith("-"):
            found.add(word.lower() if re.match(r"-[A-Z][a-z]", word) else word)  # PowerShell's ignore case
    return found


def _operands(run: Run) -> list[tuple[str, bool]]:
    """Each word that is no option, and whether it may be the value of one."""
    found, name = [], _name(run)
    for before, word in zip(["", *run.arguments], run.arguments, strict=False):
        if not word.startswith("-"):
            is_switch = "=" in before or before in _SWITCHES or "--no-" in before or (name, before) in _NEW_BRANCH
            takes_value = before.startswith("-") and not is_switch
            found.append((word, takes_value or word.startswith("+")))  # as in `cargo +nightly`
    return found


def _has_operands(run: Run, wanted: list[str]) -> bool:
    """Whether the run's operands begin with these."""
    given = _operands(run)
    if run.program in _ANY_ORDER:
        return all(any(_is_like(_plain(word), _plain(one)) for word, _ in given) for one in wanted)
    matched = {0}  # how many of them each reading of the words so far has matched
    for word, may_be_value in given:
        if len(wanted) in matched:
            break
        further = {n + 1 for n in matched if _is_like(_plain(word), _plain(wanted[n]))}
        matched = further | matched if may_be_value else further
    return len(wanted) in matched


def _plain(word: str) -> str:
    return word.removeprefix("./").rstrip("/") or word
