"""The brief is the last thing to fail."""

import errno

import pytest
from storage import faults, jobs
from support import kinds

from waypost import Task, WaypostError


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EROFS, errno.EACCES], ids=errno.errorcode.get)
@pytest.mark.parametrize(
    "harm", [lambda: None, jobs.PROGRESS.unlink, jobs.INDEX.unlink, (jobs.TASK / "task.md").unlink]
)
def test_resume_gives_the_brief_whichever_write_is_the_first_to_fail(code, harm):
    def prepared():
        jobs.wipe()
        jobs.steps(2).rule(jobs.RULE)
        harm()
        return Task.open().resume

    for at in range(len(faults.calls(prepared()))):
        resume = prepared()
        fault = faults.Fault(at, faults.failing(code), lasting=True)
        # A disk that has taken a line can also take it back.
        with faults.intercepted(
            lambda name, *call, f=fault: (faults.plainly if name == "ftruncate" else f)(name, *call)
        ):
            brief = resume()
        assert (brief.position.unit.id, jobs.RULE in brief.text) == ("3", True)
        recorded = b'"event":"resume"' in jobs.JOURNAL.read_bytes()
        assert ("Nothing was recorded" in brief.text, "read-only" in kinds(brief)) == (not recorded, not recorded), at


def test_a_write_that_a_sandbox_refuses_names_the_sandbox_and_the_folder():
    task = jobs.steps(2)

    def refuse(name, args, perform):
        raise OSError(errno.EROFS, "Read-only file system", args[0])

    with faults.intercepted(refuse), pytest.raises(WaypostError, match=r"in a sandbox.*project/\.waypost writable"):
        task.done(3)
