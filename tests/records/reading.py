"""Shorthands for reading a file that is given inline."""

import io
from typing import Any

import pytest

from waypost.errors import InputError
from waypost.importing.records.read import Records, read_records


def opened(content: str | bytes, name: str, **options: Any) -> Records:
    return read_records(io.BytesIO(content.encode() if isinstance(content, str) else content), name=name, **options)


def data(content: str | bytes, name: str, **options: Any) -> list[Any]:
    return [record.data for record in opened(content, name, **options)]


def refusal(content: str | bytes, name: str, **options: Any) -> str:
    with pytest.raises(InputError) as caught:
        data(content, name, **options)
    return str(caught.value)
