"""The brief for a conversation that has no task."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from waypost.conversation.conversation import Conversation
from waypost.conversation.saved_messages import Saved
from waypost.denials.patterns import Patterns
from waypost.errors import InputError
from waypost.model import Recorded, shell_word
from waypost.rehydrate import conversation as parts
from waypost.rehydrate import messages, sections
from waypost.rehydrate.budget import RESCUE, Section, TooSmall, fit
from waypost.rehydrate.quoting import inline
from waypost.text import count, size

_NEAR_BYTES = 1300  # a list of messages this short ends near enough to the top to need no quotation there
_OWN = "# waypost brief: this conversation"
_LONGER = "waypost resume --dry-run --budget 100000"
_LONGER_RESCUE = "waypost rescue --budget 100000"
_THEIR_RULES = "Rules that it recorded. Obey them, and give each whole to `waypost rule` so that it holds here too"
_SLACK = 150  # for the line that says what was left out


class Origin(NamedTuple):
    host: str
    file: str  # as `rescue` and `recall --from` take it; empty where it cannot be read again
    own: bool = False  # the reader is that conversation, just compacted
    was_cut: bool = True  # False where its loss of context is only suspected

    @property
    def word(self) -> str:
        return shell_word(self.file) if self.file else "FILE"


def own_brief(
    conversation: Conversation | None,
    recorded: Recorded,
    budget: int,
    aside: str = "",
    *,
    was_cut: bool = True,
    saved: Sequence[Saved] = (),
) -> str:
    """The brief for the conversation itself, from its transcript and from what it has recorded. May be just `aside`.

    `saved` is from the other conversations of a task that it held to the end.
    """
    earlier = [
        parts.said(listing, budget // 5, budget // 4, "waypost recall WORDS", heading)
        for listing, heading in parts.of_others(saved, conversation.messages if conversation else ())
    ]
    if conversation and not conversation.is_empty:
        origin = Origin("", "", own=True, was_cut=was_cut)
        return brief(conversation, origin, budget, aside, of_recorded(recorded), earlier)
    if not any(recorded) and not earlier:
        return aside
    return _fit("\n".join(filter(None, [_OWN, aside])), [*of_recorded(recorded), *earlier], "", budget)


def of_recorded(recorded: Recorded) -> list[Section]:
    """List what was recorded with no task. The ids are there because `show` needs a task."""
    rules = sections.rule_list((f"[{id}] {text}" for id, text in recorded.rules.items()), _LONGER)
    decided = [f"[{id}] {sections.decision_line(*pair)}" for id, pair in recorded.decisions.items()]
    return [rules, *_decisions_and_notes(decided, recorded.notes, "Your notes", _LONGER)]


def to_take_over(recorded: Recorded, patterns: Mapping[str, Patterns]) -> list[Section]:
    """List what another conversation recorded with no task. A rule that is copied whole keeps its patterns."""
    texts = [f"{text} ({patterns[id]})" if id in patterns else text for id, text in recorded.rules.items()]
    rules = sections.rule_list(texts, _LONGER_RESCUE)._replace(heading=_THEIR_RULES)
    decided = [sections.decision_line(*pair) for pair in recorded.decisions.values()]
    return [rules, *_decisions_and_notes(decided, recorded.notes, "Its notes", _LONGER_RESCUE)]


def _decisions_and_notes(decided: list[str], notes: Sequence[str], notes_heading: str, command: str) -> list[Section]:
    return [
        sections.newest_first(sections.DECISIONS, decided, "older decisions", command)._replace(share=0.15),
        sections.newest_first(notes_heading, notes, "older notes", command)._replace(share=0.15),
    ]


def brief(
    conversation: Conversation,
    origin: Origin,
    budget: int = RESCUE,
    aside: str = "",
    recorded: Sequence[Section] = (),
    earlier: Sequence[Section] = (),
) -> str:
    """Write the brief. Room goes to recorded rules, then the user's messages, the work done and the summary."""
    recall = "waypost recall WORDS" if origin.own else f"waypost recall WORDS --from {origin.word}"
    command = "waypost recall WORDS" if origin.own else f"waypost rescue --full {origin.word}"
    tail = f"For the exact words of anything earlier, run: {recall}"
    has_summary = bool(conversation.summary) and not origin.own
    listing = parts.listing(conversation, own=origin.own)
    head = _head(conversation, origin, aside, quote=0)
    listed = sum(len(one.text) + 10 for one in listing.messages if one.number not in listing.kept)
    if parts.size_of(earlier) + listed > _NEAR_BYTES:
        head = _head(conversation, origin, aside, quote=budget // 25)
    rules, noted = recorded[:1], recorded[1:]
    room = budget - size(head + tail + messages.HEADING) - parts.size_of(earlier) - _SLACK
    room -= min(parts.size_of(rules) + min(parts.size_of(noted), budget // 4), max(room, 0) * 2 // 3)

    def rest(left: int) -> list[Section]:
        spared = left // (6 if parts.has_old_summary(conversation) else 3) if has_summary else 0
        work = parts.work(conversation, left - spared, command)
        spare = left // 4 if conversation.latest else left - parts.size_of(work) - 100
        return [*work, parts.unlabelled(conversation, max(spare, 100), command)]

    said = parts.said(listing, int(room * 0.55), int(room * 0.8), command)
    others = rest(max(room - parts.size_of([said]), 0))
    for_summary = min(size(conversation.summary) + 200, room // 8) if has_summary else 0
    spare = room - parts.size_of(others) - (room // 4 if has_summary else 0)
    if spare > parts.size_of([said]):
        said = parts.said(listing, spare, max(spare, int(room * 0.8)), command)
    above = _fit(head, [*rules, *earlier, said, *noted, *others], tail, budget, for_summary)
    if has_summary and (summary := parts.summary(conversation, budget - size(above) - 2)):
        return above.removesuffix(f"{tail}\n") + f"{summary}\n\n{tail}\n"
    return above


def _fit(head: str, body: Sequence[Section], tail: str, budget: int, reserved: int = 0) -> str:
    try:
        return fit(head, body, tail, budget - reserved)
    except TooSmall:
        raise InputError(
            f"A budget of {budget} bytes cannot hold this brief. Give a larger one, such as 2000."
        ) from None


def restored(conversation: Conversation, text: str) -> str:
    """Tell the user which of their messages the brief `text` has, as in "all 14 of your messages". May be empty."""
    shown, total = messages.shown_in(text), conversation.count
    if not shown:
        return ""
    if conversation.kept and shown < total:
        return f"{shown:,} of your messages, beside those that the host kept"
    if not conversation.is_whole:
        return f"{shown:,} of your messages"
    if shown < total:
        return f"{shown:,} of your {total:,} messages"
    phrase = "your message" if total == 1 else f"all {total:,} of your messages"
    return f"{phrase}, with cuts" if messages.CUT_NOTE in text else phrase


def _head(conversation: Conversation, origin: Origin, aside: str, *, quote: int) -> str:
    """Write the opening lines. Some hosts show no more, so messages in hand of up to `quote` bytes are repeated."""
    if origin.own:
        when = "was just" if origin.was_cut else "may have been"
        lines = [_OWN, f"Your context {when} cut down. This is from the transcript."]
    else:
        lines = [f"# waypost brief: an earlier conversation ({origin.host})", "You are taking it over."]
    lines[-1] += " Continue from here: do not start over."
    lines.append(parts.turn_status(conversation))
    in_hand = conversation.in_hand if quote and conversation.unread_after is None else []
    for message in in_hand if len(in_hand) <= 3 else [in_hand[0], *in_hand[-2:]]:
        if size(message.text) <= quote:  # a part of a message could be an order without its condition
            stopped = ", whose turn was stopped" if message.stopped else ""
            lines.append(f'Message {message.number}{stopped}: "{inline(message.text, 4 * quote)}"')
    return "\n".join(filter(None, [*lines, aside, *_source(conversation)]))


def _source(conversation: Conversation) -> list[str]:
    facts = []
    if conversation.unreadable:
        facts.append(f"Skipped as unreadable: {count(conversation.unreadable, 'line')}.")
    if conversation.begins_late:
        facts.append("The conversation's start is missing, so the user may have typed more than is listed.")
    folder = f"Folder: {inline(conversation.folder, 200)}" if conversation.folder else ""
    when = " at the start" if conversation.branch_is_first else ""
    branch = f"branch{when}: {inline(conversation.branch, 100)}" if conversation.branch else ""
    return [" ".join(facts), ", ".join(filter(None, [folder, branch]))]
