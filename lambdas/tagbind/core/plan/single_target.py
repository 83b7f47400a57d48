"""Groups of type `alb` and `lambda` hold one target, so a newcomer cannot overlap the old one.

A swap removes the incumbent and registers the claimant. If ELB refuses the claimant, the incumbent
is put back. Each such attempt costs a moment without a target, so retries *offer* the claimant
while the incumbent stays. ELB has no documented code for "the place is taken", so its answer is
compared with the one it gave when the place was free. The same answer means that the objection
stands, and a different one is worth another swap.
"""

from collections.abc import Mapping
from dataclasses import replace

from tagbind.backoff import backoff
from tagbind.core.findings import Code, Finding
from tagbind.core.model import Target
from tagbind.core.model.ledger import CONFIRM, Entry, Refusal, Stage, Swap, settled
from tagbind.core.plan import guards
from tagbind.core.plan.desired import DesiredTarget
from tagbind.core.plan.inputs import DesiredState, PlanInput, Selection

# If ELB says "taken" before it checks anything else, every offer looks like progress. So the third
# swap waits this long after the second, doubling up to the longest.
_SWAP_AGAIN, _LONGEST_SWAP_AGAIN = 120, 3600


def choose_one(
    inputs: PlanInput, desired: DesiredState, entries: Mapping[Target, Entry]
) -> Selection:
    def precedence(want: DesiredTarget) -> tuple[int, bool, float]:
        # A claimant that ELB refuses goes to the back, and one on its way in stays at the front.
        entry = entries.get(want.target)
        refused = entry.attempts if entry and entry.refusal else 0
        return refused, not (entry and entry.wanted), want.link.since

    observed = inputs.observed
    claimants = sorted((want for want in desired.live.values() if want.admit), key=precedence)
    for target, health in observed.health.items():
        if health.registered and (target in desired.live or target not in entries):
            kept = {target: desired.live[target]} if target in desired.live else {}
            return Selection(kept, [], _taken(target, claimants, inputs))

    outgoing = [(removal, want) for removal in desired.removals for want in removal.wants]
    outgoing.sort(key=lambda pair: not observed.of(pair[1].target).registered)
    if not claimants:
        held = guards.judge(inputs, desired, entries)
        staying = [want for removal, want in outgoing if any(removal is r for r, _ in held)]
        return Selection({want.target: want for want in staying[:1]}, held)

    first = claimants[0]
    taken = _taken(first.target, claimants, inputs)
    if not outgoing or guards.approved(inputs, outgoing[0][0]):
        return Selection({first.target: first}, [], taken)
    removal, incumbent = outgoing[0]
    if hold := guards.grace(inputs, removal):
        kept = {incumbent.target: incumbent}
        return Selection(kept, [(removal, hold)], taken, swap=inputs.ledger.swap)
    # The lost link stays in force until ELB shows its successor, so the incumbent can be put back.
    hold = removal.hold("its successor is not registered yet", "Wait")
    selection = _swap(inputs, incumbent, first, entries)
    return replace(selection, held=[(removal, hold)], findings=taken)


def _swap(
    inputs: PlanInput,
    incumbent: DesiredTarget,
    claimant: DesiredTarget,
    entries: Mapping[Target, Entry],
) -> Selection:
    now, swap = inputs.now, inputs.ledger.swap or Swap(claimant.target)
    if swap.claimant != claimant.target:
        swap = Swap(claimant.target, swap.tries, swap.at)
    claim, old = entries.get(claimant.target), entries.get(incumbent.target)

    def keep(*wants: DesiredTarget, swap: Swap, claim: Entry | None = None) -> Selection:
        return Selection({want.target: want for want in wants}, [], swap=swap, claim=claim)

    cleared = replace(swap, tries=swap.tries + 1, at=now, vacant=True)
    in_place = old is not None and old.stage == Stage.REGISTERED
    if not (claim and claim.wanted and claim.refusal):
        if not in_place:
            return keep(claimant, swap=replace(swap, vacant=True))
        if not incumbent.admit:
            # Without consent it could not be put back, so even the first try is an offer.
            return keep(incumbent, claimant, swap=swap)
        return keep(claimant, swap=cleared) if _may_swap(swap, now) else keep(incumbent, swap=swap)

    if swap.vacant:
        # If the incumbent's removal failed, ELB's answer was only that the place is taken.
        was_free = old is None or old.deregistered
        swap = replace(swap, vacant=False, objection=claim.refusal if was_free else None)
    elif in_place and _may_swap(swap, now) and _is_progress(claim.refusal, swap, incumbent):
        return keep(claimant, swap=cleared, claim=settled(claim, Stage.CLAIMED, claim.at))
    if claim.retry_at > now:
        return keep(incumbent, swap=swap)
    if in_place:
        return keep(incumbent, claimant, swap=swap)
    if incumbent.admit and not (old and old.wanted and old.refusal):
        # The incumbent is being put back, and ELB would refuse a call that names them both.
        return keep(incumbent, swap=swap, claim=replace(claim, retry_at=now + CONFIRM))
    return keep(claimant, swap=swap)


def _is_progress(answer: Refusal, swap: Swap, incumbent: DesiredTarget) -> bool:
    """Whether ELB's answer to an offer may mean only that the place is taken."""
    # A wrong guess is undone in a moment, unless the incumbent has lost the group's consent.
    too_risky = answer.invalid and not incumbent.admit
    return not (answer.inconclusive or too_risky) and answer != swap.objection


def _may_swap(swap: Swap, now: float) -> bool:
    if swap.tries <= 1:
        return True
    return now >= swap.at + backoff(swap.tries - 1, _SWAP_AGAIN, _LONGEST_SWAP_AGAIN)


def _taken(
    holder: Target, claimants: list[DesiredTarget], inputs: PlanInput
) -> tuple[Finding, ...]:
    return tuple(
        Finding(
            Code.SLOT_TAKEN,
            want.record.workload.name,
            f"{want.record.workload.name} cannot join {inputs.observed.group.name}: "
            f"it holds one target, and that is {holder}.",
            "Untag or deregister the other one, or use another group.",
        )
        for want in claimants
        if want.target != holder
    )
