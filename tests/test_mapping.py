import asyncio
import os
import signal
import subprocess
import sys
import threading
import time
import warnings
from collections import Counter
from contextlib import suppress
from datetime import date
from pathlib import Path

import pytest
from pydantic import AliasChoices, BaseModel, Field, field_validator

from waypost import InputError, RateLimited, Refused, Task
from waypost.system import disk

posix = pytest.mark.skipif(sys.platform == "win32", reason="it sends a signal")


def numbers(total, **more):
    return Task.start(range(total), name="job", goal="Square each.", exist_ok=True, **more)


def outputs(task):
    return [result.output for result in task.results()]


@pytest.fixture(params=["one thread", "threads", "coroutines"])
def mapped(request):
    def run(task, function, **options):
        async def call(unit):
            await asyncio.sleep(0)
            return function(unit)

        if request.param == "coroutines":
            return asyncio.run(task.amap(call, jobs=20, **options))
        return task.map(function, jobs=20 if request.param == "threads" else 1, **options)

    return run


def test_every_record_is_done_once(mapped):
    task, calls = numbers(100), []
    assert mapped(task, lambda unit: calls.append(unit.data) or unit.data**2).state == "complete"
    assert sorted(calls) == list(range(100))
    assert outputs(task) == [n * n for n in range(100)]
    assert mapped(numbers(100), calls.append).state == "complete"
    assert (len(calls), task.check().findings) == (100, ())


def test_three_failures_block_a_record_with_the_last(mapped, capsys):
    task, calls = numbers(4), Counter()

    def flaky(unit):
        calls[unit.data] += 1
        if unit.data == 1 or (unit.data == 2 and calls[2] < 3):
            raise ValueError(f"try {calls[unit.data]}")
        return unit.data

    assert mapped(task, flaky).state == "waiting"
    assert calls == {0: 1, 1: 3, 2: 3, 3: 1}
    assert [(one.id, one.reason) for one in task.results() if one.status != "done"] == [
        ("2", "3 attempts failed. The last: ValueError: try 3")
    ]
    assert "`waypost reopen --blocked`" in capsys.readouterr().err


@pytest.mark.parametrize("lines", [500, 5000])
def test_a_long_failure_keeps_its_first_and_last_lines(lines):
    def fail(unit):
        raise ValueError("the check failed\n" + "  in a frame\n" * lines + "KeyError: 'colour'")

    (task := numbers(1)).map(fail)
    (result,) = task.results()
    assert "ValueError: the check failed" in result.reason
    assert result.reason.endswith("KeyError: 'colour'")
    assert len(result.reason) < 4100


@pytest.mark.slow
def test_five_in_a_row_halt_but_scattered_failures_do_not(mapped):
    ended = mapped(numbers(500), lambda unit: 1 / 0)
    assert "5 units in a row" in ended.news
    assert 5 <= ended.counts.blocked <= 25
    scattered = Task.start(range(40), name="scattered", goal="G")
    assert mapped(scattered, lambda unit: 1 / (unit.data % 3)).counts[:3] == (26, 0, 14)


@pytest.mark.slow
def test_a_rate_limit_uses_no_attempt(mapped):
    task, calls = numbers(1), []

    def limited(unit):
        calls.append(time.monotonic())
        if len(calls) < 4:
            raise RateLimited if len(calls) == 1 else ValueError

    assert mapped(task, limited).state == "complete"
    assert calls[1] - calls[0] > 0.9


def test_a_limit_that_outlasts_the_wait_halts(mapped):
    def limited(unit):
        raise RateLimited("quota", retry_after=3600)

    ended = mapped(numbers(3), limited, max_wait=5)
    assert (ended.counts.open, "quota" in ended.news, "--max-wait" in ended.news) == (3, True, False)


def test_an_output_that_cannot_be_stored_or_does_not_fit_fails_alone(mapped):
    task = numbers(5, schema={"type": ["array", "string"]})
    mapped(task, lambda unit: [(1, 2), 7, {1}, "x" * (1 << 20), "fine"][unit.data])
    good, misfit, unstorable, large, fine = task.results()
    assert (good.output, fine.output) == ([1, 2], "fine")
    assert "is not of type" in misfit.reason
    assert "cannot be saved as JSON" in unstorable.reason
    assert "the limit is" in large.reason


def test_steps_are_mapped_in_order(mapped):
    task, seen = Task.start(steps=["Dig", "Plant", "Water"], goal="Grow it."), []
    assert mapped(task, lambda unit: seen.append(unit.title)).state == "complete"
    assert seen == ["Dig", "Plant", "Water"]


def test_the_function_may_add_and_skip(mapped):
    task = Task.start([], name="crawl", goal="G")
    task.add([1])

    def visit(unit):
        if unit.data == 20:
            task.skip(unit.id, "far enough")
        else:
            task.add([unit.data + 1, 1])

    assert mapped(task, visit).counts[:2] == (19, 1)


def test_a_named_workers_lease_keeps_its_time(mapped):
    task = numbers(3)
    task.next("ann")
    assert mapped(task, lambda unit: 1).state == "waiting"
    assert task.done(1, worker="ann").state == "complete"


def test_results_that_end_together_share_a_sync_and_none_is_skipped(monkeypatch):
    task, sizes, real = numbers(100), [], disk.sync
    path = ".waypost/tasks/job/phases/main/output.jsonl"

    def sync(fd):
        real(fd)
        if os.path.sameopenfile(fd, output.fileno()):
            sizes.append(output.read().count(b"\n"))

    async def call(unit):
        assert unit.data < sum(sizes) + 50  # a place is free only once its result is synced

    with open(path, "rb") as output:
        monkeypatch.setattr(disk, "sync", sync)
        assert asyncio.run(task.amap(call, jobs=50)).state == "complete"
    assert (sum(sizes), max(sizes) > 1) == (100, True)
    assert "failure" not in Path(".waypost/tasks/job/journal.jsonl").read_text()


def test_amap_times_out_and_leaves_the_disk_to_another_thread(monkeypatch):
    task, threads, real = numbers(2), set(), Task.transact
    monkeypatch.setattr(Task, "transact", lambda *a, **k: threads.add(threading.current_thread()) or real(*a, **k))
    asyncio.run(task.amap(lambda unit: asyncio.sleep(60 * unit.data), timeout=0.05))
    assert threading.current_thread() not in threads
    assert [one.reason[-27:] for one in task.results()] == ["", "was cancelled after 0.05 s."]


def test_cancelling_amap_keeps_what_had_finished():
    task = numbers(20)

    async def main():
        async def call(unit):
            if unit.data == 9:
                job.cancel()
            await asyncio.sleep(0 if unit.data < 5 else 60)
            return unit.data

        job = asyncio.create_task(task.amap(call, jobs=10))
        with pytest.raises(asyncio.CancelledError):
            await job
        assert len(asyncio.all_tasks()) == 1

    asyncio.run(main())
    assert outputs(task)[:6] == [0, 1, 2, 3, 4, None]
    assert task.next("ann").id == "6"


@posix
@pytest.mark.parametrize("jobs", [1, 4])
def test_ctrl_c_keeps_what_had_finished(jobs):
    task, finished = numbers(200), []

    def call(unit):
        if unit.data == 10:
            os.kill(os.getpid(), signal.SIGINT)
        time.sleep(0.01)
        finished.append(unit.data)
        return unit.data

    with pytest.raises(KeyboardInterrupt):
        task.map(call, jobs)
    assert [one.data for one in task.results() if one.status == "done"] == sorted(finished)
    assert 10 <= len(finished) < 200


def test_an_exit_in_the_function_ends_the_map_and_uses_no_attempt(mapped):
    task = numbers(100)
    with pytest.raises(SystemExit):
        mapped(task, lambda unit: sys.exit() if unit.data == 3 else 1)
    assert "failure" not in Path(".waypost/tasks/job/journal.jsonl").read_text()
    assert mapped(task, str).state == "complete"


def test_the_wrong_kind_of_function_or_number_is_refused():
    task = numbers(3)
    with pytest.raises(InputError, match="amap"):
        task.map(lambda unit: asyncio.sleep(0))
    with pytest.raises(InputError, match="Make it async"):
        asyncio.run(task.amap(lambda unit: 1))
    with pytest.raises(InputError, match="jobs is 0"):
        task.map(str, jobs=0)
    assert task.status().counts.open == 3


SCRIPT = """
import os, sys, time
from waypost import Task
def call(unit):
    os.write(1, b"%d\\n" % unit.data)
    time.sleep(float(sys.argv[1]))
Task.open().map(call, jobs=4)
"""


@pytest.mark.slow
def test_processes_share_a_task():
    task = numbers(300)
    children = [subprocess.Popen([sys.executable, "-c", SCRIPT, "0.01"], stdout=subprocess.PIPE) for _ in range(3)]
    assert sorted(int(word) for child in children for word in child.communicate()[0].split()) == list(range(300))
    assert task.status().state == "complete"


@pytest.mark.slow
@pytest.mark.parametrize("then", ["map", "next"])
def test_the_units_of_a_killed_map_are_free_at_once(then):
    task = numbers(4)
    with subprocess.Popen([sys.executable, "-c", SCRIPT, "60"], stdout=subprocess.PIPE) as child:
        child.stdout.readline()
        assert task.hand_out("ann").unit is None
        child.kill()
    assert task.next().id == "1" if then == "next" else task.map(str).state == "complete"


@posix
@pytest.mark.slow
def test_a_forked_child_that_outlives_a_killed_map_does_not_keep_its_units():
    task = numbers(1)
    forking = SCRIPT.replace(
        "    os.write", "    os.fork() and time.sleep(60)\n    unit = unit._replace(data=os.getpid())\n    os.write"
    )
    with subprocess.Popen([sys.executable, "-c", forking, "60"], stdout=subprocess.PIPE) as parent:
        orphan = int(parent.stdout.readline())
        parent.kill()
    try:
        assert task.hand_out("ann").unit.id == "1"
    finally:
        os.kill(orphan, signal.SIGKILL)


class Label(BaseModel):
    kind: str = Field(alias="Kind")
    day: date


def test_a_schema_and_its_outputs_may_be_pydantic_models():
    task, label = numbers(2, schema=Label), Label(Kind="bug", day=date(2020, 1, 2))
    with pytest.raises(Refused, match="fits the schema"):
        task.done(1, output={"Kind": 3})
    task.done(1, output=label)
    numbers(2, schema=Label).map(lambda unit: label)
    assert list(map(Label.model_validate, outputs(task))) == [label, label]


def test_an_output_that_the_model_rejects_is_not_done(mapped):
    task = numbers(2, schema=Label)
    with pytest.raises(Refused, match=r"\$\.day"):
        task.done(1, output={"Kind": "bug", "day": "yesterday"})
    mapped(task, lambda unit: {"Kind": "bug", "day": ["yesterday", "2020-01-02"][unit.data]})
    assert [(one.status, "valid date" in one.reason) for one in task.results()] == [("blocked", True), ("done", False)]


def test_an_instance_of_the_model_is_not_validated_again(mapped):
    class Tags(BaseModel):
        tags: list[str]

        @field_validator("tags", mode="before")
        @classmethod
        def split(cls, text):
            return text.split(",")

    task = numbers(2, schema=Tags)
    task.done(1, output=Tags(tags="a"))
    mapped(task, lambda unit: Tags(tags="a,b"))
    assert outputs(task) == [{"tags": ["a"]}, {"tags": ["a", "b"]}]


def test_another_attempt_is_told_why_the_last_one_failed(mapped):
    task, told = numbers(1, schema={"type": "integer"}), []
    mapped(task, lambda unit: told.append(unit.failure) or (1 if unit.failure else "one"))
    assert (told[0], "integer" in told[1], outputs(task)) == ("", True, [1])


def test_a_model_is_stored_as_it_is_read():
    class Part(BaseModel):
        read: int = Field(validation_alias="Read")
        written: int = Field(serialization_alias="Written")

    class Whole(BaseModel):
        parts: dict[str, list[Part]] = Field(validation_alias=AliasChoices("Parts", "p"))

    whole = Whole(p={"x": [Part(Read=1, written=2)]})
    (task := numbers(1, schema=Whole)).map(lambda unit: whole)
    assert Whole.model_validate(*outputs(task)) == whole


def test_one_dead_link_blocks_only_its_own_record(mapped):
    def fetch(unit):
        if unit.id == "2":
            raise ConnectionRefusedError("no route")
        return "page"

    ended = mapped(numbers(4), fetch, max_wait=0.1)
    assert (ended.counts.done, ended.counts.blocked) == (3, 1)


@pytest.mark.slow
def test_records_that_fail_again_do_not_halt_the_map_before_new_ones():
    def measure(unit):
        return len(unit.data)

    task = Task.start([one for number in range(7) for one in (number, str(number))], goal="G")
    assert task.map(measure).counts.blocked == 7
    for new in ("new", "newer"):
        assert task.reopen_blocked().counts.open == 7
        task.add([new])
        assert task.map(measure).counts.open == 0
    task.reopen_blocked(), task.add(range(10, 30))
    assert task.map(measure).counts.blocked == 12


def test_another_schema_has_to_be_taken_in():
    task = numbers(2, schema={"type": "string"})
    with pytest.raises(InputError, match=r"replan\(schema="):
        numbers(2, schema={"type": "integer"})
    task.replan(schema={"type": "integer"})
    numbers(2, schema={"type": "integer"}).done(1, output=1)
    for bad in ({"type": "text"}, int):
        with pytest.raises(InputError, match="schema"):
            Task.start([1], goal="G", schema=bad)


def test_results_hold_no_lock_and_warn_of_damage(project):
    task = numbers(3)
    task.done(1, output="a", summary="first")
    stream = task.results()
    assert next(stream) == ("1", "done", 0, "a", "first", "")
    task.done(2)
    assert [one.status for one in stream] == ["open", "open"]
    (project / ".waypost/tasks/job/phases/main/output.jsonl").write_text("garbage\n")
    with pytest.warns(RuntimeWarning, match="in doubt"):
        list(task.results())


def test_the_plain_loop_warns_only_when_work_is_repeated():
    async def loop(task):
        while unit := task.next():
            task.next()
            await asyncio.sleep(0)
            task.done(unit.id)

    async def several(task):
        await asyncio.gather(loop(task), loop(task))

    with pytest.warns(RuntimeWarning, match=r"task\.map") as caught:
        asyncio.run(several(numbers(3)))
    assert caught[0].filename == __file__
    with warnings.catch_warnings(action="error"):
        asyncio.run(loop(Task.start(range(3), goal="Alone")))


def test_tasks_are_listed_and_opened_without_climbing(project):
    numbers(1)
    Task.start([1], name="also", goal="G")
    (user := project / "users" / "ann").mkdir(parents=True)
    assert [task.name for task in Task.all(folder=user)] == ["also", "job"]
    assert Task.all(folder=user, parents=False) == []
    with pytest.raises(InputError, match="no task 'job'"):
        Task.open("job", folder=user, parents=False)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="it needs a pseudo-terminal")
def test_a_terminal_gets_a_progress_bar_and_a_pipe_what_the_function_prints():
    numbers(3)
    script = "from waypost import Task; Task.open('job').map(lambda unit: print('row', unit.data) or 1)"
    ours, theirs = os.openpty()
    variables = {**os.environ, "COLUMNS": "120", "TERM": "xterm", "NO_COLOR": ""}
    with subprocess.Popen(
        [sys.executable, "-c", script], stdout=subprocess.PIPE, stderr=theirs, env=variables
    ) as child:
        os.close(theirs)
        shown = b""
        with open(ours, "rb", buffering=0) as terminal, suppress(OSError):  # Linux reports its end as an error
            while chunk := terminal.read(4096):
                shown += chunk
        assert child.stdout.read() == b"row 0\nrow 1\nrow 2\n"
    assert child.returncode == 0
    assert all(part in shown for part in (b"3/3", b"/min", b"0 failed attempts"))
    assert shown.rindex(b"\x1b[?25h") > shown.rindex(b"\x1b[?25l")  # the cursor is shown again
