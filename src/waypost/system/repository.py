"""The user's git checkout, and the one change that waypost makes to it: moving its branch forward to a commit."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any

from waypost.errors import WaypostError
from waypost.system import checkout, tree
from waypost.system.filelock import FileLock
from waypost.text import one_line, some

# Nothing may go on in the background, where it would keep our locks. A commit is on disk before its checkpoint is.
SETTINGS = tuple(
    word
    for setting in (
        *("gc.auto=0", "maintenance.auto=false", "core.fsmonitor=false", "core.fsync=objects,reference"),
        *("rerere.enabled=false", "submodule.recurse=false", "safe.bareRepository=explicit", "core.quotePath=false"),
    )
    for word in ("-c", setting)
)
PATCH = ("-p", "--no-color", "--no-ext-diff", "--no-textconv")
_REDIRECTING = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
_BUSY_SECONDS = 10


class GitError(WaypostError):
    """git failed, or the checkout is in no state to take commits."""


class InTheWay(Exception):
    """A commit would overwrite the user's uncommitted work."""

    def __init__(self, paths: Sequence[str]) -> None:
        super().__init__(f"It would overwrite uncommitted work in {some(paths)}. Commit that, or move it away.")


def git(
    folder: str,
    *arguments: str,
    stdin: str = "",
    holding: FileLock | None = None,
    variables: Mapping[str, str] | None = None,
) -> str:
    """Run git without hooks, and return its output. Raises GitError.

    It is out of reach of whatever kills waypost, since a git that is killed leaves locks and half-written files.
    For as long as it runs, it keeps the lock that we are `holding`.
    """
    command = ["git", "--no-optional-locks", *SETTINGS, "-c", f"core.hooksPath={os.devnull}", *arguments]
    options: dict[str, Any] = {"cwd": folder, "env": {**os.environ, **(variables or {})}}
    if sys.platform == "win32":
        options["creationflags"] = subprocess.CREATE_NEW_PROCESS_GROUP
    else:
        options |= {"start_new_session": True, "pass_fds": [holding.fileno()] if holding else []}
    # Files, because writing to the pipe of a dead process would kill it after all.
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        try:
            code = subprocess.run(command, input=os.fsencode(stdin), stdout=out, stderr=err, **options).returncode
        except OSError as error:
            raise GitError(f"Cannot start git in {folder}: {error.strerror}. Check that it is installed.") from None
        out.seek(0)
        err.seek(0)
        printed = out.read()
        if code:
            raise GitError(f"git failed: {one_line((err.read() or printed).decode(errors='replace'), 600)}")
    return printed.decode(errors="surrogateescape")


def listed(output: str) -> list[str]:
    """Split the output of a command with `-z`."""
    return output.split("\0")[:-1]


class Repository:
    """The checkout that holds a project, on the branch that it had when this object was made."""

    def __init__(self, project: str) -> None:
        if not (top := checkout.top(project)):
            raise GitError(f"{project} is not in a git repository. Run `git init`, and commit the files.")
        if name := next(filter(os.environ.get, _REDIRECTING), None):
            raise GitError(f"{name} is set, so git would not stay in a worktree. Unset it.")
        self.project, self.top = project, top
        self.own = os.path.realpath(checkout.git_folder(top))
        self.common = os.path.realpath(os.path.join(top, git(top, "rev-parse", "--git-common-dir").rstrip("\n")))
        hooks = tree.git(top, "rev-parse", "--git-path", "hooks") or ""  # `git` here would name no folder
        self.hooks = os.path.join(top, hooks.rstrip("\n") or os.path.join(self.common, "hooks"))
        self.branch = self._current_branch()

    def head(self) -> str:
        """The branch's last commit. Raises GitError unless that branch is still checked out."""
        if not self.branch:
            raise GitError("HEAD is detached, so there is no branch for commits to land on. Switch to a branch.")
        if self._current_branch() != self.branch:
            raise GitError(f"The checkout has left branch {self.branch}. Switch back, or start the run again.")
        if not (commit := self.tip(self.branch)):
            raise GitError(f"Branch {self.branch} has no commit yet. Commit the project's files.")
        return commit

    def tip(self, branch: str) -> str:
        """A branch's last commit. Empty if there is none."""
        return git(self.top, "rev-list", "-1", "--ignore-missing", f"refs/heads/{branch}", "--").strip()

    def require_able_to_commit(self) -> None:
        """Make a commit that nothing refers to, which shows a missing name or signing key before any work is done."""
        head = self.head()
        for name in ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD"):
            if os.path.exists(os.path.join(self.own, name)):
                raise GitError("A merge, cherry-pick or revert is under way. Finish it, or abort it.")
        signs = git(self.top, "config", "--type=bool", "--default=false", "commit.gpgSign").strip() == "true"
        try:
            git(self.top, "commit-tree", *(["-S"] if signs else []), "-m", "A trial by waypost", f"{head}^{{tree}}")
        except GitError as error:
            cure = "Make `git commit` work here without asking for anything."
            raise GitError(f"No {'signed ' if signs else ''}commit can be made. {error} {cure}") from None

    def uncommitted(self) -> list[str]:
        """The files that differ from the last commit, relative to the checkout's top."""
        listing = git(self.top, "status", "--porcelain", "-z", "--no-renames", "-uall")
        return [record[3:].rstrip("/") for record in listed(listing)]

    def changed(self, old: str, new: str, *options: str) -> list[str]:
        return listed(git(self.top, "diff-tree", "-r", "-z", "--name-only", "--no-renames", *options, old, new))

    def has(self, branch: str, since: str, line: str) -> bool:
        """Whether the branch has a commit with this line in its message. That finds one that was rebased, too."""
        search = ("rev-list", "--ignore-missing", "--fixed-strings", f"--grep={line}")
        return bool(git(self.top, *search, f"refs/heads/{branch}", f"^{since}", "--"))

    def require_clear(self, old: str, new: str) -> None:
        """Raise InTheWay if going from one commit to the other would touch a file that git does not have."""
        paths, dirty = self.changed(old, new), set(self.uncommitted())
        found = {part for path in paths for part in accumulate(path.split("/"), "{}/{}".format) if part in dirty}
        removed = set(self.changed(old, new, "--diff-filter=D"))
        for path in self.changed(old, new, "--diff-filter=A"):  # an ignored file may be there
            inside = [one for one in dirty if one.startswith(f"{path}/")]
            was_folder = any(one.startswith(f"{path}/") for one in removed)
            if inside or (os.path.lexists(os.path.join(self.top, path)) and not was_folder):
                found.update(inside or [path])
        # Where letter case does not count, a file that is renamed by case only seems to be in its own way.
        renamed = {path.lower() for path in removed - dirty}
        if found := {path for path in found if path in dirty or path.lower() not in renamed}:
            raise InTheWay(sorted(found))

    def adopt(self, old: str, new: str) -> bool:
        """Stage the files that an interrupted `advance` has already made as `new` has them. True if there are any."""
        with tempfile.TemporaryDirectory() as folder:
            index = {"GIT_INDEX_FILE": os.path.join(folder, "index")}
            git(self.top, "read-tree", new, variables=index)
            git(self.top, "update-index", "-q", "--refresh", variables=index)
            differing = set(listed(git(self.top, "diff-files", "--name-only", "-z", variables=index)))
        staged = set(listed(git(self.top, "diff-index", "--cached", "--name-only", "-z", old)))
        same = set(self.changed(old, new, "--diff-filter=d")) - differing
        if paths := "".join(f"{path}\0" for path in same - staged):
            git(self.top, "update-index", "--add", "-z", "--stdin", stdin=paths)
        return bool(same)

    def advance(self, old: str, new: str, holding: FileLock) -> bool:
        """Move the branch and its files forward. False if the branch is no longer at `old`. Raises InTheWay."""
        settings = ("-c", f"branch.{self.branch}.mergeOptions=", "-c", "merge.autoStash=false")
        options = ("--ff-only", "--quiet", "--no-overwrite-ignore", "--no-verify-signatures")
        deadline = time.monotonic() + _BUSY_SECONDS
        while self.head() == old:
            try:
                reflog = {"GIT_REFLOG_ACTION": "waypost"}
                git(self.top, *settings, "merge", *options, new, holding=holding, variables=reflog)
                return True
            except GitError as error:
                is_busy = any(f"{name}.lock" in str(error) for name in ("index", "HEAD", self.branch))
                if not is_busy and self.head() == old:
                    self.require_clear(old, new)
                    raise
                if time.monotonic() > deadline:  # until then, it is probably an editor that asks for the status
                    raise
            time.sleep(0.1)
        return False

    def _current_branch(self) -> str:
        return git(self.top, "branch", "--show-current").strip()
