"""The command line in this process, for the tests that a process of its own would only slow down."""

import json

import pytest
from support import PLAN

from waypost.cli import main


class Cli:
    def __init__(self, capsys):
        self._capsys = capsys

    def __call__(self, *words, code=0):
        """Standard output, or standard error if that is all there is."""
        exited = main(list(map(str, words)))
        out, err = self._capsys.readouterr()
        assert exited == code, out + err
        return out or err

    def json(self, command, *words, code=0):
        return json.loads(self(command, "--json", *words, code=code))


@pytest.fixture
def cli(capsys):
    return Cli(capsys)


@pytest.fixture
def plan(project):
    (project / "plan.md").write_text(PLAN, encoding="utf-8")
    return "plan.md"


@pytest.fixture
def started(project, plan, cli):
    cli("start", plan)
    return project / ".waypost" / "tasks" / "plan"
