"""Values of any size, each saved whole or not at all, at a cost that follows what changed.

DynamoDB bills a write on the whole item and takes 400 KB at most. So once a value's long lists pass
a few dozen rows, the rows are hashed into *parts*, and the value's *head* item names those. A part
is never changed: a save writes new ones for the rows that differ, switches the head over, and then
deletes the old ones. The switch is conditional on the revision that was read, so a worker that
outlives its lease cannot replace a newer value with its older one.
"""

import json
import zlib
from collections import OrderedDict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from tagbind.aws.errors import ReadError
from tagbind.key import Key
from tagbind.store import codec
from tagbind.store.parts import Rows, joined, split
from tagbind.store.table import Conflict, Item, ItemKey, Table, sharded, token

DOCUMENTS = "documents"
_PART_NAME_LENGTH = 10
_CACHED_PARTS, _CACHED_VALUES = 8192, 20_000
_READ_ATTEMPTS = 3


@dataclass(frozen=True)
class Collection[K: (str, Key), T]:
    name: str
    shape: type[T]
    key: Callable[[K], Key]
    id: Callable[[Key], K]
    rows: tuple[Rows, ...] = ()

    def head(self, id: K) -> ItemKey:
        return sharded(DOCUMENTS, f"{self.name}/{self.key(id)}")

    def part(self, id: K, name: str) -> ItemKey:
        return f"parts/{self.name}/{self.key(id)}", name


@dataclass(frozen=True, slots=True)
class _Version:
    revision: str = ""
    parts: Mapping[str, bytes] = field(default_factory=dict)  # In order, by name.


@dataclass(frozen=True)
class Copy[T]:
    """A value as this worker last read or wrote it."""

    value: T
    version: _Version


class Copies(OrderedDict[ItemKey, Copy[Any]]):
    def add(self, key: ItemKey, copy: Copy[Any]) -> None:
        self[key] = copy
        self.move_to_end(key)
        if len(self) > _CACHED_VALUES:
            self.popitem(last=False)


class VersionedMap[K: (str, Key), T](dict[K, T]):
    """Values as they were read. A save raises Conflict if someone has written that value since."""

    def __init__(self, table: Table, collection: Collection[K, T], copies: Copies) -> None:
        super().__init__()
        self._table = table
        self._copies = copies
        self._collection: Collection[K, T] = collection
        self._versions: dict[K, _Version] = {}
        self.unreadable: list[str] = []  # The sort keys of items that a listing left out.

    def opened(self, id: K, value: T, version: _Version) -> None:
        self[id], self._versions[id] = value, version
        self._copies.add(self._collection.head(id), Copy(value, version))

    def refresh(self, newer: VersionedMap[K, T], id: K) -> None:
        """Takes one value from a later read."""
        self.pop(id, None)
        self._versions.pop(id, None)
        if id in newer:
            self.opened(id, newer[id], newer._versions[id])

    def keep(self, id: K, value: T) -> None:
        """Stores the value if it has changed. One that has only its defaults takes no item."""
        stored = None if value == type(value)() else value
        if stored != self.get(id):
            self.save(id, stored)

    def save(self, id: K, value: T | None) -> None:
        """Stores the value, or with None deletes it."""
        old = self._versions.get(id, _Version())
        if value is None:
            self._delete(id, old)
            return
        head, parts, new = items_of(self._collection, id, value, old)
        self._table.put_all(parts)
        unchanged = "#revision = :old" if old.revision else "attribute_not_exists(#revision)"
        # The second half lets the write be repeated after its reply was lost.
        when = f"{unchanged} OR #revision = :new"
        self._table.put(self._collection.head(id), head, when, old=old.revision, new=new.revision)
        self.opened(id, value, new)
        superseded = (name for name in old.parts if name not in new.parts)
        self._table.delete_all(self._collection.part(id, name) for name in superseded)

    def _delete(self, id: K, old: _Version) -> None:
        if not old.revision:
            return
        # Listed first, so that this takes the parts that crashes left, and none of a later value.
        pk, _ = self._collection.part(id, "")
        parts = [(pk, item["sk"]) for item in self._table.query(pk)] if old.parts else []
        when = "#revision = :old OR attribute_not_exists(#sk)"
        self._table.delete(self._collection.head(id), when, old=old.revision)
        del self[id], self._versions[id]
        self._table.delete_all(parts)


class Documents:
    """Reads collections. A warm worker fetches only new parts, and decodes only new revisions."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self._parts: OrderedDict[ItemKey, bytes] = OrderedDict()
        self._copies = Copies()

    def copy_of[K: (str, Key), T](self, collection: Collection[K, T], id: K) -> Copy[T] | None:
        """With no read, so it may be out of date."""
        return self._copies.get(collection.head(id))

    def get[K: (str, Key), T](
        self, collection: Collection[K, T], ids: Iterable[K]
    ) -> VersionedMap[K, T]:
        return self.open(collection, self._table.get(map(collection.head, ids)).values())

    def all[K: (str, Key), T](
        self, collection: Collection[K, T], prefix: str = ""
    ) -> VersionedMap[K, T]:
        """One item that cannot be read must not hide the rest, so it is named and left out."""
        items = self._table.query_shards(DOCUMENTS, f"{collection.name}/{prefix}")
        return self.open(collection, items, lenient=True)

    def ids[K: (str, Key), T](self, collection: Collection[K, T]) -> list[K]:
        """Much quicker than reading the values."""
        prefix = f"{collection.name}/"
        heads = self._table.query_shards(DOCUMENTS, prefix, keys_only=True)
        return [collection.id(Key.parse(head["sk"].removeprefix(prefix))) for head in heads]

    def open[K: (str, Key), T](
        self, collection: Collection[K, T], items: Iterable[Item], *, lenient: bool = False
    ) -> VersionedMap[K, T]:
        """The values whose heads are among these items."""
        found = VersionedMap(self._table, collection, self._copies)
        heads = [head for head in items if head["sk"].startswith(f"{collection.name}/")]
        # The parts of values that are new to this worker share calls. A damaged one is met below.
        new = (head for head in heads if not self._copies.get((head["pk"], head["sk"])))
        parts = [(f"parts/{h['sk']}", name) for h in new for name in h.get("parts", "").split()]
        with suppress(zlib.error, KeyError):
            self._bodies(parts[:_CACHED_PARTS])
        for head in heads:
            try:
                self._open(collection, head, found)
            except codec.UNREADABLE as error:
                if not lenient:
                    raise ReadError(f"the stored {head['sk']} is unreadable") from error
                found.unreadable.append(head["sk"])
        return found

    def _open[K: (str, Key), T](
        self, collection: Collection[K, T], head: Item, into: VersionedMap[K, T]
    ) -> None:
        id = collection.id(Key.parse(head["sk"].removeprefix(f"{collection.name}/")))
        if (copy := self.copy_of(collection, id)) and copy.version.revision == head["revision"]:
            into.opened(id, copy.value, copy.version)
            return
        for _ in range(_READ_ATTEMPTS):
            names = head.get("parts", "").split()
            bodies = self._bodies([collection.part(id, name) for name in names])
            if len(bodies) == len(names):
                plain = joined(json.loads(zlib.decompress(head["body"])), bodies, collection.rows)
                version = _Version(head["revision"], dict(zip(names, bodies, strict=True)))
                into.opened(id, codec.build(plain, collection.shape), version)
                return
            # A save has probably superseded a part since the head was read.
            if not (heads := self._table.get([collection.head(id)])):
                return
            (newer,) = heads.values()
            if newer["revision"] == head["revision"]:
                raise LookupError("one of its parts is missing")
            head = newer
        raise Conflict

    def _bodies(self, keys: Sequence[ItemKey]) -> list[bytes]:
        for key, item in self._table.get(k for k in keys if k not in self._parts).items():
            self._parts[key] = zlib.decompress(item["body"])
        found = [key for key in keys if key in self._parts]
        for key in found:
            self._parts.move_to_end(key)
        while len(self._parts) > _CACHED_PARTS:
            self._parts.popitem(last=False)
        return [self._parts[key] for key in found]


def items_of[K: (str, Key), T](
    collection: Collection[K, T], id: K, value: T, old: _Version | None = None
) -> tuple[Item, dict[ItemKey, Item], _Version]:
    """The head, the parts that the old version lacks, and the version that they make."""
    plain, stored = codec.plain(value), list(old.parts.items()) if old else []
    parts, new = {}, {}
    for index, body in enumerate(split(plain, collection.rows, len(stored))):
        if index < len(stored) and stored[index][1] == body:
            name = stored[index][0]
        else:
            name = token()[:_PART_NAME_LENGTH]
            new[collection.part(id, name)] = {"body": zlib.compress(body)}
        parts[name] = body
    head = {"body": zlib.compress(codec.text(plain).encode()), "revision": token()}
    version = _Version(str(head["revision"]), parts)
    return head | ({"parts": " ".join(parts)} if parts else {}), new, version
