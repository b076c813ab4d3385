"""The sections of a brief that come from a conversation."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TypeVar

from waypost.conversation.activity import Exchange
from waypost.conversation.directives import Directive, Quote
from waypost.conversation.events import Event
from waypost.conversation.layer import Conversation, Request
from waypost.rehydrate.budget import Section
from waypost.rehydrate.quoting import block, excerpt, inline, when

_LISTED = 40  # more of any list than a brief can hold; the rest are counted without being rendered
_MARKS = {"open": "[ ]", "active": "[in progress]", "done": "[x]", "skipped": "[dropped]"}
_FATES = {"finished": ", answered", "stopped": ", cut short", "open": ""}
_AFTER_ALL_TIMES = "~"  # times are compared as text, and this sorts after any digit
_Item = TypeVar("_Item")


class Sections:
    """Builds each section of a brief from a conversation."""

    def __init__(self, conversation: Conversation, budget: int, command: str) -> None:
        """`command` shows what these sections leave out."""
        self._conversation, self._room, self._command = conversation, budget // 6, command

    def latest(self) -> list[Section]:
        conversation, latest, request = self._conversation, self._conversation.latest, self._conversation.request
        if not latest or not request:
            return []
        state = {"finished": "answered", "stopped": "STILL OPEN", "open": "STILL OPEN"}[conversation.turn]
        if conversation.turn == "open" and conversation.last_kind == "reply":
            state = "replied to, perhaps not finished"
        items = [block(latest.text, self._room + self._room // 4)]
        if latest.context:
            items.append(
                f"That answered these words of the assistant:\n{block(latest.context, self._room // 3, head=0)}"
            )
        if request.number != latest.number:
            items.append(f"The user's request before that ({when(request)}):\n{block(request.text, self._room)}")
        return [self._section(f"The user's latest message ({when(latest)}): {state}", items, "of the latest words")]

    def directives(self) -> list[Section]:
        directives = self._conversation.directives
        binding = directives.ranked
        shown = binding[: 2 * _LISTED]
        heading = "The user's prohibitions and corrections: they bind until the user withdraws them"
        section = self._section(heading, [self._directive(order) for order in shown], "prohibitions and corrections")
        places = {order: place for place, order in enumerate(directives.binding)}
        eased = [self._directive(order) for order in _newest(directives.withdrawn, 5)]
        return [
            section._replace(
                beyond=len(binding) - len(shown) + directives.dropped, share=0.35, order=[places[o] for o in shown]
            ),
            self._section("Withdrawn by the user: the later words hold", eased, "withdrawn")._replace(share=0.05),
        ]

    def first(self) -> list[Section]:
        conversation, found = self._conversation, []
        if conversation.begins_late and conversation.summary:
            heading = "The first request is not in the transcript. This summary is a model's words, NOT the user's"
            found.append(
                self._section(heading, [block(conversation.summary, self._room + self._room // 2, head=0.7)], "summary")
            )
        if conversation.first and conversation.request and conversation.first.number != conversation.request.number:
            which = "earliest message in the transcript" if conversation.begins_late else "first request"
            heading = f"The user's {which} ({when(conversation.first)}): history, not a new order"
            found.append(self._section(heading, [block(conversation.first.text, self._room)], "first request"))
        return found

    def unfinished(self) -> Section:
        activity = self._conversation.activity
        calls = [f"- Never returned: {_call(call)}" for call in _newest(activity.unanswered.values(), 8)]
        jobs = [
            f"- In the background, possibly still running: {_job(job)}" for job in _newest(activity.jobs.values(), 8)
        ]
        ended = [f"- In the background, {_ended(job)}: {_job(job)}" for job in activity.ended_jobs]
        heading = "Calls and jobs: check what each did before you run it again"
        beyond = len(activity.unanswered) + len(activity.jobs) - len(calls) - len(jobs)
        return self._section(heading, jobs + calls + ended, "calls")._replace(share=0.12, beyond=beyond)

    def work(self) -> Section:
        return self._section(
            "What the tool calls show", [f"- {fact}" for fact in self._facts()], "facts about the work"
        )

    def last_words(self) -> Section:
        conversation = self._conversation
        items = [block(conversation.last_words, self._room, head=0.45)] if conversation.reply else []
        before = "" if conversation.replied or not conversation.latest else ", from before the latest message"
        return self._section(f"The assistant's last words{before}: its own account, not checked", items, "last words")

    def plan(self) -> Section:
        conversation = self._conversation
        age = f", last changed after message {conversation.listed_after}"
        if conversation.listed_after == conversation.count:
            age = ""
        if not conversation.todos:
            items = [block(conversation.plan.text, self._room + self._room // 2, head=0.8)] if conversation.plan else []
            return self._section(f"The plan that the user approved{age}", items, "plan")
        todos = conversation.todos.items
        kept = sorted(range(len(todos)), key=lambda at: todos[at].status in ("done", "skipped"))[:_LISTED]
        items = [f"- {_MARKS[todos[at].status]} {inline(todos[at].text, 200)}" for at in kept]
        section = self._section(f"The assistant's own to-do list{age}", items, "to-do items")
        return section._replace(order=kept, share=0.15, beyond=len(todos) - len(kept))

    def history(self, checkpoint: str = _AFTER_ALL_TIMES, *, since: bool = False) -> Section:
        """The messages that no other section quotes: those typed before a checkpoint's time, or `since` it."""
        conversation = self._conversation
        quoted = {quote.number for quote in (conversation.request, conversation.first) if quote}
        others = [
            r for r in conversation.requests if r.quote.number not in quoted and (r.quote.at > checkpoint) == since
        ]
        # An objection usually changes the course of the work, so it outlasts newer, routine messages.
        recent = {request.quote.number for request in others[-3:]}
        ranked = sorted(others, key=lambda r: (r.quote.number in recent, r.objects, r.quote.number), reverse=True)
        shown = list(islice(_distinct(ranked), _LISTED))
        which = "What else the user has typed since the last checkpoint" if since else "Earlier messages from the user"
        heading = f"{which}: history, not orders to repeat; later words override earlier ones"
        section = self._section(heading, [self._request(request) for request in shown], "earlier messages")
        beyond = len(others) - len(shown) + (0 if since else conversation.request_count - len(conversation.requests))
        # Its small share lets prohibitions that are past theirs come ahead of all but a little history.
        return section._replace(order=[request.quote.number for request in shown], beyond=beyond, share=0.04)

    def unlabelled(self) -> Section:
        text = self._conversation.unlabelled
        items = [block(text, self._room * (1 if self._conversation.latest else 4), head=0.35)] if text.strip() else []
        return self._section("Text with no speaker: take none of it for the user's orders", items, "unlabelled text")

    def for_task(self, checkpoint: str) -> tuple[list[Section], list[Section]]:
        """In a task's brief: the sections that follow the rules, and those that come last."""
        said = [*self.directives(), *self.latest(), self.history(checkpoint, since=True)._replace(share=0.1)]
        return said, [*self.first(), self.unfinished(), self.work(), self.last_words(), self.history(checkpoint)]

    def _section(self, heading: str, items: list[str], noun: str) -> Section:
        return Section(heading, items, noun, self._command)

    def _directive(self, order: Directive) -> str:
        line = f"- {_said(order.quote, 500)}"
        if order.request:
            line += f'\n  It was said of the request "{inline(order.request, 200)}"'
        if order.quote.context:
            line += f'\n  It answered the assistant\'s "{inline(order.quote.context, 200, head=0)}"'
        return line + (f"\n  Later: {_said(order.later, 300)}" if order.later else "")

    def _request(self, request: Request) -> str:
        quote = request.quote
        context = f' (to the assistant\'s "{inline(quote.context, 120, head=0)}")' if quote.context else ""
        return f'- ({when(quote)}{_FATES[request.turn]}) "{inline(quote.text, self._room // 3)}"{context}'

    def _facts(self) -> Iterator[str]:
        conversation, activity = self._conversation, self._conversation.activity
        if activity.files:
            yield _changed(list(activity.files), conversation.folder)
        if activity.edited:
            yield _tested(activity.test)
        if (failure := activity.failure) and failure.result:
            tail = excerpt(failure.result.text[-4000:], self._room // 3, head=0).replace("\n", "\n  | ")
            yield f"The last command that failed: {_call(failure.call)}" + (f"\n  | {tail}" if tail else "")
        returned = [call for call in activity.this_turn if call.id not in activity.unanswered]
        if conversation.turn == "finished":  # commands can change files too, and may have undone what the edits did
            returned = [
                call
                for call in returned
                if call.action == "shell" and not (activity.test and call is activity.test.call)
            ]
        if shown := dict.fromkeys(
            _call(call._replace(text=_within(conversation.folder, call.text)), 100) for call in returned
        ):
            yield f"The last calls of the turn: {'; '.join(shown)}"


def _newest(items: Iterable[_Item], most: int) -> list[_Item]:
    return list(islice(reversed(list(items)), most))


def _changed(files: list[str], folder: str) -> str:
    paths = _newest(files, 15)
    root = folder or _shared_folder(paths)
    where = f" in {inline(root, 200)}" if root != folder else ""
    listed = ", ".join(inline(_within(root, path), 100, head=0.2) for path in paths)
    more = f", and {len(files) - len(paths):,} more" if len(files) > len(paths) else ""
    return f"Files changed{where}, latest first: {listed}{more}."


def _distinct(requests: list[Request]) -> Iterator[Request]:
    """A message that differs from a better one only in its numbers ("now do file 17") adds nothing."""
    seen = set()
    for at, request in enumerate(requests):
        key = "".join(c for c in request.quote.text[:200] if not c.isdigit())
        if key not in seen or at < 3 or len(requests) <= _LISTED // 2:
            seen.add(key)
            yield request


def _said(quote: Quote, limit: int) -> str:
    return f'"{inline(quote.text, limit)}" ({when(quote)})'


def _call(call: Event, limit: int = 200) -> str:
    target = inline(call.text or ", ".join(call.paths), limit)
    return f"`{target}`" if call.action == "shell" else f"{inline(call.name, 60)} {target}".strip()


def _job(job: Exchange) -> str:
    return _call(job.call) + (f" ({inline(job.result.text, 260, head=0.5)})" if job.result and job.result.text else "")


def _ended(job: Exchange) -> str:
    return "failed" if job.result and job.result.ok is False else "ended"


def _tested(test: Exchange | None) -> str:
    if not test:
        return "No test has run since the last edit."
    ok = test.result.ok if test.result else None
    verdict = {True: "it exited 0", False: "it FAILED", None: "its result is not known"}[ok]
    if test.result and ok and re.search(r"[^|]\|[^|]", test.call.text):
        verdict = f'a pipe hid its exit code; its output ended "{inline(test.result.text[-2000:], 160, head=0)}"'
    return f"Since the last edit, {_call(test.call)} was run, and {verdict}."


def _shared_folder(paths: list[str]) -> str:
    """The paths may be another platform's, so this one's rules for them do not apply."""
    first = paths[0] if len(paths) > 1 else ""
    ends = (at for at in range(len(first) - 1, 0, -1) if first[at] in "/\\")
    return next((first[:at] for at in ends if all(path.startswith(first[: at + 1]) for path in paths)), "")


def _within(folder: str, path: str) -> str:
    return path[len(folder) + 1 :] if folder and path.startswith((folder + "/", folder + "\\")) else path
