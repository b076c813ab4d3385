"""One worker's dealings with the books: taking units, and recording what became of them."""

import time
from contextlib import AbstractContextManager
from typing import NamedTuple

from waypost.core import change, checkpoint, position
from waypost.core.transaction import Transaction, visiting
from waypost.errors import InputError, Refused
from waypost.externalize import worker_locks
from waypost.externalize.leases import Lease, Leases
from waypost.externalize.store import Store
from waypost.externalize.version import retried
from waypost.model import Finding, Outcome, Position, Unit
from waypost.recognize import agent
from waypost.recognize.evidence import Claim
from waypost.rehydrate.brief import brief
from waypost.rehydrate.position import finding_line
from waypost.runner import prompts
from waypost.runner.options import ATTEMPTS
from waypost.runner.tally import Tally
from waypost.text import clip, some

LEASE_SECONDS = 120.0  # renewed while the run lives


class Assignment(NamedTuple):
    here: Position
    units: list[Unit]  # empty if there is nothing to be had now
    prompt: str = ""
    batched: bool = False
    others_busy: bool = False
    leftover: Unit | None = None  # one that an earlier run, or a live chat, left in review


def as_it_is_now(visit: Transaction, unit: Unit) -> Unit | None:
    """None if a replan has removed the unit, or given its id to other data, since it was handed out."""
    visit.require_workable(of_unit=True)
    now = visit.books.ledger.find(unit.id)
    return now if now and now.key == unit.key else None


class Desk:
    def __init__(self, store: Store, worker: str, tally: Tally, *, reviewed: bool) -> None:
        self.store, self.worker, self._tally, self._reviewed = store, worker, tally, reviewed
        self.kind = "step"  # of the phase in hand
        self._new = True  # a lease in its name is then a dead run's

    def visit(self, phase: str = "") -> AbstractContextManager[Transaction]:
        return visiting(self.store, worker=self.worker, phase=phase)

    @retried
    def take(self) -> Assignment:
        with self.visit() as visit:
            visit.require_workable(of_unit=True)  # a phase that cannot open ends the run in the usual way, below
            leases = self._live_leases(visit)
            units, self.kind = self._batch(visit, leases), visit.books.ledger.phase.kind
            found = position.world(visit.books, units[0]) if units and self.kind == "step" else []
            found += self._interrupted(visit, units, leases)
            here = self._tally.position = visit.position(units[0] if units else None, found)
            self._tally.messages.extend(finding_line(finding) for finding in here.findings if finding.repaired)
            if obstacle := next((finding for finding in here.findings if finding.kind == "phase-input"), None):
                self._tally.obstacle = obstacle._replace(command="")
                self._tally.halt("")
            taken = self._assign(visit, here, units, leases) if units else self._idle(visit, here, leases)
            if self._reviewed:
                in_hand = [taken.leftover] if taken.leftover else taken.units
                worker_locks.hold(self.store.folder, self.worker, [unit.key for unit in in_hand])
            return taken

    @retried
    def outcomes(self, units: list[Unit]) -> list[tuple[Unit, Outcome]]:
        """Without the units that the user has overtaken meanwhile, by a replan or by reopening an earlier phase."""
        with self.visit(units[0].phase) as visit:
            ledger, current = visit.books.ledger, visit.books.current
            pairs = [(unit, ledger.outcome(now)) for unit in units if (now := as_it_is_now(visit, unit))]
            return [(unit, outcome) for unit, outcome in pairs if ledger is current or outcome.status != "open"]

    @retried
    def hand_in(self, unit: Unit, summary: str, output: object) -> str:
        """Returns why it was refused, if it was."""
        offered = Outcome(unit.id, summary=summary, output=output, worker=self.worker)
        try:
            checkpoint.done(lambda: self.visit(unit.phase), offered, "", 0)
        except Refused as refusal:
            finding = refusal.findings[0]
            return "\n".join(filter(None, [finding.message, finding.evidence]))
        except InputError as error:
            return str(error)
        return ""

    @retried
    def fail(self, unit: Unit, cause: str, *, rejected: bool = False) -> bool:
        """Count a failed attempt, or work that a reviewer sent back. True if the unit is blocked now."""
        with self.visit(unit.phase) as visit:
            ledger, cause, now = visit.books.ledger, clip(cause, 4000), as_it_is_now(visit, unit)
            if not now or ledger.index.status(now.index) != ("review" if rejected else "open"):
                return False  # someone else has settled it meanwhile
            attempts = position.failed(visit.books, now, since_review=rejected)[0] + 1
            if rejected:
                change.reopen(visit, unit.id, cause)
                visit.focus(unit.phase)
            fields = {"rev": ledger.outcome(now).rev, "attempts": attempts, "message": cause}
            visit.record("failure", phase=unit.phase, unit=unit.id, **fields)
            if attempts >= ATTEMPTS:
                change.block(visit, unit.id, f"{attempts} attempts failed. The last: {cause}")
            return attempts >= ATTEMPTS

    @retried
    def renew(self) -> None:
        with self.visit() as visit:
            leases = Leases(visit.books.ledger)
            own = [index for index, lease in leases.held.items() if lease.worker == self.worker]
            leases.grant(own, self.worker, LEASE_SECONDS)

    @retried
    def release(self) -> None:
        with self.visit() as visit:
            Leases(visit.books.ledger).release({self.worker})

    @retried
    def is_reviewed(self) -> bool:
        with self.visit() as visit:
            return checkpoint.is_reviewed(visit.books, self.worker)

    def _assign(self, visit: Transaction, here: Position, units: list[Unit], leases: Leases) -> Assignment:
        books = visit.books
        if untrusted := Claim.of(books, units[0], None).untrusted():
            self._tally.halt(f"{untrusted.message} Look at it, and allow it with `{untrusted.command}`.")
            return Assignment(here, [])
        leases.grant([unit.index for unit in units], self.worker, LEASE_SECONDS, review=self._reviewed)
        reviewed = self._reviewed or bool(books.memory.head.get("review"))
        told = brief(here, position.past(books, here), ending=prompts.ending(here, units, reviewed=reviewed))
        notes = {unit.id: books.ledger.outcome(unit).reason for unit in units[1:]}
        return Assignment(here, units, prompts.work(told.text, here, units, notes), books.ledger.phase.batch > 1)

    def _idle(self, visit: Transaction, here: Position, leases: Leases) -> Assignment:
        """Decided under the lock that found no work, or a worker could leave just as another made some."""
        ledger, busy = visit.books.ledger, any(lease.bars(self.worker) for lease in leases.held.values())
        if not self._reviewed or not here.counts.review:
            return Assignment(here, [], others_busy=busy)
        hands = worker_locks.reviewing(self.store.folder)
        theirs = {key for worker, keys in hands.items() if worker != self.worker for key in keys}
        waiting = map(ledger.unit, ledger.index.having("review"))
        unit = next((unit for unit in waiting if unit.key not in theirs and unit.key not in self._tally.unclear), None)
        leftover = unit if unit and self._tally.admit([unit.key]) else None
        return Assignment(here, [], others_busy=busy or bool(theirs), leftover=leftover)

    def _interrupted(self, visit: Transaction, units: list[Unit], leases: Leases) -> list[Finding]:
        ids = [unit.id for unit in units if (lease := leases.held.get(unit.index)) and lease.worker != self.worker]
        return [agent.interrupted(f"{self.kind} {some(ids)}")] if ids else []

    def _live_leases(self, visit: Transaction) -> Leases:
        """A run's lease lasts exactly as long as the run, whatever the clock says: a laptop may have slept."""
        leases = Leases(visit.books.ledger)
        others = {lease.worker for lease in leases.held.values() if worker_locks.is_slot(lease.worker)} - {self.worker}
        dead = {worker for worker in others if worker_locks.is_dead(self.store.folder, worker)}
        if self._new:
            dead.add(self.worker)
            self._new = False
        changed = {
            index: Lease("", 0) if lease.worker in dead else lease._replace(until=time.time() + LEASE_SECONDS)
            for index, lease in leases.held.items()
            if lease.worker in dead or (lease.worker in others and not lease.bars(self.worker))
        }
        if changed:
            leases.held |= changed
            leases.save()
        return leases

    def _batch(self, visit: Transaction, leases: Leases) -> list[Unit]:
        """A unit that has failed goes alone, so that it cannot use up the attempts of others."""
        books, ledger = visit.books, visit.books.ledger
        units: list[Unit] = []
        for unit in map(ledger.unit, () if books.due_phase else leases.free_for(self.worker)):
            failed = position.failed(books, unit)[0]
            if failed and units:
                break
            units.append(unit)
            if failed or len(units) == ledger.phase.batch:
                break
        return units[: self._tally.admit([unit.key for unit in units])]
