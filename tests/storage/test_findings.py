"""Cursor against output: each kind of finding, wherever in the file, and the command that clears it."""

import json
import shutil

import pytest
from storage import jobs
from storage.jobs import JOURNAL, LOCAL, OUTPUT, PROGRESS, UNITS, add, aside, clear, drop, edit, statuses, swap
from support import contents, kinds, read_lines

from waypost import Task
from waypost.cli import main

anywhere = pytest.mark.parametrize("number", [1, 3, 5])


@pytest.fixture(params=["with local", "without local"])
def cleared(request):
    def run():
        if request.param == "without local":
            shutil.rmtree(LOCAL)
        before = contents(".")
        Task.open().check()
        assert contents(".") == before
        return set(clear())

    return run


def without(*numbers):
    return "".join("d" if n <= 5 and n not in numbers else "o" for n in range(1, 9))


def line(number, **changes):
    return json.dumps(read_lines(OUTPUT)[number - 1] | changes).encode() + b"\n"


def test_resume_rolls_a_cursor_back_and_journals_it():
    jobs.records(5)
    drop(OUTPUT, 5)
    (finding,) = Task.open().check().findings
    assert finding.message == "progress.json says cursor 5, but the output puts it at 4."
    assert "rolled back from 5 to 4" in Task.open().resume().text
    assert [entry["kind"] for entry in read_lines(JOURNAL) if entry["event"] == "finding"] == ["cursor-ahead"]
    assert jobs.found() == []


@pytest.mark.parametrize(("cursor", "kind"), [(7, "cursor-ahead"), (10**30, "cursor-ahead"), (2, "cursor-behind")])
def test_the_output_wins_over_the_cursor(cleared, cursor, kind):
    jobs.records(5)
    swap(PROGRESS, b'"cursor":5', b'"cursor":%d' % cursor)
    assert cleared() == {kind}
    assert statuses() == without()


@pytest.mark.parametrize("text", [b"[5]", b'{"phase":"main","cursor":"5"}', b"\xff\xfe"])
def test_an_unreadable_progress_file_is_set_aside_and_rebuilt(cleared, text):
    jobs.records(5)
    PROGRESS.write_bytes(text)
    assert cleared() == {"progress-lost"}
    assert (statuses(), aside()) == (without(), text)


@pytest.mark.parametrize("kept", [1, 40, -2])
def test_a_torn_line_is_set_aside(cleared, kept):
    jobs.records(5)
    torn = OUTPUT.read_bytes().splitlines(keepends=True)[-1][:kept]
    edit(OUTPUT, lambda rows: [*rows[:-1], torn])
    assert cleared() == {"torn-line", "cursor-ahead"}
    assert (statuses(), aside()) == (without(5), torn)


@anywhere
@pytest.mark.parametrize(
    ("old", "new"), [(b"{", b"["), (b'"done"', b'"dome"'), (b'"rev":1', b'"rev":0'), (b"res", b"\xff\0\0")]
)
def test_an_edit_that_keeps_the_size_is_found(cleared, number, old, new):
    jobs.records(5)
    rows = OUTPUT.read_bytes().splitlines(keepends=True)
    swap(OUTPUT, rows[number - 1], bad := rows[number - 1].replace(old, new, 1))
    assert "corrupt-line" in cleared()
    assert (statuses(), aside()) == (without(number), bad)


def test_a_task_in_use_sees_an_edit_without_a_check():
    task = jobs.records(5)
    swap(OUTPUT, b'"done"', b'"gone!"')
    here = task.hand_out()
    assert (here.unit.id, kinds(here)) == ("1", ["corrupt-line", "gap"])


@pytest.mark.parametrize("numbers", [(1,), (3,), (1, 2), (2, 3, 4), (1, 4)])
def test_lines_lost_from_the_middle_are_a_gap(cleared, numbers):
    jobs.records(5)
    drop(OUTPUT, *numbers)
    assert cleared() == {"gap"}
    assert statuses() == without(*numbers)
    task = Task.open()
    while unit := task.next():
        task.done(unit.id)
    assert (jobs.found(), statuses()) == ([], "d" * 8)


@pytest.mark.parametrize(("numbers", "kind", "left"), [((2, 3), "gap", "boodd"), ((4, 5), "cursor-ahead", "bddoo")])
def test_lines_lost_beyond_a_blocked_first_record_are_found(cleared, numbers, kind, left):
    task = jobs.records(total=5)
    task.block(1, "No access.")
    for id in range(2, 6):
        task.done(id)
    drop(OUTPUT, *numbers)
    assert cleared() == {kind}
    assert statuses() == left


@pytest.mark.parametrize(("numbers", "left"), [((4,), "odddd"), ((4, 5), "oddod"), ((4, 5, 6), "oddoo")])
@pytest.mark.parametrize("progress", ["kept", "lost"])
def test_a_lost_reopen_line_never_leaves_its_unit_done(cleared, numbers, left, progress):
    task = jobs.records(3, total=5)
    task.reopen(1, "Wrong.")
    task.done(4, early="Ready.")
    task.done(5, early="Ready.")
    drop(OUTPUT, *numbers)
    if progress == "lost":
        PROGRESS.unlink()
    assert "gap" in cleared()
    assert statuses() == left


def test_a_unit_that_lost_every_rev_stays_done_once_it_is_redone(cleared):
    task = jobs.records(1)
    task.reopen(1)
    task.done(1)
    task.done(2)
    drop(OUTPUT, 1, 2, 3)
    assert cleared() == {"gap"}
    task.done(1)
    assert (jobs.found(), statuses()) == ([], "ddoooooo")


def test_a_gap_is_found_when_a_later_line_outranks_the_lost_one(cleared):
    task = jobs.records()
    task.block(1, "No access.")
    task.done(2)
    task.block(3, "No access.")
    task.skip(3, "Not needed.")
    drop(OUTPUT, 2, 3)
    assert cleared() == {"gap"}
    assert statuses() == "bosooooo"


@anywhere
def test_a_duplicate_is_set_aside_and_its_unit_stays_done(cleared, number):
    jobs.records(5)
    edit(OUTPUT, lambda rows: [*rows[:3], line(number), *rows[3:]])
    assert cleared() == {"duplicate"}
    assert (statuses(), len(read_lines(OUTPUT)), json.loads(aside())["id"]) == (without(), 5, str(number))


@anywhere
def test_a_conflict_reopens_its_unit_and_keeps_both_lines(cleared, number):
    jobs.records(5)
    add(OUTPUT, line(number, output="rival"))
    message = Task.open().check().findings[0].message
    assert "rival" in message and f"result {number}" in message
    assert cleared() == {"conflict"}
    assert (statuses(), len(read_lines(OUTPUT))) == (without(number), 7)


@pytest.mark.parametrize("place", [0, 2, 5])
@pytest.mark.parametrize("changes", [{"id": "99"}, {"id": "\ud800"}, {"id": "6"}, {"id": "6", "digest": [None]}])
def test_an_orphan_finishes_no_unit(cleared, place, changes):
    jobs.records(5)
    orphan = line(1, **changes)
    edit(OUTPUT, lambda rows: [*rows[:place], orphan, *rows[place:]])
    assert cleared() == {"orphan"}
    assert (statuses(), aside()) == (without(), orphan)


def test_thousands_of_bad_lines_make_a_short_report():
    jobs.records(5)
    add(OUTPUT, b"junk\n" * 3000)
    assert clear() == ["corrupt-line"] * 21
    assert aside() == b"junk\n" * 3000


def test_the_order_of_lines_does_not_matter(cleared):
    jobs.records(5).reopen(2)
    edit(OUTPUT, reversed)
    assert (cleared(), statuses()) == (set(), without(2))


@pytest.mark.parametrize("path", [OUTPUT, UNITS, JOURNAL, PROGRESS], ids=lambda path: path.name)
@pytest.mark.parametrize(
    "save",
    [
        pytest.param(lambda data: b"\xef\xbb\xbf" + data, id="BOM"),
        pytest.param(lambda data: data.replace(b"\n", b"\r\n"), id="CRLF"),
        pytest.param(lambda data: b"\n" + data.replace(b"\n", b"\n \n"), id="blank lines"),
        pytest.param(lambda data: data.rstrip(), id="no final newline"),
    ],
)
def test_what_an_editor_does_on_saving_is_no_damage(cleared, path, save):
    jobs.records(5).rule(jobs.RULE)
    before = jobs.state()
    path.write_bytes(save(path.read_bytes()))
    assert (cleared(), jobs.state()) == (set(), before)
    Task.open().done(6)
    Task.open().note("Halfway.")
    assert (jobs.found(), statuses()) == ([], "ddddddoo")


@pytest.mark.parametrize("command", ["check", "check --repair", "resume", "next", "done 6", "status", "replan"])
def test_a_newer_format_is_refused_by_name(command, capsys):
    jobs.records(5)
    swap(JOURNAL, b'"format":1', b'"format":27')
    add(OUTPUT, b"a line as format 27 writes it\n")
    before = contents(".")
    assert main(command.split()) == 2
    assert "format 27" in capsys.readouterr().err
    assert contents(".") == before
