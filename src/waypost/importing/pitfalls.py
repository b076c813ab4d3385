"""Warns of what a pipeline may say and its author is unlikely to mean."""

import glob
import os
import re
from collections.abc import Iterator, Sequence

from waypost import placeholders
from waypost.importing.plans.pipeline import fanned_out
from waypost.model import Phase, Unit
from waypost.text import one_line


def warnings(project: str, folder: str, phases: Sequence[Phase], before: Sequence[Phase] = ()) -> Iterator[str]:
    """One sentence or two for each pitfall that the phases did not already have `before`. `folder` is their file's."""
    by_name, old = {phase.name: phase for phase in phases}, {phase.name: phase for phase in before}
    for phase in phases:
        was = old.get(phase.name, Phase(phase.name, phase.kind))
        found = re.search(placeholders.PATTERN, phase.instructions)
        if found and phase.instructions != was.instructions and not phase.command:
            yield (
                f"The prompt of phase {phase.name} has {one_line(found[0])}, which is sent as those letters."
                " The unit stands beside the prompt, so speak of it in words."
            )
        if phase.instructions != was.instructions and (file := _file_named(phase.instructions, folder, project)):
            yield (
                f"The prompt of phase {phase.name} is only the name of a file, and is sent as those letters."
                f' To send the text of that file, write prompt = "@{one_line(file)}".'
            )
        for path in phase.writes:
            if path not in was.writes and (there := _already_there(project, path)):
                yield (
                    f"Phase {phase.name} writes {one_line(path)}, and {one_line(there)} is there already, so that check"
                    " can pass with no work. Ask the user whether it is left from an earlier run."
                )
        parent = fanned_out(phase.each, by_name)
        if parent and phase.each != was.each and by_name[parent[0]].schema is None:
            yield f"Phase {phase.name} needs a list from phase {parent[0]}, which has no schema to check that. Add one."


def passes_with_no_work(project: str, step: Unit) -> bool:
    return bool(step.writes) and not step.verify and all(_already_there(project, path) for path in step.writes)


def _file_named(prompt: str, folder: str, project: str) -> str:
    """The file whose name is the whole prompt, as a path from the pipeline's folder."""
    if os.path.isfile(os.path.join(folder, prompt)):
        return prompt
    if os.path.isfile(path := os.path.join(project, prompt)):
        return os.path.relpath(path, folder or ".").replace(os.sep, "/")
    return ""


def _already_there(project: str, path: str) -> str:
    """A file that a path of `writes` would accept. A placeholder stands for any name, unless it is the whole path."""
    pattern = re.sub(placeholders.PATTERN, "*", path)
    if pattern != path and not pattern.strip("*/."):
        return ""
    if os.path.isfile(os.path.join(project, path)):
        pattern = glob.escape(path)
    for match in glob.iglob(pattern, root_dir=project, recursive=True):
        found = os.path.join(project, match)
        if os.path.exists(found) and (os.listdir(found) if os.path.isdir(found) else os.path.getsize(found)):
            return match.replace(os.sep, "/")
    return ""
