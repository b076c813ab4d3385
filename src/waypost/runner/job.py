"""A job is one process to run. An executor runs jobs, and leaves all writing of state to the coordinator."""

import os
import tempfile
from typing import IO, NamedTuple, Protocol

from waypost.errors import InputError
from waypost.system import process

MAX_OUTPUT_BYTES = 1 << 25


class Job(NamedTuple):
    """One process to run."""

    command: str | tuple[str, ...]  # text is for the shell
    folder: str
    variables: dict[str, str]  # added to the environment
    stdin: str
    seconds: float | None = None


class ProcessResult(NamedTuple):
    """A process's exit code and output."""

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
    resets: float = 0  # when the outage ends, in seconds since the epoch, if the provider says
    denied: tuple[str, ...] = ()  # the tools that the host did not let the agent use
    denied_edit: bool = False  # one of them changes files


class Executor(Protocol):
    """Runs jobs somewhere: on this machine or on a cluster."""

    def execute(self, job: Job) -> ProcessResult:
        """Run a job, from any thread. Raises InputError if the command cannot be started at all."""

    def stop(self) -> None:
        """End every running process, with all that it started. Later calls of `execute` start nothing."""


class LocalExecutor:
    """Runs jobs on this machine."""

    def __init__(self) -> None:
        process.start_reaper()
        self._children = process.Children()
        self._environment = dict(os.environ)

    def execute(self, job: Job) -> ProcessResult:
        with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
            given.write(job.stdin.encode(errors="replace"))
            given.seek(0)
            command, environment = process.in_chosen_shell(job.command), self._environment | job.variables
            try:
                code = self._children.run(
                    command, job.folder, environment, job.seconds, stdin=given, stdout=out, stderr=err
                )
            except OSError as error:
                raise _cannot_start((command,) if isinstance(command, str) else tuple(command), error) from None
            (printed, garbled), (errors, _) = _text(out), _text(err)
            return ProcessResult(code, printed, errors, garbled)

    def stop(self) -> None:
        self._children.close()


def _cannot_start(command: tuple[str, ...], error: OSError) -> InputError:
    quoted_whole = len(command) == 1 and " " in command[0] and not os.path.exists(command[0])
    advice = "If that is several words, take the quotes off." if quoted_whole else "Check the command and PATH."
    return InputError(f"Cannot start {command[0]}: {error.strerror}. {advice}")


def _text(file: IO[bytes]) -> tuple[str, bool]:
    """Decode the output, and say whether bytes were lost. Of too much it keeps the end, where the result is."""
    cut = file.seek(max(file.seek(0, os.SEEK_END) - MAX_OUTPUT_BYTES, 0))
    data = file.read(MAX_OUTPUT_BYTES)
    if cut:
        data = data.lstrip(bytes(range(0x80, 0xC0)))  # the rest of a character that was cut in two
    try:
        return data.decode("utf-8-sig"), False
    except UnicodeDecodeError:
        return data.decode("utf-8-sig", errors="replace"), True
