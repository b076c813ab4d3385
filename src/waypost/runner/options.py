"""What the user asked of a run."""

from typing import NamedTuple

BLOCKED_IN_A_ROW = 5
MAX_WAIT_SECONDS = 6 * 3600.0  # longer than the five-hour window of a subscription's usage limit


class Agent(NamedTuple):
    """The command that does or reviews the work."""

    command: tuple[str, ...]
    host: str = ""  # whose output it prints; empty for a plain command


class Options(NamedTuple):
    """The options of `waypost run`."""

    agent: Agent
    reviewer: Agent | None = None
    jobs: int = 1
    timeout: float | None = None
    limit: int | None = None
    until: float | None = None  # seconds since the epoch
    max_wait: float = MAX_WAIT_SECONDS
