"""A git worktree for one attempt at a unit, and the commit that is made of what the attempt left there."""

import os
import shlex
import shutil
import stat
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Self

from waypost.system import checkout, disk, process
from waypost.system.filelock import FileLock
from waypost.system.repository import PATCH, SETTINGS, GitError, Repository, git, listed
from waypost.system.state_folder import state_folder
from waypost.system.worktree_link import PREFIX
from waypost.text import sha256

# Not post-commit, which may push or announce a commit that never lands.
_HOOKS = ("pre-commit", "prepare-commit-msg", "commit-msg")
_COMMIT_SECONDS = 1800


class Worktree:
    """A checkout of `base`, outside the project, which lasts as long as its `with` statement.

    `shared` are ignored paths of the project, which it gets links to.
    """

    def __init__(self, repository: Repository, name: str, base: str, shared: Sequence[str]) -> None:
        self._repository, self._name, self.base, self._shared = repository, PREFIX + name, base, shared
        self.top, self._git_folder = _places(repository, self._name)
        self.folder = os.path.normpath(os.path.join(self.top, os.path.relpath(repository.project, repository.top)))

    def __enter__(self) -> Self:
        with _registry_lock(self._repository) as registry:
            # Its owner holds this lock, so a worktree whose lock is free was left by a run that was killed.
            self._lock = FileLock(os.path.join(_registry(self._repository), self._name)).__enter__()
            try:
                add = ("worktree", "add", "--quiet", "--detach", "--no-checkout", self.top, self.base)
                disk.write_all(self._lock.fileno(), os.fsencode(self.top))
                git(self._repository.top, *add, holding=registry)
            except BaseException:
                _remove(self._repository, self._name, self._lock)
                raise
        try:
            self.reset(self.base)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *error: object) -> None:
        with _registry_lock(self._repository):
            _remove(self._repository, self._name, self._lock)

    def reset(self, commit: str) -> None:
        """Make the files exactly those of a commit, with no others but the shared ones."""
        self._git("update-ref", "--no-deref", "HEAD", commit)  # an agent may have switched to a branch
        self._git("reset", "--hard", "--quiet")
        self._git("clean", "-ffdxq")
        os.makedirs(self.folder, exist_ok=True)
        for path in self._shared:
            _link(os.path.join(self._repository.project, path), os.path.join(self.folder, path))

    def copy(self, paths: Iterable[str]) -> None:
        """Copy files from the user's checkout. Like all paths here, they are relative to its top."""
        for path in paths:
            source, target = os.path.join(self._repository.top, path), os.path.join(self.top, path)
            inside = os.path.realpath(target).startswith(os.path.join(self.top, ""))  # and not behind a link
            if inside and os.path.isfile(source):
                os.makedirs(os.path.dirname(target), exist_ok=True)
                shutil.copy(source, target)

    def draft(self, left_out: Iterable[str]) -> str:
        """Make one commit on `base` of the files as they are, whatever was committed here meanwhile."""
        with suppress(FileNotFoundError):  # left by a process that was ended at its time limit
            os.remove(os.path.join(self._git_folder, "index.lock"))
        self._git("add", "--all")
        specs = [":(glob)**/.waypost/**", *(f":(literal){path}" for path in left_out)]
        self._git("reset", "-q", self.base, "--pathspec-from-file=-", "--pathspec-file-nul", stdin="\0".join(specs))
        tree = self._git("write-tree").strip()
        return self._git("commit-tree", "--no-gpg-sign", "-p", self.base, "-m", "Draft", tree).strip()

    def own_message(self) -> str:
        """The message of the last commit that was made here, if any was."""
        return self._git("log", "-1", "--format=%B", "--no-show-signature", f"{self.base}..HEAD", "--").strip()

    def ignored(self, patterns: Sequence[str]) -> list[str]:
        """The files that match, relative to `folder`, and that git would leave out of a commit."""
        specs = [f":({magic}){pattern}" for pattern in patterns for magic in ("literal", "glob")]
        return listed(git(self.folder, "ls-files", "-oiz", "--exclude-standard", "--", *specs)) if specs else []

    def made_and_ignored(self) -> list[str]:
        """The ignored files and folders that were made here, relative to `folder`."""
        shared = [f":(exclude,literal){path}" for path in self._shared]
        found = git(self.folder, "ls-files", "-oiz", "--exclude-standard", "--directory", "--", ".", *shared)
        return listed(found)

    def apply(self, draft: str, onto: str) -> list[str]:
        """Stage a draft's changes on top of a commit. Returns the files in which the two conflict."""
        self.reset(onto)
        try:
            self._git("cherry-pick", "--no-commit", draft)
        except GitError:
            if conflicts := listed(self._git("diff-files", "--name-only", "--diff-filter=U", "-z")):
                return sorted(set(conflicts))
            raise
        return []

    def commit(self, message: str) -> str:
        """Commit what is staged, if anything is, with the user's hooks and signature. Returns why that failed."""
        if not (staged := set(listed(self._git("diff-index", "--cached", "--name-only", "-z", "HEAD", "--")))):
            return ""
        path = os.path.join(self._git_folder, "waypost-message")
        disk.write(path, [message.replace("\0", "").encode(errors="replace")], durable=False)
        settings = (*self._own, *SETTINGS, "-c", f"core.hooksPath={self._write_hooks()}")
        command = ["git", *settings, "commit", "--quiet", "--cleanup=whitespace", "--file", path]
        code, printed = process.run(command, self.top, {}, _COMMIT_SECONDS)
        # A formatter in a hook mends the files and fails, and expects them to be staged and committed again.
        if code and (mended := staged & set(listed(self._git("ls-files", "--modified", "-z")))):
            self._git("update-index", "--remove", "-z", "--stdin", stdin="".join(f"{path}\0" for path in mended))
            code, printed = process.run(command, self.top, {}, _COMMIT_SECONDS)
        return "" if code == 0 else printed or "It printed nothing."

    def head(self) -> str:
        return self._git("rev-parse", "HEAD").strip()

    def patch(self, old: str, new: str, *, binary: bool = False) -> str:
        return self._git("diff-tree", *PATCH, "--binary" if binary else "--find-renames", old, new)

    def _write_hooks(self) -> str:
        """Make a folder of hooks that call the user's. A worktree may lack theirs, or an agent may have edited them."""
        os.makedirs(folder := os.path.join(self._git_folder, "waypost-hooks"), exist_ok=True)
        for name in _HOOKS:
            if os.access(hook := os.path.join(self._repository.hooks, name), os.X_OK):
                script = f'#!/bin/sh\nexec {shlex.quote(hook.replace(os.sep, "/"))} "$@"\n'
                disk.write(path := os.path.join(folder, name), [os.fsencode(script)], durable=False)
                os.chmod(path, 0o755)
        return folder

    @property
    def _own(self) -> tuple[str, str]:
        """The options that name this worktree. Without its .git file, git would reset some repository further up."""
        return f"--git-dir={self._git_folder}", f"--work-tree={self.top}"

    def _git(self, *arguments: str, stdin: str = "") -> str:
        return git(self.top, *self._own, *arguments, stdin=stdin, holding=self._lock)


def were_used(project: str) -> bool:
    """Whether a worktree was ever made of this project's checkout. It costs no process."""
    top = checkout.top(project)
    return bool(top and os.path.isdir(os.path.join(checkout.git_folder(top), "waypost")))


def remove_abandoned(repository: Repository) -> None:
    """Remove the worktrees of runs that were killed. `git worktree prune` is no way: it takes the user's too."""
    with _registry_lock(repository):
        for name in os.listdir(_registry(repository)):
            if name.startswith(PREFIX):
                lock = FileLock(os.path.join(_registry(repository), name))
                if lock.try_acquire():
                    _remove(repository, name, lock)
                lock.close()


def _registry(repository: Repository) -> str:
    return os.path.join(repository.common, "waypost")


def _registry_lock(repository: Repository) -> FileLock:
    """The lock for adding and removing worktrees: git fails to add one while another is half made or half gone."""
    os.makedirs(_registry(repository), exist_ok=True)
    return FileLock(os.path.join(_registry(repository), "worktrees.lock"))


def _places(repository: Repository, name: str) -> tuple[str, str]:
    """Where a worktree's files are, and where git keeps its own for it."""
    home = state_folder("worktrees", sha256(os.fsencode(repository.common))[:12])
    return os.path.join(os.path.realpath(home), name), os.path.join(repository.common, "worktrees", name)


def _remove(repository: Repository, name: str, lock: FileLock) -> None:
    """Remove a worktree, and then its lock. If some of it has to stay, so does the lock, for a later run to find."""
    lock.close()
    top, git_folder = _places(repository, name)
    recorded = os.fsdecode(disk.read(lock.path) or b"")  # the run may have had another state folder
    top = recorded if os.path.basename(recorded) == name else top
    with suppress(OSError):
        for folder in (git_folder, top):
            _delete(folder)
        os.remove(lock.path)
        os.rmdir(os.path.dirname(top))


def _delete(folder: str) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    if os.path.exists(folder):  # some tools make their caches read-only
        for parent, folders, files in os.walk(folder):
            for path in (os.path.join(parent, name) for name in (*folders, *files)):
                if not os.path.islink(path):
                    os.chmod(path, stat.S_IRWXU)
        shutil.rmtree(folder)


def _link(source: str, target: str) -> None:
    """Link a file, or each entry of a folder: a pattern such as `.venv/` ignores a folder, but not a link to one."""
    if os.path.isdir(source):
        os.makedirs(target, exist_ok=True)
        pairs = [(os.path.join(source, name), os.path.join(target, name)) for name in os.listdir(source)]
    else:
        os.makedirs(os.path.dirname(target), exist_ok=True)
        pairs = [(source, target)]
    for source, target in pairs:
        if not os.path.lexists(target):
            os.symlink(source, target, target_is_directory=os.path.isdir(source))
