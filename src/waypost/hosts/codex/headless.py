"""Codex prints a stream of events. It reports tokens, but no cost."""

from collections.abc import Sequence

from waypost.runner import failures
from waypost.runner.agents import events, last, text, total
from waypost.runner.job import ProcessResult, Result

REPORTS = ("tokens",)


def command(extra: Sequence[str]) -> tuple[str, ...]:
    # With no prompt among its arguments it reads stdin. A closing "-" could be taken as the value of the user's flag.
    return ("codex", "exec", "--json", *extra)


def read(ran: ProcessResult) -> Result:
    found = events(ran.stdout)
    # Only the turn's end decides: warnings are "error" items, and retries that then succeed are "error" events.
    end = last(found, "turn.completed", "turn.failed")
    if end.get("type") == "turn.failed":
        return failures.reported(text(end, "error", "message"))
    if not end:
        error = text(last(found[-1:], "error"), "message")
        return failures.reported(error) if error else failures.unfinished(ran, began=bool(found))
    said = [text(event, "item", "text") for event in found if text(event, "item", "type") == "agent_message"]
    result = Result(said[-1] if said else "") if ran.code == 0 else failures.exited(ran)
    return result._replace(tokens=int(total(end.get("usage"), "input_tokens", "output_tokens")))
