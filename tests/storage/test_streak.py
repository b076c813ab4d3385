"""A streak is only a short cut: whatever happens around it, the answers and the files are those that visits give."""

import copy
import os
import pickle
import random
import shutil
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import chain
from pathlib import Path

import pytest
from storage import jobs
from storage.jobs import INDEX, JOURNAL, LOCAL, OUTPUT, PROGRESS, UNITS
from support import read_lines

from waypost import Refused, Task, WaypostError
from waypost.externalize import slots
from waypost.externalize.folder import Folder
from waypost.externalize.home import Home

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no streaks")

LEASES, LOCK = LOCAL / "tasks/job/main.leases", LOCAL / "tasks/job/lock"
IDS = ["a", 'say "%d"', "犬", "b\\c", "1..2", "-x", "50%"]
OUTPUTS = [None, 0, "a\u2028b", {"犬": [1, {}]}, "%s", float("nan"), "\ud800", "x" * (1 << 20), ["[" * 200]]


@pytest.fixture
def visits(monkeypatch):
    """Grows by one with every call that takes the long way."""
    made, visit = [], Task._visit
    monkeypatch.setattr(Task, "_visit", lambda *args, **options: made.append(1) or visit(*args, **options))
    return made


def work(task, units):
    for _ in range(units):
        task.done(task.next().id, output="x")
    return task


def replace(path, old=b"", new=b""):
    """As an editor saves."""
    Path("saved").write_bytes(path.read_bytes().replace(old, new, 1))
    os.replace("saved", path)


def move_and_copy_back(path):
    aside = path.rename(f"aside-{len(os.listdir())}")
    (shutil.copytree if aside.is_dir() else shutil.copy)(aside, path)


def as_reviewed(task):
    with slots.slot(folder := Folder(Home.find(), "job")) as name:
        slots.hold(folder, name, [])
        return task.done(task.next().id)


EVENTS = {
    "another finishes one": lambda task: work(Task.open(), 1).status(),
    "a worker takes one": lambda task: Task.open().next("ann", lease=1e9),
    "that worker finishes": lambda task: Task.open().done(Task.open().next("ann").id, worker="ann", lease=0),
    "a rule": lambda task: Task.open().rule("Keep 100% of %s."),
    "a decision": lambda task: task.decide("Use lower case."),
    "shelved": lambda task: (Task.open().shelve(), attempt(task.next), task.resume()),
    "blocked": lambda task: task.block(task.next().id, "Unclear."),
    "a later one skipped": lambda task: Task.open().skip(read_lines(UNITS)[task.next().index + 2]["id"], "No."),
    "reopened": lambda task: Task.open().reopen(read_lines(OUTPUT)[-2]["id"]),
    "a retry": lambda task: task.done((last := read_lines(OUTPUT)[-1])["id"], output=last["output"]),
    "out of turn": lambda task: task.done(read_lines(UNITS)[-1]["id"]),
    "early": lambda task: task.done(task.next().id, early="Why not."),
    "an unknown phase": lambda task: task.done(task.next().id, phase="other"),
    "data changed by the caller": lambda task: (task.next().data.clear(), task.next()),
    "a loss": lambda task: (task.next(), Task.open().resume()),
    "a review": as_reviewed,
    "a line lost": lambda task: jobs.edit(OUTPUT, lambda rows: rows[:-1]),
    "a torn line": lambda task: jobs.add(OUTPUT, b'{"id":"9'),
    "junk in the journal": lambda task: jobs.add(JOURNAL, b"junk\n"),
    "the units edited": lambda task: (
        jobs.swap(UNITS, b'"n":7', b'"n":8'),
        attempt(task.next),
        jobs.swap(UNITS, b'"n":8', b'"n":7'),
    ),
    "a blank line in the units": lambda task: jobs.edit(UNITS, lambda rows: [*rows[:20], b"\n", *rows[20:]]),
    "the cursor edited": lambda task: jobs.swap(PROGRESS, b'"cursor":', b'"cursor":1'),
    "the cursor replaced": lambda task: replace(PROGRESS, b'"cursor":', b'"cursor":1'),
    "the cursor renamed aside": lambda task: move_and_copy_back(PROGRESS),
    "the leases renamed aside": lambda task: (move_and_copy_back(LEASES), Task.open().next("ann", lease=1e9)),
    "the cursor deleted": lambda task: PROGRESS.unlink(),
    "the output replaced": lambda task: replace(OUTPUT),
    "the journal replaced": lambda task: replace(JOURNAL, b"Label", b"Index"),
    "the index overwritten": lambda task: INDEX.write_bytes(bytes(INDEX.stat().st_size)),
    "the index deleted": lambda task: INDEX.unlink(),
    "the leases deleted": lambda task: (LEASES.unlink(missing_ok=True), Task.open().next("ann", lease=1e9)),
    "local deleted": lambda task: shutil.rmtree(LOCAL),
    "local moved": lambda task: move_and_copy_back(LOCAL),
    "the task moved": lambda task: move_and_copy_back(jobs.TASK),
}


def attempt(action):
    try:
        return action()
    except WaypostError as error:
        return type(error), str(error)
    except (AttributeError, IndexError, FileNotFoundError):  # the event does not fit the state
        return None


def index():
    with jobs.opened() as books:
        seen = books.ledger.index
        return seen.count, seen.cursor, seen.counts, seen.recent, [seen.output_offset(n) for n in range(seen.total)]


def play(events, seed):
    """Everything that a caller and a reader see, call by call."""
    jobs.wipe()
    chance, seen = random.Random(seed), []
    records = [{"id": f"{chance.choice(IDS)}{n}", "n": n} for n in range(12 * len(events) + 24)]
    task = work(Task.start(records, name="job", goal="Label.", id_field="id"), 4)

    def finish():
        unit = task.next() if chance.random() < 0.8 else Task.open().status().unit
        said = {"summary": chance.choice(["", 'It is "犬".\n']), "output": chance.choice(OUTPUTS + OUTPUTS[:5] * 4)}
        return unit, task.done(unit.id, phase=chance.choice(["", "main"]), **said)

    for event in events:
        for action in [EVENTS[event], *[lambda task: finish()] * 7]:
            seen.append(repr(attempt(lambda action=action: action(task))))
            seen.append([path.read_bytes() if path.exists() else b"" for path in (OUTPUT, PROGRESS, JOURNAL)])
            seen.append(index())
    return seen


def compare(events, seed, monkeypatch, visits):
    monkeypatch.setattr("waypost.externalize.lines.now", lambda: "2026-03-01T09:30:00.250Z")
    short, made = play(events, seed), len(visits)
    monkeypatch.setattr(Task, "_foresee", lambda *args: None)
    assert short == play(events, seed)
    assert made < len(visits) - made


@pytest.mark.parametrize("event", EVENTS)
def test_an_event_in_a_streak_has_its_usual_effect(event, monkeypatch, visits):
    compare([event], 1, monkeypatch, visits)


@pytest.mark.parametrize("seed", range(6))
def test_so_has_any_series_of_events(seed, monkeypatch, visits):
    compare(random.Random(seed).sample(sorted(EVENTS), 10), seed, monkeypatch, visits)


def test_the_files_in_local_are_those_that_visits_write(monkeypatch):
    def local():
        jobs.wipe()
        work(jobs.records(total=30), 12).next()
        return LEASES.read_bytes(), INDEX.read_bytes()[-17 * 30 :]

    short = local()
    monkeypatch.setattr(Task, "_foresee", lambda *args: None)
    assert short == local()


@pytest.mark.parametrize("blocked", [0, 1])
def test_a_long_loop_makes_few_visits_and_syncs_every_line(blocked, visits, monkeypatch):
    task, synced = jobs.records(total=1500), []
    if blocked:
        task.block(1, "Unclear.")
    monkeypatch.setattr("waypost.externalize.disk.sync", lambda fd: synced.append(os.fstat(fd).st_size))
    work(task, 1500 - blocked)
    assert len(visits) < 25
    assert len(set(synced)) == len(synced) == 1500 - blocked
    assert (task.check().findings, jobs.statuses()) == ((), "b" * blocked + "d" * (1500 - blocked))


def test_large_records_are_not_read_far_ahead():
    task = work(Task.start(["x" * 200_000] * 40, goal="Label."), 30)
    assert len(task._streak._turns) <= 3


def open_files():
    return len(os.listdir("/dev/fd"))


def test_files_are_closed_when_the_task_is_complete_or_dropped():
    task = jobs.records()
    work(task, 3)
    during = open_files()
    work(task, 5)
    assert open_files() < during
    before = open_files()
    task = work(Task.start(range(9), name="other", goal="Count."), 3)
    assert open_files() > before
    del task
    assert open_files() <= before


def test_many_tasks_keep_few_files_open():
    before = open_files()
    tasks = [work(Task.start(range(9), name=f"t{n}", goal="Count."), 3) for n in range(12)]
    assert open_files() - before <= 28
    assert [work(task, 6).check().state for task in tasks] == ["complete"] * 12


@pytest.mark.parametrize("copied", [copy.deepcopy, lambda task: pickle.loads(pickle.dumps(task))])
def test_a_task_can_be_copied_in_a_streak(copied):
    task = jobs.records(done=3)
    work(copied(task), 2)
    assert work(task, 3).check().state == "complete"


def race(task):
    """Callers with no name are handed the same unit, and all but one are refused."""
    mine = []
    while unit := task.next():
        with suppress(Refused):
            task.done(unit.id, output=(token := random.SystemRandom().random()))
            mine.append((unit.id, token))
    return mine


@pytest.mark.parametrize("shared", [True, False])
def test_threads_record_each_unit_once(shared):
    task = jobs.records(total=300)
    with ThreadPoolExecutor(3) as pool:
        acknowledged = list(chain(*pool.map(race, [task if shared else Task.open() for _ in range(3)])))
    assert sorted(acknowledged) == sorted((line["id"], line["output"]) for line in read_lines(OUTPUT))
    assert (len(acknowledged), jobs.found()) == (300, [])


def forked(action):
    if not (pid := os.fork()):
        try:
            action()
            os._exit(0)
        finally:
            os._exit(1)
    return pid


def test_a_forked_child_is_kept_apart_from_its_parent():
    task = jobs.records(done=3, total=300)
    child = forked(lambda: race(task))
    race(task)
    assert os.waitpid(child, 0)[1] == 0
    assert (len(read_lines(OUTPUT)), jobs.found()) == (300, [])


def test_a_child_does_not_hold_the_lock_of_a_parent_that_was_killed():
    import fcntl

    reading, writing = os.pipe()

    def parent():
        task = jobs.records(done=3)
        forked(lambda: (os.close(writing), Path("forked").touch(), os.read(reading, 1)))
        while not Path("forked").exists():
            time.sleep(0.01)
        with task._streak._kept:
            os.kill(os.getpid(), signal.SIGKILL)

    try:
        assert os.waitstatus_to_exitcode(os.waitpid(forked(parent), 0)[1]) == -signal.SIGKILL
        with LOCK.open("rb") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    finally:
        os.close(writing)
        os.close(reading)


def test_a_deleted_lock_is_not_trusted(visits):
    task = jobs.records(done=3)
    LOCK.unlink()
    LOCK.touch()
    visits.clear()
    task.done(4)
    assert len(visits) == 1


def test_kills_lose_no_acknowledged_unit():
    jobs.records(total=5000)
    reading, writing = os.pipe()

    def loop():
        task = Task.open()
        while unit := task.next():
            task.done(unit.id)
            os.write(writing, f"{unit.id}\n".encode())

    with open(reading) as pipe:
        acknowledged = []
        for round in range(20):
            pid = forked(loop)
            acknowledged += [pipe.readline().strip() for _ in range(10 + round)]
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)
        os.close(writing)
        acknowledged += pipe.read().split()
    Task.open().check(repair=True)
    recorded = [line["id"] for line in read_lines(OUTPUT)]
    assert recorded == [str(number) for number in range(1, len(recorded) + 1)]
    assert set(acknowledged) <= set(recorded)


def test_a_checkpoint_stands_when_its_streak_cannot_open_the_files(monkeypatch):
    def refuse(*args):
        raise OSError(24, "Too many open files")

    monkeypatch.setattr("waypost.externalize.kept.Kept._open", refuse)
    assert work(jobs.records(), 8).check().state == "complete"
