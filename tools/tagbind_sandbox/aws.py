"""The vocabulary that every part of the sandbox shares: accounts, ARNs and errors."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

ACCOUNT = "123456789012"
"""Where tagbind is installed."""
REGION = "us-east-1"

DELIVERY_SECONDS = 0.05
"""What one delivery by EventBridge or a queue costs."""

Json = dict[str, Any]
"""Parameters or a reply, shaped as boto3 takes and returns them."""


class Acting:
    account = ACCOUNT
    """The account whose call or timer is running. `Region` keeps it."""


class AwsError(Exception):
    """An error reply. `fields` are the modelled members beside the code and the message."""

    def __init__(self, code: str, message: str, status: int = 400, **fields: Any) -> None:
        super().__init__(f"{code}: {message}")
        self.code = code
        self.message = message
        self.status = status
        self.fields = fields


def arn(service: str, resource: str) -> str:
    return f"arn:aws:{service}:{REGION}:{Acting.account}:{resource}"


def tag_list(tags: Mapping[str, str]) -> list[Json]:
    return [{"Key": key, "Value": value} for key, value in tags.items()]


def tag_dict(tags: Iterable[Json]) -> dict[str, str]:
    return {tag["Key"]: tag.get("Value", "") for tag in tags}


def page[T](items: Sequence[T], token: str | None, size: int) -> tuple[Sequence[T], str | None]:
    """One page of a listing, and the token of the next page if there is one."""
    start = _position(token)
    end = start + size
    return items[start:end], str(end) if end < len(items) else None


def filtered_page[T](
    items: Sequence[T], token: str | None, size: int, keep: Callable[[T], bool]
) -> tuple[list[T], str | None]:
    """Like `page` over the items to keep, but looks no further than it has to."""
    kept: list[T] = []
    for position in range(_position(token), len(items)):
        if keep(items[position]):
            if len(kept) == size:
                return kept, str(position)
            kept.append(items[position])
    return kept, None


def detach(value: Any) -> Any:
    """A copy that shares nothing mutable and omits unset members, as if it had crossed a wire."""
    if type(value) is dict:
        return {k: v if type(v) is str else detach(v) for k, v in value.items() if v is not None}
    if type(value) in (list, tuple):
        return [detach(item) for item in value]
    return value


def _position(token: str | None) -> int:
    if token and not token.isdecimal():
        raise AwsError("ValidationError", f"The token '{token}' is not valid")
    return int(token or 0)
