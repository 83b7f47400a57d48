"""Two shapes that every AWS API has: lists of tags, and limits on the size of a batch."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import batched
from typing import Any


def chunks[T](items: Iterable[T], size: int) -> Iterator[list[T]]:
    return map(list, batched(items, size, strict=False))


def tag_map(tags: Iterable[Mapping[str, Any]] | None) -> dict[str, str]:
    """ECS spells the fields in lower case, and any service may leave out an empty value."""
    return {
        tag.get("Key") or tag["key"]: tag.get("Value") or tag.get("value") or ""
        for tag in tags or ()
    }
