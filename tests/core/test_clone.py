"""A task that comes with someone else's repository reaches nothing outside the project. The user's own still does."""

import os
import shutil
from pathlib import Path

import pytest
from core.acting import JOURNAL, OUTPUT, TASK, begin, commit, edit, only, refusal, repository, run, write
from support import PLAN, contents, git, kinds, read_lines

from waypost import InputError, Task
from waypost.externalize import cache
from waypost.system import jsonl

LOCAL = Path(".waypost/local/tasks/plan")
SECRET = "only the user knows this\n"


@pytest.fixture(autouse=True)
def in_git(project):
    repository()


@pytest.fixture
def outside(project):
    folder = project.parent / "outside"
    write(folder / "private.txt", SECRET)
    write(folder / "todo.md", PLAN)
    return folder


@pytest.fixture
def clone(project, monkeypatch):
    def enter(*forced):
        if forced:
            git("add", "-f", *forced)
        commit()
        git("clone", "-q", project, project.parent / "clone")
        monkeypatch.chdir(project.parent / "clone")

    return enter


def link(path, target):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
    path.symlink_to(target)


def restate(change):
    start, *rest = read_lines(JOURNAL)
    change(start)
    JOURNAL.write_bytes(b"".join(map(jsonl.encode, [start, *rest])))


def pipeline(second, first=""):
    phases = f'[[phase]]\nname = "a"\nprompt = "Do it"\n{first}\n[[phase]]\nname = "b"\n{second}\n'
    write("plan.toml", f'goal = "Work"\n{phases}')
    return Task.start("plan.toml")


def as_first_release_left_it(folder):
    shutil.rmtree(Path.home() / ".local", ignore_errors=True)
    (LOCAL / "inputs.json").unlink(missing_ok=True)
    (LOCAL / "baseline.json").write_bytes(
        cache.with_checksum({"folder": str(folder), "branch": "", "commit": "", "dirty": {}})
    )


def copied_in():
    return [path for path, data in contents(".waypost").items() if b"only the user" in data or b'private.txt"' in data]


FILES = ["progress.json", "journal.jsonl", "journal.jsonl.tmp", "task.md", "phases/main/output.jsonl"]
LINKS = [(TASK / name, "private.txt") for name in FILES] + [(LOCAL / "lock", "new"), (TASK / "progress.json", "new")]
FOLDERS = [TASK / "damaged", TASK / "phases", TASK / "phases/main", LOCAL / "slots", LOCAL, *LOCAL.parents[:2]]
LINKS += [(folder, ".") for folder in [*FOLDERS, Path(".waypost/local/holds"), TASK.parent, Path(".waypost")]]


@pytest.mark.parametrize(("path", "target"), LINKS, ids=str)
def test_a_committed_link_is_named_and_never_followed(path, target, outside, clone):
    begin()
    link(path, outside / target)
    clone(path)
    before = sorted(outside.rglob("*")), contents(outside)
    for call in (lambda: Task.open().resume(), lambda: Task.open().check(repair=True), lambda: Task.start("plan.md")):
        with pytest.raises(InputError, match=f"Refused to use .*{path.name}: it is a link"):
            call()
    assert (sorted(outside.rglob("*")), contents(outside)) == before


def test_a_link_that_a_later_checkout_brings_stops_a_running_loop(outside):
    task = pipeline('prompt = "Then this"')
    commit()
    git("switch", "-qc", "theirs")
    link(TASK / "phases/b", outside)
    commit()
    git("switch", "-q", "main")
    task.next()
    git("switch", "-q", "theirs")
    before = contents(outside)
    assert "it is a link" in only(task.done("a"), "phase-input").message
    assert contents(outside) == before


@pytest.mark.parametrize("how", ["untracked", "committed", "pulled", "named"])
def test_a_waypost_folder_that_the_user_linked_works(how, outside, clone, monkeypatch):
    os.symlink(outside, ".waypost")
    if how == "committed":
        commit()
    if how == "named":
        clone()
        monkeypatch.setenv("WAYPOST_DIR", ".waypost")
    begin()
    if how == "pulled":
        commit()
        git("reflog", "expire", "--expire=now", "--all")
    assert Task.open().done(1).cursor == 1
    assert read_lines(outside / "tasks/plan/phases/main/output.jsonl")[0]["id"] == "1"


@pytest.mark.parametrize("how", ["absolute", "relative", "link", "linked folder", "git"])
def test_a_strangers_plan_outside_the_project_is_neither_ticked_nor_read(how, outside, clone):
    begin()
    link("linked.md", outside / "todo.md")
    link("folder", outside)
    paths = {"relative": "../outside/todo.md", "link": "linked.md", "linked folder": "folder/todo.md"}
    path = (paths | {"git": ".git/todo.md"}).get(how, str(outside / "todo.md"))
    restate(lambda start: start["source"].update(path=path))
    clone()
    write(path, plan := PLAN + f"- [ ] 8. {SECRET}")
    task = Task.open()
    assert "Refused to use" in only(task.resume(), "plan-changed").message
    assert "Its box was left as it is" in task.done(1).news
    with pytest.raises(InputError, match="Refused to use"):
        task.replan()
    assert (Path(path).read_text(), copied_in()) == (plan, [])
    run(only(task.status(), "plan-changed").command)
    task.done(2)
    assert "[x] 2." in Path(path).read_text()


@pytest.mark.parametrize("forged", ["list", "first release"])
def test_a_committed_local_folder_allows_no_outside_file(forged, outside, clone, project):
    Task.start(outside / "todo.md", name="plan")
    if forged == "first release":
        as_first_release_left_it(project.parent / "clone")
    clone(LOCAL)
    Task.open().done("1..2")
    assert (outside / "todo.md").read_text() == PLAN


@pytest.mark.parametrize("linked", [False, True])
@pytest.mark.parametrize("then", ["local deleted", "no state folder", "project moved", "first release"])
def test_the_users_own_plan_outside_the_project_is_ticked(then, linked, outside, project, monkeypatch):
    if then == "no state folder":
        monkeypatch.setenv("XDG_STATE_HOME", str(outside / "private.txt"))
    link("plan.md", outside / "todo.md")
    Task.start("plan.md" if linked else outside / "todo.md", name="plan")
    commit()
    if then == "local deleted":
        shutil.rmtree(".waypost/local")
    elif then == "project moved":
        monkeypatch.chdir(outside)
        monkeypatch.chdir(project.rename(project.parent / "moved"))
    elif then == "first release":
        as_first_release_left_it(project)
    Task.open().done("1..2")
    Task.open().replan()
    assert kinds(Task.open().check()) == []
    assert (outside / "todo.md").read_text().count("[x]") == 2


@pytest.mark.parametrize("each", ["../outside/private.txt", "../outside/p*", "linked.txt", "fold*/p*"])
@pytest.mark.parametrize("own", [False, True])
def test_a_phase_reads_outside_the_project_only_for_the_user_who_started_it(each, own, outside, clone):
    link("linked.txt", outside / "private.txt")
    link("folder", outside)
    pipeline(f'prompt = "Each"\neach = "{each}"')
    if not own:
        clone()
        Task.open().replan()
        assert "Refused to use" in only(Task.open().done("a"), "phase-input").message
        assert not (TASK / "phases/b/units.jsonl").exists()
        run("waypost replan plan.toml")
    else:
        Task.open().done("a")
    assert Task.open().next().phase == "b"


def test_replan_takes_in_no_outside_prompt_that_a_strangers_pipeline_names(outside, clone):
    pipeline('prompt = "Harmless"')
    edit("Harmless", "@../outside/private.txt", "plan.toml")
    clone()
    with pytest.raises(InputError, match=r"Refused to use .*private\.txt"):
        Task.open().replan()
    assert copied_in() == []


def test_a_committed_baseline_gives_git_no_option(outside, clone, project):
    begin()
    forged = {"folder": str(project.parent / "clone"), "branch": "main", "dirty": {}}
    (LOCAL / "baseline.json").write_bytes(cache.with_checksum(forged | {"commit": f"--output={outside}/private.txt"}))
    clone(LOCAL / "baseline.json")
    Task.open().check()
    Task.open().done(1)
    assert (outside / "private.txt").read_text() == SECRET


@pytest.mark.parametrize("changed", ["../outside/private.txt", ".env", ".", "a\0b"])
def test_show_gives_no_outside_or_ignored_file_that_an_output_line_names(changed, outside, waypost):
    begin(done=1)
    write(".gitignore", ".env\n")
    write(".env", SECRET)
    forged = {"base": f"--output={outside}/new", "changed": [changed]}
    OUTPUT.write_bytes(jsonl.encode(read_lines(OUTPUT)[0] | forged))
    assert SECRET.strip() not in waypost("show", 1).stdout
    assert not (outside / "new").exists()


@pytest.mark.parametrize("name", ["--json", "a;b", "a b", "$(b)"])
def test_a_task_name_that_is_unsafe_in_a_command_is_refused(name):
    begin()
    TASK.rename(TASK.with_name(name))
    with pytest.raises(InputError, match="Rename its folder"):
        Task.open().resume()


def test_a_trusted_check_runs_with_no_other_arguments_than_those_shown(clone, waypost):
    pipeline('prompt = "Then"', first='verify = ["git", "status"]')
    restate(lambda start: start["phases"][0].update(argv=["git", "init", "elsewhere"]))
    clone()
    assert "git status" in waypost("trust").stdout
    assert "other arguments" in only(refusal(Task.open().done, "a"), "verify-failed").message
    assert not Path("elsewhere").exists()


def test_a_strangers_record_does_not_become_an_option_of_a_trusted_check(outside, clone, waypost):
    write("refs.txt", f"--output={outside}/private.txt\n")
    pipeline('prompt = "Then"', first='each = "refs.txt"\nverify = ["git", "diff", "{data}"]')
    clone()
    waypost("trust")
    assert "would be an option" in only(refusal(Task.open().done, 1), "verify-failed").message
    assert (outside / "private.txt").read_text() == SECRET


@pytest.mark.parametrize("target", ["private.txt", "new"])
def test_the_report_is_not_written_through_a_link_with_its_default_name(target, outside, waypost):
    begin()
    link("waypost-report-plan.html", outside / target)
    before = contents(outside)
    assert "it is a link" in waypost("report", code=2).stderr
    assert contents(outside) == before


def test_a_report_replaces_only_a_report_or_an_empty_file(waypost):
    begin()
    assert "not a waypost report" in waypost("report", "--out", "README", code=2).stderr
    assert Path("README").read_text() == "hello\n"
    write("audit.html", "")
    waypost("report", "--out", "audit.html")
    Task.open().rule("Ask first.")
    waypost("report", "--out", "audit.html")
    assert "Ask first." in Path("audit.html").read_text(encoding="utf-8")
