"""The stored groups, records and ledgers, and the few items of the whole installation."""

import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from operator import itemgetter

from tagbind.aws.errors import ReadError
from tagbind.core.binding.matching import Catalog
from tagbind.core.findings import Finding
from tagbind.core.model import GROUP, Group, group_key
from tagbind.core.model.ledger import Ledger
from tagbind.core.model.records import Record
from tagbind.key import Key
from tagbind.store import codec, format1
from tagbind.store.documents import DOCUMENTS, Collection, Documents, VersionedMap
from tagbind.store.parts import Rows
from tagbind.store.table import Item, ItemKey, Table, sharded


def _same(key: Key) -> Key:
    return key


def _arn(key: Key) -> str:
    return key.id


def _last_word(key: str) -> str:
    """An instance or task is its own only member, so its rows in a ledger all share one part."""
    return key.rpartition("/")[2]


GROUPS = Collection("groups", Group, group_key, _arn)
RECORDS = Collection(
    "workloads",
    Record,
    _same,
    _same,
    rows=(
        Rows(("workload", "members"), itemgetter("id"), order=itemgetter("id")),
        Rows(("workload", "notes"), str),
    ),
)
LEDGERS = Collection(
    "ledgers",
    Ledger,
    group_key,
    _arn,
    rows=(
        Rows(("entries",), itemgetter("member"), order=lambda entry: str(entry["target"])),
        Rows(("links",), lambda link: _last_word(link[0][2]), order=list),
        Rows(("seen",), _last_word),
    ),
)
CONTROL = "control"
# The pause is kept with the documents, which only the reconciler's role may write.
INSTALLATION = sharded(DOCUMENTS, "installation")
_SWEEP = (CONTROL, "sweep")


def state_of[T](controller: str, shape: type[T]) -> Collection[Key, T]:
    return Collection(controller, shape, _same, _same)


class NeedsUpgrade(ReadError):
    def __init__(self) -> None:
        super().__init__("the table is being upgraded from format 1, which takes a moment")


@dataclass(frozen=True, slots=True)
class Sweep:
    at: float = 0
    succeeded: float = 0
    tick: int = 0  # Which slice the audit has reached.
    audit_seconds: float = 0  # How long a whole audit takes at the present size.
    findings: tuple[Finding, ...] = ()


codec.declare(Sweep, "at succeeded tick audit_seconds findings")


@dataclass(frozen=True, slots=True)
class Control:
    paused_at: float = 0
    ready: bool = True  # False until the table has been marked as format 2.
    sweep: Sweep = field(default_factory=Sweep)
    events: Mapping[str, float] = field(default_factory=dict)  # When each type last arrived.
    items: Mapping[ItemKey, Item] = field(default_factory=dict)

    @property
    def paused(self) -> bool:
        return bool(self.paused_at)


@dataclass(frozen=True, slots=True)
class Loaded:
    groups: VersionedMap[str, Group]
    records: VersionedMap[Key, Record]
    ledgers: VersionedMap[str, Ledger]
    paused: bool


class Store:
    def __init__(self, table: Table) -> None:
        self._table = table
        self.documents = Documents(table)
        self._catalog: tuple[str | None, Catalog] | None = None

    def load(
        self,
        groups: Iterable[str] = (),
        workloads: Iterable[Key] = (),
        ledgers: Iterable[str] = (),
    ) -> Loaded:
        """Raises NeedsUpgrade rather than mistake a format 1 table for an empty one."""
        keys = [
            *map(GROUPS.head, groups),
            *map(RECORDS.head, workloads),
            *map(LEDGERS.head, ledgers),
        ]
        items = self._table.get([INSTALLATION, *keys])
        installation = self._checked(items.get(INSTALLATION, {}))
        return Loaded(
            self.documents.open(GROUPS, items.values()),
            self.documents.open(RECORDS, items.values()),
            self.documents.open(LEDGERS, items.values()),
            paused="paused_at" in installation,
        )

    def known(self, keys: Iterable[Key]) -> set[Key]:
        """Those of the groups and workloads that are stored."""
        heads = {GROUPS.head(k.id) if k.kind == GROUP else RECORDS.head(k): k for k in keys}
        items = self._table.get([INSTALLATION, *heads]) if heads else {}
        if missing := heads.keys() - items.keys():
            self._checked(items.get(INSTALLATION, {}))
        return {key for head, key in heads.items() if head not in missing}

    def groups(self) -> VersionedMap[str, Group]:
        return self.documents.all(GROUPS)

    def records(self, of: Key | None = None) -> VersionedMap[Key, Record]:
        """All of them, or those of one account and kind."""
        return self.documents.all(RECORDS, str(of or ""))

    def records_of(self, keys: Iterable[Key]) -> VersionedMap[Key, Record]:
        return self.documents.get(RECORDS, keys)

    def revisions(self, keys: Iterable[Key]) -> dict[Key, str]:
        """Of these records, as this worker last saw them."""
        copies = {key: self.documents.copy_of(RECORDS, key) for key in keys}
        return {key: copy.version.revision if copy else "" for key, copy in copies.items()}

    def records_at(self, revisions: Mapping[Key, str]) -> dict[Key, Record]:
        """At those revisions or later. One that this worker has already is not read again."""
        copies = {key: self.documents.copy_of(RECORDS, key) for key in revisions}
        have = {k: c.value for k, c in copies.items() if c and c.version.revision == revisions[k]}
        return have | self.records_of(key for key in revisions if key not in have)

    def ledgers(self, arns: Iterable[str]) -> VersionedMap[str, Ledger]:
        return self.documents.get(LEDGERS, arns)

    def states[T](
        self, controller: str, keys: Iterable[Key], shape: type[T]
    ) -> VersionedMap[Key, T]:
        """What a controller keeps for each of these subjects."""
        return self.documents.get(state_of(controller, shape), keys)

    def catalog(self, version: str | None) -> Catalog:
        """Every group, read again unless `version` is known and is what it was last time."""
        if version is None or self._catalog is None or self._catalog[0] != version:
            self._catalog = version, Catalog(self.groups().values())
        return self._catalog[1]

    def everything(self, *, consistent: bool) -> tuple[Control, list[Item]]:
        """The installation's own items, and the heads of all documents."""
        heads = self._table.query_shards(DOCUMENTS, consistent=consistent)
        installation = next((head for head in heads if head["sk"] == INSTALLATION[1]), {})
        return self._control(installation), [head for head in heads if head is not installation]

    def control(self) -> Control:
        return self._control(self._table.get([INSTALLATION]).get(INSTALLATION, {}))

    def is_ready(self) -> bool:
        return "ready" in self._table.get([INSTALLATION]).get(INSTALLATION, {})

    def set_ready(self) -> None:
        self._table.update(INSTALLATION, "SET #ready = :yes", yes=1)

    def set_paused(self, paused: bool, at: float | None = None) -> None:
        change = (
            "SET #paused_at = if_not_exists(#paused_at, :at)" if paused else "REMOVE #paused_at"
        )
        self._table.update(INSTALLATION, change, at=at or time.time())

    def save_sweep(self, sweep: Sweep) -> None:
        self._table.put(_SWEEP, {"body": codec.pack(sweep)})

    def save_event(self, type: str, at: float) -> None:
        self._table.put((CONTROL, f"event:{type}"), {"type": type, "at": at})

    def _checked(self, installation: Item) -> Item:
        if "ready" not in installation and format1.is_present(self._table):
            raise NeedsUpgrade
        return installation

    def _control(self, installation: Item) -> Control:
        self._checked(installation)
        items = {(CONTROL, item["sk"]): item for item in self._table.query(CONTROL)}
        return Control(
            paused_at=installation.get("paused_at", 0),
            ready="ready" in installation,
            sweep=codec.unpack(items[_SWEEP]["body"], Sweep) if _SWEEP in items else Sweep(),
            events={item["type"]: item["at"] for item in items.values() if "type" in item},
            items=items,
        )
