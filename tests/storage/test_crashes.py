"""Every write, sync and rename of every changing command: stopped, failed, cut short, and lost with the power."""

import errno
import os
import time
from contextlib import closing, suppress
from pathlib import Path

import pytest
from storage import faults, jobs
from storage.faults import Died, Fault, Platter, intercepted
from storage.jobs import INDEX, JOURNAL, OUTPUT, RULE, TASK
from support import PLAN, contents, read_lines

from waypost import Task
from waypost.errors import WaypostError
from waypost.externalize import index


def start():
    Path("job.md").write_text(PLAN.replace("[ ] 1", "[x] 1"))
    return lambda: Task.start("job.md", exist_ok=True)


def done():
    jobs.steps(1)
    return lambda: Task.open().done(2, output="new")


def done_in_a_loop():
    task = jobs.records(3)
    return lambda: task.done(4, output="new")


def reopen():
    jobs.records(3)
    return lambda: Task.open().reopen(2, "Wrong.")


def rule():
    jobs.records(1)
    return lambda: Task.open().rule(RULE)


def replan():
    jobs.steps(2)
    jobs.swap(Path("job.md"), b"- [x] 1. Write the grammar", b"- [ ] 0. Read the issue")
    jobs.swap(TASK / "task.md", b"- Never push", b"- Sign every tag.\n- Never push")
    return lambda: Task.open().replan()


def repair():
    task = jobs.records(5)
    task.rule(RULE)
    task.reopen(1)
    task.done(1)
    task.done(6)
    jobs.drop(OUTPUT, 6, 7)
    jobs.swap(OUTPUT, b'{"id":"3"', b'BAD-OUTPUT"')
    jobs.swap(JOURNAL, b'{"event":"rule"', b'BAD-JOURNAL"')
    (TASK / "task.md").write_bytes(b"BAD-TASK\xff")
    return lambda: Task.open().check(repair=True)


class Scene:
    """One command, with the states before and after it when nothing fails."""

    def __init__(self, prepare):
        self.prepare = prepare
        action = self.again()
        self.old = jobs.state()
        self.calls = faults.calls(action)
        self.new = jobs.state()
        assert self.old != self.new

    def again(self):
        jobs.wipe()
        return self.prepare()

    def points(self):
        for at, name in enumerate(self.calls):
            yield from ((at, short) for short in ([False, True] if name in faults.WRITES else [False]))

    def judge(self, action, *, acknowledged=False):
        if self.prepare is not repair or acknowledged:  # a repair has several commit points, and must only converge
            assert jobs.state() in ([self.new] if acknowledged else [self.old, self.new])
        action()
        assert jobs.state() == self.new
        Task.open().check(repair=True)
        assert jobs.state() == self.new
        assert set(jobs.found()) <= {"unrecorded-work"}  # the box of a reopened step may still be ticked
        assert not list(TASK.rglob("*.staged"))
        assert Path(".waypost/.gitignore").read_text().endswith("*.tmp\n")
        if self.prepare is repair:
            assert all(bad in jobs.aside() for bad in (b"BAD-OUTPUT", b"BAD-JOURNAL", b"BAD-TASK"))
            assert any("journal.jsonl line 2" in entry.get("message", "") for entry in read_lines(JOURNAL))


@pytest.fixture(params=[start, done, done_in_a_loop, reopen, rule, replan, repair])
def scene(request):
    return Scene(request.param)


def test_the_fault_injector_sees_every_change(scene):
    def files():
        return {path: data for path, data in contents(".").items() if path.name != "lock"}

    def hook(name, args, perform):
        assert files() == seen[-1], f"something changed before {name}"
        try:
            return perform(*args)
        finally:
            seen.append(files())

    action = scene.again()
    seen = [files()]
    with intercepted(hook):
        action()
    assert files() == seen[-1] != seen[0]


def test_a_kill_at_any_point_leaves_the_old_state_or_the_new(scene):
    for at, short in scene.points():
        faults.killed(action := scene.again(), at, short=short)
        scene.judge(action)


@pytest.mark.parametrize(("code", "lasting"), [(errno.ENOSPC, False), (errno.EIO, True)], ids=["full", "broken"])
def test_a_failed_write_is_never_acknowledged(scene, code, lasting):
    for at, short in scene.points():
        action, acknowledged = scene.again(), False
        with intercepted(Fault(at, faults.failing(code), short=short, lasting=lasting)), suppress(WaypostError):
            action()
            acknowledged = True
        # Making a folder that exists may fail, and so may the tick in the plan, which is no part of the record.
        assert not acknowledged or scene.calls[at] == "mkdir" or (scene.prepare, at) == (done, len(scene.calls) - 1)
        scene.judge(action, acknowledged=acknowledged)


@pytest.mark.parametrize("prepare", [done, done_in_a_loop])
def test_a_line_whose_sync_failed_is_taken_back(prepare):
    scene = Scene(prepare)
    action = scene.again()
    with intercepted(Fault(scene.calls.index("fsync"), faults.failing(errno.EIO))), pytest.raises(WaypostError):
        action()
    assert jobs.state() == scene.old


def test_short_writes_are_completed(scene):
    action = scene.again()

    def shortened(name, args, perform):
        return perform(args[0], args[1][:7], *args[2:]) if name in faults.WRITES else perform(*args)

    with intercepted(shortened):
        action()
    assert jobs.found() == []
    scene.judge(action, acknowledged=True)


def reboot(monkeypatch):
    uptime = time.monotonic
    monkeypatch.setattr(time, "monotonic", lambda: uptime() - 60)


def test_a_power_cut_at_any_point_leaves_the_old_state_or_the_new(scene, monkeypatch):
    action, during = scene.again(), []
    with closing(Platter()) as platter:
        with intercepted(lambda *call: during.extend(platter.images()) or platter(*call)):
            action()
        after = platter.images()
    for image in {repr(image): image for image in during + after}.values():
        faults.restore(image)
        reboot(monkeypatch)
        scene.judge(action, acknowledged=image in after)


def test_work_acknowledged_after_a_kill_survives_a_power_cut(scene, monkeypatch):
    """The killed process leaves unsynced writes and renames, and the next one builds on them."""
    for at in range(len(scene.calls)):
        action = scene.again()
        with closing(Platter()) as platter:
            with intercepted(Fault(at, faults.die, lasting=True, then=platter)), pytest.raises(Died):
                action()
            if not jobs.state():
                continue
            with intercepted(platter):
                task = Task.open()
                task.done(task.next().id, output="later")
            acknowledged = jobs.state()
            faults.restore(platter.image())
        reboot(monkeypatch)
        assert jobs.state() == acknowledged, scene.calls[: at + 1]


def test_an_index_whose_header_outlived_its_arrays_is_distrusted_after_a_reboot(monkeypatch):
    task = jobs.records(2)
    before = INDEX.read_bytes()
    task.done(3)
    seen, arrays = INDEX.stat(), len(before) - index._START
    INDEX.write_bytes(INDEX.read_bytes()[:-arrays] + before[-arrays:])
    os.utime(INDEX, ns=(seen.st_atime_ns, seen.st_mtime_ns))
    assert jobs.statuses() == "ddoooooo"  # nothing else gives it away
    reboot(monkeypatch)
    assert jobs.statuses() == "dddooooo"
