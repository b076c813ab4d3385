"""{id}, {data} and {data.FIELD} in a phase's `writes` and `verify`."""

import json
import re
from collections.abc import Iterable, Iterator

from waypost.model import Unit
from waypost.text import one_line, some

PATTERN = r"(?<!\$)\{(id|data(?:\.[^{}]+)?)\}"


def filled(template: str, unit: Unit) -> str:
    """A field that the record lacks is left as it is written, so that the failure which follows names it."""

    def value(found: re.Match[str]) -> str:
        at: object = {"id": unit.id, "data": unit.data}
        for key in found[1].split("."):
            if not isinstance(at, dict) or key not in at:
                return found[0]
            at = at[key]
        return at if isinstance(at, str) else json.dumps(at, ensure_ascii=False)

    return re.sub(PATTERN, value, template) if "{" in template else template


def unfilled(templates: Iterable[str], unit: Unit) -> list[str]:
    """The placeholders in these templates for which the unit has no value."""
    written = (found[0] for template in templates for found in re.finditer(PATTERN, template))
    return [one for one in dict.fromkeys(written) if filled(one, unit) == one]


def offered(unit: Unit) -> str:
    """List the placeholders that a unit has values for."""
    return some(["{id}", *(f"{{{one_line(name, 80)}}}" for name in _names("data", unit.data, 3))], 16)


def _names(name: str, value: object, depth: int) -> Iterator[str]:
    if not (isinstance(value, dict) and value and depth):
        yield name
        return
    for key, inner in value.items():
        yield from _names(f"{name}.{key}", inner, depth - 1)
