"""A real scheduler and two worker processes, on loopback."""

import json
import os
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from distributed import Client

from waypost import Task
from waypost.errors import InputError, WaypostError
from waypost.runner.cluster import DaskExecutor
from waypost.runner.job import Job, ProcessResult

# Port 0 and loopback throughout, so that tests can run side by side and nothing listens on the network.
SCHEDULER = """
import asyncio, distributed, sys
sys.modules["waypost"] = None  # it need not be installed there
async def main():
    options = dict(host="127.0.0.1", port=0, dashboard=False, dashboard_address="127.0.0.1:0")
    async with distributed.Scheduler(**options) as scheduler:
        print(scheduler.address, flush=True)
        await scheduler.finished()
asyncio.run(main())
"""
WORKER = """
import asyncio, distributed, sys
async def main():
    options = dict(host="127.0.0.1", nthreads=2, dashboard=False, dashboard_address="127.0.0.1:0")
    async with distributed.Worker(sys.argv[1], **options) as worker:
        await worker.finished()
asyncio.run(main())
"""
# Leaves a file named for its worker, itself and its child. Then it waits to be let go.
AGENT = """
import json, os, pathlib, subprocess, sys, time
child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
pathlib.Path(f"started-{os.getppid()}-{os.getpid()}-{child.pid}").touch()
while not os.path.exists("go"):
    time.sleep(0.05)
print(json.loads(sys.stdin.read().splitlines()[-1])[0]["data"].upper())
"""


class Cluster:
    def __init__(self, folder):
        self.folder, self.processes = folder, []

    def start(self):
        self.scheduler = self._spawn(SCHEDULER, stdout=subprocess.PIPE)
        with self.scheduler.stdout as printed:
            self.address = printed.readline().decode().strip()
        self.workers = [self._spawn(WORKER, self.address) for _ in range(2)]
        with Client(self.address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)

    def _spawn(self, *words, **options):
        self.processes.append(subprocess.Popen([sys.executable, "-c", *words], cwd=self.folder, **options))
        return self.processes[-1]


@pytest.fixture
def cluster(tmp_path):
    cluster = Cluster(tmp_path.resolve())
    try:
        cluster.start()
        yield cluster
    finally:
        for process in cluster.processes:
            process.kill()
            process.wait()


@pytest.fixture
def executor(cluster):
    executor = DaskExecutor(cluster.address)
    yield executor
    executor.stop()


def python(code, folder, seconds=None):
    return Job((sys.executable, "-c", code), str(folder), {"WORD": "é"}, "given", seconds)


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)


def started(project, count):
    """(worker, agent, child) for each agent, once there are that many."""
    until(lambda: len(list(project.glob("started-*"))) >= count)
    return [tuple(map(int, path.name.split("-")[1:])) for path in project.glob("started-*")]


def ended(pids):
    def is_gone(pid):
        try:
            return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    until(lambda: all(map(is_gone, pids)))


def run_on(cluster):
    words = ["run", "--dask", cluster.address, "--jobs", "4", "--", sys.executable, "-c", AGENT]
    return subprocess.Popen([sys.executable, "-m", "waypost", *words], stdin=subprocess.DEVNULL)


def test_a_job_runs_on_a_worker_as_it_would_here(project, cluster, executor):
    code = "import os, sys; print(input(), os.environ['WORD'], end=''); sys.stderr.write(os.getcwd()); sys.exit(4)"
    assert executor.execute(python(code, project)) == ProcessResult(4, "given é", str(project))
    assert executor.execute(python(code, project / "not-there")).stderr == str(cluster.folder)

    same = python("import uuid; print(uuid.uuid4())", project)
    with ThreadPoolExecutor() as pool:
        assert len(set(pool.map(executor.execute, [same] * 4))) == 4

    with pytest.raises(InputError, match="Cannot start no-such-program"):
        executor.execute(same._replace(command=("no-such-program",)))
    assert executor.execute(python("import time; time.sleep(600)", project, seconds=0.2)).code is None


def test_stop_ends_remote_processes_and_starts_no_more(project, executor):
    with ThreadPoolExecutor() as pool:
        try:
            results = pool.map(executor.execute, [python(AGENT, project)] * 6)
            running = started(project, 4)
        finally:
            executor.stop()
        assert [ran.code for ran in results] == [None] * 6
    ended(pid for _, *tree in running for pid in tree)
    assert executor.execute(python("print(1)", project)) == ProcessResult(None, "", "")


def test_a_killed_workers_units_are_done_by_the_other(project, cluster, waypost):
    Task.start(list("abcdefgh"), goal="Shout each letter.")
    victim, run = cluster.workers[0], run_on(cluster)
    try:
        orphans = [pid for worker, *tree in started(project, 4) if worker == victim.pid for pid in tree]
        assert orphans
        victim.kill()
        ended(orphans)
        (project / "go").touch()
        assert run.wait(120) == 0
    finally:
        run.kill()
    assert [row["output"] for row in waypost.json("export")["units"]] == list("ABCDEFGH")
    (output,) = project.glob(".waypost/tasks/*/phases/main/output.jsonl")
    assert [json.loads(line)["status"] for line in output.read_bytes().splitlines()] == ["done"] * 8


def test_a_killed_coordinator_leaves_nothing_running(project, cluster):
    Task.start(list("abcd"), goal="Shout each letter.")
    with run_on(cluster) as run:
        try:
            running = started(project, 4)
        finally:
            run.kill()
    ended(pid for _, *tree in running for pid in tree)


def test_a_lost_scheduler_is_an_error_and_not_a_failed_attempt(project, cluster, executor):
    with ThreadPoolExecutor() as pool:
        result = pool.submit(executor.execute, python(AGENT, project))
        started(project, 1)
        cluster.scheduler.kill()
        with pytest.raises(WaypostError, match="run the same command"):
            result.result(120)


def test_a_worker_without_waypost_is_named(project, cluster, executor):
    with Client(cluster.address, set_as_default=False) as client:
        client.run(exec, "import sys; sys.modules['waypost'] = None")
    with pytest.raises(InputError, match="Install waypost on every worker"):
        executor.execute(python("pass", project))


def test_an_unreachable_scheduler_is_named():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        with pytest.raises(InputError, match=f"Cannot reach a Dask scheduler at {address}"):
            DaskExecutor(address)


def test_a_missing_dask_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(InputError, match=r'pip install "PATH\[dask\]"'):
        DaskExecutor(os.devnull)
