"""The .waypost folder: where it is, and which tasks it has."""

import os
import re
from typing import NamedTuple

from waypost.errors import InputError
from waypost.externalize import links
from waypost.system import checkout, disk, worktree_link

NAME = ".waypost"
_GIT_FILES = {
    ".gitignore": b"local/\nprogress.json\n*.tmp\n",
    ".gitattributes": b"*.jsonl -text merge=union\n*.staged -text\n*.damaged -text\n",
}
_RESERVED_ON_WINDOWS = r"(?i)(con|prn|aux|nul|com\d|lpt\d)(\..*)?"


class Workspace(NamedTuple):
    """A .waypost folder, and the project that it serves."""

    path: str
    project: str  # the folder that the work happens in: a linked worktree's own, where the caller is in one

    @classmethod
    def find(cls, folder: str | None = None, *, overridden: bool = False) -> "Workspace":
        """The workspace that serves a folder (default: the current one), or the place where it would be made."""
        start = os.path.realpath(folder or os.getcwd())
        if link := worktree_link.load(start):  # any .waypost in there is only a committed copy
            return cls(link.workspace, link.project)
        top = checkout.top(start)
        # A repository of dotfiles in the user's home is nobody's project.
        fallback = top if top and top != os.path.realpath(os.path.expanduser("~")) else start
        if (folder is None or overridden) and (named := os.environ.get("WAYPOST_DIR")):
            path = os.path.realpath(named)
            owner = os.path.dirname(path) if os.path.basename(path) == NAME else fallback
        else:
            places = filter(None, [*checkout.upward(start), top and checkout.main(top)])
            owners = (place for place in places if os.path.isdir(os.path.join(place, NAME)))
            owner = next(owners, fallback)
            path = os.path.join(owner, NAME)
        return cls(path, top if top and checkout.main(top) == owner else owner)

    @classmethod
    def serving(cls, folder: str) -> "Workspace":
        """Find the workspace of a command that is run in this folder."""
        return cls.find(folder, overridden=True)

    @classmethod
    def at(cls, folder: str) -> "Workspace":
        project = os.path.realpath(folder)
        return cls(os.path.join(project, NAME), project)

    def task(self, name: str) -> str:
        return os.path.join(self.path, "tasks", name)

    def local(self, *parts: str) -> str:
        return os.path.join(self.path, "local", *parts)

    def names(self) -> list[str]:
        tasks = os.path.join(self.path, "tasks")
        return sorted(filter(self.has, os.listdir(tasks))) if os.path.isdir(tasks) else []

    def has(self, name: str) -> bool:
        # On a branch without the task, git leaves its ignored progress.json behind. That is no task.
        return any(
            os.path.exists(os.path.join(self.task(name), part)) for part in ("journal.jsonl", "task.md", "phases")
        )

    def require_safe(self) -> None:
        """Refuse a link in any place that the tasks share."""
        links.require_users_own(self.path, self.project)
        links.require_none(os.path.join(self.path, "tasks"), below=False)
        links.require_none(self.local(), skip="tasks")

    def make_local(self) -> None:
        """Make local/ alone, such that git sees nothing of it even where there is no task."""
        self.require_safe()
        os.makedirs(self.local(), exist_ok=True)
        # The other .gitignore is tracked, so it is gone on a branch without the task, and after `git stash -u`.
        if not disk.read(self.local(".gitignore")):
            disk.write(self.local(".gitignore"), [b"*\n"], durable=False)

    def make(self) -> None:
        os.makedirs(os.path.join(self.path, "tasks"), exist_ok=True)
        self.make_local()
        for name, text in _GIT_FILES.items():
            links.require_none(path := os.path.join(self.path, name))
            if not disk.read(path):
                # No lock covers the workspace, so each starter has a draft of its own.
                disk.write(draft := self.local(f"{os.urandom(4).hex()}.tmp"), [text])
                disk.rename(draft, path)
        # Also when nothing was missing: whoever made it may have been killed before this point.
        disk.sync_folder(self.path)
        disk.sync_folder(os.path.dirname(self.path))


def require_name(name: str, of: str = "task") -> str:
    """Refuse a name that would not do as a folder on every platform and as a word in a shell."""
    if not re.fullmatch(r"\w([\w.-]{0,58}[\w-])?", name) or re.fullmatch(_RESERVED_ON_WINDOWS, name):
        raise InputError(f"{name!r} cannot name a {of}. Use up to 60 letters, digits, '-', '_' or '.'.")
    return name


def name_from(text: str) -> str:
    name = "-".join(re.findall(r"\w+", text.lower())[:6])[:40].strip("-")
    return "task" if not name or re.fullmatch(_RESERVED_ON_WINDOWS, name) else name
