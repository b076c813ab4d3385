import os
import shutil
import sys
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def home(project, monkeypatch):
    """A machine with no host on it, where waypost is installed as pipx would."""
    tools, programs = project.parent / "tools", project.parent / "programs"
    tools.mkdir()
    programs.mkdir()
    for name in ("sh", "cat", "date", "mkdir", "git"):
        (tools / name).symlink_to(shutil.which(name))
    (programs / "waypost").symlink_to(Path(sys.executable).with_name("waypost"))
    (Path.home() / ".profile").write_text(f'PATH="$PATH:{programs}"\n')
    monkeypatch.setenv("PATH", f"{programs}{os.pathsep}{tools}")
    monkeypatch.setenv("XDG_STATE_HOME", str(project.parent / "state"))
    return Path.home()


@pytest.fixture
def put():
    def put(path, content):
        path = Path(path)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return put


@pytest.fixture
def tree():
    """Every folder, link and file, with its mode and bytes."""

    def seen(path):
        return os.readlink(path) if path.is_symlink() else (path.stat().st_mode, path.is_file() and path.read_bytes())

    return lambda folder: {str(path.relative_to(folder)): seen(path) for path in folder.rglob("*")}
