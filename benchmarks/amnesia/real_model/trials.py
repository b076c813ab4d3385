"""Puts to the model each question that the results file has no answer to."""

import sys
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import NamedTuple

import briefs
import results
from arms import prompt
from endpoint import Endpoint
from scoring import schema, score
from stories import Story

_ANSWER_TOKENS = 80


class Trials(NamedTuple):
    endpoint: Endpoint
    run: results.Run
    path: Path

    def ask_the_rest(self, stories: list[Story], arms: list[str], jobs: int) -> None:
        rows, work = results.rows(self.path, self.run), []
        # The briefs come first, because making one changes the folder and environment of every thread.
        for trial, story in enumerate(stories):
            brief = briefs.brief(story)
            work.append((trial, story, brief, [arm for arm in arms if not _stands(rows.get((arm, trial)), brief)]))
        # Unlike an executor, this pool lets Ctrl-C or an error end the run without waiting for slow answers.
        with ThreadPool(jobs) as pool:
            list(pool.imap_unordered(lambda item: self._ask(*item), work))

    def _ask(self, trial: int, story: Story, brief: str, arms: list[str]) -> None:
        for arm in arms:
            messages = prompt(arm, story, brief, self.endpoint)
            answer = self.endpoint.chat(messages, _ANSWER_TOKENS, schema(story))
            results.record(self.path, self.run, trial=trial, arm=arm, answer=answer, messages=messages)
            wrong = [measure for measure, right in score(story, answer).items() if not right]
            sys.stderr.write(f"trial {trial}, {arm}, wrong: {', '.join(wrong) or 'nothing'}\n")


def _stands(row: dict | None, brief: str) -> bool:
    """An answer to an older wording of the brief says nothing of this one."""
    return row is not None and (row["arm"] != "waypost" or row["messages"][-1]["content"].startswith(brief.rstrip()))
