"""Turns a plan, a records file or an iterable into units."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from typing import Any, BinaryIO, cast

from waypost import validate
from waypost.errors import InputError
from waypost.externalize.state import TaskState
from waypost.externalize.units import title_of
from waypost.externalize.workspace import require_name
from waypost.importing.planfile import fingerprint, spec_as_said
from waypost.importing.plans.boxes import PlanText, blanked, unboxed
from waypost.importing.plans.plan import Plan, Step
from waypost.importing.records.record import NoRecords, Record
from waypost.model import Phase, SourceInfo, TaskSpec, Unit
from waypost.system import jsonl
from waypost.text import one_line

STDIN = "-"
FALLBACK_GOAL = "Finish the steps of"  # and then the name of a plan that states no goal


class PlanSource:
    """The steps of a plan."""

    def __init__(self, plan: Plan, text: PlanText | None = None, info: SourceInfo | None = None) -> None:
        """Without `text`, the plan has no file for the task to follow."""
        self.plan, self.reading = plan, plan.reading
        self.spec, self.phases = TaskSpec(plan.goal, plan.criteria, plan.rules), [Phase("main", "step")]
        self.units = [_step_unit(step, text) for step in plan.steps]
        self.info: SourceInfo = {"type": "plan", "path": "", **(info or {}), "said": spec_as_said(plan)}

    @classmethod
    def of_steps(cls, steps: Iterable[str], background: str = "") -> "PlanSource":
        """Make a plan of steps that were given as text."""
        units = [own_step(str(number), validate.required(text, "step")) for number, text in enumerate(steps, 1)]
        if not units:
            raise InputError("The list of steps is empty. Give at least one.")
        plan = Plan(
            tuple(Step(unit.id, unit.title) for unit in units), reading="the steps given", background=background
        )
        source = cls(plan, info=SourceInfo(own_steps=True))
        source.units = units
        return source

    @classmethod
    def read(
        cls,
        project: str,
        path: str,
        section: str | None,
        encoding: str | None,
        data: bytes = b"",
        *,
        dialects: bool = True,
    ) -> "PlanSource":
        from waypost.importing.plans.read import read_plan

        data = data or _head(path)
        plan = read_plan(data, name=shown(path), section=section, encoding=encoding, dialects=dialects)
        text, stored = PlanText(data, encoding), stored_path(project, path)
        info = SourceInfo(path=stored, section=section, encoding=encoding, fingerprint=text.fingerprint)
        return cls(plan, text, info | {"dialects": dialects})

    @classmethod
    def read_again(cls, state: TaskState, path: str, section: str | None = None, data: bytes = b"") -> "PlanSource":
        """Read a task's plan. The first release read some plans otherwise, and its tasks keep the steps that it saw."""
        known, log = state.source, state.logs[0]
        dialects = known.get("dialects", "fingerprint" not in known)
        section = section or known.get("section")
        source = cls.read(state.project, path, section, known.get("encoding"), data, dialects=dialects)
        unchanged = (source.info["fingerprint"], section) == (known.get("fingerprint"), known.get("section"))
        if unchanged and not dialects and log.readable:
            accepted = [unit._replace(id=unit.label or unit.id) for unit in log.units() if not unit.added]
            if [(unit.id, unit.title) for unit in accepted] != [(unit.id, unit.title) for unit in source.units]:
                source.units, source.plan = accepted, source.plan._replace(steps=())
        return source


class RecordsSource:
    """The records of a file or an iterable. `units` can be read once, and `reading` is known after that."""

    def __init__(
        self,
        project: str,
        records: str | Iterable[Any],
        id_field: str | None,
        encoding: str | None,
        format: str | None,
        *,
        may_be_empty: bool = False,
    ) -> None:
        """A file with no records is always refused, since it is more likely the wrong file than a new queue."""
        self.reading, self._may_be_empty = "the values given", may_be_empty
        self.spec, self.phases = TaskSpec(""), [Phase("main", "record")]
        self.units = map(record_unit, self._records(records, id_field, encoding, format))
        path = stored_path(project, records) if isinstance(records, str) else ""
        self.info = SourceInfo(type="records", path=path, id_field=id_field, encoding=encoding, format=format)

    def _records(
        self, records: str | Iterable[Any], id_field: str | None, encoding: str | None, format: str | None
    ) -> Iterator[Record]:
        from waypost.importing.records.read import from_values, read_records

        if not isinstance(records, str):
            with suppress(NoRecords) if self._may_be_empty else nullcontext():
                yield from from_values(records, id_field=id_field)
            return
        with opened(records) as file:
            read = read_records(file, name=shown(records), id_field=id_field, encoding=encoding, format=format)
            yield from read
            self.reading = read.reading


class PipelineSource:
    """The phases of a pipeline."""

    def __init__(self, project: str, path: str, encoding: str | None, data: bytes) -> None:
        from waypost.importing.plans.pipeline import read_pipeline

        folder = os.path.dirname(path) if path != STDIN else ""
        self.spec, self.phases, files = read_pipeline(data, name=shown(path), folder=folder, encoding=encoding)
        for phase in self.phases:
            require_name(phase.name, "phase")
        self._project, self.folder, self.opened = project, folder, files
        self.reading = f"phase {self.phases[0].name}, the first of: {', '.join(phase.name for phase in self.phases)}"
        read = filter(None, (stored_path(project, one) for one in (path, *files)))
        self.info = SourceInfo(type="pipeline", path=stored_path(project, path), encoding=encoding)
        self.info |= {"files": {one: fingerprint(project, one) for one in read}, "said": spec_as_said(self.spec)}

    @classmethod
    def read(cls, project: str, path: str, encoding: str | None) -> "PipelineSource":
        return cls(project, path, encoding, _head(path))

    def warnings(self) -> list[str]:
        from waypost.importing import pitfalls

        return list(pitfalls.warnings(self._project, self.folder, self.phases))

    @property
    def units(self) -> Iterator[Unit]:
        """The units of its first phase."""
        from waypost.importing import phase_input

        return phase_input.units(self._project, self.phases[0], ())


Source = PlanSource | RecordsSource | PipelineSource


def read(project: str, path: str, section: str | None, encoding: str | None) -> PlanSource | PipelineSource:
    from waypost.importing.plans.pipeline import is_pipeline

    data = _head(path)
    if is_pipeline(path, data):
        return PipelineSource(project, path, encoding, data)
    try:
        return PlanSource.read(project, path, section, encoding, data)
    except InputError as error:
        if not path.lower().endswith((".csv", ".tsv", ".jsonl")):
            raise
        raise InputError(f"{error} For a file of records, use --records (in Python, records=).") from None


def given_steps(steps: Iterable[str], path: str | None, encoding: str | None) -> PlanSource:
    """Make a plan of these steps. The plan at `path`, if any, gives the goal, the rules and the background."""
    if path is None:
        return PlanSource.of_steps(steps)
    from waypost.importing.plans.read import read_background

    plan = read_background(_head(path), name=shown(path), encoding=encoding)
    source = PlanSource.of_steps(steps, plan.background)
    source.spec = TaskSpec(plan.goal, plan.criteria, plan.rules)
    source.plan = source.plan._replace(decisions=plan.decisions)
    return source


def with_schema(phases: list[Phase], source: SourceInfo, schema: Any) -> list[Phase]:
    """Give a task's only phase a JSON Schema, or that of what a Pydantic model reads."""
    from waypost.importing.plans.schema import require_valid

    if source.get("type") == "pipeline":
        raise InputError("Each phase of a pipeline has its own schema. Give it in the pipeline's file.")
    if hasattr(schema, "model_json_schema"):
        schema = schema.model_json_schema()
    elif not isinstance(schema, dict):
        raise InputError(f"The schema is {one_line(repr(schema))}. Pass a JSON Schema as a dict, or a Pydantic model.")
    require_valid(schema := jsonl.plain(schema), "schema=")
    return [phases[0]._replace(schema=schema)]


def own_step(id: str, text: str) -> Unit:
    """Make a step of a text. Its first line is the title."""
    first, _, rest = text.partition("\n")
    title = one_line(first)
    rest = rest.strip() if title == first.strip() else text
    return Unit(id, title, text=rest, digest=jsonl.digest(jsonl.encode([title, blanked(rest), ""])), added=True)


def _head(path: str) -> bytes:
    """Read one byte more than a plan may have, so that its reader can refuse it."""
    from waypost.importing.plans.plan import MAX_PLAN_BYTES

    with opened(path) as file:
        return file.read(MAX_PLAN_BYTES + 1)


@contextmanager
def opened(path: str) -> Iterator[BinaryIO]:
    """Open a file so that it can be read twice, even if it is a pipe."""
    if path == STDIN and sys.stdin.isatty():
        raise InputError("'-' means standard input, but nothing is piped in. Pipe the text in, or name a file.")
    try:
        file = open(sys.stdin.fileno() if path == STDIN else path, "rb", closefd=path != STDIN)  # noqa: SIM115
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    with file:
        if path != STDIN and file.seekable():
            yield file
            return
        with tempfile.TemporaryFile() as spool:
            shutil.copyfileobj(file, spool)
            spool.seek(0)
            yield cast(BinaryIO, spool)


def shown(path: str) -> str:
    return "standard input" if path == STDIN else path


def stored_path(project: str, path: str) -> str:
    """Give a path as the journal stores it: relative where it can be, and empty if it cannot be read again."""
    if path == STDIN or not os.path.isfile(path):
        return ""
    real = os.path.join(os.path.realpath(os.path.dirname(os.path.abspath(path))), os.path.basename(path))
    stored = os.path.relpath(real, project) if real.startswith(project + os.sep) else real
    return validate.file_name(stored.replace(os.sep, "/"))


def _step_unit(step: Step, text: PlanText | None) -> Unit:
    return Unit(
        step.id,
        step.title,
        text=step.text,
        digest=jsonl.digest(jsonl.encode([step.title, unboxed(step.text), step.group])),
        group=step.group,
        line=step.line,
        box=text.key(step.line) if text and step.box else "",
        parallel=step.parallel,
        writes=step.writes,
        verify=step.verify,
    )


def record_unit(record: Record) -> Unit:
    return Unit(record.id, data=record.data, digest=jsonl.digest(jsonl.encode(record.data)))


def record_units(values: Iterable[Any], id_field: str | None) -> list[Unit]:
    """Make units of these values, of which there may be none."""
    from waypost.importing.records.read import from_values

    with suppress(NoRecords):
        return list(map(record_unit, from_values(values, id_field=id_field)))
    return []


def titled(unit: Unit) -> Unit:
    return unit if unit.title else unit._replace(title=title_of(unit.data))
