"""What the user asked of a run, and what that comes to for each phase."""

import shlex
from collections.abc import Iterable
from typing import NamedTuple

from waypost.errors import InputError
from waypost.model import MAX_JOBS, Phase
from waypost.runner import agents
from waypost.system import trust

BLOCKED_IN_A_ROW = 5
MAX_WAIT_SECONDS = 6 * 3600.0  # longer than the five-hour window of a subscription's usage limit


class Agent(NamedTuple):
    """What does or reviews the work: a host with the user's flags, or a plain command."""

    words: str | tuple[str, ...] = ()  # the flags, or the command; text is for the shell
    host: str = ""
    is_script: bool = False  # a phase's own `command`, whose exit code shows that a step is finished

    @property
    def command(self) -> str | tuple[str, ...]:
        return agents.command(self.host, self.words) if self.host else self.words

    @property
    def reports(self) -> tuple[str, ...]:
        """Which of "tokens" and "cost" its output gives."""
        return agents.reports(self.host) if self.host else ()


class Options(NamedTuple):
    """The options of `waypost run`. A worker has those that `for_phase` gives."""

    agent: Agent
    reviewer: Agent | None = None
    jobs: int = 1
    timeout: float | None = None
    limit: int | None = None
    until: float | None = None  # seconds since the epoch
    max_wait: float = MAX_WAIT_SECONDS
    isolate: bool = False
    max_cost: float | None = None  # like `max_tokens`, for all the task's runs together
    max_tokens: int | None = None
    phases: tuple[str, ...] = ()  # the run stops at a phase that is not among these; empty for no such limit
    share: tuple[str, ...] = ()  # ignored paths that each worktree gets links to

    @property
    def limited_figures(self) -> list[str]:
        return [name for name, most in (("cost", self.max_cost), ("tokens", self.max_tokens)) if most is not None]

    def for_phase(self, phase: Phase) -> "Options":
        """Put a phase's own settings in place of the command line's."""
        agent = _chosen(self.agent, phase.agent, phase.command, phase.args, phase)
        if not agent:
            where = "" if phase.name == "main" else f" for phase {phase.name}"
            raise InputError(
                f"Say what to run{where}: `waypost run -- COMMAND`, or `waypost run --agent {agents.NAMES[0]}`."
            )
        host, command = (str(phase.review), "") if phase.review in agents.NAMES else ("", phase.review or "")
        reviewer = None if phase.review == "" else _chosen(self.reviewer, host, command, phase.review_args, phase)
        for one in filter(None, (agent, reviewer)):
            self._require_figures(one, phase)
        return self._replace(
            agent=agent,
            reviewer=reviewer,
            jobs=min(max(phase.jobs or self.jobs, 1), MAX_JOBS),
            timeout=phase.timeout or self.timeout,
            isolate=self.isolate if phase.isolate is None else phase.isolate,
        )

    def _require_figures(self, agent: Agent, phase: Phase) -> None:
        for figure in () if agent.is_script else self.limited_figures:
            if figure not in agent.reports:
                able = ", ".join(name for name in agents.NAMES if figure in agents.reports(name))
                raise InputError(
                    f"--max-{figure} cannot be kept, because {agent.host or 'a plain command'}, in phase {phase.name},"
                    f" reports no {figure}. Use --limit, or one of: {able}."
                )


def needing_trust(phase: Phase) -> list[str]:
    """The commands and flags that a phase gives to `run`, as the user approves them."""
    commands = [phase.command, "" if phase.review in agents.NAMES else phase.review]
    for host, flags in ((phase.agent or "<agent>", phase.args), (phase.review or "<reviewer>", phase.review_args)):
        commands.append(f"{host} {shlex.join(flags)}" if flags else "")
    return [one if isinstance(one, str) else shlex.join(one) for one in commands if one]


def unapproved(project: str, commands: Iterable[str]) -> list[str]:
    """Those of the commands that the user has not allowed to run in this project."""
    return [one for one in dict.fromkeys(commands) if one and trust.time_limit(project, one) is None]


def _chosen(
    given: Agent | None, host: str, command: str | tuple[str, ...], flags: tuple[str, ...] | None, phase: Phase
) -> Agent | None:
    """Choose between a phase's keys and the agent that was `given`, whose flags are good for its own host alone."""
    if command:
        return Agent(command, is_script=True)
    if host and host not in agents.NAMES:
        raise InputError(f"Phase {phase.name} has an agent that this waypost lacks, {host!r}. Upgrade waypost.")
    if host and not (given and given.host == host):
        return Agent(flags or (), host)
    if not given or not (given.host or given.words):
        return None
    if flags and not given.host:
        raise InputError(f"Phase {phase.name} has flags for a host, but this run names a command. Name a host.")
    return given._replace(words=flags) if given.host and flags is not None else given
