"""Where hosts keep their conversations. Only the head of a file is read, and a store that cannot be read is empty."""

import os
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from glob import escape, glob

from waypost.conversation.events import Location
from waypost.conversation.readers.source import Source
from waypost.errors import InputError
from waypost.hosts import registry
from waypost.shapes import Json, between, obj, parsed
from waypost.system.encoding import encoding_of

_HEAD = 1 << 20
Wanted = Callable[[str], bool]  # whether a conversation that was started in this folder is asked for


def conversations(folder: str) -> list[Location]:
    """The conversations that were started in this folder or below it, newest first, without subagents'."""
    roots = {_normal(os.path.abspath(folder)), _normal(os.path.realpath(folder))}

    def wanted(path: str) -> bool:
        forms = (_normal(path), _normal(os.path.realpath(path))) if os.path.isabs(path) and "\0" not in path else ()
        return any(form.startswith(root) for form in forms for root in roots)

    found = [one for host in _in_use() for one in registry.load(host, "transcript").conversations(folder, wanted)]
    return sorted(found, key=lambda location: (-location.modified, location.path))


def by_id(id: str, host: str = "") -> Location | None:
    """The conversation that a host knows by this id, in whichever folder."""
    if not is_id(id):
        return None
    for name in _in_use():
        found: list[Location] = list(registry.load(name, "transcript").with_id(id)) if host in ("", name) else []
        if found:
            return max(found, key=lambda location: location.modified)
    return None


def is_id(text: str) -> bool:
    """Whether the text could be a conversation's id, which makes it safe in a path or a glob."""
    return text.replace("-", "").replace("_", "").isalnum()


def _in_use() -> Iterator[str]:
    """Yield the hosts that may have transcripts here, so that no other's reader is imported."""
    hosts = ((name, registry.get(name)) for name in registry.having("transcript"))
    return (name for name, host in hosts if os.path.isdir(host.home.path()) or host.store_variable in os.environ)


def _normal(path: str) -> str:
    return os.path.join(os.path.normcase(os.path.normpath(path)), "")


def files(root: str, *pattern: str) -> list[str]:
    return glob(os.path.join(escape(root), *pattern))


def stem(path: str) -> str:
    return os.path.splitext(os.path.basename(path))[0]


def located(path: str, id: str, host: str) -> Iterator[Location]:
    """Yield the file's location, unless it has gone."""
    with suppress(OSError):
        yield Location(path, id, host, os.stat(path).st_mtime)


def head(path: str, size: int = _HEAD) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read(size)
    except OSError:
        return b""


def head_text(path: str, size: int = _HEAD) -> str:
    data = head(path, size)
    return data.decode(encoding_of(data), "replace")


def first_records(path: str) -> Iterator[Json]:
    """The records at the top of a file of JSON Lines. A damaged one is empty."""
    size = 0
    with suppress(OSError, InputError), closing(Source(path, None, limit=_HEAD)) as source:
        for line in source.lines():
            yield obj(parsed(line))
            if (size := size + len(line)) > 32 * _HEAD:
                return


def head_field(path: str, name: str) -> str:
    """A plain field near the top of a document that may be too long to parse."""
    return between(head_text(path, 2000).partition(f'"{name}":')[2], '"', '"')
