"""Decides whether a streak can follow a `done`, and works out its turns."""

import marshal
from collections.abc import Iterator

from waypost.externalize import leases, lines, outputs, progress
from waypost.externalize.books import Books
from waypost.externalize.streak import Streak, Turn
from waypost.model import Outcome, Position, Unit
from waypost.work.finish import recorded

_MOST_TURNS = 512
_MOST_BYTES = 1 << 19  # of the records' data


def foresee(books: Books, here: Position, previous: Streak | None) -> Streak | None:
    """`here` is what that `done` answers. Streaks grow while they last, so that one that is broken wastes little."""
    head, unit, last = books.memory.head, here.unit, books.ledger.appended
    if not unit or here.kind != "record" or unit.has_evidence or len(head["phases"]) > 1 or head.get("review"):
        return None
    if not last or here.findings or here.commands.worker or leases.Leases(books.ledger).held:
        return None
    most = min(4 * previous.taken + 2 if previous else 2, _MOST_TURNS)
    try:
        turns = list(_turns(books, here, unit, last, most)) if books.is_in_order() else []
        return Streak(books, turns) if turns else None
    except OSError:  # such as too many open files, which is no reason to fail a checkpoint that has been made
        return None


def _turns(books: Books, here: Position, unit: Unit, last: tuple[str, int], most: int) -> Iterator[Turn]:
    ledger, after, rev = books.ledger, lines.json_string(last[0]), last[1]
    stated = progress.template(ledger.phase.name, books.memory.given)
    ahead = zip(ledger.index.foresee(most), ledger.stretch(unit.index + 1, _MOST_BYTES), strict=False)
    for (entry, cursor, counts), following in ahead:
        id, news, untouched = lines.json_string(unit.id), recorded("record", unit, "done"), Outcome(following.id)
        yield Turn(
            unit.id,
            marshal.dumps(tuple(unit)),
            leases.handed_out(ledger.phase.digest, unit.index),
            outputs.blank(id, unit.digest, after, rev),
            entry,
            stated % (cursor, id.encode()),
            here._replace(cursor=cursor, counts=counts, unit=following, outcome=untouched, news=news),
        )
        unit, after, rev = following, id, 1
