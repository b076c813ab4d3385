"""waypost's immutable values. They are NamedTuples because importing dataclasses would double a command's start-up."""

from typing import Any, NamedTuple

FINISHED = ("done", "skipped")

# Kinds of finding that describe a risk and not a fault, so they never make a command fail.
WARNINGS = frozenset(
    {"interrupted", "stalled", "moved", "unrecorded-work", "compacted", "cleared", "restarted", "read-only"}
)


_BY_A_WORKER = ("next", "done", "skip", "block", "resume", "note", "decide", "rule", "readback")


class Unit(NamedTuple):
    """One step of a plan, or one record."""

    id: str
    title: str = ""
    data: Any = None
    """A record's value; None for a step."""
    text: str = ""
    """What the plan says about the step, below its title."""
    key: str = ""
    """The same on every attempt at this unit: use it to make a side effect idempotent."""
    index: int = 0  # type: ignore[assignment]
    digest: str = ""
    label: str = ""
    group: str = ""
    line: int = 0
    box: str = ""
    parallel: bool = False
    writes: tuple[str, ...] = ()
    verify: str = ""  # a shell command, or how `argv` reads
    argv: tuple[str, ...] = ()
    schema: Any = None
    phase: str = ""
    """Pass it to `done` in a pipeline, where ids are unique only in their phase."""

    @property
    def has_evidence(self) -> bool:
        return bool(self.writes or self.verify) or self.schema is not None

    @property
    def name(self) -> str:
        """Its id, and the plan's label too where a replan has made the two differ."""
        return f"{self.id} (now {self.label} in the plan)" if self.label else self.id


class Outcome(NamedTuple):
    """One output line: one change of a unit's status. A unit with no line is open at rev 0."""

    id: str
    rev: int = 0
    status: str = "open"
    at: str = ""
    summary: str = ""
    output: Any = None
    reason: str = ""
    worker: str = ""
    base: str = ""
    changed: tuple[str, ...] = ()


class Finding(NamedTuple):
    """One disagreement between two records of the same fact."""

    kind: str
    message: str
    command: str = ""
    """The one command that clears it."""
    repaired: bool = False
    repair: str = ""  # what a repair does about it, told as done; empty where no repair can
    stops: bool = False  # no work can be recorded while it stands
    evidence: str = ""  # the end of a failed command's output

    @property
    def remains(self) -> bool:
        return not self.repaired and self.kind not in WARNINGS


class Counts(NamedTuple):
    """How many units of a phase have each status."""

    done: int = 0
    skipped: int = 0
    blocked: int = 0
    review: int = 0
    open: int = 0
    total: int = 0


class TaskSpec(NamedTuple):
    """The task layer, as task.md shows it."""

    goal: str
    criteria: tuple[str, ...] = ()
    rules: tuple[str, ...] = ()


class Phase(NamedTuple):
    name: str
    kind: str  # of its units: "step" or "record"
    instructions: str = ""
    digest: str = ""  # of units.jsonl; empty until the phase opens
    each: str = ""  # the rest are a pipeline's
    id_field: str = ""
    encoding: str = ""
    batch: int = 1
    schema: Any = None
    writes: tuple[str, ...] = ()
    verify: str = ""
    argv: tuple[str, ...] = ()

    @property
    def spec(self) -> dict[str, Any]:
        """As the journal stores it."""
        stated = zip(self._fields[4:], self[4:], strict=True)
        return dict(zip(self._fields[:4], self, strict=False)) | {
            k: v for k, v in stated if v != self._field_defaults[k]
        }


class CommandFormatter(NamedTuple):
    """Spells out commands that work as they stand, whoever runs them."""

    task: str = ""  # empty where the project has only this task
    worker: str = ""
    phase: str = ""  # empty where the task has only one

    def __call__(self, verb: str, unit_id: str = "", options: str = "") -> str:
        words = ["waypost", verb, options]
        if self.worker and verb in _BY_A_WORKER:
            words.append(f"--worker {shell_word(self.worker)}")
        if self.phase and unit_id and verb != "readback":
            words.append(f"--phase {self.phase}")
        if self.task:
            words.append(f"--task {self.task}")
        if unit_id.startswith("-"):
            words += ["--", shell_word(unit_id)]
        elif unit_id:
            words.insert(2, shell_word(unit_id))
        return " ".join(filter(None, words))


class Position(NamedTuple):
    """Where a task stands."""

    task: str
    phase: str
    state: str
    """ready, waiting or complete."""
    cursor: int
    counts: Counts
    unit: Unit | None
    """The unit to work on; None unless the state is ready."""
    findings: tuple[Finding, ...]
    goal: str
    rules: tuple[str, ...]
    kind: str
    instructions: str
    plan: str
    commands: CommandFormatter
    awaited: Unit | None = None  # the unit that someone else has to unblock or approve
    outcome: Outcome | None = None  # the latest line of `unit` or `awaited`
    setbacks: tuple[tuple[Unit, Outcome], ...] = ()  # the first few blocked or skipped units, once work has stopped
    earlier: tuple[str, ...] = ()  # where each earlier phase left its results
    stale: tuple[str, ...] = ()  # later phases that were built on work that has been reopened since
    news: str = ""  # what the call that returned this position did
    decisions: tuple[str, ...] = ()  # those in force, oldest first


class Brief(NamedTuple):
    """The bounded text that puts an agent with no memory back to work."""

    text: str
    position: Position

    @property
    def findings(self) -> tuple[Finding, ...]:
        return self.position.findings

    def __str__(self) -> str:
        return self.text


def shell_word(text: str) -> str:
    if text and all(c.isalnum() or c in "_-.,/:@+=" for c in text):
        return text
    import shlex

    return shlex.quote(text)
