from waypost.api import hooked
from waypost.api import said as quotes
from waypost.api.inspector import Inspector
from waypost.api.project import Project
from waypost.api.statements import Statements
from waypost.commands.call import Caller, Reply, acknowledged, no_task_data
from waypost.commands.patterns import own_statements
from waypost.errors import InputError
from waypost.model import Recorded
from waypost.text import one_line


def retire(caller: Caller, id: str, said: str = "") -> Reply:
    """Withdraw a rule or decision. `said` is the whole clause, word for word, in which the user withdrew it."""
    if caller.is_tool and not said:
        raise InputError("Only the user withdraws a rule. Give their words in `said`, or leave the rule in force.")
    project = Project.find()
    owners = [one for one in own_statements(caller) if one.recorded().text_of(id)]
    if owners and not _task_has(caller, id):
        return _with_no_task(project, owners, id, said)
    task, found = caller.own_task(), None
    details = (inspector := Inspector(task)).details()
    text = Recorded(details.rules, details.decisions).text_of(id)
    if said and text:
        among = quotes.conversations(project := Project.of(task), task, caller.conversation)
        after = quotes.made_at(inspector.journal(), id)
        found = quotes.check(said, among, after, details.position.commands("retire", id))
    task.retire(id, said=found.quote if found else "")
    answer = acknowledged(task.status(), _retired(id, text), id=id)
    return _echoed(answer, project, caller.conversation, text, found)


def _task_has(caller: Caller, id: str) -> bool:
    if caller.statements():
        return False
    details = Inspector(caller.own_task()).details()
    return id in details.rules or id in details.decisions


def _with_no_task(project: Project, owners: list[Statements], id: str, said: str) -> Reply:
    """Several conversations may have the same rule. The user's words lift it only where they were typed."""
    text, found = owners[0].recorded().text_of(id), None
    if said:
        among = [saved for one in owners for saved in quotes.conversations(project, None, one.conversation)]
        after = max(quotes.made_at(one.entries(), id) for one in owners)
        found = quotes.check(said, among, after, f"waypost retire {id}")
    for one in owners:
        if not found or one.conversation == found.conversation:
            one.retire(id, said=found.quote if found else "")
    news = _retired(id, text)
    return _echoed(Reply(f"{news}\n", no_task_data(news) | {"id": id}), project, "", text, found)


def _retired(id: str, text: str) -> str:
    return f'Retired {id}: "{one_line(text, 160)}".'


def _echoed(answer: Reply, project: Project, conversation: str, text: str, found: quotes.Said | None) -> Reply:
    if not found:
        return answer
    line = f'waypost retired "{one_line(text, 160)}" because you said: "{one_line(found.message, 300)}"'
    hooked.tell_user(project, conversation or found.conversation, line)
    return answer._replace(text=f"{answer.text}{found.echo}\n", data=answer.data | {"said": found.message})
