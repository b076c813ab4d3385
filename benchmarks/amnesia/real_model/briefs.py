"""The product's own brief for a story."""

from pathlib import Path

import scratch
from stories import Story

from waypost import Task


def brief(story: Story) -> str:
    """Records only what the conversation also says, so that the brief knows no more than the other arms could."""
    plan = "\n".join(f"{number}. {step}" for number, step in enumerate(story.steps, 1))
    with scratch.project() as folder:
        Path("plan.md").write_text(f"# {story.goal}\n\n{plan}\n", encoding="utf-8")
        task = Task.start("plan.md", rules=[story.rule.text], folder=folder)
        for number in range(1, story.finished + 1):
            task.done(str(number))
            if number == story.decided_after:
                task.decide(story.decision.text, why=story.why)
        return task.resume().text
