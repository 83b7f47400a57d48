"""DynamoDB in plain Python values. Reads are consistent by default, and every listing is whole."""

import random
import re
import time
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from botocore.exceptions import ClientError

from tagbind.aws.clients import Clients
from tagbind.aws.errors import ReadError, is_condition_failure
from tagbind.aws.shapes import chunks
from tagbind.backoff import backoff

FORMAT = 2
# A partition takes 1,000 writes a second, so jobs and documents are each spread over several. The
# sweep lists every one of them each minute, which is the reason not to have more.
SHARDS = 2
_KEYS_PER_GET, _ITEMS_PER_WRITE = 100, 25
_BATCH_ATTEMPTS, _FIRST_BATCH_WAIT = 6, 0.025

type Item = dict[str, Any]
type ItemKey = tuple[str, str]


class Conflict(Exception):
    """A write's condition did not hold."""


def token() -> str:
    return f"{random.getrandbits(64):016x}"


def sharded(collection: str, name: object) -> ItemKey:
    """The key of an item in a collection that is spread over partitions."""
    return f"{collection}/{zlib.crc32(str(name).encode()) % SHARDS}", str(name)


class Table:
    """In expressions, `#name` is that attribute and `:name` the keyword argument of that name."""

    def __init__(self, clients: Clients, name: str, prefix: str) -> None:
        self._clients = clients
        self._name = name
        # A stack redeployed with another prefix must not read the old one's bindings as withdrawn.
        self._scope = f"{prefix}/"

    def get(self, keys: Iterable[ItemKey]) -> dict[ItemKey, Item]:
        found = []
        for batch in chunks(dict.fromkeys(keys), _KEYS_PER_GET):
            request = {"Keys": [self._key(key) for key in batch], "ConsistentRead": True}
            for reply in self._batch(self._clients.dynamodb.batch_get_item, request):
                found += [self._item(raw) for raw in reply["Responses"].get(self._name, [])]
        return {(item["pk"], item["sk"]): item for item in found}

    def query(
        self,
        pk: str,
        *,
        prefix: str = "",
        page_size: int | None = None,
        keys_only: bool = False,
        consistent: bool = True,
    ) -> Iterator[Item]:
        """The partition's items in order, or those whose sort key has the prefix."""
        values = {":pk": self._scope + pk} | ({":prefix": prefix} if prefix else {})
        projection: Any = {"ProjectionExpression": "pk, sk"} if keys_only else {}
        pages = self._clients.dynamodb.get_paginator("query").paginate(
            TableName=self._name,
            KeyConditionExpression="pk = :pk" + " AND begins_with(sk, :prefix)" * bool(prefix),
            ExpressionAttributeValues={name: _typed(value) for name, value in values.items()},
            ConsistentRead=consistent,
            PaginationConfig={"PageSize": page_size} if page_size else {},
            **projection,
        )
        return (self._item(raw) for page in pages for raw in page["Items"])

    def query_shards(
        self, collection: str, prefix: str = "", *, keys_only: bool = False, consistent: bool = True
    ) -> list[Item]:
        partitions = (f"{collection}/{shard}" for shard in range(SHARDS))
        items = (
            *self.query(pk, prefix=prefix, keys_only=keys_only, consistent=consistent)
            for pk in partitions
        )
        return sorted(items, key=lambda item: item["sk"])

    def put(self, key: ItemKey, item: Item, when: str = "", **values: object) -> None:
        self._write(self._clients.dynamodb.put_item, when, values, Item=self._whole(key, item))

    def delete(self, key: ItemKey, when: str = "", **values: object) -> None:
        self._write(self._clients.dynamodb.delete_item, when, values, Key=self._key(key))

    def update(self, key: ItemKey, change: str, when: str = "", **values: object) -> Item:
        """Returns the item as it is afterwards."""
        return self._update(key, change, when, values, "ALL_NEW")

    def exchange(self, key: ItemKey, change: str, when: str, **values: object) -> Item:
        """As `update`, but returns the item as it was before."""
        return self._update(key, change, when, values, "ALL_OLD")

    def _update(
        self, key: ItemKey, change: str, when: str, values: Mapping[str, object], returning: str
    ) -> Item:
        stamp = "SET #format = :format"
        change = change.replace("SET", f"{stamp},", 1) if "SET " in change else f"{stamp} {change}"
        reply = self._write(
            self._clients.dynamodb.update_item,
            when,
            {"format": FORMAT, **values},
            Key=self._key(key),
            UpdateExpression=change,
            ReturnValues=returning,
        )
        return self._item(reply["Attributes"])

    def put_all(self, items: Mapping[ItemKey, Item]) -> None:
        self._write_all([{"PutRequest": {"Item": self._whole(*pair)}} for pair in items.items()])

    def delete_all(self, keys: Iterable[ItemKey]) -> None:
        self._write_all([{"DeleteRequest": {"Key": self._key(key)}} for key in keys])

    def _write(
        self, call: Callable[..., Any], when: str, values: Mapping[str, object], **request: Any
    ) -> Any:
        text = f"{request.get('UpdateExpression', '')} {when}"
        optional = {
            "ConditionExpression": when,
            "ExpressionAttributeNames": {name: name[1:] for name in re.findall(r"#\w+", text)},
            "ExpressionAttributeValues": {
                name: _typed(values[name[1:]]) for name in re.findall(r":\w+", text)
            },
        }
        try:
            return call(TableName=self._name, **request, **{k: v for k, v in optional.items() if v})
        except ClientError as error:
            if is_condition_failure(error):
                raise Conflict from None
            raise

    def _write_all(self, requests: list[Item]) -> None:
        for batch in chunks(requests, _ITEMS_PER_WRITE):
            self._batch(self._clients.dynamodb.batch_write_item, batch)

    def _batch(self, call: Callable[..., Any], request: object) -> list[Any]:
        """A batch can succeed in part, and an unread item must never look like a missing one."""
        replies, rest = [], {self._name: request}
        for attempt in range(1, _BATCH_ATTEMPTS + 1):
            replies.append(call(RequestItems=rest))
            rest = replies[-1].get("UnprocessedKeys") or replies[-1].get("UnprocessedItems")
            if not rest:
                return replies
            time.sleep(backoff(attempt, _FIRST_BATCH_WAIT))
        raise ReadError(f"DynamoDB is throttling the table {self._name}")

    def _key(self, key: ItemKey) -> Item:
        return {"pk": {"S": self._scope + key[0]}, "sk": {"S": key[1]}}

    def _whole(self, key: ItemKey, item: Item) -> Item:
        return self._key(key) | {name: _typed(v) for name, v in {"format": FORMAT, **item}.items()}

    def _item(self, raw: Mapping[str, Any]) -> Item:
        item: Item = {
            name: float(value) if kind == "N" else value
            for name, typed in raw.items()
            for kind, value in typed.items()
        }
        if item.get("format", FORMAT) > FORMAT:
            raise ReadError(f"the table has format {item['format']:g}: upgrade tagbind to read it")
        return item | {"pk": item["pk"].removeprefix(self._scope)}


def _typed(value: object) -> Item:
    match value:
        case str():
            return {"S": value}
        case bytes():
            return {"B": value}
        case set():
            return {"SS": sorted(value)}
        case _:
            return {"N": format(value)}
