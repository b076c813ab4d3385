"""opencode prints a stream of events, a few for each step."""

from collections.abc import Sequence

from waypost.runner import failures
from waypost.runner.agents import Event, events, last, text, total
from waypost.runner.job import ProcessResult, Result
from waypost.shapes import at

REPORTS = ("tokens", "cost")


def command(extra: Sequence[str]) -> tuple[str, ...]:
    # Without a title it pays a model to think of one.
    title = () if any(word.partition("=")[0] == "--title" for word in extra) else ("--title", "waypost")
    return ("opencode", "run", "--format", "json", *title, *extra)


def read(ran: ProcessResult) -> Result:
    found = events(ran.stdout)
    steps = [event.get("part") for event in found if event["type"] == "step_finish"]
    tokens = sum(_tokens(at(step, "tokens")) for step in steps)
    return _outcome(found, ran)._replace(tokens=int(tokens), cost=sum(total(step, "cost") for step in steps))


def _tokens(counts: object) -> float:
    return total(counts, "input", "output", "reasoning") + total(at(counts, "cache"), "read", "write")


def _outcome(found: list[Event], ran: ProcessResult) -> Result:
    end = last(found, "step_start", "step_finish", "error")
    if end.get("type") == "error":
        message = text(end, "error", "data", "message") or text(end, "error", "name")
        return failures.reported(message, at(end, "error", "data", "statusCode"))
    # It exits 0 straight after a tool call that it had no permission for.
    if end.get("type") != "step_finish" or ran.code != 0 or text(end, "part", "reason") == "tool-calls":
        return failures.unfinished(ran, began=bool(found))
    # Its summaries and its prompts to itself are text parts too, of earlier messages.
    parts = [event.get("part") for event in found if event["type"] == "text"]
    final = at(end, "part", "messageID")
    return Result("\n".join(text(part, "text") for part in parts if at(part, "messageID") == final).strip())
