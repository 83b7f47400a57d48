"""Stores what was learnt of workloads, and asks each controller that it concerns."""

import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from tagbind.aws.errors import FAILURES
from tagbind.controllers import links
from tagbind.controllers.context import TaskContext
from tagbind.controllers.followers import FOLLOWERS
from tagbind.core.binding.links import bind
from tagbind.core.binding.matching import Catalog
from tagbind.core.model import Life, Workload
from tagbind.core.model.deployments import RETIRED
from tagbind.core.model.records import Record
from tagbind.core.model.requests import ReconcileRequest, RefreshRequest
from tagbind.core.plan.desired import needs_subnets
from tagbind.key import Key
from tagbind.sources.source import Subject
from tagbind.store.documents import VersionedMap
from tagbind.store.table import Conflict
from tagbind.workqueue.priority import Priority

_SAVE_ATTEMPTS = 3


class Records:
    def __init__(self, ctx: TaskContext, stored: VersionedMap[Key, Record]) -> None:
        self._ctx, self._app = ctx, ctx.app
        self.stored = stored
        self.ledgers = links.ledgers_for(ctx.app, stored.values())
        self._subnets: dict[str, tuple[str, ...] | None] = {}

    @cached_property
    def catalog(self) -> Catalog:
        return links.catalog(self._app)

    def update(self, cause: RefreshRequest, workload: Workload | None, read_at: float = 0) -> bool:
        """Stores what a read found. Returns whether anything changed."""
        for _ in range(_SAVE_ATTEMPTS):
            with suppress(Conflict):
                return self._save(cause, workload, read_at)
            # An overdue event was applied during the read. Starting again could starve a slow
            # read for as long as members keep stopping, so the two are merged.
            if (newer := self._reload(cause.key)) and workload:
                source = self._app.sources.of(cause.key)
                workload = source.apply_events(workload, newer.workload.notes, time.time())
        raise Conflict

    def apply_events(self, cause: RefreshRequest, requests: Sequence[RefreshRequest]) -> bool:
        """Applies final events to the stored workload. Returns whether anything changed."""
        source = self._app.sources.of(cause.key)
        for _ in range(_SAVE_ATTEMPTS):
            if (last := self.stored.get(cause.key)) is None:
                return False
            notes = Subject.of(cause.key, last.workload, requests).notes
            with suppress(Conflict):
                return self._save(cause, source.apply_events(last.workload, notes, time.time()))
            # A newer read may have been stored. Writing over it would drop the members it found.
            self._reload(cause.key)
        raise Conflict

    def confirm(self, key: Key, group: str, read_at: float) -> None:
        """Answers a group that waits for a fresh read of this workload."""
        subnets = self._subnets_for(group, self.stored.get(key))
        reply = ReconcileRequest(key, read_at=read_at, confirms=True, subnets=subnets)
        self._ctx.outbox.reconcile(group, reply)

    def _save(self, cause: RefreshRequest, workload: Workload | None, read_at: float = 0) -> bool:
        """Links the workload to its groups and stores that, unless it is stored already."""
        last, record = self.stored.get(cause.key), None
        if workload:
            record = bind(workload, last, self.catalog, self.ledgers, self._app.keys, time.time())
        if record == last:
            return False
        self.stored.save(cause.key, record)
        self._announce(cause, last, record, read_at)
        return True

    def _reload(self, key: Key) -> Record | None:
        self.stored.refresh(self._app.store.load(workloads=[key]).records, key)
        return self.stored.get(key)

    def _announce(
        self, cause: RefreshRequest, last: Record | None, record: Record | None, read_at: float
    ) -> None:
        outbox, groups = self._ctx.outbox, self.catalog.groups
        request = ReconcileRequest(cause.key, cause.at, cause.swept, read_at)
        if (last and last.digest()) != (record and record.digest()):
            dying = _has_lost_a_member(last, record)
            hurry = dying or self._ctx.priority.is_urgent  # Neither may wait for EC2.
            arns = sorted({*version.groups for version in (last, record) if version})
            for rank, arn in enumerate(arns):
                subnets = None if hurry else self._subnets_for(arn, record)
                # A `lambda` group's pass calls Lambda, which an urgent worker must never wait for.
                urgent = dying and not (arn in groups and groups[arn].type == "lambda")
                priority = Priority.URGENT if urgent else None
                outbox.reconcile(arn, replace(request, subnets=subnets), priority, rank)
        for follower in () if self._app.settings.observe else FOLLOWERS:
            before, after = follower.desired(last, groups), follower.desired(record, groups)
            for subject in sorted(before.keys() | after.keys()):
                if before.get(subject) != after.get(subject):
                    outbox.ask(follower.name, subject, request)
        for finding in record.findings if record else ():
            if not last or finding not in last.findings:
                self._app.report(finding)

    def _subnets_for(self, arn: str, record: Record | None) -> tuple[str, ...] | None:
        """A group's own pass calls nothing but ELB, so these come with the workload's news."""
        group = self.catalog.groups.get(arn)
        if not (group and record and needs_subnets(group, record)):
            return None
        if group.vpc not in self._subnets:
            self._subnets[group.vpc] = None
            with suppress(*FAILURES):
                self._subnets[group.vpc] = tuple(map(str, self._app.groups.subnets(group.vpc)))
        return self._subnets[group.vpc]


def holders(ctx: TaskContext, parts: Iterable[Key]) -> Mapping[Key, list[Key]]:
    """For each instance or scaling group, the workloads that had it when they were last read."""
    found: dict[Key, list[Key]] = {part: [] for part in parts}
    for source in ctx.app.sources.in_account(ctx.key.account) if found else ():
        if source.has_parts:
            for key, record in ctx.app.store.records(source.key("")).items():
                for part in found.keys() & source.parts(record.workload):
                    found[part].append(key)
    return found


def _has_lost_a_member(last: Record | None, record: Record | None) -> bool:
    return not _alive(last) <= _alive(record)


def _alive(record: Record | None) -> set[tuple[str, str, Life]]:
    """A serving member is counted as leaving too, so that each step towards its end is a loss.

    A task that a rollout has retired still runs, so its removal does not compete with the dead's.
    """
    if record is None or record.drained:
        return set()
    drained = set(record.drained_members)
    return {
        (member.id, address.value, life)
        for member in record.workload.members
        if (member.life != Life.OUT or member.state == RETIRED) and member.id not in drained
        for address in member.addresses
        for life in {Life.SERVING if member.state == RETIRED else member.life, Life.LEAVING}
    }
