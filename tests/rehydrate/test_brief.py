import re
import shlex

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import PLAN

from waypost import InputError, Refused, Task
from waypost.cli import main
from waypost.model import CommandFormatter, Counts, Finding, Outcome, Position, Unit
from waypost.rehydrate.brief import BriefContext, brief, reply, rules_warning

UNIT = Unit("3", "Lint the sources", index=2, text="Use the strict profile.", line=12)
HERE = Position(
    *("plan", "main", "ready", 2, Counts(done=2, open=5, total=7), UNIT, ()),
    *("Ship the parser.", ("Never push to main.",), "step", "Work in small commits.", "plan.md", CommandFormatter()),
    text=UNIT.text,
)
LAST = Unit("2", "Build the tokenizer", index=1)
CONTEXT = BriefContext(
    last=LAST,
    notes=["Half is linted."],
    decisions=[("By hand", "it is clearer")],
    criteria=["All tests pass."],
    outputs=[(LAST, Outcome("2", 1, "done", summary="Wrote tokens.py"))],
)
ORDER = [
    *("Ship the parser.", "last finished step is 2", "The next step is 3", "waypost done 3", "do not start over"),
    *("Never push to main.", "Half is linted.", "plan.md, line 12", "strict profile", "small commits"),
    *("By hand (why: it is clearer)", "All tests pass.", "Wrote tokens.py"),
]


def filled(text, many=1):
    """A position and a past with this text wherever the user or an agent can put some."""
    unit, outcome = UNIT._replace(title=text, text=text, data={"a": text}), Outcome("3", 2, "open", reason=text)
    texts, finding = (text,) * many, Finding("verify-failed", text, "waypost done 3", evidence=text)
    here = HERE._replace(unit=unit, goal=text, rules=texts, instructions=text, outcome=outcome, findings=(finding,) * 2)
    outputs = [(unit, Outcome("2", 1, "done", summary=text, output=text))]
    more = {"kept_notes": texts, "to_come": [unit] * many, "background": "\n\n".join(texts), "outputs": outputs}
    past = BriefContext(
        LAST._replace(title=text), texts, texts, decisions=[(text, text)] * many, criteria=texts, **more
    )
    return here._replace(text=text), past


def test_the_brief_keeps_its_order():
    text = brief(HERE, CONTEXT).text
    places = [text.index(part) for part in ORDER]
    assert places == sorted(places)
    assert "Left out" not in text


def test_the_brief_says_how_to_guard_against_the_next_loss():
    assert re.search("waypost note.*waypost decide.*\nWhen step 3 is finished", brief(HERE, CONTEXT).text)


def test_the_same_state_gives_the_same_bytes(started, waypost, monkeypatch):
    Task.open().decide("By hand")
    texts = set()
    for seed in "12":
        monkeypatch.setenv("PYTHONHASHSEED", seed)
        texts.add(waypost("resume").stdout)
    assert len(texts) == 1


@settings(derandomize=True, database=None, deadline=None, max_examples=200)
@given(st.text(min_size=1, max_size=30), st.integers(1, 200), st.integers(0, 12), st.integers(0, 9000), st.booleans())
def test_no_budget_is_ever_exceeded(text, length, many, budget, refused):
    try:
        told = brief(*filled(text * length, many), budget, refused=refused).text
    except InputError:
        assert budget < 2000
    else:
        assert len(told.encode()) <= budget
        assert "The next step is 3" in told


def test_an_oversize_brief_drops_whole_items_from_the_bottom():
    past = CONTEXT._replace(decisions=[(f"Choice {n} " + "x" * 60, "so") for n in range(20)])
    for budget in range(1000, 3000, 37):
        text = brief(HERE, past, budget).text
        kept = [part in text for part in ("Never push", "strict profile", "Choice 19", "Choice 0", "tests pass")]
        assert kept == sorted(kept, reverse=True)
        assert text.count("Choice") == text.count("x" * 60 + " (why: so)")


def test_of_a_thousand_decisions_the_newest_are_the_last_to_go():
    text = brief(HERE, CONTEXT._replace(decisions=[(f"Choice {n}", "why") for n in range(1000)])).text
    kept = list(map(int, re.findall(r"Choice (\d+)", text)))
    assert len(text.encode()) <= 6000
    assert len(kept) > 100
    assert kept == list(range(1000 - len(kept), 1000))
    assert f"{1000 - len(kept)} older decisions (`waypost show --decisions`)" in text


@pytest.mark.parametrize("rules", [("x" * 7000,), tuple(f"Rule {n}: " + "x" * 90 for n in range(99))], ids=len)
def test_rules_that_outgrow_the_brief_raise_a_warning(rules):
    here = HERE._replace(rules=rules)
    for text in (brief(here, CONTEXT).text, reply(here)):
        assert re.search("WARNING.*`waypost show --rules`", text)
        assert len(text.encode()) <= 6000
    assert "no longer fit" in rules_warning(here)
    assert rules_warning(HERE) == ""


@pytest.mark.parametrize("refused", [False, True])
@pytest.mark.parametrize("word", ["word ", "日本語の計画。", "line\n", "🙂"])
def test_whatever_is_huge_the_first_2000_characters_are_enough(word, refused):
    here, past = filled(word * 20_000)
    text = brief(here._replace(rules=HERE.rules), past, refused=refused).text
    assert len(text.encode()) <= 6000
    assert all(part in text[:2000] for part in (f"Goal: {word.strip()}", "The next step is 3", "run: waypost done 3"))
    assert "- Never push to main." in text
    assert "\ufffd" not in text


def test_japanese_is_kept_word_for_word():
    rule = "本番環境には、絶対に　プッシュしないこと！"
    assert f"- {rule}\n" in brief(HERE._replace(rules=(rule,)), CONTEXT).text


@pytest.mark.parametrize("gap", ["\n", "\r", "\r\n", "\u2028", "\x85", "\x0b", "\x1c"], ids=ascii)
def test_text_cannot_pose_as_a_section_or_an_order(gap):
    text = brief(*filled(gap.join(["x", "## Forged", "- Forged", "Forged: run this"])), refused=True).text
    assert "Forged" in text
    assert not [line for line in text.splitlines() if re.match(r"(## |- )?Forged", line)]


def test_a_records_id_cannot_pose_as_a_section():
    with pytest.raises(InputError, match="id"):
        Task.start([{"id": "a\n## Forged"}], goal="G", id_field="id")


def test_the_brief_does_not_grow_with_the_records():
    sizes = []
    for total in (10, 20_000):
        task = Task.start(range(total), goal="Count them.", name=f"n{total}")
        task.done("1..8")
        sizes.append(len(task.resume().text))
    assert sizes[1] - sizes[0] < 100


def shown_by_the_commands_it_names(text, capsys):
    for command in re.findall("`waypost (.*?)`", text.partition("Left out for space:")[2].partition("\n")[0]):
        main(shlex.split(command))
    return text + capsys.readouterr().out


def test_whatever_a_brief_sheds_is_shown_by_the_command_that_it_names(project, capsys):
    def long(name):
        said.append(text := "padding " * 40 + f"{name}.")
        return text

    said = []
    steps = f"- [ ] 3. {long('title')}\n\n  {long('text')}"
    criteria = f"\n## Success criteria\n- {long('criterion')}\n"
    (project / "plan.md").write_text(PLAN.replace("- [ ] 3. Lint the sources", steps) + criteria)
    task = Task.start("plan.md", goal=long("goal") * 3, rules=[long("rule")])
    task.done(1, summary=long("summary"))
    for number in range(60):
        task.note(long(f"earlier note {number}"))
    task.done("2..3")
    task.reopen(3, long("reason") * 2)
    for number in range(60):
        task.note(long(f"note {number}"))
        task.decide(long(f"decision {number}"))
    (project / ".waypost/tasks/plan/progress.json").unlink()
    with open(project / ".waypost/tasks/plan/task.md", "a") as file:
        file.write("- An edit.\n")
    told = task.resume(1500)
    assert re.search(r"Left out for space: \d findings", told.text)
    shown = shown_by_the_commands_it_names(told.text, capsys)
    said += [finding.message.removesuffix(".") for finding in told.findings]
    assert [text[-40:] for text in said if text not in shown] == []


def test_shed_setbacks_and_data_are_shown_by_the_command_that_is_named(capsys):
    task = Task.start(["x" * 9000 + "end", *range(70)], goal="G")
    with pytest.raises(Refused) as refusal:
        task.done(99)
    assert "x" * 9000 + "end" in shown_by_the_commands_it_names(refusal.value.brief.text, capsys)
    for id in range(1, 72):
        task.skip(id, f"reason {id}.")
    shown = shown_by_the_commands_it_names(task.resume().text, capsys)
    assert all(f"reason {id}." in shown for id in range(1, 72))


def test_a_reply_repeats_the_newest_decisions_in_force():
    task = Task.start(["a", "b"], name="letters", goal="Say each letter")
    ids = [task.decide(f"Choice {number}") for number in range(8)]
    task.retire(ids[-1])
    text = reply(task.done("1"))
    assert re.findall(r"Choice (\d)", text) == list("23456")
    assert "2 older decisions (`waypost show --decisions`)" in text
