"""Claude Code prints one result object."""

import json
from collections.abc import Sequence

from waypost.runner import failures
from waypost.runner.agents import Event, events, last, text, total
from waypost.runner.job import ProcessResult, Result

REPORTS = ("tokens", "cost")
_TOKENS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens")
_MODEL_TOKENS = ("inputTokens", "cacheCreationInputTokens", "cacheReadInputTokens", "outputTokens")
_EDITS = ("Write", "Edit", "MultiEdit", "NotebookEdit")


def command(extra: Sequence[str]) -> tuple[str, ...]:
    return ("claude", "--print", "--output-format", "json", *extra)


def read(ran: ProcessResult) -> Result:
    found = events(ran.stdout)
    if not (end := last(found, "result")):
        return failures.unfinished(ran, began=bool(found))
    denials = listed if isinstance(listed := end.get("permission_denials"), list) else []
    denied = tuple(dict.fromkeys(text(one, "tool_name") or "a tool" for one in denials))
    return _outcome(end, ran)._replace(
        tokens=_tokens(end),
        cost=total(end, "total_cost_usd"),
        denied=denied,
        denied_edit=any(tool in _EDITS for tool in denied),
    )


def _tokens(end: Event) -> int:
    """`usage` leaves out subagents, which the figures by model include."""
    models = given.values() if isinstance(given := end.get("modelUsage"), dict) else ()
    return int(max(total(end.get("usage"), *_TOKENS), sum(total(model, *_MODEL_TOKENS) for model in models)))


def _outcome(end: Event, ran: ProcessResult) -> Result:
    # After an API error the subtype is still "success", and the error stands where the answer would.
    if end.get("is_error") or text(end, "subtype").startswith("error"):
        message = text(end, "result") or f"Claude Code stopped: {end.get('errors') or end.get('subtype')}"
        return failures.reported(message, end.get("api_error_status"))
    if ran.code != 0:
        return failures.exited(ran)
    structured = end.get("structured_output")  # with --json-schema
    return Result(text(end, "result") if structured is None else json.dumps(structured, ensure_ascii=False))
