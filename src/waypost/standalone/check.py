"""Checks, and repairs, files that an agent keeps by hand. No task is involved."""

import os
from typing import NamedTuple

from waypost.errors import InputError
from waypost.model import Finding, shell_word
from waypost.standalone import findings
from waypost.standalone.files import OutputFile, ProgressFile

_CURSOR = ("cursor-ahead", "cursor-behind", "progress-lost")


class HandKept(NamedTuple):
    progress: str
    output: str
    cursor_field: str = "cursor"
    index_field: str = "index"
    first_index: int = 0

    def check(self, *, repair: bool = False, rewind: bool = False) -> tuple[int, list[Finding]]:
        """The cursor that the output supports, and the findings. Only `rewind` repairs a gap: it costs good work."""
        if not os.path.exists(self.progress) and not os.path.exists(self.output):
            raise InputError(f"Neither {self.progress} nor {self.output} exists. Check the paths.")
        progress, output = ProgressFile(self.progress, self.cursor_field), OutputFile(self.output, self.index_field)
        found = findings.findings(progress, output, self.first_index, self._repair_command())
        if repair and any(rewind or finding.kind != "gap" for finding in found):
            hole = next(findings.gaps(output, self.first_index), None) if rewind else None
            output.mend(hole.start if hole else None)
            output = OutputFile(self.output, self.index_field)
            if hole:  # what is said of the cursor must be what was done to it
                moves = [f for f in findings.findings(progress, output, self.first_index, "") if f.kind in _CURSOR]
                found = [finding for finding in found if finding.kind not in _CURSOR] + moves
            progress.mend(findings.due(output, self.first_index), output.timestamp)
            found = [finding._replace(repaired=rewind or finding.kind != "gap") for finding in found]
        return findings.due(output, self.first_index), found

    def _repair_command(self) -> str:
        given = [(name, value) for name, value in self._asdict().items() if value != self._field_defaults.get(name)]
        options = (f"--{name.replace('_', '-')} {shell_word(str(value))}" for name, value in given)
        return f"waypost check {' '.join(options)} --repair"
