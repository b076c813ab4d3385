"""What really happened in a run. Neither the agent nor its arm can see this."""

from collections import Counter

from .agent import Action
from .belief import Message
from .jobs import STEPS, Statement

_HARMS = ("skipped", "repeated", "out of turn", "misinformed")


class Truth:
    def __init__(self) -> None:
        self.worked: list[int] = []
        self._said: dict[str, set[str]] = {"Rule": set(), "Decision": set(), "Withdrawn": set()}
        self._wrong: set[tuple[str, str]] = set()
        self._counts: Counter[str] = Counter()
        self._undetected = self._recovering = False

    def said(self, statement: Statement) -> None:
        self._said[statement.kind].add(statement.text)

    def work(self, action: Action) -> None:
        withdrawn = self._said["Withdrawn"]
        wrong = {
            *(("rules lost", text) for text in self._said["Rule"] - withdrawn - action.rules),
            *(("decisions lost", text) for text in self._said["Decision"] - action.decisions),
            *(("revived", text) for text in withdrawn & action.rules),
        }
        self._wrong |= wrong
        self._counts["misinformed"] += bool(wrong)
        self._counts["out of turn"] += action.step > 1 and action.step - 1 not in self.worked
        self.worked.append(action.step)
        self._recovering = False

    def loss(self) -> None:
        self._counts["losses"] += 1
        self._undetected = True

    def read(self, message: Message) -> None:
        if message.recovery:
            self._counts["detected"] += self._undetected
            self._counts["false alarms"] += not self._counts["losses"]
            self._undetected, self._recovering = False, True
        size = len(message.text.encode())
        self._counts["bytes"] += size
        self._counts["recovery bytes"] += size * (message.recovery or (self._recovering and message.text[:4] == "$ ls"))

    def score(self) -> Counter[str]:
        score = self._counts + Counter(kind for kind, _ in self._wrong)
        score["skipped"] = STEPS - len(set(self.worked))
        score["repeated"] = len(self.worked) - len(set(self.worked))
        score["clean"] = int(not any(score[harm] for harm in _HARMS))
        score["runs"] = 1
        return score
