"""Lists the shell commands in a folder of transcripts that `--deny` patterns match, and those that they nearly match.

A near miss is a command that is allowed although it has a pattern's words. Whether each verdict is right is for the
reader of the lists to say.
"""

import argparse
import json
import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import scratch

from waypost.conversation.events import Event, Location
from waypost.conversation.read import read
from waypost.denials.commands import matching
from waypost.errors import InputError
from waypost.masking import masked
from waypost.shell.programs import runs

# Each pattern, and the text that makes an allowed command a near miss. It shares no code with the matcher.
NEAR = {"git push": r"\bpush\b", "git commit": r"\bcommit\b", "rm -rf": r"\brm\b|Remove-Item"}


def shell_calls(folder: Path) -> Iterator[tuple[str, Event]]:
    for path in sorted(path for path in folder.iterdir() if path.is_file() and path.name != "expected.json"):
        try:
            calls = [event for event in read(Location(str(path))) if event.kind == "call" and event.action == "shell"]
        except InputError as error:
            print(f"Skipped: {error}", file=sys.stderr)
        else:
            yield from ((f"{path.name}:{call.position}", call) for call in calls)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--list", action="store_true", help="print each command as JSON, on standard error")
    options = parser.parse_args()
    totals: Counter = Counter()
    for place, call in shell_calls(options.folder):
        line, fault = runs(call.text, powershell=call.name.lower() == "powershell")
        verdicts = [f"unreadable: {fault}"] if fault else []
        for pattern, near in NEAR.items():
            if not fault and matching(pattern, line):
                verdicts.append(f"{pattern}: denied")
            elif re.search(near, call.text, re.IGNORECASE):
                verdicts.append(f"{pattern}: near miss")
        totals.update(["commands", *verdicts])
        for verdict in verdicts if options.list else ():
            print(json.dumps({"verdict": verdict, "place": place, "command": masked(call.text)}), file=sys.stderr)
    return scratch.report(dict(sorted(totals.items())), passed=bool(totals))


if __name__ == "__main__":
    sys.exit(main())
