from waypost import validate
from waypost.api.project import Project
from waypost.commands import patterns
from waypost.commands.call import Caller, Reply, acknowledged, kept
from waypost.denials.patterns import Patterns, stated
from waypost.hosts import registry
from waypost.rehydrate.brief import rules_warning

_NOBODYS = "No conversation is calling, so its patterns are checked only once a task has taken it in."


def rule(
    caller: Caller, text: str, worker: str = "", deny: list[str] | None = None, protect: list[str] | None = None
) -> Reply:
    """Record the user's standing order, in their words. It can `deny` commands and `protect` globs. Needs no task."""
    lists = validate.patterns(deny or (), protect or ())
    given = Patterns.of(lists, stated(validate.required(text, "rule")))
    if statements := caller.statements():
        id = statements.rule(text, **lists)
        found = patterns.warnings(caller, Project.find(), given)
        if any(given) and not (caller.conversation or caller.is_tool or registry.is_in_a_host()):
            found.append(_NOBODYS)
        answer = kept(statements, "rule", id, warning=" ".join(found) or None)
        return answer._replace(text=" ".join([answer.text.rstrip(), *_said(given, found)]) + "\n")
    task = caller.own_task()
    id, project = task.rule(text, **lists), Project.of(task)
    if any(given):
        project.follow_rules(caller.conversation, [id])
    position = task.status(worker)
    found = list(filter(None, [rules_warning(position), *patterns.warnings(caller, project, given)]))
    news = " ".join([f"Recorded rule {id}.", *_said(given, found)])
    return acknowledged(position, news, id=id, warning=" ".join(found) or None)


def _said(given: Patterns, warnings: list[str]) -> list[str]:
    return [f"Its patterns are {given}.", *warnings] if any(given) else warnings
