from waypost.api.project import Project
from waypost.commands.call import Caller, Reply
from waypost.recall import search
from waypost.recall.search import DEFAULT_LIMIT


def recall(
    caller: Caller, words: str, limit: int = DEFAULT_LIMIT, *, source: str | None = None, encoding: str | None = None
) -> Reply:
    """Find exact passages in this project's latest conversation, compacted parts included, and in the task."""
    task, conversation = caller.task_name, caller.conversation
    found = search.recall(
        words, Project.find(), task=task, conversation=conversation, source=source, encoding=encoding, limit=limit
    )
    return Reply(found.text, found.data)
