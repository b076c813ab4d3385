"""The marks as Markdown tables, and the verdict on the target."""

from intervals import Estimate, paired_difference, wilson
from scoring import MEASURES

Marks = dict[str, list[dict[str, bool]]]  # for each arm, trial by trial

_TARGET = 5  # percentage points below no loss


def render(marks: Marks) -> str:
    parts = [_table("Right, % (95% interval)", {arm: _rates(marks, arm) for arm in marks})]
    if "no-loss" in marks and len(marks) > 1:
        gaps = {arm: [_points(_gap(marks, arm, m), "+") for m in MEASURES] for arm in marks if arm != "no-loss"}
        parts.append(_table("Points from no loss, paired", gaps))
    if _judged(marks):
        parts.append(_verdict(marks))
    return "\n\n".join(parts)


def missed(marks: Marks) -> bool:
    """On any measure: a model that never gets all three right with no loss would meet that one alone for nothing."""
    return _judged(marks) and not all(_within(_gap(marks, "waypost", measure).value) for measure in MEASURES)


def _judged(marks: Marks) -> bool:
    return {"no-loss", "waypost"} <= marks.keys()


def _within(gap: float) -> bool:
    return round(100 * gap, 6) >= -_TARGET


def _verdict(marks: Marks) -> str:
    target = f"The target, every measure within {_TARGET} points of no loss,"
    if missed(marks):
        return f"{target} is MISSED."
    if all(_within(_gap(marks, "waypost", measure).low) for measure in MEASURES):
        return f"{target} is met, by the whole interval."
    return f"{target} is met by the estimate, but the interval does not rule out a miss."


def _column(marks: Marks, arm: str, measure: str) -> list[bool]:
    return [trial[measure] for trial in marks[arm]]


def _gap(marks: Marks, arm: str, measure: str) -> Estimate:
    return paired_difference(_column(marks, arm, measure), _column(marks, "no-loss", measure))


def _rates(marks: Marks, arm: str) -> list[str]:
    columns = [_column(marks, arm, measure) for measure in MEASURES]
    return [f"{sum(column)}/{len(column)}: {_points(wilson(column))}" for column in columns]


def _points(estimate: Estimate, sign: str = "") -> str:
    value, low, high = (format(round(100 * part), f"{sign}d") for part in estimate)
    return f"{value} ({low} to {high})"


def _table(corner: str, rows: dict[str, list[str]]) -> str:
    lines = [[corner, *MEASURES], ["---"] * (len(MEASURES) + 1), *([arm, *cells] for arm, cells in rows.items())]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
