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


def brief(talk: Conversation, origin: Origin, budget: int = DEFAULT, aside: str = "") -> str:
    recall = "waypost recall WORDS" + f" --from {origin.word}" * (not origin.own)
    command = "waypost recall WORDS" if origin.own else f"waypost rescue --full {origin.word}"
    head = "\n".join(filter(None, [*_opening(origin), standing(talk), aside, *_source(talk, origin)]))
    tail = f"For the exact words of anything earlier, run: {recall}"
    body = _body(Sections(talk, budget, command))
    # Where there is room to spare, it goes to longer quotes.
    frame = size(head + tail)
    if _size(body) + frame < 0.8 * budget:
        longer = (_body(Sections(talk, scale * budget, command)) for scale in (3, 2))
        body = next((one for one in longer if _size(one) + frame < budget - 300), body)
    try:
        return fit(head, body, tail, budget)
    except TooSmall:
        raise InputError(
            f"A budget of {budget} bytes cannot hold this brief. Give a larger one, such as 2000."
        ) from None


def _body(parts: Sections) -> list[Section]:
    found = [*parts.latest(), *parts.orders(), *parts.first(), parts.unfinished(), parts.work()]
    return [*found, parts.last_words(), parts.plan(), parts.unlabelled(), parts.history()]


def _size(body: list[Section]) -> int:
    return sum(size("\n".join([section.heading, *section.items])) + 5 for section in body if section.items)


def verdict(talk: Conversation) -> str:
    return "Its last turn had finished." if talk.turn == "finished" else "Its last turn is not known to have finished."


def standing(talk: Conversation) -> str:
    """Whether the last turn finished: the one fact that decides between redoing work and dropping it."""
    if not talk.latest:
        if talk.unlabelled.strip():
            return (
                "No speakers could be recognised in this text, so who said what is unknown."
                " Ask the user what is left to do."
            )
        return "The transcript has no message from the user. Ask them what is left to do."
    if talk.lags:
        return (
            "The latest request is not in the transcript yet, so any work on it is not shown here."
            " Check what was already done, then finish what is left."
        )
    if talk.turn == "finished":
        asked = talk.replied and talk.reply and talk.reply.text.rstrip(" \n*_").endswith(("?", "？"))
        hedge = ", to judge by the assistant's last words" * talk.inferred
        left = talk.todos and any(item.status in ("open", "active") for item in talk.todos.items)
        return (
            f"The last turn FINISHED{hedge}: the latest request was answered, so do not redo it."
            + " It ended with a question, which the user has not answered." * bool(asked)
            + " The to-do list still has open items." * bool(left)
            + " Go on only with what the user asks next."
        )
    if talk.turn == "stopped":
        how = f" ({inline(talk.stopped_by, 160)})" * bool(talk.stopped_by)
        return (
            f"The last turn did NOT finish: it was stopped{how}. The latest request is still open."
            " If the user stopped it, ask before you go on; otherwise check what was done, then finish it."
        )
    if talk.last_kind == "reply":
        return (
            "The assistant replied to the latest request, but the transcript does not say whether its turn finished."
            " Read its last words: finish what they leave open, and do not redo what is done."
        )
    if talk.last_kind == "prompt":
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


def _source(talk: Conversation, origin: Origin) -> list[str]:
    facts = []
    if talk.count:
        facts.append(f"The user typed {count(talk.count, 'message')}.")
    if talk.compactions and not origin.own:
        facts.append(f"It was compacted {count(talk.compactions, 'time')}.")
    if talk.truncations:
        facts.append(f"The host dropped messages {count(talk.truncations, 'time')}.")
    if talk.unreadable:
        facts.append(f"Skipped as unreadable: {count(talk.unreadable, 'line')}.")
    if talk.begins_late and not talk.summary:
        facts.append(
            "The transcript begins after a compaction, so the first request is not in it; ask if you need the goal."
        )
    folder = f"Folder: {inline(talk.folder, 200)}" if talk.folder else ""
    branch = f"branch: {inline(talk.branch, 100)}" if talk.branch else ""
    return [" ".join(facts), ", ".join(filter(None, [folder, branch]))]
