"""Lines of text: each line that is not blank is a record."""

from waypost.importing.records.source import Found, Source


def read_lines(source: Source) -> Found:
    """Each line as typed, without its line ending."""
    return ((number, line.rstrip("\r\n")) for number, line in source.lines() if not line.isspace())
