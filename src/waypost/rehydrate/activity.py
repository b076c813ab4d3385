"""The sections of a brief that say what was done: from tool calls, from git, and in the assistant's own words."""

import os
import re
from collections.abc import Iterable, Iterator

from waypost.conversation import commands, effects, outcomes
from waypost.conversation.activity import Activity, Exchange, is_denial
from waypost.conversation.events import Event
from waypost.masking import masked
from waypost.rehydrate import account
from waypost.rehydrate.budget import Section
from waypost.rehydrate.quoting import block, inline
from waypost.system import checkout, tree
from waypost.text import count, one_line, size

_GIT_SECONDS = 0.5
_CALL_BYTES = 160
_MOST_STEPS = 3


def sections(activity: Activity, *, room: int, command: str, folder: str = "") -> list[Section]:
    """Build the sections, most important first.

    `room` is the bytes that they may hope for, and `command` shows what they leave out. Git is asked about `folder`.
    """

    def section(heading: str, facts: Iterable[str], noun: str, most: int) -> Section:
        items = [f"- {fact}" for fact in facts]
        kept = _fitting(items, most)
        return Section(heading, kept, noun, command, beyond=len(items) - len(kept))

    failures = outcomes.open_failures(activity)[:2]
    done = _done(activity, _status(activity, folder), failures)
    first = [
        section("Already done, as the tool calls and git show", done, "of the things done", max(room // 3, 700)),
        section(
            "Calls that are open, failed or refused",
            _open(activity, failures, room),
            "calls",
            max(room // 3, 700),
        ),
    ]
    last = section("Also from the tool calls", _useful_facts(activity, room), "facts about the work", room // 4)
    last = last._replace(beyond=0)  # what did not fit here is not worth a second command
    used = sum(size(item) for one in (*first, last) for item in one.items)
    return [*first, account.section(activity, max(room - used, room // 2), command), last]


def _fitting(items: list[str], room: int) -> list[str]:
    kept: list[str] = []
    for item in items:
        if size(item) <= room or not kept:
            kept.append(item)
            room -= size(item)
    return kept


# What was done


def _status(activity: Activity, folder: str) -> tree.Status | None:
    """Ask git, but only about the checkout that the conversation worked in."""
    if not folder or not os.path.isabs(activity.folder) or "\0" in activity.folder:
        return None
    top = checkout.top(os.path.realpath(folder))
    if not top or not os.path.join(os.path.realpath(activity.folder), "").startswith(os.path.join(top, "")):
        return None
    return tree.status(top, _GIT_SECONDS) if checkout.top(os.path.realpath(activity.folder)) == top else None


def _done(activity: Activity, status: tree.Status | None, failures: list[Exchange]) -> Iterator[str]:
    history = effects.History(activity.git)
    if history.commits:
        last = history.commits[-1]
        branch = f" on {inline(last.branch, 80)}" if last.branch else ""
        rewrite = inline(last.rewritten_by, 80)
        later = f" Then `{rewrite}` ran, which may have undone or replaced it." if rewrite else ""
        yield f"Its last {'confirmed ' if history.doubted else ''}commit{branch}: {_commit(last, 100)}.{later}"
    if history.doubted:
        subject = f' for "{_clipped(history.doubted.subject, 100)}"' if history.doubted.subject else ""
        yield f"Its last `git commit`{subject} does not show its result. Look at `git log` before you repeat it."
    if status:
        yield _git_now(status)
    for branch, hash in list(history.pushes.items())[:-3:-1]:
        yield f"Pushed: {inline(branch, 100)}" + (f", up to {hash}" if hash else "")
    published = effects.publications(activity.published)[::-1]
    for one in sorted(published, key=lambda one: not re.search("create|merge|close", one.what))[:5]:
        title = f' "{_clipped(one.title, 80)}"' if one.title else ""
        yield f"Ran {inline(one.what, 100)}{title}" + (f": {inline(one.link, 200)}" if one.link else "")
    if history.rebased:
        yield f"Rebased: {inline(history.rebased, 100)}"
    if history.stashes and (not status or status.stashes):
        yield f'Stashed, with no pop recorded: "{inline(history.stashes[-1], 120)}"'
    # Those words often announce the edit, as if it were still to do.
    if activity.replied and (paths := [_within(activity.folder, path) for path in activity.edited_since_reply]):
        yield f"Edited after its last words: {_some(paths, 3)}"
    yield from _tested(activity, failures)
    yield from _steps(outcomes.steps(activity))
    if earlier := [_commit(one, 60) for one in history.commits[-2::-1] if not one.rewritten_by]:
        yield f"Earlier commits, latest first: {_some(earlier, 3, '; ')}"
    if activity.branch != activity.first_branch and not status:
        yield f"The branch changed from {inline(activity.first_branch, 80)} to {inline(activity.branch, 80)}."
    if activity.folder != activity.first_folder:
        yield f"The working folder changed from {inline(activity.first_folder, 150)} to {inline(activity.folder, 150)}."


def _steps(groups: list[list[Exchange]]) -> Iterator[str]:
    for at, (run, *alike) in enumerate(groups[:_MOST_STEPS]):
        more = f", after {len(alike):,} more like it" if alike else ""
        output = inline(run.result.text, 200) if at == 0 and size(run.result.text) <= 140 else ""
        yield f"Ran in this turn: {_call(run.call)}{more}" + (f'. It printed "{output}"' if output else "")
    if rest := sum(map(len, groups[_MOST_STEPS:])):
        yield f"Ran in this turn: {count(rest, 'other command')}"


def _commit(commit: effects.Commit, limit: int) -> str:
    subject = f'"{_clipped(commit.subject, limit)}"' if commit.subject else ""
    return f"{commit.hash} {subject}".strip() or "git printed no hash"


def _git_now(status: tree.Status) -> str:
    facts = [f"on {inline(status.branch, 80)}" + (f" at {inline(status.head, 80)}" if status.head else "")]
    if status.upstream:
        ahead = f"{count(status.ahead, 'commit')} ahead" if status.ahead else "not ahead"
        facts.append(f"{ahead} of {inline(status.upstream, 80)}")
    for label, paths in (("in conflict", status.conflicts), ("uncommitted", status.uncommitted)):
        if paths:
            facts.append(f"{label}: {_some(paths, 4)}")
    if not status.conflicts and not status.uncommitted:
        facts.append("nothing uncommitted")
    if status.stashes:
        facts.append(f"{status.stashes} in the stash")
    return f"Git now, whoever did it: {'; '.join(facts)}."


def _tested(activity: Activity, failures: list[Exchange]) -> Iterator[str]:
    test = outcomes.last_test(activity)
    if not test or not activity.last_edit or test in failures:
        return
    runs = [part for part in commands.parts(test.call.text) if part.purpose == "test"]
    shown = _call(test.call)
    if len(test.call.text) > _CALL_BYTES:  # cutting it could leave the test out
        shown = f"a command with `{_clipped(' '.join(runs[-1].words), _CALL_BYTES)}`"
    ending = inline(test.result.text, 280 if outcomes.ended_in_trouble(test) else 140, head=0)
    if test.number < activity.last_edit:
        if not outcomes.may_have_tested(activity):
            is_hidden = test.result.ok and not all(part.decides for part in runs) and outcomes.ended_in_trouble(test)
            before = f' Before that edit, {shown} ended "{ending}"' if is_hidden and test.turn == activity.turn else ""
            yield f"It has run no test since its last edit.{before}"
        return
    is_outdated = outcomes.may_have_changed_since(test, activity)
    ran = f"Before calls that may have changed files, {shown}" if is_outdated else f"Since the last edit, {shown}"
    if test.result.ok and all(part.decides for part in runs):
        yield f"{ran} was run, and it exited 0."
    elif test.result.ok and test.result.text.strip():  # a pipe hid its exit code
        failure = "" if outcomes.ended_in_trouble(test) else inline(outcomes.failed_test_line(test), 140)
        yield f'{ran} was run. Its output has "{failure}"' if failure else f'{ran} was run. Its output ended "{ending}"'


# What is still open


def _open(activity: Activity, failures: list[Exchange], room: int) -> Iterator[str]:
    for call in outcomes.unanswered(activity)[:8]:
        yield f"No result is recorded: {_call(call, activity.folder)}. Check what it did before you repeat it."
    for job in outcomes.running(activity)[:8]:
        kill = outcomes.later_kill(job, activity)
        doubt = f", unless {_call(kill)} ended it" if kill else ""
        yield f"In the background, possibly still running: {_job(job)}{doubt}"
    for run in failures:
        edited = " Files were edited after that." if activity.last_edit > run.number else ""
        output = block(_errors(run.result.text), min(max(room // 12, 200), 500), head=0.6).replace("\n", "\n  ")
        yield f"{_call(run.call)} FAILED when last run.{edited}" + (f"\n  {output}" if output != "| " else "")
    for one in outcomes.refused(activity)[:3]:
        if is_denial(one.result):
            yield f"A rule denied this call, so no part of it ran: {_call(one.call, activity.folder)}"
            continue
        # A host may record a call that was stopped halfway as it does one that was refused without a word.
        how = "refused this call, so it did not run" if one.result.text else "refused or interrupted this call"
        yield f"The user {how}: {_call(one.call, activity.folder)}"
    for job in activity.ended_jobs:
        if job.turn == activity.turn and job.call.action == "shell" and _log(job):
            yield f"In the background, ended: {_job(job)}"


def _errors(output: str) -> str:
    """The lines of a long output that name an error, or else all of it."""
    output = masked(output)  # while a secret of several lines is still whole
    lines = [line for line in output.split("\n") if re.search(r"(?i)fail|error|panic|conflict|\.\w+:\d+:", line)]
    return "\n".join(lines) if lines and len(output) > 400 else output


def _call(call: Event, folder: str = "") -> str:
    if call.action == "shell":
        return f"`{inline(commands.outline(masked(call.text)), _CALL_BYTES)}`"
    return f"{inline(call.name, 60)} {inline(_within(folder, call.text), _CALL_BYTES)}".strip()


def _job(job: Exchange) -> str:
    handle = re.search(r"(?:ID:|agentId:|Running as) ([\w/-]+)", job.result.text)
    known = [f"id {handle[1]}" if handle else "", f"output in {_log(job)}" if _log(job) else ""]
    return _call(job.call) + (f" ({inline(', '.join(filter(None, known)), 260)})" if any(known) else "")


def _log(job: Exchange) -> str:
    named = re.search(r"(?:written to|output_file): (\S+)", job.result.text)
    return named[1].rstrip(".") if named else ""


# What helps in going on


def _useful_facts(activity: Activity, room: int) -> Iterator[str]:
    if working := _fitting([f"`{inline(text, 200)}`" for text in outcomes.working(activity)[:6]], room // 12):
        yield f"Commands that worked when last run: {', '.join(working)}"
    if activity.skills:
        yield f"Skills loaded: {_some(list(activity.skills), 6)}"
    if paths := [_within(activity.folder, path) for path in reversed(activity.files)]:
        yield f"Files edited, latest first: {_some(paths, max(3, min(room // 900, 12)))}"
    for run in list(activity.agents)[:-4:-1]:
        report = re.sub(r'\AAgent ".*" completed', "", run.result.text.partition("\nagentId: ")[0])
        answer = account.findings(report, min(max(room // 20, 160), 400))
        yield f'The subagent "{inline(run.call.text, 80)}" returned' + (f', in its words: "{answer}"' if answer else "")


def _clipped(text: str, limit: int) -> str:
    return one_line(masked(text), limit)


def _some(items: list[str], most: int, separator: str = ", ") -> str:
    shown = separator.join(inline(item, 110, head=0.2) for item in items[:most])
    return shown + (f"{separator}and {len(items) - most:,} more" if len(items) > most else "")


def _within(folder: str, path: str) -> str:
    return path[len(folder) + 1 :] if folder and path.startswith((folder + "/", folder + "\\")) else path
