"""waypost lets AI agents survive context loss: state in plain files, deterministic checks, a short brief."""

from typing import TYPE_CHECKING

from waypost._version import __version__
from waypost.errors import InputError, RateLimited, Refused, Waiting, WaypostError
from waypost.model import Brief, Finding, Position, Unit

if TYPE_CHECKING:
    from waypost.task import Task
else:

    def __getattr__(name: str) -> object:
        """Task is imported on first use, because every hook imports this package and most need little of it."""
        if name != "Task":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from waypost.task import Task

        return Task


__all__ = [
    "Brief",
    "Finding",
    "InputError",
    "Position",
    "RateLimited",
    "Refused",
    "Task",
    "Unit",
    "Waiting",
    "WaypostError",
    "__version__",
]
