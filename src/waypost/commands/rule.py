from waypost import validate
from waypost.api.inspector import Inspector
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
        said = _said(given, statements.patterns().get(id, given)) + found
        return answer._replace(text=" ".join([answer.text.rstrip(), *said]) + "\n")
    task = caller.own_task()
    id, project = task.rule(text, **lists), Project.of(task)
    if any(given):
        project.follow_rules(caller.conversation, [id])
    position = task.status(worker)
    found = list(filter(None, [rules_warning(position), *patterns.warnings(caller, project, given)]))
    news = " ".join([f"Recorded rule {id}.", *_said(given, Inspector(task).patterns().get(id, given)), *found])
    return acknowledged(position, news, id=id, warning=" ".join(found) or None)


def _said(given: Patterns, in_force: Patterns) -> list[str]:
    said = [f"Its patterns are {in_force}."] if any(in_force) else []
    if any(given) and any(set(now) - set(new) for now, new in zip(in_force, given, strict=True)):
        said.append(
            "It keeps its earlier ones. To be rid of one, ask the user to withdraw the rule, and record it anew."
        )
    return said
