"""Parses and formats times for the report. All are UTC, in seconds since 1970."""

from datetime import UTC, datetime, timedelta
from math import ceil

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_DAY = 86400
_STEPS = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800)
_LONG_STEPS = (*(hours * 3600 for hours in (1, 2, 3, 6, 12)), *(days * _DAY for days in (1, 2, 4, 7, 14, 30, 60)))
_MOST_TICKS = 5  # what a phone has room for


def read(at: object) -> float | None:
    try:
        moment = datetime.fromisoformat(str(at))
    except ValueError:
        return None
    if not 1970 <= moment.year < 9999:
        return None
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


def stamp(at: float | None) -> str:
    return "time unknown" if at is None else f"{_moment(at):%Y-%m-%d %H:%M:%S}"


def duration(seconds: float) -> str:
    if seconds < 10:
        return f"{seconds:.1f} s" if seconds >= 0.1 else "under 0.1 s"
    minutes, rest = divmod(round(seconds), 60)
    parts = [(minutes // 1440, "d"), (minutes // 60 % 24, "h"), (minutes % 60, "min"), (rest, "s")]
    first = next(at for at, (number, _) in enumerate(parts) if number)
    return " ".join(f"{number:,} {unit}" for number, unit in parts[first : first + 2] if number)


def ticks(start: float, end: float) -> list[tuple[float, str]]:
    """A few round times between the two, with their labels."""
    least = (end - start) / _MOST_TICKS
    step = next((step for step in (*_STEPS, *_LONG_STEPS) if step >= least), ceil(least / _DAY) * _DAY)
    if step < 1:
        return [(start + n * step, f"+{n * step:g} s") for n in range(int((end - start) / step) + 1)]
    return [(n * step, _label(n * step, step)) for n in range(ceil(start / step), int(end // step) + 1)]


def _label(at: float, step: float) -> str:
    moment = _moment(at)
    if step > 60 * _DAY:
        return f"{moment:%b %Y}"
    if at % _DAY == 0:
        return f"{moment.day} {moment:%b}"
    return f"{moment:%H:%M}" if step >= 60 else f"{moment:%H:%M:%S}"


def _moment(at: float) -> datetime:
    return _EPOCH + timedelta(seconds=at)
