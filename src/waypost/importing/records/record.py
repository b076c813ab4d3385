"""What a records reader yields."""

from typing import Any, NamedTuple


class Record(NamedTuple):
    """One of many alike."""

    id: str
    data: Any  # any JSON value
