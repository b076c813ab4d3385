"""Checks a `--said` quote against what the user typed."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from waypost.api.conversations import TaskConversations
from waypost.api.project import Project
from waypost.conversation import clauses, loading, saved_messages
from waypost.conversation.events import seconds
from waypost.conversation.saved_messages import Saved
from waypost.errors import WaypostError
from waypost.masking import masked
from waypost.model import statement_id
from waypost.rehydrate.quoting import excerpt
from waypost.task import Task
from waypost.text import quoted

_ECHO_BYTES = 4000


class NotSaid(WaypostError):
    """The user is not known to have said it."""

    exit_code = 3


class Said(NamedTuple):
    quote: str  # masked, for the journal
    message: str  # the whole of it
    conversation: str

    @property
    def echo(self) -> str:
        return "\n".join(["The user's whole message, which holds as it stands:", *quoted(self.message)])


def conversations(project: Project, task: Task | None, own: str) -> list[Saved]:
    """The calling conversation, and those that have held the task."""
    found = []
    if task:
        (others := TaskConversations(project, task)).refresh(but=own)
        found = others.saved()
    if own and (read := loading.own(own)):
        found = [*(one for one in found if one.id != own or not read.is_whole), saved_messages.of(own, read)]
    return found


def check(quote: str, among: list[Saved], after: str, users_command: str, *, or_in_hand: bool = False) -> Said:
    """Find the newest message with this whole clause that was typed after a time. Raises NotSaid if there is none.

    With `or_in_hand`, the last message before that time counts too.
    """
    quote, ask = masked(quote.strip()), f"ask the user to run `{users_command}`"
    typed = [(seconds(one.at), one.text, saved.id) for saved in among for one in saved.messages if one.at]
    if not typed:
        raise NotSaid(f"Nothing was changed: there is no transcript to check the quote against, so {ask}.")
    matching = [one for one in typed if clauses.is_whole(quote, one[1])]
    if not matching:
        raise NotSaid(
            "Nothing was changed: the quote is not a whole clause of any message from the user. If they did ask for"
            " this, quote that sentence word for word. Otherwise leave things as they are."
        )
    at, text, conversation = max(matching)
    is_overtaken = any(at < other <= seconds(after) for other, _, _ in typed)
    if at <= seconds(after) and (is_overtaken or not or_in_hand):
        raise NotSaid(
            f"Nothing was changed: the user typed that before this was recorded, at {after}. Quote a later message,"
            f" or {ask}."
        )
    return Said(quote, excerpt(text, _ECHO_BYTES), conversation)


def made_at(journal: Iterable[Mapping[str, Any]], id: str = "") -> str:
    """When a rule or decision came into force. With no id, when the spec last gained a rule or a criterion."""
    at = ""
    known: set[str] = set()
    for entry in journal:
        if entry.get("event") in ("start", "replan"):
            stated = {statement_id("rule", str(text)) for key in ("rules", "criteria") for text in entry.get(key, ())}
            new = stated - known | {statement_id("decision", str(text)) for text, _ in entry.get("decisions", ())}
            if id in new or (not id and (stated - known or not at)):
                at = str(entry.get("at", ""))
            known = stated
        elif id and entry.get("event") in ("rule", "decision") and entry.get("id") == id:
            at = str(entry.get("made") or entry.get("at", ""))
    return at
