"""Splits a stored value's long lists into parts of about a kilobyte, and joins them again."""

import json
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from tagbind.store import codec

# A part of this many rows is about the one kilobyte in which writes are billed.
ROWS_PER_PART = 48
_MOST_PARTS = 256
# A value that shrinks keeps its parts until it has this many times too many.
_MOST_OVERSIZE = 4


@dataclass(frozen=True, slots=True)
class Rows:
    """A list or mapping in a value's stored form that can grow long."""

    path: tuple[str, ...]
    # What a row is about, given a list's element or a mapping's key. Rows about one thing share a
    # part, so that one change rewrites one part.
    subject: Callable[[Any], str]
    order: Callable[[Any], Any] | None = None  # For a list: how its elements sort.


def split(plain: Any, spread: Sequence[Rows], before: int) -> list[bytes]:
    """Takes the rows out of `plain` and returns them as parts, unless they are few."""
    count = _part_count(sum(len(_owner(plain, r).get(r.path[-1], ())) for r in spread), before)
    parts: list[list[list[Any]]] = [[[] for _ in spread] for _ in range(count)]
    for index, rows in enumerate(spread if count else ()):
        whole = _owner(plain, rows).pop(rows.path[-1], ())
        for row in sorted(whole, key=rows.order):
            part = parts[zlib.crc32(rows.subject(row).encode()) % count]
            part[index].append(row if rows.order else (row, whole[row]))
    return [codec.text(part).encode() for part in parts]


def _part_count(rows: int, before: int) -> int:
    """A power of two that changes seldom, because a change rewrites every part."""
    if not before and rows <= ROWS_PER_PART:
        return 0
    needed = min(1 << (max(rows - 1, 0) // ROWS_PER_PART).bit_length(), _MOST_PARTS)
    return before if needed <= before <= _MOST_OVERSIZE * needed else needed


def joined(plain: Any, bodies: Sequence[bytes], spread: Sequence[Rows]) -> Any:
    parts = [json.loads(body) for body in bodies]
    for index, rows in enumerate(spread if parts else ()):
        whole = [*part[index] for part in parts]
        _owner(plain, rows)[rows.path[-1]] = (
            sorted(whole, key=rows.order) if rows.order else dict(whole)
        )
    return plain


def _owner(plain: Any, rows: Rows) -> Any:
    for name in rows.path[:-1]:
        plain = plain[name]
    return plain
