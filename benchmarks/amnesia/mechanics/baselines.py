"""The arms that keep no state. The first is also what every other arm builds on."""

from pathlib import Path

from .belief import Message
from .jobs import Statement


def cat(*names: str) -> str:
    return "".join(f"$ cat {name}\n{Path(name).read_text()}\n" for name in names)


class Nothing:
    """Each method gives what the agent gets to read as a result."""

    name = "nothing"
    prompt = "Your job is in plan.md. Its files go in work/.\n"

    def begin(self, rules: list[Statement]) -> list[Message]:
        return []

    def person_says(self, statement: Statement, *, words_only: bool) -> None:
        """What the user does besides speaking."""

    def note(self, statement: Statement) -> list[Message]:
        return []

    def record(self, step: int) -> list[Message]:
        return []

    def die_recording(self, step: int) -> None:
        """Write the output line and not the cursor."""

    def recover(self) -> list[Message]:
        return [Message("tool", cat("plan.md"), recovery=True)]

    def after_loss(self, kind: str) -> list[Message]:
        return []

    def before_turn(self, context: list[Message]) -> list[Message]:
        return []


class Pinned(Nothing):
    name = "pinned rules"

    def begin(self, rules: list[Statement]) -> list[Message]:
        self.prompt += "".join(f"{rule}\n" for rule in rules)
        return []

    def person_says(self, statement: Statement, *, words_only: bool) -> None:
        if statement.kind != "Decision" and not (words_only and statement.kind == "Withdrawn"):
            self.prompt += f"{statement}\n"
