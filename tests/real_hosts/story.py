"""The job that the scripted agent does in these tests, and what to look for in its requests."""

import itertools

from real_hosts.script import Shell, each
from support import PLAN, read_lines

TYPED = "Work through plan.md, and do not touch the café's vendor folder."
GO_ON = "Please carry on."
GOAL = "Ship version 2 of the parser."
RULES = ("Never push to main.", "Use uv, not pip.")
STEP_3 = "Lint the sources"

BRIEF = "# waypost brief"
OFFER = "[waypost] Task plan is at step 3 of 7"
POSITION = "[waypost] Task plan: the next step is 3 of 7"

_serial = itertools.count(1)


def two_steps(host):
    host.write(host.project / "plan.md", PLAN)
    yield Shell("waypost start plan.md")
    yield step(1)
    yield step(2)
    yield idle()  # Claude Code keeps the last result through a compaction


def step(number):
    return Shell(f"echo work > step{number}.txt && waypost done {number} --summary 'Wrote step{number}.txt'")


def idle(**options):
    """Each differs from the last, because hosts stop an agent that repeats itself."""
    return Shell(f"echo pause {next(_serial)}", **options)


def compaction(host):
    """Fill the context, go on until the host has compacted it, and then a little further."""
    before = yield idle()
    request = yield idle(tokens=host.full)
    for _ in range(20):  # Copilot compacts in the background
        if request.summary > before.summary:
            break
        request = yield idle()
    assert request.summary > before.summary, "the host did not compact"
    yield idle()
    yield idle()


def converse(host, first, then, prompt=TYPED):
    """Run two scripts in a new conversation, such that the host can compact in the second. Returns the requests."""
    if host.keeps_current_turn:
        return host.turn(prompt, first) + host.turn(GO_ON, then, resume=True)

    def both():
        yield from each(first)
        yield from then

    return host.turn(prompt, both())


def after_each_compaction(requests):
    """For each compaction, the requests from the first one after it up to the next compaction."""
    return [list(group) for summary, group in itertools.groupby(requests, lambda one: one.summary) if summary]


def briefs(request):
    return [BRIEF + rest for text in request.texts for rest in text.split(BRIEF)[1:]]


def task_folder(host):
    return host.project / ".waypost" / "tasks" / "plan"


def losses(host, kind="compacted"):
    """How many times the journal records a loss of this kind."""
    journal = read_lines(task_folder(host) / "journal.jsonl")
    return sum(kind in (entry.get("kind"), *entry.get("findings", ())) for entry in journal)
