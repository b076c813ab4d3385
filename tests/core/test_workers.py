"""Several workers on one task: threads, processes and linked worktrees."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from core.acting import OUTPUT, begin, edit, only, refusal, repository, run, steps
from support import git, kinds, read_lines

from waypost import Refused, Task

EXPIRED = -1
WORKER = """
import sys
from waypost import Task
task, worker = Task.open(), sys.argv[1]
while unit := task.hand_out(worker).unit:
    print(unit.id)
    task.done(unit.id, output=unit.data, worker=worker)
"""


def records(number):
    return Task.start(range(number), goal="Label", name="plan")


def assert_each_once(task, handed, number):
    assert sorted(map(int, handed)) == sorted(int(line["id"]) for line in read_lines(OUTPUT)) == [*range(1, number + 1)]
    assert (task.check().state, kinds(task.check())) == ("complete", [])


def test_threads_that_share_one_task_do_each_record_once():
    task, handed = records(200), []

    def work(worker):
        while unit := task.hand_out(worker).unit:
            handed.append(unit.id)
            task.done(unit.id, output=unit.data, worker=worker)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, "abcdefgh"))
    assert_each_once(task, handed, 200)


def test_processes_do_each_record_once():
    task = records(200)
    workers = [subprocess.Popen([sys.executable, "-c", WORKER, name], stdout=subprocess.PIPE) for name in "abcd"]
    handed = [id for worker in workers for id in worker.communicate()[0].split()]
    assert [worker.returncode for worker in workers] == [0] * 4
    assert_each_once(task, handed, 200)


def test_asking_twice_gives_a_worker_the_same_unit_and_nobody_else():
    task = records(2)
    assert [task.next(worker).id for worker in "abab"] == ["1", "2", "1", "2"]
    assert "with another worker" in refusal(task.next, "c").brief.text
    assert task.hand_out().state == "waiting"


def test_an_expired_lease_passes_on_with_a_warning():
    task = records(2)
    task.next("dead", lease=EXPIRED)
    finding = only(task.hand_out("heir"), "interrupted")
    assert "Worker dead was handed record 1" in finding.message
    run(finding.command)
    assert kinds(task.hand_out("heir")) == []


def test_one_workers_warning_does_not_reach_another():
    task = records(2)
    task.next("dead", lease=EXPIRED)
    task.next("heir")
    assert kinds(task.hand_out("other")) == []


def test_a_late_done_cannot_double_a_line():
    task = records(3)
    task.next("slow", lease=EXPIRED)
    task.next("heir")
    finding = only(refusal(task.done, 1, output="late", worker="slow"), "lease-lost")
    assert "offered by worker slow, but worker heir has it" in finding.message
    run(finding.command)
    task.done(1, output="in time", worker="heir")
    assert kinds(refusal(task.done, 1, output="late", worker="slow")) == ["repeated"]
    assert [line["output"] for line in read_lines(OUTPUT)] == ["in time"]


def test_a_late_done_counts_if_nobody_took_over():
    task = records(2)
    task.next("slow", lease=EXPIRED)
    assert task.done(1, worker="slow").counts.done == 1


def test_a_worker_may_retry_only_its_latest_done():
    task = records(6)
    task.next("a"), task.next("b")
    task.done(1, worker="a"), task.done(2, worker="b")
    assert "nothing was written" in task.done(1, worker="a").news
    task.done(3, worker="a")
    assert kinds(refusal(task.done, 1, worker="a")) == ["repeated"]


def test_workers_that_each_resume_once_have_not_stalled():
    task = records(4)
    assert [kinds(task.resume(worker=worker)) for worker in "abcd"] == [[]] * 4


def test_only_parallel_steps_are_shared_out_and_each_can_be_handed_in_for_review():
    task = begin(steps("T1 [P] Docs", "T2 [P] Tests", "T3 Ship"), review=True)
    assert [task.next(worker).id for worker in "ab"] == ["T1", "T2"]
    assert task.hand_out("c").state == "waiting"
    task.done("T2", worker="b")
    assert task.done("T1", worker="a").counts.review == 2


def test_a_replan_leaves_each_worker_its_unit():
    task = begin(steps("T1 [P] Docs", "T2 [P] Tests"))
    task.next("a")
    edit("- [ ] T1", "- [ ] T0 [P] Lint\n- [ ] T1")
    task.replan()
    assert [task.next(worker).id for worker in "bca"] == ["T0", "T2", "T1"]


def test_a_linked_worktree_shares_the_task_and_has_its_own_evidence(project):
    repository()
    task = begin(steps("T1 [P] Docs\n  - Writes: `docs.md`", "T2 [P] Tests", "T3 Ship"))
    git("worktree", "add", "-q", linked := project.parent / "linked")
    there = Task.open(folder=linked)
    assert (there.next("b").id, task.next("a").id) == ("T1", "T2")
    Path("docs.md").write_text("in the wrong tree")
    assert kinds(refusal(there.done, "T1", worker="b")) == ["evidence-missing"]
    (linked / "docs.md").write_text("text")
    there.done("T1", worker="b")
    assert task.status().counts.done == 1
    assert "[x] T1" in Path("plan.md").read_text()
    there.replan()
    assert task.status().plan == "plan.md"
    assert not (linked / ".waypost").exists()


@pytest.mark.parametrize("verb", ["skip", "block"])
def test_a_worker_that_sets_a_unit_aside_is_handed_one_of_its_own(waypost, verb):
    task = Task.start(["a", "b", "c", "d"], goal="Label.")
    assert [task.next(worker).id for worker in ("ann", "bob")] == ["1", "2"]
    assert "waypost done 3 --output '<the result, as JSON>' --worker ann" in (
        waypost(verb, 1, "--reason", "Unclear.", "--worker", "ann").stdout
    )
    assert task.next("cy").id == "4"


@pytest.mark.parametrize("verb", ["rule", "decide"])
def test_a_worker_keeps_its_unit_when_it_records_words(waypost, verb):
    Task.start(["a", "b"], goal="Label.").next("ann")
    assert waypost.json(verb, "Use lower case.", "--worker", "ann")["unit"]["id"] == "1"


def test_a_replan_that_changes_a_record_ends_its_lease_and_no_other():
    task = Task.start([{"id": "a"}, {"id": "b"}], id_field="id", goal="G")
    assert [task.next(worker).id for worker in ("ann", "bob")] == ["a", "b"]
    task.replan([{"id": "a"}, {"id": "b", "text": "new"}])
    assert task.next("cy").data == {"id": "b", "text": "new"}
    with pytest.raises(Refused, match="worker cy has it now"):
        task.done("b", output="of the old data", worker="bob")
