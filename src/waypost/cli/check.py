"""`waypost check`."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence

from waypost.cli import caller
from waypost.cli.commands import Run
from waypost.cli.reply import Reply, finding_data, position_data
from waypost.errors import InputError
from waypost.model import Finding
from waypost.rehydrate.position import finding_line, is_users_call
from waypost.text import bullet, count


def check_command(parser: ArgumentParser) -> Run:
    parser.add_argument("--repair", action="store_true", help="also make the repairs; damaged bytes are moved aside")
    parser.add_argument("--verify", action="store_true", help="also run the trusted verify commands of finished steps")
    hand = parser.add_argument_group("files that an agent keeps by hand, with no task")
    hand.add_argument("--progress", metavar="FILE", help="the JSON file that holds the cursor")
    hand.add_argument("--output", metavar="FILE", help="the JSONL file of results")
    hand.add_argument("--cursor-field", default="cursor", metavar="NAME", help="in the progress file (%(default)s)")
    hand.add_argument("--index-field", default="index", metavar="NAME", help="in each output line (%(default)s)")
    hand.add_argument("--first-index", default=0, type=int, metavar="N", help="the first unit's index (%(default)s)")
    hand.add_argument("--rewind", action="store_true", help="with --repair: go back to the first gap")
    return lambda args: _by_hand(args) if args.progress or args.output or args.rewind else _run(args)


def _by_hand(args: Namespace) -> Reply:
    from waypost.standalone.check import StandaloneFiles

    if not (args.progress and args.output) or args.verify or (args.rewind and not args.repair):
        raise InputError(
            "For files kept by hand, use: waypost check --progress FILE --output FILE [--repair [--rewind]]"
        )
    files = StandaloneFiles(args.progress, args.output, args.cursor_field, args.index_field, args.first_index)
    cursor, findings = files.check(repair=args.repair, rewind=args.rewind)
    text = _report(f"{args.output} puts the cursor at {cursor}", findings, "")
    return Reply(text, {"cursor": cursor, "findings": list(map(finding_data, findings))}, _exit_code(findings))


def _run(args: Namespace) -> Reply:
    position = caller.task(args).check(repair=args.repair, verify=args.verify)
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
