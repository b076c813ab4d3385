"""One call's stay in a task's books: it puts them in order on the way in, and answers or refuses on the way out."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, NoReturn

from waypost.errors import InputError, Refused
from waypost.externalize import baseline, journal, outputs
from waypost.externalize.books import Books
from waypost.externalize.leases import DEFAULT_SECONDS, Leases
from waypost.externalize.store import Store
from waypost.model import Brief, Finding, Outcome, Position, Unit
from waypost.recognize import agent, cursor, edits
from waypost.rehydrate.brief import brief
from waypost.rehydrate.budget import DEFAULT
from waypost.work import marks, survey

if TYPE_CHECKING:
    from waypost.conversation.layer import Conversation


@contextmanager
def visiting(
    store: Store,
    untold: list[Finding] | None = None,
    *,
    worker: str = "",
    phase: str = "",
    write: bool = True,
    rescan: bool = False,
) -> Iterator["Visit"]:
    with store.open(write=write, rescan=rescan, worker=worker or "") as books:
        visit = Visit(books, [] if untold is None else untold)
        if write:
            visit.repair()
            visit.advance()
        if phase:
            visit.focus(phase)
        yield visit


class Visit:
    def __init__(self, books: Books, untold: list[Finding]) -> None:
        """`untold` outlives the visit. It holds the repairs that no reply has mentioned yet."""
        self.books, self._untold = books, untold
        self._findings = [] if books.is_in_order() else cursor.findings(books)

    def repair(self) -> None:
        if mendable := [finding for finding in self._findings if finding.repair]:
            from waypost.externalize.repair import repair

            repair(self.books, mendable)
            self._untold += [finding._replace(repaired=True) for finding in mendable]
            self._findings = cursor.findings(self.books)

    def advance(self) -> None:
        """Open phases until one has work to do."""
        if outdated := self.books.outdated:
            self.record("stale", phases=outdated)
        while self.books.due_phase and not any(finding.stops for finding in self._findings):
            from waypost.work.phases import advance

            if obstacle := advance(self.books):
                self._findings.append(obstacle)
            else:
                self.look_again()

    def focus(self, phase: str) -> None:
        opened = [ledger.phase.name for ledger in self.books.ledgers]
        if phase in opened:
            self.books.focus = phase
        elif phase in (later.name for later in self.books.memory.phases):
            message = f"Phase {phase} has not opened: phase {self.books.ledger.phase.name} comes first."
            self.refuse(Finding("skipped-ahead", message, self.books.commands("next")))
        else:
            raise InputError(f"There is no phase {phase!r}. Choose from: {', '.join(opened)}.")

    def look_again(self) -> None:
        """After a replan, which makes orphans of the lines of a record whose data has changed."""
        self._findings = cursor.findings(self.books)
        self.repair()

    def repair_layer(self) -> None:
        if unreadable := {name: finding for name, finding in edits.layer_files(self.books) if finding.repair}:
            from waypost.externalize.repair import restore_layer

            restore_layer(self.books, unreadable)
            self._untold += [finding._replace(repaired=True) for finding in unreadable.values()]

    def require_workable(self, offered: Outcome | None = None, *, of_unit: bool = False) -> None:
        if self.books.memory.shelved:
            name = self.books.folder.name
            raise InputError(
                f"Task {name} is shelved. If you were asked to take it up, run `waypost resume --task {name}`."
            )
        for finding in self._findings:
            # A phase that cannot open is mended by redoing the one before it, so that has to stay possible.
            if finding.stops and not (finding.kind == "phase-input" and of_unit):
                self.refuse(finding, offered)

    def unit(self, id: str, offered: Outcome | None = None) -> Unit:
        self.require_workable(offered, of_unit=True)
        ledger = self.books.ledger
        return ledger.find(id) or self.refuse(agent.unknown(self.books, ledger, id), offered)

    def record(self, event: str, **fields: object) -> None:
        self.books.journal.append(journal.entry(event, **fields))

    def position(self, unit: Unit | None, findings: list[Finding] | None = None, news: str = "") -> Position:
        found = [*self._findings, *self._untold, *(findings or ())]
        self._untold.clear()
        return survey.position(self.books, unit, found, news)

    def answer(self, news: str = "", *, lease: float | None = None) -> Position:
        """The position. With `lease`, its unit is handed out for that many seconds."""
        return self.position(*self.due(lease), news)

    def due(self, lease: float | None) -> tuple[Unit | None, list[Finding]]:
        """The unit to work on, handed out if there is a `lease`, and what its new holder should be told."""
        books = self.books
        books.focus = ""
        if self._findings and not books.due_phase:
            self._findings = [finding for finding in self._findings if finding.kind != "phase-input"]
        self.advance()
        leases = Leases(books.ledger)
        unit = survey.due(books, leases)
        if not unit or lease is None:
            return unit, []
        inherited = agent.taken_over(books, unit, leases)
        leases.grant([unit.index], books.commands.worker, lease)
        return unit, inherited

    def brief(self, here: Position, budget: int = DEFAULT) -> Brief:
        return brief(here, survey.past(self.books, here), budget)

    def resume(
        self,
        budget: int = DEFAULT,
        *,
        losses: Sequence[Finding] = (),
        talk: "Conversation | None" = None,
        journal: bool = True,
    ) -> Brief:
        """`losses` is what the host has told us. Without `journal`, this is the same loss being told again."""
        books = self.books
        self.repair_layer()
        leases = Leases(books.ledger)
        unit = survey.due(books, leases)
        here = self.position(unit, [*losses, *survey.world(books, unit), *agent.after_loss(books, unit, new=journal)])
        told = brief(here, survey.past(books, here, talk, budget), budget)
        if not journal:
            return told
        kinds = sorted({finding.kind for finding in here.findings})
        self.record(
            "resume",
            phase=here.phase,
            cursor=here.cursor,
            unit=unit.id if unit else "",
            mark=agent.loss_mark(books),
            findings=kinds,
        )
        if unit and books.commands.worker:
            leases.grant([unit.index], books.commands.worker, DEFAULT_SECONDS)
        if not baseline.load(books.folder):
            marks.rebase(books)
        return told

    def refuse(self, reason: Finding, offered: Outcome | None = None) -> NoReturn:
        """Whoever needs refusing has probably lost their memory, so the refusal is a whole brief."""
        if offered:
            outputs.encode(offered, "", None)  # what is too large for the output is too large for the journal
        kept = {"unit": offered.id, "summary": offered.summary, "output": offered.output} if offered else {}
        evidence = {"evidence": reason.evidence} if reason.evidence else {}
        self.record(
            "refusal", kind=reason.kind, message=reason.message, phase=self.books.ledger.phase.name, **kept, **evidence
        )
        self.books.focus = ""
        unit = survey.due(self.books)
        # Of an agent whose check has just failed, it is no news that files have changed.
        unfinished = reason.command.startswith(("waypost done", "waypost trust"))
        here = self.position(
            unit, [f for f in survey.world(self.books, unit) if not (unfinished and f.kind == "unrecorded-work")]
        )
        here = here._replace(findings=(reason, *(finding for finding in here.findings if finding != reason)))
        raise Refused(brief(here, survey.past(self.books, here), refused=True))
