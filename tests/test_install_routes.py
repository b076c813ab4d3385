"""Installed outside the checkout, by either route that the README gives, waypost tells the first story."""

import os
import re
import shutil
import subprocess
import sys
import venv

import pytest
from support import PLAN, REPOSITORY, git

# Taken before the fixtures clear the environment, and given only to pip, which needs them to reach its index.
_FOR_PIP = r"(?i)PIP_.*|.*_PROXY|SSL_CERT_.*|.*_CA_BUNDLE|HOME|USERPROFILE|APPDATA|XDG_(CONFIG|CACHE)_.*"
_PIP_ENVIRONMENT = {name: value for name, value in os.environ.items() if re.fullmatch(_FOR_PIP, name)}


def pip(*words):
    command = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check", *map(str, words)]
    ran = subprocess.run(command, env=os.environ | _PIP_ENVIRONMENT, capture_output=True, text=True, timeout=600)
    assert ran.returncode == 0, ran.stderr


def wheel(source):
    pip("wheel", "--no-deps", "--wheel-dir", source / "dist", source)
    return next(source.glob("dist/waypost-*.whl"))


def git_url(source):
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "The working files"]):
        git(*words, cwd=source)
    return f"git+{source.as_uri()}"


@pytest.fixture
def source(tmp_path):
    """The working files, so that what is tested is what is about to be committed."""
    shutil.copytree(REPOSITORY / "src", tmp_path / "source/src", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(REPOSITORY / name, tmp_path / "source")
    return tmp_path / "source"


@pytest.mark.parametrize("route", [wheel, git_url])
def test_an_installed_waypost_refuses_a_skipped_step_with_the_brief(route, source, tmp_path, project):
    venv.create(tmp_path / "venv", symlinks=os.name != "nt")
    scripts = tmp_path / "venv" / ("Scripts" if os.name == "nt" else "bin")
    pip("--python", tmp_path / "venv", "install", "--no-compile", route(source))
    (project / "plan.md").write_text(PLAN)
    story = ["start plan.md", "done 1", "decide by-hand", "done 2", "note half-linted", "done 4"]

    runs = [subprocess.run([scripts / "waypost", *line.split()], capture_output=True, text=True) for line in story]

    assert [ran.returncode for ran in runs] == [0, 0, 0, 0, 0, 3], [ran.stderr for ran in runs]
    assert all(part in runs[-1].stdout for part in ("The next step is 3", "Never push", "by-hand", "half-linted"))
    assert list(tmp_path.glob("venv/**/site-packages/waypost/py.typed"))
