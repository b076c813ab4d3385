"""Reads what an agent printed. What cannot be read is a failure, never an empty result or an approval."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from waypost.model import Unit
from waypost.text import one_line, plain


class Unreadable(Exception):
    """An answer that cannot be used. The message is shown to the next attempt."""


class Verdict(NamedTuple):
    """A reviewer's decision."""

    approved: bool
    reason: str = ""


def value(text: str) -> Any:
    """The one JSON value in an answer: all of it, a fenced block, or the lines that end it."""
    values = _values(text) or _only_block(text) or _closing_values(text)
    if not values:
        given = f"this: {one_line(text, 400)}" if text.strip() else "empty."
        raise Unreadable(f"The answer should be JSON, but is {given}")
    return values[0] if len(values) == 1 else _Lines(values)


def single(text: str) -> Any:
    """Read an answer that must hold exactly one JSON value."""
    if isinstance(result := value(text), _Lines):
        raise Unreadable(f"The answer has {len(result)} JSON values. Give only the result.")
    return result


def by_id(text: str, units: Sequence[Unit]) -> dict[str, Any]:
    """Read a batch's results by id, and never by order, which one omission would shift."""
    given, ids = value(text), {unit.id for unit in units}
    if isinstance(given, dict) and "id" not in given and given and given.keys() <= ids:
        return given
    results: dict[str, Any] = {}
    for item in given if isinstance(given, list) else [given]:
        if not isinstance(item, dict) or "output" not in item or (id := str(item.get("id"))) not in ids:
            shown = one_line(json.dumps(item, ensure_ascii=False))
            raise Unreadable(
                f'Each item should be {{"id": ..., "output": ...}} with one of your ids, but one is {shown}'
            )
        if results.setdefault(id, item["output"]) != item["output"]:
            raise Unreadable(f"The answer has two results for {id}. Give one.")
    return results


def verdict(text: str) -> Verdict | None:
    """Read a reviewer's verdict. None unless the answer plainly says one thing."""
    lines = [line for line in plain(text).split("\n") if line.strip()]
    said = {at: found for at, line in enumerate(lines) if (found := _line_verdict(line))}
    if stated := _json_verdict(text):
        agreed = all(found.approved == stated.approved for found in said.values())
        # JSON in the middle of an answer may be a quotation from the work.
        last = bool(_values(text) or re.search(r"\}\s*(?:```|~~~)?\s*\Z", text))
        if agreed and (last or not stated.approved):
            return stated
    if len({found.approved for found in said.values()}) != 1:
        return None
    at, found = said.popitem()
    if found.approved:  # an approval that is followed by more may have been taken back
        return found if at == len(lines) - 1 else None
    return Verdict(False, "\n".join(filter(None, [found.reason, *lines[at + 1 :]])) or "\n".join(lines[:at]))


def _json_verdict(text: str) -> Verdict | None:
    try:
        match single(text):
            case {"verdict": str(word), **rest}:
                return _line_verdict(f"{word}: {rest['reason']}" if rest.get("reason") else word, qualified=True)
            case {"approved": bool(approved), **rest}:
                return Verdict(approved, str(rest.get("reason") or ""))
    except Unreadable:
        pass
    return None


def _line_verdict(line: str, *, qualified: bool = False) -> Verdict | None:
    """A verdict in a line of text. With `qualified`, an approval may have a reason."""
    found = re.fullmatch(
        r"(?is)[\s*_`#]*(?:verdict\W+)?(approved?|reject(?:ed)?)[*_`.!]*(?:\s*[:—–-]\s*(.*))?\s*", line
    )
    if not found:
        return None
    approved, reason = found[1].lower().startswith("a"), found[2] or ""
    if approved and reason and not qualified:  # "Approve: only if..."
        return None
    return Verdict(approved, reason.strip("`* "))


class _Lines(list[Any]):
    """Several values, one after another."""


def _only_block(text: str) -> list[Any]:
    blocks = [values for block in _fenced(text) if (values := _values(block))]
    if len(blocks) > 1:
        raise Unreadable(f"The answer has {len(blocks)} blocks of JSON. Give only the result.")
    return blocks[0] if blocks else []


def _closing_values(text: str) -> list[Any]:
    start = re.search(r"(?m)^[\[{]", text)
    return _values(text[start.start() :]) if start else []


def _fenced(text: str) -> Iterator[str]:
    """The blocks that may be JSON. Those in other languages are followed too, or their end would pass for a start."""
    fences = re.finditer(r"(?m)^ *(?:`{3,}|~{3,}) *([\w+#-]*) *\r?$", text)
    for opening, closing in zip(fences, fences, strict=False):
        if opening[1].lower() in ("", "json", "jsonl"):
            yield text[opening.end() : closing.start()]


def _values(text: str) -> list[Any]:
    """Parse text that is nothing but JSON values. Empty for any other text."""
    decode, values, at, text = json.JSONDecoder().raw_decode, [], 0, text.strip()
    try:
        while at < len(text):
            found, at = decode(text, at)
            values.append(found)
            while text[at : at + 1].isspace():
                at += 1
    except (ValueError, RecursionError):
        return []
    return values
