"""A stand-in for an agent and its reviewer, so that the example needs no model. It makes one mistake on purpose."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

CALL = r"utc(?:now|fromtimestamp)\(\w*\)"


def find(_, __):
    files = sorted(Path("accounts").glob("*.py"))
    found = [(path, call) for path in files for call in re.findall(CALL, path.read_text(encoding="utf-8"))]
    return json.dumps([{"file": path.as_posix(), "call": call} for path, call in found])


def fix(record, brief):
    path, old = Path(record["file"]), record["call"]
    new = old.removeprefix("utc").replace(")", ", datetime.UTC)").replace("(, ", "(")
    if path.name == "audit.py" and "SyntaxError" not in brief:  # the next brief has the check's output
        new = new.removesuffix(")")
    path.write_bytes(path.read_bytes().replace(old.encode(), new.encode()))
    return f"`{old}` is now `{new}`."


def review(brief):
    removed = [line for line in brief.splitlines() if re.search(rf"^\W+-\s.*{CALL}", line)]
    return "APPROVE" if len(removed) == 1 else "REJECT: replace exactly one call."


def report(_, __):
    rows = map(json.loads, subprocess.check_output(["waypost", "export", "--phase", "fix"]).splitlines())
    lines = [f"- {row['input']['file']}: {row['output']}\n" for row in rows]
    Path("MIGRATION.md").write_text("".join(["# Migration\n\n", *lines]), encoding="utf-8")
    return "Wrote MIGRATION.md."


def main():
    brief = sys.stdin.buffer.read().decode()
    (unit,) = json.loads(brief.splitlines()[-1])
    work = {"find": find, "fix": fix, "report": report}[os.environ["WAYPOST_PHASE"]]
    print(review(brief) if os.environ.get("WAYPOST_REVIEW") else work(unit["data"], brief))


if __name__ == "__main__":
    main()
