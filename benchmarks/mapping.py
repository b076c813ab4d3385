"""`map` and `amap`: their speed beside the peers in requirements.txt, kills, memory, and the cost of `add`."""

import argparse
import asyncio
import json
import os
import random
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from statistics import median
from typing import Annotated, TypedDict

import scratch

from waypost import Task

Job = Callable[[list[dict]], list]  # from the records to their outputs, in order
SECONDS, JOBS = 0.05, 50
KILLED_JOBS = 8
_names = map("job-{}".format, count())


def label(row: dict) -> dict:
    time.sleep(SECONDS)
    return {"n": row["n"]}


async def alabel(row: dict) -> dict:
    await asyncio.sleep(SECONDS)
    return {"n": row["n"]}


@contextmanager
def bare_threads() -> Iterator[Job]:
    with ThreadPoolExecutor(JOBS) as pool:
        yield lambda rows: list(pool.map(label, rows))


@contextmanager
def waypost_map() -> Iterator[Job]:
    def job(rows: list[dict]) -> list:
        task = Task.start(rows, name=next(_names), goal="Label each.")
        task.map(lambda unit: label(unit.data), jobs=JOBS)
        return [result.output for result in task.results()]

    yield job


@contextmanager
def waypost_amap() -> Iterator[Job]:
    def job(rows: list[dict]) -> list:
        task = Task.start(rows, name=next(_names), goal="Label each.")
        asyncio.run(task.amap(lambda unit: alabel(unit.data), jobs=JOBS))
        return [result.output for result in task.results()]

    yield job


@contextmanager
def langgraph() -> Iterator[Job]:
    """One `Send` for each record. Each saves its write as it finishes."""
    import operator

    from langgraph.checkpoint.sqlite import SqliteSaver
    from langgraph.graph import START, StateGraph
    from langgraph.types import Send

    class State(TypedDict):
        rows: list[dict]
        outputs: Annotated[list, operator.add]

    graph = StateGraph(State)
    graph.add_node("label", lambda row: {"outputs": [label(row)]})
    graph.add_conditional_edges(START, lambda state: [Send("label", row) for row in state["rows"]])
    with SqliteSaver.from_conn_string("langgraph.sqlite") as saver:
        app = graph.compile(checkpointer=saver)

        def job(rows: list[dict]) -> list:
            config = {"configurable": {"thread_id": next(_names)}, "max_concurrency": JOBS}
            return app.invoke({"rows": rows}, config, durability="sync")["outputs"]

        yield job


@contextmanager
def dbos() -> Iterator[Job]:
    """One async workflow, with a step for each record. A workflow for each job, in threads, was no faster."""
    from dbos import DBOS

    url = f"sqlite:///{os.path.abspath('dbos.sqlite')}"
    DBOS(config={"name": "job", "system_database_url": url, "log_level": "ERROR", "run_admin_server": False})
    step = DBOS.step()(alabel)

    @DBOS.workflow()
    async def job(rows: list[dict]) -> list:
        outputs = []
        for at in range(0, len(rows), JOBS):  # in batches, since steps must start in a fixed order
            outputs += await asyncio.gather(*map(step, rows[at : at + JOBS]))
        return outputs

    DBOS.launch()
    with asyncio.Runner() as runner:
        yield lambda rows: runner.run(job(rows))
        DBOS.destroy()


def speed(args: argparse.Namespace) -> tuple[dict, bool]:
    rows, ideal = [{"n": n} for n in range(args.records or 2000)], (args.records or 2000) * SECONDS / JOBS
    ours, peers = {"map": waypost_map, "amap": waypost_amap}, {"LangGraph": langgraph, "DBOS": dbos}
    peers = {} if args.no_peers else peers
    times: dict[str, list[float]] = {}
    for _ in range(args.turns):
        for name, rival in ({"threads that save nothing": bare_threads} | ours | peers).items():
            with rival() as job:
                job(rows[:1])  # so that no rival's imports are timed
                began = time.perf_counter()
                outputs = job(rows)
                times.setdefault(name, []).append(round((time.perf_counter() - began) / ideal, 2))
            if outputs != rows:
                raise SystemExit(f"{name} gave the wrong outputs.")
    ratios = {name: median(each) for name, each in times.items()}
    slowest = max(ratios[name] for name in ours)
    met = {"within 1.3x of ideal": slowest <= 1.3} | {f"ahead of {name}": slowest < ratios[name] for name in peers}
    return {"ideal seconds": ideal, "times the ideal": ratios, "turns": times, "targets met": met}, all(met.values())


_KILLED = f"""
import asyncio, os, random, sys, time
from waypost import Task

calls = os.open("calls", os.O_WRONLY | os.O_CREAT | os.O_APPEND)

def called(unit):
    os.write(calls, unit.id.encode() + b"\\n")
    return random.random() * 0.004

def square(unit):
    time.sleep(called(unit))
    return unit.data**2

async def asquare(unit):
    await asyncio.sleep(called(unit))
    return unit.data**2

task = Task.open()
task.map(square, {KILLED_JOBS}) if sys.argv[1] == "map" else asyncio.run(task.amap(asquare, {KILLED_JOBS}))
"""


def kills(args: argparse.Namespace) -> tuple[dict, bool]:
    """Kill `map` and `amap` in turn, each at a random moment after its first call."""
    total, chance, calls = args.records or 60 * args.kills, random.Random(1), Path("calls")
    calls.touch()
    task = Task.start(range(total), name="squares", goal="Square each.")
    killed, lost, redone, finished = 0, 0, 0, set[str]()
    for number in range(args.kills + 1):
        seen = calls.stat().st_size
        child = subprocess.Popen([sys.executable, "-c", _KILLED, ("map", "amap")[number % 2]])
        while calls.stat().st_size == seen and child.poll() is None:
            time.sleep(0.001)
        if number < args.kills:
            time.sleep(chance.random() * 0.02)
            killed += child.poll() is None
            child.kill()
        child.wait()
        redone += len(finished.intersection(calls.read_bytes()[seen:].decode().split()))
        now = set(_recorded_ids())
        lost, finished = lost + len(finished - now), now
    faults = {
        "lost": lost,
        "called again after it was recorded": redone,
        "recorded twice": sum(lines > 1 for lines in Counter(_recorded_ids()).values()),
        "missing or wrong": sum(result.output != result.data**2 for result in task.results()),
        "findings": len(task.check().findings),
    }
    repeats = len(calls.read_bytes().split()) - total
    figures = {"kills": killed, "records": total, "faults": faults, "calls cut off and made again": repeats}
    return figures, killed == args.kills and not any(faults.values()) and repeats <= KILLED_JOBS * killed


def _recorded_ids() -> list[str]:
    lines = Path(".waypost/tasks/squares/phases/main/output.jsonl").read_bytes().split(b"\n")[:-1]
    return [json.loads(line)["id"] for line in lines]


_LARGE = f"""
import sys
from waypost import Task

total = int(sys.argv[1])
task = Task.start(({{"n": n, "text": f"Review {{n}}"}} for n in range(total)), name="large", goal="Label each.")
task.map(lambda unit: {{"n": unit.data["n"]}}, jobs={JOBS})
assert sum(result.output == {{"n": result.data["n"]}} for result in task.results()) == total
"""


def memory(args: argparse.Namespace) -> tuple[dict, bool]:
    """The peak of one process that starts a task, maps it and reads the results."""
    total, began = args.records or 1_000_000, time.perf_counter()
    child = subprocess.Popen([sys.executable, "-c", _LARGE, str(total)])
    _, status, used = os.wait4(child.pid, 0)
    peak = used.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    seconds = {"seconds": round(time.perf_counter() - began), "CPU seconds": round(used.ru_utime + used.ru_stime)}
    return {"records": total, "peak MB": round(peak), "right": status == 0, **seconds}, status == 0 and peak < 150


def add(args: argparse.Namespace) -> tuple[dict, bool]:
    """Open a task and add one record, on a short task and a long one in turn."""
    times: dict[int, list[float]] = {100: [], args.records or 100_000: []}
    for size in times:
        Task.start(range(size), name=f"of-{size}", goal="Grow.")
    for number in range(50):
        for size, each in times.items():
            began = time.perf_counter()
            Task.open(f"of-{size}").add([{"n": number}])
            each.append(1000 * (time.perf_counter() - began))
    short, long = (round(median(each), 2) for each in times.values())
    return {"milliseconds": dict(zip(times, (short, long), strict=True))}, long <= 1.5 * short


def main() -> int:
    parts = {"speed": speed, "kills": kills, "memory": memory, "add": add}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--records", type=int)
    parser.add_argument("--turns", type=int, default=3)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--no-peers", action="store_true", help="leave out LangGraph and DBOS, and their targets")
    args = parser.parse_args()
    with scratch.project():
        figures, passed = parts[args.part](args)
    load = {"load": round(os.getloadavg()[0], 1)} if hasattr(os, "getloadavg") else {}
    return scratch.report(figures | load, passed=passed)


if __name__ == "__main__":
    sys.exit(main())
