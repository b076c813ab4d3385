"""Reads the Markdown plans whose tools give them a fixed structure: GSD's, Cursor's and Backlog.md's."""

import re
import textwrap
from typing import Any, NamedTuple

from waypost.errors import InputError
from waypost.importing.plans.choose import NoStepsError, choose_candidate, describe
from waypost.importing.plans.dependencies import in_dependency_order
from waypost.importing.plans.labels import parse_title_line
from waypost.importing.plans.normalize import front_matter_length, to_commonmark
from waypost.importing.plans.outline import parse_outline
from waypost.importing.plans.plan import Step, check_step_count
from waypost.importing.plans.steps import build_steps, lines_of_steps
from waypost.importing.plans.vocabulary import fold, status_of

_TASK = re.compile(r"\s*<task(\s[^<>]*)?>")
_TAG = re.compile(r"<(/?)([a-z][\w-]*)>(?:(.*)</\2>)?")
_TITLE_TAGS = ("name", "title", "decision", "what-built", "action")  # a checkpoint often has no name
_LONGEST_ID = 32  # some of Cursor's ids are UUIDs, which nobody should have to type


class Dialect(NamedTuple):
    """The steps that a dialect states, and the rest of its document."""

    steps: list[Step]
    reading: str
    rest: list[str]  # CommonMark, line for line, with the steps blanked
    goal: str = ""


def read_dialect(lines: list[str]) -> Dialect | None:
    """Read a plan that is in one of the dialects."""
    return _cursor(lines) or _backlog(lines) or _gsd(lines)


def _front_value(lines: list[str], key: str) -> Any:
    """Load one key of the front matter, so that a fault in another key does no harm. Every scalar is text."""
    front = lines[: max(front_matter_length(lines) - 1, 0)]
    start = next((i for i, line in enumerate(front) if line.startswith(f"{key}:")), None)
    if start is None:
        return ""
    import yaml

    end = next((i for i in range(start + 1, len(front)) if re.match(r"\w[\w-]*:", front[i])), len(front))
    try:
        loaded = yaml.load("\n".join(front[start:end]), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        if end == start + 1 and key != "todos":
            return front[start].partition(":")[2].strip()  # people leave a title with a colon unquoted
        mark = getattr(error, "problem_mark", None)
        line = start + 1 + (mark.line if mark else 0)
        raise InputError(f'"{key}" is not valid YAML at line {line}. Put the text there in quotes.') from None
    return loaded.get(key, "") if isinstance(loaded, dict) else ""


def _text(value: Any) -> str:
    return value.strip() if isinstance(value, str) else ""


def _cursor(lines: list[str]) -> Dialect | None:
    todos = _front_value(lines, "todos")
    if not isinstance(todos, list) or not any(isinstance(todo, dict) and "content" in todo for todo in todos):
        return None
    check_step_count(len(todos))
    steps, needs = [], []
    for position, todo in enumerate(todos, 1):
        if not isinstance(todo, dict) or not isinstance(todo.get("content"), str):
            raise InputError(f'the "content" of todo {position} is missing or is not text. Give it one, in quotes.')
        if content := _text(todo["content"]):  # Cursor saves a row that was added and never filled in
            title, _, text = content.partition("\n")
            status = status_of(_text(todo.get("status"))) or "open"
            steps.append(Step("", title, text.strip(), _text(todo.get("id")), status))
            needs.append(todo.get("dependencies"))
    steps = [
        step._replace(label="") if len(step.label) > _LONGEST_ID else step for step in in_dependency_order(steps, needs)
    ]
    goal = _text(_front_value(lines, "overview")) or _text(_front_value(lines, "name"))
    return Dialect(steps, "the todos in the front matter", to_commonmark(lines), goal) if steps else None


def _backlog(lines: list[str]) -> Dialect | None:
    if not re.fullmatch(r"[A-Za-z]+-\d+(?:\.\d+)*", _text(_front_value(lines, "id"))):
        return None
    title, state = (_text(_front_value(lines, key)) for key in ("title", "status"))
    rest = to_commonmark(lines)
    root = parse_outline(rest)
    parts = {fold(node.text).removesuffix(" (optional"): node for node in root.walk("section") if node.level == 2}
    if not (title and state and parts.keys() & {"description", "acceptance criteria"}):
        return None
    steps, reading = [Step("", title)], "the whole task, since it has no list under Implementation Plan"
    if plan := parts.get("implementation plan"):
        try:
            chosen = choose_candidate(root, f"{plan.head.title}@{plan.start + 1}")
        except NoStepsError:
            pass
        else:
            bare = ["" if re.fullmatch(r"<!-- SECTION:[\w:]+ -->", line) else line for line in lines]
            steps, reading = _split_inline_list(build_steps(chosen.nodes, bare)), describe(chosen)
            taken = lines_of_steps(chosen.nodes)
            rest = ["" if i in taken else line for i, line in enumerate(rest)]
    if (status := status_of(state)) in ("done", "skipped"):
        steps = [step._replace(status=status or "open") if step.status == "open" else step for step in steps]
    return Dialect(steps, reading, rest, title)


def _split_inline_list(steps: list[Step]) -> list[Step]:
    """Split "1. Dig. 2. Pour.", as a plan that was given to Backlog.md's command line often is."""
    if len(steps) > 1 or steps[0].label != "1" or steps[0].text:
        return steps
    titles = [steps[0].title]
    while len(parts := re.split(rf"(?:(?<=[.;!]) |\\n){len(titles) + 1}[.)] ", titles[-1], maxsplit=1)) > 1:
        titles[-1:] = parts
    return [steps[0]._replace(title=title, label=str(number)) for number, title in enumerate(titles, 1)]


def _gsd(lines: list[str]) -> Dialect | None:
    # These files are seldom well-formed XML: the text inside the tags is Markdown and shell, unescaped.
    spans = _task_spans(lines)
    if not spans:
        return None
    steps = [_gsd_step(lines, span) for span in spans]
    inside = {i for span in spans for i in span}
    rest = to_commonmark(["" if i in inside else _tag_as_heading(line) for i, line in enumerate(lines)])
    return Dialect(steps, "the <task> elements", rest)


def _task_spans(lines: list[str]) -> list[range]:
    """The lines of each <task> that is not an example in a code block."""
    spans, start, fenced = [], None, False
    for index, line in enumerate(lines):
        if start is None and line.lstrip().startswith(("```", "~~~")) and "`" not in line.lstrip(" `"):
            fenced = not fenced
        elif not fenced and _TASK.match(line):
            if start is not None:
                spans.append(range(start, index))
            start = index
        if start is not None and line.endswith(("</task>", "</tasks>")):
            spans.append(range(start, index + 1))
            start = None
    if start is not None:
        spans.append(range(start, len(lines)))
    # A prompt may wrap its whole request in a bare <task>.
    structured = re.compile(rf"<task\s[^<>]*\b(?:type|name)=|<(?:{'|'.join(_TITLE_TAGS)})>")
    return spans if any(structured.search(lines[i]) for span in spans for i in span) else []


def _gsd_step(lines: list[str], span: range) -> Step:
    whole = "\n".join(lines[span.start : span.stop])
    opening = _TASK.match(whole)
    assert opening
    attributes = dict(re.findall(r"""\b(\w{1,20})=["']([^"']*)["']""", opening[1] or ""))
    body = whole[opening.end() :].removesuffix("</tasks>").rstrip().removesuffix("</task>")
    name = attributes.get("name") or attributes.get("title") or ""
    for tag in _TITLE_TAGS:
        before, _, after = body.partition(f"<{tag}>")
        value, closed, after = after.partition(f"</{tag}>")
        if closed and not name:
            name = value.strip().partition("\n")[0]
            if tag in ("name", "title") and name == value.strip():
                body = before.rstrip() + after
    kind = attributes.get("type", "")
    if not (name := name or kind):
        raise InputError(f"the <task> on line {span.start + 1} has no name. Give it a <name>.")
    head, text = parse_title_line(name), textwrap.dedent(body).strip("\n").rstrip()
    if kind.startswith("checkpoint"):
        text = f"{opening[0].strip()}\n{text}\n</task>"  # only the tag says that this step waits for the user
    status = status_of(attributes.get("status", "")) or head.status or "open"
    return Step("", head.title, text, head.label, status, line=span.start + 1)


def _tag_as_heading(line: str) -> str:
    """Turn <success_criteria> into a heading, so that it is understood as any plan's headings are."""
    if not (tag := _TAG.fullmatch(line)):
        return line
    name = tag[2].replace("_", " ").capitalize()
    if tag[3]:
        return f"{name}: {tag[3]}"
    return "#" if tag[1] else f"# {name}"
