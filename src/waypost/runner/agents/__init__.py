"""How to call each host without a person present, and what its output means.

No preset grants a permission or trusts a folder. Those flags are the user's to add.
"""

from collections.abc import Sequence
from typing import Protocol

from waypost.hosts.claude import headless as claude
from waypost.hosts.codex import headless as codex
from waypost.hosts.copilot import headless as copilot
from waypost.hosts.gemini import headless as gemini
from waypost.hosts.opencode import headless as opencode
from waypost.runner.agents import plain
from waypost.runner.job import ProcessResult, Result


class _Agent(Protocol):
    def command(self, extra: Sequence[str]) -> tuple[str, ...]: ...

    def read(self, ran: ProcessResult) -> Result: ...


_HOSTS: dict[str, _Agent] = {
    "claude": claude,
    "codex": codex,
    "copilot": copilot,
    "gemini": gemini,
    "opencode": opencode,
}
_AGENTS: dict[str, _Agent] = {"": plain, **_HOSTS}
NAMES = tuple(_HOSTS)


def command(name: str, extra: Sequence[str]) -> tuple[str, ...]:
    """The command that takes a prompt on stdin. `extra` is the user's flags, or with no name their whole command."""
    return _AGENTS[name].command(extra)


def read(name: str, ran: ProcessResult) -> Result:
    result = _AGENTS[name].read(ran)
    if ran.code is None:
        return result._replace(failure="The process ran out of time and was ended.", outage=False, fatal=False)
    return result._replace(garbled=ran.garbled and "\ufffd" in result.text)
