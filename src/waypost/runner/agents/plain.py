"""Any other command: its answer is what it prints."""

from collections.abc import Sequence

from waypost.runner import failures
from waypost.runner.job import ProcessResult, Result


def command(extra: Sequence[str]) -> tuple[str, ...]:
    return tuple(extra)


def read(ran: ProcessResult) -> Result:
    return Result(ran.stdout) if ran.code == 0 else failures.exited(ran)._replace(text=ran.stdout)
