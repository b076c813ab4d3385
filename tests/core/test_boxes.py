"""`done` ticks a step's box, and changes no other byte."""

import os
from pathlib import Path

import pytest
from core.acting import begin, edit, steps, write
from support import kinds

from waypost import Task

TEXT = "# 計画 表ソ\n\n- [ ] 1. 文法を書く [ ] 表\n- [ ] 2. 能力を試す\n- [ ] 3. 出荷\n"


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("lead", "codec", "told"),
    [
        ("", "utf-8", None),
        ("\ufeff", "utf-8", None),
        ("\ufeff", "utf-8", "utf-8"),
        ("", "utf-8", "utf-8-sig"),
        ("<!-- \ufffd -->\n", "utf-8", None),
        ("\ufeff", "utf-16-le", None),
        ("\ufeff", "utf-16-be", None),
        ("", "utf-16-le", "utf-16"),
        ("\ufeff", "utf-32-be", None),
        ("", "cp932", "cp932"),
        ("", "iso2022_jp", "iso2022_jp"),
    ],
)
def test_a_tick_is_one_byte_in_any_encoding(lead, codec, told, ending):
    text, plan = (lead + TEXT).replace("\n", ending), Path("plan.md")
    plan.write_bytes(text.encode(codec))
    task = Task.start(plan, encoding=told)
    task.done("1..2")
    assert plan.read_bytes() == text.replace("- [ ]", "- [x]", 2).encode(codec)
    assert kinds(task.check()) == []
    task.reopen(2)
    assert plan.read_bytes() == text.replace("- [ ]", "- [x]", 1).encode(codec)


def test_a_linked_plan_stays_a_link():
    write("real.md", steps("One", "Two"))
    os.symlink("real.md", "plan.md")
    Task.start("plan.md").done(1)
    assert Path("plan.md").is_symlink()
    assert "[x] One" in Path("real.md").read_text()


def test_the_right_one_of_two_equal_lines_is_ticked():
    begin(steps("Commit", "Test", "Commit")).done(3, early="to tell them apart")
    assert Path("plan.md").read_text().endswith("- [ ] Commit\n- [ ] Test\n- [x] Commit\n")


def test_in_an_edited_plan_no_box_is_ticked_on_a_guess():
    task = begin(steps("Commit", "Test"))
    edit("- [ ] Commit\n", "- [ ] Commit\n- [ ] Commit\n")
    task.done("1..2")
    assert Path("plan.md").read_text().endswith("- [ ] Commit\n- [ ] Commit\n- [x] Test\n")
