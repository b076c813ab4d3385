"""One worker's dealings with the books: taking units, and recording what became of them."""

from contextlib import AbstractContextManager
from typing import NamedTuple

from waypost.errors import InputError, Refused
from waypost.externalize import slots
from waypost.externalize.books import Store
from waypost.externalize.leases import Leases
from waypost.model import Outcome, Position, Unit
from waypost.recognize.proof import Claim
from waypost.rehydrate.brief import brief
from waypost.rehydrate.position import finding_line
from waypost.runner import prompts
from waypost.runner.options import ATTEMPTS
from waypost.runner.tally import Tally
from waypost.text import clip
from waypost.work import change, finish, survey
from waypost.work.visit import Visit, visiting

LEASE_SECONDS = 120.0  # renewed while the run lives


class Assignment(NamedTuple):
    here: Position
    units: list[Unit]  # empty if there is nothing to be had now
    prompt: str = ""
    batched: bool = False
    others_busy: bool = False


class Desk:
    def __init__(self, store: Store, worker: str, tally: Tally, *, reviewed: bool) -> None:
        self.store, self.worker, self._tally, self._reviewed = store, worker, tally, reviewed
        self.kind = "step"  # of the phase in hand

    def visit(self, phase: str = "") -> AbstractContextManager[Visit]:
        return visiting(self.store, worker=self.worker, phase=phase)

    def take(self) -> Assignment:
        with self.visit() as visit:
            visit.require_workable()
            books, leases = visit.books, self._live_leases(visit)
            units, self.kind = self._batch(visit, leases), books.ledger.phase.kind
            found = survey.world(books, units[0]) if units and books.ledger.phase.kind == "step" else []
            here = self._tally.position = visit.position(units[0] if units else None, found)
            self._tally.messages.extend(finding_line(finding) for finding in here.findings if finding.repaired)
            if not units:
                return Assignment(here, [], others_busy=any(lease.bars(self.worker) for lease in leases.held.values()))
            if untrusted := Claim.of(books, units[0], None).untrusted():
                self._tally.halt(f"{untrusted.message} Look at it, and allow it with `{untrusted.command}`.")
                return Assignment(here, [])
            leases.grant([unit.index for unit in units], self.worker, LEASE_SECONDS, review=self._reviewed)
            reviewed = self._reviewed or bool(books.memory.head.get("review"))
            told = brief(here, survey.past(books, here), ending=prompts.ending(here, units, reviewed=reviewed))
            notes = {unit.id: books.ledger.outcome(unit).reason for unit in units[1:]}
            return Assignment(here, units, prompts.work(told.text, here, units, notes), books.ledger.phase.batch > 1)

    def outcomes(self, units: list[Unit]) -> list[Outcome]:
        with self.visit(units[0].phase) as visit:
            return [visit.books.ledger.outcome(visit.unit(unit.id)) for unit in units]

    def hand_in(self, unit: Unit, summary: str, output: object) -> str:
        """Returns why it was refused, if it was."""
        offered = Outcome(unit.id, summary=summary, output=output, worker=self.worker)
        try:
            finish.done(lambda: self.visit(unit.phase), offered, "", 0)
        except Refused as refusal:
            finding = refusal.findings[0]
            return "\n".join(filter(None, [finding.message, finding.evidence]))
        except InputError as error:
            return str(error)
        return ""

    def fail(self, unit: Unit, cause: str, *, rejected: bool = False) -> bool:
        """Count a failed attempt, or work that a reviewer sent back. True if the unit is blocked now."""
        with self.visit(unit.phase) as visit:
            ledger, cause = visit.books.ledger, clip(cause, 4000)
            attempts = survey.failed(visit.books, unit, since_review=rejected)[0] + 1
            if rejected:
                change.reopen(visit, unit.id, cause)
            elif ledger.index.status(unit.index) != "open":  # someone else has settled it meanwhile
                return False
            fields = {"rev": ledger.outcome(unit).rev, "attempts": attempts, "message": cause}
            visit.record("failure", phase=unit.phase, unit=unit.id, **fields)
            if attempts >= ATTEMPTS:
                change.block(visit, unit.id, f"{attempts} attempts failed. The last: {cause}")
            return attempts >= ATTEMPTS

    def renew(self) -> None:
        with self.visit() as visit:
            leases = Leases(visit.books.ledger)
            own = [index for index, lease in leases.held.items() if lease.worker == self.worker]
            leases.grant(own, self.worker, LEASE_SECONDS)

    def release(self) -> None:
        with self.visit() as visit:
            Leases(visit.books.ledger).release({self.worker})

    def is_reviewed(self) -> bool:
        with self.visit() as visit:
            return finish.is_reviewed(visit.books, self.worker)

    def _live_leases(self, visit: Visit) -> Leases:
        leases = Leases(visit.books.ledger)
        others = {lease.worker for lease in leases.held.values()} - {self.worker}
        leases.release({worker for worker in others if slots.is_dead(self.store.folder, worker)})
        return leases

    def _batch(self, visit: Visit, leases: Leases) -> list[Unit]:
        """A unit that has failed goes alone, so that it cannot use up the attempts of others."""
        books, ledger = visit.books, visit.books.ledger
        units: list[Unit] = []
        for unit in map(ledger.unit, () if books.due_phase else leases.free_for(self.worker)):
            failed = survey.failed(books, unit)[0]
            if failed and units:
                break
            units.append(unit)
            if failed or len(units) == ledger.phase.batch:
                break
        return units[: self._tally.admit([unit.key for unit in units])]
