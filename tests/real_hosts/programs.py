"""The pinned agent programs: where they come from, and where they are kept.

The native ones are taken from their platform packages, so no package's install script has to run.
"""

import fcntl
import json
import os
import platform
import subprocess
import tempfile
from pathlib import Path

_CPU = {"x86_64": "x64", "aarch64": "arm64"}[platform.machine()]

# command: (package, version, the program inside it)
_PINS = {
    "claude": (f"@anthropic-ai/claude-code-linux-{_CPU}", "2.1.328", "claude"),
    "codex": (f"@openai/codex-linux-{_CPU}", f"npm:@openai/codex@0.169.0-linux-{_CPU}", "vendor/*/bin/codex"),
    "copilot": (f"@github/copilot-linux-{_CPU}", "1.0.102", "copilot"),
    "gemini": ("@google/gemini-cli", "0.61.0", "bundle/gemini.js"),
    "opencode": (f"opencode-linux-{_CPU}", "1.18.33", "bin/opencode"),
    "node": (f"node-linux-{_CPU}", "22.23.3", "bin/node"),
}

VARIABLE = "WAYPOST_TEST_PROGRAMS"
_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or tempfile.gettempdir())
FOLDER = Path(os.environ.get(VARIABLE) or _CACHE / f"waypost-test-programs-{os.getuid()}").resolve()


def install():
    manifest = json.dumps({"private": True, "dependencies": {name: pin for name, pin, _ in _PINS.values()}})
    FOLDER.mkdir(mode=0o700, parents=True, exist_ok=True)
    with open(FOLDER / "installed", "a+", encoding="utf-8") as stamp:
        fcntl.flock(stamp, fcntl.LOCK_EX)
        stamp.seek(0)
        if stamp.read() != manifest:
            stamp.truncate(0)
            (FOLDER / "package.json").write_text(manifest, encoding="utf-8")
            flags = ["--ignore-scripts", "--no-package-lock", "--no-audit", "--no-fund", "--prefer-offline"]
            subprocess.run(["npm", "install", "--prefix", FOLDER, *flags], cwd=FOLDER, check=True)
            stamp.write(manifest)


def link_into(folder):
    for command, (package, _, inside) in _PINS.items():
        (program,) = (FOLDER / "node_modules" / package).glob(inside)
        (folder / command).symlink_to(program)
