"""Gemini CLI prints a stream of events. It reports tokens, but no cost."""

from collections.abc import Sequence
from itertools import takewhile

from waypost.runner import failures
from waypost.runner.agents import Event, events, last, text, total
from waypost.runner.job import ProcessResult, Result

REPORTS = ("tokens",)
# Its message may leave the provider's HTTP status out, but it exits with that status, of which a process keeps 8 bits.
_STATUSES = {status % 256: status for status in (401, 403, 429, 500, 502, 503, 504)}


def command(extra: Sequence[str]) -> tuple[str, ...]:
    # The stream, because only there does it show that a run ended on a tool call and not on an answer.
    return ("gemini", "--output-format", "stream-json", *extra)


def read(ran: ProcessResult) -> Result:
    found = events(ran.stdout)
    return _outcome(found, ran)._replace(tokens=int(total(last(found, "result").get("stats"), "total_tokens")))


def _outcome(found: list[Event], ran: ProcessResult) -> Result:
    end, warning = last(found, "result"), text(last(found, "error"), "message")
    if end.get("status") == "error":
        return failures.reported(text(end, "error", "message") or warning, _STATUSES.get((ran.code or 0) % 256))
    if not end or ran.code != 0:
        return failures.unfinished(ran, began=bool(found))
    if answer := _answer(found):
        return Result(answer)
    # It exits 0 with "success" when its window is full, and when a hook blocks the prompt.
    return Result("", f"Gemini CLI stopped without an answer. {warning or 'Its context window may be full.'}")


def _answer(found: list[Event]) -> str:
    """What it said after its last tool call, which arrives in pieces."""
    turn = [event for event in found if event["type"] in ("message", "tool_use", "tool_result")]
    pieces = list(takewhile(lambda event: event.get("role") == "assistant", reversed(turn)))
    return "".join(text(piece, "content") for piece in reversed(pieces))
