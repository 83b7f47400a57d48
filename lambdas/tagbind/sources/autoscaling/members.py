"""A workload's members, from Auto Scaling's listing and as much as EC2 was asked. Makes no call."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from tagbind.core.model import Life, Member, SourceState, Workload
from tagbind.core.model.states import ScalingState
from tagbind.core.tags.keys import TagKeys
from tagbind.sources.autoscaling import lifecycle, listing, workloads
from tagbind.sources.autoscaling.events import GONE
from tagbind.sources.autoscaling.lifecycle import IN_SERVICE, SUSPENDED, TERMINATING_WAIT
from tagbind.sources.autoscaling.listing import Listed, ScalingGroup
from tagbind.sources.ec2 import machines
from tagbind.sources.source import LAG, Subject, dated

if TYPE_CHECKING:
    from types_boto3_ec2.type_defs import InstanceTypeDef

UNSEEN = "not yet visible in EC2"
# For this long after it joined, no number of listings that omit a member is believed.
_JUST_JOINED = 5


class Membership:
    """One read of one workload: first who belongs to it, then what each of them is."""

    def __init__(
        self,
        subject: Subject,
        groups: Sequence[ScalingGroup],
        warm: Mapping[str, Listed],
        keys: TagKeys,
        now: float,
    ) -> None:
        self.subject, self.groups, self._keys, self._now = subject, groups, keys, now
        self._last, self._stored = subject.members, subject.state.scaling
        self._events = {id: note for id, note in subject.notes.items() if note.group}
        self._ec2_notes = {id: note for id, note in subject.notes.items() if not note.group}
        self._closed = {group.name for group in groups if not group.admits}
        self._lagging: set[str] = set()
        self._missing: set[str] = set()
        shown = {**warm, **listing.instances_of(groups)}
        ids = sorted(shown.keys() | self._last.keys() | self._events.keys())
        believed = {id: self._believe(id, shown.get(id, Listed())) for id in ids}
        self.listed = {id: listed for id, listed in believed.items() if listed.state}

    def to_describe(self) -> list[str]:
        """The instances that EC2 must be asked about."""
        if not self.subject.focus:
            return list(self.listed)
        named = {*self.subject.focus - self._events.keys(), *self._stored.unsettled}
        return [
            id
            for id, listed in self.listed.items()
            if self._is_joining(id, listed) or (id in named and self._may_serve(id, listed))
        ]

    def has_departures(self) -> bool:
        """Whether the listing alone takes out a member, or starts one leaving."""
        return any(
            id not in self.listed or self._member(id, None).life != last.life
            for id, last in self._last.items()
            if last.life != Life.OUT
        )

    def workload(
        self,
        tags: Mapping[str, str],
        found: Mapping[str, InstanceTypeDef],
        *,
        deferred: Collection[str] = (),
        failed: Collection[str] = (),
    ) -> Workload:
        """EC2 was not asked about the `deferred`, and could not answer for the `failed`."""
        members = tuple(self._member(id, found.get(id)) for id in self.listed)
        notes = {id: note for id, note in self._events.items() if id in self._lagging}
        for id in self._ec2_notes.keys() & self.listed.keys():
            kept = {id: self._ec2_notes[id]}
            notes |= machines.notes_of(found[id], kept) if id in found else kept
        awaited = {member.id for member in members if self._awaits_ec2(member)}
        in_group = {
            id: each for id, each in self.listed.items() if not lifecycle.is_warm(each.state)
        }
        state = ScalingState(
            listing=listing.fingerprint(self.groups, in_group),
            states={id: each.state for id, each in self.listed.items() if each.state != IN_SERVICE},
            unsettled=tuple(sorted({*self._lagging, *awaited, *deferred, *failed})),
            deferred=bool(deferred),
            missing=tuple(sorted(self._missing)),
            drain_copy=self._drain_copy(members),
        )
        workload = workloads.assemble(self.subject, tags, self.groups, members, failed)
        return replace(workload, notes=notes, state=SourceState(scaling=state))

    def _before(self, id: str) -> str:
        return self._stored.states.get(id, IN_SERVICE) if id in self._last else ""

    def _believe(self, id: str, shown: Listed) -> Listed:
        """The instance's lifecycle state. A listing that lags never moves it backwards."""
        last, before, event = self._last.get(id), self._before(id), self._events.get(id)
        if event and lifecycle.lags_event(shown.state, event, self._now):
            self._lagging.add(id)
            if event.final:
                return Listed(event.group, TERMINATING_WAIT, shown.zone)
        if last is None:
            return shown
        if not shown.state and (last.life != Life.OUT or last.waits_in):
            # With no event to back it, one absence may be a lagging or empty reply.
            confirmed = id in self._stored.missing and self._now > last.since + _JUST_JOINED
            if confirmed or (event and event.fact == GONE):
                return shown
            self._missing.add(id)
        elif not lifecycle.lags_last_read(shown.state, before, last, self._now):
            return shown
        self._lagging.add(id)
        return Listed(shown.group or last.waits_in, before, shown.zone)

    def _is_barred(self, id: str, listed: Listed) -> bool:
        """A suspension keeps out whoever is not serving yet, and leaves the others alone."""
        last = self._last.get(id)
        return listed.group in self._closed and (last is None or last.life == Life.OUT)

    def _may_serve(self, id: str, listed: Listed) -> bool:
        if listed.state == IN_SERVICE:
            return not self._is_barred(id, listed)
        last = self._last.get(id)
        return listed.state in lifecycle.LEAVING and last is not None and last.life != Life.OUT

    def _is_joining(self, id: str, listed: Listed) -> bool:
        last = self._last.get(id)
        if last and (last.life == Life.SERVING or id in self._ec2_notes):
            return False
        return listed.state == IN_SERVICE and not self._is_barred(id, listed)

    def _awaits_ec2(self, member: Member) -> bool:
        """Whether it has just come into service, and EC2 has yet to show it running."""
        id, listed = member.id, self.listed[member.id]
        entering = self._before(id) != IN_SERVICE or id in self._stored.unsettled
        is_late = member.life == Life.OUT and self._is_joining(id, listed)
        return entering and is_late and self._now < member.since + LAG

    def _member(self, id: str, instance: InstanceTypeDef | None) -> Member:
        listed, last = self.listed[id], self._last.get(id)
        member = self._in_ec2(id, instance)
        if listed.state != IN_SERVICE:
            # One that is out on its way to an end does not start serving again.
            was_out = last and last.life == Life.OUT
            member = lifecycle.in_state(
                replace(member, life=Life.OUT) if was_out else member, listed
            )
        elif self._is_barred(id, listed):
            member = replace(member, life=Life.OUT, state=SUSPENDED, waits_in="")
        entering = listed.state == IN_SERVICE and self._before(id) != IN_SERVICE
        return dated(member, None if entering else last, self._now)

    def _in_ec2(self, id: str, instance: InstanceTypeDef | None) -> Member:
        """The member as EC2 describes it or, failing that, as it was."""
        last, note = self._last.get(id), self._ec2_notes.get(id)
        if instance is None:
            if last and last.life != Life.OUT:
                return machines.after_event(last, note) if note and note.final else last
            if last and self._before(id) == IN_SERVICE and last.state != SUSPENDED:
                return last
            return replace(last or Member(id), life=Life.OUT, state=UNSEEN, waits_in="")
        member = machines.member(instance, self._keys, self._ec2_notes, last)
        if last and last.life == Life.SERVING and member.state == "pending":
            return last if self._now < last.since + LAG else member
        if last and last.vpc:
            is_copy = last.copied_drain and member.drain == last.drain
        else:
            is_copy = member.drain is not None and member.drain == self._drain_copy()
        return replace(member, copied_drain=is_copy)

    def _drain_copy(self, members: Sequence[Member] | None = None) -> str | None:
        """The drain tag that an instance which EC2 has yet to describe may have been given.

        It is remembered after the group's own has gone, for as long as such instances may exist.
        """
        for group in self.groups:
            if self._keys.drain in group.propagated:
                return group.propagated[self._keys.drain]
        all_described = members is not None and all(member.vpc for member in members)
        has_pool = any(group.has_warm_pool for group in self.groups)
        return None if all_described and not has_pool else self._stored.drain_copy
