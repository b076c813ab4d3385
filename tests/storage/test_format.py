"""Format 1 is a promise: a frozen task opens whole, and a reader written from docs/format.md agrees with waypost."""

import re
from pathlib import Path

import pytest
from storage import jobs, reader
from storage.jobs import JOURNAL, OUTPUT, PROGRESS, TASK, UNITS
from support import REPOSITORY, read_lines

from waypost import Task
from waypost.errors import Refused


def as_waypost_reads_it():
    def row(log, unit):
        status = log.status_of(unit)
        return unit.id, status, None if status == "open" else log.outcome_of(unit).output

    return jobs.read(
        lambda task: {
            "goal": task.spec.goal,
            "rules": list(task.rules.values()),
            "decisions": [text for text, _ in task.decisions.values()],
            "phases": {log.name: [row(log, unit) for unit in log.units()] for log in task.logs},
        }
    )


@pytest.fixture
def frozen():
    text = Path(__file__).with_name("format-1.txt").read_text(encoding="utf-8")
    for name, body in re.findall(r"(?ms)^==> (\S+)\n(.*?)(?=^==> |\Z)", text):
        (TASK / name).parent.mkdir(parents=True, exist_ok=True)
        (TASK / name).write_bytes(body.encode())
    return Task.open()


@pytest.fixture
def lived():
    """A task that has been through every command."""
    task = jobs.steps(2)
    task.retire(task.rule("Use tabs."))
    task.rule("Réponds en\u2028français.")
    task.decide("Use uv.", "It is fast.")
    task.reopen(2, "Again.")
    task.done(2, summary="Clean.", output={"warnings": 1})
    with pytest.raises(Refused):
        task.done(5)
    task.done(5, early="Ready.", worker="ann", lease=0)
    task.note("Half run.")
    task.readback(3, "Lint next.")
    task.shelve()
    task.resume()
    jobs.swap(Path("job.md"), b"- [ ] 7. Tag the release\n", b"")
    task.replan()
    task.skip(3, "Not needed.")
    task.block(4, "No CI.")
    return task


def test_a_task_frozen_in_format_1_opens_whole(frozen):
    assert frozen.check().findings == ()
    expected = {
        "goal": "Ship it.",
        "rules": ["Never push.", "Réponds en français."],
        "decisions": ["Use uv.", "Sign with SSH."],
        "phases": {
            "build": [("1", "done", None), ("2", "done", {"warnings": 1}), ("4", "skipped", None)],
            "label": [("a", "blocked", None), ("b", "done", "part"), ("c", "open", None), ("d", "review", None)],
        },
    }
    assert as_waypost_reads_it() == expected
    assert reader.read(TASK) == expected


def test_a_task_frozen_in_format_1_can_be_carried_on(frozen):
    brief = frozen.resume()
    assert (brief.position.phase, brief.position.unit.data) == ("label", {"text": "1,5"})
    assert all(words in brief.text for words in ("A decimal comma.", "No GPG here.", "It installs.", "Label each."))
    frozen.done("c")
    frozen.approve("d")
    assert frozen.skip("a", "Unclear.").phase == "report"
    assert frozen.done("report").state == "complete"
    assert frozen.check().findings == ()


@pytest.mark.parametrize(
    "change",
    [
        pytest.param(lambda rows: rows, id="as written"),
        pytest.param(reversed, id="reordered"),
        pytest.param(lambda rows: rows[1:], id="gap"),
        pytest.param(lambda rows: rows[:2] + rows[5:], id="lost reopen"),
        pytest.param(lambda rows: [*rows, rows[0]], id="duplicate"),
        pytest.param(lambda rows: [*rows, rows[0].replace(b"result", b"rival")], id="conflict"),
    ],
)
def test_another_program_reads_what_waypost_reads(lived, change):
    jobs.edit(OUTPUT, change)
    assert reader.read(TASK) == as_waypost_reads_it()
    lived.check(repair=True)
    assert reader.read(TASK) == as_waypost_reads_it()


def test_the_page_names_every_field_and_event_that_is_written(lived):
    jobs.drop(OUTPUT, 1)
    lived.resume()
    lines = [line for path in (JOURNAL, UNITS, OUTPUT, PROGRESS) for line in read_lines(path)]
    names = {name for line in lines for name in [*line, *line.get("source", ()), line.get("event", "at")]}
    page = (REPOSITORY / "docs/format.md").read_text(encoding="utf-8")
    assert {name for name in names if f"`{name}`" not in page} == set()
