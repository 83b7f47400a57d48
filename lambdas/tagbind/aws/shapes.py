"""Two shapes that every AWS API has: lists of tags, and limits on the size of a batch."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any


def chunks[T](items: Sequence[T], size: int) -> Iterator[list[T]]:
    for start in range(0, len(items), size):
        yield list(items[start : start + size])


def tag_map(tags: Iterable[Mapping[str, Any]] | None) -> dict[str, str]:
    """ECS spells the fields in lower case, and any service may leave out an empty value."""
    return {
        tag.get("Key") or tag["key"]: tag.get("Value") or tag.get("value") or ""
        for tag in tags or ()
    }
