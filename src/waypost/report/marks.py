"""What is marked on the chart: each loss, finding, refusal and recovery, numbered in order."""

from array import array
from operator import attrgetter

from waypost.model import CommandFormatter, Event
from waypost.report import clock
from waypost.report.listing import Listing, Row, printed, words

_CAUSES = {
    "compacted": "The conversation was compacted.",
    "cleared": "The conversation was cleared.",
    "restarted": "The host was restarted.",
}
_LANES = {
    "loss": "resume,finding",
    "finding": "finding",
    "refusal": "refusal",
    "recovery": "resume,refusal,done,skipped,review",
}


class Marks:
    """Each lane has a listing of its own, so that a flood of losses cannot push out the one refusal."""

    def __init__(self, commands: CommandFormatter) -> None:
        self.listings = {lane: Listing(commands("log", "", f"--all --only {only}")) for lane, only in _LANES.items()}
        self.times = {lane: array("d") for lane in _LANES}
        self.total = 0
        self.unrecovered: Row | None = None  # the first loss or refusal since work was last recorded

    @property
    def rows(self) -> list[Row]:
        return sorted((row for listing in self.listings.values() for row in listing.rows), key=attrgetter("number"))

    def resume(self, event: Event, row: Row) -> None:
        found = event.get("findings")
        kinds = list(map(str, found)) if isinstance(found, list) else []
        cause = next((kind for kind in kinds if kind in _CAUSES), "")
        said = f"{_CAUSES[cause]} The brief was given." if cause else "The brief was asked for. No cause was reported."
        others = words(", ".join(kind for kind in kinds if kind != cause))
        self._setback("loss", row._replace(tag=cause or "resumed", text=said, detail=_labelled("Also found", others)))

    def finding(self, event: Event, row: Row) -> None:
        row = _told(event, row)._replace(detail=_labelled("Repair", words(event.get("repair"))))
        if row.tag in _CAUSES:
            self._setback("loss", row)
        else:
            self._add("finding", row)

    def refusal(self, event: Event, row: Row) -> None:
        offered, evidence = printed(event.get("summary")), printed(event.get("evidence"))
        detail = "\n".join(filter(None, [_labelled("The agent said", offered), _labelled("Evidence", evidence)]))
        self._setback("refusal", _told(event, row)._replace(detail=detail))

    def recovery(self, status: str, row: Row) -> None:
        if setback := self.unrecovered:
            delay = "" if row.at is None or setback.at is None else clock.duration(max(0, row.at - setback.at)) + " "
            said = f"Work was recorded again, {delay}after {setback.lane} {setback.number}."
            self._add("recovery", row._replace(tag=status, text=said))
            self.unrecovered = None

    def _setback(self, lane: str, row: Row) -> None:
        added = self._add(lane, row)
        self.unrecovered = self.unrecovered or added

    def _add(self, lane: str, row: Row) -> Row:
        self.total += 1
        row = row._replace(lane=lane, number=self.total)
        self.listings[lane].add(row)
        if row.at is not None:
            self.times[lane].append(row.at)
        return row


def _told(event: Event, row: Row) -> Row:
    return row._replace(tag=words(event.get("kind"), 40), text=printed(event.get("message")))


def _labelled(label: str, text: str) -> str:
    return f"{label}: {text}" if text else ""
