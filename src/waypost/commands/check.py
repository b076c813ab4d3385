from collections.abc import Sequence

from waypost.commands.call import Caller, Reply, finding_data, position_data
from waypost.errors import InputError
from waypost.model import Finding
from waypost.rehydrate.position import finding_line, is_users_call
from waypost.text import bullet, count


def check(
    caller: Caller,
    *,
    repair: bool,
    verify: bool,
    progress: str | None,
    output: str | None,
    cursor_field: str,
    index_field: str,
    first_index: int,
    rewind: bool,
) -> Reply:
    """Read everything and report what disagrees: in a task, or in files that an agent keeps by hand."""
    if progress or output or rewind:
        from waypost.standalone.check import StandaloneFiles

        if not (progress and output) or verify or (rewind and not repair):
            raise InputError(
                "For files kept by hand, use: waypost check --progress FILE --output FILE [--repair [--rewind]]"
            )
        files = StandaloneFiles(progress, output, cursor_field, index_field, first_index)
        cursor, findings = files.check(repair=repair, rewind=rewind)
        text = _report(f"{output} puts the cursor at {cursor}", findings, "")
        return Reply(text, {"cursor": cursor, "findings": list(map(finding_data, findings))}, _exit_code(findings))
    position = caller.task().check(repair=repair, verify=verify)
    subject = f"Task {position.task}, cursor {position.cursor}"
    return Reply(
        _report(subject, position.findings, position.commands("resume")),
        position_data(position),
        _exit_code(position.findings),
    )


def _exit_code(findings: Sequence[Finding]) -> int:
    return 3 if any(finding.remains for finding in findings) else 0


def _report(subject: str, findings: Sequence[Finding], afterwards: str) -> str:
    if not findings:
        return f"{subject}: no findings.\n"
    lines = [f"{subject}: {count(len(findings), 'finding')}."]
    lines += (bullet("\n".join(filter(None, [finding_line(finding), finding.evidence]))) for finding in findings)
    commands = [finding.command for finding in findings if finding.remains] or [afterwards]
    if command := next((command for command in commands if not is_users_call(command)), ""):
        lines.append(f"Next, run: {command}")
    return "\n".join(lines) + "\n"
