import json
from pathlib import Path

import pytest
from pipelines.making import call, finish, start, write
from support import kinds

from waypost import Task
from waypost.errors import InputError, Refused

EACH = 'a\neach = "items.txt"\n'


@pytest.mark.parametrize(
    ("more", "said"),
    [
        ('wirtes = ["x"]', "unknown key 'wirtes'. Did you mean 'writes'"),
        ('rules = ["x"]', "Move it above"),
        ("batch = 5", "has batch but no each"),
        ('each = "x"\nbatch = 0', "from 1 to"),
        ('each = "x"\nbatch = true', "a whole number"),
        ('each = ""', "empty each"),
        ('each = "b"', "not an earlier phase"),
        ("writes = [1]", "not text"),
        ('schema = "gone.json"', "cannot read gone.json"),
        ('schema = {type = "strin"}', "not valid: at $.type, 'strin' is not valid"),
        ('schema = {"$ref" = "other.json"}', "fetches nothing"),
        ('schema = {"$ref" = "#/$defs/gone"}', "which it lacks"),
        ("writes = [", "not valid TOML"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_started(more, said):
    write(f"a\n{more}", "b")
    assert said in call("start", "job.toml", code=2)
    assert not Path(".waypost/tasks/job").exists()


def test_a_misspelt_key_at_the_top_and_a_repeated_name_are_named():
    write("a", top='gaol = "x"')
    assert "Did you mean 'goal'" in call("start", "job.toml", code=2)
    write("a", "A")
    assert "two phases named A" in call("start", "job.toml", code=2)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_prompts_are_found_from_the_pipelines_folder_however_they_were_saved(encoding):
    Path("ci").mkdir()
    Path("ci/p.md").write_text("# Café\r\nLook.", encoding=encoding, newline="")
    Path("ci/job.toml").write_text('goal = "G"\r\n[[phase]]\r\nname = "a"\r\nprompt = "@p.md"', encoding, newline="")
    here = Task.start("ci/job.toml").status()
    assert (here.unit.id, here.unit.title, here.instructions) == ("a", "Café", "# Café\nLook.")


@pytest.mark.parametrize(
    "verify",
    [
        "test -f {data}",
        ["{data}"],
        ["sh", "-c", "echo {data}"],
        ["/bin/bash", "-euc", "echo {id}"],
        ["bash", "-o", "pipefail", "-c", "--", "echo {id}"],
        ["uv", "run", "python3", "-Ic", "print('{data.x}')"],
        ["node", "--eval={data}"],
        ["cmd", "/c", "type", "{data}"],
    ],
)
def test_a_record_never_becomes_code(verify):
    with pytest.raises(InputError, match="as code"):
        start(f"{EACH}verify = {json.dumps(verify)}")


@pytest.mark.parametrize(
    "verify",
    [["test", "-e", "{data}"], ["sh", "-c", 'test -e "$1"', "sh", "{data}"], ["python", "x.py", "-c", "{id}"]],
)
def test_a_record_may_be_an_argument(verify):
    assert start(f"{EACH}verify = {json.dumps(verify)}").next().argv == tuple(verify)


@pytest.mark.parametrize("text", ["$(touch hit); `touch hit`", "a' \"b\nc", "{id} \\1 *", "é 字"])
def test_hostile_text_reaches_the_check_as_one_argument(text):
    Path("in.jsonl").write_text(json.dumps({"a": {"b": text}}))
    verify = ["sh", "-c", 'printf %s "$1" > got; cp "$WAYPOST_OUTPUT" out', "sh", "{data.a.b}"]
    task = start(f'a\neach = "in.jsonl"\nverify = {json.dumps(verify)}')
    call("trust")
    assert task.done(1, output=[1]).state == "complete"
    assert (Path("got").read_text("utf-8"), Path("out").read_text(), Path("hit").exists()) == (text, "[1]\n", False)


def test_the_schema_and_declared_files_decide_whether_a_unit_is_done():
    task = start(EACH + 'schema = {type = "integer"}\nwrites = "{data}.out"')
    for output, kind in ((None, "schema-failed"), ("1", "schema-failed"), (1, "evidence-missing")):
        with pytest.raises(Refused) as refusal:
            task.done(1, output=output)
        assert kinds(refusal.value)[0] == kind
    Path("ant.out").write_text("x")
    assert task.done(1, output=1).cursor == 1


def test_each_takes_a_file_written_by_an_earlier_phase():
    task = start("a", 'b\neach = "bugs.csv"\nid_field = "key"')
    Path("bugs.csv").write_text("key,what\nX1,leak\n")
    unit = task.done("a").unit
    assert (unit.phase, unit.id, unit.data) == ("b", "X1", {"key": "X1", "what": "leak"})


def test_each_takes_a_glob():
    Path("src/deep.py").mkdir(parents=True)
    for name in ("src/b.py", "src/deep.py/a.py", "src/c.txt"):
        Path(name).touch()
    assert [unit.data for unit in finish(start('a\neach = "src/**/*.py"'), "a")] == ["src/b.py", "src/deep.py/a.py"]


def test_each_takes_the_done_records_of_an_earlier_phase():
    task = start(EACH, 'b\neach = "a"')
    task.skip(1, "no")
    finish(task, "a")
    assert [(unit.id, unit.data) for unit in finish(task, "b")] == [
        ("2", {"input": "bee", "output": "a 2"}),
        ("3", {"input": "cat", "output": "a 3"}),
    ]


def test_each_takes_the_list_that_one_unit_gave():
    task = start("a", 'b\neach = "a"')
    task.done("a", output=["x", {"y": 1}])
    assert [unit.data for unit in finish(task, "b")] == ["x", {"y": 1}]


@pytest.mark.parametrize("text", ["", "\n", "[]\n", "[\n]", "\ufeff", " \n" * 100])
def test_an_empty_input_is_a_phase_with_nothing_to_do(text):
    task = start("a", 'b\neach = "bugs.json"', 'c\neach = "b"', "d")
    Path("bugs.json").write_text(text, encoding="utf-8")
    assert task.done("a").unit.id == "d"
    assert task.check().findings == ()


def test_only_a_file_that_a_later_phase_reads_may_be_written_empty():
    task = start('a\nwrites = ["./bugs.jsonl", "notes.md"]', 'b\neach = "bugs.jsonl"')
    Path("notes.md").touch()
    assert "bugs.jsonl is missing" in call("done", "a", code=3)
    Path("bugs.jsonl").touch()
    assert "but notes.md is empty." in call("done", "a", code=3)
    Path("notes.md").write_text("Nothing found.")
    assert task.done("a").state == "complete"
    assert task.check().findings == ()


@pytest.mark.parametrize(
    ("text", "said"), [(b"[1]", "has no --format"), (b'{"a": 1}', "phase's id_field"), (b"\xe9", "phase's encoding")]
)
def test_advice_on_an_unreadable_input_names_what_a_pipeline_has(text, said):
    Path("bugs.jsonl").write_bytes(text)
    write('a\neach = "bugs.jsonl"\nid_field = "key"')
    assert said in call("start", "job.toml", code=2)


def test_the_export_of_a_stale_phase_says_so():
    task = start(EACH, 'b\neach = "a"')
    finish(task, "a")
    finish(task, "b")
    assert "stale" not in call("export", "--out", "b.csv")
    call("reopen", 1, "--phase", "a")
    assert "Phase b is stale" in call("export", "--out", "b.csv")
    assert "stale" not in call("export", "--phase", "a", "--out", "a.csv")


def test_an_empty_list_in_a_jsonl_file_is_empty_too():
    task = start("a", 'b\neach = "bugs.jsonl"')
    Path("bugs.jsonl").write_text("[]\n")
    assert task.done("a").state == "complete"


def test_a_table_with_only_its_header_is_empty_too():
    task = start("a", 'b\neach = "bugs.csv"')
    Path("bugs.csv").write_text("file,line,what\n")
    assert task.done("a").state == "complete"


@pytest.mark.parametrize("each", ["bugs.jsonl", "*.jsonl"])
def test_a_missing_input_never_reads_as_complete(each):
    task = start("a", f'b\neach = "{each}"')
    here = task.done("a")
    assert (here.state, kinds(here), task.status().state) == ("waiting", ["phase-input"], "waiting")
    assert "phase-input" in call("next", code=3)
    assert "Workers hold" not in call("status")
    Path("bugs.jsonl").write_text('{"a": 1}\n')
    assert task.next().phase == "b"
