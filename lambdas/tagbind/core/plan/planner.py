"""One group's plan: what to write to ELB, and the ledger that must be stored before it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from tagbind.core.findings import abridged
from tagbind.core.model import Target
from tagbind.core.model.ledger import (
    CONFIRM,
    STILL_DRAINING,
    Change,
    Entry,
    Hold,
    Ledger,
    Refusal,
    Stage,
    change,
    review,
    settled,
)
from tagbind.core.model.records import LinkKey
from tagbind.core.plan import diagnosis, edits, guards, readiness, requeue, writes
from tagbind.core.plan.databases import one_database
from tagbind.core.plan.desired import DesiredTarget
from tagbind.core.plan.inputs import (
    DesiredState,
    PlanInput,
    Removal,
    Selection,
    desired_state,
    input_digests,
)
from tagbind.core.plan.leaving import still_needed
from tagbind.core.plan.single_target import choose_one


@dataclass(frozen=True, slots=True)
class Plan:
    ledger: Ledger
    register: tuple[Entry, ...] = ()
    deregister: tuple[Entry, ...] = ()
    holds: tuple[Hold, ...] = ()
    # The live targets among those to deregister, each with the link that it has lost.
    ending: Mapping[Target, LinkKey] = field(default_factory=dict)
    changes: tuple[Change, ...] = ()
    # While paused or observing, the writes are only what would be done, and the ledger omits them.
    idle: bool = False
    # A removal waits for an answer about the group's traffic that is missing or has expired.
    needs_traffic: bool = False
    # Wanted targets that another tool is draining. They are put back when that has finished.
    left_to_drain: frozenset[Target] = frozenset()
    lingers: int = 0  # See `Group.lingers`.


def decide(inputs: PlanInput) -> Plan:
    seen, seen_policy = input_digests(inputs.observed.group, inputs.records.values(), inputs.idle)
    observed, now = inputs.observed, inputs.now

    # What is there, and what is wanted.
    entries, changes = review(_owned(inputs), observed.health, now, observed.group.lingers)
    inputs = edits.apply(inputs)
    if inputs.warm_up:
        warm_up = readiness.watch(inputs.warm_up, observed.health, entries.values(), now)
        inputs = replace(inputs, warm_up=warm_up)
    desired = one_database(inputs, desired_state(inputs, entries))
    for target in inputs.adopt:
        if target in desired.live and target not in entries and observed.of(target).registered:
            entries[target] = writes.new_entry(desired.live[target], Stage.REGISTERED, now)
            changes.append(change(entries[target], "adopted"))

    # What must stay although it is no longer wanted.
    selection = (choose_one if observed.group.holds_one else _guard)(inputs, desired, entries)
    needed, waits = still_needed(inputs, desired, entries, selection)
    kept = {want.target: want for want in needed} | dict(selection.kept)
    holds = [*(hold for _, hold in selection.held), *waits, *desired.waits]
    holds = [h for h in holds if not h.targets or any(t in entries for t in h.targets)]

    # The writes that get there.
    after = entries | ({selection.claim.target: selection.claim} if selection.claim else {})
    deregister = writes.release(inputs, desired, kept, after)
    left_to_drain = writes.drained_by_others(inputs, kept, after)
    register, unclaimed = writes.claim(inputs, kept, after, left_to_drain)

    findings = [*desired.findings, *selection.findings]
    findings += diagnosis.findings(inputs, kept, after, holds, unclaimed, left_to_drain)
    ledger = replace(inputs.ledger, seen=seen, seen_policy=seen_policy, findings=abridged(findings))
    if inputs.idle:
        ledger = _unchanged(ledger, desired, entries)
    else:
        in_force = {*desired.links, *(_key(r) for r, _ in selection.held), *map(_key, needed)}
        ledger = replace(
            ledger,
            entries=tuple(after.values()),
            links=tuple(sorted(in_force)),
            held_since=min((h.since for h in holds if h.targets and not h.routine), default=None),
            traffic=inputs.traffic if holds else None,
            warm_up=inputs.warm_up if holds else None,
            swap=selection.swap,
        )
    going = {entry.target for entry in deregister}
    ending = {w.target: _key(r) for r in desired.removals for w in r.wants if w.target in going}
    return Plan(
        ledger,
        register=tuple(register),
        deregister=tuple(deregister),
        holds=tuple(holds),
        ending=ending,
        changes=tuple(changes),
        idle=inputs.idle is not None,
        needs_traffic=not inputs.idle
        and any(hold.traffic_due is not None and hold.traffic_due <= now for hold in holds),
        left_to_drain=left_to_drain,
        lingers=observed.group.lingers,
    )


def conclude(plan: Plan, refused: Mapping[Target, Refusal], now: float) -> Plan:
    """The plan once its writes are made. A registration still awaits DescribeTargetHealth."""
    entries = {entry.target: entry for entry in plan.ledger.entries}
    changes = []
    for entry in (*plan.deregister, *plan.register):
        if entry.target in refused:
            if entry.refusal != STILL_DRAINING:
                entries[entry.target] = replace(entry, refusal=refused[entry.target])
        elif entry.stage == Stage.RELEASING:
            entries[entry.target] = settled(entry, Stage.RELEASED, now)
            changes.append(change(entries[entry.target], "deregistered"))
    ledger = replace(plan.ledger, entries=tuple(entries.values()))
    return replace(plan, ledger=ledger, changes=(*plan.changes, *changes))


def refuse(ledger: Ledger, claim: Entry, refusal: Refusal) -> Ledger:
    """The ledger with a claim whose prerequisite failed, so that the next plan works around it."""
    refusal = replace(refusal, inconclusive=True)  # ELB was not asked.
    others = (entry for entry in ledger.entries if entry.target != claim.target)
    return replace(ledger, entries=(*others, replace(claim, refusal=refusal)))


def next_look(plan: Plan, now: float) -> float | None:
    """When the group needs its next pass, if nothing happens before then."""
    if plan.idle:
        return None
    times = [now + CONFIRM] if plan.register else []
    times += requeue.for_entries(plan.ledger.entries, plan.left_to_drain, plan.lingers, now)
    times += requeue.for_holds(plan.holds, plan.ledger, now)
    return max(min(times), now + 1) if times else None


def _guard(inputs: PlanInput, desired: DesiredState, entries: Mapping[Target, Entry]) -> Selection:
    held = guards.judge(inputs, desired, entries)
    kept = {want.target: want for removal, _ in held for want in removal.wants}
    return Selection(kept | dict(desired.live), held)


def _unchanged(ledger: Ledger, desired: DesiredState, entries: Mapping[Target, Entry]) -> Ledger:
    """The ledger of a pass that may write nothing: no target is claimed, released or held."""
    # A link comes into force with its first target, which while idle is an adopted one.
    owning = (w for t, w in desired.live.items() if t in entries and entries[t].wanted)
    in_force = {*desired.links, *map(_key, desired.removals)} & {*ledger.links, *map(_key, owning)}
    return replace(
        ledger, entries=tuple(entries.values()), links=tuple(sorted(in_force)), held_since=None
    )


def _owned(inputs: PlanInput) -> Iterable[Entry]:
    """Auto Scaling takes over the instances of a group that it attaches: those are its own now."""
    group = inputs.observed.group
    handed_over = {
        key
        for key, record in inputs.records.items()
        if record.workload.scaling_groups and group.arn in record.workload.native
    }
    for entry in inputs.ledger.entries:
        if entry.workload not in handed_over or entry.target != Target(entry.member, group.port):
            yield entry


def _key(linked: Removal | DesiredTarget) -> LinkKey:
    return linked.record.key(linked.link)
