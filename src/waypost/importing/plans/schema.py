"""Validates JSON Schemas and outputs. jsonschema is slower to import than a whole command, so only this does."""

from collections.abc import Callable
from functools import partial
from typing import Any

from jsonschema import Draft202012Validator, SchemaError, ValidationError
from jsonschema.exceptions import best_match
from jsonschema.protocols import Validator
from jsonschema.validators import validator_for
from referencing import Registry, Resource
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from waypost.errors import InputError
from waypost.text import one_line


def require_valid(schema: Any, where: str) -> None:
    """Refuse a schema that is invalid, or that refers to something outside itself."""
    if not isinstance(schema, dict):
        raise InputError(f"{where}: the schema is not a JSON object. Make it one.")
    try:
        validator_for(schema, Draft202012Validator).check_schema(schema)
    except SchemaError as error:
        raise InputError(f"{where}: the schema is not valid: {_described(error)}. Fix it there.") from None
    except (RecursionError, TypeError) as error:
        raise InputError(f"{where}: the schema is not valid: {one_line(str(error))}. Fix it there.") from None
    if outside := next((ref for ref in _references(schema) if not ref.startswith("#")), None):
        raise InputError(f"{where}: the schema refers to {outside}, and waypost fetches nothing. Copy that into $defs.")
    resolver = Registry[Any]().resolver_with_root(Resource.from_contents(schema, DRAFT202012))
    for ref in _references(schema):
        try:
            resolver.lookup(ref)
        except (Unresolvable, ValueError, TypeError):
            raise InputError(f"{where}: the schema refers to {ref}, which it lacks. Fix it there.") from None


def fault(schema: Any, output: Any) -> str:
    """Describe how an output fails the schema. Empty if it fits."""
    return checker(schema)(output)


def checker(schema: Any) -> Callable[[Any], str]:
    """As `fault`, for many outputs."""
    # An empty registry, because the default one would fetch references from the network.
    return partial(_fault, validator_for(schema, Draft202012Validator)(schema, registry=Registry()))


def _fault(validator: Validator, output: Any) -> str:
    try:
        error = best_match(validator.iter_errors(output))
    except Unresolvable as unresolved:
        raise InputError(
            f"The phase's schema refers to {unresolved.ref}, which it lacks. Ask the user to fix it."
        ) from None
    except RecursionError:
        return "it is nested too deeply, or the schema refers to itself without end"
    return _described(error) if error else ""


def _described(error: SchemaError | ValidationError) -> str:
    return f"at {error.json_path}, {one_line(error.message, 300)}"


def _references(value: Any) -> list[str]:
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    own = [value["$ref"]] if isinstance(value, dict) and isinstance(value.get("$ref"), str) else []
    return own + [ref for part in inner for ref in _references(part)]
