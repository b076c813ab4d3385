"""`waypost install`, `uninstall` and `doctor`."""

from argparse import ArgumentParser, Namespace
from importlib.util import find_spec

from waypost.cli.arguments import Run
from waypost.cli.plugin import libraries_note
from waypost.commands.call import Reply
from waypost.errors import InputError, missing_extra
from waypost.install import doctor, installer
from waypost.install.installer import Change
from waypost.install.setup import Scope, find_project, scopes
from waypost.text import count, plain


def install_command(parser: ArgumentParser) -> Run:
    _arguments(parser, "those found")
    parser.add_argument("--allow", action="store_true", help="let agents run the routine commands without asking")
    parser.add_argument("--mcp", action="store_true", help="also register waypost's MCP server")
    return _install


def uninstall_command(parser: ArgumentParser) -> Run:
    _arguments(parser, "all")
    return _uninstall


def _arguments(parser: ArgumentParser, default: str) -> None:
    parser.add_argument(
        "hosts", nargs="*", metavar="HOST", help=f"any of {', '.join(installer.HOSTS)} (default: {default})"
    )
    parser.add_argument("--user", action="store_true", help="for all your projects, not this one")
    parser.add_argument("--dry-run", action="store_true", help="say what would change, and change nothing")


def _scope(args: Namespace) -> Scope:
    for scope in scopes(find_project()):
        if scope.user == args.user:
            return scope
    raise InputError("The project here is your home folder, whose settings serve every project. Add --user.")


def _install(args: Namespace) -> Reply:
    scope = _scope(args)
    if not (hosts := installer.named(args.hosts) or installer.found(scope.project)):
        known = installer.HOSTS
        raise InputError(f"No host was found. Name one, as in `waypost install {known[0]}`: {', '.join(known)}.")
    if args.mcp and not find_spec("mcp"):
        raise InputError(missing_extra("mcp"))
    changes = installer.install(hosts, scope, allow=args.allow, mcp=args.mcp, dry_run=args.dry_run)
    setups = {host: installer.setup(host, scope) for host in hosts}
    notes = [made.about_allow for made in setups.values() if args.allow and made.about_allow]
    approve = {host: made.approve for host, made in setups.items()}
    closing = ["", *notes, "waypost grants no trust. What is left for you:"]
    closing += [f"  {host}: {what or 'Nothing to approve.'}" for host, what in approve.items()]
    closing.append("Then restart the host, and check with `waypost doctor`.")
    return _reply(args, scope, hosts, changes, closing, approve=approve, notes=notes)


def _uninstall(args: Namespace) -> Reply:
    scope = _scope(args)
    hosts = installer.named(args.hosts or installer.HOSTS)
    changes = installer.uninstall(hosts, scope, dry_run=args.dry_run)
    closing = []
    for other in scopes(scope.project):
        if other.user != scope.user and (left := [host for host in hosts if installer.is_installed(host, other)]):
            command = f"waypost uninstall {' '.join(left)}{other.option}"
            closing.append(f"waypost is still installed {_where(other)}. To take that out too, run `{command}`.")
    return _reply(args, scope, hosts, changes, closing)


def _where(scope: Scope) -> str:
    return "for all your projects" if scope.user else f"in {scope.project}"


def _reply(
    args: Namespace, scope: Scope, hosts: list[str], changes: list[Change], closing: list[str], **more: object
) -> Reply:
    lines = [f"{', '.join(hosts)}, {_where(scope)}:"]
    for path, action, reason in changes:
        why = f": {reason}. Fix it or move it aside, then run this again." if reason else ""
        lines.append(f"  {action:<11}{scope.show(path)}{why}")
    if not changes:
        lines.append("  Nothing of waypost's is there.")
    lines += closing
    if args.dry_run:
        lines.append("This was a dry run: nothing was written.")
    files = [change._asdict() | {"path": str(change.path)} for change in changes]
    data = {"hosts": hosts, "user": scope.user, "dry_run": args.dry_run, "files": files, **more}
    code = 3 if any(change.reason for change in changes) else 0
    return Reply("".join(plain(line) + "\n" for line in lines), data, code)


def doctor_command(parser: ArgumentParser) -> Run:
    parser.add_argument("hosts", nargs="*", metavar="HOST", help="which to examine (default: those found)")
    return _doctor


def _doctor(args: Namespace) -> Reply:
    reports = doctor.examine(installer.named(args.hosts), find_project())
    lines = []
    for report in reports:
        lines.append(f"{report.host}: {report.summary()}")
        lines += [f"  {problem.kind}: {problem.message} {problem.action}" for problem in report.problems]
    problems = [problem._asdict() | {"host": report.host} for report in reports for problem in report.problems]
    lines.append(f"{count(len(problems), 'problem')}." if problems else "No problems found.")
    notes = [note] if (note := libraries_note()) else []
    lines += [f"Note: {note}" for note in notes]
    hosts = {
        report.host: {"installed": report.scopes, "test": report.test}
        for report in reports
        if report.host in installer.HOSTS
    }
    data = {"hosts": hosts, "problems": problems, "notes": notes}
    return Reply(plain("\n".join([*lines, ""])), data, 3 if problems else 0)
