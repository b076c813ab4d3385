"""Everything that waypost raises on purpose. Each message names the cause and ends in an action."""


class WaypostError(Exception):
    """The base of waypost's errors. Raised itself when the disk fails."""

    exit_code = 1


class InputError(WaypostError):
    """The caller's arguments or files cannot be used. Nothing was changed."""

    exit_code = 2
