import clerk
import pytest
from support import read_lines

from waypost import Task


class Job:
    def __init__(self, project):
        self.task = Task.start(range(clerk.TOTAL), name="job", goal=clerk.GOAL, rules=[clerk.RULE])
        self.folder = project / ".waypost" / "tasks" / "job"

    @property
    def saved(self):
        return [(line["id"], line["output"]) for line in read_lines(self.folder / "phases" / "main" / "output.jsonl")]

    def journalled(self, kind):
        entries = read_lines(self.folder / "journal.jsonl")
        return sum(kind == entry["event"] or kind in entry.get("findings", ()) for entry in entries)


@pytest.fixture
def job(project):
    return Job(project)
