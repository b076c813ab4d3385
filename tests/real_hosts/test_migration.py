"""examples/migrate through Claude Code: three fixers in worktrees, with a bad edit, a conflict and a kill."""

import json
import os
import re
import shutil
import sys
import time
from collections import Counter

import pytest
from real_hosts.rig import PATIENCE
from real_hosts.script import Call, Say, Shell
from support import REPOSITORY, read_lines

FIXES = {
    "1": ("audit", "utcnow()", "now(datetime.UTC)"),
    "2": ("sessions", "utcnow()", "now(datetime.UTC)"),
    "3": ("sessions", "utcfromtimestamp(expires)", "fromtimestamp(expires, datetime.UTC)"),
    "4": ("tokens", "utcfromtimestamp(seconds)", "fromtimestamp(seconds, datetime.UTC)"),
}
RUN = ("waypost", "run", "--agent", "claude", "--review", "claude", "--", "--allowedTools", "Read,Edit,Bash")


class Script:
    """Answers every process of the run. It tells them apart by their prompts."""

    def __init__(self, scratch):
        self.scratch, self.starts, self.reviewed = scratch, Counter(), {}

    def __call__(self, request):
        turn = sum(message["role"] == "assistant" for message in request.body["messages"])
        id = re.findall(r'(?m)^\[\{"id":"(\w+)"', request.text)[-1]
        if "# Review of record" in request.text:
            self.reviewed[id] = re.findall(r"\+\+\+ b/(\S+)", request.text)
            return Say("APPROVE")
        if id == "find":
            return Say(json.dumps([{"file": f"accounts/{name}.py", "call": old} for name, old, _ in FIXES.values()]))
        if id == "report":
            return [Shell("waypost export --phase fix > MIGRATION.md"), Say("Written.")][turn]
        self.starts[id] += not turn
        (self.scratch / f"started-{id}").touch()
        return self.fix(id, re.search(r"/\S+/waypost-\w+-run-\d+", request.text)[0])[turn]

    def fix(self, id, worktree):
        (name, old, new), first = FIXES[id], self.starts[id] == 1
        path = f"{worktree}/accounts/{name}.py"
        edit = {"file_path": path, "old_string": old, "new_string": new[:-1] if first and id == "1" else new}
        then = {
            "2": f"until [ -e {self.scratch}/started-3 ]; do sleep 0.1; done",  # so that both start from one commit
            "3": f"until [ -e {self.scratch}/started-2 ]; do sleep 0.1; done",
            "4": f"touch {self.scratch}/hanging; tail -f /dev/null" if first else "waypost done 4 --summary Mine",
        }
        shell = Call("Bash", {"command": then.get(id, "true"), "timeout": 600_000})
        return [Call("Read", {"file_path": path}), Call("Edit", edit), shell, Say("Replaced it.")]


@pytest.mark.hosts("claude")
def test_a_migration_survives_a_bad_edit_a_conflict_and_a_kill(host):
    shutil.copytree(REPOSITORY / "examples" / "migrate", host.project, dirs_exist_ok=True)
    (host.bin / "python").symlink_to(os.path.realpath(sys.executable))
    host.write(host.home / ".gitconfig", "[user]\nname = test\nemail = test@example.invalid\n")
    host.install()
    host.call("git", "add", ".")
    host.call("git", "commit", "-m", "Before")
    host.call("waypost", "start", "migrate.toml")
    host.call("waypost", "trust")
    mine = host.write(host.project / "README.md", "The user's uncommitted words.\n")
    host.model.script = script = Script(host.scratch)

    def failures():
        journal = read_lines(host.project / ".waypost/tasks/migrate/journal.jsonl")
        return {line["unit"]: line["message"] for line in journal if line["event"] == "failure"}

    with host.running(*RUN) as run:  # which is killed as this ends
        deadline = time.monotonic() + PATIENCE
        while not ((host.scratch / "hanging").exists() and len(failures()) == 2):
            assert run.poll() is None, (run.stdout.read(), host.model.errors)
            assert time.monotonic() < deadline, (failures(), host.model.errors)
            time.sleep(0.1)
    assert "waypost-" in host.call("git", "worktree", "list")
    assert "utcfromtimestamp" in (host.project / "accounts/tokens.py").read_text()
    assert "is complete" in host.call(*RUN)

    causes = failures()
    assert "SyntaxError" in causes.pop("1")
    assert ["conflict with it in accounts/sessions.py" in cause for cause in causes.values()] == [True]
    units = host.call("git", "log", "--format=%(trailers:key=Waypost-Unit,valueonly)").split()
    assert sorted(units) == [f"migrate/fix/{id}" for id in FIXES]
    assert script.reviewed == {id: [f"accounts/{name}.py"] for id, (name, _, _) in FIXES.items()}
    assert all(new in (host.project / f"accounts/{name}.py").read_text() for name, _, new in FIXES.values())
    assert [row["summary"] for row in read_lines(host.project / "MIGRATION.md")] == ["Replaced it."] * 3 + ["Mine"]
    assert host.call("git", "status", "--porcelain", "-uno") == " M README.md\n"
    assert mine.read_text() == "The user's uncommitted words.\n"
    assert len(host.call("git", "worktree", "list").splitlines()) == 1
    assert host.hooks_log == ""
