"""Keeps the tool calls and replies that tell what was done.

A transcript may be huge, so this only sorts and trims them. What they mean is worked out for the few that remain.
"""

import re
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

from waypost.conversation import commands
from waypost.conversation.events import DENIED, Event

_MOST_FILES = 2000
_MOST_OPEN = 200
_EDGE_CHARS = 4000  # kept of each end of a long text: more than is ever shown, so a secret is masked before it is cut
_CHANGES_HISTORY = re.compile(r" (?:commit|push|stash|reset|rebase|merge|pull|cherry-pick|revert)\b")
_PUBLISHES = re.compile(
    r"(?s)\b(?:gh|glab) (?:(?:pr|mr|issue|release) (?!view|list|diff|checks|status)|api .{0,300}(?:DELETE|body=))"
)
_WRITING_TOOL = re.compile(
    r"_(?:create|add|merge|save|send|post|update|close|delete)_[a-z_]+$|_(?:issue|review)_write$"
)


class Exchange(NamedTuple):
    """A call and its result."""

    call: Event
    result: Event
    number: int  # counts the calls, in the order in which they were made
    turn: int


class Reply(NamedTuple):
    text: str
    turn: int
    closing: bool = False  # no call followed it in its turn


class Activity:
    """The running account of what the assistant did and said."""

    def __init__(self) -> None:
        self.files: dict[str, int] = {}  # in the order of their last change, with the number of that call
        self.last_edit = 0  # the number of that call
        self.turn = 0  # how many turns have finished
        self.unanswered: dict[str, Event] = {}
        self.jobs: dict[str, Exchange] = {}  # in the background, and not known to have ended
        self.ended_jobs: deque[Exchange] = deque(maxlen=3)  # each with its first result, which names the log
        self.shell: deque[Exchange] = deque(maxlen=300)
        self.git: deque[Exchange] = deque(maxlen=100)  # commands that may have changed history
        self.published: deque[Exchange] = deque(maxlen=60)  # calls that may have changed a pull request or an issue
        self.agents: deque[Exchange] = deque(maxlen=6)
        self.refused: deque[Exchange] = deque(maxlen=6)  # by the user or by a rule
        self.skills: dict[str, int] = {}
        self.replies: deque[Reply] = deque(maxlen=120)
        self.replied = False  # since the user's latest message
        self.folder = self.branch = self.first_folder = self.first_branch = ""
        self.last_hold = ""  # the last command by which the conversation took hold of a task
        self.last_answer = ""  # of the last such call that was made through MCP
        self.this_turn: deque[str] = deque(maxlen=1000)  # the latest turn's shell commands and edited paths
        self._calls = self._calls_before_reply = 0
        self._numbers: dict[str, int] = {}  # of the unanswered calls
        self._previous = ""  # the kind of the last call, result or reply

    @property
    def edited_since_reply(self) -> list[str]:
        return [path for path, number in self.files.items() if number > self._calls_before_reply]

    def take(self, event: Event) -> None:
        """Add the next event of the conversation, of whatever kind."""
        kind = event.kind
        if kind == "result":
            self._result(event)
        elif kind == "call":
            self._call(event)
        elif kind == "reply":
            self._reply(event)
        elif kind == "end" and event.ok is not False:
            self._settle()
            self._close()
            self.turn += 1
        elif kind == "prompt":
            self._close()
            self.replied = False
            if self._previous == "reply":  # a message that is typed in mid-turn follows a call
                self.this_turn.clear()
        elif kind == "place":
            self.folder, self.branch = event.text or self.folder, event.name or self.branch
            self.first_folder, self.first_branch = self.first_folder or self.folder, self.first_branch or self.branch

    def forget_call(self, command: str, paths: Sequence[str]) -> None:
        """Drop the call that is being denied: the transcript has it, but not yet the denial."""
        text = _trimmed(Event("call", 0, command)).text.strip()
        for id, call in list(self.unanswered.items()):
            if call.text.strip() == text if command else call.paths == tuple(paths):
                del self.unanswered[id], self._numbers[id]

    def _call(self, event: Event) -> None:
        event = _trimmed(event)
        self._calls += 1
        self._previous = "call"
        self.this_turn.extend(event.paths)
        if event.action == "shell":
            self.this_turn.append(event.text)
            if commands.takes_hold(event.text):
                self.last_hold = event.text
            if commands.edits(event.text):
                self.last_edit = self._calls
        if not event.id:  # no result can be matched to it
            self._returned(Exchange(event, Event("result", event.position), self._calls, self.turn))
            return
        self.unanswered[event.id], self._numbers[event.id] = event, self._calls
        if len(self.unanswered) > _MOST_OPEN:
            oldest = next(iter(self.unanswered))
            del self.unanswered[oldest], self._numbers[oldest]

    def _result(self, event: Event) -> None:
        event = _trimmed(event)
        if job := self.jobs.get(event.id):
            if not event.running:
                del self.jobs[event.id]
                self.ended_jobs.append(job._replace(result=job.result._replace(ok=event.ok), turn=self.turn))
                self._returned(job._replace(result=event))
            return
        if not (call := self.unanswered.pop(event.id, None)):
            return
        self._previous = "result"
        exchange = Exchange(call, event, self._numbers.pop(event.id), self.turn)
        if "waypost" in call.name and call.name.endswith(("start", "next", "done", "resume")):
            self.last_answer = event.text
        if event.running:
            self.jobs[event.id] = exchange
            if len(self.jobs) > _MOST_OPEN:
                del self.jobs[next(iter(self.jobs))]
        elif event.refused or is_denial(event):
            self.refused.append(exchange)
        else:
            self._returned(exchange)

    def _reply(self, event: Event) -> None:
        if self._previous == "result":
            self._settle()
        self._calls_before_reply = self._calls
        self.replies.append(Reply(_trimmed(event).text, self.turn))
        self.replied, self._previous = True, "reply"

    def _close(self) -> None:
        if self._previous == "reply":
            self.replies[-1] = self.replies[-1]._replace(closing=True)

    def _settle(self) -> None:
        """Count every unanswered call as returned: the model goes on only when all of them are back."""
        for id, call in self.unanswered.items():
            self._returned(Exchange(call, Event("result", call.position), self._numbers.pop(id), self.turn))
        self.unanswered.clear()

    def _returned(self, exchange: Exchange) -> None:
        call = exchange.call
        if call.action == "shell":
            self.shell.append(exchange)
            if "git" in call.text and _CHANGES_HISTORY.search(call.text):
                self.git.append(exchange)
            if ("gh " in call.text or "glab " in call.text) and _PUBLISHES.search(call.text):
                self.published.append(exchange)
            return
        if exchange.result.ok is False:
            return
        if self.refused:  # the user has since allowed it
            kept = [one for one in self.refused if (one.call.action, one.call.text) != (call.action, call.text)]
            self.refused = deque(kept, self.refused.maxlen)
        if call.action == "edit":
            self.last_edit = max(self.last_edit, exchange.number)
            for path in call.paths:
                _renew(self.files, path, exchange.number, _MOST_FILES)
        elif call.action == "agent":
            self.agents.append(exchange)
        elif call.action == "skill":
            _renew(self.skills, call.text, exchange.number, 6)
        elif "_" in call.name and _WRITING_TOOL.search(call.name):
            self.published.append(exchange)


def is_denial(result: Event) -> bool:
    """Whether a rule stopped the call. Hosts put a few words before the denial, on its first line."""
    return result.ok is not True and DENIED in result.text[:300].lstrip().partition("\n")[0]


def _renew(latest: dict[str, int], key: str, number: int, most: int) -> None:
    latest.pop(key, None)
    latest[key] = number
    if len(latest) > most:
        del latest[next(iter(latest))]


def _trimmed(event: Event) -> Event:
    if len(event.text) <= 2 * _EDGE_CHARS:
        return event
    return event._replace(text=f"{event.text[:_EDGE_CHARS]}\n…\n{event.text[-_EDGE_CHARS:]}")
