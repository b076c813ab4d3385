"""The task's lock never makes a call hang in silence."""

import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count

import pytest

from waypost import Task, WaypostError
from waypost.system.filelock import FileLock

LOCK = ".waypost/local/tasks/job/lock"


@contextmanager
def at_point(number, act):
    """Act at the nth place where Python could run a signal handler: as a function starts, or a built-in returns."""
    points, reached = count(), []

    def profile(frame, event, argument):
        if event in ("call", "c_return") and frame.f_code.co_filename != __file__ and next(points) == number:
            reached.append(number)
            act()

    sys.setprofile(profile)
    try:
        yield reached
    finally:
        sys.setprofile(None)


def is_free(path):
    lock = FileLock(path)
    free = lock.try_acquire()
    lock.close()
    return free


def interrupt():
    signal.raise_signal(signal.SIGINT)


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize("then", ["same thread", "other thread", "other process"])
def test_ctrl_c_at_any_point_of_a_checkpoint_leaves_the_task_usable(then):
    task = Task.start(range(5000), name="job", goal="Count.")
    for number in count():
        unit, kept = task.next(), None
        try:
            with at_point(number, interrupt) as reached:
                task.done(unit.id, output=unit.id)
        except KeyboardInterrupt as error:
            kept = error  # as an `except` block or a notebook keeps it
        if then == "same thread":
            task.status()
        elif then == "other thread":
            with ThreadPoolExecutor() as pool:
                pool.submit(task.status).result()
        assert is_free(LOCK), number
        del kept
        if not reached:
            break
    assert number > 50
    assert not task.check().findings
    assert task.next().id == Task.open("job").next().id == str(int(unit.id) + 1)


def test_a_note_from_a_signal_handler_is_recorded_or_refused_at_any_point_of_a_checkpoint():
    task, noted, refused = Task.start(range(5000), name="job", goal="Count."), [], set()

    def handler():
        try:
            task.note(f"note {number}.")
            noted.append(f"note {number}.")
        except WaypostError as error:
            refused.add(str(error))

    for number in count():
        unit = task.next()
        with at_point(number, handler) as reached:
            task.done(unit.id)
        if not reached:
            break
    (message,) = refused
    assert "signal handler" in message
    assert message.endswith("make the call once the other has ended.")
    with open(".waypost/tasks/job/journal.jsonl", encoding="utf-8") as file:
        journal = file.read()
    assert noted
    assert all(note in journal for note in noted)
    assert journal.count('"note ') == len(noted)
    assert Task.open("job").next().id == str(number + 2)


def test_a_long_wait_for_the_lock_says_who_has_it_and_then_goes_on():
    Task.start(range(3), name="job", goal="Count.")
    with FileLock(LOCK):
        command = [sys.executable, "-m", "waypost", "done", "1"]
        child = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        said = child.stderr.readline().decode()
    assert (child.communicate()[1], child.returncode) == (b"", 0)
    assert said.startswith("waypost: waiting for ")
    assert (f"process {os.getpid()} " if sys.platform == "linux" else "another waypost command") in said


def test_a_lock_with_a_timeout_gives_up_and_leaves_the_holder_alone():
    def wait():
        with FileLock("lock", timeout=0.05):
            pass

    with FileLock("lock"), ThreadPoolExecutor() as pool:
        assert isinstance(pool.submit(wait).exception(), TimeoutError)
        assert not is_free("lock")
    assert is_free("lock")


def test_threads_never_hold_the_lock_together():
    inside, crowded = [], []

    @contextmanager
    def wrapped():
        with FileLock("lock"):
            yield

    def work():
        for _ in range(50):
            with wrapped():
                inside.append(1)
                threading.Event().wait(0.0005)
                crowded.append(len(inside))
                inside.pop()

    with ThreadPoolExecutor(4) as pool:
        for future in [pool.submit(work) for _ in range(4)]:
            future.result()
    assert crowded == [1] * 200
