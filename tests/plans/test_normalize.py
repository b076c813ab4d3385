"""Plans typed in a hurry, and rules that are easy to lose."""

import pytest

from waypost.errors import InputError
from waypost.importing.plans.plan import MAX_COLUMNS
from waypost.importing.plans.read import read_plan

STEPS = "1. Dig\n2. Sow\n"


def read(text):
    return read_plan(text.encode(), name="plan.md")


def titles(text):
    return [step.title for step in read(text).steps]


@pytest.mark.parametrize(
    "text",
    [
        "Steps:\r\n\t1.\tDig\r\n\t2.\tSow\r\n",
        "# Garden\n    - Dig\n    - Sow\n",
        "一、Dig\n二、Sow\n",
        "# 庭\n（一）Dig\n（二）Sow\n",
        "一、背景\n1. 旱\n2. 热\n3. 风\n二、实施步骤\n1. Dig\n2. Sow\n",
        "a) Dig\nb) Sow\n",
        "1. Dig\na) deep\nb) wide\n2. Sow\n",
        "1 - Dig\n2 - Sow\n",
        "Garden\n✅ Dig\n⬜ Sow\n",
        "✅ Step 1: Dig\n⬜ Step 2: Sow\n",
        "Steps:\nDig\nSow\n",
        "# 庭\n## 一、变更\n### 1.1 土\n### 1.2 水\n### 1.3 光\n## 二、实施步骤\n" + STEPS,
        "## Steps\n|Task|Days|\n|-|-|\n|Dig|1|\n|Sow|2|\n## Pests\n|#|Name|Status|\n|-|-|-|\n|1|Slugs|open|\n",
    ],
)
def test_steps_are_found_in_a_loosely_typed_plan(text):
    assert titles(text) == ["Dig", "Sow"]


@pytest.mark.parametrize(
    "text",
    [
        "# G\n## Rules\n- No salt\n\n" + STEPS,
        "# G\n## Rules\n- No salt\n\n- [ ] Dig\n- [x] Sow\n",
        "# G\n## Rules\n- No salt\n\nStep 1: Dig\nStep 2: Sow\n",
        "# G\n## Rules\n- No salt\n\n---\n\n- Dig\n- Sow\n",
        "# G\n## Rules\n- No salt\n\n" + STEPS + "## Tools\n- spade\n",
        "# G\n## Step 1: Dig\n## Step 2: Sow\nThinly.\n\nRules:\n- No salt\n",
        "Rules:\n\t- No salt\nSteps:\n\t- Dig\n\t- Sow\n",
        "---\nowner: Al\nrules:\n  - No salt\n---\n- Dig\n- Sow\n",
        "# G\nRules - No salt\n\n" + STEPS,
        "# G\nRULES\nNo salt\n\n" + STEPS,
        "# G\nRule 1: No salt\n\n" + STEPS,
        "■ルール\n・No salt\n■手順\n" + STEPS,
        "# G\n> [!IMPORTANT]\n> No salt\n\n" + STEPS,
        "# G\n## Rules: No salt\n## Steps\n" + STEPS,
        "# G\n## Rules you must follow\n- No salt\n## Steps\n" + STEPS,
        "# G\n## 2. Hard constraints\n- No salt\n## 3. Steps\n" + STEPS,
        "# G\n**播种铁律：No salt**\n\n" + STEPS,
    ],
)
def test_a_rule_is_told_from_the_steps_beside_it(text):
    assert (titles(text), read(text).rules) == (["Dig", "Sow"], ("No salt",))


@pytest.mark.parametrize(
    ("text", "rules"),
    [
        ("Rules:\n1. No salt\n2. No fire\n\n" + STEPS, ("No salt", "No fire")),
        ("## Rules\n- No salt\n\n1. No fire\n## Steps\n" + STEPS, ("No salt", "No fire")),
        ("Rules:\nno salt\nno fire\n\n" + STEPS, ("no salt", "no fire")),
        ("Rules:\nOn no account\nuse salt\n\n" + STEPS, ("On no account use salt",)),
        ("规则：\n一、少盐\n二、防火\n步骤：\n" + STEPS, ("一、少盐", "二、防火")),
        ("# G\nNever use salt.\n\n" + STEPS + "\nDon't burn leaves.\n", ("Never use salt.", "Don't burn leaves.")),
        ("# G\n**Never use salt**\n\n" + STEPS, ("**Never use salt**",)),
        ("# G\nNever use these:\n- salt\n## Steps\n" + STEPS, ("Never use these:\n  - salt",)),
        (STEPS + "## Notes\n- It is dry\n- 塩を使わないこと\n", ("塩を使わないこと",)),
        ("## Scope\n- Beds not to touch: north\n## Steps\n" + STEPS, ("Beds not to touch: north",)),
        ("1. Dig\n\nDo not sow yet.\n\n2. Sow\n   - Never deeper than a thumb\n", ()),
        (STEPS + "- Never deeper than a thumb\n", ()),
        ("## Step 1: Dig\nRules:\n- deep\n## Step 2: Sow\nRules:\n- thin\n", ()),
        ("## Step 1: Dig\n## Step 2: Sow\n### Constraints\n- thin\n", ()),
        ("Goal: beans\nNever use salt\n" + STEPS, ("Never use salt",)),
        ("# G\nIt is dry. Do not burn leaves.\n\n" + STEPS, ("It is dry. Do not burn leaves.",)),
        ("# G\nNote: never use salt\n\n⚠️ Shut the gate\n\n" + STEPS, ("Note: never use salt", "⚠️ Shut the gate")),
        ("# G\n## Rules\nAll year.\n- [ ] No salt\n## Beds\n- Dig\n- Sow\n", ("All year.", "No salt")),
        ("## Path conventions\n- Beds are in `plot/`\n## Steps\n" + STEPS, ()),
    ],
)
def test_rules_are_found_in_a_loosely_typed_plan(text, rules):
    assert (titles(text), read(text).rules) == (["Dig", "Sow"], rules)


def test_bullets_that_run_on_from_the_rules_are_refused():
    with pytest.raises(InputError, match='only rules under "Rules"'):
        read("Rules:\n- No salt\n\n- Dig\n- Sow\n")


def test_prose_under_steps_is_no_list():
    with pytest.raises(InputError, match="no steps"):
        read("## Steps\nWe have yet to work out\nwhat these are.\n")


@pytest.mark.parametrize(
    ("text", "goal"),
    [
        ('---\ngoal: "Beans"\n---\n' + STEPS, "Beans"),
        ("## 1. Soil\n- [ ] 1.1 Dig\n", ""),
        ("■目的\n豆\n■手順\n- 掘る", "豆"),
    ],
)
def test_the_goal_is_found_in_a_loosely_typed_plan(text, goal):
    assert read(text).goal == goal


@pytest.mark.parametrize("heading", ["三、关键技术决策", "6. 设计决策与依据", "2. Key design decisions"])
def test_decisions_are_read_under_a_numbered_heading(heading):
    assert read(f"# G\n## {heading}\n- Beans\n## Steps\n{STEPS}").decisions == (("Beans", ""),)


@pytest.mark.parametrize(("columns", "message"), [(MAX_COLUMNS, "lacks too many cells"), (MAX_COLUMNS + 1, "columns")])
def test_a_table_is_never_cut_short(columns, message):
    with pytest.raises(InputError, match=message):
        read("|Task" + "|x" * (columns - 1) + "|\n" + "|-" * columns + "|\n" + "|Dig|\n" * 700)
