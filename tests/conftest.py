"""Every test runs in a scratch project, with a scratch home and an environment that names no agent."""

import os
import signal
import sys
from pathlib import Path

import pytest
from support import PLAN, Waypost

_KEPT = ("SYSTEMROOT", "COMSPEC", "PATHEXT", "TMPDIR", "TEMP", "TMP", "PYTEST_CURRENT_TEST")
# These start many processes, or try every point at which a call can fail.
_SLOW = """
    frameworks/ install/ released/ report/ runner/ hooks/test_broken_disk hooks/test_decision rescue/test_rescue
    storage/test_benchmarks storage/test_crashes storage/test_damage storage/test_git_during storage/test_lock
    storage/test_machine test_amnesia test_benchmarks test_docs test_examples test_install_routes test_real_model
    cli/test_export core/test_changing_plans core/test_clone core/test_evidence core/test_git core/test_replan
    hooks/test_fail_open hooks/test_forks pipelines/test_phases plans/test_input records/test_properties
    rescue/test_recall storage/test_read_only test_standalone test_stories
""".split()


def pytest_configure():
    # A shell starts a background job with Ctrl-C ignored, and the tests of Ctrl-C would inherit that.
    if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_modifyitems(items):
    for item in items:
        if item.nodeid.removeprefix("tests/").startswith(tuple(_SLOW)):
            item.add_marker(pytest.mark.slow)


@pytest.fixture(autouse=True)
def project(tmp_path_factory, monkeypatch):
    scratch = tmp_path_factory.mktemp("scratch").resolve()
    home, folder = scratch / "home", scratch / "project"
    home.mkdir()
    folder.mkdir()
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    for name in set(os.environ) - set(_KEPT):
        monkeypatch.delenv(name)
    identity = {f"GIT_{who}_{what}": text for who in ("AUTHOR", "COMMITTER") for what, text in _GIT_USER.items()}
    homes = dict.fromkeys(("HOME", "USERPROFILE", "LOCALAPPDATA"), str(home))
    for name, value in {**homes, **identity, "PATH": path, "GIT_CONFIG_NOSYSTEM": "1", "LANG": "C.UTF-8"}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(folder)
    return folder


_GIT_USER = {"NAME": "test", "EMAIL": "test@example.invalid"}


@pytest.fixture
def waypost():
    return Waypost()


@pytest.fixture
def started(project, waypost):
    """A task named "plan", of seven open steps with checkboxes."""
    (project / "plan.md").write_text(PLAN, encoding="utf-8")
    waypost("start", "plan.md")
    return project / ".waypost" / "tasks" / "plan"
