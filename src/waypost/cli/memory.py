"""The commands that write to a task's journal."""

from argparse import ArgumentParser, Namespace

from waypost.cli import caller
from waypost.cli.commands import Run
from waypost.cli.loop import add_worker
from waypost.cli.reply import Reply, of_position, position_data
from waypost.rehydrate.brief import rules_warning


def note_command(parser: ArgumentParser) -> Run:
    parser.add_argument("text", help="what is done, what is left, and any job that is running")
    add_worker(parser)

    def run(args: Namespace) -> Reply:
        task = caller.task(args)
        task.note(args.text, worker=args.worker)
        return of_position(task.status(args.worker)._replace(message="Recorded the note."))

    return run


def decide_command(parser: ArgumentParser) -> Run:
    parser.add_argument("text", help="what was settled")
    parser.add_argument("--why", default="", metavar="TEXT", help="the reason")
    add_worker(parser)

    def run(args: Namespace) -> Reply:
        task = caller.task(args)
        id = task.decide(args.text, args.why)
        return of_position(task.status(args.worker)._replace(message=f"Recorded decision {id}."), id=id)

    return run


def rule_command(parser: ArgumentParser) -> Run:
    parser.add_argument("text", help="the order, word for word")
    add_worker(parser)

    def run(args: Namespace) -> Reply:
        task = caller.task(args)
        id = task.rule(args.text)
        position = task.status(args.worker)
        warning = rules_warning(position)
        news = f"Recorded rule {id}. {warning}".strip()
        return of_position(position._replace(message=news), id=id, warning=warning or None)

    return run


def retire_command(parser: ArgumentParser) -> Run:
    parser.add_argument("id", help="the id of a rule or decision, as `waypost show` lists it")

    def run(args: Namespace) -> Reply:
        task = caller.task(args)
        task.retire(args.id)
        return of_position(task.status()._replace(message=f"Retired {args.id}."), id=args.id)

    return run


def shelve_command(parser: ArgumentParser) -> Run:
    def run(args: Namespace) -> Reply:
        task = caller.task(args)
        task.shelve()
        again = f"waypost resume --task {task.name}"
        text = f"Task {task.name} is shelved. Do no more work on it.\nIf you are asked to take it up, run: {again}\n"
        return Reply(text, position_data(task.status()) | {"shelved": True, "command": None})

    return run
