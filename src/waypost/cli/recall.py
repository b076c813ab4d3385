"""`waypost recall`."""

from argparse import ArgumentParser, Namespace

from waypost.api.project import Project
from waypost.cli import caller
from waypost.cli.commands import Run
from waypost.cli.reply import Reply
from waypost.recall.search import DEFAULT_LIMIT, recall


def recall_command(parser: ArgumentParser) -> Run:
    parser.add_argument("words", nargs="+", metavar="WORDS", help="what to look for, in any language")
    explained = "a transcript, an id from `rescue --list`, or - (default: this conversation)"
    parser.add_argument("--from", dest="source", metavar="FILE", help=explained)
    parser.add_argument("--limit", type=int, default=DEFAULT_LIMIT, metavar="N", help="most passages (%(default)s)")
    parser.add_argument("--encoding", metavar="E", help="the transcript's, if it is not UTF-8")
    return _run


def _run(args: Namespace) -> Reply:
    found = recall(
        " ".join(args.words),
        Project.find(),
        task=args.task,
        conversation=caller.conversation(),
        source=args.source,
        encoding=args.encoding,
        limit=args.limit,
    )
    return Reply(found.text, found.data)
