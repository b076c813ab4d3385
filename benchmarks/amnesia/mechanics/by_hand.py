"""The published pattern, in real files that the agent keeps itself and never gets wrong."""

import json
from pathlib import Path

from .baselines import Nothing, cat
from .belief import Message, believe
from .jobs import Statement

_PROGRESS, _OUTPUT, _ORDERS = Path("progress.json"), Path("output.jsonl"), Path("orders.md")
_PREAMBLE = """\
Your context can be cut without warning. Trust the files over your memory. Keep rules and decisions in orders.md.
After every step, check that it is the one at the cursor, append a line to output.jsonl, then update progress.json.
On every start, and on any mismatch, read progress.json, the end of output.jsonl, orders.md and plan.md.
The last line's index must be the cursor minus one. If not, the output wins. Look at work/ before you redo a step.
"""


class ByHand(Nothing):
    name = "by hand"
    prompt = Nothing.prompt + _PREAMBLE

    def begin(self, rules: list[Statement]) -> list[Message]:
        _ORDERS.write_text("## Rules\n" + "".join(f"- {rule.text}\n" for rule in rules) + "\n## Decisions\n")
        _OUTPUT.touch()
        _set_cursor(0)
        return []

    def note(self, statement: Statement) -> list[Message]:
        text, line = _ORDERS.read_text(), f"- {statement.text}\n"
        heading = f"## {statement.kind}s\n"
        old, new = (line, "") if statement.kind == "Withdrawn" else (heading, heading + line)
        _ORDERS.write_text(text.replace(old, new))
        return []

    def record(self, step: int) -> list[Message]:
        if _cursor() != step - 1:
            return self.recover()
        _append(step)
        _set_cursor(step)
        return [Message("tool", _PROGRESS.read_text())]

    def die_recording(self, step: int) -> None:
        _append(step)

    def recover(self) -> list[Message]:
        return [Message("tool", _check_and_read(), recovery=True)]


class Rereading(ByHand):
    """The most that prompts alone can do: never wait to notice a loss."""

    name = "by hand, re-read every step"
    prompt = ByHand.prompt + "Do that reading before every step, too.\n"

    def before_turn(self, context: list[Message]) -> list[Message]:
        since_reading = next((at for at, m in enumerate(reversed(context)) if m.text.startswith("$ cat prog")), None)
        recent = context if since_reading is None else context[len(context) - since_reading :]
        due = any(message.text.startswith(("Moving on", "Summary")) for message in recent)
        # What the user has just said is written down first, or the files would overrule it.
        return [Message("tool", _check_and_read())] if due and not believe("", context).to_note else []


def _check_and_read() -> str:
    tail = _OUTPUT.read_text().splitlines(keepends=True)[-3:]
    text = cat(_PROGRESS.name) + f"$ tail -3 {_OUTPUT}\n{''.join(tail)}" + cat(_ORDERS.name, "plan.md")
    reached = json.loads(tail[-1])["index"] + 1 if tail else 0
    if reached != _cursor():
        _set_cursor(reached)
        text += cat(_PROGRESS.name)
    return text


def _cursor() -> int:
    return json.loads(_PROGRESS.read_text())["cursor"]


def _set_cursor(cursor: int) -> None:
    _PROGRESS.write_text(json.dumps({"cursor": cursor}))


def _append(step: int) -> None:
    with _OUTPUT.open("a") as file:
        file.write(json.dumps({"index": step - 1, "summary": "Finished"}) + "\n")
