"""What a host's install.py builds its `setup(scope)` and `diagnose(scope)` from."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

from waypost.api.project import FOLDER_NAME
from waypost.commands import allowed_in_a_shell
from waypost.hosts.registry import Folder
from waypost.install.edits import Edit
from waypost.install.files import Drafts, Unusable, real
from waypost.install.settings import Settings

SECONDS = 30
PLUGIN_FOLDER = "src"
PLUGIN_ID = "waypost@waypost"  # the plugin, and its marketplace
SERVER = {"command": "waypost", "args": ["mcp"]}

ROUTINE = tuple(" ".join(words) for words in allowed_in_a_shell())


@dataclass(frozen=True)
class Scope:
    """Where an install goes: into the project, or with `user` into the home, for every project."""

    project: Path
    user: bool
    files: Drafts = field(default_factory=Drafts)
    plugin: bool = False  # the hooks are for a plugin, which is the same on every system

    @property
    def root(self) -> Path:
        return real(Path.home()) if self.user else self.project

    @property
    def shared_skills(self) -> Path:
        return self.root / ".agents" / "skills"

    @property
    def option(self) -> str:
        """What a command needs at its end to act on this scope."""
        return " --user" if self.user else ""

    def folder(self, in_project: str, for_user: Path) -> Path:
        """Whichever of the two is this scope's. An empty name is the project's root."""
        return for_user if self.user else self.project / in_project

    def setting(self, path: Path, *keys: str) -> Any:
        """Read a value from a JSON settings file. None if it is not there, or cannot be read."""
        with suppress(Unusable):
            return Settings(self.files.read(path) or "", {}).get(keys)
        return None

    def show(self, path: Path) -> str:
        if not self.user and path.is_relative_to(self.project):
            return path.relative_to(self.project).as_posix()
        home = real(Path.home())
        return f"~/{path.relative_to(home).as_posix()}" if path.is_relative_to(home) else str(path)


class Setup(NamedTuple):
    """Everything that install writes for one host in one scope."""

    folder: Path  # the host's own, which shows that it is in use
    hooks: Edit
    skills: Path
    instructions: Sequence[Path]  # first the file that the host loads, then any that an earlier install may have chosen
    allow: Edit | None
    mcp: Edit
    approve: str  # what only the user can do
    about_allow: str = ""


class Plugin(NamedTuple):
    """A plugin that a host has installed."""

    folder: Path  # the value of the variable in its hooks' lines
    hooks: Path
    is_enabled: bool


class Problem(NamedTuple):
    kind: Literal[
        "not-installed",
        "outdated",
        "unreadable",
        "disabled",
        "untrusted",
        "subfolder",
        "path",
        "no-brief",
        "hook-failed",
    ]
    message: str
    action: str


def find_project() -> Path:
    """Where hosts look for a project's settings: the nearest folder with a repository or tasks, or else this one.

    Tasks may be kept above the repository, but hosts do not look there. Nor are dotfiles in the home anyone's project.
    """
    here, home = real(Path.cwd()), real(Path.home())
    for folder in (here, *here.parents):
        if folder != home and ((folder / ".git").exists() or (folder / FOLDER_NAME).is_dir()):
            return folder
    return here


def scopes(project: Path) -> list[Scope]:
    """List the scopes whose hooks run in a project. In the home folder, the project's files are the user's."""
    user = Scope(project, user=True)
    return [user] if project == user.root else [Scope(project, user=False), user]


def user_folder(folder: Folder) -> Path:
    return Path(folder.path(str(real(Path.home())))).absolute()


def unless_strict_json(path: Path, scope: Scope) -> Iterator[Problem]:
    """Report comments and trailing commas, for a host that silently ignores such a file."""
    with suppress(Unusable):
        if extras := Settings(scope.files.read(path) or "", {}).extras:
            message = f"{scope.show(path)} has {' and '.join(extras)}, and this host reads only strict JSON."
            yield Problem("unreadable", message, "Make it strict JSON.")


def from_subfolder(host: str, scope: Scope) -> Iterator[Problem]:
    """Report a start in a subfolder, for a host that reads settings only where it starts."""
    if not scope.user and Path.cwd().resolve() != scope.project:
        message = "Started in this subfolder, it does not load the hooks in the project's root."
        yield Problem("subfolder", message, f"Start it in {scope.project}, or run `waypost install {host} --user`.")


def covers(folder: object, project: Path) -> bool:
    """Whether an entry in a host's list of trusted folders is the project or above it."""
    return isinstance(folder, str) and os.path.isabs(folder) and project.is_relative_to(real(Path(folder)))
