"""What a command answers, as text and as JSON."""

import json
import sys
from collections.abc import Iterable
from typing import Any, NamedTuple

from waypost.model import Brief, Finding, Position, Unit
from waypost.rehydrate.brief import reply
from waypost.rehydrate.position import done_command


class Reply(NamedTuple):
    text: str
    data: dict[str, Any]
    code: int = 0
    stream: Iterable[str] | None = None  # for what may not fit in memory: it follows `text`, and replaces `data`


def emit(answer: Reply, *, as_json: bool) -> None:
    sys.stdout.write(json.dumps(answer.data) + "\n" if as_json and answer.stream is None else answer.text)
    sys.stdout.writelines(answer.stream or ())
    sys.stdout.flush()


def of_position(position: Position, **more: Any) -> Reply:
    return Reply(reply(position), position_data(position) | more)


def of_brief(brief: Brief, code: int) -> Reply:
    return Reply(brief.text, position_data(brief.position) | {"brief": brief.text}, code)


def position_data(position: Position) -> dict[str, Any]:
    unit, awaited, outcome = position.unit, position.awaited, position.outcome
    return {
        "task": position.task,
        "phase": position.phase,
        "state": position.state,
        "cursor": position.cursor,
        "counts": position.counts._asdict(),
        "unit": unit_data(unit) if unit else None,
        "waiting": unit_data(awaited) | {"status": outcome.status, "reason": outcome.reason}
        if awaited and outcome
        else None,
        "findings": list(map(finding_data, position.findings)),
        "goal": position.goal,
        "rules": position.rules,
        "stale": position.stale,
        "message": position.message,
        "command": done_command(position, unit) if unit else None,
    }


def unit_data(unit: Unit) -> dict[str, Any]:
    return {
        "id": unit.id,
        "title": unit.title,
        "data": unit.data,
        "text": unit.text,
        "key": unit.key,
        "label": unit.label or unit.id,
    }


def finding_data(finding: Finding) -> dict[str, Any]:
    message = " ".join(filter(None, [finding.message, finding.repair * finding.repaired]))
    evidence = {"evidence": finding.evidence} if finding.evidence else {}
    return {
        "kind": finding.kind,
        "message": message,
        "command": finding.command,
        "repaired": finding.repaired,
        **evidence,
    }
