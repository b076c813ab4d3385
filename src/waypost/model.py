"""waypost's immutable values. They are NamedTuples because importing dataclasses would double a command's start-up."""

from typing import Any, Literal, NamedTuple, TypedDict

Status = Literal["open", "blocked", "review", "done", "skipped"]
UnitKind = Literal["step", "record"]
Selection = Literal["blocked", "outdated", "invalid", "all"]  # of the units to reopen
State = Literal["ready", "waiting", "complete"]
# docs/findings.md explains each.
FindingKind = Literal[
    "torn-line", "corrupt-line", "duplicate", "orphan", "gap", "conflict",
    "cursor-ahead", "cursor-behind", "progress-lost", "batched", "read-only",
    "skipped-ahead", "repeated", "blocked", "unknown-unit", "lease-lost", "readback-wrong", "interrupted", "stalled",
    "evidence-missing", "schema-failed", "verify-failed", "untrusted", "phase-input",
    "plan-changed", "task-changed", "moved", "unrecorded-work", "compacted", "cleared", "restarted", "denied",
]  # fmt: skip

STATUSES: tuple[Status, ...] = ("open", "blocked", "review", "done", "skipped")
FINISHED: tuple[Status, ...] = ("done", "skipped")
# These describe a risk and not a fault, so they never make a command fail.
WARNINGS: frozenset[FindingKind] = frozenset(
    {"interrupted", "stalled", "moved", "unrecorded-work", "compacted", "cleared", "restarted", "read-only"}
)
# Begins the reason of a skip that waits for approval. Readers of format 1 know such a line only by this.
ASKED_TO_SKIP = "Asked to skip it: "
LEASE_SECONDS = 1800.0
SAVED_MESSAGES = "messages"  # in a task's local folder: those of the conversations that have held it
MAX_OUTPUT_BYTES = 1 << 20
MAX_JOBS = 512

_TAKE_A_WORKER = ("add", "next", "done", "skip", "block", "resume", "note", "decide", "rule", "readback")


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
    index: int = 0  # type: ignore[assignment]  # its place in the phase, from 0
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
    added: bool = False  # it was given by command, and is in no plan
    failure: str = ""
    """In `map` and `amap`, why the last attempt at it failed. Empty at the first."""

    @property
    def has_evidence(self) -> bool:
        return bool(self.writes or self.verify) or self.schema is not None

    @property
    def name(self) -> str:
        """What a text calls it: its id, or "2 (id 6)" where a replan has made the plan's number differ from that."""
        return unit_name(self.id, self.label)


def unit_name(id: str, label: str) -> str:
    return id if label in ("", id) else f"{label} (id {id})"


class Outcome(NamedTuple):
    """One output line: one change of a unit's status. A unit with no line is open at rev 0."""

    id: str
    rev: int = 0
    status: Status = "open"
    at: str = ""
    summary: str = ""
    output: Any = None
    reason: str = ""
    worker: str = ""
    base: str = ""
    changed: tuple[str, ...] = ()
    asks: Status | None = None  # in review, the status that an approval gives it
    made_with: str = ""  # of a result, the checksum of its phase's prompt and schema


class UnitResult(NamedTuple):
    """A unit with its status and output, as `Task.results` gives it."""

    id: str
    status: Status
    data: Any
    output: Any
    summary: str
    reason: str
    """Why it is blocked, skipped or reopened."""


class Finding(NamedTuple):
    """One disagreement between two records of the same fact."""

    kind: FindingKind
    message: str
    command: str = ""
    """The one command that clears it."""
    repaired: bool = False
    repair: str = ""  # what a repair does about it, told as done; empty where no repair can
    stops: bool = False  # no work can be recorded while it stands
    evidence: str = ""  # the end of a failed command's output
    comes_first: bool = False  # an edit has changed what is next, so no unit may be ordered until it is taken in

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
    """What a task is for, as task.md shows it."""

    goal: str
    criteria: tuple[str, ...] = ()
    rules: tuple[str, ...] = ()


class Phase(NamedTuple):
    """The definition of one phase. A task that is no pipeline has only one, named "main"."""

    name: str
    kind: UnitKind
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
    where: Any = None  # a table of the values that a record must have, or the name of a field that is not empty
    exclude: tuple[str, ...] = ()
    gitignore: bool = False
    agent: str = ""  # from here on, settings for `run`; each default leaves the choice to the command line
    args: tuple[str, ...] | None = None
    command: str | tuple[str, ...] = ""  # text is for the shell
    review: str | tuple[str, ...] | None = None  # a host's name or a command; empty for no review
    review_args: tuple[str, ...] | None = None
    jobs: int = 0
    timeout: float = 0
    isolate: bool | None = None


class Decision(NamedTuple):
    text: str
    why: str


class Recorded(NamedTuple):
    """The rules and decisions in force, by id, and the notes, oldest first."""

    rules: dict[str, str]
    decisions: dict[str, Decision]
    notes: tuple[str, ...] = ()

    def text_of(self, id: str) -> str:
        return self.decisions[id].text if id in self.decisions else self.rules.get(id, "")


class Note(NamedTuple):
    phase: str
    unit: str  # its id; empty if there was no unit to work on
    text: str


class Failure(NamedTuple):
    """The failed attempts of `run` at a unit since its status last changed."""

    attempts: int = 0
    cause: str = ""  # of the last


class SourceInfo(TypedDict, total=False):
    """Where a task's first phase came from, as the journal stores it. docs/format.md explains each key."""

    type: Literal["plan", "records", "pipeline"]
    path: str
    section: str | None
    encoding: str | None
    id_field: str | None
    format: str | None
    fingerprint: str
    said: dict[str, Any]
    given: str
    files: dict[str, str]
    own_steps: bool
    dialects: bool


class Event(TypedDict, total=False):
    """One journal entry or output line, as `log --json` shows it. It is read from a file, so check before you trust."""

    event: str  # "output" for an output line
    at: str
    phase: str
    unit: str
    id: str
    rev: int
    status: Status
    stands: bool  # only in a timeline: this line is why its unit counts as finished
    text: str
    why: str
    reason: str
    summary: str
    output: Any
    worker: str
    kind: str
    message: str
    repair: str
    evidence: str
    findings: list[str]
    right: bool
    attempts: int
    first: int
    total: int
    goal: str
    criteria: list[str]
    rules: list[str]
    decisions: list[list[str]]
    phases: list[Any]
    added: list[list[str]]
    dropped: list[str]
    said: str
    deny: list[str]
    protect: list[str]


class CommandFormatter(NamedTuple):
    """Spells out commands that work as they stand, whoever runs them."""

    task: str = ""  # empty where the project has only this task
    worker: str = ""
    phase: str = ""  # empty where the task has only one

    def __call__(self, verb: str, unit_id: str = "", options: str = "") -> str:
        words = ["waypost", verb, options]
        if self.worker and verb in _TAKE_A_WORKER:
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
    """Where a task stands. It is exported, so its fields keep their names and their order."""

    task: str
    phase: str
    state: State
    cursor: int
    counts: Counts
    unit: Unit | None
    """The unit to work on; None unless the state is ready."""
    findings: tuple[Finding, ...]
    goal: str
    rules: tuple[str, ...]
    kind: UnitKind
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
    shelved: bool = False
    text: str = ""  # of `unit`, with its boxes as the plan has them now
    criteria: tuple[str, ...] = ()
    dropped: tuple[str, ...] = ()  # the titles of the unfinished steps that replans have taken out


class Brief(NamedTuple):
    """The bounded text that puts an agent with no memory back to work."""

    text: str
    position: Position

    @property
    def findings(self) -> tuple[Finding, ...]:
        return self.position.findings

    def __str__(self) -> str:
        return self.text


def statement_id(kind: Literal["rule", "decision", "note"], text: str) -> str:
    """Make the id of a rule or decision. It comes from the text, so that two branches agree on it."""
    from hashlib import sha256

    return kind[0] + sha256(text.encode(errors="replace")).hexdigest()[:11]


def shell_word(text: str) -> str:
    """Quote text for a shell, where it needs that."""
    if text and all(c.isalnum() or c in "_-.,/:@+=" for c in text):
        return text
    import shlex

    return shlex.quote(text)
