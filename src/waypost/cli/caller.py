"""Who is calling, and which task they mean."""

import os
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING

from waypost.api.project import Project
from waypost.hosts import registry
from waypost.task import Task

if TYPE_CHECKING:
    from waypost.conversation.layer import Conversation

CONVERSATION_VARIABLES = ("WAYPOST_CONVERSATION", *registry.session_variables())
_named = ContextVar("conversation", default="")


@contextmanager
def as_conversation(id: str) -> Iterator[None]:
    """For a server, whose calls come from several conversations."""
    token = _named.set(id)
    try:
        yield
    finally:
        _named.reset(token)


def conversation() -> str:
    """The id that the host gives the shell of this conversation, if it gives one."""
    return _named.get() or next(filter(None, map(os.environ.get, CONVERSATION_VARIABLES)), "")


def worker() -> str:
    """The name that `waypost run`, or the user, gave this process."""
    return os.environ.get("WAYPOST_WORKER", "")


def given_units() -> list[str]:
    """The ids that `waypost run` gave this process, if it started it."""
    return os.environ.get("WAYPOST_UNITS", "").splitlines()


def talk() -> "Conversation | None":
    if not conversation():
        return None
    from waypost.conversation.loading import own

    return own(conversation())


def task(args: Namespace) -> Task:
    return Project.find().select(args.task, conversation())


def held_task(args: Namespace) -> Task:
    """As `task`, and from now on this conversation holds it."""
    project = Project.find()
    return project.hold(conversation(), project.select(args.task, conversation()))
