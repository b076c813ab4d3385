"""Pydantic models, which are known by their methods, so that Pydantic is no dependency."""

from typing import Any


def dump(model: Any) -> Any:
    """Give a model as JSON values that its class reads back."""
    return _renamed(model, model.model_dump(mode="json", by_alias=False, round_trip=True))


def fault(model_class: Any, text: bytes) -> str:
    """Describe why a model rejects this JSON. Empty if it accepts it."""
    try:
        model_class.model_validate_json(text)
    except Exception as error:  # a model's own validator may raise anything
        if not hasattr(error, "errors"):
            return repr(error)
        first = error.errors()[0]
        return f"at {'.'.join(map(str, ('$', *first['loc'])))}, {first['msg']}"
    return ""


def _renamed(value: Any, dumped: Any) -> Any:
    """Give each field the key that its model reads. Pydantic can dump only by those that it writes."""
    if getattr(value, "__pydantic_root_model__", False):
        return _renamed(value.root, dumped)
    if isinstance(dumped, dict) and hasattr(type(value), "model_fields"):
        return {_key(type(value), name): _renamed(getattr(value, name, None), part) for name, part in dumped.items()}
    if isinstance(dumped, dict) and isinstance(value, dict) and len(value) == len(dumped):
        return dict(zip(dumped, map(_renamed, value.values(), dumped.values()), strict=True))
    if isinstance(dumped, list) and isinstance(value, list | tuple | set | frozenset) and len(value) == len(dumped):
        return list(map(_renamed, value, dumped))
    return dumped


def _key(model_class: Any, name: str) -> str:
    if not model_class.model_config.get("validate_by_alias", True):
        return name
    alias = getattr(model_class.model_fields.get(name), "validation_alias", None)
    return next((choice for choice in getattr(alias, "choices", [alias]) if isinstance(choice, str)), name)
