"""`waypost rescue`: a brief from a lost conversation."""

import time
from argparse import ArgumentParser, Namespace
from itertools import islice
from typing import Any

from waypost.api.project import Project
from waypost.cli import caller
from waypost.cli.commands import Run
from waypost.cli.reply import Reply, position_data
from waypost.conversation import loading
from waypost.conversation.loading import LoadedTranscript
from waypost.conversation.read import read
from waypost.errors import InputError
from waypost.masking import masked
from waypost.rehydrate import rescue
from waypost.rehydrate.budget import DEFAULT
from waypost.rehydrate.quoting import inline
from waypost.text import count

_LISTED = 10


def rescue_command(parser: ArgumentParser) -> Run:
    explained = "a transcript, pasted text, an id from --list, or - for standard input (default: this folder's latest)"
    parser.add_argument("file", nargs="?", help=explained)
    how = parser.add_mutually_exclusive_group()
    how.add_argument("--list", action="store_true", help="show this folder's latest conversations")
    how.add_argument("--save", metavar="NAME", help="also make a task of it")
    how.add_argument("--full", action="store_true", help="write the whole conversation as Markdown")
    parser.add_argument("--budget", type=int, default=DEFAULT, metavar="BYTES", help="the brief's most (%(default)s)")
    parser.add_argument("--encoding", metavar="NAME", help="such as cp932 or cp1252 (default: UTF-8 or UTF-16)")
    return _run


def _run(args: Namespace) -> Reply:
    if args.list and args.file:
        raise InputError("--list shows this folder's conversations and takes no file. Leave one of the two out.")
    if args.list:
        return _list()
    return _full(args) if args.full else _brief(args)


def _brief(args: Namespace) -> Reply:
    heard = _chosen(args)
    talk = heard.conversation
    text = rescue.brief(talk, heard.origin, args.budget)
    data = _data(heard) | {"brief": text, "prompts": list(map(masked, talk.prompts or ()))}
    if args.save is None:
        return Reply(text, data)
    from waypost.api.rescued import save

    project = Project.find()
    position = project.hold(caller.conversation(), save(project, args.save, talk)).status()
    counts = (
        f"{count(position.counts.total, 'step')}, {position.counts.done} done, {count(len(position.rules), 'rule')}"
    )
    saved = f"Saved as task {position.task}: {counts}. To carry on with it, run: waypost resume --task {position.task}"
    return Reply(f"{text}\n{saved}\n", position_data(position) | data)


def _full(args: Namespace) -> Reply:
    from waypost.rehydrate.full import markdown

    transcript = read(loading.named(args.file) if args.file else _chosen(args).location, encoding=args.encoding)
    pieces = markdown(transcript, transcript.host)
    return Reply("", {"markdown": "".join(pieces)}) if args.json else Reply("", {}, stream=pieces)


def _list() -> Reply:
    project = Project.find().root
    found = list(islice(loading.others(project, caller.conversation()), _LISTED))
    lines = [f"Conversations in {project}, newest first:" if found else f"No conversation was found for {project}."]
    for heard in found:
        talk, date = heard.conversation, time.strftime("%Y-%m-%d %H:%M", time.localtime(heard.location.modified))
        turn = "finished" if talk.turn == "finished" else "NOT finished"
        lines.append(f"\n{date}  {heard.host}, {count(talk.count, 'message')}, last turn {turn}")
        lines += [f"  | {inline(talk.first.text, 160, head=0.9)}"] if talk.first else []
        lines.append(f"  waypost rescue {heard.origin.word}")
    return Reply("\n".join(lines) + "\n", {"conversations": list(map(_data, found))})


def _chosen(args: Namespace) -> LoadedTranscript:
    if args.file:
        return loading.load(loading.named(args.file), encoding=args.encoding, keep_prompts=args.json)
    project = Project.find().root
    for heard in loading.others(project, caller.conversation(), keep_prompts=args.json):
        return heard
    raise InputError(
        f"No earlier conversation was found for {project}. Run this in the folder where it took place, or copy the chat"
        " into a file and run `waypost rescue FILE`."
    )


def _data(heard: LoadedTranscript) -> dict[str, Any]:
    talk, location = heard.conversation, heard.location
    return {
        "path": location.path,
        "id": location.id,
        "host": heard.host,
        "format": heard.format,
        "first": inline(talk.first.text, 200) if talk.first else None,
        "finished": talk.turn == "finished",
        "compactions": talk.compactions,
        "unreadable": talk.unreadable,
    }
