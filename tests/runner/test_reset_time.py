from datetime import UTC, datetime

import pytest

from waypost.runner.reset_time import reset_time

NOW = datetime(2030, 12, 30, 22, 10)


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("You've hit your limit · resets 3am", (2030, 12, 31, 3)),
        ("resets 11:30pm (No/Such_Zone)", (2030, 12, 30, 23, 30, 59)),
        ("resets 12am", (2030, 12, 31)),
        ("resets 10pm", (2030, 12, 30, 22)),
        ("resets Jan 2, 9am", (2031, 1, 2, 9)),
        ("or try again at 11:05\u202fPM.", (2030, 12, 30, 23, 5, 59)),
        ("Try again at Jan 3rd, 2031 5:00 PM.", (2031, 1, 3, 17, 0, 59)),
        ("Try again in 1 day, 2 hours and 5 minutes.", (2031, 1, 1, 0, 15)),
        ("Your quota will reset after 1h2m3s.", (2030, 12, 30, 23, 12, 3)),
        ("Please retry in 1500ms", (2030, 12, 30, 22, 10, 1, 500_000)),
        ("Retry-After: 30", (2030, 12, 30, 22, 10, 30)),
    ],
)
def test_a_local_time_or_a_duration_is_read(message, expected):
    assert reset_time(message, NOW.timestamp()) == datetime(*expected).timestamp()


@pytest.mark.parametrize(
    "message",
    [
        "resets 9am (Asia/Tokyo)",
        "You will regain access on 2030-12-31 at 00:00:00 UTC.",
        "Claude AI usage limit reached|1924905600",
    ],
)
def test_a_time_with_a_zone_is_read(message):
    now = NOW.replace(tzinfo=UTC).timestamp()
    assert reset_time(message, now) == datetime(2030, 12, 31, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    "message", ["Try again later.", "retry 3 of 5", "try again in 5 months", "resets Feb 31, 9am", "resets 99:99"]
)
def test_anything_else_is_no_time(message):
    assert reset_time(message, NOW.timestamp()) == 0
