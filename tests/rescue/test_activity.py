"""What a brief says was done: from tool calls, from git, and in the assistant's own words."""

import subprocess

import pytest

from waypost.conversation.activity import Activity
from waypost.conversation.commands import parts
from waypost.conversation.events import Event
from waypost.conversation.readers import tools
from waypost.rehydrate.activity import sections
from waypost.rehydrate.budget import fit

COMMITTED = "[work 1a2b3c4] Add the parser\n 1 file changed"
PUSHED = "To example.com:shop.git\n   0f0f0f0..1a2b3c4  work -> work\n"
PULL = "https://example.com/acme/shop/pull/12"


class Work:
    def __init__(self, folder="/shop"):
        self.activity, self.count = Activity(), 0
        self.add("place", folder, name="work").add("prompt", "Fix it")

    def add(self, kind, text="", **fields):
        self.activity.take(Event(kind, self.count, text, **fields))
        return self

    def call(self, tool, **given):
        self.count += 1
        self.activity.take(tools.call(self.count, "", str(self.count), tool, given))
        return self

    def result(self, text="", ok=True, **fields):
        return self.add("result", text, **{"id": str(self.count), "ok": ok, **fields})

    def run(self, command, output="", ok=True, **fields):
        return self.call("Bash", command=command).result(output, ok, **fields)

    def edit(self, name="a.py"):
        return self.call("Edit", file_path=f"/shop/{name}").result()

    def finish(self, words="That is all."):
        return self.add("reply", words).add("end", ok=True).add("prompt", "Go on")

    def brief(self, room=2500, folder=""):
        return fit("", sections(self.activity, room=room, command="more", folder=str(folder)), "", 100_000)


def git(folder, *words):
    settings = ["-c", "user.name=A", "-c", "user.email=a@example.com"]
    return subprocess.run(["git", *settings, *words], cwd=folder, check=True, capture_output=True, text=True).stdout


@pytest.fixture
def repository(tmp_path):
    folder = tmp_path / "shop"
    folder.mkdir()
    git(folder, "init", "-b", "work")
    (folder / "a.py").write_text("one")
    git(folder, "add", ".")
    return folder


def test_a_commit_is_read_from_what_git_really_prints(repository):
    printed = git(repository, "commit", "-m", "Add the parser")
    brief = Work().run("git add . && git commit -m 'Add the parser'", printed).brief()
    assert f'last commit on work: {git(repository, "rev-parse", "--short", "HEAD").strip()} "Add the parser"' in brief


def test_a_commit_counts_although_the_push_after_it_failed():
    rejected = "\nTo example.com:shop.git\n ! [rejected]        work -> work (fetch first)\nerror: failed to push"
    brief = Work().run("git commit -am x && git push", COMMITTED + rejected, ok=False).brief()
    assert "1a2b3c4" in brief
    assert "Pushed" not in brief
    assert "FAILED" in brief


@pytest.mark.parametrize(
    ("command", "output", "ok"),
    [
        ("git commit -m 'Add it'", "error: hook declined", False),
        ("git commit -m 'Add it' 2>&1 | tail -3", "error: hook declined", True),
        ("git commit -m 'Add it'; echo done", "nothing to commit", True),
        ("git commit --dry-run -m 'Add it'", "", True),
        ("git push || true", "fatal: no upstream", True),
        ("git push --dry-run", PUSHED, True),
        ("git fetch && git push | tail", "From example.com:shop\n   0f0f0f0..1a2b3c4  work -> origin/work\n", True),
        ("echo 'git commit -m x && git push'", "", True),
        ("grep -r 'git commit' logs", COMMITTED, True),
        ("gh pr create --fill 2>&1 | tail", f"a pull request already exists:\n{PULL}", True),
    ],
)
def test_an_effect_that_failed_or_was_only_mentioned_is_not_called_done(command, output, ok):
    assert "Already done" not in Work().run(command, output, ok).brief()


def test_a_script_that_is_only_written_has_not_run():
    brief = Work().run("cat > go.sh <<'EOF'\ngit commit -m x\ngit push\nEOF").brief()
    assert "`cat > go.sh <<EOF […]`" in brief
    assert "commit" not in brief
    assert "push" not in brief.lower()


def test_a_quiet_commit_is_known_by_its_message():
    assert '"Add it"' in Work().run("git commit -q -m \"$(cat <<'EOF'\nAdd it\n\nIt's new.\nEOF\n)\"").brief()


def test_an_amended_commit_is_replaced_and_a_reset_one_is_flagged():
    work = Work().run("git commit -m x", COMMITTED).run("git commit --amend", COMMITTED.replace("1a2b3c4", "5d6e7f8"))
    assert "1a2b3c4" not in work.brief()
    assert "replaced" not in work.run("git reset HEAD a.py").brief()
    assert "`git reset --soft HEAD~1` ran" in work.run("git reset --soft HEAD~1").brief()


def test_pushes_pull_requests_and_issues_outlast_a_thousand_other_calls():
    work = Work().run("git push", PUSHED).run("gh pr create --title 'New parser' --body x", PULL)
    work.call("mcp__tracker__create_issue", title="Slow start").result('{"url": "https://example.com/issue/7"}')
    for number in range(1000):
        work.run(f"cat {number}.txt")
    assert all(text in work.brief() for text in ("work, up to 1a2b3c4", f'"New parser": {PULL}', "/issue/7"))


def test_a_stash_is_shown_until_it_is_popped():
    work = Work().run("git stash", "Saved working directory and index state WIP on work: 1a2b3c4 x")
    assert "Stashed" in work.brief()
    assert "Stashed" not in work.run("git stash pop -q").brief()


def test_an_open_failure_comes_with_its_errors_and_is_not_said_to_work():
    output = "collecting\n" * 90 + "KeyError: 'id'\n" + "cleaning up\n" * 90
    brief = Work().run("pytest").edit().run("pytest && ruff check", output, ok=False).run("cat a.py").brief()
    assert "FAILED when last run" in brief
    assert "KeyError: 'id'" in brief
    assert "worked" not in brief


@pytest.mark.parametrize(
    ("failed", "then"),
    [
        ("make", "make"),
        ("pytest -x tests/a.py 2>&1", "cd . && uv run pytest | tail"),
        ("go build ./...", "make test"),
        ("./deploy.sh", "./deploy.sh --force"),
        ("git merge main", "git commit --no-edit"),
    ],
)
def test_a_failure_closes_when_a_later_run_supersedes_it(failed, then):
    work = Work().run(failed, "boom", ok=False)
    assert "FAILED" in work.brief()
    assert "FAILED" not in work.run(then).brief()


@pytest.mark.parametrize("command", ["rg needle src", "tool sub --help", "ls gone", "command -v x", "git diff --quiet"])
def test_a_look_that_finds_nothing_is_no_failure(command):
    assert "FAILED" not in Work().run(command, "Exit code 1", ok=False).brief()


def test_a_failure_is_dropped_once_the_turn_that_edited_after_it_has_finished():
    work = Work().run("npm run lint", "boom", ok=False).edit()
    assert "Files were edited after that" in work.brief()
    assert "FAILED" not in work.finish().brief()


def test_a_refused_call_is_shown_as_refused_until_it_is_run_after_all():
    work = Work().run("git add . && git commit -m x", "not yet", ok=False, refused=True).finish()
    assert "refused this call, so it did not run: `git add . && git commit -m x`" in work.brief()
    assert "FAILED" not in work.brief()
    assert "refused" not in work.run("git commit -m y", COMMITTED).brief()


def test_a_refused_edit_changes_no_file():
    work = Work().call("Edit", file_path="/shop/a.py").result(ok=False, refused=True)
    assert "refused" in work.brief()
    assert "Files edited" not in work.brief()
    assert "refused" not in work.edit().brief()


def test_a_call_without_a_result_is_listed_only_while_the_model_waits_for_it():
    work = Work().call("Bash", command="./migrate.sh")
    assert "No result is recorded: `./migrate.sh`" in work.brief()
    assert "No result" not in work.run("ls").add("reply", "It is migrated.").brief()


@pytest.mark.parametrize("command", ["waypost resume", "cd app && uvx waypost rescue", "cat a.py"])
def test_the_running_waypost_command_and_a_mere_look_are_not_unanswered_calls(command):
    assert "No result" not in Work().call("Bash", command=command).brief()


def test_a_job_is_running_until_it_ends_or_is_killed():
    def started():
        return Work().run("npm run dev", "ID: j1. Output is being written to: /tmp/j1.log", running=True)

    assert "running: `npm run dev` (id j1, output in /tmp/j1.log)" in started().finish().finish().brief()
    assert "running" not in started().result("stopped").brief()
    assert "running" not in started().run("pkill -f 'npm run dev'").brief()


@pytest.mark.parametrize("kill", ["kill 4242", "lsof -ti :3000 | xargs kill", "pkill chrome"])
def test_a_kill_that_does_not_name_a_job_leaves_it_in_doubt(kill):
    work = Work().run("npm run dev", running=True).run("cat skill notes").run("kill -0 7")
    assert "running: `npm run dev`\n" in work.brief()
    brief = work.run(kill).run("./serve.sh", running=True).brief()
    assert f"running: `npm run dev`, unless `{kill}` ended it" in brief
    assert "running: `./serve.sh`\n" in brief


def test_a_slow_command_of_an_old_turn_is_not_called_running():
    assert "running" not in Work().run("cargo fetch", "Running as 7", running=True).finish().finish().brief()


def test_a_pipe_does_not_make_a_failing_test_pass():
    brief = Work().edit().run("pytest | tail -1", "1 failed").brief()
    assert 'ended "1 failed"' in brief
    assert "exited 0" not in brief
    assert "worked" not in brief


def test_no_test_is_said_to_have_run_only_if_nothing_since_the_edit_could_have_been_one():
    work = Work().run("pytest").edit().run("git status")
    assert "run no test" in work.brief()
    assert "run no test" not in work.run("./ci.sh").brief()


def test_skills_subagents_working_commands_and_a_change_of_branch_are_shown():
    work = Work().call("Skill", skill="release-notes").result().run("cd api && make test").add("place", name="fix")
    brief = work.call("Task", description="Find the leak").result("It is in pool.py.").brief()
    wanted = ("release-notes", "`cd api && make test`", "from work to fix", "Find the leak", "It is in pool.py.")
    assert [text for text in wanted if text not in brief] == []


def test_a_finding_outlasts_many_later_announcements():
    work = Work().add("reply", "The root cause is a stale cache key in pool.py. Let me open it.").run("ls")
    for number in range(15):
        work.add("reply", f"Now let me check the file with the number {number}.").run("ls")
    brief = work.brief(room=600)
    assert "stale cache key" in brief
    assert "number 14" in brief
    assert brief.lower().count("let me") == 1


def test_git_says_where_the_conversations_checkout_stands(repository):
    git(repository, "commit", "-m", "Made by hand")
    (repository / "a.py").write_text("two")
    git(repository, "stash")
    (repository / "日本語.py").write_text("three")
    brief = Work(str(repository)).brief(folder=repository)
    assert all(text in brief for text in ("on work at", "Made by hand", "uncommitted: 日本語.py", "1 in the stash"))


def test_another_repository_is_not_described(repository, tmp_path):
    assert "Git now" in Work(str(repository)).brief(folder=repository)
    assert "Git now" not in Work(str(repository)).brief()
    assert "Git now" not in Work(str(tmp_path / "other")).brief(folder=repository)
    assert "Git now" not in Work("").brief(folder=repository)


def test_no_part_of_a_secret_is_shown_wherever_it_is_cut():
    secret = "ghp_" + "a1B2" * 9
    for padding in range(0, 400, 13):
        text = f"{'x' * padding} {secret} error"
        work = Work().run("git commit -m x", f"[work 1a2b3c4] {text}").run(f"gh pr create --title '{text}'", PULL)
        work.call("Task", description=text).result(text).finish(text).edit().run(
            f"make test X='{text}'", text, ok=False
        )
        assert "a1B2" not in work.add("reply", text).brief()


def test_a_rebase_is_done_only_once_git_says_so():
    work = Work().run("git rebase main", "CONFLICT (content): Merge conflict in a.py", ok=False)
    assert "Rebased" not in work.brief()
    brief = work.run("git rebase --continue", "Successfully rebased and updated refs/heads/work.").brief()
    assert "Rebased: work" in brief
    assert "CONFLICT" not in brief


def test_a_call_that_was_stopped_without_a_word_may_have_run():
    brief = Work().run("./migrate.sh", ok=False, refused=True).brief()
    assert "refused or interrupted this call: `./migrate.sh`" in brief
    assert "did not run" not in brief


def test_a_refused_test_or_edit_lapses_and_a_refused_push_does_not():
    work = Work().run("pytest", ok=False, refused=True).run("git push", ok=False, refused=True)
    work.call("Edit", file_path="/shop/a.py").result(ok=False, refused=True)
    assert work.finish().brief().count("The user refused") == 3
    assert work.finish().brief().count("The user refused") == 1
    assert "git push" in work.brief()


def test_a_step_of_the_unfinished_turn_is_shown_so_that_it_is_not_repeated():
    work = Work().run("./migrate.sh", "3 tables moved").run("ls")
    assert 'Ran in this turn: `./migrate.sh`. It printed "3 tables moved"' in work.brief()
    assert "migrate" not in work.finish().brief()


def test_a_command_that_changes_something_else_each_time_is_not_offered_for_reuse():
    work = Work().run("tracker remove 7").run("tracker remove 8").run("./render.sh").run("./render.sh").finish()
    assert "worked when last run: `./render.sh`\n" in work.brief()


def test_a_reply_posted_through_the_api_is_reported():
    command = "gh api repos/acme/shop/pulls/12/comments/5/replies \\\n  -f body='Fixed'"
    assert f"{PULL}#r6" in Work().run(command, f'{{"html_url":"{PULL}#r6"}}').brief()
    assert "Already done" not in Work().run(command, '{"message":"Not Found"}', ok=False).brief()


def test_the_test_within_a_long_script_is_named():
    padding = "echo one two three\n" * 20
    assert "`pytest tests/a.py`" in Work().edit().run(f"{padding}pytest tests/a.py\n{padding}", "1 failed").brief()


def test_a_subagents_preamble_gives_way_to_its_answer():
    report = "Perfect! Now I have all the information I need. Let me write it up.\n\nThe leak is in pool.py."
    assert 'words: "The leak is in pool.py."' in Work().call("Task", description="Look").result(report).brief()


def test_a_commit_whose_result_the_host_does_not_record_is_to_be_checked():
    work = Work().run("git commit -m 'Add it'", ok=None).run("echo git push", ok=None).finish()
    assert "No result is recorded: `git commit -m 'Add it'`" in work.brief()
    assert "push" not in work.brief()
    assert "Already done" not in work.brief()


def test_steps_that_changed_something_come_before_later_probes_and_the_rest_are_counted():
    work = Work().run("tracker create 'Epic one'").run("tracker create 'Task two'")
    for name in ("ready", "cycles", "stats", "blocked"):
        work.run(f"tracker {name}")
    assert "`tracker create 'Task two'`, after 1 more like it" in work.brief()
    assert "2 other commands" in work.brief()


def test_a_command_that_was_refused_or_cannot_fail_is_not_offered_for_reuse():
    work = Work().run("make test").run("./probe.sh || true").run("./probe.sh || true").finish()
    assert "worked when last run: `make test`\n" in work.brief()
    assert "worked" not in work.run("make test | tail", ok=False, refused=True).brief()


def test_a_failure_that_a_pipe_hid_is_still_shown_after_an_edit_in_the_same_turn():
    work = Work().run("pytest | tail -1", "2 failed").edit()
    assert 'Before that edit, `pytest | tail -1` ended "2 failed"' in work.brief()
    assert "2 failed" not in work.finish().brief()
    assert "Before" not in Work().run("pytest | tail -1", "9 passed, 0 failed").edit().brief()


def test_spare_room_goes_to_the_last_ten_answers_without_old_offers_and_not_to_announcements():
    work = Work()
    for number in range(10, 25):
        work.finish(f"The answer to question number {number} is in the manual. Shall I change it?")
    work.add("reply", "The cache holds stale keys after a restart. On to the second of the files:").run("ls")
    brief = work.add("reply", "Reading it.").brief(room=20_000)
    assert [number for number in range(10, 25) if f"number {number}" in brief] == list(range(15, 25))
    assert "after a restart.\n" in brief and brief.count("Shall I") == 1


@pytest.mark.parametrize("room", range(300, 1500, 100))
def test_an_old_answer_is_never_quoted_without_the_later_one_that_corrects_it(room):
    work = Work().finish("The leak is in the pool of connections.")
    work.finish("I was wrong, it is the cache. " + "It holds every row. " * 30)
    brief = work.finish("The third answer is on another matter. " * 9).add("reply", "Reading it.").brief(room=room)
    assert "in the pool" not in brief or "I was wrong" in brief


def test_a_long_answer_keeps_its_end_and_is_whole_if_there_is_room():
    parts = " ".join(f"Part {number} of the port is in place." for number in range(35))
    answer = f"The port is staged.\n## Before\n```\nold\n```\n## Now\n{parts}\n\nIt does not build without db.py."
    work = Work().finish(answer).add("reply", "Reading it.")
    short, long = work.brief(room=900), work.brief(room=6000)
    assert "The port is staged. […] ## Now Part 0" in short and "It does not build without db.py." in short
    assert "Part 30" not in short
    assert parts in long


def test_an_edit_that_the_last_words_announce_is_said_to_be_made():
    work = Work().edit("old.py").add("reply", "Now I will add the retry:")
    assert "Edited after" not in work.brief()
    work.call("Edit", file_path="/shop/failed.py").result(ok=False).edit("retry.py")
    assert "- Edited after its last words: retry.py\n" in work.brief()
    assert "Edited after" not in work.add("reply", "The retry is in.").brief()


def test_a_filter_that_finds_no_error_is_no_failure():
    assert "FAILED" not in Work().run("tsc --noEmit | grep error", "Exit code 1", ok=False).brief()
    assert "FAILED" in Work().run("tsc --noEmit > out.log || exit 1", "Exit code 1", ok=False).brief()


def test_a_mistyped_test_file_is_no_open_failure_once_another_passes():
    work = Work().run("pytest tests/refund.py", "ERROR: file or directory not found: tests/refund.py", ok=False)
    assert "FAILED" not in work.run("pytest tests/refunds.py", "3 passed").brief()


def test_the_end_of_a_list_is_not_joined_to_its_start():
    items = "".join(f"- Issue {number} is a small one. Verdict {number} is to wait.\n" for number in range(40))
    assert "Verdict 39" not in Work().finish(f"I read them.\n\n{items}").add("reply", "Reading it.").brief(room=900)


def test_a_short_answer_is_kept_since_it_may_correct_an_older_one():
    work = Work().finish("The database that is safe to wipe is orders.").finish("No, sorry: it is live.")
    brief = work.add("reply", "Reading it.").brief()
    assert "may be out of date" in brief and "is orders.\n| No, sorry: it is live." in brief


def test_staging_does_not_push_out_a_command_that_must_not_be_repeated():
    work = Work().run("./migrate.sh").run("./send.sh").run("git add a").run("git add b").run("git add c")
    assert all(text in work.brief() for text in ("./migrate.sh", "./send.sh", "`git add c`, after 2 more"))
    assert "git add" not in work.edit().brief()


@pytest.mark.parametrize(
    ("later", "is_open"),
    [
        ("pytest tests/b.py", True),
        ("pytest a.py tests/b.py", False),
        ("pytest tests/", False),
        ("make test", False),
        ("pytest --ignore tests/b.py", False),
    ],
)
def test_a_failed_test_stays_open_after_a_run_of_other_files(later, is_open):
    work = Work().run("pytest tests/a.py::test_one", "1 failed", ok=False).run(later, "3 passed")
    assert ("FAILED when last run" in work.brief()) == is_open


def test_staging_is_a_step_of_the_turn_until_it_is_committed():
    work = Work().run("git reset HEAD").run("git fetch").run("git add a.py")
    assert "Ran in this turn: `git add a.py`\n- Ran in this turn: `git reset HEAD`\n" in work.brief()
    assert "fetch" not in work.brief()
    assert "Ran in this turn" not in work.run("git commit -m 'Add the parser'", COMMITTED).brief()


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("git commit -F - <<'EOF'\nMend it\nEOF", [("git commit", True)]),
        ("bash -c 'pytest' || true", [("pytest", False)]),
        ("git rebase --exec 'git commit --amend'", [("git rebase", True)]),
        ("env | sort", []),
    ],
)
def test_which_programs_decide_a_lines_result(command, expected):
    assert [(part.name, part.decides) for part in parts(command)] == expected


def test_a_command_that_names_its_host_with_h_is_not_taken_for_a_call_for_help():
    command = "psql -h db -f drop.sql"
    assert f"No result is recorded: `{command}`" in Work().call("Bash", command=command).brief()
    assert command in Work().run(command, ok=False, refused=True).finish().brief()
    assert not parts("psql -h")


def test_a_denial_is_told_from_output_that_quotes_one_and_lapses_when_the_call_runs():
    denial = "[waypost] No part of this call was run: it matches `git push`."
    denied = Work().run("git push", f"Blocked by a hook: {denial}", ok=None)
    assert "A rule denied this call, so no part of it ran: `git push`" in denied.brief()
    assert "denied" not in denied.run("git push", PUSHED).brief()
    assert "A rule denied" not in Work().run("./show.sh", denial).brief()
    assert "A rule denied" not in Work().run("pytest", f"Exit code 1\n{denial}", ok=False).brief()


@pytest.mark.parametrize("output", ["./a.go:4:30: undefined: parse", "go: downloading a module"])
def test_a_check_whose_exit_code_is_hidden_has_worked_only_if_its_output_says_so(output):
    assert "worked" not in Work().run("go build ./... 2>&1 | head", output).brief()
    assert "worked" in Work().run("go build ./... 2>&1 | head").brief()
    assert "worked" in Work().run("go test -v ./... | tail", "a_test.go:12: starting\nPASS").brief()


def test_a_failed_test_far_from_the_end_of_a_piped_output_is_quoted():
    work = Work().edit().run("go test ./... | head -99", "--- FAIL: TestSum (0.1s)\n" + "saving the state\n" * 30)
    assert 'Its output has "--- FAIL: TestSum (0.1s)"' in work.brief()


@pytest.mark.parametrize("later", ["python - <<EOF\nrewrite()\nEOF", "git merge main"])
def test_a_test_does_not_vouch_for_what_may_have_changed_since(later):
    work = Work().edit().run("pytest", "3 passed").run("git add .")
    assert "Since the last edit, `pytest`" in work.brief()
    assert "Before calls that may have changed files, `pytest`" in work.run(later).brief()


def test_a_build_that_may_run_tests_is_not_called_no_test():
    assert "no test" not in Work().run("./gradlew test").edit().run("./gradlew build").brief()


@pytest.mark.parametrize(
    ("refused", "other"),
    [("git push origin main", "git push origin topic"), ("git push -f", "git push"), ("rm -r data/", "rm /tmp/a.log")],
)
def test_a_refusal_is_not_lifted_by_a_different_call(refused, other):
    work = Work().run(refused, ok=False, refused=True).run(other)
    assert f"this call: `{refused}`" in work.brief()
    assert "refused" not in work.run(f"{refused} -v").brief()


def test_a_commit_whose_result_is_hidden_is_not_passed_over():
    work = Work().run("git commit -m one", COMMITTED).run('git commit -m "Add b" | tail -1', " 2 files changed")
    assert "last confirmed commit on work" in work.brief() and 'for "Add b" does not show its result' in work.brief()
    told = work.run("git commit -qm Third && git commit -qm Fourth").brief()
    assert 'Its last commit: "Fourth"' in told and "does not show" not in told


def test_a_deleted_branch_is_not_pushed_and_a_server_that_was_stopped_has_not_failed():
    work = Work().run("git push", PUSHED).run("git push -d origin work", "To a.git\n - [deleted]         work\n")
    told = work.run("npm run dev", "ready\n^C", ok=False).brief()
    assert "Pushed" not in told and "FAILED" not in told
