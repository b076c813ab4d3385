"""Which of a conversation's commands work, which still fail, and which may still be running."""

import re
from collections import Counter
from itertools import pairwise

from waypost.conversation.activity import Activity, Exchange
from waypost.conversation.commands import Part, edits, may_change, parts
from waypost.conversation.events import Event

_FAILURE_LIFE = 50  # commands
_CHECKS = ("test", "build")
_NOT_RUN = r"<tool_use_error>|\[Request interrupted|aborted|exec command rejected|Permission (?:to|for) "
_FILTERED = r"(?<!\|)\| ?(?:[ef]?grep|rg) [^;&>\n]{1,300}$"
_NO_SUCH_TEST = r"(?i)not found:|no such file|no tests? (?:files )?(?:found|ran)"
_NO_OUTPUT = r"(?i)\s*(?:exit code:? 1)?\s*"
_TROUBLE = r"(?i)\b(?<!\b0 )(?<!\bno )(?:fail(?:ed|ures?)?|errors?|fatal|panic|traceback|not found|denied)\b"
_DIAGNOSTIC = r"\.\w{1,5}[:(]\d+[:,]\d"  # a compiler's "file.go:12:3", which need not say "error"
_SUCCESS = r"(?i)\b(?:ok|pass(?:ed|ing)?|succe\w+|built|compiled|done|finished|(?:0|no) (?:errors|issues))\b|[✓✔]"
_FAILED_TEST = r"(?m)^[ \t]*(?:--- FAIL: |FAIL(?:ED)?\b|not ok |panic: ).*"
_ENDED_BY_HAND = r"(?:\^C|KeyboardInterrupt)\s*$"
_SERVES = r"\b(?:dev|serve|server|start|watch|up|runserver|uvicorn|vite|train|ngrok|tunnel)\b"
_KILLS = r"(?<![\w.-])(?:p?kill|killall|taskkill) (?!-0 )"
_CHANGING_VERBS = frozenset("create new add update set edit delete remove close send deploy publish apply".split())
_NOT_ROUTINE = ("gh", "glab", "kill", "pkill", "curl", "python")
_PREPARES = frozenset(("add", "restore", "reset", "rm", "mv", "checkout", "switch"))
_BUILDS_AND_TESTS = ("gradle", "gradlew", "mvn", "mvnw")
_MOVES_FILES = frozenset("merge pull rebase cherry-pick revert reset restore checkout switch stash rm mv am".split())
_SCRIPTS = ("python", "node", "perl", "ruby", "patch", "mv", "cp")
_SHARES = ("commit", "push", "pull", "merge", "rebase", "cherry-pick")


def open_failures(activity: Activity) -> list[Exchange]:
    """The failures that nothing later may have cleared, newest first. One that is in doubt is left out."""
    runs = list(activity.shell)[-_FAILURE_LIFE:]
    return [run for at, run in enumerate(runs) if _failed(run) and _is_open(run, runs[at + 1 :], activity)][::-1]


def _failed(run: Exchange) -> bool:
    if run.result.ok is not False or not parts(run.call.text) or re.match(_NOT_RUN, run.result.text):
        return False
    if re.search(_ENDED_BY_HAND, run.result.text[-40:]):
        return False
    # With no output, the exit code of a line such as `tsc | grep error` says only that nothing was found.
    return not (re.search(_FILTERED, run.call.text) and re.fullmatch(_NO_OUTPUT, run.result.text))


def _is_open(run: Exchange, later: list[Exchange], activity: Activity) -> bool:
    mine = parts(run.call.text)
    later_jobs = [job for job in activity.jobs.values() if job.number > run.number]
    since = {part for one in [*later, *later_jobs] for part in parts(one.call.text)}
    edited, same_turn = activity.last_edit > run.number, run.turn == activity.turn
    if any(agent.number > run.number for agent in activity.agents):  # what a subagent ran is not recorded
        return False
    if checks := [part for part in mine if part.purpose in _CHECKS]:
        retries = [(check, part) for check in checks for part in since if _is_retry(check, part)]
        is_mistyped = retries and re.search(_NO_SUCH_TEST, run.result.text)  # so a run of another file corrects it
        if is_mistyped or not all(_test_other_files(*pair) for pair in retries):
            return False
        if edited:
            return same_turn and not any(part.purpose in _CHECKS for part in since)
        return run.turn >= activity.turn - 1
    # Any other command is as often a probe as a step, and is soon worked around.
    steps = [part for part in mine if part.purpose != "git" or part.words[1] in _SHARES]
    if not steps or not run.result.text.strip() or run.turn < activity.turn - 1:
        return False
    retried = {part.words[0] for part in steps} & {part.words[0] for part in since}
    return not retried and len(later) < 3 and (same_turn or not (edited or later))


def _is_retry(check: Part, later: Part) -> bool:
    """Whether a later run says more than this one: a check of its kind, a test of what it built, or a commit."""
    if later.words[:2] == ("git", "commit"):
        return True
    return later.purpose == check.purpose or (later.purpose == "test" and "build" in check.words)


def _test_files(run: Part) -> set[str]:
    """The names of the files that a run is limited to. Empty if it may cover more, as with a folder or an option."""
    names = set()
    for before, word in pairwise(run.words):
        if re.search(r"[/.]", word) and not word.startswith("-"):
            name = re.split(r"[/\\]", word.partition("::")[0])[-1]
            if before.startswith(("--", "-c")) or not re.fullmatch(r"[\w.-]+\.(?:py|[jt]sx?|rb|php|go)", name):
                return set()
            names.add(name)
    return names


def _test_other_files(check: Part, later: Part) -> bool:
    """Whether both runs are tests that name files, and have none in common."""
    one, other = _test_files(check), _test_files(later)
    return check.purpose == later.purpose == "test" and bool(one and other) and one.isdisjoint(other)


def last_test(activity: Activity) -> Exchange | None:
    runs = (run for run in activity.shell if not re.match(_NOT_RUN, run.result.text))
    tests = (run for run in runs if any(part.purpose == "test" for part in parts(run.call.text)))
    return max(tests, key=lambda run: run.number, default=None)


def may_have_tested(activity: Activity) -> bool:
    """Whether anything since the last edit may have run tests, as an unknown script or a subagent can."""
    runs = (*activity.shell, *activity.jobs.values(), *activity.agents)
    calls = [*(run.call for run in runs if run.number >= activity.last_edit), *activity.unanswered.values()]
    shell = [part for call in calls if call.action == "shell" for part in parts(call.text)]
    may_test = (part.purpose in ("other", "test") or part.words[0] in _BUILDS_AND_TESTS for part in shell)
    return any(call.action == "agent" for call in calls) or any(may_test)


def may_have_changed_since(test: Exchange, activity: Activity) -> bool:
    """Whether a later script, subagent or git command may have changed files, which no edit tool would show."""
    later = [run for run in (*activity.shell, *activity.jobs.values(), *activity.agents) if run.number > test.number]
    shell = (part for run in later if run.call.action == "shell" for part in parts(run.call.text))
    return any(run.call.action == "agent" for run in later) or any(
        part.words[1] in _MOVES_FILES if part.purpose == "git" else part.words[0] in _SCRIPTS for part in shell
    )


def failed_test_line(run: Exchange) -> str:
    """The first line of the output that reports a failed test."""
    return found[0].strip() if (found := re.search(_FAILED_TEST, run.result.text)) else ""


def working(activity: Activity) -> list[str]:
    """The short commands that showed no error when last run: tests and builds, then others that were used again."""
    uses = Counter(part.words for run in activity.shell for part in parts(run.call.text))
    found: list[tuple[bool, int, str]] = []
    # The user has refused it, or a later run has been listed or has failed.
    settled = {part.name for one in refused(activity) if one.call.action == "shell" for part in parts(one.call.text)}
    for run in reversed(activity.shell):
        mine, text = parts(run.call.text), run.call.text.strip()
        names = {part.name for part in mine}
        if not mine or names & settled:
            continue
        is_check = all(part.purpose != "other" for part in mine)
        if not _worked(run):
            settled |= names
        elif len(text) <= 160 and "\n" not in text and all(_is_routine(part, uses[part.words]) for part in mine):
            settled |= names
            found.append((is_check, max(uses[part.words] for part in mine), text.removesuffix(" 2>&1")))
    return [text for _, _, text in sorted(found, reverse=True)]


def _is_routine(part: Part, uses: int) -> bool:
    if part.purpose in _CHECKS:
        return True
    return part.purpose == "other" and part.decides and uses > 1 and part.words[0] not in _NOT_ROUTINE


def _worked(run: Exchange) -> bool:
    mine, output = parts(run.call.text), run.result.text
    if run.result.ok is not True:
        return False
    if all(part.decides for part in mine):
        return True
    # A pipe has hidden the exit code, and a check that prints something has to say that it went well.
    is_check = any(part.purpose in _CHECKS for part in mine)
    is_unclear = is_check and output.strip() and (re.search(_DIAGNOSTIC, output) or not re.search(_SUCCESS, output))
    return not (is_unclear or re.search(_TROUBLE, output))


def ended_in_trouble(run: Exchange) -> bool:
    """Whether the end of the output reports an error, which a pipe keeps out of the exit code."""
    return bool(re.search(_TROUBLE, run.result.text[-140:]))


def steps(activity: Activity) -> list[list[Exchange]]:
    """The unfinished turn's commands that returned and may have changed something, and have no line of their own.

    Runs of the same subcommand are grouped, newest first. Plain changes come first, and git last.
    """
    groups: dict[str, list[Exchange]] = {}
    for run in reversed(activity.shell):
        if run.turn == activity.turn and run.result.ok and _is_step(run.call.text):
            name = " && ".join(part.name for part in parts(run.call.text))
            groups.setdefault(name if " " in name else run.call.text, []).append(run)
    return [*sorted(groups.values(), key=lambda group: not _changes(group[0].call.text)), *_preparations(activity)]


def _preparations(activity: Activity) -> list[list[Exchange]]:
    """What git staged, restored or switched in this turn, since the last edit or other change in git."""
    groups: dict[str, list[Exchange]] = {}
    for run in reversed(activity.shell):
        if run.turn != activity.turn or run.number < activity.last_edit:
            break
        mine = parts(run.call.text)
        verbs = {part.words[1] for part in mine if part.purpose == "git"}
        if not verbs.isdisjoint((*_SHARES, "stash")):
            break
        if verbs and verbs <= _PREPARES and _worked(run) and not _is_step(run.call.text):
            groups.setdefault(" ".join(sorted(verbs)), []).append(run)
    return list(groups.values())


def _changes(command: str) -> bool:
    mine = parts(command)
    return edits(command) or any(part.purpose == "setup" or _CHANGING_VERBS & set(part.words[1:3]) for part in mine)


def _is_step(command: str) -> bool:
    mine = parts(command)
    if any(part.purpose == "test" or part.words[0] in ("gh", "glab") for part in mine):  # these have lines of their own
        return False
    return edits(command) or any(part.purpose in ("setup", "other") for part in mine)


def running(activity: Activity) -> list[Exchange]:
    """The jobs that may still be running, newest first."""
    return [job for job in reversed(activity.jobs.values()) if _may_run(job, activity)]


def _may_run(job: Exchange, activity: Activity) -> bool:
    if job.call.action != "shell":
        return job.turn >= activity.turn - 1
    later = [run for run in (*activity.shell, *activity.jobs.values()) if run.number > job.number]
    mine = parts(job.call.text)
    if not mine or any(parts(run.call.text) == mine or _kills_by_name(run, mine) for run in later):
        return False
    # A host does not always record the end of a command that was merely slow.
    is_recent = job.turn >= activity.turn - 1 and len(later) < 10
    return is_recent or any(re.search(_SERVES, " ".join(part.words[:4])) for part in mine)


def _kills_by_name(run: Exchange, job: tuple[Part, ...]) -> bool:
    kills = [part for part in parts(run.call.text) if part.words[0] in ("pkill", "killall")]
    names = [word for part in kills for word in part.words[1:] if word and not word.startswith("-")]
    return any(name in " ".join(part.words) for name in names for part in job)


def later_kill(job: Exchange, activity: Activity) -> Event | None:
    """The last command since the job began that ended some process. A transcript does not say which job that was."""
    runs = (run for run in reversed(activity.shell) if run.number > job.number and job.call.action == "shell")
    return next((run.call for run in runs if re.search(_KILLS, f"{run.call.text} ")), None)


def unanswered(activity: Activity) -> list[Event]:
    """The calls with no recorded result that may have changed something, newest first.

    Once the model has gone on, only the last few that commit, push or publish are still worth a check.
    """
    lasting = {run.number: run.call for run in (*activity.git, *activity.published) if _is_unconfirmed(run)}
    waiting = [call for call in reversed(activity.unanswered.values()) if _acts(call)]
    return waiting + [lasting[number] for number in sorted(lasting, reverse=True)[:3]]


def _is_unconfirmed(run: Exchange) -> bool:
    if run.result.ok is not None or run.result.text or run.call.action != "shell":
        return False
    mine = parts(run.call.text)
    return any(part.words[0] in ("gh", "glab") or (part.purpose == "git" and part.words[1] in _SHARES) for part in mine)


def refused(activity: Activity) -> list[Exchange]:
    """The calls that the user refused or a rule denied, less those that were run after all, newest first."""
    standing = [one for one in activity.refused if not _has_lapsed(one, activity) and not _ran_later(one, activity)]
    distinct = {(one.call.name, one.call.text): one for one in standing if one.call.text or "__" in one.call.name}
    return list(distinct.values())[::-1]


def _has_lapsed(refusal: Exchange, activity: Activity) -> bool:
    """Whether it is an old refusal of an edit or a test, by which a user mostly means "wait" and not "never"."""
    call = refusal.call
    is_routine = call.action == "edit" or (
        call.action == "shell" and all(part.purpose in _CHECKS for part in parts(call.text))
    )
    return is_routine and refusal.turn < activity.turn - 1


def _ran_later(refusal: Exchange, activity: Activity) -> bool:
    if refusal.call.action != "shell":
        return False
    later = [run.call.text for run in activity.shell if run.number > refusal.number]
    mine = parts(refusal.call.text)
    if not mine or len(later) == activity.shell.maxlen:  # it only looked, or what followed it is no longer known
        return refusal.turn < activity.turn
    # Another branch, path or option makes another call. Another message, or other tests, do not.
    last = mine[-1]
    pairs = () if last.purpose in _CHECKS else pairwise(last.words)
    telling = {word for before, word in pairs if not re.fullmatch(r"-\w*m|--(?:message|title|body)", before)}
    return any(part.name == last.name and telling <= set(part.words) for text in later for part in parts(text))


def _acts(call: Event) -> bool:
    if call.action == "shell":
        return may_change(call.text)
    return call.action in ("edit", "agent") or ("__" in call.name and "waypost" not in call.name)
