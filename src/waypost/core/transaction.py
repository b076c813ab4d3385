"""One call's stay in a task's books: it puts them in order on the way in, and answers or refuses on the way out."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING, NoReturn

from waypost.core import marks, position
from waypost.errors import InputError, Refused
from waypost.externalize import baseline, journal, outputs
from waypost.externalize.leases import DEFAULT_SECONDS, Leases
from waypost.externalize.state import TaskState
from waypost.externalize.store import Store
from waypost.model import Brief, Finding, Outcome, Position, Unit
from waypost.recognize import agent, edits, storage
from waypost.rehydrate.brief import brief
from waypost.rehydrate.budget import DEFAULT
from waypost.system import checkout, disk

if TYPE_CHECKING:
    from waypost.conversation.layer import Conversation

_OF_PROGRESS = ("cursor-ahead", "cursor-behind", "progress-lost")
_MAY_RETURN = " If a stash or another branch has that work, it counts again when git brings it back."
_SERVED = "All of it still holds. It is served from .waypost/local, and the next call that records writes it back."


@contextmanager
def visiting(
    store: Store,
    untold: list[Finding] | None = None,
    *,
    worker: str = "",
    phase: str = "",
    write: bool = True,
    rescan: bool = False,
    look: bool = False,
) -> Iterator["Transaction"]:
    """With `look`, the caller only wants the brief, so it gets that even where nothing can be written."""
    untold = [] if untold is None else untold
    with ExitStack() as stack:
        try:
            with ExitStack() as attempt:
                visit = Transaction(
                    attempt.enter_context(store.open(write=write, rescan=rescan, worker=worker or "")), untold
                )
                if write:
                    visit.repair(look=look, now=rescan)
                    if not (look and visit.books.journal.deferring):
                        visit.advance()
                stack.push(attempt.pop_all())
        except disk.DiskError as error:
            if not look or not isinstance(error.__cause__, OSError):
                raise
            visit = Transaction(stack.enter_context(store.open(write=False, worker=worker or "")), untold)
            visit.unwritable = error.__cause__
        if phase:
            visit.focus(phase)
        yield visit


class Transaction:
    def __init__(self, books: TaskState, untold: list[Finding]) -> None:
        """`untold` outlives the visit. It holds the repairs that no reply has mentioned yet."""
        self.books, self._untold = books, untold
        self.unwritable: OSError | None = None
        self._findings = [] if books.is_in_order() else storage.findings(books)

    def repair(self, *, look: bool = False, now: bool = False) -> None:
        """Make the safe repairs. If git has taken lines away, those of tracked files wait, unless wanted `now`."""
        books = self.books
        # Work cannot be recorded in a phase that needs repair, so there only a call that looks can wait.
        can_wait = not now and (look or all(ledger.whole for ledger in books.ledgers))
        books.journal.deferring = can_wait and self._git_took_lines()
        if books.journal.deferring:
            self._defer_repairs()
        elif mendable := [finding for finding in self._findings if finding.repair]:
            from waypost.externalize.repair import repair

            repair(books, mendable)
            self._untold += [finding._replace(repaired=True) for finding in mendable]
            self._findings = storage.findings(books)

    def _git_took_lines(self) -> bool:
        journal, kinds = self.books.journal, {finding.kind for finding in self._findings}
        if not (journal.is_behind or kinds & {"cursor-ahead", "progress-lost"}):
            return False
        damaged = not journal.whole or kinds & {"torn-line", "corrupt-line"}  # which git never leaves
        return not damaged and checkout.top(os.path.realpath(self.books.folder.path)) is not None

    def _defer_repairs(self) -> None:
        """Repair only progress.json, which git ignores, and note each finding once in the backup."""
        from waypost.externalize.repair import finding_entry, repair_progress

        books, standing = self.books, []
        noted = {entry.get("message") for entry in books.journal.pending}
        entries = []
        for finding in self._findings:
            if finding.kind in _OF_PROGRESS:
                hint = _MAY_RETURN if finding.kind == "cursor-ahead" else ""
                self._untold.append(finding := finding._replace(repaired=True, repair=finding.repair + hint))
                entries.append(finding_entry(finding))
                continue
            if finding.repair == storage.WRITTEN_BACK:
                finding = finding._replace(repaired=True, repair=_SERVED)
            if finding.message not in noted:
                entries.append(finding_entry(finding if finding.repaired else finding._replace(repair="")))
            standing.append(finding)
        if entries:
            books.journal.append(*entries)
        if len(standing) < len(self._findings):
            repair_progress(books)
        self._findings = standing

    def advance(self) -> None:
        """Open phases until one has work to do."""
        if outdated := self.books.outdated:
            self.record("stale", phases=outdated)
        while self.books.due_phase and not any(finding.stops for finding in self._findings):
            from waypost.core.phases import advance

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
        self._findings = storage.findings(self.books)
        self.repair(now=True)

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
        if not self.books.journal.deferring:
            self._findings = [
                f._replace(repair=storage.WRITTEN_BACK) if f.repair == _SERVED else f for f in self._findings
            ]
        found = [*self._findings, *self._untold, *(findings or ())]
        self._untold.clear()
        return position.position(self.books, unit, found, news)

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
        unit = position.due(books, leases)
        if not unit or lease is None:
            return unit, []
        inherited = agent.taken_over(books, unit, leases)
        leases.grant([unit.index], books.commands.worker, lease)
        return unit, inherited

    def brief(self, here: Position, budget: int = DEFAULT) -> Brief:
        return brief(here, position.past(self.books, here), budget)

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
        if not (self.unwritable or books.journal.deferring):
            with suppress(OSError):  # the finding then stands, with its command
                self.repair_layer()
        leases = Leases(books.ledger)
        unit = position.due(books, leases)
        found = [*losses, *position.world(books, unit), *agent.after_loss(books, unit, new=journal)]
        if books.due_phase and not any(finding.stops for finding in self._findings):
            found.append(Finding("phase-input", f"Phase {books.due_phase.name} has not read its input yet."))
        here = self.position(unit, found)
        past = position.past(books, here, talk, budget)
        told = brief(here, past, budget)  # first, so that a budget which is too small records nothing
        if journal and not self.unwritable:
            before = books.journal.file.stamp, len(books.journal.pending)
            try:
                self._record_loss(here, leases)
            except FileNotFoundError:
                raise
            except OSError as error:
                if (books.journal.file.stamp, len(books.journal.pending)) == before:  # or only a cache has failed
                    self.unwritable = error
        if not self.unwritable:
            return told
        message = f"Nothing was recorded, and no work can be until this is mended: {disk.cause(self.unwritable)}."
        warning = Finding("read-only", f"{message} {disk.cure(self.unwritable)}")
        return brief(here._replace(findings=(warning, *here.findings)), past, budget)

    def _record_loss(self, here: Position, leases: Leases) -> None:
        books, unit = self.books, here.unit
        if unit and books.commands.worker:
            leases.grant([unit.index], books.commands.worker, DEFAULT_SECONDS)
        if not baseline.load(books.folder):
            marks.rebase(books)
        self.record(
            "resume",
            phase=here.phase,
            cursor=here.cursor,
            unit=unit.id if unit else "",
            mark=agent.loss_mark(books),
            findings=sorted({finding.kind for finding in here.findings}),
        )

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
        unit = position.due(self.books)
        # Of an agent whose check has just failed, it is no news that files have changed.
        unfinished = reason.command.startswith(("waypost done", "waypost trust"))
        here = self.position(
            unit, [f for f in position.world(self.books, unit) if not (unfinished and f.kind == "unrecorded-work")]
        )
        here = here._replace(findings=(reason, *(finding for finding in here.findings if finding != reason)))
        raise Refused(brief(here, position.past(self.books, here), refused=True))
