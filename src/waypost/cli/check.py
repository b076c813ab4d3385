"""`waypost check`."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence

from waypost.cli import calling
from waypost.cli.commands import Run
from waypost.cli.reply import Reply, position_data
from waypost.model import Finding
from waypost.rehydrate.position import finding_line, is_persons_call
from waypost.text import bullet, count


def check_command(parser: ArgumentParser) -> Run:
    parser.add_argument("--repair", action="store_true", help="also make the repairs; damaged bytes are moved aside")
    parser.add_argument("--verify", action="store_true", help="also run the trusted verify commands of finished steps")
    return _run


def _run(args: Namespace) -> Reply:
    position = calling.task(args).check(repair=args.repair, verify=args.verify)
    subject = f"Task {position.task}, cursor {position.cursor}"
    return Reply(
        report(subject, position.findings, position.commands("resume")),
        position_data(position),
        code(position.findings),
    )


def code(findings: Sequence[Finding]) -> int:
    return 3 if any(finding.remains for finding in findings) else 0


def report(subject: str, findings: Sequence[Finding], afterwards: str) -> str:
    if not findings:
        return f"{subject}: no findings.\n"
    lines = [f"{subject}: {count(len(findings), 'finding')}."]
    lines += (bullet("\n".join(filter(None, [finding_line(finding), finding.evidence]))) for finding in findings)
    commands = [finding.command for finding in findings if finding.remains] or [afterwards]
    if command := next((command for command in commands if not is_persons_call(command)), ""):
        lines.append(f"Next, run: {command}")
    return "\n".join(lines) + "\n"
