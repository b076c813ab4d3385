"""The brief, and the shorter reply that every other call gives."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from waypost.errors import InputError
from waypost.model import Brief, Outcome, Position, Unit
from waypost.rehydrate import sections
from waypost.rehydrate.budget import DEFAULT, Section, TooSmall, fit
from waypost.rehydrate.position import closing, edit_first, finding_line, sentences
from waypost.text import bullet, one_line, size

_EDITS = ("plan-changed", "task-changed")
_MOST_ACKNOWLEDGEMENT = 399
_CONTINUE = "Trust this over your memory. Continue from here: do not start over or re-read everything."
# Hooks and the guard know our own output by these. The task's name follows each.
BRIEF_PREFIX, REPLY_PREFIX = "# waypost brief: task ", "Task: "
CRITERIA = "Success criteria"
_REPLY_DECISIONS = 5
_WIDTHS = (200, 100, 50, 20)
_OPENING = 2000  # characters: some hosts show only this much of a long text


class BriefContext(NamedTuple):
    """What a brief tells and a reply does not. Each list is oldest first."""

    last: Unit | None = None
    notes: Sequence[str] = ()  # on the unit in hand
    earlier_notes: Sequence[str] = ()
    notes_beyond: int = 0
    kept_notes: Sequence[str] = ()
    to_come: Sequence[Unit] = ()
    background: str = ""
    plan_edited: bool = False  # so its prose may say more than the background does
    decisions: Sequence[tuple[str, str]] = ()
    criteria: Sequence[str] = ()
    outputs: Sequence[tuple[Unit, Outcome]] = ()
    failure: str = ""  # why the last attempt at the unit in hand failed
    user_words: Sequence[Section] = ()  # from the conversation
    activity: Sequence[Section] = ()  # the rest of what the conversation shows
    latest: str = ""  # says how the user's latest words bear on the task


def brief(
    position: Position, context: BriefContext, budget: int = DEFAULT, *, refused: bool = False, ending: str = ""
) -> Brief:
    """Write the brief. With `refused`, the first finding is the reason. `ending` replaces the closing command."""
    commands = position.commands

    def compose(width: int) -> str:
        head = [BRIEF_PREFIX + position.task]
        if refused:
            head.append(f"REFUSED, and nothing was recorded. {_reason(position, width)}")
        head += [
            *sentences(position, context.last, width),
            ending or closing(position),
            _CONTINUE if position.state == "ready" else "",
            context.latest,
        ]
        opening = "\n".join(filter(None, head))
        if len(opening) > _OPENING and width > _WIDTHS[-1]:
            raise TooSmall
        outputs = [sections.outcome_line(position.kind, *pair) for pair in context.outputs]
        earlier = sections.newest_first(
            "Earlier notes", context.earlier_notes, "earlier notes", commands("log --only note --all")
        )
        body = [
            *_essentials(
                position,
                context.notes,
                width,
                [*context.user_words, sections.failure(position, context.failure)],
                skip_first=refused,
            ),
            sections.steps_to_come(position, context.to_come),
            sections.background(position, context.background, edited=context.plan_edited),
            *remembered(position, context),
            Section(CRITERIA, list(map(bullet, context.criteria)), "success criteria", commands("show")),
            earlier._replace(beyond=context.notes_beyond, share=0.1),
            sections.newest_first("The last outputs", outputs, "outputs", commands("log --only output")),
            *context.activity,
        ]
        return fit(opening, body, "" if ending else _ending(position, budget), budget)

    return Brief(_widest_that_fits(compose, budget), position)


def remembered(position: Position, context: BriefContext) -> list[Section]:
    """List the decisions, and the notes that outlast their unit."""
    decisions = [sections.decision_line(*pair) for pair in context.decisions]
    command = position.commands("log --only note --all")
    facts = sections.newest_first("Facts that you noted", context.kept_notes, "facts", command)
    return [sections.decisions(position, decisions), facts]


def reply(position: Position) -> str:
    """Write the answer to a call: its news, where the task stands, and what the next unit needs."""

    def compose(width: int) -> str:
        head = [position.news, REPLY_PREFIX + position.task, *sentences(position, None, width)]
        body = [*_essentials(position, (), width), newest_decisions(position)]
        return fit("\n".join(filter(None, head)), body, closing(position), DEFAULT)

    return _widest_that_fits(compose, DEFAULT)


def acknowledgement(position: Position) -> str:
    """Say only what was recorded, in which task, and what else the caller has to act on."""
    unit = None if edit_first(position) else position.unit
    where = f" is at {position.kind} {one_line(unit.name, 60)}" if unit else ""
    head = f"{position.news} Task{'' if unit else ':'} {position.task}{where}."
    # Damage is told whole. An edit is told in the room that is left, since the next full reply tells it again.
    others = [finding_line(finding) for finding in position.findings if finding.kind not in _EDITS]
    if edit := next((finding for finding in position.findings if finding.kind in _EDITS), None):
        room = _MOST_ACKNOWLEDGEMENT - size(f"{head}\n{finding_line(edit._replace(message=''))}\n")
        others.append(finding_line(edit._replace(message=one_line(edit.message, max(room, 60)))))
    return "\n".join([head, *others]) + "\n"


def rules_warning(position: Position) -> str:
    """Warn the user if the rules alone have outgrown the brief."""
    bare = position._replace(findings=())
    if not position.rules or sections.rules(bare).alarm not in brief(bare, BriefContext()).text:
        return ""
    return (
        f"Warning: the rules take {sum(map(size, position.rules)):,} bytes and no longer fit in a brief of {DEFAULT:,},"
        " so briefs will leave some out and say so. Ask the user to shorten or retire some."
    )


def _essentials(
    position: Position,
    notes: Sequence[str],
    width: int,
    user_words: Sequence[Section] = (),
    *,
    skip_first: bool = False,
) -> list[Section]:
    return [
        sections.findings(position, skip_first=skip_first),
        sections.rules(position),
        *user_words,
        sections.evidence(position),
        sections.goal(position, width),
        *sections.unit(position, notes, width),
        sections.instructions(position),
        *sections.pipeline(position),
        sections.blocked_or_skipped(position),
    ]


def newest_decisions(position: Position) -> Section:
    """List the newest decisions. An agent that loses one still knows its place, so it never asks for a brief."""
    newest = [one_line(text, 200) for text in position.decisions[-_REPLY_DECISIONS:]]
    return sections.decisions(position, newest)._replace(beyond=len(position.decisions) - len(newest))


def _ending(position: Position, budget: int) -> str:
    """Give the last lines. An agent with no memory has also forgotten how to guard against the next loss."""
    if not position.unit or edit_first(position) or position.kind != "step" or budget < DEFAULT:
        return closing(position)
    note = position.commands("note", "", '"<how far you got>"')
    decide = position.commands("decide", "", '"<what>" --why "<why>"')
    return f"As you work, save your place with `{note}` and each choice with `{decide}`.\n{closing(position)}"


def _reason(position: Position, width: int) -> str:
    finding = position.findings[0]
    # The lines that follow are what `next` would say, so there is no call for running it.
    shown = finding._replace(command="") if finding.command == position.commands("next") else finding
    return finding_line(shown._replace(message=one_line(finding.message, 3 * width)))


def _widest_that_fits(compose: Callable[[int], str], budget: int) -> str:
    for width in _WIDTHS:
        try:
            return compose(width)
        except TooSmall:
            continue
    raise InputError(f"A budget of {budget} bytes cannot hold this task's position. Give a larger one, such as 2000.")
