"""Statements: the rules, decisions and notes of a conversation that has no task, until it takes one."""

from collections.abc import Iterable

from waypost import validate
from waypost.core.transaction import Transaction
from waypost.denials.patterns import Patterns
from waypost.errors import InputError
from waypost.externalize import pattern_lists
from waypost.externalize.conversation_journal import ConversationJournal
from waypost.externalize.journal_state import Entry
from waypost.model import Decision, Recorded, statement_id
from waypost.task import Task


class Statements:
    """Has the methods of `Task` that need no unit."""

    def __init__(self, journal: ConversationJournal) -> None:
        self._journal, self.conversation = journal, journal.conversation

    def rule(self, text: str, *, deny: Iterable[str] = (), protect: Iterable[str] = ()) -> str:
        text, patterns = validate.required(text, "rule"), validate.patterns(deny, protect)
        self._journal.record("rule", id=(id := statement_id("rule", text)), text=text, **patterns)
        self._list_patterns()
        return id

    def decide(self, text: str, why: str = "", *, replaces: str = "") -> str:
        text, why = validate.required(text, "decision"), validate.optional(why, "reason")
        id, old = statement_id("decision", text), self.recorded().decisions.get(replaces)
        if replaces and not old:
            raise InputError(f"This conversation has no decision {replaces!r}. For one of a task, add --task NAME.")
        self._journal.record("decision", id=id, text=text, why=why)
        if old and replaces != id:
            self._journal.record("retire", id=replaces, text=old.text, by=id)
        return id

    def note(self, text: str, *, keep: bool = False) -> str:
        """Returns an id, by which a hook can tell whose note it is."""
        text = validate.required(text, "note")
        id = statement_id("note", text)
        self._journal.record("note", id=id, text=text, **({"keep": True} if keep else {}))
        return id

    def retire(self, id: str, *, said: str = "") -> None:
        self._journal.record("retire", id=id, text=self.recorded().text_of(id), **({"said": said} if said else {}))
        self._list_patterns()

    def record_denial(self, message: str) -> None:
        self._journal.record("finding", kind="denied", message=message)

    def patterns(self) -> dict[str, Patterns]:
        return self._journal.state().patterns

    def recorded(self) -> Recorded:
        state = self._journal.state()
        decisions = {id: Decision(*pair) for id, pair in state.decisions.items()}
        return Recorded(state.rules, decisions, (*state.kept_notes, *(text for _, _, text in state.notes)))

    def entries(self) -> list[Entry]:
        return list(self._journal.entries().values())

    def copy_to(self, fork: "Statements") -> None:
        self._journal.copy_to(fork._journal)
        workspace = self._journal.workspace
        pattern_lists.follow_rules(workspace, fork.conversation, pattern_lists.made_by(workspace, self.conversation))

    def hand_to(self, owner: "Statements", call: str) -> None:
        """Give a conversation the entries that its tool call shows, by their ids or their texts."""

        def is_shown(one: Entry) -> bool:
            return any(str(one[key]) in call for key in ("id", "text") if one.get(key))

        self._journal.remove(self._journal.copy_to(owner._journal, is_shown))
        owner._list_patterns()

    def move_into(self, task: Task) -> None:
        """Journal all of it in a task, unless that is complete. `made` says when each entry was first recorded."""
        if not (entries := self._journal.entries()):
            return

        def record(tx: Transaction) -> bool:
            if tx.state.complete:
                return False
            state = self._journal.state()
            for one in entries.values():
                fields = {key: one[key] for key in one.keys() - {"event", "at"}} | {"made": one.get("at", "")}
                if one["event"] == "note":
                    fields.pop("id", None)
                    tx.state.record("note", **fields | {"phase": tx.state.current.name, "unit": ""})
                elif one["event"] == "finding":
                    tx.state.record("finding", **fields | {"at": one.get("at", "")})
                elif one["event"] != "retire" and one.get("id") in (*state.rules, *state.decisions):
                    tx.state.record(one["event"], **fields)
            return True

        if task.transact(record):
            self._journal.remove(list(entries))
            made = [str(one.get("id")) for one in entries.values()]
            pattern_lists.follow_rules(self._journal.workspace, self.conversation, made)

    def _list_patterns(self) -> None:
        pattern_lists.list_conversation(self._journal.workspace, self.conversation)
