"""What the tests share: the real command in a real process, git, and one small plan."""

import json
import subprocess
import sys
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parent.parent

PLAN = """\
# Release the parser

Goal: Ship version 2 of the parser.

## Rules
- Never push to main.
- Use uv, not pip.

## Steps
- [ ] 1. Write the grammar
- [ ] 2. Build the tokenizer
- [ ] 3. Lint the sources
- [ ] 4. Run the tests
- [ ] 5. Write the changelog
- [ ] 6. Build the wheel
- [ ] 7. Tag the release
"""


class Waypost:
    def __call__(self, *words, code=0, **options):
        """Run waypost, require the exit code (None: any), and return the finished process."""
        command = [sys.executable, "-m", "waypost", *map(str, words)]
        if "input" not in options:
            options["stdin"] = subprocess.DEVNULL
        ran = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120, **options)
        assert "Traceback" not in ran.stderr, ran.stderr
        assert code in (None, ran.returncode), f"exit {ran.returncode}\n{ran.stdout}\n{ran.stderr}"
        return ran

    def json(self, *words, **options):
        return json.loads(self(words[0], "--json", *words[1:], **options).stdout)


def git(*words, cwd=None):
    return subprocess.run(["git", *map(str, words)], cwd=cwd, check=True, capture_output=True, encoding="utf-8").stdout


def kinds(reply):
    """The kinds of the findings in a JSON reply, a Position, a Brief or a refusal."""
    return [f["kind"] for f in reply["findings"]] if isinstance(reply, dict) else [f.kind for f in reply.findings]


def read_lines(path):
    return [json.loads(line) for line in Path(path).read_bytes().splitlines()]


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}
