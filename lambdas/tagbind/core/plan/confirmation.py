"""No live target joins or leaves on stored state alone: each such write needs a recent read.

A record can be hours old, as it is in a restored table, and a stranger may hold its addresses by
now. And a tag that was missing may be back, with its event lost. Dead targets need no confirming.
"""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace

from tagbind.core.model import Target
from tagbind.core.plan.inputs import PlanInput
from tagbind.core.plan.planner import Plan
from tagbind.key import Key

# Seconds for which a read that the group asked for is good.
CONFIRMED_FOR = 15
# A new member joins on the read that found it. That may wait in line behind many other groups, for
# as long as any drift may go unnoticed.
FOUND_FOR = 300


@dataclass(frozen=True, slots=True)
class Reads:
    """When each workload was last read from its own service, as far as the group has been told."""

    found: Mapping[Key, float] = field(default_factory=dict)  # Because something changed.
    confirmed: Mapping[Key, float] = field(default_factory=dict)  # Whole, after the group's tags.

    def recent(self, now: float) -> Reads:
        return Reads(
            {key: at for key, at in self.found.items() if now < at + FOUND_FOR},
            {key: at for key, at in self.confirmed.items() if now < at + CONFIRMED_FOR},
        )


def unconfirmed(inputs: PlanInput, plan: Plan, reads: Reads) -> dict[Target, Key]:
    """The writes that must wait, each with the workload to read."""
    if plan.idle:
        return {}
    writes = list(_live_writes(inputs, plan, reads.recent(inputs.now)))
    # Half of a swap would leave a one-target group empty, so there one doubt holds back both.
    all_wait = inputs.observed.group.holds_one and not all(ok for _, _, ok in writes)
    return {target: workload for target, workload, ok in writes if all_wait or not ok}


def withhold(inputs: PlanInput, plan: Plan, targets: Collection[Target]) -> Plan:
    """The plan without those writes, and with the ledger as it was for those targets."""
    if not targets:
        return plan
    before, ledger = inputs.ledger, plan.ledger
    entries = [entry for entry in ledger.entries if entry.target not in targets]
    entries += [entry for entry in before.entries if entry.target in targets]
    links = {*ledger.links, *(link for target, link in plan.ending.items() if target in targets)}
    return replace(
        plan,
        ledger=replace(
            ledger,
            entries=tuple(entries),
            links=tuple(sorted(links)),
            swap=before.swap,
            # These let the removal through, and must do so again once it is confirmed.
            traffic=inputs.traffic,
            warm_up=ledger.warm_up or inputs.warm_up,
        ),
        register=tuple(entry for entry in plan.register if entry.target not in targets),
        deregister=tuple(entry for entry in plan.deregister if entry.target not in targets),
    )


def _live_writes(inputs: PlanInput, plan: Plan, reads: Reads) -> Iterator[tuple[Target, Key, bool]]:
    """Each with whether it is confirmed."""
    for target, link in plan.ending.items():
        yield target, link.workload, link.workload in reads.confirmed
    claimed_before = {entry.target for entry in inputs.ledger.entries if entry.wanted}
    for entry in plan.register:
        is_new = entry.target not in claimed_before and entry.workload in reads.found
        yield entry.target, entry.workload, is_new or entry.workload in reads.confirmed
