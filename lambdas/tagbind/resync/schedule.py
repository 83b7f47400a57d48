"""Which audits one sweep sends, and when. Each sweep takes a slice, spread over its period."""

import math
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tagbind.app import App
from tagbind.aws.shapes import chunks
from tagbind.core.findings import Code
from tagbind.core.model import group_key
from tagbind.elb.groups import ARNS_PER_CALL
from tagbind.elb.rate import RATE, routine_line_ends
from tagbind.key import Key
from tagbind.resync.audit import GROUPS, HOOKS, IDLE_WORKLOADS, TAGS, WORKLOADS
from tagbind.resync.discovery import Discovery
from tagbind.resync.snapshot import Snapshot

# An audit makes 21 calls for 20 groups, and leaves a fifth of tagbind's rate for other work.
_CALLS_PER_GROUP = 1.05
_AUDIT_SHARE = 0.8
# A group's audit also loads its workloads' records, so crowded groups go in smaller batches.
_RECORDS_PER_AUDIT = 5000
_TAGS_PER_AUDIT, _HOOKS_PER_AUDIT = 200, 20
# Seconds between audits of what may have changed, and between look-ups of DNS names.
_CHANGED_APART, _NAMES_APART = 0.2, 0.6


class Audit(NamedTuple):
    name: str
    keys: tuple[Key, ...]


@dataclass(frozen=True, slots=True)
class Schedule:
    audits: list[tuple[Audit, int]]  # Each with its delay.
    tick: int
    seconds: float  # How long it takes to audit every group.


def plan(app: App, snapshot: Snapshot, found: Discovery, now: float, *, full: bool) -> Schedule:
    period, tick = app.settings.sweep_seconds, snapshot.control.sweep.tick
    slices = max(app.settings.audit_seconds // period, 1)
    group_seconds = len(snapshot.groups) * _CALLS_PER_GROUP / (app.settings.elb_rate * _AUDIT_SHARE)
    group_slices = max(slices, math.ceil(group_seconds / period))
    groups = sorted(snapshot.groups) if full else _slice(snapshot.groups, tick, group_slices)
    # ELB announces no recovery, and an alarm should not last until the group's next audit.
    groups += sorted(_without_a_healthy_target(snapshot).difference(groups))[:ARNS_PER_CALL]
    # While the rate is booked beyond this sweep, more ELB audits would only lengthen the line.
    if routine_line_ends(snapshot.control.items.get(RATE, {})) > now + period and not full:
        groups = []

    known = [key for key in snapshot.records if app.sources.knows(key)]
    workloads = sorted(known) if full else list(_workload_slice(app, known, tick, slices))
    hooked = [key for key in workloads if snapshot.records[key].workload.scaling_groups]
    unready = _unready(snapshot).intersection(known)
    pressing = found.workloads | unready
    idle = [key for key in workloads if key not in pressing]
    retagged = _batches(TAGS, map(group_key, sorted(found.groups)), _TAGS_PER_AUDIT)
    routine = [
        *_of_workloads(app, idle, WORKLOADS if full else IDLE_WORKLOADS),
        *_batches(HOOKS, hooked, _HOOKS_PER_AUDIT),
    ]
    audits = [
        *_spread(retagged, min(len(retagged) * _CHANGED_APART, period / 2)),
        *of_changed(app, pressing, known),
        *_spread(routine, min(len(routine), period)),
        *_spread(_of_groups(snapshot, groups), group_seconds if full else period),
        # No event says that a listener or an alias has appeared, so those get a second look.
        *((audit, period // 2) for audit in _of_workloads(app, sorted(unready))),
    ]
    return Schedule(audits, tick if full else tick + 1, group_slices * period)


def of_changed(app: App, keys: set[Key], known: Iterable[Key]) -> list[tuple[Audit, int]]:
    """The audits of workloads that may have changed, each with its delay."""
    period = app.settings.sweep_seconds
    names = {key for key in keys.intersection(known) if app.sources.of(key).resolves}
    others = _of_workloads(app, sorted(keys - names))
    return [
        *_spread(others, min(len(others) * _CHANGED_APART, period / 2)),
        *_spread(_of_workloads(app, sorted(names)), min(len(names) * _NAMES_APART, period)),
    ]


def _slice[K: (str, Key)](
    ids: Iterable[K], tick: int, slices: int, by: Callable[[K], str] = str
) -> list[K]:
    """By hash, so that an id keeps its slice while others come and go."""
    return sorted(id for id in ids if zlib.crc32(by(id).encode()) % slices == tick % slices)


def _workload_slice(app: App, keys: Iterable[Key], tick: int, slices: int) -> Iterator[Key]:
    """A kind that fits one read is audited whole, and not in five nearly empty parts."""
    for source, some in app.sources.split(keys).items():
        if len(some) > source.audit_batch:
            yield from _slice(some, tick, slices, source.read_with)
        elif _slice([source.key("")], tick, slices):
            yield from sorted(some)


def _spread(audits: Sequence[Audit], seconds: float) -> list[tuple[Audit, int]]:
    return [(audit, int(index * seconds / len(audits))) for index, audit in enumerate(audits)]


def _batches(name: str, keys: Iterable[Key], size: int) -> list[Audit]:
    return [Audit(name, tuple(batch)) for batch in chunks(keys, size)]


def _of_workloads(app: App, keys: Iterable[Key], name: str = WORKLOADS) -> list[Audit]:
    return [
        *_batches(name, some, source.audit_batch)
        for source, some in app.sources.split(keys).items()
    ]


def _of_groups(snapshot: Snapshot, arns: Sequence[str]) -> list[Audit]:
    batches: list[list[str]] = []
    records = 0
    for arn in arns:
        records += len(snapshot.linked.get(arn, ()))
        if not batches or len(batches[-1]) == ARNS_PER_CALL or records > _RECORDS_PER_AUDIT:
            batches.append([])
            records = len(snapshot.linked.get(arn, ()))
        batches[-1].append(arn)
    return [Audit(GROUPS, tuple(map(group_key, batch))) for batch in batches]


def _without_a_healthy_target(snapshot: Snapshot) -> set[str]:
    return {
        arn
        for arn, ledger in snapshot.ledgers.items()
        if any(finding.code == Code.NO_HEALTHY_TARGET for finding in ledger.findings)
    }


def _unready(snapshot: Snapshot) -> set[Key]:
    names = {finding.resource for finding in snapshot.findings() if finding.code == Code.NOT_READY}
    return {key for key, record in snapshot.records.items() if record.workload.name in names}
