"""Folds a transcript's events, in one pass and in bounded memory, into what a brief needs."""

from collections import deque
from collections.abc import Iterable
from typing import Literal, NamedTuple

from waypost.conversation import intent
from waypost.conversation.activity import Activity
from waypost.conversation.directives import Directives, Quote
from waypost.conversation.events import LATE, Event

_HISTORY = 200
_EDGE_CHARS = 4000  # kept of each end of a long text: more than is ever shown, so a secret is masked before it is cut

Turn = Literal["open", "finished", "stopped"]


class Request(NamedTuple):
    quote: Quote
    turn: Turn = "open"
    objects: bool = False  # it begins "no, ..."


class Conversation:
    """What a transcript adds up to: the user's messages, the state of the turn, and the work done."""

    def __init__(self, events: Iterable[Event], *, keep_prompts: bool = False, marks_ends: bool = True) -> None:
        """Without `marks_ends`, the transcript may be of a kind that never says when a turn is over."""
        self.prompts: list[str] | None = [] if keep_prompts else None
        self.count = 0  # of the user's messages
        self.first: Quote | None = None  # their first that is more than assent
        self.latest: Quote | None = None
        self.requests: deque[Request] = deque(maxlen=_HISTORY)  # their messages, less those of mere assent
        self.request_count = 0
        self.directives = Directives()
        self.activity = Activity()
        self.turn: Turn = "open"
        self.stopped_by = ""
        self.last_kind: Literal["", "prompt", "reply", "call"] = ""  # of the last prompt, reply or call
        self.lags = False  # the transcript stops short of the latest message, so what came of that is unknown
        self.reply: Event | None = None
        self._replies: deque[str] = deque(maxlen=4)
        self.replied = False  # since the latest message
        self.todos: Event | None = None
        self.plan: Event | None = None
        self.listed_for: Quote | None = None  # the request that the to-do list or plan was made for
        self.listed_after = 0  # how many messages the user had typed when it last changed
        self.summary = ""
        self.begins_late = False  # the conversation was compacted before the transcript's first request
        self.compactions = self.truncations = self.unreadable = 0
        self.folder = self.branch = ""
        self.unlabelled = ""
        call, result = self.activity.call, self.activity.result
        for event in events:
            if event.kind == "result":
                result(event)
            elif event.kind == "call":
                self.last_kind, self.turn = "call", "open"
                call(event)
            else:  # every other kind of event has the method of its name, below
                getattr(self, f"_{event.kind}")(event)
        self.inferred = not marks_ends and self.turn == "open" and self._seems_finished()
        if self.inferred:
            self._end(Event("end", 0))

    @property
    def request(self) -> Quote | None:
        """The latest message that is more than assent."""
        return self.requests[-1].quote if self.requests else self.latest

    @property
    def last_words(self) -> str:
        """The last reply and, where that is only a line about the next move, those before it in the same turn."""
        words = ""
        for reply in reversed(self._replies):
            words = f"{reply}\n{words}"
            if len(words) > 300:
                break
        return words.strip()

    def _seems_finished(self) -> bool:
        closes = self.reply and not intent.announces(self.reply.text)
        return bool(self.latest and closes) and self.last_kind == "reply" and not self.activity.unanswered

    def _prompt(self, event: Event) -> None:
        if self.prompts is not None:
            self.prompts.append(event.text)
        self.count += 1
        self.lags = event.name == LATE
        asked = _ends(self.reply.text) if self.reply and self.replied else ""
        quote, assents = Quote(event.text, self.count, event.at), intent.is_assent(event.text)
        if not assents:
            self.directives.read(quote, asked)
        self.latest = quote._replace(text=_ends(event.text), context=asked if assents or len(event.text) < 12 else "")
        if not assents:
            self.first = self.first or self.latest
            self.requests.append(Request(self.latest, objects=intent.is_objection(event.text)))
            self.request_count += 1
        self.turn, self.last_kind, self.replied = "open", "prompt", False
        self.activity.this_turn.clear()

    def _reply(self, event: Event) -> None:
        if not self.replied:
            self._replies.clear()
        self._replies.append(event.text)
        self.reply, self.replied, self.last_kind = event, True, "reply"

    def _end(self, event: Event) -> None:
        self.turn, self.stopped_by = ("stopped", event.text) if event.ok is False else ("finished", "")
        if self.turn == "finished":
            self.activity.turn_ended()
        if self.requests and self.requests[-1].turn != "finished":
            self.requests[-1] = self.requests[-1]._replace(turn=self.turn)

    def _todos(self, event: Event) -> None:
        known = {item.text for item in self.todos.items} if self.todos else set()
        carries_out_plan = self.plan and not self.todos
        if not event.items:
            self.listed_for = self.listed_for if self.plan else None
        elif known.isdisjoint(item.text for item in event.items) and not carries_out_plan:
            self.listed_for = self.request
        self.todos, self.listed_after = event if event.items else None, self.count

    def _plan(self, event: Event) -> None:
        self.plan, self.todos, self.listed_for, self.listed_after = event, None, self.request, self.count

    def _compaction(self, event: Event) -> None:
        self.compactions += 1
        self.begins_late |= not self.first

    def _summary(self, event: Event) -> None:
        self.summary = event.text
        self.begins_late |= not self.first

    def _truncation(self, event: Event) -> None:
        self.truncations += 1

    def _place(self, event: Event) -> None:
        self.folder, self.branch = event.text or self.folder, event.name or self.branch

    def _unlabelled(self, event: Event) -> None:
        self.unlabelled += event.text + "\n"
        if len(self.unlabelled) > 8 * _EDGE_CHARS:
            self.unlabelled = _ends(self.unlabelled)

    def _unreadable(self, event: Event) -> None:
        self.unreadable += 1


def _ends(text: str) -> str:
    return text if len(text) <= 2 * _EDGE_CHARS else f"{text[:_EDGE_CHARS]}\n…\n{text[-_EDGE_CHARS:]}"
