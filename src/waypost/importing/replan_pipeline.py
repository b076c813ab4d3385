"""What an edited pipeline file may change: anything but the order and input of the phases that have opened."""

from collections.abc import Iterator

from waypost.errors import InputError
from waypost.externalize.staging import StagedUpdate
from waypost.importing import phase_input
from waypost.model import Phase

_SETTLED = ("name", "each", "id_field")


def merged(accepted: list[Phase], edited: list[Phase], new: list[Phase]) -> list[Phase]:
    """`edited` are the accepted phases with their instructions.md as it is now, which wins where it was changed."""
    for at, old in enumerate(phase for phase in accepted if phase.digest):
        if at >= len(new) or any(getattr(old, key) != getattr(new[at], key) for key in _SETTLED):
            raise InputError(
                f"Phase {old.name} has opened, so it has to stay phase {at + 1}, with the same name, each and id_field."
                " Nothing was changed. Put it back, or start a new task."
            )
    by_hand = {mine.name: mine.instructions for mine, old in zip(edited, accepted, strict=True) if mine != old}
    digests = {phase.name: phase.digest for phase in accepted}
    return [p._replace(digest=digests.get(p.name, ""), instructions=by_hand.get(p.name, p.instructions)) for p in new]


def retitled(restatement: StagedUpdate, phase: Phase) -> Phase:
    """A phase of one unit has the first line of its prompt as that unit's title, and briefs give it as the order."""
    return restatement.units(phase, [phase_input.only_unit(phase)]) if phase.digest and not phase.each else phase


def differences(old: list[Phase], new: list[Phase]) -> Iterator[str]:
    before = {phase.name: phase for phase in old}
    for phase in new:
        if not (was := before.pop(phase.name, None)):
            yield f"Phase {phase.name} was added."
        elif keys := [
            key for key in Phase._fields if key not in ("digest", "argv") and getattr(was, key) != getattr(phase, key)
        ]:
            yield f"Phase {phase.name} has new {' and '.join(keys)}."
    yield from (f"Phase {name} was removed." for name in before)
