"""The reads that Auto Scaling groups and node groups share, and which of them can be saved."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import ClassVar

from tagbind.aws.errors import FAILURES
from tagbind.core.findings import Code
from tagbind.core.model import Life, Member, Note, Workload
from tagbind.core.plan.hooks import SCALING_GROUP
from tagbind.key import Key
from tagbind.sources.autoscaling import lifecycle, listing
from tagbind.sources.autoscaling.listing import Listed, ScalingGroup
from tagbind.sources.autoscaling.members import Membership
from tagbind.sources.ec2 import machines
from tagbind.sources.source import Permission, Source, Subject

# Above this size, a second call costs less than a reply that lists every instance.
_LARGE = 100
# Seconds until the next read, when this one put EC2 off, lagged, saw a state whose end has no
# event, or got no answer for a zone.
_AT_ONCE, _LAG_POLL, _STATE_POLL, _OUTAGE_POLL = 0.1, 2, 5, 15


class ScalingSource(Source):
    """A source whose workloads are made of Auto Scaling groups."""

    permissions: ClassVar[tuple[Permission, ...]] = (
        *machines.PERMISSIONS,
        Permission("autoscaling:DescribeAutoScalingGroups"),
        Permission("autoscaling:DescribeAutoScalingInstances"),
        Permission("autoscaling:DescribeLifecycleHooks"),
        Permission("autoscaling:DescribeWarmPool"),
    )

    has_parts = True
    recheck_focus = "unsettled"  # Names no instance: the stored state says which to read.

    def parts(self, workload: Workload) -> Iterable[Key]:
        instances = (Key(self.account, machines.KIND, member.id) for member in workload.members)
        groups = (Key(self.account, SCALING_GROUP, name) for name in workload.scaling_groups)
        return [key for key in (*instances, *groups) if key != workload.key]

    def after_event(self, member: Member, note: Note) -> Member:
        if not note.group:
            return machines.after_event(member, note)
        if member.life == Life.SERVING and note.at < member.since:
            return member  # It may be back from a warm pool or a new root volume. A read decides.
        return (
            member if member.waits_in else lifecycle.in_state(member, Listed(note.group, note.fact))
        )

    def recheck(self, workload: Workload, now: float) -> float | None:
        state = workload.state.scaling
        if state.deferred:
            return _AT_ONCE
        if any(finding.code == Code.READ_FAILED for finding in workload.findings):
            return _OUTAGE_POLL
        if state.unsettled:
            return _LAG_POLL
        return _STATE_POLL if any(map(lifecycle.ends_unannounced, state.states.values())) else None

    def fallback(self, last: Workload, notes: Mapping[str, Note], now: float) -> Workload:
        """While EC2 or EKS cannot be read, Auto Scaling's own listing still shows who has left."""
        last = super().fallback(last, notes, now)
        if not last.members:
            return last
        try:
            groups = list(listing.by_name(self.clients, last.scaling_groups).values())
            membership = self._membership(Subject(last.key, last, notes).as_of(now), groups, now)
        except FAILURES:
            return last
        return membership.workload(last.tags, {})

    def _list(
        self, names: Mapping[Key, Sequence[str]], subjects: Sequence[Subject]
    ) -> dict[Key, list[ScalingGroup]]:
        """Each workload's groups. Those of all the subjects are read together."""
        few = {
            s.key: ids
            for s in subjects
            if s.key in names and (ids := _few_of_many(s, names[s.key]))
        }
        whole = (*names[key] for key in names if key not in few)
        found = listing.by_name(self.clients, whole)
        groups = {key: [found[name] for name in names[key] if name in found] for key in names}
        return groups | {s.key: self._list_few(s, few[s.key]) for s in subjects if s.key in few}

    def _list_few(self, subject: Subject, ids: set[str]) -> list[ScalingGroup]:
        """The one group, with these instances read afresh and the others as they were."""
        assert subject.last is not None
        states, fresh = subject.state.scaling.states, listing.instances_by_id(self.clients, ids)
        groups = listing.by_name(self.clients, subject.last.scaling_groups, instances=False)
        for name, group in groups.items():
            others = subject.members.keys() - ids
            known = {
                id: Listed(name, states.get(id, lifecycle.IN_SERVICE)) for id in others
            } | fresh
            instances = {
                id: each
                for id, each in known.items()
                if each.group == name and not lifecycle.is_warm(each.state)
            }
            return [replace(group, instances=instances)]
        return []

    def _membership(
        self, subject: Subject, groups: Sequence[ScalingGroup], now: float
    ) -> Membership:
        # An instance on its way into or out of a warm pool is listed by the pool alone.
        noted = (id for id, note in subject.notes.items() if note.final)
        concerned = {*subject.members, *named_instances(subject), *noted}
        unlisted = concerned - listing.instances_of(groups).keys()
        warm = {
            id: each
            for group in groups
            if unlisted and group.has_warm_pool
            for id, each in listing.warm_pool(self.clients, group.name).items()
            if id in unlisted and each.state in lifecycle.LEAVING
        }
        return Membership(subject, groups, warm, self.keys, now)

    def _workloads(
        self, reads: Sequence[tuple[Subject, Mapping[str, str], Sequence[ScalingGroup]]], now: float
    ) -> Iterator[Workload]:
        """A workload for each subject, with its tags and groups. They share the calls to EC2."""
        memberships = [self._membership(subject, groups, now) for subject, _, groups in reads]
        wanted = {each: each.to_describe() for each in memberships}
        # A departure is stored first and EC2 asked straight after, in case EC2 hangs. Never twice
        # in a row, or a stream of departures would keep their replacements out.
        deferred = {
            each
            for each in memberships
            if wanted[each] and not each.subject.state.scaling.deferred and each.has_departures()
        }
        zones = {id: m.listed[id].zone for m in wanted if m not in deferred for id in wanted[m]}
        found, failed = machines.read_by_zone(self.clients, zones)
        for membership, (_, tags, _) in zip(memberships, reads, strict=True):
            ids = set(wanted[membership])
            if membership in deferred:
                yield membership.workload(tags, {}, deferred=ids)
            else:
                yield membership.workload(tags, found, failed=ids & failed)


def differs(workload: Workload | None, groups: Sequence[ScalingGroup]) -> bool:
    fingerprint = listing.fingerprint(groups, listing.instances_of(groups))
    return workload is None or workload.state.scaling.listing != fingerprint


def named_instances(subject: Subject) -> set[str]:
    return {id for id in subject.focus if id.startswith("i-")}


def _few_of_many(subject: Subject, names: Sequence[str]) -> set[str]:
    """The instances to ask Auto Scaling about, if that can stand in for a large group's listing."""
    last, state = subject.last, subject.state.scaling
    if not (last and subject.focus and state.listing) or len(last.members) <= _LARGE:
        return set()
    ids = named_instances(subject).union(state.unsettled)
    ids.update(id for id, each in state.states.items() if lifecycle.ends_unannounced(each))
    is_one_group = len(names) == 1 and tuple(names) == last.scaling_groups
    return ids if is_one_group and len(ids) <= listing.INSTANCES_PER_CALL else set()
