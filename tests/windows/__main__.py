"""Install Windows's Python and PowerShell, then test offline: `PYTHONPATH=tests python -m windows [PYTEST OPTIONS]`.

test_under_wine.py runs on Windows's Python, against the built wheel. test_powershell.py runs on this Python.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from real_hosts.isolation import isolated

HERE = Path(__file__).resolve().parent
REPOSITORY = HERE.parent.parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or tempfile.gettempdir()) / f"waypost-test-windows-{os.getuid()}"
PYTHON, POWERSHELL = CACHE / "python", CACHE / "powershell"
PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
NO_TESTS = 5  # pytest's exit code, as when -k chooses tests of one file only


def run(*command, **options):
    subprocess.run(command, check=True, stdin=subprocess.DEVNULL, **options)


def install_programs():
    if not shutil.which("micromamba"):
        sys.exit("These tests get Windows's Python and PowerShell with micromamba. Install it.")
    if not shutil.which("wine"):
        if os.getuid() or not shutil.which("apt-get"):
            sys.exit("These tests need Wine. Install it.")
        run("apt-get", "update", "-qq")
        quiet = os.environ | {"DEBIAN_FRONTEND": "noninteractive"}
        run("apt-get", "install", "-y", "-qq", "--no-install-recommends", "wine", "wine64", env=quiet)
    CACHE.mkdir(mode=0o700, parents=True, exist_ok=True)
    create = ["micromamba", "create", "--yes", "--quiet", "--channel", "conda-forge", "--prefix"]
    if not (PYTHON / "python.exe").exists():
        run(*create, PYTHON, "--platform", "win-64", "python=3.11")  # under Wine 8, 3.12 aborts in WMI
    if not (POWERSHELL / "bin" / "pwsh").exists():
        run(*create, POWERSHELL, "powershell")


def build_wheel(scratch):
    """Also gives Windows's Python the wheel's dependencies, pytest and pip."""
    run(*PIP, "wheel", "--no-deps", "--wheel-dir", scratch, REPOSITORY)
    (wheel,) = scratch.glob("*.whl")
    windows = ["--platform", "win_amd64", "--python-version", "3.11", "--only-binary", ":all:"]
    wanted = [wheel, "pytest", "colorama", "pip"]  # pip reads markers for this system, so it would leave colorama out
    run(*PIP, "install", "--upgrade", "--no-compile", "--target", PYTHON / "Lib" / "site-packages", *windows, *wanted)
    return wheel


def in_wine(path):
    return "Z:" + str(path).replace("/", "\\")


def wine(scratch, *arguments):
    """Run Windows's Python, and return its exit code. It gets pipes, because Wine cannot hand on every kind of file."""
    environment = {
        "HOME": str(scratch),
        "PATH": os.environ["PATH"],
        "LANG": "C.UTF-8",
        "WINEPREFIX": str(CACHE / "wine"),
        "WINEDEBUG": "-all",
        "WINEPATH": ";".join(in_wine(PYTHON / folder) for folder in ("", "Scripts", "Library/bin")),
    }
    # Wine's server stays in the namespace where it began, so each run waits for it to go.
    script = 'wine "$@"; code=$?; wineserver -k; wineserver -w; exit $code'
    command = isolated(["sh", "-c", script, "sh", PYTHON / "python.exe", *arguments])
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, cwd=scratch, env=environment, **pipes) as process:
        process.stdin.close()
        for line in process.stdout:
            print(line.decode("cp1252", "replace").rstrip(), flush=True)
    return process.returncode


def main(options):
    install_programs()
    with tempfile.TemporaryDirectory(prefix="waypost-windows-") as name:
        scratch = Path(name)
        wheel = in_wine(build_wheel(scratch))
        # Again with Windows's pip, which makes waypost.exe.
        if wine(scratch, "-m", "pip", "install", "--quiet", "--no-index", "--no-deps", "--ignore-installed", wheel):
            return 1
        pytest = ["-m", "pytest", "-p", "no:cacheprovider", *options]
        codes = [wine(scratch, *pytest, in_wine(HERE / "test_under_wine.py"))]
        environment = {"HOME": name, "PATH": f"{os.environ['PATH']}:{POWERSHELL / 'bin'}"}
        command = isolated([sys.executable, *pytest, HERE / "test_powershell.py"])
        codes.append(subprocess.run(command, cwd=scratch, env=environment).returncode)
    return int(0 not in codes or not set(codes) <= {0, NO_TESTS})


sys.exit(main(sys.argv[1:]))
