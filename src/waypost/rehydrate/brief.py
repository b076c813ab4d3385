"""The brief, and the shorter reply that every other call gives."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from waypost.errors import InputError
from waypost.model import Brief, Outcome, Position, Unit
from waypost.rehydrate import sections
from waypost.rehydrate.budget import DEFAULT, Section, TooSmall, fit
from waypost.rehydrate.position import closing, finding_line, sentences
from waypost.text import bullet, one_line, size

_CONTINUE = "Trust this over your memory. Continue from here: do not start over or re-read everything."
_LATEST = {
    "open": (
        "The user's latest message, quoted below, is still open. If it asks for something else, that comes first."
    ),
    "finished": (
        "The user's latest message has been answered. Go on with the task only if their next one asks you to."
    ),
    "stopped": "Your last turn was stopped. Go on with the task only if the user asks you to.",
}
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
    decisions: Sequence[tuple[str, str]] = ()
    criteria: Sequence[str] = ()
    outputs: Sequence[tuple[Unit, Outcome]] = ()
    failure: str = ""  # why the last attempt at the unit in hand failed
    said: Sequence[Section] = ()  # the user's words, from the conversation
    talk: Sequence[Section] = ()  # the rest of the conversation layer
    latest: str = ""  # what became of the user's latest message: "open", "finished" or "stopped"


def brief(
    position: Position, context: BriefContext, budget: int = DEFAULT, *, refused: bool = False, ending: str = ""
) -> Brief:
    """With `refused`, the position's first finding is the reason. `ending` replaces the command that finishes it."""
    commands = position.commands

    def compose(width: int) -> str:
        head = [heading(position)]
        if refused:
            head.append(f"REFUSED, and nothing was recorded. {_reason(position, width)}")
        head += [
            *sentences(position, context.last, width),
            ending or closing(position),
            _CONTINUE * (position.state == "ready"),
        ]
        head.append(_LATEST.get(context.latest, ""))
        opening = "\n".join(filter(None, head))
        if len(opening) > _OPENING and width > _WIDTHS[-1]:
            raise TooSmall
        decisions = [what + f" (why: {why})" * bool(why) for what, why in context.decisions]
        outputs = [sections.outcome_line(position.kind, *pair) for pair in context.outputs]
        earlier = sections.newest_first(
            "Earlier notes", context.earlier_notes, "earlier notes", commands("log --only note --all")
        )
        body = [
            *_essentials(
                position,
                context.notes,
                width,
                [*context.said, sections.failure(position, context.failure)],
                told=refused,
            ),
            sections.decisions(position, decisions),
            Section(CRITERIA, list(map(bullet, context.criteria)), "success criteria", commands("show")),
            earlier._replace(beyond=context.notes_beyond),
            sections.newest_first("The last outputs", outputs, "outputs", commands("log --only output")),
            *context.talk,
        ]
        return fit(opening, body, "" if ending else _ending(position, budget), budget)

    return Brief(_narrowing(compose, budget), position)


def heading(position: Position) -> str:
    return f"# waypost brief: task {position.task}"


def reply(position: Position) -> str:
    def compose(width: int) -> str:
        head = [position.message, f"Task: {position.task}", *sentences(position, None, width)]
        body = [*_essentials(position, (), width), _newest_decisions(position)]
        return fit("\n".join(filter(None, head)), body, closing(position), DEFAULT)

    return _narrowing(compose, DEFAULT)


def rules_warning(position: Position) -> str:
    """For the user, when the rules alone have outgrown the brief."""
    bare = position._replace(findings=())
    if not position.rules or sections.rules(bare).alarm not in brief(bare, BriefContext()).text:
        return ""
    return (
        f"Warning: the rules take {sum(map(size, position.rules)):,} bytes and no longer fit in a brief of {DEFAULT:,},"
        " so briefs will leave some out and say so. Ask the user to shorten or retire some."
    )


def _essentials(
    position: Position, notes: Sequence[str], width: int, said: Sequence[Section] = (), *, told: bool = False
) -> list[Section]:
    return [
        sections.findings(position, told=told),
        sections.rules(position),
        *said,
        sections.evidence(position),
        sections.goal(position, width),
        *sections.unit(position, notes, width),
        sections.instructions(position),
        *sections.pipeline(position),
        sections.blocked_or_skipped(position),
    ]


def _newest_decisions(position: Position) -> Section:
    """An agent that silently loses a decision still knows its place, so it never asks for a brief."""
    newest = [one_line(text, 200) for text in position.decisions[-_REPLY_DECISIONS:]]
    return sections.decisions(position, newest)._replace(beyond=len(position.decisions) - len(newest))


def _ending(position: Position, budget: int) -> str:
    """An agent with no memory has also forgotten how to guard against the next loss."""
    if not position.unit or position.kind != "step" or budget < DEFAULT:
        return closing(position)
    note = position.commands("note", "", '"<how far you got>"')
    decide = position.commands("decide", "", '"<what>" --why "<why>"')
    return f"As you work, save your place with `{note}` and each choice with `{decide}`.\n{closing(position)}"


def _reason(position: Position, width: int) -> str:
    finding = position.findings[0]
    # The lines that follow are what `next` would say, so there is no call for running it.
    shown = finding._replace(command="") if finding.command == position.commands("next") else finding
    return finding_line(shown._replace(message=one_line(finding.message, 3 * width)))


def _narrowing(compose: Callable[[int], str], budget: int) -> str:
    for width in _WIDTHS:
        try:
            return compose(width)
        except TooSmall:
            continue
    raise InputError(f"A budget of {budget} bytes cannot hold this task's position. Give a larger one, such as 2000.")
