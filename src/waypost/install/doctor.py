"""Finds the failures that hosts keep quiet about. It changes nothing outside a scratch folder."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from waypost.denials.patterns import VARIABLE
from waypost.hooks import failures
from waypost.hosts import registry
from waypost.install import installer, manifests, selftest
from waypost.install.edits import Edit
from waypost.install.files import Unusable
from waypost.install.setup import Plugin, Problem, Scope, find_project, scopes
from waypost.system import disk
from waypost.text import count, one_line

_RECENT_SECONDS = 86400
_SHOWN = 5
_ASK = "ask the user to run `waypost install {}` and restart the agent. Until then, nothing is denied."


@dataclass
class Report:
    """What doctor found for one host."""

    host: str
    scopes: list[str] = field(default_factory=list)
    test: Literal["not run", "passed", "failed"] = "not run"
    problems: list[Problem] = field(default_factory=list)

    def summary(self) -> str:
        if self.host not in installer.HOSTS:
            return "needs attention."
        if not self.scopes:
            return "waypost is not installed for it."
        places = " and the ".join(scope for scope in self.scopes if scope != "plugin")
        ways = filter(None, [f"for the {places}" if places else "", "as a plugin" if "plugin" in self.scopes else ""])
        return f"installed {' and '.join(ways)}. Test compaction: {self.test}."


def examine(hosts: Sequence[str], project: Path) -> list[Report]:
    """Check these hosts, or else those found. Of those, one that is not set up is a problem only if none is."""
    reports = [_examine(host, project) for host in hosts or installer.found(project)]
    for report in reports:
        if not report.scopes and (hosts or not any(other.scopes for other in reports)):
            action = f"Run `waypost install {report.host}`."
            report.problems.append(Problem("not-installed", "It has no waypost hooks.", action))
    general = list(_logged())
    if not reports:
        action = f"Run `waypost install HOST`, with one of: {', '.join(installer.HOSTS)}."
        general.insert(0, Problem("not-installed", "No host was found.", action))
    return [*reports, Report("waypost", problems=general)] if general else reports


def why_calls_go_unchecked() -> str:
    """Say what the calling host, or else each one that is set up, lacks to check patterns. Empty if nothing."""
    project = find_project()
    plugins = [host for host in installer.HOSTS if (plugin := _plugin(host, project)) and plugin.is_enabled]
    installed = [
        host
        for host in installer.HOSTS
        if host in plugins or any(installer.is_installed(host, one) for one in scopes(project))
    ]
    calling = [host for host in installer.HOSTS if _is_calling(registry.get(host))]
    for host in calling or installed:
        title = registry.get(host).title
        if not registry.get(host).can_deny:
            return f"{title} does not check patterns."
        ready = [Scope(project, user=True, plugin=True)] if host in plugins else []
        if not (ready := ready or [scope for scope in scopes(project) if _can_deny(host, scope)]):
            option = next((one.option for one in scopes(project) if installer.is_installed(host, one)), "")
            return f"{title} lacks the hook that checks patterns: {_ASK.format(host + option)}"
        with suppress(Unusable):
            for problem in registry.load(host, "install").diagnose(ready[0]):
                if problem.kind in ("disabled", "untrusted"):
                    return f"Patterns may go unchecked in {title}. {problem.message} Tell the user: {problem.action}"
    return "" if calling or installed else f"No hook is installed to check patterns: {_ASK.format('HOST')}"


def _is_calling(host: registry.Host) -> bool:
    return any(os.environ.get(name) for name in (host.session_variable, host.marker_variable) if name)


def _can_deny(host: str, scope: Scope) -> bool:
    """Whether the hooks here include the one before a tool call. Its gate names the variable."""
    hooks = installer.setup(host, scope).hooks
    with suppress(Unusable):
        text = scope.files.read(hooks.path) or ""
        return installer.is_installed(host, scope) and (VARIABLE in text or hooks.add(text, {}) == text)
    return False


def _examine(host: str, project: Path) -> Report:
    report = Report(host)
    for scope in scopes(project):
        hooks = installer.setup(host, scope).hooks
        if installer.is_installed(host, scope):
            report.scopes.append("user" if scope.user else "project")
            _examine_scope(report, scope)
        else:
            report.problems += [problem for problem in _compare(host, hooks, scope) if problem.kind == "unreadable"]
    if report.scopes:
        report.problems += selftest.check_path(host, project)
    if (plugin := _plugin(host, project)) and (plugin.is_enabled or not report.scopes):
        report.scopes.append("plugin")
        _examine_plugin(report, plugin, Scope(project, user=True, plugin=True))
    if {"user", "plugin"} & set(report.scopes):  # those hooks load in every folder
        report.problems = [problem for problem in report.problems if problem.kind != "subfolder"]
    report.problems = list(dict.fromkeys(report.problems))
    return report


def _examine_scope(report: Report, scope: Scope) -> None:
    hooks, *rest = installer.essentials(installer.setup(report.host, scope))
    faults = list(_compare(report.host, hooks, scope))
    if faults and registry.get(report.host).can_deny and not _can_deny(report.host, scope):
        faults[0] = faults[0]._replace(message=f"{faults[0].message} No rule's patterns are checked.")
    report.problems += [*faults, *(problem for edit in rest for problem in _compare(report.host, edit, scope))]
    with suppress(Unusable):  # already among the faults
        report.problems += registry.load(report.host, "install").diagnose(scope)
    if not faults:
        _record_test(report, selftest.fire(report.host, hooks), "`waypost --version` runs and is this version")


def _plugin(host: str, project: Path) -> Plugin | None:
    if host not in registry.having("plugin"):
        return None
    found: Plugin | None = registry.load(host, "plugin").find(Scope(project, user=True))
    return found


def _examine_plugin(report: Report, plugin: Plugin, scope: Scope) -> None:
    title = registry.get(report.host).title
    if not plugin.is_enabled:
        report.problems.append(Problem("disabled", "The plugin is turned off here.", f"Enable it in {title}."))
        return
    with suppress(Unusable):
        report.problems += registry.load(report.host, "install").diagnose(scope)
    if scope.setting(plugin.hooks) != manifests.hooks(report.host, scope.project):
        message = f"{scope.show(plugin.hooks)} is missing, altered or from another version of waypost."
        report.problems.append(Problem("outdated", message, f"Update the plugin in {title}, or install it again."))
        return
    cause = selftest.fire(report.host, installer.setup(report.host, scope).hooks, plugin.folder)
    _record_test(report, cause, "Python 3.11 or newer is on PATH")


def _record_test(report: Report, cause: str, needed: str) -> None:
    if cause:
        action = f"See that {needed}, then run `waypost doctor` again."
        report.problems.append(Problem("no-brief", f"The test compaction brought no brief ({cause}).", action))
    report.test = "failed" if cause or report.test == "failed" else "passed"


def _compare(host: str, edit: Edit, scope: Scope) -> Iterator[Problem]:
    again = f"`waypost install {host}{scope.option}`"
    try:
        text = scope.files.read(edit.path) or ""
        if edit.add(text, {}) != text:
            message = f"waypost's part of {scope.show(edit.path)} is missing, old or altered."
            yield Problem("outdated", message, f"Run {again}.")
    except Unusable as error:
        yield Problem("unreadable", f"{scope.show(edit.path)}: {error}.", f"Repair it, then run {again}.")


def _logged() -> Iterator[Problem]:
    since = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(time.time() - _RECENT_SECONDS))
    lines = (disk.read(failures.path()) or b"").decode(errors="replace").splitlines()
    if recent := [line for line in lines if line[:4].isdigit() and line >= since and failures.UNCHECKED not in line]:
        shown = "".join(f"\n    {one_line(line, 400)}" for line in recent[-_SHOWN:])
        message = f"Hooks failed {count(len(recent), 'time')} in the last day. The latest:{shown}\n "
        yield Problem("hook-failed", message, f"Fix the cause, then delete {failures.path()}.")
