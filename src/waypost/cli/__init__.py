"""The command line: it parses arguments, calls a function in commands/ and prints the reply."""

import gc
import sys
from collections.abc import Sequence


def program() -> int:
    """The `waypost` program."""
    # Collecting garbage takes a tenth of a short run during the imports, and as much again at exit. Both are put off.
    gc.set_threshold(100_000)
    code = main()
    gc.freeze()
    return code


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    if words[:1] == ["hook"] and not {"-h", "--help"} & set(words):
        # Ahead of any parser: to a host, the exit code of a usage error means "deny".
        from waypost.hooks.entry import run

        host, event, *_ = *words[1:], "", ""
        run(host, event, user="--user" in words, plugin="--plugin" in words)
        return 0
    from waypost.cli.execute import execute

    return execute(words)
