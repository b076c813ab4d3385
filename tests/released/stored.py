"""A project's files as JSON, which no line-ending conversion or ignore rule can alter, and what to ask about them."""

import base64
import json
import os
import shutil
import zlib
from pathlib import Path

from support import Waypost, contents

CONVERSATION = "stored-conversation"
_PROJECT = "<PROJECT>"


def pack(project):
    """Text is kept as a list of its lines, and anything else as base64."""
    files = {}
    for path, data in sorted(contents(project).items()):
        name = path.relative_to(project).as_posix()
        try:
            kept = data.decode().replace(str(project), _PROJECT).splitlines(keepends=True)
        except UnicodeDecodeError:
            kept = base64.b64encode(data).decode()
        files[name] = {"modified": path.stat().st_mtime_ns, "content": kept}
    return files


def unpack(files, project):
    for name, file in files.items():
        path, kept = project / name, file["content"]
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(kept, str):
            path.write_bytes(base64.b64decode(kept))
        else:
            path.write_bytes(_placed("".join(kept), project))
        os.utime(path, ns=(file["modified"], file["modified"]))


def _placed(text, project):
    """Put the project's path back. The one file that holds it has a checksum, which has to follow."""
    if _PROJECT not in text:
        return text.encode()
    value = text.strip().partition('"value":')[2].removesuffix("}")
    data = value.replace(_PROJECT, json.dumps(str(project), ensure_ascii=False)[1:-1]).encode()
    return b'{"crc":"%08x","value":%s}\n' % (zlib.crc32(data), data)


def remove_ignored(task):
    """Leave what a clone would have."""
    shutil.rmtree(".waypost/local")
    Path(".waypost/tasks", task, "progress.json").unlink()


def questions(task):
    """The commands that between them show all of a task. None of them changes it."""
    yield ["status", "--json", "--all"]
    for words in (["status"], ["show"], ["log", "--all"], ["check"]):
        yield [*words, "--json", "--task", task]
    for units in sorted(Path(".waypost/tasks", task).rglob("units.jsonl")):
        phase = ["--phase", units.parent.name]
        yield ["export", *phase, "--task", task]
        for line in units.read_bytes().splitlines()[:7]:
            yield ["show", json.loads(line)["id"], *phase, "--json", "--task", task]


def ask(words):
    ran = Waypost()(*words, code=None)
    printed = ran.stdout.replace(json.dumps(str(Path.cwd()))[1:-1], _PROJECT)
    if words[0] == "export":
        return {"exit": ran.returncode, "json": [json.loads(line) for line in printed.split("\n") if line]}
    return {"exit": ran.returncode, "json": json.loads(printed)}
