"""What the benchmarks share: a scratch home and project with a clean environment, and one way to report."""

import json
import os
import platform
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import chdir, contextmanager
from pathlib import Path


@contextmanager
def project() -> Iterator[Path]:
    """Work in an empty project, out of reach of the caller's settings and of any agent that runs the benchmark."""
    outside = dict(os.environ)
    with tempfile.TemporaryDirectory(prefix="waypost-") as scratch:
        home, folder = Path(scratch, "home").resolve(), Path(scratch, "project").resolve()
        home.mkdir()
        folder.mkdir()
        os.environ.clear()
        os.environ.update({name: outside[name] for name in ("PATH", "SYSTEMROOT") if name in outside})
        os.environ.update(HOME=str(home), USERPROFILE=str(home), LOCALAPPDATA=str(home), GIT_CONFIG_NOSYSTEM="1")
        (home / ".gitconfig").write_text("[user]\nname = benchmark\nemail = benchmark@example.invalid\n")
        try:
            with chdir(folder):
                yield folder
        finally:
            os.environ.clear()
            os.environ.update(outside)


def report(figures: Mapping[str, object], *, passed: bool) -> int:
    """Print the figures as JSON, with the machine that gave them. Returns the exit code."""
    machine = f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}"
    print(json.dumps({**figures, "machine": machine, "passed": passed}, indent=2))
    return 0 if passed else 1
