"""Everything that waypost raises on purpose. Each message names the cause and ends in an action."""

from waypost.model import Brief, Finding


class WaypostError(Exception):
    """The base of waypost's errors. Raised itself when the disk fails."""

    exit_code = 1


class InputError(WaypostError):
    """The caller's arguments or files cannot be used. Nothing was changed."""

    exit_code = 2


class MissingLibraries(WaypostError, ModuleNotFoundError):
    """A plugin lacks a dependency. It is no InputError, because code takes one of those for a fault in a file."""

    exit_code = 2


class Refused(WaypostError):
    """The call disagrees with the files, so nothing was checkpointed. Its message is the brief."""

    exit_code = 3

    def __init__(self, brief: Brief) -> None:
        super().__init__(brief)
        self.brief = brief

    @property
    def findings(self) -> tuple[Finding, ...]:
        """The reason for the refusal first, then whatever else was found."""
        return self.brief.findings


class Waiting(Refused):
    """Work is left, but it is blocked, in review or held by other workers."""


class RateLimited(WaypostError):
    """Raise this in a function that is mapped, to have the map wait and try again without using an attempt."""

    def __init__(
        self, message: object = "The provider is limiting calls.", *, retry_after: float | None = None
    ) -> None:
        """`retry_after` is in seconds. Without it, the wait doubles from one second."""
        super().__init__(message)
        self.retry_after = None if retry_after is None else float(retry_after)


def missing_extra(extra: str) -> str:
    """Say how to install an extra: by path, because a package of this name on PyPI would be someone else's."""
    return (
        f'This needs the {extra} extra. Run `pip install "PATH[{extra}]"`, where PATH is waypost\'s source folder;'
        " with pipx, `pipx install --force` and the same."
    )
