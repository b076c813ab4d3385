"""The pinned agent programs: where they come from, and where they are kept.

The native ones are taken from their platform packages, so no package's install script has to run.
"""

import fcntl
import hashlib
import json
import os
import platform
import subprocess
import tempfile
from pathlib import Path

_CPU = {"x86_64": "x64", "aarch64": "arm64"}[platform.machine()]

# command: (package, version, the program inside it)
_PINS = {
    "claude": (f"@anthropic-ai/claude-code-linux-{_CPU}", "2.1.358", "claude"),
    "codex": (f"@openai/codex-linux-{_CPU}", f"npm:@openai/codex@0.177.4-linux-{_CPU}", "vendor/*/bin/codex"),
    "copilot": (f"@github/copilot-linux-{_CPU}", "1.0.102", "copilot"),
    "gemini": ("@google/gemini-cli", "0.72.0", "bundle/gemini.js"),
    "opencode": (f"opencode-linux-{_CPU}", "1.19.5", "bin/opencode"),
    "node": (f"node-linux-{_CPU}", "22.23.3", "bin/node"),
}

_MANIFEST = json.dumps({"private": True, "dependencies": {name: pin for name, pin, _ in _PINS.values()}})

VARIABLE = "WAYPOST_TEST_PROGRAMS"
_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or tempfile.gettempdir())
FOLDER = Path(os.environ.get(VARIABLE) or _CACHE / f"waypost-test-programs-{os.getuid()}").resolve()
# Each set of pins has a subfolder, so that two checkouts cannot replace each other's programs in mid-run.
_PREFIX = FOLDER / hashlib.sha256(_MANIFEST.encode()).hexdigest()[:12]


def install():
    FOLDER.mkdir(mode=0o700, parents=True, exist_ok=True)
    _PREFIX.mkdir(exist_ok=True)
    with open(_PREFIX / "lock", "w", encoding="utf-8") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (_PREFIX / "installed").exists():
            (_PREFIX / "package.json").write_text(_MANIFEST, encoding="utf-8")
            flags = ["--ignore-scripts", "--no-package-lock", "--no-audit", "--no-fund", "--prefer-offline"]
            subprocess.run(["npm", "install", "--prefix", _PREFIX, *flags], cwd=_PREFIX, check=True)
            (_PREFIX / "installed").touch()


def link_into(folder):
    for command, (package, _, inside) in _PINS.items():
        (program,) = (_PREFIX / "node_modules" / package).glob(inside)
        (folder / command).symlink_to(program)
