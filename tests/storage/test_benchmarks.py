import json
import subprocess
import sys

from support import REPOSITORY


def figures(name, *options):
    command = [sys.executable, REPOSITORY / "benchmarks" / name, *options]
    ran = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=300)
    assert not ran.stderr
    return json.loads(ran.stdout)


def test_killed_workers_lose_and_double_nothing():
    got = figures("kills.py", "--kills=8", "--workers=3", "--records=600")
    assert got["kills"]  # on a busy machine, so little work may be over before the last kill
    faults = ("acknowledged_lost", "lines_doubled", "units_unfinished", "outputs_wrong", "findings_left")
    assert [got[fault] for fault in faults] == [0] * 5


def test_healthy_work_gives_no_findings():
    got = figures("healthy.py", "--operations=150")
    assert got["on_plans"] and got["on_records"] and got["false_findings"] == 0


def test_git_operations_beside_live_work_cause_no_false_claim_or_traceback():
    got = figures("beside_git.py", "--operations=1")
    assert got["operations"] and got["passed"]
