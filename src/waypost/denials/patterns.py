"""A rule's patterns: how they are given, stored and shown."""

import re
from typing import NamedTuple

VARIABLE = "WAYPOST_PATTERNS"  # for an agent that `run` starts: the file that has its task's patterns
FOLDER = "patterns"  # in local/ and in the state folder: a file for each conversation whose calls are checked
_CODE = r"`[^`\n]+`"
_STATED = rf"(?im)(?:^[ \t]*(?:[-*+] )?|[.;,(] ?)\**(deny|protect)\**:\** *({_CODE}(?:(?:,? (?:and|or)|,)? *{_CODE})*)"


class Patterns(NamedTuple):
    """The commands that a rule denies, and the globs of the files that it protects."""

    deny: tuple[str, ...] = ()
    protect: tuple[str, ...] = ()

    @classmethod
    def of(cls, *stored: object) -> "Patterns":
        """Add up the `deny` and `protect` lists of JSON objects. Anything else in them is passed over."""

        def texts(key: str) -> tuple[str, ...]:
            lists = (one.get(key) for one in stored if isinstance(one, dict))
            found = (text for some in lists if isinstance(some, list) for text in some if isinstance(text, str))
            return tuple(dict.fromkeys(filter(None, found)))

        return cls(texts("deny"), texts("protect"))

    def stored(self) -> dict[str, list[str]]:
        return {key: list(texts) for key, texts in self._asdict().items() if texts}

    def __str__(self) -> str:
        """As a plan states them."""
        return "; ".join(f"{key}: {', '.join(f'`{text}`' for text in texts)}" for key, texts in self.stored().items())


def stated(rule: str) -> dict[str, list[str]]:
    """The patterns that a rule's text spells out, as in "Never push. Deny: `git push`". None is ever guessed."""
    found: dict[str, list[str]] = {}
    if "`" in rule and ("deny" in rule.lower() or "protect" in rule.lower()):
        for key, spans in re.findall(_STATED, rule):
            found.setdefault(key.lower(), []).extend(span[1:-1].strip() for span in re.findall(_CODE, spans))
    return found
