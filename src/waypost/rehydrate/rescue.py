"""The brief for a conversation that has no task."""

from typing import NamedTuple

from waypost.conversation.layer import Conversation
from waypost.errors import InputError
from waypost.model import shell_word
from waypost.rehydrate.budget import DEFAULT, Section, TooSmall, fit
from waypost.rehydrate.conversation import Sections
from waypost.rehydrate.quoting import inline
from waypost.text import count, size


class Origin(NamedTuple):
    host: str
    file: str  # as `rescue` and `recall --from` take it; empty where it cannot be read again
    own: bool = False  # the reader is that conversation, just compacted

    @property
    def word(self) -> str:
        return shell_word(self.file) if self.file else "FILE"


def brief(conversation: Conversation, origin: Origin, budget: int = DEFAULT, aside: str = "") -> str:
    recall = "waypost recall WORDS" if origin.own else f"waypost recall WORDS --from {origin.word}"
    command = "waypost recall WORDS" if origin.own else f"waypost rescue --full {origin.word}"
    head = "\n".join(
        filter(None, [*_opening(origin), turn_status(conversation), aside, *_source(conversation, origin)])
    )
    tail = f"For the exact words of anything earlier, run: {recall}"
    body = _body(Sections(conversation, budget, command))
    # Where there is room to spare, it goes to longer quotes.
    frame = size(head + tail)
    if _size(body) + frame < 0.8 * budget:
        longer = (_body(Sections(conversation, scale * budget, command)) for scale in (3, 2))
        body = next((one for one in longer if _size(one) + frame < budget - 300), body)
    try:
        return fit(head, body, tail, budget)
    except TooSmall:
        raise InputError(
            f"A budget of {budget} bytes cannot hold this brief. Give a larger one, such as 2000."
        ) from None


def _body(parts: Sections) -> list[Section]:
    found = [*parts.latest(), *parts.directives(), *parts.first(), parts.unfinished(), parts.work()]
    return [*found, parts.last_words(), parts.plan(), parts.unlabelled(), parts.history()]


def _size(body: list[Section]) -> int:
    return sum(size("\n".join([section.heading, *section.items])) + 5 for section in body if section.items)


def verdict(conversation: Conversation) -> str:
    return (
        "Its last turn had finished."
        if conversation.turn == "finished"
        else "Its last turn is not known to have finished."
    )


def turn_status(conversation: Conversation) -> str:
    """Whether the last turn finished: the one fact that decides between redoing work and dropping it."""
    if not conversation.latest:
        if conversation.unlabelled.strip():
            return (
                "No speakers could be recognised in this text, so who said what is unknown."
                " Ask the user what is left to do."
            )
        return "The transcript has no message from the user. Ask them what is left to do."
    if conversation.lags:
        return (
            "The latest request is not in the transcript yet, so any work on it is not shown here."
            " Check what was already done, then finish what is left."
        )
    if conversation.turn == "finished":
        asked = (
            conversation.replied
            and conversation.reply
            and conversation.reply.text.rstrip(" \n*_").endswith(("?", "？"))
        )
        hedge = ", to judge by the assistant's last words" if conversation.inferred else ""
        left = conversation.todos and any(item.status in ("open", "active") for item in conversation.todos.items)
        return (
            f"The last turn FINISHED{hedge}: the latest request was answered, so do not redo it."
            + (" It ended with a question, which the user has not answered." if asked else "")
            + (" The to-do list still has open items." if left else "")
            + " Go on only with what the user asks next."
        )
    if conversation.turn == "stopped":
        how = f" ({inline(conversation.stopped_by, 160)})" if conversation.stopped_by else ""
        return (
            f"The last turn did NOT finish: it was stopped{how}. The latest request is still open."
            " If the user stopped it, ask before you go on; otherwise check what was done, then finish it."
        )
    if conversation.last_kind == "reply":
        return (
            "The assistant replied to the latest request, but the transcript does not say whether its turn finished."
            " Read its last words: finish what they leave open, and do not redo what is done."
        )
    if conversation.last_kind == "prompt":
        return (
            "The last turn did NOT finish: the latest request is still open, and no work on it is recorded. Do it now."
        )
    return (
        "The last turn did NOT finish: the latest request is still open. Check what was already done, then finish it."
    )


def _opening(origin: Origin) -> list[str]:
    if origin.own:
        title = "this conversation"
        lead = "Your context was just cut down. This was read from your own transcript, so trust it over any summary."
    else:
        title = f"an earlier conversation ({origin.host})"
        lead = "You are taking over this conversation. This was read from its transcript."
    return [f"# waypost brief: {title}", f"{lead} Continue from here: do not start over."]


def _source(conversation: Conversation, origin: Origin) -> list[str]:
    facts = []
    if conversation.count:
        facts.append(f"The user typed {count(conversation.count, 'message')}.")
    if conversation.compactions and not origin.own:
        facts.append(f"It was compacted {count(conversation.compactions, 'time')}.")
    if conversation.truncations:
        facts.append(f"The host dropped messages {count(conversation.truncations, 'time')}.")
    if conversation.unreadable:
        facts.append(f"Skipped as unreadable: {count(conversation.unreadable, 'line')}.")
    if conversation.begins_late and not conversation.summary:
        facts.append(
            "The transcript begins after a compaction, so the first request is not in it; ask if you need the goal."
        )
    folder = f"Folder: {inline(conversation.folder, 200)}" if conversation.folder else ""
    branch = f"branch: {inline(conversation.branch, 100)}" if conversation.branch else ""
    return [" ".join(facts), ", ".join(filter(None, [folder, branch]))]
