"""What a shell command does, as far as can be told from its words."""

import re
from functools import lru_cache

_EDITS = ("sed -i", "perl -pi", "git apply", "cat >", "Set-Content")
_RUNNERS = frozenset("pytest py.test unittest tox nox jest vitest mocha rspec phpunit ctest prove bats cypress".split())
_BUILDERS = frozenset(
    "npm yarn pnpm bun deno node cargo go make mvn mvnw gradle gradlew dotnet swift mix just mise rake rails"
    " flutter playwright bazel sbt zig hatch manage.py".split()
)
_LAUNCHERS = frozenset("time timeout env sudo npx bunx uvx uv poetry pdm pipenv bundle run exec bash sh zsh py".split())


def edits(command: str) -> bool:
    return any(map(command.__contains__, _EDITS))


def takes_hold(command: str) -> bool:
    verbs = r"\bwaypost (?:--\S+ (?:\S+ )?)?(?:start|next|done|resume|rescue .*--save)\b"
    return "waypost " in command and bool(re.search(verbs, command))


@lru_cache(256)
def runs_tests(command: str) -> bool:
    return any(_is_test(part.split()[:12]) for part in re.split(r"[;&|(\n]", command[:600]))


def _is_test(words: list[str]) -> bool:
    for at, word in enumerate(words):
        program = word.strip("'\"").replace("\\", "/").rpartition("/")[2].removesuffix(".exe")
        script = program.removeprefix("run_").removeprefix("run-").startswith("test") and "." in program
        if program in _RUNNERS or script:
            return True
        if program in _BUILDERS:
            rest = [word.lstrip("-") for word in words[at + 1 : at + 6]]
            named = any(word.startswith(("test", "nextest")) or word in _RUNNERS for word in rest)
            return (named and not {"install", "add", "i"} & set(rest)) or [program, *rest[:1]] == ["make", "check"]
        if not (program in _LAUNCHERS or "=" in word or program.startswith(("-", "python")) or program[:1].isdigit()):
            return False
    return False
