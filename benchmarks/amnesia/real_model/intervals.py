"""95% intervals that stay honest for few trials and for rates near 0 or 1."""

from collections import Counter
from collections.abc import Sequence
from math import sqrt
from typing import NamedTuple

_Z = 1.959964


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


def wilson(marks: Sequence[bool]) -> Estimate:
    n, rate = len(marks), sum(marks) / len(marks)
    centre = rate + _Z**2 / (2 * n)
    spread = _Z * sqrt(rate * (1 - rate) / n + _Z**2 / (4 * n**2))
    scale = 1 + _Z**2 / n
    return Estimate(rate, max(0, (centre - spread) / scale), min(1, (centre + spread) / scale))


def paired_difference(first: Sequence[bool], second: Sequence[bool]) -> Estimate:
    """First minus second, on the same trials: method 10 of Newcombe, Statistics in Medicine 17 (1998), 2635."""
    a, b, phi = wilson(first), wilson(second), _correlation(first, second)

    def reach(x: float, y: float) -> float:
        return sqrt(max(0, x**2 - 2 * phi * x * y + y**2))

    value = a.value - b.value
    return Estimate(
        value, value - reach(a.value - a.low, b.high - b.value), value + reach(a.high - a.value, b.value - b.low)
    )


def _correlation(first: Sequence[bool], second: Sequence[bool]) -> float:
    n, cells = len(first), Counter(zip(first, second, strict=True))
    margins = sum(first) * (n - sum(first)) * sum(second) * (n - sum(second))
    cross = cells[True, True] * cells[False, False] - cells[True, False] * cells[False, True]
    corrected = max(0, cross - n / 2) if cross > 0 else cross
    return corrected / sqrt(margins) if margins else 0
