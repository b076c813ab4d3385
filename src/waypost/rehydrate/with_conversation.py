"""A task's brief, with what conversations add to it."""

from collections.abc import Sequence

from waypost.conversation.conversation import Conversation
from waypost.conversation.saved_messages import Saved
from waypost.model import Brief, Position
from waypost.rehydrate import conversation as parts
from waypost.rehydrate.brief import BriefContext, brief
from waypost.rehydrate.messages import HEADING
from waypost.text import size

_COMMAND = "waypost recall WORDS"
_FINISHED = "Your last turn finished. Go on with the task only if the user's next message asks you to."
_STOPPED = "Your last turn was stopped. Go on with the task only if the user asks you to."


def task_brief(
    position: Position, context: BriefContext, budget: int, conversation: Conversation | None, saved: Sequence[Saved]
) -> Brief:
    """The user's words take what the task leaves, and up to a third of the budget even from a task that is large."""
    listings = parts.of_others(saved, conversation.messages if conversation else ())
    context = context._replace(latest=_latest(conversation, has_others=bool(listings)) if conversation else "")
    alone = brief(position, context, budget)
    if conversation and conversation.messages:
        listings.append((parts.listing(conversation, own=True), HEADING))
    spare = budget - size(alone.text) - 200
    for most in (max(spare * 4 // 5, budget // 3), budget // 6, budget // 12):
        said, left = [], most
        # The shortest first, so that what one does not need goes to the others.
        for number, (listing, heading) in enumerate(sorted(listings, key=lambda pair: pair[0].total)):
            share = left // (len(listings) - number) - size(heading)
            said.append(parts.said(listing, share * 3 // 4, share, _COMMAND, heading))
            left -= parts.size_of(said[-1:])
        said.sort(key=lambda section: section.heading == HEADING)
        room = max(spare - parts.size_of(said), budget // 10)
        work = parts.work(conversation, room, _COMMAND) if conversation else []
        told = brief(position, context._replace(user_words=said, activity=work), budget)
        if all(item in told.text for section in said for item in section.items):
            break
    return told


def _latest(conversation: Conversation, *, has_others: bool) -> str:
    """Say how the user's latest words bear on the task."""
    if not conversation.latest or conversation.unread_after is not None:
        return ""
    if conversation.goal:
        return f"The user's message {conversation.goal.number} is a standing goal: it stays open from turn to turn."
    if conversation.turn != "open":
        return _FINISHED if conversation.turn == "finished" else _STOPPED
    if not conversation.in_hand:
        return ""
    in_hand = parts.in_hand(conversation, " of this conversation (the last list below)" if has_others else "")
    return f"{in_hand} If the user asks there for something else, that comes first."
