"""Test the built wheel at both ends of what it allows: `PYTHONPATH=tests python -m package [PYTEST OPTIONS]`.

The oldest Python gets each extra at its lowest allowed version, and the newest Python gets the latest.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or tempfile.gettempdir()) / f"waypost-test-pythons-{os.getuid()}"
PROJECT = tomllib.loads((REPOSITORY / "pyproject.toml").read_text(encoding="utf-8"))["project"]
OLDEST, NEWEST = PROJECT["requires-python"].removeprefix(">="), "3.15"
EXTRAS = {name: needs for name, needs in PROJECT["optional-dependencies"].items() if name != "dev"}
PIP = ["-m", "pip", "--quiet", "--disable-pip-version-check"]

# For each extra, the brief reaches a model after a real loss. The controls test only the frameworks, so they stay out.
TESTS = [
    "frameworks",
    "runner/test_cluster.py::test_a_job_runs_on_a_worker_as_it_would_here",
    "test_library.py",
    "test_stories.py",
]


def run(*command):
    subprocess.run(command, check=True, stdin=subprocess.DEVNULL)


def python(version):
    if version == "{}.{}".format(*sys.version_info):
        return sys.executable
    if not (found := CACHE / version / "bin" / "python").exists():
        if not shutil.which("micromamba"):
            sys.exit(f"These tests get Python {version} with micromamba. Install it.")
        CACHE.mkdir(mode=0o700, parents=True, exist_ok=True)
        create = ["micromamba", "create", "--yes", "--quiet", "--channel", "conda-forge", "--prefix"]
        run(*create, CACHE / version, f"python={version}")
    return found


def lowest():
    return [need.replace(">=", "==", 1) for needs in EXTRAS.values() for need in needs]


def test(wheel, version, pins):
    """Install the wheel with every extra, and return the tests' exit code."""
    venv = wheel.with_name(version)
    run(python(version), "-m", "venv", venv)  # with its own pip, since an old one fails on a new Python
    run(venv / "bin" / "python", *PIP, "install", "--no-compile", f"{wheel}[{','.join(EXTRAS)}]", "pytest", *pins)
    tests = [f"tests/{name}" for name in TESTS]
    options = ["-p", "no:cacheprovider", "--basetemp", venv / "scratch", "-k", "not control", *sys.argv[1:]]
    command = [venv / "bin" / "python", "-m", "pytest", *tests, *options]
    ran = subprocess.run(command, cwd=REPOSITORY, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    print(f"Python {version}, with {', '.join(pins) or 'the latest dependencies'}:\n{ran.stdout}", flush=True)
    return ran.returncode


def main():
    with tempfile.TemporaryDirectory(prefix="waypost-package-") as scratch, ThreadPoolExecutor() as pool:
        run(sys.executable, *PIP, "wheel", "--no-deps", "--wheel-dir", scratch, REPOSITORY)
        (wheel,) = Path(scratch).glob("*.whl")
        runs = [pool.submit(test, wheel, OLDEST, lowest()), pool.submit(test, wheel, NEWEST, [])]
        return int(any(one.result() for one in runs))


sys.exit(main())
