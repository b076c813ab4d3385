"""Cuts each transcript in a folder where it lost context, and scores `waypost rescue` beside the host's own summary.

An optional expected.json in the folder is a list of {"file", "cuts", "request", "standing", "state"}. `cuts` are how
many lines to keep; without them, a file is cut before each of its compactions, or else taken whole. The other three
are lists of phrases that a reader needs at the last cut.
"""

import argparse
import json
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import scratch
from timing import waypost

from waypost.conversation.events import Event, Location
from waypost.conversation.read import read
from waypost.errors import InputError
from waypost.masking import masked

LABELS = ("request", "standing", "state")
TARGETS = {"messages": 0.98, "request": 1, "standing": 0.95, "state": 0.7, "last commit": 1}
LONGEST_MESSAGE = 1000  # characters
ASSENT = r"(?:\W|yes|yeah|yep|y|ok|okay|sure|please|thanks|continue|proceed|go|on|ahead|do|it)*"
COMMIT = r"(?m)^\[[^\]\n]+ ([0-9a-f]{7,40})\] "


def comparable(text: str) -> str:
    """Remove quotation bars, and make all spacing the same."""
    return " ".join(re.sub(r"(?m)^[ |]+", "", text).split())


def wanted(before: list[Event]) -> dict[str, list[str]]:
    """What any cut should keep: each distinct message that is more than assent, and the last commit."""
    prompts = [event.text for event in before if event.kind == "prompt" and len(event.text) <= LONGEST_MESSAGE]
    messages = [masked(text) for text in dict.fromkeys(prompts) if not re.fullmatch(ASSENT, text.lower())]
    committing = {event.id for event in before if event.kind == "call" and re.search(r"git\b.* commit", event.text)}
    results = [event.text for event in before if event.kind == "result" and event.id in committing]
    commits = [hash[:7] for text in results for hash in re.findall(COMMIT, text)]
    return {"messages": messages, "last commit": commits[-1:]}


def kept_by_host(after: list[Event]) -> str:
    """The summary, and the messages that the host kept, if it compacted right at the cut."""
    kept = []
    for event in after:
        if event.kind in ("summary", "kept"):
            kept.append(masked(event.text))
        elif event.kind in ("prompt", "reply", "call"):
            break
    return "\n".join(kept)


def cuts(path: Path, events: list[Event]) -> list[int]:
    losses = [event.position - 1 for event in events if event.kind in ("compaction", "truncation")]
    losses = [line for line in losses if any(event.kind == "prompt" and event.position <= line for event in events)]
    return losses if losses and path.suffix == ".jsonl" else [len(path.read_bytes().splitlines())]


def score(path: Path, expected: dict, options: argparse.Namespace, totals: Counter) -> None:
    events, lines = list(read(Location(str(path)))), path.read_bytes().split(b"\n")
    places = expected.get("cuts") or cuts(path, events)
    for cut in places:
        part = Path(f"cut{path.suffix}")
        part.write_bytes(b"\n".join(lines[:cut]) + b"\n")
        command = waypost("rescue", part, *(["--budget", options.budget] if options.budget else []))
        brief = subprocess.run(command, capture_output=True, encoding="utf-8", check=True).stdout
        if options.briefs:
            (options.briefs / f"{path.stem}-{cut}.md").write_text(brief, encoding="utf-8")
        phrases = wanted(list(read(Location(str(part)))))
        if cut == places[-1]:
            phrases |= {label: expected.get(label, []) for label in LABELS}
        summary = comparable(kept_by_host([event for event in events if event.position > cut]))
        totals.update({"cuts": 1, "bytes": len(brief.encode()), "summaries": bool(summary)})
        for measure, texts in phrases.items():
            for text in map(comparable, texts):
                found = text in comparable(brief)
                totals.update({(measure, "all"): 1, (measure, "brief"): found})
                if summary:
                    totals.update({(measure, "compared"): 1, (measure, "host"): text in summary})
                    totals[measure, "beside"] += found
                if not found and options.misses:
                    print(f"{path.name}:{cut} {measure}: {text[:100]}", file=sys.stderr)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=lambda text: Path(text).resolve())
    parser.add_argument("--budget", help="in place of rescue's own")
    parser.add_argument("--briefs", type=lambda text: Path(text).resolve(), help="a folder to write each brief to")
    parser.add_argument("--misses", action="store_true", help="list what the briefs lack, on standard error")
    options = parser.parse_args()
    listing = options.folder / "expected.json"
    expected = {one["file"]: one for one in json.loads(listing.read_bytes())} if listing.exists() else {}
    if options.briefs:
        options.briefs.mkdir(parents=True, exist_ok=True)
    totals: Counter = Counter()
    with scratch.project():
        for path in sorted(path for path in options.folder.iterdir() if path.is_file() and path != listing):
            try:
                score(path, expected.get(path.name, {}), options, totals)
            except InputError as error:
                print(f"Skipped: {error}", file=sys.stderr)
    figures: dict[str, object] = {name: totals[name] for name in ("cuts", "summaries")}
    figures["mean bytes"] = totals["bytes"] // max(totals["cuts"], 1)
    for measure in TARGETS:
        counts = [totals[measure, name] for name in ("brief", "all", "beside", "host", "compared")]
        figures[measure] = "{} of {}; where the host's summary can be read, {} to its {}, of {}".format(*counts)
    reached = all(totals[measure, "brief"] >= part * totals[measure, "all"] for measure, part in TARGETS.items())
    return scratch.report(figures, passed=bool(totals["cuts"]) and reached)


if __name__ == "__main__":
    sys.exit(main())
