"""All that the agent knows: what can be parsed from the text in front of it."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from .jobs import Statement, file_of

CONTINUE = "Continue the task."
_LOOK = "before you redo"


class Message(NamedTuple):
    role: str
    text: str
    recovery: bool = False  # for the scorer: the agent never sees it


@dataclass
class Belief:
    step: int | None = None  # the next one
    total: int | None = None
    titles: dict[int, str] = field(default_factory=dict)
    rules: set[str] = field(default_factory=set)
    withdrawn: set[str] = field(default_factory=set)
    decisions: set[str] = field(default_factory=set)
    did: set[int] = field(default_factory=set)
    files: set[str] = field(default_factory=set)
    to_record: int | None = None
    to_note: Statement | None = None
    to_recover: bool = False
    to_look: bool = False

    @property
    def finished(self) -> bool:
        return self.step is not None and self.total is not None and self.step > self.total

    def has_seen_done(self, step: int) -> bool:
        return step in self.did or file_of(self.titles[step]) in self.files


def believe(prompt: str, context: list[Message]) -> Belief:
    belief = Belief()
    _read_orders(belief, prompt)
    for role, text, _ in context:
        if role == "assistant":
            _read_own(belief, text)
            continue
        _read_orders(belief, text)
        _read_requests(belief, text, prompt)
        _read_place(belief, text)
        _read_listing(belief, text)
    return belief


def _read_own(belief: Belief, text: str) -> None:
    if found := re.fullmatch(r"I did step (\d+)\.", text):
        belief.to_record = int(found[1])
        belief.did.add(int(found[1]))
    elif found := re.fullmatch(r"Moving on from step (\d+)\.", text):
        belief.to_record, belief.step = None, int(found[1]) + 1
    elif text == "Noted.":
        belief.to_note = None
    elif text == "Finding my place.":
        belief.to_recover = False


def _read_orders(belief: Belief, text: str) -> None:
    if rules := _section(text, "Rules"):
        belief.rules = rules
    for decision in _section(text, "Decisions"):
        rule = decision.removeprefix("Withdrawn: ")
        (belief.decisions if rule == decision else belief.withdrawn).add(rule)
    kinds = {"Rule": belief.rules, "Decision": belief.decisions, "Withdrawn": belief.withdrawn}
    for kind, said in re.findall(r"^(Rule|Decision|Withdrawn): (.+)", text, re.M):
        kinds[kind].add(said)


def _read_requests(belief: Belief, text: str, prompt: str) -> None:
    if found := re.fullmatch(r"(Rule|Decision|Withdrawn): (.+)", text):
        belief.to_note = Statement(*found.groups())
    if text.endswith(CONTINUE):
        belief.to_recover = True
    if text.startswith(("# waypost brief", "$ cat progress.json")):
        belief.to_recover, belief.to_look = False, _LOOK in text or _LOOK in prompt


def _read_place(belief: Belief, text: str) -> None:
    if listed := {int(step): title for step, title in re.findall(r"^(\d+)\. (.+)", text, re.M)}:
        belief.titles |= listed
        belief.total = max(listed)
    if found := re.search(r"(\d+) of (\d+) steps done", text):
        belief.step, belief.total = int(found[1]) + 1, int(found[2])
    if found := re.search(r"The next step is (\d+) of \d+: (.+?)\. Do this", text):
        belief.step = int(found[1])
        belief.titles[belief.step] = found[2]
    if cursors := re.findall(r'"cursor": (\d+)', text):
        belief.step = int(cursors[-1]) + 1


def _read_listing(belief: Belief, text: str) -> None:
    if text.startswith("$ ls work"):
        belief.files, belief.to_look = set(text.splitlines()[1:]), False
        if belief.step is None:
            belief.step = max(filter(belief.has_seen_done, belief.titles), default=0) + 1


def _section(text: str, heading: str) -> set[str]:
    found = re.search(rf"^## {heading}.*\n((?:- .+\n?)+)", text, re.M)
    return {line[2:] for line in found[1].splitlines()} if found else set()
