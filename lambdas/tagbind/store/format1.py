"""The reader of format 1, which is what version 0.1 stored.

It had no account in its keys, named a workload `KIND:LOCATOR`, and kept each ledger in the item of
its group's job. Its history, last sweep and event times are stored the same way in format 2.
"""

import json
import zlib
from collections.abc import Iterator
from typing import Any, cast

from tagbind.core.model import Group, group_key
from tagbind.core.model.ledger import Ledger
from tagbind.core.model.records import Record
from tagbind.core.model.requests import ReconcileRequest, RefreshRequest
from tagbind.key import Key
from tagbind.store import codec
from tagbind.store.table import Item, Table

GROUPS, WORKLOADS, JOBS = "groups", "workloads", "jobs"
GROUP_JOB, HOOK_JOB = "group:", "hook:"
# Version 0.1 reads this item before it writes to AWS, and stops if the item's format is newer.
PAUSE = ("control", "pause")
RATES = (("control", "rate:urgent"), ("control", "rate:routine"))
# Version 0.1 has written at least one of these if it has ever run.
_WITNESSES = (PAUSE, ("control", "sweep"), (JOBS, "catalog"))
_FLAGS = ("lease", "asked", "suspected", "wake", "behind")

type Raw = dict[str, Any]


def is_present(table: Table) -> bool:
    """Whether version 0.1 has used this table. Ask only of one that is not marked as format 2."""
    return any(item["format"] == 1 for item in table.get(_WITNESSES).values())


def paused_at(table: Table) -> float:
    return float(table.get([PAUSE]).get(PAUSE, {}).get("at", 0))


def fence(table: Table) -> None:
    """Stops version 0.1 for good, whether it is still running or is deployed again."""
    table.put(PAUSE, {})


def job_of_message(raw: Raw) -> str | None:
    """The job that a format 1 message is for. Empty for an audit, and None for a newer message."""
    if "turn" in raw:
        return cast(str, raw["job"])
    return "" if {"of", "ids"} <= raw.keys() else None


def is_owed_a_pass(job: Item) -> bool:
    return any(flag in job for flag in _FLAGS)


def inbox(job: str) -> str:
    return f"inbox:{job}"


class Reader:
    def __init__(self, account: str) -> None:
        self._account = account

    def key(self, id: str) -> Key:
        kind, _, locator = id.partition(":")
        return group_key(id) if kind == "arn" else Key(self._account, kind, locator)

    def group(self, item: Item) -> Group:
        return codec.build(_body(item), Group)

    def record(self, item: Item) -> Record:
        raw = _body(item)
        workload, drained = raw["workload"], raw.get("drained", [])
        id = workload.pop("id")
        workload["key"] = key = self.key(id)
        workload["parents"] = [self.key(parent) for parent in workload.get("parents", [])]
        # The other notes were a source's working state, which its next read makes again.
        workload["notes"] = {
            name: _note(note)
            for name, note in workload.get("notes", {}).items()
            if name.startswith("i-") or key.kind in ("service", "task")
        }
        raw |= {"drained": id in drained, "drained_members": [m for m in drained if m != id]}
        return codec.build(raw, Record)

    def ledger(self, job: Item) -> Ledger:
        raw = _body(job)
        for entry in raw.get("entries", []):
            entry["workload"] = self.key(entry["workload"])
        # A link was `ID|PORT|SLOT|VPC`, and an Auto Scaling group's name can hold a `|`.
        links = (link.rsplit("|", 3) for link in raw.get("links", []))
        raw["links"] = sorted((self.key(id), "|".join(route)) for id, *route in links)
        raw["seen"] = {str(key): "" for key in self.seen(job)}
        return codec.build(raw, Ledger)

    def seen(self, job: Item) -> list[Key]:
        """The workloads that a group's or a hook's last pass knew of."""
        return [self.key(id) for id in _body(job).get("seen", {}) if id]

    def retries(self, job: Item) -> Iterator[RefreshRequest]:
        """The reads that a job had put off. They may be all that is left of a Spot warning."""
        for entry in _body(job).get("entries", []):
            yield from map(self._refresh, entry.get("hints", []))

    def requests(self, job: str, item: Item) -> list[RefreshRequest] | list[ReconcileRequest]:
        raws = _body(item)
        if job.startswith(HOOK_JOB):
            return [ReconcileRequest(self.key(id)) for id in raws]
        if job.startswith(GROUP_JOB):
            return [self._reconcile(raw) for raw in raws]
        return [self._refresh(raw) for raw in raws]

    def _refresh(self, raw: Raw) -> RefreshRequest:
        note = raw.get("note") and _note(raw["note"])
        return codec.build(raw | {"key": self.key(raw["id"]), "note": note}, RefreshRequest)

    def _reconcile(self, raw: Raw) -> ReconcileRequest:
        workload = self.key(raw["workload"]) if "workload" in raw else None
        return codec.build(raw | {"workload": workload}, ReconcileRequest)


def _body(item: Item) -> Any:
    return json.loads(zlib.decompress(item["body"])) if item.get("body") else {}


def _note(raw: Raw) -> Raw:
    return raw | {"final": raw.get("fatal", False)}
