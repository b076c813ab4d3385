"""What the scripted model is asked, and what it can answer. A script is any function from a Request to a reply."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

SUMMARY = "Scripted summary number {}: some work was done."


@dataclass
class Request:
    kind: Literal["agent", "summary", "other"]  # a script sees only the agent's, and its subagents'
    headers: dict
    body: dict

    @cached_property
    def texts(self):
        """Every string that the model is sent, less the list of tools."""
        return list(_strings({key: value for key, value in self.body.items() if key != "tools"}))

    @cached_property
    def text(self):
        return "\n".join(self.texts)

    @cached_property
    def summary(self):
        """The number of the latest summary in the request, or 0. It rises with each compaction."""
        return max(map(int, re.findall(SUMMARY.format(r"(\d+)"), self.text)), default=0)


@dataclass
class Say:
    text: str
    tokens: int = 1000  # how full the context is said to be


@dataclass
class Shell:
    """A call of the host's shell tool, whatever it is named there."""

    command: str
    tokens: int = 1000


@dataclass
class Call:
    tool: str
    arguments: dict | str = field(default_factory=dict)  # a string is the input of one of Codex's free-form tools
    namespace: str = ""  # Codex only
    tokens: int = 1000


@dataclass
class Fail:
    status: int
    message: str = "scripted failure"
    headers: dict = field(default_factory=dict)


def in_turn(replies):
    """A script from a list or a generator. In a generator, `yield reply` gives the request that follows the reply."""

    def play():
        yield
        yield from each(replies)
        while True:
            yield Say("That is all.")

    playing = play()
    next(playing)
    return playing.send


def each(replies):
    """For `yield from` in a script, which sends requests in: a list would refuse them."""
    return (reply for reply in replies) if isinstance(replies, list) else replies


def _strings(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)
