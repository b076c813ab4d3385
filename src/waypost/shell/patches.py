"""The format of `apply_patch`, which hosts offer both as a tool and as a command."""

_PATCHED = ("*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: ")


def patched(patch: str) -> tuple[str, ...]:
    """The files that a patch in the `apply_patch` format changes."""
    lines = (line for line in patch.split("\n") if line.startswith(_PATCHED))
    return tuple(dict.fromkeys(line.partition(": ")[2].strip() for line in lines))
