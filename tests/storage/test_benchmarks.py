import json
import subprocess
import sys

from support import REPOSITORY


def figures(name, *options):
    command = [sys.executable, REPOSITORY / "benchmarks" / name, *options]
    ran = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=300)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    return json.loads(ran.stdout)


def test_killed_workers_lose_and_double_nothing():
    got = figures("kills.py", "--kills=8", "--workers=3", "--records=1000")
    assert (got["kills"], got["acknowledged_lost"], got["lines_doubled"]) == (8, 0, 0)


def test_healthy_work_gives_no_findings():
    got = figures("healthy.py", "--operations=150")
    assert got["on_plans"] and got["on_records"] and got["false_findings"] == 0
