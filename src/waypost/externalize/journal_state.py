"""What the journal adds up to: the accepted spec, the rules and decisions in force, the latest notes."""

import re
from collections.abc import Iterable
from typing import Any

from waypost.denials.patterns import Patterns, stated
from waypost.model import Phase, TaskSpec, Unit, statement_id

Entry = dict[str, Any]

FORMAT = 2  # the highest that can be read. A task is in format 1 until it needs more.
NOTES_KEPT = 50
FAILURES_KEPT = 1000
_MERGED = 2**53  # more units than any file has: two branches added records, whose ids may clash, so a replan is due


class JournalState:
    """The journal's entries, applied in order. It holds only JSON values, so that it can be cached as it is."""

    def __init__(self) -> None:
        self.head: Entry = {}  # the start entry, with every replan and opened phase applied
        self.started = False  # the start entry itself was seen
        self.added: dict[str, str] = {}  # rules given by command
        self.added_patterns: dict[str, dict[str, list[str]]] = {}  # by the id of their rule
        self.rule_ids: dict[str, str] = {}  # of the spec's rules, by text, so that a reply need not load hashlib
        self.retired: list[str] = []
        self.decisions: dict[str, list[str]] = {}  # id: what, why
        self.notes: list[list[str]] = []  # phase, unit id, text
        self.note_count = 0
        self.kept_notes: list[str] = []  # those that outlast their step
        self.added_steps: list[list[str]] = []  # the title and text of each step that was given by command
        self.dropped: list[str] = []  # the titles of unfinished steps that replans took out
        self.reworded: dict[str, str] = {}  # id: the digest of what the plan said of that step when it was done
        self.picked: dict[str, list[Any]] = {}  # worker: the phase, id and rev of the unit that it asked for
        self.removed: dict[str, list[str]] = {}  # phase: ids that a replan took out
        self.left_out: dict[str, list[str]] = {}  # phase: those of them that had results, if a refresh took them out
        self.superseded: dict[str, dict[str, int]] = {}  # phase, id: the last rev that was about its earlier data
        self.reprompted: list[str] = []  # phases whose prompt or schema has ever changed
        self.appended: list[int] = []  # once records are added: how many the digest covers, and the least there are
        self.gaps: list[str] = []  # those already repaired
        self.staged: dict[str, str] = {}  # file: the copy that the latest replan made for it
        self.stale: list[str] = []  # phases whose input is to be read again
        self.failures: dict[str, list[Any]] = {}  # phase/id: the unit's rev, attempts failed at it, and the last cause
        self.restated = False  # the spec has changed since the last brief
        self.shelved = False
        self.losses = 0  # in a row, at `mark`
        self.mark: Any = None

    @property
    def spec(self) -> TaskSpec:
        return TaskSpec(self.head["goal"], tuple(self.head["criteria"]), tuple(self.head["rules"]))

    @property
    def phases(self) -> list[Phase]:
        return phases_of(self.head)

    @property
    def rules(self) -> dict[str, str]:
        of_spec = {self.rule_ids.get(text) or statement_id("rule", text): text for text in self.head.get("rules", ())}
        return {id: text for id, text in (of_spec | self.added).items() if id not in self.retired}

    @property
    def patterns(self) -> dict[str, Patterns]:
        """The patterns of each rule in force that has any."""
        found = ((id, self.added_patterns.get(id), stated(text)) for id, text in self.rules.items())
        return {id: Patterns.of(given, in_text) for id, given, in_text in found if given or in_text}

    @property
    def given(self) -> dict[str, str]:
        """The rules in force that only the journal holds."""
        return {id: text for id, text in self.added.items() if id not in self.retired} if self.added else {}

    def apply(self, entry: Entry) -> None:
        """Take in one entry. Raises ValueError, with nothing changed, if it lacks what its event needs."""
        if entry.get("event") in ("rule", "retire", "replan", "resume"):
            self.restated = entry["event"] != "resume"
        match entry:
            case {"event": "start", "format": 1 | 2} | {"event": "replan"} if states_a_task(entry):
                self.started |= entry["event"] == "start"
                self._restate(entry)
            case {"event": "phase", "phase": str(name), "digest": str(units)}:
                phases = self.head.get("phases", [])
                self.head["phases"] = [p | {"digest": units} if p["name"] == name else p for p in phases]
            case {"event": "append", "digest": str(units), "first": int(first), "total": int(total)} if first >= 0:
                if any(phase["digest"] == units for phase in self.head.get("phases", ())):
                    covered, least = self.appended or (first, first)
                    self.appended = [covered, total if first >= least else _MERGED]
            case {"event": "rule", "id": str(id), "text": str(text)} if id == statement_id("rule", text):
                self.added[id] = text
                # A rule that is said again keeps its patterns: only the user takes one away.
                if patterns := Patterns.of(self.added_patterns.get(id), entry).stored():
                    self.added_patterns[id] = patterns
                self._revive(id)
            case {"event": "decision", "id": str(id), "text": str(text)}:
                self._decide(id, text, str(entry.get("why", "")))
            case {"event": "retire", "id": str(id)}:
                self.decisions.pop(id, None)
                self.added_patterns.pop(id, None)
                self.retired.append(id)
            case {"event": "note", "text": str(text), "keep": True}:
                self.kept_notes = [*(other for other in self.kept_notes[1 - NOTES_KEPT :] if other != text), text]
                self.losses = 0
            case {"event": "reworded", "unit": str(id), "digest": str(digest)}:
                self.reworded[id] = digest
            case {"event": "pick", "phase": str(name), "unit": str(id), "rev": int(rev)}:
                self.picked[str(entry.get("worker", ""))] = [name, id, rev]
            case {"event": "note", "text": str(text)}:
                self.notes = [*self.notes[1 - NOTES_KEPT :], [str(entry.get("phase")), str(entry.get("unit")), text]]
                self.note_count += 1
                self.losses = 0
            case {"event": "stale", "phases": list(names)} if _texts(names):
                self.stale = list(dict.fromkeys(self.stale + names))
            case {"event": "failure", "phase": str(name), "unit": str(id), "rev": int(rev), "attempts": int(attempts)}:
                others = [item for item in self.failures.items() if item[0] != f"{name}/{id}"][1 - FAILURES_KEPT :]
                self.failures = dict(others) | {f"{name}/{id}": [rev, attempts, str(entry.get("message"))]}
            case {"event": "shelve"}:
                self.shelved = True
            case {"event": "resume", "loss": False}:
                self.shelved = False
            case {"event": "resume"}:
                self.losses = self.losses + 1 if entry.get("mark") == self.mark else 1
                self.mark, self.shelved = entry.get("mark"), False
            case {"event": "repair", "gaps": list(gaps)}:
                self.gaps += gaps
            case {"event": str(event)} if event not in _SUMMED and entry.keys().isdisjoint(("id", "rules")):
                pass  # history, perhaps a later version's. With those keys, it is a rule whose event was garbled.
            case _:
                raise ValueError("not a journal entry")

    def _restate(self, entry: Entry) -> None:
        if self.head and "added" in entry and "source" not in entry:
            # `add` only repeats the spec, which after a merge may be older than what the other branch took in.
            entry = entry | {key: self.head[key] for key in ("goal", "criteria", "rules")}
        for text in set(entry["rules"]) - set(self.head.get("rules", ())):
            self._revive(statement_id("rule", text))
        self.rule_ids = {text: statement_id("rule", text) for text in entry["rules"]}
        for text, why in entry.get("decisions", ()):
            self._decide(statement_id("decision", text), text, why)
        for phase, ids in entry.get("removed", {}).items():
            self.removed.setdefault(phase, []).extend(ids)
        match entry:
            case {"refreshed": str(name), "left_out": list(ids)} if _texts(ids):
                self.left_out[name] = list(dict.fromkeys([*self.left_out.get(name, ()), *ids]))
        match entry:
            case {"superseded": dict(revs)} if all(type(rev) is int for rev in revs.values()):
                known = self.superseded.setdefault(str(entry.get("refreshed", entry["phases"][0]["name"])), {})
                known |= {id: max(rev, known.get(id, 0)) for id, rev in revs.items()}
        asked = {one["name"]: _asked(one) for one in self.head.get("phases", ())}
        reprompted = (one["name"] for one in entry["phases"] if asked.get(one["name"]) not in (None, _asked(one)))
        self.reprompted = list(dict.fromkeys([*self.reprompted, *reprompted]))
        self.stale = [name for name in self.stale if name != entry.get("refreshed")]
        if _texts(dropped := entry.get("dropped", [])):
            self.dropped += dropped
        if isinstance(added := entry.get("added"), list):
            self.added_steps += [step[1:] for step in added if _texts(step)]
        if "source" in entry:
            self.reworded = {}
        self.staged = entry.get("staged", {})
        if any(name.endswith("units.jsonl") for name in self.staged):
            self.appended = []
        self.head |= {key: value for key, value in entry.items() if key in _HEAD}

    def _decide(self, id: str, text: str, why: str) -> None:
        self.decisions.pop(id, None)  # said again, it counts as the newest
        self.decisions[id] = [text, why]
        self._revive(id)

    def _revive(self, id: str) -> None:
        self.retired = [other for other in self.retired if other != id]


_HEAD = ("goal", "criteria", "rules", "phases", "source", "review", "background")
_FORMAT_2_KEYS = ("where", "exclude", "gitignore", "agent", "args", "command", "review", "review_args", "isolate")
_SUMMED = ("start", "replan", "phase", "rule", "decision", "retire", "note", "repair", "append")


def _asked(phase: Entry) -> str:
    return repr((phase["instructions"], phase.get("schema")))  # as text, because 1 == True


def stored_phase(phase: Phase) -> Entry:
    """Give a phase as the journal stores it, without the pipeline's fields that have their defaults."""
    optional = Phase._fields[4:]
    return {k: v for k, v in phase._asdict().items() if k not in optional or v != Phase._field_defaults[k]}


def stored_steps(steps: Iterable[Unit]) -> list[list[str]]:
    return [[step.id, step.title, step.text] for step in steps]


def phases_of(entry: Entry) -> list[Phase]:
    return list(map(_phase, entry["phases"]))


def _phase(spec: Entry) -> Phase:
    if len(spec) == 4:
        return Phase(spec["name"], spec["kind"], spec["instructions"], spec["digest"])
    known = {key: value for key, value in spec.items() if key in Phase._fields}
    lists: Entry = {key: tuple(value) for key, value in known.items() if key != "schema" and isinstance(value, list)}
    return Phase(**known | lists)


def needs_format_2(phase: Entry) -> bool:
    """Whether a reader of format 1 would give a stored phase other records, or have them done in another way."""
    return not phase.keys().isdisjoint(_FORMAT_2_KEYS) or phase.get("each", "").endswith("[]")


def states_a_task(entry: Entry) -> bool:
    match entry:
        case {"goal": str(), "criteria": [*criteria], "rules": [*rules], "phases": [_, *_] as phases}:
            whole = _texts(criteria + rules) and all(map(_is_phase, phases)) and bool(phases[0].get("digest"))
            return whole and _has_sound_extras({"source": {}, "staged": {}, "removed": {}, "decisions": []} | entry)
    return False


def _has_sound_extras(entry: Entry) -> bool:
    match entry:
        case {"source": dict(source), "staged": dict(staged), "removed": dict(removed), "decisions": [*decisions]}:
            if not isinstance(source.get("files", {}), dict):
                return False
            options = [source.get(key) or "" for key in ("section", "encoding", "id_field", "format")]
            lists = [[source.get("path", ""), *options, *staged.values()], *removed.values(), *decisions]
            return all(map(_texts, lists)) and all(len(pair) == 2 for pair in decisions)
    return False


def _texts(values: Any) -> bool:
    return isinstance(values, list | tuple) and all(isinstance(value, str) for value in values)


def _is_phase(phase: Any) -> bool:
    match phase:
        case {"name": str(name), "kind": "step" | "record", "instructions": str(), "digest": str()}:
            # The name becomes a path and a word in a command, and the journal may be a stranger's.
            named = bool(re.fullmatch(r"\w[\w.-]*", name))
            words = [phase.get(key, "") for key in ("each", "id_field", "encoding", "verify", "agent")]
            lists = [words, *(phase.get(key, ()) for key in ("writes", "argv", "exclude"))]
            lists += [phase.get(key) or () for key in ("args", "review_args")]
            lists += [one for key in ("command", "review") if not isinstance(one := phase.get(key) or "", str)]
            kinds: Entry = {"batch": int, "jobs": int, "timeout": int | float, "where": dict | str | None}
            fitting = all(isinstance(phase[key], kind) for key, kind in kinds.items() if key in phase)
            return named and all(map(_texts, lists)) and fitting
    return False
