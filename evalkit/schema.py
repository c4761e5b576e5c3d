"""Check users' settings against dataclasses."""

import dataclasses
import functools
import typing
from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Any

import pydantic

from evalkit.errors import EvalkitError, unknown_name


def _listed(value: object) -> object:
    return value if isinstance(value, list | tuple | range) else [value]


type OneOrMore[T] = Annotated[tuple[T, ...], pydantic.BeforeValidator(_listed)]
Positive = Annotated[float, pydantic.Field(gt=0)]
Count = Annotated[int, pydantic.Field(ge=1)]


def parse[T](schema: type[T], settings: Mapping[str, Any], where: str = "") -> T:
    """Build the dataclass `schema` from `settings`. `where` opens each error message.

    Fields may use `Literal` and `Annotated[float, pydantic.Field(gt=0)]`; dataclasses may nest.
    """
    try:
        return _adapter(schema).validate_python((dict(settings),))[0]  # type: ignore[arg-type]
    except pydantic.ValidationError as error:
        causes = dict.fromkeys(_explain(schema, problem) for problem in error.errors())
        raise EvalkitError((where and f"{where}: ") + "\n  ".join(causes)) from None


@functools.cache
def _adapter(schema: type) -> pydantic.TypeAdapter[Any]:
    # pydantic takes a config for a plain dataclass only through a container.
    config = pydantic.ConfigDict(extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)
    return pydantic.TypeAdapter(tuple[schema], config=config)  # type: ignore[valid-type]


def _explain(schema: type, problem: Mapping[str, Any]) -> str:
    path = [part for part in problem["loc"] if isinstance(part, str) and part.isidentifier()]
    key = ".".join(path)
    if problem["type"] == "unexpected_keyword_argument":
        parents = [part for part in problem["loc"][:-1] if part in path]
        return str(unknown_name("key", ".".join([*parents, problem["loc"][-1]]), _keys(schema, parents)))
    if problem["type"] == "missing":
        return f"'{key}' is required."
    if problem["type"] == "literal_error":
        choices = problem["ctx"]["expected"].replace(" or ", ", ").replace("'", "").split(", ")
        return str(unknown_name(key, problem["input"], choices))
    return f"{key}={problem['input']!r}: {problem['msg']}."


def takes_list(schema: type, path: Sequence[str]) -> bool:
    """Whether the field at `path`, through nested dataclasses, may hold a tuple."""
    return any(
        _holds_tuple(typing.get_type_hints(owner).get(path[-1])) for owner in _owners(schema, path[:-1])
    )


def _holds_tuple(hint: Any) -> bool:
    return typing.get_origin(hint) in (tuple, OneOrMore) or any(map(_holds_tuple, typing.get_args(hint)))


def _keys(schema: type, parents: Sequence[str]) -> list[str]:
    fields = (field for owner in _owners(schema, parents) for field in dataclasses.fields(owner))
    return [".".join([*parents, field.name]) for field in fields]


def _owners(schema: type, parents: Sequence[str]) -> list[type]:
    owners = [schema]
    for part in parents:
        hints = (typing.get_type_hints(owner).get(part) for owner in owners)
        owners = [nested for hint in hints for nested in _dataclasses_in(hint)] or owners
    return owners


def _dataclasses_in(hint: Any) -> Iterator[type]:
    if isinstance(hint, type) and dataclasses.is_dataclass(hint):
        yield hint
    for argument in typing.get_args(hint):
        yield from _dataclasses_in(argument)
