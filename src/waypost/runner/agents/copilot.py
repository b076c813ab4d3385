"""Copilot CLI prints a stream of events. It bills in requests, so there is no cost in dollars."""

from collections.abc import Sequence

from waypost.runner.agents import failures
from waypost.runner.agents.events import Event, at, events, last, text, total
from waypost.runner.job import Ran, Result


def command(extra: Sequence[str]) -> tuple[str, ...]:
    return ("copilot", "--output-format", "json", "--no-ask-user", *extra)


def read(ran: Ran) -> Result:
    found = events(ran.stdout)
    usage = [at(event, "data", "usage") for event in found if event["type"] == "session.usage_record"]
    tokens = sum(total(one, "inputTokens", "outputTokens") for one in usage)
    own = [event for event in found if not event.get("agentId")]  # not its subagents'
    return _outcome(own, ran)._replace(tokens=int(tokens))


def _outcome(found: list[Event], ran: Ran) -> Result:
    latest = last(found, "assistant.message", "session.error")
    if latest.get("type") == "session.error":
        return failures.reported(text(latest, "data", "message"), at(latest, "data", "statusCode"))
    if ran.code != 0 or last(found, "result").get("exitCode") != 0:
        return failures.unfinished(ran, began=bool(last(found, "user.message")))
    return Result(text(latest, "data", "content"))
