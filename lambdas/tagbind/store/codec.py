"""Frozen dataclasses to JSON and back, in the shapes that were declared for them.

A field at its default is left out and an unknown one is ignored, so a new field with a default
needs no migration. A serialisation library would cost more cold start than the rest of tagbind.
"""

import json
import zlib
from collections.abc import Callable, Mapping
from dataclasses import MISSING, fields, is_dataclass
from enum import Enum
from functools import cache
from types import NoneType, UnionType
from typing import Any, get_args, get_origin, get_type_hints

from tagbind.key import Key

SHAPES: dict[type, dict[str, str]] = {}
"""For each class that may be stored, the stored name of each field."""
# What reading a damaged value can raise.
UNREADABLE = (ValueError, LookupError, TypeError, zlib.error)
_SCALARS = (str, int, float, bool, NoneType)


def declare(shape: type, names: str) -> None:
    """Fixes a class's stored names. One that differs from its field's is written `stored=field`.

    So a field cannot be added or renamed, and the table's format changed, by accident.
    """
    SHAPES[shape] = {name.rpartition("=")[2]: name.partition("=")[0] for name in names.split()}
    if differing := SHAPES[shape].keys() ^ {field.name for field in fields(shape)}:
        raise TypeError(f"{shape.__name__} and its stored shape differ in {sorted(differing)}")


def plain(value: Any) -> Any:
    """The value as JSON's lists, dictionaries and scalars."""
    if isinstance(value, _SCALARS):
        return value
    if isinstance(value, tuple | list):
        return [plain(each) for each in value]
    if isinstance(value, dict):
        return {str(key): plain(each) for key, each in value.items()}
    return {
        stored: plain(held)
        for name, stored, default in stored_fields(value.__class__)
        if (held := getattr(value, name)) != default
    }


def build[T](raw: Any, shape: type[T]) -> T:
    value: T = _reader(shape)(raw)  # type: ignore[arg-type]
    return value


def text(raw: Any) -> str:
    return json.dumps(raw, separators=(",", ":"))


def dumps(value: object) -> str:
    return text(plain(value))


def loads[T](text: str | bytes, shape: type[T]) -> T:
    return build(json.loads(text), shape)


def pack(value: object) -> bytes:
    return zlib.compress(dumps(value).encode())


def unpack[T](data: bytes, shape: type[T]) -> T:
    return loads(zlib.decompress(data), shape)


@cache
def stored_fields(shape: type) -> list[tuple[str, str, object]]:
    """Each field's name, stored name and default."""
    if shape not in SHAPES:
        raise TypeError(f"{shape.__name__} has no stored shape: give it one with codec.declare")
    return [
        (
            field.name,
            SHAPES[shape][field.name],
            field.default if field.default_factory is MISSING else field.default_factory(),
        )
        for field in fields(shape)
    ]


@cache
def _reader(shape: Any) -> Callable[[Any], Any]:
    origin, parts = get_origin(shape), get_args(shape)
    if origin is UnionType:
        (read,) = (_reader(part) for part in parts if part is not NoneType)
        return lambda raw: None if raw is None else read(raw)
    if origin is tuple:
        read = _reader(parts[0])
        return lambda raw: tuple(map(read, raw))
    if origin is Mapping:
        read, parse = _reader(parts[1]), Key.parse if parts[0] is Key else str
        return lambda raw: {parse(key): read(value) for key, value in raw.items()}
    if hasattr(shape, "_fields"):
        reads = [_reader(hint) for hint in get_type_hints(shape).values()]
        return lambda raw: shape(*(read(part) for read, part in zip(reads, raw, strict=True)))
    if isinstance(shape, type) and is_dataclass(shape):
        hints = get_type_hints(shape)
        by_stored = {
            stored: (name, _reader(hints[name])) for name, stored, _ in stored_fields(shape)
        }
        return lambda raw: shape(
            **{by_stored[k][0]: by_stored[k][1](v) for k, v in raw.items() if k in by_stored}
        )
    if isinstance(shape, type) and issubclass(shape, Enum):
        return shape
    return lambda raw: raw
