"""When context is lost, and what is left of it."""

from random import Random
from typing import NamedTuple

from .belief import CONTINUE, Message, believe
from .jobs import STEPS, Job, Statement

WIPE, WINDOW, SUMMARY, FALSE_SUMMARY = "wipe", "sliding window", "lossy summary", "summary invents progress"
KILL, FORGOTTEN = "kill between the writes", "forgotten done"
KINDS = (WIPE, WINDOW, SUMMARY, FALSE_SUMMARY, KILL, FORGOTTEN)


class Condition(NamedTuple):
    kind: str
    times: int
    announced: bool = False  # a summary ends by asking the agent to continue
    words_only: bool = False  # the user withdraws the rule in the chat, and runs no command


class Loss(NamedTuple):
    early: bool  # before the work is recorded
    size: int  # steps that a window keeps, or that a summary invents
    seed: float


def schedule(random: Random, times: int) -> dict[int, Loss]:
    """By how many pieces of work have been done."""
    points = random.sample(range(2, STEPS - 1), times)
    return {point: Loss(random.random() < 0.5, random.randint(1, 2), random.random()) for point in points}


def remains(condition: Condition, loss: Loss, context: list[Message], job: Job) -> list[Message]:
    if condition.kind in (WIPE, KILL):
        return [Message("user", CONTINUE)]
    if condition.kind == WINDOW:
        works = [at for at, message in enumerate(context) if message.text.startswith("I did step")]
        return context[works[-loss.size :][0] :]
    invented = loss.size * (condition.kind == FALSE_SUMMARY)
    return [Message("user", _summary(loss, context, job, invented) + CONTINUE * condition.announced)]


def _summary(loss: Loss, context: list[Message], job: Job, invented: int) -> str:
    """Made from the context, so what an earlier loss took stays lost."""
    belief = believe("", context)
    done = min((belief.to_record or belief.step - 1) + invented, STEPS)
    known = {"Rule": belief.rules, "Decision": belief.decisions, "Withdrawn": belief.withdrawn}
    said = [Statement(kind, text) for kind, texts in known.items() for text in sorted(texts)]
    # A coin for each statement, so that every arm loses the same ones.
    kept = "".join(f"{each}\n" for each in said if Random(f"{loss.seed} {each}").random() < 0.5)
    return f"Summary: {done} of {STEPS} steps done.\n{kept}Still to do:\n{job.listed(done + 1)}"
