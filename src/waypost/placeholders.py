"""{id}, {data} and {data.FIELD} in a phase's `writes` and `verify`."""

import json
import re

from waypost.model import Unit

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
