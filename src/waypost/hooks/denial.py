"""Denies a tool call that matches a rule in force: confirms the rule, journals the denial and gives the reason."""

import os
from typing import NamedTuple

from waypost.api import said
from waypost.api.inspector import Inspector
from waypost.api.project import Project
from waypost.api.session import Session
from waypost.api.statements import Statements
from waypost.denials.calls import Call
from waypost.denials.patterns import Patterns
from waypost.hooks import failures, messages, session_state
from waypost.hooks.before_tool import Suspect
from waypost.hooks.events import HookEvent, Reply
from waypost.hosts import registry
from waypost.masking import masked
from waypost.model import CommandFormatter
from waypost.rehydrate import notices
from waypost.system import checkout
from waypost.text import one_line, size


class _Rule(NamedTuple):
    text: str
    patterns: Patterns
    made: str
    commands: CommandFormatter
    owner: Session | Statements


def respond(host: str, event: HookEvent, suspects: list[Suspect]) -> Reply:
    """Give the reason for denying the call, or nothing if no suspected rule stands."""
    for suspect in suspects:
        if (rule := _in_force(suspect)) and (match := suspect.call.match(rule.patterns, suspect.project)):
            path = one_line(checkout.resolved(suspect.project, match.path), 300) if match.path else ""
            why = notices.why_denied(match.pattern, path)
            command = one_line(masked(suspect.call.command[:4000]), 300)
            with failures.logged("journalling a denial"):
                what = f"`{command}`" if command else "An edit"
                rule.owner.record_denial(f'{what} was denied: {why}. Rule {suspect.id}: "{one_line(rule.text, 300)}"')
            reason = notices.denial(why, suspect.id, rule.text, rule.made, rule.commands)
            brief = _brief(host, event, suspect.call, rule, registry.get(host).brief_bytes - size(reason) - 500)
            told = f'waypost denied a tool call, by your rule "{one_line(rule.text, 160)}".'
            return Reply("\n\n".join(filter(None, [reason, brief])), told)
    return Reply()


def _in_force(suspect: Suspect) -> _Rule | None:
    project, id = Project.find(suspect.project), suspect.id
    if not suspect.task:
        own = project.statements(suspect.conversation)
        if not (patterns := own.patterns().get(id)):
            return None
        return _Rule(own.recorded().rules[id], patterns, said.made_at(own.entries(), id), CommandFormatter(), own)
    if suspect.task not in project.task_names():  # as on another branch
        return None
    details = (inspector := Inspector(task := project.task(suspect.task))).details()
    if id not in details.patterns or details.position.shelved:
        return None
    made = said.made_at(inspector.journal(), id)
    return _Rule(details.rules[id], details.patterns[id], made, details.position.commands, Session(task))


def _brief(host: str, event: HookEvent, call: Call, rule: _Rule, budget: int) -> str:
    """The brief, at the first denial since the context was last cut. A failure costs only the brief."""
    try:
        with session_state.locked_record(event.who) as record:
            is_first, record[session_state.DENIED] = not record.get(session_state.DENIED), True
        if not is_first or os.environ.get("WAYPOST_REVIEW"):
            return ""
        if event.subagent:
            return messages.to_subagent(host, event)
        if os.environ.get("WAYPOST_UNIT") and isinstance(rule.owner, Session):
            return Session(rule.owner.task, os.environ.get("WAYPOST_WORKER", "")).preview(budget).text
        return messages.at_denial(host, event, call, budget)
    except Exception as error:
        failures.log(f"{host} denial", error)
        return ""
