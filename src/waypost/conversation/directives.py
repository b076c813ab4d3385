"""The user's prohibitions and corrections, and what they have since said about each."""

from collections import deque
from itertools import takewhile
from typing import NamedTuple

from waypost.conversation import intent, phrases

_MOST = 400
_DEFERRALS = 10  # of the latest "not yet"s, which a plain request may answer
# Where not all fit, each class is served in turn from both its ends: (its first turn, the gap between its turns).
_TURNS = {"emphatic": (0, 1), "prohibition": (0, 1), "correction": (1, 2), "passing": (8, 8)}


class Quote(NamedTuple):
    """Words of the user."""

    text: str
    number: int  # of their message, from 1
    at: str = ""
    context: str = ""  # what the assistant had just said, where the words need it


class Directive(NamedTuple):
    """A prohibition or correction, in the user's words."""

    quote: Quote
    kind: str
    topic: frozenset[str]
    force: str  # a key of _TURNS
    request: str = ""  # that it was joined to, where it says only "it" or "them"
    later: Quote | None = None  # words that may ease it
    withdrawn: bool = False


class Directives:
    """A conversation's directives. One that seems withdrawn is kept, beside the words that withdrew it."""

    def __init__(self) -> None:
        self._directives: dict[str, Directive] = {}
        self._deferrals: deque[str] = deque(maxlen=_DEFERRALS)
        self.dropped = 0

    def read(self, message: Quote, context: str) -> None:
        for statement in intent.statements(message.text):
            quote = Quote(statement.text, message.number, message.at)
            if statement.kind in ("prohibition", "correction"):
                self._add(_directive(statement, quote, context))
            elif statement.kind == "permission":
                self._permit(quote)
            elif self._deferrals and len(quote.text) <= 80:
                self._answer_deferrals(quote)

    @property
    def binding(self) -> list[Directive]:
        return [directive for directive in self._directives.values() if not directive.withdrawn]

    @property
    def withdrawn(self) -> list[Directive]:
        return [directive for directive in self._directives.values() if directive.withdrawn]

    @property
    def ranked(self) -> list[Directive]:
        """Those that bind, the last to be left out first."""
        return _ranked(self.binding)

    def _add(self, directive: Directive) -> None:
        key = _key(directive)
        self._directives.pop(key, None)  # said again, it binds again
        # Within one message, a sentence that only repeats a part of an earlier one is not another order.
        beside = takewhile(
            lambda said: self._directives[said].quote.number == directive.quote.number, reversed(self._directives)
        )
        if not any(key in said for said in beside):
            self._directives[key] = directive
            if directive.topic and intent.says(phrases.FOR_NOW, directive.quote.text):
                self._deferrals.append(key)
        if len(self._directives) > _MOST:
            for slight in [*self.ranked, *self.withdrawn][-_MOST // 4 :]:
                del self._directives[_key(slight)]
                self.dropped += not slight.withdrawn

    def _answer_deferrals(self, quote: Quote) -> None:
        """Without a word of permission, a short, plain request can still answer a "not yet"."""
        topic = intent.topic(quote.text)
        for key in self._deferrals:
            directive = self._directives.get(key)
            if (
                directive
                and directive.topic <= topic
                and not directive.withdrawn
                and directive.quote.number != quote.number
            ):
                self._directives[key] = directive._replace(later=quote)

    def _permit(self, quote: Quote) -> None:
        topic = intent.topic(quote.text)
        retracts, once = intent.says(phrases.WITHDRAWAL, quote.text), intent.says(phrases.ONE_OFF, quote.text)
        for key, directive in self._directives.items():
            shared = directive.topic & topic
            if not shared or directive.withdrawn or directive.quote.number == quote.number:
                continue
            if shared == {"touch"} and directive.topic != shared:  # leave to edit one thing says nothing of another
                continue
            mostly = 2 * len(shared) >= len(directive.topic)
            if retracts or mostly:
                wholly = mostly if retracts else topic == directive.topic
                self._directives[key] = directive._replace(later=quote, withdrawn=wholly and not once)


def _directive(statement: intent.Statement, quote: Quote, context: str) -> Directive:
    topic, force = frozenset(intent.topic(quote.text)), str(statement.kind)
    if intent.says(phrases.EMPHASIS, quote.text):
        force = "emphatic"
    elif statement.request or intent.says(phrases.FOR_NOW, quote.text):
        force = "passing"
    refers = statement.request and not {"it", "its", "them", "their"}.isdisjoint(quote.text.strip(".!").split())
    request = statement.request if refers else ""
    return Directive(quote if topic else quote._replace(context=context), statement.kind, topic, force, request)


def _key(directive: Directive) -> str:
    return f"{directive.request} {directive.quote.text}".lower().strip("… .!。")


def _ranked(directives: list[Directive]) -> list[Directive]:
    """The earliest are the ground rules and the latest bear on the work in hand, so the middle is left out first."""
    turns = []
    for force, (start, gap) in _TURNS.items():
        alike = [directive for directive in directives if directive.force == force]
        turns += [(start + gap * min(at, len(alike) - 1 - at), directive) for at, directive in enumerate(alike)]
    return [directive for _, directive in sorted(turns, key=lambda turn: turn[0])]
