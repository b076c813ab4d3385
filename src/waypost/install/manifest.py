"""What uninstall cannot tell from the files: which empty things and which entries were there before install.

It is kept outside the project, and holds no copy of anyone's settings. Without it, uninstall clears away whatever is
left empty.
"""

import json
from contextlib import suppress
from pathlib import Path

from waypost.install import files
from waypost.install.edits import Memo
from waypost.system import disk, jsonl
from waypost.system.state_folder import state_folder


class Receipt:
    def __init__(self, root: Path) -> None:
        self._path = Path(state_folder("installs", jsonl.digest(bytes(root)) + ".json"))
        self._memos: dict[str, Memo] = {}
        with suppress(OSError):
            saved = jsonl.decode(disk.read(str(self._path)) or b"") or {}
            self._memos = {name: memo for name, memo in saved.items() if isinstance(memo, dict)}

    def memo(self, path: Path) -> Memo:
        return self._memos.setdefault(str(files.real(path)), {})

    def save(self) -> None:
        memos = {name: memo for name, memo in self._memos.items() if memo}
        with suppress(OSError, files.Unusable):  # a sandbox may forbid it, and install still works
            if not memos:
                self._path.unlink(missing_ok=True)
            elif (text := json.dumps({"format": 1, **memos}, sort_keys=True) + "\n") != files.read(self._path):
                files.write(self._path, text)
