import time
from itertools import islice
from typing import Any

from waypost.api.project import Project
from waypost.commands.call import Caller, Reply, position_data
from waypost.conversation import loading
from waypost.conversation.loading import LoadedTranscript
from waypost.conversation.read import read
from waypost.errors import InputError
from waypost.masking import masked
from waypost.rehydrate.budget import RESCUE
from waypost.rehydrate.quoting import inline
from waypost.rehydrate.rescue import brief, to_take_over
from waypost.text import count

_LISTED = 10


def rescue(
    caller: Caller,
    file: str | None = None,
    *,
    list_all: bool = False,
    save: str | None = None,
    full: bool = False,
    budget: int = RESCUE,
    encoding: str | None = None,
) -> Reply:
    """Give the brief of a lost conversation."""
    if list_all and file:
        raise InputError("--list shows this folder's conversations and takes no file. Leave one of the two out.")
    if list_all:
        return _list(caller)
    if full:
        return _full(caller, file, encoding)
    loaded = _chosen(caller, file, encoding)
    conversation, project = loaded.conversation, Project.find()
    named = conversation.id or loaded.location.path  # hosts put the id in the path
    statements = next((one for one in project.all_statements() if one.conversation and one.conversation in named), None)
    recorded = to_take_over(statements.recorded(), statements.patterns()) if statements else []
    text = brief(conversation, loaded.origin, budget, recorded=recorded)
    data = _data(loaded) | {"brief": text, "prompts": list(map(masked, conversation.prompts or ()))}
    if save is None:
        return Reply(text, data)
    from waypost.api import rescued

    position = project.hold(caller.conversation, rescued.save(project, save, conversation, statements)).status()
    counts = (
        f"{count(position.counts.total, 'step')}, {position.counts.done} done, {count(len(position.rules), 'rule')}"
    )
    saved = f"Saved as task {position.task}: {counts}. To carry on with it, run: waypost resume --task {position.task}"
    return Reply(f"{text}\n{saved}\n", position_data(position) | data)


def _full(caller: Caller, file: str | None, encoding: str | None) -> Reply:
    from waypost.rehydrate.full import markdown

    transcript = read(loading.named(file) if file else _chosen(caller, file, encoding).location, encoding=encoding)
    pieces = markdown(transcript, transcript.host)
    return Reply("", {"markdown": "".join(pieces)}) if caller.wants_json else Reply("", {}, stream=pieces)


def _list(caller: Caller) -> Reply:
    project = Project.find().root
    found = list(islice(loading.others(project, caller.conversation), _LISTED))
    lines = [f"Conversations in {project}, newest first:" if found else f"No conversation was found for {project}."]
    for loaded in found:
        conversation = loaded.conversation
        date = time.strftime("%Y-%m-%d %H:%M", time.localtime(loaded.location.modified))
        turn = "finished" if conversation.turn == "finished" else "NOT finished"
        lines.append(f"\n{date}  {loaded.host}, {count(conversation.count, 'message')}, last turn {turn}")
        lines += [f"  | {inline(conversation.first.text, 160, head=0.9)}"] if conversation.first else []
        lines.append(f"  waypost rescue {loaded.origin.word}")
    return Reply("\n".join(lines) + "\n", {"conversations": list(map(_data, found))})


def _chosen(caller: Caller, file: str | None, encoding: str | None) -> LoadedTranscript:
    if file:
        return loading.load(loading.named(file), encoding=encoding, keep_prompts=caller.wants_json)
    project = Project.find().root
    for loaded in loading.others(project, caller.conversation, keep_prompts=caller.wants_json):
        return loaded
    raise InputError(
        f"No earlier conversation was found for {project}. Run this in the folder where it took place, or copy the chat"
        " into a file and run `waypost rescue FILE`."
    )


def _data(loaded: LoadedTranscript) -> dict[str, Any]:
    conversation, location = loaded.conversation, loaded.location
    return {
        "path": location.path,
        "id": location.id,
        "host": loaded.host,
        "format": loaded.format,
        "first": inline(conversation.first.text, 200) if conversation.first else None,
        "finished": conversation.turn == "finished",
        "compactions": conversation.compactions,
        "unreadable": conversation.unreadable,
    }
