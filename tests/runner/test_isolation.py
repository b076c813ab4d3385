"""`waypost run --isolate`, and what units see of each other without it, on real repositories."""

import os
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from pipelines.making import call, results, start
from support import git

from waypost import Task

RECORDS = 'a\neach = "items.txt"\n'
# $OUT is outside the repository. `meet N` waits until N processes have started.
PRELUDE = """
U=$WAYPOST_UNIT; cat > "$OUT/seen-$U$WAYPOST_REVIEW"; echo "$U" >> "$OUT/starts$WAYPOST_REVIEW"
once() { mkdir "$OUT/once-$U$WAYPOST_REVIEW" 2>/dev/null; }
meet() { until [ "$(wc -l < "$OUT/starts")" -ge "$1" ]; do sleep 0.02; done; }
"""
OWN_FILE = 'echo "$U" >> "f$U.txt"; echo ok'


@pytest.fixture(autouse=True)
def repository(project, monkeypatch):
    monkeypatch.setenv("OUT", str(project.parent))
    git("init", "-qb", "main")
    commit({"code.txt": "good\n", "mine.txt": "old\n", ".gitignore": ".venv/\n*.log\n"})


def commit(files):
    for name, text in files.items():
        Path(name).write_text(text)
    git("add", *files)
    git("commit", "-qm", "By the user")


def begin(*phases, items="ant"):
    start(*phases or [RECORDS], items=items)
    call("trust")


def words(script, *options, review=None):
    reviewer = ["--review", shlex.join(["sh", "-c", PRELUDE + review])] if review else []
    return ["run", *map(str, options), *reviewer, "--", "sh", "-c", PRELUDE + script]


def run(script, *options, code=0, review=None):
    printed = call(*words(script, "--isolate", *options, review=review), code=code)
    assert_no_worktree()
    return printed


def assert_no_worktree():
    assert len(git("worktree", "list").splitlines()) == 1
    assert not list(Path.home().glob(".local/state/waypost/worktrees/*/*"))


def landed():
    return sorted(git("log", "--format=%(trailers:key=Waypost-Unit,valueonly)").split())


def statuses(phase="a"):
    return {id: line["status"] for id, line in results(phase).items()}


def outside(name):
    return Path("..", name).read_text("utf-8")


def changes():
    return git("status", "--porcelain", "-uno").splitlines()


def diffs():
    return [path.read_text() for path in sorted(Path(".waypost/local/tasks/job/diffs").rglob("*.diff"))]


def script(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(f"#!/bin/sh\n{text}\n")
    Path(path).chmod(0o755)


def test_one_bad_edit_blocks_only_its_own_record_and_leaves_nothing():
    begin(RECORDS + 'verify = "! grep -r broken code.txt"', items="a b c d e")
    run(f'[ "$U" = 2 ] && echo broken >> code.txt; meet 3; {OWN_FILE}', "--jobs", 3, code=3)
    assert statuses() == {"1": "done", "2": "blocked", "3": "done", "4": "done", "5": "done"}
    assert landed() == ["job/a/1", "job/a/3", "job/a/4", "job/a/5"]
    assert (Path("code.txt").read_text(), changes(), Path("f2.txt").exists()) == ("good\n", [], False)
    assert ["+broken" in diff for diff in diffs()] == [True] * 3
    assert "diffs/a/2-2.diff" in outside("seen-2")
    assert "a 3: c" in git("log", "--format=%s")
    assert results("a")["3"]["changed"] == ["f3.txt"]


def test_a_conflict_is_done_again_on_the_new_head_and_costs_no_attempt():
    begin(items="a b c d e")
    printed = run('echo "$U" >> code.txt; meet 5; echo ok', "--jobs", 5)
    assert sorted(Path("code.txt").read_text().split()) == ["1", "2", "3", "4", "5", "good"]
    assert len(landed()) == 5
    assert "conflict with it in code.txt" in printed
    assert "0 failed attempts" in printed


def test_verify_must_hold_on_what_lands():
    begin(RECORDS + 'verify = "! test -e f1.txt -a -e f2.txt"', items="a b")
    run(f"meet 2; {OWN_FILE}", "--jobs", 2, code=3)
    assert sorted(statuses().values()) == ["blocked", "done"]
    assert len(list(Path().glob("f?.txt"))) == 1


def test_an_ignored_file_of_the_agent_cannot_make_verify_pass():
    begin(RECORDS + 'verify = "test -e x.log"')
    run(f"touch x.log; {OWN_FILE}", code=3)
    assert landed() == []


def test_a_declared_file_that_git_ignores_is_named():
    begin(RECORDS + 'writes = ["out.log"]')
    assert "git ignores that" in run("echo x > out.log", code=3)


def test_shared_paths_reach_the_check_and_stay_as_they_are():
    script(".venv/bin/check", "test -e f1.txt")
    begin(RECORDS + 'verify = [".venv/bin/check"]')
    assert "does not ignore" in run(OWN_FILE, "--share", "code.txt", code=2)
    run(f"git add -A; git commit -qm mine; {OWN_FILE}", "--share", ".venv")
    assert git("show", "--name-only", "--format=").split() == ["f1.txt"]
    assert Path(".venv/bin/check").exists()


@pytest.mark.parametrize("where", ["", 'cd "$OUT/project";', "env -u WAYPOST_WORKTREE"])
def test_the_agents_own_done_counts_only_once_its_commit_has_landed(where):
    begin(RECORDS + 'verify = "test -e f1.txt"')
    git("add", ".")
    git("commit", "-qm", "The task, whose copy in the worktree must not be used")
    done = f'{where} waypost done 1 --summary Mine --output 7 > "$OUT/reply"; waypost status --json > "$OUT/status"'
    run(f"echo 1 > f1.txt; {done}", review="once && echo REJECT: no || echo APPROVE")
    assert outside("reply").startswith("Handed in: record 1")
    assert '"done": 0' in outside("status")
    assert [results("a")["1"][name] for name in ("rev", "status", "summary", "output")] == [1, "done", "Mine", 7]
    assert git("show", "--name-only", "--format=").split() == ["f1.txt"]
    assert (landed(), len(diffs())) == (["job/a/1"], 1)


def test_an_agent_that_blocks_its_unit_lands_nothing():
    begin()
    run(f"{OWN_FILE}; waypost block 1 --reason stuck", code=3)
    assert (statuses(), landed(), len(diffs())) == ({"1": "blocked"}, [], 1)


@pytest.mark.parametrize("last", ["true", "git switch -qc side", "rm .git"])
def test_whatever_the_agent_does_with_git_becomes_one_commit(last):
    begin()
    twice = "for f in x y; do echo $f > $f; git add $f; git commit -qm $f; done"
    run(f"{twice}; git rm -q code.txt; {OWN_FILE}; {last}")
    assert git("log", "--format=%s").splitlines() == ["a 1: ant", "By the user"]
    assert git("show", "--name-only", "--format=").split() == ["code.txt", "f1.txt", "x", "y"]
    assert (git("branch", "--show-current"), changes()) == ("main\n", [])


def test_a_unit_that_changes_nothing_makes_no_commit():
    begin()
    run("pwd")
    assert (results("a")["1"]["output"], landed()) == (os.getcwd(), [])


def test_uncommitted_work_is_never_touched_and_blocks_only_the_units_that_meet_it():
    commit({"gone.txt": "x\n"})
    git("config", "merge.autoStash", "true")
    git("config", "branch.main.mergeOptions", "--squash")
    begin(items="mine.txt new.txt free.txt my.log gone.txt")
    for name in ("mine.txt", "new.txt", "my.log", "staged.txt"):
        Path(name).write_text("the user's\n")
    git("add", "staged.txt")
    Path("gone.txt").unlink()
    before = changes()
    printed = run('f=$(sed -n "${U}p" items.txt); echo unit > $f; git add -f $f; echo ok', code=3)
    assert (landed(), changes()) == (["job/a/3"], before)
    assert {Path(name).read_text() for name in ("mine.txt", "new.txt", "my.log", "staged.txt")} == {"the user's\n"}
    assert "It would overwrite uncommitted work in mine.txt" in printed
    assert "will not see the uncommitted work in" in printed
    assert len(outside("starts").split()) == 5


def test_the_tasks_own_files_are_there_to_read_and_never_in_the_way():
    commit({"plan.md": "- [ ] 1. One\n- [ ] 2. Two\n"})
    Task.start("plan.md")
    tick = 'cat plan.md > "$OUT/plan"; echo note >> plan.md'
    printed = run(f'{tick}; {OWN_FILE}; waypost done "$U"')
    assert (landed(), changes()) == (["plan/main/1", "plan/main/2"], [" M plan.md"])
    assert outside("plan") == "- [x] 1. One\n- [ ] 2. Two\n"
    assert Path("plan.md").read_text() == "- [x] 1. One\n- [x] 2. Two\n"
    assert "uncommitted" not in printed
    assert not Task.open().check().findings


def test_a_project_in_a_subfolder_reads_what_an_earlier_phase_wrote(monkeypatch):
    Path("sub/.waypost").mkdir(parents=True)
    monkeypatch.chdir("sub")
    begin('find\nwrites = ["found.txt"]\nisolate = false', 'fix\nwrites = ["fixed.txt"]')
    run('[ "$U" = find ] && echo x > found.txt || cp found.txt fixed.txt')
    assert git("show", "--name-only", "--format=").split() == ["sub/fixed.txt"]


def test_verify_cannot_pass_on_what_an_earlier_phase_left_uncommitted():
    begin('shim\nwrites = ["shim.sh"]\nisolate = false', 'use\nverify = "sh use.sh"')
    printed = run('[ "$U" = shim ] && echo true > shim.sh || echo ". ./shim.sh" > use.sh', code=3)
    assert "not committed: shim.sh" in printed and landed() == []
    commit({"shim.sh": "true\n"})
    call("reopen", "--blocked")
    run('echo ". ./shim.sh" > use.sh')
    assert landed() == ["job/use/use"]


def test_a_hook_that_formats_and_fails_costs_no_attempt():
    script(".git/hooks/pre-commit", "grep -q tidy f1.txt || { echo tidy > f1.txt; exit 1; }")
    begin()
    assert "0 failed attempts" in run(OWN_FILE)
    assert (landed(), Path("f1.txt").read_text()) == (["job/a/1"], "tidy\n")


def test_work_that_git_ignores_is_not_removed_in_silence():
    Path(".venv").mkdir()
    Path(".venv/python").touch()
    Path("given.log").touch()
    begin(items="a b")
    printed = run('echo x > "$U.log"; touch cache.log; echo ok', "--share", ".venv", "--share", "given.log")
    assert printed.count("what git ignores") == 1 and "what git ignores: 1.log." in printed


def test_the_users_hooks_judge_each_commit_but_none_hears_of_one_that_does_not_land():
    commit({".gitignore": ".hooks/\n"})
    git("config", "core.hooksPath", ".hooks")
    script(".hooks/pre-commit", "! grep bad f1.txt || exit 1; echo tidy > f1.txt; git add f1.txt")
    script(".hooks/commit-msg", 'grep -q "^fix:" "$1"')
    for name in ("post-commit", "post-checkout", "post-merge"):
        script(f".hooks/{name}", 'touch "$OUT/heard"')
    begin(RECORDS + 'verify = "grep tidy f1.txt"')
    run('once && echo bad > f1.txt || echo fine > f1.txt; git add .; git commit -qm "fix: it"; echo ok')
    assert "the project's hooks" in outside("seen-1")
    assert (git("log", "-1", "--format=%s"), landed(), Path("f1.txt").read_text()) == (
        "fix: it\n",
        ["job/a/1"],
        "tidy\n",
    )
    assert not Path("../heard").exists()


def test_commits_are_signed_and_a_key_that_fails_is_found_before_any_work(project):
    signer = project.parent / "signer"
    git("config", "commit.gpgSign", "true")
    git("config", "gpg.program", signer)
    begin()
    script(signer, "exit 1")
    assert "No signed commit can be made" in run(OWN_FILE, code=2)
    assert not Path("../starts").exists()
    signature = r"-----BEGIN PGP SIGNATURE-----\n\nx\n-----END PGP SIGNATURE-----\n"
    script(signer, rf"cat > /dev/null; printf '\n[GNUPG:] SIG_CREATED \n' >&2; printf '%b' '{signature}'")
    run(OWN_FILE)
    assert "gpgsig" in git("cat-file", "commit", "HEAD")


def test_a_checkout_that_cannot_take_commits_is_refused():
    begin()
    git("switch", "--detach")
    assert "HEAD is detached" in run(OWN_FILE, code=2)
    shutil.rmtree(".git")
    assert "not in a git repository" in call(*words(OWN_FILE, "--isolate"), code=2)


def test_a_task_with_review_needs_a_reviewer_and_an_unclear_one_lands_nothing():
    start(RECORDS, items="ant", review=True)
    assert "Add --review" in run(OWN_FILE, code=2)
    assert "no clear verdict" in run(OWN_FILE, review="echo hmm", code=3)
    assert landed() == []


def test_the_user_may_commit_during_the_run_but_another_branch_halts_it():
    begin(items="a b")
    user = 'git -C "$OUT/project"'
    acts = f'[ "$U" = 1 ] && {user} commit -q --allow-empty -m Meanwhile || {user} switch -qc other'
    assert "has left branch main" in run(f"{acts}; {OWN_FILE}", code=3)
    assert git("log", "--format=%s").splitlines() == ["a 1: a", "Meanwhile", "By the user"]


@pytest.mark.parametrize("isolate", [["--isolate"], []])
def test_a_reviewer_sees_only_its_own_records_changes(isolate):
    begin(items="a b")
    call(*words('echo "line $U" >> code.txt; echo ok', *isolate, review="echo APPROVE"))
    assert "+line 1" in outside("seen-11")
    assert "+line 2" in outside("seen-21")
    assert "+line 1" not in outside("seen-21")


@pytest.mark.parametrize("isolate", [["--isolate"], []])
def test_a_reviewer_sees_only_its_own_parallel_steps_changes(isolate):
    Path("plan.md").write_text("- [ ] 1. [P] Write f1.txt\n- [ ] 2. [P] Write f2.txt\n")
    Task.start("plan.md")
    both = 'echo "by $U" > "f$U.txt"; echo x >> "$OUT/starts"; meet 4; echo ok'
    call(*words(both, "--jobs", 2, *isolate, review="echo APPROVE"))
    for own, other in ("12", "21"):
        assert f"+by {own}" in outside(f"seen-{own}1")
        assert f"+by {other}" not in outside(f"seen-{own}1")


@pytest.mark.parametrize(
    ("work", "jobs", "warns"), [("code.txt", 2, True), ("new.txt", 2, False), ("code.txt", 1, False)]
)
def test_jobs_that_share_the_tree_warn_if_tracked_files_change(work, jobs, warns):
    begin(items="a b")
    Path("mine.txt").write_text("changed before the run\n")
    assert ("Add --isolate" in call(*words(f"echo x >> {work}; echo ok", "--jobs", jobs))) == warns


def test_one_job_warns_if_a_blocked_units_edit_may_still_be_in_the_tree():
    begin(items="a")
    assert "work was blocked: code.txt" in call(*words("echo x >> code.txt; exit 1"), code=3)


KILLS = {
    "as the worktree is made": ("worktree add", 'kill -9 $PPID; "$GIT" "$@"'),
    "before the branch moves": ("--ff-only", "kill -9 $PPID"),
    "while git moves it": ("--ff-only", 'kill -9 $PPID; sleep 1; "$GIT" "$@"'),
    "with git, half way through the files": ("--ff-only", "echo 1 > f1.txt; kill -9 $PPID"),
    "before the checkpoint": ("--ff-only", '"$GIT" "$@"; kill -9 $PPID'),
}


def kill(point):
    """Run until git is called at this point."""
    call_of, instead = KILLS[point]
    shim = Path("../bin/git").resolve()
    script(shim, f'GIT={shutil.which("git")}\ncase "$*" in *"{call_of}"*) {instead};; *) exec "$GIT" "$@";; esac')
    command = [sys.executable, "-m", "waypost", *words(f"echo 1 >> code.txt; {OWN_FILE}", "--isolate")]
    ran = subprocess.run(command, env=os.environ | {"PATH": f"{shim.parent}:{os.environ['PATH']}"})
    assert ran.returncode == -signal.SIGKILL


@pytest.mark.parametrize("point", KILLS)
def test_a_kill_loses_and_doubles_no_commit(point):
    begin()
    kill(point)
    run(f"echo 1 >> code.txt; {OWN_FILE}")
    assert (landed(), statuses(), changes()) == (["job/a/1"], {"1": "done"}, [])
    assert (Path("code.txt").read_text(), outside("starts"), results("a")["1"]["output"]) == ("good\n1\n", "1\n", "ok")


def test_a_commit_that_landed_is_found_after_the_user_has_amended_it_and_by_a_run_that_is_not_isolated():
    begin()
    kill("before the checkpoint")
    git("commit", "--amend", "--no-edit", "--date=2020-01-01T00:00:00")
    shutil.rmtree(".waypost/local")
    call(*words(OWN_FILE))
    assert (landed(), statuses(), outside("starts")) == (["job/a/1"], {"1": "done"}, "1\n")
    assert_no_worktree()


def test_a_file_that_a_killed_git_left_half_written_is_named_and_not_overwritten():
    begin()
    kill("with git, half way through the files")
    Path("code.txt").write_text("go")
    assert "code.txt" in run(OWN_FILE, code=1)
    assert Path("code.txt").read_text() == "go"
    git("restore", "code.txt")
    run(OWN_FILE)
    assert (landed(), changes(), outside("starts")) == (["job/a/1"], [], "1\n")


def test_an_interrupted_run_keeps_the_diffs_and_removes_its_worktrees():
    begin(items="a b")
    work = f'{OWN_FILE}; echo x >> "$OUT/starts"; meet 4; [ "$U" = 1 ] && kill $PPID; sleep 600'
    ran = subprocess.run([sys.executable, "-m", "waypost", *words(work, "--isolate", "--jobs", 2)])
    assert (ran.returncode, landed(), len(diffs())) == (128 + signal.SIGTERM, [], 2)
    assert_no_worktree()


def test_the_users_own_worktrees_are_left_alone():
    git("worktree", "add", "../unplugged")
    shutil.rmtree("../unplugged")
    begin()
    call(*words(OWN_FILE, "--isolate"))
    assert "unplugged" in git("worktree", "list")
