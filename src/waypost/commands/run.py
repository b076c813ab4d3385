import os
import shlex
import time
from itertools import dropwhile

from waypost import masking
from waypost.api.inspector import Inspector, PhaseSummary, TaskDetails
from waypost.api.runs import RunRecorder, RunStatus, Usage
from waypost.api.worker import attempts_path
from waypost.commands.call import Caller, Reply, position_data
from waypost.errors import InputError
from waypost.model import MAX_JOBS, Phase, Position
from waypost.rehydrate.position import edit_first, finding_line
from waypost.rehydrate.sections import outcome_line
from waypost.runner import agents, coordinator
from waypost.runner.job import Executor, LocalExecutor
from waypost.runner.options import Agent, Options, needing_trust, unapproved
from waypost.runner.progress_view import ProgressView, say, used
from waypost.runner.run_state import RunState
from waypost.task import Task
from waypost.text import bullet, count, one_line, some, spent


def run(
    caller: Caller,
    *,
    command: list[str],
    agent: str | None,
    review: str | None,
    jobs: int,
    timeout: float | None,
    limit: int | None,
    until: float | None,
    max_wait: float,
    dask: str | None,
    isolate: bool,
    share: list[str],
    review_args: str | None,
    max_cost: float | None,
    max_tokens: int | None,
    phase: str | None,
) -> Reply:
    """Work through the task with a fresh agent process for each unit."""
    if jobs > MAX_JOBS:
        raise InputError(f"--jobs {jobs} is over the limit of {MAX_JOBS}. Give fewer.")
    worker, reviewer = Agent(tuple(command), agent or ""), _reviewer(review, review_args)
    options = Options(worker, reviewer, jobs, timeout, limit, until, max_wait, isolate, max_cost, max_tokens)
    task, began = caller.task(), time.monotonic()
    inspector = Inspector(task)
    details = inspector.details()
    options = options._replace(phases=_phases_up_to(details, phase), share=tuple(share))
    _warn(inspector, details, options)
    cluster = _cluster(dask) if dask else None
    progress, local = ProgressView(), LocalExecutor()
    with RunRecorder(task) as recorder:
        state = RunState(options, recorder)
        try:
            coordinator.run(task, local, cluster, state, progress.show)
            position = task.status()
        except Exception as error:
            state.record("halted", masking.cleaned(str(error), details.project))
            raise
        except BaseException:
            state.record("interrupted")
            raise
        finally:
            progress.close()
        status, cause = _ending(position, state, options)
        state.record(status, masking.cleaned(cause, details.project))
        return _outcome(task, position, state, options, recorder.total(), time.monotonic() - began)


def _phases_up_to(task: TaskDetails, last: str | None) -> tuple[str, ...]:
    names = tuple(summary.phase.name for summary in task.phases)
    if last is not None and last not in names:
        raise InputError(f"There is no phase {last!r}. Give --phase one of: {', '.join(names)}.")
    return () if last is None else names[: names.index(last) + 1]


def _phases_ahead(task: TaskDetails, options: Options) -> list[Phase]:
    """The phases in which this run may have work."""

    def is_finished(summary: PhaseSummary) -> bool:
        return bool(summary.counts and summary.counts.done + summary.counts.skipped == summary.counts.total)

    ahead = [summary.phase for summary in dropwhile(is_finished, task.phases)]
    return [phase for phase in ahead if not options.phases or phase.name in options.phases]


def _warn(inspector: Inspector, task: TaskDetails, options: Options) -> None:
    """Say now what the user would otherwise learn only in the morning. Refuse options that a later phase would."""
    if task.position.state == "complete":
        return
    phases, commands = _phases_ahead(task, options), task.position.commands
    settings = [options.for_phase(phase) for phase in phases]
    if inspector.has_plan_edits():
        say(f"This run leaves out edits that have not been accepted. Take them in with `{commands('replan')}`.")
    if steps := inspector.unproven_steps():
        say(f"The files that step {some(steps)} must write are there already, so that check can pass with no work.")
    if unapproved(task.project, inspector.verify_commands()):
        say(f"This run will stop at a check that has not been approved. Allow it with `{commands('trust')}`.")
    for phase in phases:
        if unapproved(task.project, needing_trust(phase)):
            say(
                f"This run will stop at phase {phase.name}, whose command or flags have not been approved."
                f" Allow them with `{commands('trust')}`."
            )
            break
    if options.limited_figures and settings:
        flags = " and ".join(f"--max-{figure}" for figure in options.limited_figures)
        most = max(one.jobs for one in settings)
        running = "the process that is running" if most == 1 else f"the up to {most} processes that are running"
        say(f"{flags}: this task's earlier runs count too. The total may go over by what {running} then will use.")
        scripts = zip(phases, settings, strict=True)
        if names := [phase.name for phase, own in scripts if any(a and a.is_script for a in (own.agent, own.reviewer))]:
            say(f"The commands of phase {some(names)} report nothing, so what they use is not counted.")


def _ending(position: Position, state: RunState, options: Options) -> tuple[RunStatus, str]:
    """Say how the run ended, and why."""
    if position.state == "complete":
        return "complete", ""
    if state.why_halted:
        return "halted", state.why_halted
    if options.phases and position.phase not in options.phases:
        return "limited", f"Phase {options.phases[-1]} is complete, and --phase stops there."
    return ("limited", state.over_budget or "The limit was reached.") if state.limited else ("waiting", "")


def _outcome(task: Task, position: Position, state: RunState, options: Options, total: Usage, elapsed: float) -> Reply:
    if state.obstacle:  # only a call that writes tries to open a phase, so the status lacks it
        position = position._replace(findings=(state.obstacle, *position.findings))
    counts, complete = position.counts, position.state == "complete"
    status, cause = _ending(position, state, options)
    fine = complete or (status == "limited" and not (state.blocked or counts.blocked))
    lines = [f"Finished {count(state.finished, 'unit')} in {elapsed:,.0f} s, with {used(state)}."]
    if total.tokens > state.tokens or total.unreported:
        unknown = f", not counting {count(total.unreported, 'attempt')} that timed out" if total.unreported else ""
        lines.append(f"All of this task's runs: {', '.join(spent(total.tokens, total.cost)) or '0 tokens'}{unknown}.")
    if complete and edit_first(position):
        lines.append(f"Task {position.task} has no step left, but is not up to date.")
    elif complete:
        lines.append(f"Task {position.task} is complete.")
    else:
        why = one_line(cause if status == "limited" else state.cause, 800)
        left = f"{counts.open:,} open, {counts.blocked:,} blocked, {counts.review:,} in review"
        lines.append(f"Task {position.task} is not complete. Phase {position.phase} has {left}. {why}".rstrip())
    lines += Inspector(task).left_out()  # an agent's own `done` may be the call that read a phase's input again
    lines += [bullet(outcome_line(position.kind, *pair)) for pair in position.setbacks]
    lines += [bullet(finding_line(finding)) for finding in position.findings]
    if state.failures or (state.cause and state.processes):
        lines.append(f"Every attempt's output is in {attempts_path(task)}.")
    if status == "limited" and state.over_budget:
        lines.append("To carry on, run it with a higher limit.")
    elif options.phases and position.phase not in options.phases and not complete:
        lines.append("To carry on, run it without --phase, or with a later one.")
    elif counts.blocked:
        reopen = position.commands("reopen --blocked")
        lines.append(f"To try the blocked ones again, run `{reopen}`, then the same command.")
        if position.kind == "record":
            lines.append(f"To go on without them, run `{position.commands('skip --blocked')}`.")
    elif position.awaited:
        show = position.commands("show", position.awaited.id)
        lines.append(f"Decide on what is in review with `{show}`, then run the same command.")
    elif state.obstacle:
        lines.append("Mend the input, or reopen the work that wrote it. Then run the same command.")
    elif not complete:
        lines.append("To carry on, run the same command.")
    figures = {name: getattr(state, name) for name in ("finished", "failures", "blocked", "tokens", "cost", "limited")}
    data = position_data(position) | {"run": figures, "total": total._asdict(), "message": state.cause}
    return Reply("\n".join(lines) + "\n", data, 0 if fine else 3)


def _reviewer(text: str | None, flags: str | None) -> Agent | None:
    if text in agents.NAMES:
        return Agent(_words(flags or "", "--review-args"), text)
    if flags is not None:
        raise InputError(f"--review-args are flags for a host. Give --review one of: {', '.join(agents.NAMES)}.")
    if text is not None and not text.strip():
        raise InputError("--review is empty. Give the reviewer's command, or a host's name.")
    return None if text is None else Agent(_words(text, "--review"))


def _words(text: str, option: str) -> tuple[str, ...]:
    try:
        return tuple(shlex.split(text.replace("\\", "\\\\") if os.name == "nt" else text))
    except ValueError as error:
        raise InputError(f"{option} cannot be split into words: {error}. Check its quotes.") from None


def _cluster(address: str) -> Executor:
    from waypost.runner.cluster import DaskExecutor

    return DaskExecutor(address)
