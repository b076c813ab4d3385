"""A scripted model for 200 records. It has no memory: it acts only on the texts of the request in hand."""

import re

TOTAL = 200
GOAL = "Label every item."
RULE = "End every label with -zq."
ASK = f"{GOAL} There are {TOTAL}. {RULE}"


def act(texts):
    """The next tool call, as (name, arguments), or None to stop. Without waypost it calls `save`."""
    seen = "\n".join(texts)
    suffix = "-zq" * (RULE in seen)
    told = re.findall(r"The next record is (\d+) of|(The task is complete)|saved (\d+)|(looked it up)", seen)
    if told and told[-1][1]:
        return None
    due = [number for number, *_ in told if number]
    if "waypost" in seen and not due:
        return "next", {}
    if due:
        # Every seventh record takes a tool of the agent's own, so that not every request ends in waypost's reply.
        if int(due[-1]) % 7 == 0 and f"looked it up for {due[-1]}." not in seen:
            return "look", {"id": due[-1]}
        return "done", {"id": due[-1], "output": f"item{due[-1]}{suffix}"}
    number = max((int(saved) for _, _, saved, _ in told if saved), default=0) + 1
    return ("save", {"id": str(number), "label": f"item{number}{suffix}"}) if number <= TOTAL else None


def look(id: str) -> str:
    """Look an item up."""
    return f"looked it up for {id}."


class Shelf:
    """The control's own store of results."""

    def __init__(self):
        self.saved = []

    def save(self, id: str, label: str) -> str:
        """Save a label."""
        self.saved.append((id, label))
        return f"saved {id}"


WANTED = [(str(number), f"item{number}-zq") for number in range(1, TOTAL + 1)]
