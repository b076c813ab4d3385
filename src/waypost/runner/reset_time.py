"""Reads from a provider's message when its limit resets."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta, tzinfo
from zoneinfo import ZoneInfo

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_SECONDS = {"ms": 0.001, "mil": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_JUST_PASSED = timedelta(hours=1)  # such a time is one that the provider is late for, and not tomorrow's

_LEAD = r"\b(?:resets?|try again|retry|regain access)\b"
_PART = r"(\d{1,9}(?:\.\d+)?) ?(ms|mil|[smhd])(?:liseconds?|ec(?:ond)?s?|in(?:ute)?s?|(?:ou)?rs?|ays?)?(?![a-z])"
_DURATION = rf"{_LEAD} (?:in|after) ((?:{_PART}(?:,? (?:and )?)?)+)"
_HEADER = r"\bretry-after[\"':= ]+(\d{1,9})\b"
_EPOCH = r"(?:limit reached\||\bresets_?at[\"':= ]+)(\d{10})\b"
_MOMENT = (
    rf"{_LEAD}(?: at| on)? (?:(?:(?P<iso>\d{{4}}-\d\d-\d\d)|(?P<month>{'|'.join(_MONTHS)})[a-z]* (?P<day>\d\d?)"
    r"(?:st|nd|rd|th)?(?:,? (?P<year>\d{4}))?),?(?: at)?[ T])?"
    r"(?P<hour>\d\d?)(?=:\d\d|\s?[ap]m)(?::(?P<minute>\d\d)(?::(?P<second>\d\d))?)?\s?(?P<half>[ap]m)?"
    r"\s?(?:\((?P<zone>[\w/+-]+)\)|(?P<utc>UTC|GMT|Z)\b)?"
)


def reset_time(message: str, now: float) -> float:
    """Return the time in seconds since the epoch, or 0 if the message names none."""
    if found := re.search(_EPOCH, message, re.IGNORECASE):
        return float(found[1])
    if found := re.search(_DURATION, message, re.IGNORECASE):
        return now + sum(float(number) * _SECONDS[unit] for number, unit in re.findall(_PART, found[1].lower()))
    if found := re.search(_HEADER, message, re.IGNORECASE):
        return now + int(found[1])
    if found := re.search(_MOMENT, message, re.IGNORECASE):
        with suppress(ValueError, OverflowError, OSError):  # no such date
            return _moment(found, now).timestamp()
    return 0


def _moment(found: re.Match[str], now: float) -> datetime:
    today = datetime.fromtimestamp(now, UTC if found["utc"] else _zone(found["zone"]))
    hour = int(found["hour"])
    if found["half"]:
        hour = hour % 12 + (12 if found["half"].lower() == "pm" else 0)
    # A time that leaves out its seconds may mean the end of that minute.
    second = int(found["second"] or (59 if found["minute"] else 0))
    moment = today.replace(hour=hour, minute=int(found["minute"] or 0), second=second, microsecond=0)
    if found["iso"]:
        return datetime.combine(datetime.fromisoformat(found["iso"]), moment.timetz())
    if found["month"]:
        month = _MONTHS.index(found["month"].lower()) + 1
        year = int(found["year"] or today.year + (month < today.month - 6))
        return moment.replace(year=year, month=month, day=int(found["day"]))
    days = (moment + timedelta(days) for days in (-1, 0, 1))
    return next(one for one in days if one > today - _JUST_PASSED)


def _zone(name: str | None) -> tzinfo | None:
    """None is this machine's zone, which is the one that a host names, and all that Windows may know."""
    with suppress(KeyError, ValueError, OSError):
        return ZoneInfo(name) if name else None
    return None
