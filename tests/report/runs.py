"""Tasks written line by line, as docs/format.md gives them, so that a test can choose their times and sizes."""

import json
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from pathlib import Path

from waypost import Task
from waypost.api.runs import Run as Recorded
from waypost.api.runs import RunRecorder, Usage

HOSTILE = (
    "</title></text></svg></style><script>window.ran=1</script>"
    '<img src=dot.svg onerror=\'window.ran=1\'>" onload="window.ran=1" {{ 7 * 191 }} <!--'
)


def digest(text):
    return sha256(text.encode()).hexdigest()[:16]


def line(value):
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")) + "\n"


def at(seconds):
    return f"{datetime(2026, 3, 2, 9, tzinfo=UTC) + timedelta(seconds=seconds):%Y-%m-%dT%H:%M:%S.%f}"[:-3] + "Z"


class Run:
    """A task named "run" in the current folder. `units` is the titles of its steps, or a number of records."""

    def __init__(self, units, goal="Ship it.", rules=(), criteria=()):
        self.folder = Path(".waypost/tasks/run")
        self.journal, self.output = self.folder / "journal.jsonl", self.folder / "phases/main/output.jsonl"
        self.output.parent.mkdir(parents=True)
        kind = "record" if isinstance(units, int) else "step"
        fields = ({"data": n} for n in range(units)) if kind == "record" else ({"title": title} for title in units)
        text = "".join(line({"id": str(n), "digest": digest(str(n)), **more}) for n, more in enumerate(fields, 1))
        self.output.with_name("units.jsonl").write_bytes(text.encode())
        phases = [{"name": "main", "kind": kind, "instructions": "", "digest": digest(text)}]
        self._events, self._lines, self._revs = [], [], {}
        self.event(0, "start", format=1, goal=goal, criteria=list(criteria), rules=list(rules), phases=phases)

    def event(self, seconds, event, **fields):
        if event in ("rule", "decision"):
            fields["id"] = event[0] + digest(fields["text"])[:11]
        self._events.append(line({"event": event, "at": at(seconds), "phase": "main", **fields}))
        return fields.get("id")

    def unit(self, seconds, id, status="done", **fields):
        self._revs[id] = rev = self._revs.get(id, 0) + 1
        self._lines.append(line({"id": str(id), "rev": rev, "status": status, "at": at(seconds), **fields}))

    def save(self):
        self.journal.write_bytes("".join(self._events).encode())
        self.output.write_bytes("".join(self._lines).encode())
        return self


def release(pace=60):
    """A run that has some of everything. `pace` is the seconds that one tick of its story takes."""
    steps = "Write the grammar,Build the tokenizer,Lint the sources,Port the old tests,Fuzz the parser,Run the tests"
    steps += ",Update the manual,Test on Windows,Write the changelog,Build the wheel,Sign the wheel,Tag the release"
    rules = ["Never push to main.", "Use uv, not pip."]
    run = Run(steps.split(","), "Ship version 2 of the parser.", rules, ["Every version 1 file still parses."])
    freeze = run.event(2 * pace, "rule", text="Leave the lock file alone.")
    run.unit(9 * pace, 1, summary="It has 41 rules, and covers every version 1 file.", changed=["grammar.ebnf"])
    run.event(14 * pace, "decision", text="Write the tokenizer by hand.", why="Generated ones hide errors.")
    run.unit(26 * pace, 2, summary="Written by hand, with 18 tests.", changed=["lexer.py", "test_lexer.py"])
    message = "Step 4 was offered as done, but step 3 comes first and is not finished."
    run.event(35 * pace, "refusal", kind="skipped-ahead", message=message, unit="4", summary="Ported them.")
    run.unit(42 * pace, 3)
    run.unit(55 * pace, 4)
    run.event(64 * pace, "resume", unit="5", findings=["compacted", "interrupted"])
    run.event(65 * pace, "readback", unit="5", text="Fuzzing is next, and I must not push to main.", right=True)
    run.unit(76 * pace, 5)
    run.event(80 * pace, "failure", unit="6", rev=0, attempts=1, message="3 tests failed in test_unicode.py.")
    run.unit(88 * pace, 6)
    run.unit(95 * pace, 4, "open", reason="Two of the old tests were left out.")
    run.unit(104 * pace, 4)
    run.unit(113 * pace, 7)
    run.event(114 * pace, "retire", id=freeze)
    run.unit(118 * pace, 8, "skipped", reason="There is no Windows machine.")
    torn = {"message": "The last line of output.jsonl is cut off.", "repair": "It was moved aside."}
    run.event(131 * pace, "finding", kind="torn-line", **torn)
    run.event(131 * pace, "resume", unit="9", findings=["restarted", "torn-line"])
    run.event(140 * pace, "early", unit="10", reason="The changelog quotes the wheel's size.")
    run.unit(140 * pace, 10)
    run.unit(149 * pace, 9)
    run.unit(156 * pace, 11, "blocked", reason="Only Maya has the signing key.")
    return run.save()


def saying(text, times=1):
    """A run with `text` in every place where someone's words can be."""
    texts = [f"{text}{n}" for n in range(times)]
    run = Run([text] * (4 * times + 1), text, texts, texts)
    for n, said in enumerate(texts, 1):
        run.event(n, "retire", id=run.event(n, "rule", text=said + "!"))
        run.event(n, "decision", text=said, why=said)
        run.event(n, "resume", unit=said, findings=[said])
        run.event(n, "finding", kind=said, message=said, repair=said)
        run.event(n, "refusal", kind=said, message=said, unit=str(n), summary=said, evidence=said)
        run.event(n, "readback", unit=str(n), text=said, right=False)
        run.event(n, "failure", unit=str(n), rev=0, attempts=1, message=said)
        run.event(n, "early", unit=str(n), reason=said)
        for status in ("blocked", "open", "skipped"):
            run.unit(n + 0.5, n, status, reason=said)
        run.unit(n + 0.5, 2 * times + 1 - n, "done", summary=said, changed=[said])
        run.unit(n + 0.5, 2 * times + 1 + n, "blocked", reason="x" * n + said)
    return run.save()


def flood(records):
    """Every other record is blocked, and each comes after a loss. One call, half-way, is refused."""
    run = Run(records)
    for n in range(1, records + 1):
        run.event(n, "resume", unit=str(n), mark=n, findings=["compacted"])
        if n == records // 2:
            run.event(n, "refusal", kind="repeated", message="The only refusal.")
        run.unit(n + 0.5, n, "blocked" if n % 2 else "done", reason=f"No answer for {n}.")
    return run.save()


def pipeline():
    """The morning after a run of six phases, which has ended at blocked records."""
    modules = "api auth cart db mail orders pay ship stock tax users views".split()
    Path("modules.txt").write_text("".join(f"shop/{name}.py\n" for name in modules))
    Path("overview.md").write_text("Twelve modules.")
    keys = {"survey": 'writes = ["overview.md"]', "inspect": 'each = "modules.txt"', "fix": 'each = "modules.txt"'}
    keys |= {"test": "", "rate": 'each = "fix"', "report": ""}
    phases = "".join(f'[[phase]]\nname = "{name}"\nprompt = "Do it."\n{more}\n' for name, more in keys.items())
    Path("httpx.toml").write_text(f'goal = "Move the shop package from requests to httpx."\n{phases}')
    subprocess.run([sys.executable, "-m", "waypost", "start", "httpx.toml"], check=True, capture_output=True)
    task = Task.open()
    task.done("survey", summary="Twelve modules use requests. Two of them keep a Session.")
    for n in range(1, 13):
        task.done(n, output={"calls": n % 4 + 1, "session": n in (2, 7)}, phase="inspect")
    for n, name in enumerate(modules, 1):
        if name in ("mail", "pay", "tax"):
            frames = f'Traceback (most recent call last):\n  File "shop/{name}.py", line {n}, in send'
            task.block(n, f"{frames}\nTypeError: got an unexpected keyword argument 'allow_redirects'", phase="fix")
        elif name == "db":
            task.block(n, "Its tests need a database, and none is running.", phase="fix")
        else:
            task.done(n, summary=f"Replaced {n % 4 + 1} calls.", phase="fix")
    with RunRecorder(task) as recorder:
        for phase, tokens, cost in [("survey", 41_200, 0.31), ("inspect", 188_000, 0.24), ("fix", 1_240_500, 6.85)]:
            recorder.add(phase, Usage(tokens, cost))
        recorder.update(Recorded("waiting", phase="fix"))
