"""Copilot CLI prints a stream of events. It reports neither tokens nor a cost there."""

from collections.abc import Sequence

from waypost.runner import failures
from waypost.runner.agents import events, last, text
from waypost.runner.job import ProcessResult, Result
from waypost.shapes import at

REPORTS = ()


def command(extra: Sequence[str]) -> tuple[str, ...]:
    return ("copilot", "--output-format", "json", "--no-ask-user", *extra)


def read(ran: ProcessResult) -> Result:
    found = [event for event in events(ran.stdout) if not event.get("agentId")]  # not its subagents'
    latest = last(found, "assistant.message", "session.error")
    if latest.get("type") == "session.error":
        return failures.reported(text(latest, "data", "message"), at(latest, "data", "statusCode"))
    if ran.code != 0 or last(found, "result").get("exitCode") != 0:
        return failures.unfinished(ran, began=bool(latest or last(found, "user.message")))
    return Result(text(latest, "data", "content"))
