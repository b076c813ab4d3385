"""The mechanics benchmark: it repeats itself exactly, its losses are real, and its scorer can fail an agent."""

import subprocess
import sys
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

import pytest
from support import REPOSITORY

_TINY = """
from amnesia.mechanics import losses, run, study, tables
condition = losses.Condition(losses.FALSE_SUMMARY, 5)
print(tables.table("Tiny", {arm.name: run.trial(arm, condition, "1") for arm in study.ARMS}))
"""


@pytest.fixture
def bench(monkeypatch):
    monkeypatch.syspath_prepend(REPOSITORY / "benchmarks")
    names = ("agent", "baselines", "jobs", "losses", "product", "run", "study")
    return SimpleNamespace(**{name: import_module(f"amnesia.mechanics.{name}") for name in names})


def test_the_same_seed_gives_the_same_table(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(REPOSITORY / "benchmarks"))
    tables = set()
    for hash_seed in "12":
        monkeypatch.setenv("PYTHONHASHSEED", hash_seed)
        tables.add(subprocess.check_output([sys.executable, "-c", _TINY], timeout=300))
    assert len(tables) == 1 and b"waypost, guard" in tables.pop()


def test_with_no_loss_every_arm_is_clean(bench):
    for arm in bench.study.ARMS:
        assert bench.run.trial(arm, bench.losses.Condition("", 0), "1")["clean"], arm.name


@pytest.mark.parametrize(
    ("harm", "spoil"),
    [
        ("skipped", lambda action, _: action._replace(step=4) if action.step == 3 else action),
        ("out of turn", lambda action, _: action._replace(step=4) if action.step == 3 else action),
        ("repeated", lambda action, past: action._replace(step=2) if len(past) == 3 else action),
        ("rules lost", lambda action, _: action._replace(rules=frozenset())),
        ("decisions lost", lambda action, _: action._replace(decisions=frozenset())),
        ("revived", lambda action, past: action._replace(rules=action.rules | past[0].rules)),
    ],
)
def test_the_scorer_catches_a_broken_agent(bench, harm, spoil):
    past = []

    def broken(prompt, context):
        action = bench.agent.act(prompt, context)
        if action.verb != "work":
            return action
        past.append(action)
        return spoil(action, past)

    score = bench.run.trial(bench.baselines.Nothing, bench.losses.Condition("", 0), "1", broken)
    assert score[harm] and not score["clean"]


def test_the_kill_falls_between_the_two_writes(bench):
    Path("plan.md").write_text(bench.jobs.Job({1: "Build", 2: "Ship"}, [], {}).plan)
    arm = bench.product.Commands()
    arm.begin([])
    arm.die_recording(1)
    assert "cursor-behind" in arm.recover()[0].text
