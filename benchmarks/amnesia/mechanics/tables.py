"""Scores as Markdown."""

from collections import Counter
from collections.abc import Mapping

LEGEND = """\
Counts are totals over a row's runs, and are of work done, whatever was recorded.

- **Clean**: runs with nothing in the next seven columns.
- **Skipped**, **repeated**: steps never done; times that a step was done again.
- **Out of turn**: steps done before the one ahead of them, even if `done` then refused them.
- **Rules lost**, **decisions lost**, **revived**: those missing for at least one step; withdrawn rules obeyed.
- **Misinformed**: steps done with any of those three wrong.
- **Detected**: losses followed, before the next, by a recovery or finding, however late. A silent repair is neither.
- **False alarms**: recoveries or findings before any loss.
- **Bytes to recover**: read in recoveries, for each loss detected. **Bytes a run**: all read from files and waypost.
"""
_COUNTS = ("skipped", "repeated", "out of turn", "rules lost", "decisions lost", "revived", "misinformed")
_HEADINGS = ("arm", "clean", *_COUNTS, "detected", "false alarms", "bytes to recover", "bytes a run")


def table(title: str, scores: Mapping[str, Counter[str]]) -> str:
    rows = [[heading.capitalize() for heading in _HEADINGS], ["---", *["--:"] * (len(_HEADINGS) - 1)]]
    rows += [[arm, *_cells(score)] for arm, score in scores.items()]
    return f"## {title}\n\n" + "".join(f"| {' | '.join(row)} |\n" for row in rows)


def _cells(score: Counter[str]) -> list[str]:
    return [
        f"{score['clean']}/{score['runs']}",
        *(str(score[name]) for name in _COUNTS),
        f"{score['detected']}/{score['losses']}",
        str(score["false alarms"]),
        f"{score['recovery bytes'] // score['detected']:,}" if score["detected"] else "-",
        f"{score['bytes'] // score['runs']:,}",
    ]
