"""output.jsonl: one line for each change of a unit's status. Per unit, the highest rev wins."""

import json
from typing import Any
from zlib import crc32

from waypost.errors import InputError, WaypostError
from waypost.externalize.version import FileVersion
from waypost.model import ASKED_TO_SKIP, MAX_OUTPUT_BYTES, STATUSES, Outcome, Phase, Status
from waypost.system import jsonl

MAX_REV = 2**32 - 1
CODES: dict[str, int] = {status: code for code, status in enumerate(STATUSES)}

_OPTIONAL = ("reason", "worker", "base", "changed", "asks", "made_with")


def made_with(phase: Phase) -> str:
    """A checksum of a phase's prompt and schema, empty if it has neither. A digest would have `done` load OpenSSL."""
    if not phase.instructions and phase.schema is None:
        return ""
    return f"{crc32(json.dumps([phase.instructions, phase.schema], sort_keys=True).encode()):08x}"


def encode(outcome: Outcome, digest: str, after: tuple[str, int] | None) -> bytes:
    id, rev, status, at, summary, output, *optional = outcome
    line = {"id": id, "rev": rev, "status": status, "at": at, "summary": summary, "output": output}
    line["digest"], line["after"] = digest, after
    if any(optional):
        line.update((name, value) for name, value in zip(_OPTIONAL, optional, strict=True) if value)
    raw = jsonl.encode(line)
    if len(raw) > MAX_OUTPUT_BYTES:
        raise InputError(
            f"The output is {len(raw):,} bytes, and the limit is {MAX_OUTPUT_BYTES:,}."
            " Save it in a file, and give that file's path as the output."
        )
    if raw.count(b"[") + raw.count(b"{") > jsonl.MAX_DEPTH:
        jsonl.require_shallow(output)
    return raw


def decode(line: dict[str, Any]) -> Outcome:
    at, summary, reason, worker, base = (str(line.get(k) or "") for k in ("at", "summary", "reason", "worker", "base"))
    changed = tuple(map(str, line["changed"])) if isinstance(line.get("changed"), list) else ()
    asks: Status | None = None
    if line["status"] == "review":
        is_skip = line["asks"] == "skipped" if "asks" in line else reason.startswith(ASKED_TO_SKIP)
        asks = "skipped" if is_skip else "done"
    optional = reason, worker, base, changed, asks, str(line.get("made_with") or "")
    return Outcome(line["id"], line["rev"], line["status"], at, summary, line.get("output"), *optional)


def read_at(file: FileVersion, offset: int) -> Outcome:
    outcome = parse(file.line_at(offset))
    if not outcome:
        raise WaypostError(f"{file.path} does not match its index. Run `waypost check --repair`.")
    return outcome


def parse(raw: bytes) -> Outcome | None:
    match line := jsonl.decode(raw) or {}:
        case {"id": str(), "rev": int(), "status": str(status)} if status in CODES:
            return decode(line)
    return None
