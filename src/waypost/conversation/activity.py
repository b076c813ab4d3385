"""What the assistant's tool calls did: files changed, tests run, failures, and calls that never came back."""

from collections import deque
from typing import NamedTuple

from waypost.conversation import commands
from waypost.conversation.events import Event

_MOST_FILES = 2000
_MOST_OPEN = 200
_KEPT_CHARS = 4000


class Exchange(NamedTuple):
    call: Event
    result: Event | None = None


class Activity:
    """The running account of a conversation's tool calls."""

    def __init__(self) -> None:
        self.files: dict[str, None] = {}  # in the order of their last change
        self.edited = False  # true also of edits whose files are not known
        self.unanswered: dict[str, Event] = {}
        self.jobs: dict[str, Exchange] = {}  # in the background, and not known to have ended
        self.ended_jobs: deque[Exchange] = deque(maxlen=3)
        self.failure: Exchange | None = None
        self.test: Exchange | None = None  # the last one since the last edit
        self.last_hold = ""  # the last command by which the conversation took hold of a task
        self.last_answer = ""  # of the last such call that was made through MCP
        self.this_turn: deque[Event] = deque(maxlen=6)
        self.folder = ""
        self.said: deque[Event] = deque(maxlen=4)

    def take(self, event: Event) -> None:
        """Add the next event of the conversation, of whatever kind."""
        if event.kind == "result":
            self.result(event)
        elif event.kind == "call":
            self.call(event)
        elif event.kind == "end" and event.ok is not False:
            self.turn_ended()
        elif event.kind == "prompt":
            self.this_turn.clear()
        elif event.kind == "reply":
            self.said.append(event)
        elif event.kind == "place":
            self.folder = event.text or self.folder

    def call(self, event: Event) -> None:
        if len(event.text) > _KEPT_CHARS:
            event = event._replace(text=event.text[:_KEPT_CHARS])
        self.this_turn.append(event)
        if event.action == "shell" and commands.takes_hold(event.text):
            self.last_hold = event.text
        if event.action == "shell" and commands.edits(event.text):
            self.edited, self.test = True, None
        if event.action == "shell" and self.edited and commands.runs_tests(event.text):
            self.test = Exchange(event)
        if not event.id:  # no result can be matched to it, so it is taken to have worked
            self._edited(event)
            return
        self.unanswered[event.id] = event
        if len(self.unanswered) > _MOST_OPEN:
            del self.unanswered[next(iter(self.unanswered))]

    def result(self, event: Event) -> None:
        job = self.jobs.pop(event.id, None)
        call = job.call if job else self.unanswered.pop(event.id, None)
        if not call:
            return
        if "waypost" in call.name and call.name.endswith(("start", "next", "done", "resume")):
            self.last_answer = event.text[:_KEPT_CHARS]
        if call.action == "edit" and event.ok is not False:
            self._edited(call)
        if event.running:
            self.jobs[event.id] = job or Exchange(call, event._replace(text=event.text[:_KEPT_CHARS]))
            if len(self.jobs) > _MOST_OPEN:
                del self.jobs[next(iter(self.jobs))]
        elif job and job.result:
            self.ended_jobs.append(Exchange(call, job.result._replace(ok=event.ok)))  # its first result names the log
        if call.action == "shell" and not event.running:
            self._ran(Exchange(call, event))

    def turn_ended(self) -> None:
        """A turn cannot finish while a call is out, so any still listed had answers that were not recorded."""
        for call in self.unanswered.values():
            self._edited(call)
        self.unanswered.clear()

    def _edited(self, call: Event) -> None:
        self.edited |= call.action == "edit"
        for path in call.paths:
            self.files.pop(path, None)
            self.files[path] = None
            if len(self.files) > _MOST_FILES:
                del self.files[next(iter(self.files))]
        # Calls made side by side return in any order, so a test counts only if it was called after the edit.
        if call.action == "edit" and self.test and not self._follows(self.test.call, call):
            self.test = None

    def _follows(self, call: Event, other: Event) -> bool:
        if call.position > other.position:
            return True
        calls = self.this_turn  # several calls may share a position
        return call in calls and other in calls and calls.index(call) > calls.index(other)

    def _ran(self, exchange: Exchange) -> None:
        if self.test and self.test.call is exchange.call:
            self.test = exchange
        if exchange.result and exchange.result.ok is False:
            self.failure = exchange
        elif self.failure and self.failure.call.text == exchange.call.text:
            self.failure = None
