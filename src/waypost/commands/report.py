import os

from waypost.api.project import Project
from waypost.commands.call import Caller, Reply, emit, finding_data
from waypost.errors import InputError
from waypost.report import export_file
from waypost.report.audit import Audit
from waypost.report.page import is_report, render


def report(caller: Caller, *, out: str | None = None) -> Reply:
    """Write one HTML page, from which the user can audit a run."""
    if caller.wants_json and out == "-":
        raise InputError("Standard output cannot be both JSON and HTML. Give --out a file, or leave out --json.")
    task = caller.task()
    audit = Audit(task)
    if out == "-":
        # Written here, so that a failure half-way is reported as any other is.
        emit(Reply("", {}, stream=render(audit)), as_json=False)
        return Reply("", {})
    is_default, out = not out, out or f"waypost-report-{task.name}.html"
    if is_default and os.path.islink(out):
        raise InputError(f"Refused to write {out}: it is a link. Delete it, or give --out another name.")
    export_file.require_free(out, Project.find(), audit.details)
    if os.path.isfile(out) and os.path.getsize(out) and not is_report(out):
        raise InputError(f"{out} is not a waypost report, so it was left as it is. Give --out another name.")
    export_file.save(out, render(audit))
    facts = {"task": task.name, "path": out, "findings": list(map(finding_data, audit.position.findings))}
    return Reply(f"Wrote the report of task {task.name} to {out}.\n", facts)
