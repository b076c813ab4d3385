"""`check --progress F --output F` on files that waypost did not write."""

import json
import os
import shlex
from pathlib import Path

import pytest
from support import contents, kinds

FILES = ("check", "--progress", "p.json", "--output", "o.jsonl")


def keep(cursor, indexes, tail="", **fields):
    Path("o.jsonl").write_text("".join(json.dumps({"index": i, "found": "é"}) + "\n" for i in indexes) + tail)
    Path("p.json").write_text(json.dumps({"job": "review", "cursor": cursor, **fields}))


@pytest.mark.parametrize(("cursor", "indexes"), [(3, [0, 1, 2]), (0, []), (2, [0, 0, 1, 1, 1]), (3, [0, 2, 1])])
def test_files_that_agree_have_no_findings(waypost, project, cursor, indexes):
    keep(cursor, indexes)
    assert waypost.json(*FILES) == {"cursor": cursor, "findings": []}
    assert not (project / ".waypost").exists()


@pytest.mark.parametrize(
    ("cursor", "indexes", "tail", "found", "after"),
    [
        (381, range(380), "", ["cursor-ahead"], 380),
        (5, range(9), "", ["cursor-behind"], 9),
        (4, [], "", ["cursor-ahead"], 0),
        (4, range(3), '{"index": 3, "fou', ["torn-line", "cursor-ahead"], 3),
        (3, range(3), "Done!\n", ["corrupt-line"], 3),
        (6, [0, 1, 4, 5], "", ["gap"], 2),
    ],
)
def test_each_finding_changes_nothing_and_its_command_clears_it(waypost, project, cursor, indexes, tail, found, after):
    keep(cursor, indexes, tail)
    before = contents(project)
    reply = waypost.json(*FILES, code=3)
    assert kinds(reply) == found
    assert contents(project) == before
    waypost(*shlex.split(reply["findings"][0]["command"])[1:])
    assert waypost.json(*FILES) == {"cursor": after, "findings": []}
    assert json.loads(Path("p.json").read_text()) == {"job": "review", "cursor": after}
    kept = b"".join(path.read_bytes() for path in sorted(project.glob("o.jsonl*")))
    assert kept == before[project / "o.jsonl"]


def test_a_plain_repair_leaves_a_gap_and_the_work_after_it(waypost):
    keep(9, [0, 1, 4, 5])
    reply = waypost.json(*FILES, "--repair", code=3)
    assert [(f["kind"], f["repaired"]) for f in reply["findings"]] == [("cursor-ahead", True), ("gap", False)]
    assert "indexes 2 to 3" in reply["findings"][1]["message"]
    assert len(Path("o.jsonl").read_text().splitlines()) == 4


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_repair_changes_only_the_cursor(waypost, encoding):
    text = '{\r\n\t"old": {"at": "7"},\r\n\t"state": {"at": "7", "名前": 1.50}\r\n}'
    Path("p.json").write_bytes(text.encode(encoding))
    Path("o.jsonl").write_bytes('{"n": 1}\r\n\r\n{"n": "2"}'.encode(encoding))
    waypost(*FILES, "--cursor-field", "state.at", "--index-field", "n", "--first-index", "1", "--repair")
    assert Path("p.json").read_bytes() == text.replace('"7", "名', '"3", "名').encode(encoding)


def test_indexes_that_start_at_one_get_a_hint_about_first_index(waypost):
    keep(3, [1, 2])
    assert "--first-index 1" in waypost(*FILES, code=3).stdout


def test_batched_checkpoints_are_found_by_timestamp_fields(waypost):
    keep(2, [0], '{"index": 1, "timestamp": "2026-03-01T10:05:00Z"}\n', last_updated="2026-03-01T19:00:00+09:00")
    assert kinds(waypost.json(*FILES, code=3)) == ["batched"]
    waypost(*FILES, "--repair")
    waypost(*FILES)


def test_batched_checkpoints_are_found_by_modification_times(waypost):
    keep(2, [0, 1])
    os.utime("p.json", (1e9, 1e9))
    assert kinds(waypost.json(*FILES, code=3)) == ["batched"]
    waypost(*FILES, "--repair")
    waypost(*FILES)


def test_a_cut_progress_file_is_rebuilt_and_kept(waypost, project):
    keep(2, [0, 1])
    Path("p.json").write_text('{"job": "rev')
    assert kinds(waypost.json(*FILES, "--repair")) == ["progress-lost"]
    assert json.loads(Path("p.json").read_text()) == {"cursor": 2}
    assert [path.read_text() for path in project.glob("p.json.*.damaged")] == ['{"job": "rev']


@pytest.mark.parametrize(
    ("name", "text", "action"),
    [
        ("p.json", '{"next": 2}', "--cursor-field"),
        ("o.jsonl", '{"n": 0}\n{"n": 1}\n', "--index-field"),
        ("o.jsonl", '[\n {\n  "index": 0\n }\n]\n', "not JSONL"),
        ("o.jsonl", '[{"index": 0}, {"index": 1}]', "not JSONL"),
    ],
)
def test_a_wrong_field_or_file_is_an_error_and_repairs_nothing(waypost, project, name, text, action):
    keep(2, [0, 1])
    Path(name).write_text(text)
    before = contents(project)
    assert action in waypost(*FILES, "--repair", code=2).stderr
    assert contents(project) == before
