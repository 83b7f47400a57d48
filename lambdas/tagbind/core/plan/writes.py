"""From the targets that are to be kept to the ledger's entries, and the calls that are due.

`release` and `claim` update the entries that they are given, in that order.
"""

from collections.abc import Collection, Mapping
from dataclasses import replace

from tagbind.core.model import Life, Target
from tagbind.core.model.ledger import CONFIRM, STILL_DRAINING, Entry, Stage, attempted, settled
from tagbind.core.plan.desired import DesiredTarget
from tagbind.core.plan.inputs import DesiredState, PlanInput

# Five times ELB's default quota of targets for one group.
MAX_ENTRIES = 5000


def release(
    inputs: PlanInput,
    desired: DesiredState,
    kept: Mapping[Target, DesiredTarget],
    entries: dict[Target, Entry],
) -> list[Entry]:
    """The entries to deregister now."""
    now = inputs.now
    reasons = None
    released = []
    for target, entry in entries.items():
        want = kept.get(target)
        backing_off = entry.stage == Stage.CLAIMED and entry.retry_at > now
        if want and (want.admit or entry.stage == Stage.REGISTERED or backing_off):
            continue
        if target in desired.live and backing_off and entry.refusal:
            continue  # A refused claimant of a one-target group keeps its record of attempts.
        if entry.wanted:
            reasons = reasons or _Reasons(inputs, desired)
            entry = replace(settled(entry, Stage.RELEASING, now), reason=reasons.of(entry))
        if entry.stage == Stage.RELEASING and entry.retry_at <= now:
            entries[target] = attempted(entry, now)
            released.append(entries[target])
    return released


def drained_by_others(
    inputs: PlanInput, kept: Mapping[Target, DesiredTarget], entries: Mapping[Target, Entry]
) -> frozenset[Target]:
    """The wanted targets whose drain may finish before they are put back.

    A deployment tool drains an instance in order to restart what runs on it. Putting it back at
    once would send requests into that restart, which is worth it only if nothing else serves.
    """
    observed = inputs.observed
    draining = frozenset(
        target
        for target, entry in entries.items()
        if entry.strikes
        and entry.stage == Stage.CLAIMED
        and not entry.attempts
        and observed.of(target).state == "draining"
    )
    others_serve = draining and any(
        health.serving and (target in kept or target not in entries)
        for target, health in observed.health.items()
    )
    return draining if others_serve else frozenset()


def claim(
    inputs: PlanInput,
    kept: Mapping[Target, DesiredTarget],
    entries: dict[Target, Entry],
    left_to_drain: Collection[Target],
) -> tuple[list[Entry], list[DesiredTarget]]:
    """The claims to register now, and the wants that got none: foreign, or beyond the limit."""
    now = inputs.now
    claimed, unclaimed = [], []
    # Then a draining address is wanted the moment that ELB will take it, and so is not backed off.
    is_out_of_service = inputs.observed.in_use and not any(
        health.registered for health in inputs.observed.health.values()
    )
    for target, want in kept.items():
        entry = entries.get(target)
        if not want.admit or want.member.life != Life.SERVING:
            continue
        if entry is None and (inputs.observed.of(target).registered or len(entries) >= MAX_ENTRIES):
            unclaimed.append(want)
            continue
        if entry is None or not entry.wanted:
            entry = new_entry(want, Stage.CLAIMED, now)
        # An address that passes from one wanted member to another stays, under its new owner.
        owner, member = want.record.workload, want.member.id
        if (entry.workload, entry.member, entry.target.zone) != (owner.key, member, target.zone):
            entry = replace(
                entry, target=target, workload=owner.key, name=owner.name, member=member
            )
        if entry.stage == Stage.CLAIMED and entry.retry_at <= now and target not in left_to_drain:
            # AWS's guide says that such an address must wait, yet ELB is known to take it back.
            if target.is_address and inputs.observed.of(target).state == "draining":
                entry = replace(entry, refusal=STILL_DRAINING)
            elif entry.refusal == STILL_DRAINING:
                entry = settled(entry, Stage.CLAIMED, now)
            entry = attempted(entry, now)
            if entry.refusal == STILL_DRAINING and is_out_of_service:
                entry = replace(entry, retry_at=now + CONFIRM)
            claimed.append(entry)
        entries[target] = entry
    return claimed, unclaimed


def new_entry(want: DesiredTarget, stage: Stage, now: float) -> Entry:
    workload = want.record.workload
    reason = "the group names it" if workload.host else f"it selects {want.link.binding}"
    return Entry(want.target, workload.key, workload.name, want.member.id, stage, now, reason)


class _Reasons:
    """Says why a target is no longer wanted, for the history."""

    def __init__(self, inputs: PlanInput, desired: DesiredState) -> None:
        self._records = inputs.records
        self._displaced = desired.displaced
        self._lost = {want.target: want.link for r in desired.removals for want in r.wants}
        self._members = {
            (key, member.id): member
            for key, record in inputs.records.items()
            for member in record.workload.members
        }

    def of(self, entry: Entry) -> str:
        if link := self._lost.get(entry.target):
            if link.withdrawn:
                return "the group no longer accepts it"
            if not link.binding.selector.terms:
                return "the group no longer names it"
            return f"{link.binding} no longer binds it"
        member = self._members.get((entry.workload, entry.member))
        if member is None:
            return "it is gone"
        record = self._records[entry.workload]
        if record.drained or entry.member in record.drained_members:
            return "it is tagged to drain"
        if entry.workload in self._displaced:
            return "the group takes one database"
        return "its address changed" if member.life == Life.SERVING else f"it is {member.state}"
