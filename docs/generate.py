"""Writes commands.md from the command line's own parsers. Run it with `make docs`."""

from pathlib import Path

from waypost import commands
from waypost.cli.arguments import build

HEAD = """\
# Commands

<!-- Written by `make docs`. Edit the parsers, not this page. -->

Without `--task` or `WAYPOST_TASK`, a command is about the task that this conversation holds, else the only open one.
waypost looks for `.waypost/` in the current folder and above, then in a linked worktree's main checkout; `WAYPOST_DIR`
names another. A new one is made at the top of the git repository, or else in the current folder. Nothing prompts for
input.

| Exit code | Meaning |
|---|---|
| 0 | Fine. |
| 1 | waypost or the disk failed. |
| 2 | Bad usage or input. |
| 3 | Refused, or findings remain. |

With `--json`, commands that give a position answer with `task`, `phase`, `state`, `cursor`, `counts`, `goal`, `rules`,
`findings`, `message`, `unit` (null unless the state is `ready`), `command` (which finishes that unit) and `waiting`
(the unit that is blocked or in review). `resume` and refusals add `brief`. An error is `{"error": "..."}`.
"""


def usage(name: str) -> list[str]:
    parser, _ = build(name)
    rows = []
    for action in parser._actions:
        if action.help and action.dest not in ("help", "task", "json"):
            value = action.metavar or (",".join(action.choices) if action.choices else action.dest.upper())
            words = [*action.option_strings[-1:], *[str(value)] * (action.nargs != 0)]
            rows.append(f"| `{' '.join(words)}` | {action.help % vars(action)} |")
    table = ["", "| Argument | Meaning |", "|---|---|", *rows] if rows else []
    return ["", f"### {name}", "", str(parser.description), *table]


def page() -> str:
    lines = [HEAD.rstrip()]
    for heading, group in commands.GROUPS.items():
        lines += ["", f"## {heading}", *(line for name in group for line in usage(name))]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    Path(__file__).with_name("commands.md").write_text(page(), encoding="utf-8", newline="\n")
