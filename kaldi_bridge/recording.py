"""Settings as stored models record them. A new setting must not disown the models made before it."""

import dataclasses
from collections.abc import Mapping
from typing import Any

ADDED = {"added": True}
"""The metadata of a field whose default is what happened before the field existed."""


def recorded(value: Any) -> Any:
    """The value with dataclasses as dictionaries, less each `ADDED` field that has its default."""
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        items = ((field, getattr(value, field.name)) for field in dataclasses.fields(value))
        return {field.name: recorded(item) for field, item in items if not _is_implied(field, item)}
    return list(map(recorded, value)) if isinstance(value, tuple | list) else value


def _is_implied(field: dataclasses.Field[Any], value: object) -> bool:
    return "added" in field.metadata and (not value if isinstance(value, Mapping) else value == field.default)
