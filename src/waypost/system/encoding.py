"""Decodes the user's files, so that every reader accepts the same encodings and refuses with the same words."""

import io
import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from waypost.errors import InputError
from waypost.text import in_quotes

_EXAMPLES = "such as --encoding cp932 (Japanese Windows) or --encoding cp1252 (Western Windows)"


def encoding_of(head: bytes, named: str | None = None) -> str:
    """Return the encoding that the user named, or else the kind of Unicode that a file's first bytes show."""
    shown = json.detect_encoding(head)
    # Without a byte order mark, "utf-16" does not say which byte comes first.
    if named and shown.removesuffix("-le").removesuffix("-be").replace("-", "") != named.lower().replace("-", ""):
        return named
    return shown


@contextmanager
def open_text(
    stream: BinaryIO,
    name: str,
    encoding: str | None = None,
    *,
    errors: str = "strict",
    newline: str | None = "",
    has_option: bool = True,
) -> Iterator[io.TextIOWrapper]:
    """Read a seekable stream as text, from its start and without a byte order mark. The stream stays open.

    Bytes that do not decode raise an `InputError` with `name` and the line. It suggests --encoding if `has_option`.
    """
    stream.seek(0)
    encoding = encoding_of(stream.read(4), encoding)
    stream.seek(0)
    try:
        text = io.TextIOWrapper(stream, encoding, errors, newline)
    except (LookupError, ValueError):
        raise InputError(f"{in_quotes(encoding)} is not a text encoding. Name one, {_EXAMPLES}.") from None
    try:
        # A codec that was named, as in --encoding utf-8, may leave the mark in the text.
        if text.read(1) != "\ufeff":
            text.seek(0)
        yield text
    except UnicodeError:
        action = f"Save it as UTF-8, or name its encoding, {_EXAMPLES}." if has_option else "Save it as UTF-8."
        raise InputError(f"{name}, line {_bad_line(text)}: the text is not valid {encoding}. {action}") from None
    finally:
        # A wrapper closes its stream when collected. The caller may have closed it already.
        with suppress(ValueError):
            text.detach()


def _bad_line(text: io.TextIOWrapper) -> int:
    """Find the first line that does not decode. Decoding runs ahead of reading, so this takes a second pass."""
    line = 1
    text.seek(0)
    with suppress(UnicodeError):
        try:
            while piece := text.readline(1 << 16):
                line += piece.endswith(("\n", "\r"))
        except UnicodeDecodeError as error:
            before = error.object[: error.start].decode(error.encoding, "replace")
            line += before.count("\n") or before.count("\r")
    return line
