import io

import pytest
from records.reading import data, refusal

from waypost.errors import InputError
from waypost.importing.records.read import FORMATS, read_records
from waypost.importing.records.record import MAX_RECORD


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("a.txt", "a,b\n\n c,d \r\n", ["a,b", " c,d "]),
        ("a.txt", "\tone\n\ttwo\n", ["\tone", "\ttwo"]),
        ("a.txt", "a\tb\nc\td\n", [{"a": "c", "b": "d"}]),
        ("stdin", "a;b\nc;d\n", [{"a": "c", "b": "d"}]),
        ("stdin", "Well, hello\nBye\n", ["Well, hello", "Bye"]),
        ("stdin", "[INFO] up\n[1] down\n", ["[INFO] up", "[1] down"]),
        ("stdin", "007\n008\n", ["007", "008"]),
        ("stdin", "[1, 2]", [1, 2]),
        ("stdin", "[1]\n[2]\n", [[1], [2]]),
        ("stdin", '{"a": 1}', [{"a": 1}]),
        ("A.CSV", "a\nb\n", [{"a": "b"}]),
    ],
)
def test_extension_and_content_choose_the_format(name, text, expected):
    assert data(text, name) == expected


@pytest.mark.parametrize(
    ("name", "text", "format", "expected"),
    [
        ("stdin", "Hi, you\nBye, now\n", "lines", ["Hi, you", "Bye, now"]),
        ("stdin", '{"rows": [{"a": 1}]}', "json", [{"a": 1}]),
        ("a.jsonl", "[1, 2]\n", "jsonl", [[1, 2]]),
        ("a.tsv", "a;b\nc;d\n", "csv", [{"a": "c", "b": "d"}]),
    ],
)
def test_a_doubtful_format_is_refused_until_it_is_named(name, text, format, expected):
    assert f"--format {format}" in refusal(text, name)
    assert data(text, name, format=format) == expected


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_records_in_unicode_need_no_encoding_flag(encoding):
    assert data("id\t名前\r\n1\t表\r\n".encode(encoding), "a.txt") == [{"id": "1", "名前": "表"}]


@pytest.mark.parametrize(("encoding", "word"), [("cp932", "表計算"), ("cp1252", "café")])
@pytest.mark.parametrize("before", [1, 20_000])
def test_records_in_a_legacy_encoding_need_the_encoding_flag(encoding, word, before):
    content = ("plain\r\n" * before + f"{word}\r\n").encode(encoding)
    message = refusal(content, "a.txt")
    assert f"line {before + 1}: " in message
    assert f"--encoding {encoding}" in message
    assert data(content, "a.txt", encoding=encoding)[-1] == word


def test_a_byte_order_mark_is_dropped_when_the_encoding_is_named():
    assert data("\ufeffa\nb\n", "a.csv", encoding="utf-8") == [{"a": "b"}]


@pytest.mark.parametrize(
    ("content", "options", "words"),
    [
        (b"PK\x03\x04rest", {}, "Save the sheet as CSV"),
        (b"name\nAd\0a\n", {}, "line 2: a NUL"),
        (b"name\n\\ud800\n", {"encoding": "unicode_escape"}, "lone surrogate"),
        (b"name\nAda\n", {"encoding": "utf-16"}, "not valid utf-16"),
        (b"name\nAda\n", {"encoding": "hex"}, "not a text encoding"),
        (b"name\nAda\n", {"format": "xml"}, "csv, tsv, jsonl, json, lines"),
        (b"```csv\na,b\n1,2\n```\n", {}, "code fence"),
        (b"a,b\n", {}, "no records"),
    ],
)
def test_an_unusable_file_is_one_clear_error(content, options, words):
    assert words in refusal(content, "a.csv", **options)


@pytest.mark.parametrize("format", [None, *FORMATS])
def test_a_blank_file_has_no_records(format):
    assert "no records" in refusal(" \n\n", "stdin", format=format)


@pytest.mark.parametrize("format", [None, *FORMATS])
def test_a_giant_line_is_refused_before_it_is_read_whole(format):
    stream = io.BytesIO(b'["' + b"x" * 2 * MAX_RECORD)
    with pytest.raises(InputError, match="line 1: the record is longer"):
        list(read_records(stream, name="stdin", format=format))
    assert stream.tell() < 1.1 * MAX_RECORD


@pytest.mark.parametrize(("name", "text"), [("a.csv", "a,b\n"), ("a.jsonl", "{}\n"), ("a.json", "[{},{},")])
def test_the_first_record_comes_before_the_file_is_read_and_the_stream_stays_open(name, text):
    content = (text + text.lstrip("[") * 500_000).encode()
    stream = io.BytesIO(content)
    assert next(iter(read_records(stream, name=name))).id == "1"
    assert stream.tell() < len(content) / 4
