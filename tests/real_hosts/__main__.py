"""Install the agent programs, then run the tests offline: `PYTHONPATH=tests python -m real_hosts [PYTEST OPTIONS]`."""

import os
import sys
import tempfile
from pathlib import Path

import pytest
from real_hosts import isolation, programs

HERE = Path(__file__).resolve().parent

if sys.argv[1:2] == ["--isolated"]:
    isolation.raise_loopback()
    sys.exit(pytest.main([str(HERE), *sys.argv[2:]]))

programs.install()
environment = {
    "PATH": os.environ["PATH"],
    "PYTHONPATH": str(HERE.parent),
    "TMPDIR": tempfile.gettempdir(),
    programs.VARIABLE: str(programs.FOLDER),
}
command = isolation.isolated([sys.executable, "-m", "real_hosts", "--isolated", *sys.argv[1:]])
os.execvpe(command[0], command, environment)
