"""A reader of format 1 that follows docs/format.md and shares no code with waypost."""

import json
from hashlib import sha256


def digest(data):
    return sha256(data).hexdigest()[:16]


def rows(path):
    return [row.rstrip(b"\r") for row in path.read_bytes().removeprefix(b"\xef\xbb\xbf").split(b"\n") if row.strip()]


def name(letter, text):
    return letter + digest(text.encode())[:11]


def read(task):
    """The goal, the rules and decisions in force, and for each open phase its units as (id, status, output)."""
    journal = [json.loads(row) for row in rows(task / "journal.jsonl")]
    assert journal[0]["format"] == 1
    head, given, decisions, retired = {"rules": []}, {}, {}, set()
    for entry in journal:
        if entry["event"] in ("start", "replan"):
            retired -= {name("r", text) for text in entry["rules"] if text not in head["rules"]}
            decisions |= {name("d", text): text for text, _ in entry.get("decisions", [])}
            head = entry
        elif entry["event"] == "phase":
            next(phase for phase in head["phases"] if phase["name"] == entry["phase"])["digest"] = entry["digest"]
        elif entry["event"] in ("rule", "decision"):
            (given if entry["event"] == "rule" else decisions)[entry["id"]] = entry["text"]
            retired.discard(entry["id"])
        elif entry["event"] == "retire":
            retired.add(entry["id"])
    rules = {name("r", text): text for text in head["rules"]} | given
    return {
        "goal": head["goal"],
        "rules": [text for id, text in rules.items() if id not in retired],
        "decisions": [text for id, text in decisions.items() if id not in retired],
        "phases": {p["name"]: list(units(task, p, head, journal)) for p in head["phases"] if p["digest"]},
    }


def units(task, phase, head, journal):
    path = f"phases/{phase['name']}/units.jsonl"
    staged = task / f"{path}.{head.get('staged', {}).get(path)}.staged"
    listed = rows(staged if staged.exists() else task / path)
    assert digest(b"".join(row + b"\n" for row in listed)) == phase["digest"]
    lines = [json.loads(row) for row in rows(task / f"phases/{phase['name']}/output.jsonl")]
    named = [line["after"] for line in lines if line["after"]]
    named += [[e["unit"], e["rev"]] for e in journal if e["event"] == "undone" and e["phase"] == phase["name"]]
    for unit in map(json.loads, listed):
        own = [line | {"after": None} for line in lines if (line["id"], line["digest"]) == (unit["id"], unit["digest"])]
        rev = max([line["rev"] for line in own] + [rev for id, rev in named if id == unit["id"]], default=0)
        top = [line for line in own if line["rev"] == rev]
        if top and all(line == top[0] for line in top):
            yield unit["id"], top[0]["status"], top[0]["output"]
        else:
            yield unit["id"], "open", None
