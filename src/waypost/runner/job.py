"""The seam between the coordinator, which alone writes, and whatever runs the processes."""

from typing import NamedTuple, Protocol


class Job(NamedTuple):
    command: tuple[str, ...]
    folder: str
    variables: dict[str, str]  # added to the environment
    stdin: str
    seconds: float | None = None


class Ran(NamedTuple):
    code: int | None  # None if it ran out of time, or was stopped
    stdout: str
    stderr: str
    garbled: bool = False  # standard output was not UTF-8, so some of it is lost


class Result(NamedTuple):
    """What a process's output means."""

    text: str  # the agent's answer
    failure: str = ""  # why the attempt failed, if the process shows that it did
    outage: bool = False  # the failure is the provider's, and passes: it costs no attempt
    fatal: bool = False  # the failure would befall every unit, as a bad key does: the run halts
    tokens: int = 0
    cost: float = 0  # in US dollars
    garbled: bool = False  # the answer has lost bytes that were not UTF-8


class Executor(Protocol):
    def execute(self, job: Job) -> Ran:
        """Called from several threads at once. Raises InputError if the command cannot be started at all."""

    def stop(self) -> None:
        """End every running process, with all that it started. Later calls of `execute` start nothing."""
