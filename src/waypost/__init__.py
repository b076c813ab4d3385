"""waypost lets AI agents survive context loss: state in plain files, deterministic checks, a short brief."""

from waypost._version import __version__
from waypost.errors import InputError, Refused, Waiting, WaypostError
from waypost.model import Brief, Finding, Position, Unit
from waypost.task import Task

__all__ = [
    "Brief",
    "Finding",
    "InputError",
    "Position",
    "Refused",
    "Task",
    "Unit",
    "Waiting",
    "WaypostError",
    "__version__",
]
