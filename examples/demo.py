"""An agent loses its context halfway through a plan, and is put back to work. Run it with `make demo`.

Every command is the real one. They run in a scratch folder, with a scratch home, and leave nothing behind.
"""

import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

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

# What is happening, the command, and the exit code that it should give.
STORY = [
    ("A person imports the plan that they already have.", "start plan.md", 0),
    ("The agent works, and records each step.", "done 1 --summary 'Wrote grammar.ebnf'", 0),
    ("It settles a question.", "decide 'Write the tokenizer by hand' --why 'generated ones hide errors'", 0),
    ("It finishes step 2.", "done 2 --summary 'Wrote tokens.py'", 0),
    ("It gets partway through step 3.", "note 'Linted src/; tests/ is still to do'", 0),
    ("Its context is lost, and nobody tells it. It believes that step 4 was next.", "done 4", 3),
    ("That reply was all that it needed. It carries on with step 3.", "done 3 --summary 'Linted tests/ too'", 0),
    ("The user looks in.", "status", 0),
]


def play(project: Path, environment: dict[str, str]) -> None:
    for caption, command, expected in STORY:
        print(f"\n=== {caption}\n$ waypost {command}", flush=True)
        words = [sys.executable, "-m", "waypost", *shlex.split(command)]
        code = subprocess.run(words, cwd=project, env=environment, stdin=subprocess.DEVNULL).returncode
        if code:
            print(f"(exit {code})")
        if code != expected:
            sys.exit(f"The demo expected exit {expected}.")


def main() -> None:
    with tempfile.TemporaryDirectory(prefix="waypost-demo-") as scratch:
        home, project = Path(scratch, "home"), Path(scratch, "project")
        home.mkdir()
        # Made now, so that waypost does not look for one in the folders above.
        (project / ".waypost").mkdir(parents=True)
        (project / "plan.md").write_text(PLAN, encoding="utf-8")
        kept = {name: os.environ[name] for name in ("PATH", "SYSTEMROOT", "TERM", "NO_COLOR") if name in os.environ}
        print(f"$ cat plan.md\n{PLAN}", end="")
        play(project, kept | dict.fromkeys(("HOME", "USERPROFILE", "LOCALAPPDATA"), str(home)))


if __name__ == "__main__":
    main()
