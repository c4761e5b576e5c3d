"""Write settings as they are typed. A report needs this, and loads sooner without the rest."""

import functools
from collections.abc import Mapping


def as_typed(spec: object) -> str:
    """The spec in the command line's syntax."""
    if isinstance(spec, Mapping):
        if spec.keys() == {"name"}:
            return as_typed(spec["name"])
        return "{" + ",".join(f"{key}:{as_typed(value)}" for key, value in spec.items()) + "}"
    if isinstance(spec, list | tuple):
        return "[" + ",".join(map(as_typed, spec)) + "]"
    if isinstance(spec, functools.partial):
        return as_typed({"name": spec.func, **spec.keywords})
    if callable(spec):
        return getattr(spec, "__name__", type(spec).__name__)
    return str(spec).lower() if isinstance(spec, bool) else "null" if spec is None else str(spec)
