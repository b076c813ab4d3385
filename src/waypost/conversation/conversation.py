"""Folds a transcript's events, in one pass and in bounded memory, into what a brief needs."""

import re
from collections.abc import Iterable
from typing import Literal, NamedTuple

from waypost.conversation.activity import Activity
from waypost.conversation.events import AT_START, GOAL, LATE, UNRECORDED, Event

OUT_OF_TIME = "out of time"  # the `name` of an "unreadable" event that stands for all that there was no time to read

_MOST_MESSAGES = 10_000
_KEPT_LONG = 50  # of the first messages, and of the last
_LONG_CHARS, _SHORT_CHARS = 60_000, 3000
QUESTION_CHARS = 2000
_ASSENT = frozenset(
    "y yes yeah yep yup ok okay k sure fine good great nice cool perfect lgtm please pls thanks thank you thx go on"
    " ahead continue proceed resume keep going carry do it that sounds looks alright sí oui ja да sim weiter continúa"
    " continua merci danke gracias はい うん 了解 お願いします 続けて 好 好的 继续 繼續 네 계속".split()
)

Turn = Literal["open", "finished", "stopped"]


class Message(NamedTuple):
    """One message that the user typed."""

    number: int  # from 1
    text: str
    question: str = ""  # the end of what the assistant had just said
    is_cut: bool = False  # `text` is the two halves that remain of a longer one
    stopped: bool = False  # the turn was stopped after it
    at: str = ""  # ISO 8601, where the transcript says

    @property
    def is_assent(self) -> bool:
        """Whether it only says "yes, go on"."""
        words = re.findall(r"\w+|[?？]", self.text.lower()) if len(self.text) <= 40 else []
        return bool(words) and _ASSENT.issuperset(words)

    def within(self, chars: int) -> "Message":
        """Keep only the ends of a longer text."""
        return self if len(self.text) <= chars else self._replace(text=_ends(self.text, chars), is_cut=True)


class Conversation:
    """What a transcript adds up to: the user's messages, the state of the turn, and the work done."""

    def __init__(self, events: Iterable[Event], *, keep_prompts: bool = False, marks_ends: bool = True) -> None:
        """Without `marks_ends`, the transcript is of a kind that may never say when a turn is over."""
        self._marks_ends = marks_ends
        self.is_pasted = False  # so it may be only a part of the conversation
        self.id = ""  # the host's, where it is known
        self.prompts: list[str] | None = [] if keep_prompts else None
        self.messages: list[Message] = []
        self.count = 0  # of the user's messages; the fields that say "after" hold what it was then
        self.activity = Activity()
        self.turn: Turn = "open"
        self.ended_after = 0  # the turn in hand is the messages since
        self.stopped_by = ""
        self.last_kind: Literal["", "prompt", "plan", "reply", "call"] = ""
        self.last_at = ""  # the time of the last event that has one
        self.lags = False  # the transcript stops short of the latest message, so what came of that is unknown
        self.goal: Message | None = None
        self.reply = ""  # the last since the latest message
        self.todos: Event | None = None
        self.plan: Event | None = None
        self.todos_after = self.plan_after = 0
        self.plan_turn_ended = False
        self.listed_for: Message | None = None  # the request that the to-do list or plan was made for
        self.summary = ""
        self.summary_after = self.calls_since_summary = 0
        self.kept: set[str] = set()  # the messages that the host kept at a compaction that has only just happened
        self.older_after = 0  # messages up to this one had been through a compaction before the latest
        self._compacted_after = 0
        self.begins_late = False  # earlier messages are not in the transcript
        self.lacks_answers = False  # the user answered a question, and the host did not record how
        self.unread_after: int | None = None  # where reading stopped for lack of time
        self.compactions = self.unreadable = 0
        self.losses: int | None = 0  # compactions and truncations; None where there is no transcript to count them in
        self.folder = self.branch = ""
        self.branch_is_first = False  # the host does not record a change of branch
        self.unlabelled = ""
        for event in events:
            self.activity.take(event)
            self.last_at = event.at or self.last_at
            if event.kind != "result":  # every other kind of event has the method of its name, below
                getattr(self, f"_{event.kind}")(event)
        if self.unread_after is not None and self.turn == "finished":
            self.turn = "open"

    @property
    def latest(self) -> Message | None:
        return self.messages[-1] if self.messages else None

    @property
    def first(self) -> Message | None:
        """The first message that is more than assent."""
        return next((message for message in self.messages if not message.is_assent), None)

    @property
    def in_hand(self) -> list[Message]:
        """Every message since the last turn that finished."""
        return [message for message in self.messages if message.number > self.ended_after]

    @property
    def request(self) -> Message | None:
        """The standing goal, else the message that began the turn in hand, else the latest. Assent is passed over."""
        candidates = (*self.in_hand, *reversed(self.messages))
        return self.goal or next((message for message in candidates if not message.is_assent), self.latest)

    @property
    def is_empty(self) -> bool:
        """Whether there is nothing that says what the conversation is for."""
        return not (self.messages or self.plan or self.summary)

    @property
    def is_whole(self) -> bool:
        """Whether every message that the user typed is known to have been read."""
        has_gap = self.begins_late or self.lacks_answers or self.unreadable or self.unlabelled.strip()
        return not has_gap and self.unread_after is None

    def _prompt(self, event: Event) -> None:
        if self.plan and self.plan.position == event.position and self.plan.text in event.text:
            return  # the host's way of handing over an approved plan
        if self.prompts is not None:
            self.prompts.append(event.text)
        # A message that is typed in mid-turn arrives after a call, so one that follows a reply begins a turn.
        if not self._marks_ends and self.last_kind == "reply" and self.turn == "open" and event.name != LATE:
            self.ended_after, self.plan_turn_ended = self.count, True
        self.count += 1
        message = Message(self.count, event.text, self.reply[-QUESTION_CHARS:], at=event.at)
        self.messages.append(message.within(_LONG_CHARS))
        if len(self.messages) > 2 * _KEPT_LONG:
            self.messages[-_KEPT_LONG] = self.messages[-_KEPT_LONG].within(_SHORT_CHARS)
        if len(self.messages) > _MOST_MESSAGES:
            del self.messages[_MOST_MESSAGES // 2]
        if event.name == GOAL:
            self.goal = self.latest
        self.turn, self.last_kind, self.reply, self.lags = "open", "prompt", "", event.name == LATE

    def _reply(self, event: Event) -> None:
        self.reply, self.last_kind = event.text, "reply"
        if self.turn == "finished":  # the host has woken the model, as when a background job ends
            self.turn = "open"
        self._went_on()

    def _call(self, event: Event) -> None:
        self.turn, self.last_kind, self.reply = "open", "call", ""
        self.calls_since_summary += 1
        self._went_on()

    def _went_on(self) -> None:
        """The last compaction is now in the past, and a loss that the transcript does not show yet may follow it."""
        self.older_after = self._compacted_after
        self.kept.clear()

    def _end(self, event: Event) -> None:
        if event.name == GOAL:
            self.goal = None
        elif event.ok is not False and self.turn == "stopped" and self.stopped_by == "interrupted":
            pass  # the model has only answered a notice since, which does not finish what the user stopped
        elif event.ok is not False:
            self.turn, self.ended_after, self.plan_turn_ended = "finished", self.count, True
        elif self.turn != "finished":
            self.turn, self.stopped_by = "stopped", event.text
            if self.latest and self.count > self.ended_after:
                self.messages[-1] = self.latest._replace(stopped=True)

    def _todos(self, event: Event) -> None:
        known = {item.text for item in self.todos.items} if self.todos else set()
        carries_out_plan = self.plan and not self.todos
        if not event.items:
            self.listed_for = self.listed_for if self.plan else None
        elif known.isdisjoint(item.text for item in event.items) and not carries_out_plan:
            self.listed_for = self.request
        self.todos, self.todos_after = event if event.items else None, self.count

    def _plan(self, event: Event) -> None:
        self.plan, self.plan_after, self.todos, self.listed_for = event, self.count, None, self.request
        self.turn, self.last_kind, self.plan_turn_ended = "open", "plan", False

    def _continuation(self, event: Event) -> None:
        self.begins_late = True

    def _compaction(self, event: Event) -> None:
        self.compactions += 1
        self._truncation(event)  # it is a loss too
        self._compacted_after = self.count
        self.begins_late |= not self.count and not self.plan

    def _summary(self, event: Event) -> None:
        self.summary, self.summary_after, self.calls_since_summary = event.text, self.count, 0
        self.begins_late |= not self.count and not self.plan

    def _kept(self, event: Event) -> None:
        self.kept.add(event.text)

    def _truncation(self, event: Event) -> None:
        self.losses = (self.losses or 0) + 1
        self.kept.clear()

    def _place(self, event: Event) -> None:
        self.folder, self.branch = event.text or self.folder, event.name or self.branch
        self.branch_is_first |= event.id == AT_START

    def _unlabelled(self, event: Event) -> None:
        self.unlabelled += event.text + "\n"
        if len(self.unlabelled) > 4 * _LONG_CHARS:
            self.unlabelled = _ends(self.unlabelled, 2 * _LONG_CHARS)

    def _unreadable(self, event: Event) -> None:
        if event.name == UNRECORDED:
            self.lacks_answers = True
            return
        if event.name != OUT_OF_TIME:
            self.unreadable += 1
            return
        # Whatever was open may have been closed in the part that was not read.
        before, self.activity = self.activity, Activity()
        self.activity.last_hold, self.activity.last_answer = before.last_hold, before.last_answer
        self.unread_after = self.ended_after = self.count
        self.todos = self.goal = None
        self.turn, self.reply = "open", ""


def _ends(text: str, chars: int) -> str:
    return f"{text[: chars // 2]}\n{text[-(chars // 2) :]}"
