"""Compares a task's files with each other: the cursor with the output, and each file with itself. The output wins."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from waypost.externalize import added_steps
from waypost.externalize.phase_log import LostLine, PhaseLog
from waypost.externalize.progress import Progress
from waypost.externalize.state import TaskState
from waypost.model import Finding, Outcome
from waypost.system.jsonl import BadLine
from waypost.text import count, one_line, plain, size, some

MOST_OF_A_KIND = 20
_LONGEST_IN_A_COMMAND = 400  # bytes: a brief never shortens its closing command
_ASIDE = "The bytes were moved to the task's damaged/ folder."


def findings(state: TaskState) -> list[Finding]:
    found = list(bad_lines("journal.jsonl", state.journal.bad_lines))
    if state.journal.missing_start:
        message = "journal.jsonl should begin with the task's goal and rules, but that line is missing."
        found.append(Finding("gap", message, repair="It was rebuilt from the other files."))
    elif lost := lost_statements(state):
        found.append(lost)
    for log in state.logs:
        if not log.intact:
            found += _phase(state, log)
    if all(log.readable for log in state.logs):
        found += _progress(state)
    return [one if one.command else one._replace(command=state.commands()("check --repair")) for one in found]


def lost_statements(state: TaskState) -> Finding | None:
    """Report the rules, decisions, notes and retirements that this machine has seen and the journal lacks."""
    if not (kinds := Counter(state.journal.lost)):
        return None
    listed = ", ".join(count(number, "retirement" if kind == "retire" else kind) for kind, number in kinds.items())
    message = f"journal.jsonl lacks what this machine has recorded: {listed}."
    repair = "All of it still holds, and was written back from the backup in .waypost/local."
    return Finding("gap", message, state.commands()("check --repair"), repair=repair)


def lost_steps(state: TaskState) -> list[Finding]:
    """Report added steps that git has taken away. They are not put back, since a stash may bring them."""
    return [_lost_step(state, words) for words in added_steps.lost(state)] if state.current.kind == "step" else []


def _lost_step(state: TaskState, words: str) -> Finding:
    commands = state.commands()
    message = (
        f"A step was added by command, and the files no longer have it: {one_line(words, 300)}."
        f" A stash may have it. If the user dropped it on purpose, run `{commands('check --repair')}` instead."
    )
    if size(words) > _LONGEST_IN_A_COMMAND:
        words = f"<its title and text, from {state.directory.shown(state.directory.local(added_steps.NAME))}>"
    repair = "The task goes on without it."
    return Finding("gap", message, commands("add", plain(words)), repair=repair, comes_first=state.complete)


def bad_lines(file: str, lines: list[BadLine], repair: str = _ASIDE) -> Iterator[Finding]:
    for kind, group in groupby(sorted(lines), key=lambda line: line.kind):
        alike = list(group)
        for line in alike[:MOST_OF_A_KIND]:
            yield Finding(kind, f"{file} line {line.number} {_what_is_wrong(line)}.", repair=repair)
        if rest := alike[MOST_OF_A_KIND:]:
            message = f"{file} has {len(rest):,} more such lines, from line {rest[0].number} to {rest[-1].number}."
            yield Finding(kind, message, repair=repair)


def _what_is_wrong(line: BadLine) -> str:
    seen = one_line(line.raw[:400].decode(errors="replace"), 80)
    return {
        "torn-line": f"should be a whole JSON line, but is cut off after {len(line.raw)} bytes: {seen}",
        "corrupt-line": f"should be a JSON object with the usual fields, but reads: {seen}",
        "duplicate": f"repeats an earlier line for unit {one_line(line.detail)}; there should be one",
        "orphan": f"should belong to a unit, but has {one_line(line.detail)}",
    }[line.kind]


def _phase(state: TaskState, log: PhaseLog) -> Iterator[Finding]:
    file = f"phases/{log.name}/output.jsonl"
    if not log.readable:
        yield _units_changed(state, log)
    elif not log.output_file.exists:
        repair = "It is empty now, so every unit is open again."
        yield Finding("gap", f"{file} should exist, but is gone.", repair=repair)
    else:
        lost_lines, conflicts = log.lost_lines, log.conflicts
        yield from bad_lines(file, log.bad_lines)
        yield from (_gap(file, log, lost) for lost in lost_lines[:MOST_OF_A_KIND])
        if rest := [lost.unit.id for lost in lost_lines[MOST_OF_A_KIND:]]:
            yield Finding("gap", f"{file} has also lost the lines of {some(rest)}.", repair="They are open again.")
        for first, second in conflicts[:MOST_OF_A_KIND]:
            message = f"{file} has two lines for {log.kind} {first.id} at rev {first.rev}:"
            yield Finding("conflict", f"{message} {_line(first)}, and {_line(second)}.", repair="It is open again.")
        if rest := [first.id for first, _ in conflicts[MOST_OF_A_KIND:]]:
            yield Finding("conflict", f"{file} also has rival lines for {some(rest)}.", repair="They are open again.")


def _line(outcome: Outcome) -> str:
    words = outcome.summary or outcome.reason or ("" if outcome.output is None else str(outcome.output))
    return f'{outcome.status} at {outcome.at} ("{one_line(words, 60)}")'


def _units_changed(state: TaskState, log: PhaseLog) -> Finding:
    message = (
        f"phases/{log.name}/units.jsonl should have digest {log.phase.digest}, but"
        f" {f'has {log.units_digest}' if log.units_digest else 'is missing or does not add up'}:"
        " it was edited, cut short, or merged from two branches. No work can be recorded until it is rebuilt."
    )
    options = "" if state.source.get("path") or state.source.get("own_steps") else "FILE"
    if not options and len(state.phases) == 1 and log.kind == "step":
        options = "--safe"
    command = state.commands()("replan", options=options)
    return Finding("conflict" if log.units_digest else "corrupt-line", message, command, stops=True)


def _gap(file: str, log: PhaseLog, lost: LostLine) -> Finding:
    kind, line = log.kind, f"rev {lost.rev} of {log.kind} {lost.unit.name}"
    if lost.highest_rev > lost.rev:
        message = f"{file} line {lost.named_on_line} was written after {line}, but the file has no such line."
        repair = f"Rev {lost.highest_rev} stands, and any {kind} with no line is open again."
        return Finding("gap", message, repair=repair)
    has = f"only rev {lost.highest_rev}" if lost.highest_rev else "no line for it"
    if lost.named_on_line:
        message = f"{file} line {lost.named_on_line} was written after {line}, but the file has {has}."
    else:
        message = f"journal.jsonl says that {line} reopened it, but {file} has {has}."
    repair = f"{kind.capitalize()} {lost.unit.name} and any other {kind} with no line is open again."
    return Finding("gap", message, repair=repair)


def _progress(state: TaskState) -> Iterator[Finding]:
    log, progress, names = state.current, state.progress(), [phase.name for phase in state.phases]

    def place(cursor: int, phase: str) -> str:
        return f"{cursor} in phase {phase}" if len(names) > 1 else str(cursor)

    output = f"the output puts it at {place(log.cursor, log.name)}"
    if not progress or progress.phase not in names:
        message = f"progress.json should hold the cursor, but is missing or cannot be read; {output}."
        yield Finding("progress-lost", message, repair=f"It was rebuilt from the output, at cursor {log.cursor}.")
        return
    stated, actual = (names.index(progress.phase), progress.cursor), (names.index(log.name), log.cursor)
    lost = _lost_last_line(state, progress)
    differs = f"progress.json says cursor {place(progress.cursor, progress.phase)}, but {output}."
    # A line that is gone from the middle also leaves the cursor ahead, and one finding is enough for that.
    if stated > actual and (lost or not any(one.lost_lines or one.conflicts for one in state.logs)):
        repair = f"The cursor was rolled back from {progress.cursor} to {log.cursor}."
        if first := next(log.from_cursor(), None):
            repair += f" {log.kind.capitalize()} {first.id} is not recorded as finished."
        yield Finding("cursor-ahead", differs, repair=repair)
    elif lost:
        repair = "Each unit stands as its remaining lines say, and is open if it has none."
        yield Finding("cursor-ahead", lost, repair=repair)
    elif stated < actual:
        repair = f"The cursor was moved forward from {progress.cursor} to {log.cursor}; that work is finished."
        yield Finding("cursor-behind", differs, repair=repair)


def _lost_last_line(state: TaskState, progress: Progress) -> str:
    """Describe a lost last line. It can go without moving the cursor, when units are finished out of order."""
    phase, id, rev = progress.last or ("", "", 0)
    log = state.log(phase)
    if log and log.last_line() != (id, rev) and (unit := log.find(id)) and (has := log.outcome_of(unit).rev) < rev:
        there = f"only rev {has}" if has else "no line for it"
        return f"progress.json says that the last line was rev {rev} of unit {id}, but the output has {there}."
    return ""
