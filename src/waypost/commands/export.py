import json
import os
import sys
from collections.abc import Iterable, Iterator
from typing import Any

from waypost.api.inspector import Inspector, PhaseResults
from waypost.api.project import Project
from waypost.commands.call import Caller, Reply, emit, finding_data, json_stream
from waypost.errors import InputError
from waypost.report import export_csv, export_file
from waypost.text import plain

_FORMATS = {"": "jsonl", ".jsonl": "jsonl", ".ndjson": "jsonl", ".csv": "csv"}
_LINE_BREAKS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}  # to some readers, though not to JSON


class _Rows:
    """The rows of an export. They can be iterated more than once, as CSV needs for its header."""

    def __init__(self, results: PhaseResults) -> None:
        self._results = results

    def __iter__(self) -> Iterator[dict[str, Any]]:
        for unit, outcome in self._results.rows:
            given = unit.data if self._results.phase.kind == "record" else {"title": unit.title, "text": unit.text}
            row = {"id": unit.id, "status": outcome.status, "input": given, "output": outcome.output}
            yield row | {"summary": outcome.summary, "reason": outcome.reason}


def export(
    caller: Caller, *, phase: str | None = None, format: str | None = None, out: str | None = None, raw: bool = False
) -> Reply:
    """Write a phase's results beside their inputs, as JSONL or CSV."""
    out = "" if out is None or out == "-" else out
    format = format or _format_of(out)
    if caller.wants_json and format == "csv" and not out:
        raise InputError("Standard output cannot be both JSON and CSV. Add --out FILE, or leave out --json.")
    inspector = Inspector(task := caller.task())
    with inspector.results(phase) as results:
        code = 3 if results.findings else 0
        facts = {"task": task.name, "phase": results.phase.name, "findings": list(map(finding_data, results.findings))}
        if out:
            export_file.require_free(out, Project.find(), inspector.details())
            export_file.save(out, _lines(results, format, raw))
            text = f"Wrote phase {results.phase.name} to {out}. Units: {results.total:,}.\n"
            answer = Reply(text, facts | {"path": out, "format": format, "count": results.total}, code)
        else:
            stream = json_stream(facts, "units", _Rows(results)) if caller.wants_json else _lines(results, format, raw)
            # Written here, so that a failure half-way is reported as any other is.
            emit(Reply("", {}, stream=stream), as_json=caller.wants_json)
            answer = Reply("", {}, code, stream=())
    for warning in _warnings(results, for_excel=format == "csv" and not raw):
        print(f"waypost: {plain(warning)}", file=sys.stderr)
    return answer


def _format_of(path: str) -> str:
    extension = os.path.splitext(path)[1].lower()
    if extension not in _FORMATS:
        raise InputError(f"waypost does not write {extension} files. Name it .csv or .jsonl, or add --format.")
    return _FORMATS[extension]


def _lines(results: PhaseResults, format: str, raw: bool) -> Iterable[str]:
    if format == "csv":
        return export_csv.lines(_Rows(results), raw=raw)
    return (json.dumps(row, ensure_ascii=False).translate(_LINE_BREAKS) + "\n" for row in _Rows(results))


def _warnings(results: PhaseResults, *, for_excel: bool) -> Iterator[str]:
    for finding in results.findings:
        remedy = f" Run `{finding.command}`." if finding.command else ""
        yield f"Results may be missing. {finding.message}{remedy}"
    if results.stale:
        name = results.phase.name
        yield f"Phase {name} is stale, because earlier work was reopened. Finish the task, and export again."
    if for_excel and results.total >= export_csv.MAX_ROWS:
        yield f"The file is whole, but Excel shows only its first {export_csv.MAX_ROWS:,} rows."
