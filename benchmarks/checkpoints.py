"""Durable checkpoints a second, against a bare append and sync and against the peers in requirements.txt.

The contenders run in short alternating turns, and each ratio is the median over the turns, so that load
slows them alike.
"""

import argparse
import json
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from itertools import count
from statistics import median
from typing import TypedDict
from unittest import mock

import scratch

from waypost import Task
from waypost.system import disk

Work = Callable[[int], object]  # makes that many checkpoints
OUTPUT = {"label": "positive", "score": 0.93}
BARE, LOOP, DONE = "bare append and sync", "waypost, next and done", "waypost, done alone"
WORKER = "waypost, as a named worker"
LANGGRAPH, DBOS = "LangGraph", "DBOS"


@contextmanager
def bare(total: int) -> Iterator[Work]:
    fd, ids = os.open("bare.jsonl", os.O_WRONLY | os.O_CREAT | os.O_APPEND), count(1)

    def work(units: int) -> None:
        for _ in range(units):
            os.write(fd, json.dumps({"id": next(ids), "output": OUTPUT}).encode() + b"\n")
            disk.sync(fd)

    yield work
    os.close(fd)


@contextmanager
def loop(total: int) -> Iterator[Work]:
    task = _task("loop", total)

    def work(units: int) -> None:
        for _ in range(units):
            task.done(task.next().id, output=OUTPUT)

    yield work
    _require_complete(task)


@contextmanager
def done_alone(total: int) -> Iterator[Work]:
    task, ids = _task("done", total), count(1)

    def work(units: int) -> None:
        for _ in range(units):
            task.done(next(ids), output=OUTPUT)

    yield work
    _require_complete(task)


@contextmanager
def as_worker(total: int) -> Iterator[Work]:
    """A worker's `done` also hands out its next unit."""
    task = _task("worker", total)
    unit = task.next("ann")

    def work(units: int) -> None:
        nonlocal unit
        for _ in range(units):
            unit = task.done(unit.id, output=OUTPUT, worker="ann").unit

    yield work
    _require_complete(task)


@contextmanager
def langgraph(total: int) -> Iterator[Work]:
    """One node that loops. Its state is a count and the latest output, so it does not grow."""
    from langgraph.checkpoint.sqlite import SqliteSaver
    from langgraph.graph import END, START, StateGraph

    class State(TypedDict):
        left: int
        output: dict[str, object]

    graph = StateGraph(State)
    graph.add_node("unit", lambda state: {"left": state["left"] - 1, "output": OUTPUT})
    graph.add_edge(START, "unit")
    graph.add_conditional_edges("unit", lambda state: "unit" if state["left"] else END)
    config = {"configurable": {"thread_id": "job"}, "recursion_limit": total + 10}
    with SqliteSaver.from_conn_string("langgraph.sqlite") as saver:
        app = graph.compile(checkpointer=saver)
        yield lambda units: app.invoke({"left": units}, config, durability="sync")


@contextmanager
def dbos(total: int) -> Iterator[Work]:
    from dbos import DBOS

    url = f"sqlite:///{os.path.abspath('dbos.sqlite')}"
    DBOS(config={"name": "job", "system_database_url": url, "log_level": "ERROR", "run_admin_server": False})

    @DBOS.step()
    def unit() -> dict[str, object]:
        return OUTPUT

    @DBOS.workflow()
    def work(units: int) -> None:
        for _ in range(units):
            unit()

    DBOS.launch()
    yield work
    DBOS.destroy()


def _task(name: str, total: int) -> Task:
    return Task.start(({"text": f"Review {n}"} for n in range(total)), name=name, goal="Label each review.")


def _require_complete(task: Task) -> None:
    if (here := task.check()).state != "complete" or here.findings:
        raise SystemExit(f"The checkpoints are not all there: {here}")


def rates(rivals: dict[str, Callable[[int], AbstractContextManager[Work]]], units: int, turns: int) -> dict:
    """For each rival, its checkpoints a second in every turn."""
    with ExitStack() as stack:
        works = {name: stack.enter_context(rival(units * turns)) for name, rival in rivals.items()}
        timed = [{name: _rate(work, units) for name, work in works.items()} for _ in range(turns)]
    return {name: [turn[name] for turn in timed] for name in rivals}


def _rate(work: Work, units: int) -> float:
    start = time.perf_counter()
    work(units)
    return units / (time.perf_counter() - start)


def syncs(units: int) -> float:
    """How often the output file is synced for each checkpoint. Counted apart, because counting takes time."""
    task, synced, real = _task("syncs", units), [], disk.sync
    with mock.patch.object(disk, "sync", lambda fd: (real(fd), synced.append(os.fstat(fd).st_ino))):
        while unit := task.next():
            task.done(unit.id, output=OUTPUT)
    return synced.count(os.stat(".waypost/tasks/syncs/phases/main/output.jsonl").st_ino) / units


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--units", type=int, default=200, help="checkpoints in a turn")
    parser.add_argument("--turns", type=int, default=25)
    parser.add_argument("--no-peers", action="store_true", help="leave out LangGraph and DBOS, and their target")
    args = parser.parse_args()
    own = {LOOP: loop, DONE: done_alone, WORKER: as_worker}
    rivals = {BARE: bare} | own | ({} if args.no_peers else {LANGGRAPH: langgraph, DBOS: dbos})
    with scratch.project():
        got, synced = rates(rivals, args.units, args.turns), syncs(args.units)
    ratios = {
        ours: {
            other: round(median(a / b for a, b in zip(got[ours], got[other], strict=True)), 2)
            for other in rivals
            if other not in own
        }
        for ours in own
    }
    met = {"a quarter of a bare append and sync": min(ratios[one][BARE] for one in (LOOP, WORKER)) >= 0.25}
    met["no skipped sync"] = synced >= 1
    if LANGGRAPH in rivals:
        met["3x LangGraph"] = min(ratios[one][LANGGRAPH] for one in (LOOP, WORKER)) >= 3
    figures = {
        "checkpoints a second": {name: round(median(each)) for name, each in got.items()},
        "rate against": ratios,
        "syncs a checkpoint": synced,
        "targets met": met,
    }
    return scratch.report(figures, passed=all(met.values()))


if __name__ == "__main__":
    sys.exit(main())
