"""The command line: a thin layer over Task."""

import gc
import sys
from collections.abc import Sequence


def program() -> int:
    """The `waypost` program. Searching what was imported for garbage, on the way out, takes a tenth of a short run."""
    gc.set_threshold(100_000)  # and searching it on the way in takes as long again
    code = main()
    gc.freeze()
    return code


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    if words[:1] == ["hook"] and not {"-h", "--help"} & set(words):
        # Ahead of any parser: to a host, the exit code of a usage error means "deny".
        from waypost.hosts.hook import run

        run(*[*words[1:], "", ""][:2], user="--user" in words)
        return 0
    from waypost.cli.execute import execute

    return execute(words)
