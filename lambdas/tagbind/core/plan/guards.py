"""Reasons to keep a live target a while longer. Dead targets never come here.

Each guard looks at one removal and returns a hold or None. They only ever delay, so their order
decides nothing but which reason is shown.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace

from tagbind.core.findings import listed
from tagbind.core.model import Target
from tagbind.core.model.ledger import Entry, Hold
from tagbind.core.model.records import GRACE, MOVE_WINDOW
from tagbind.core.plan.emptying import last_healthy
from tagbind.core.plan.inputs import DesiredState, PlanInput, Removal
from tagbind.core.plan.leaving import REPLACEMENT
from tagbind.core.plan.moves import moving
from tagbind.core.plan.outlook import Outlook, outlook, unlaunched


def judge(
    inputs: PlanInput, desired: DesiredState, entries: Mapping[Target, Entry]
) -> list[tuple[Removal, Hold]]:
    """The removals that must wait, each with its reason."""
    if not desired.removals:
        return []
    moves = [None if approved(inputs, r) else moving(inputs, r) for r in desired.removals]
    # Targets that wait on a move will be here for a while, so the others may count on them.
    staying = {*hold.targets for hold in moves if hold}
    ahead = outlook(inputs, desired, entries, staying)
    held = []
    for removal, move in zip(desired.removals, moves, strict=True):
        hold = None
        if not approved(inputs, removal):
            hold = grace(inputs, removal) or move
            if _removes_ours(inputs, removal, entries):
                for guard in GROUP_GUARDS:
                    hold = hold or guard(inputs, removal, ahead)
            elif _is_replacing_its_members(removal):
                hold = hold or last_healthy(inputs, removal, ahead)
        if hold:
            held.append((removal, hold))
    return held


def approved(inputs: PlanInput, removal: Removal) -> bool:
    return removal.lost <= inputs.ledger.approved


def grace(inputs: PlanInput, removal: Removal) -> Hold | None:
    until = removal.since + GRACE
    if inputs.now >= until:
        return None
    return removal.hold("the tag may be halfway through an edit", "Wait", until=until)


def unreadable(inputs: PlanInput, removal: Removal, _: Outlook) -> Hold | None:
    if keys := inputs.observed.group.policy.unreadable:
        return removal.hold(f"the group's {listed(keys)} is invalid", "Correct that tag")
    return None


def floor(inputs: PlanInput, removal: Removal, ahead: Outlook) -> Hold | None:
    least = inputs.ledger.edits.floor
    if ahead.healthy >= least:
        return None
    why = f"{ahead.healthy} healthy targets would be left, and min-healthy is {least}"
    return removal.hold(why, "Add healthy targets or lower the floor", polled=True)


def newcomers(_: PlanInput, removal: Removal, ahead: Outlook) -> Hold | None:
    if not ahead.starting:
        return None
    why = f"new targets are still in their first health checks: {listed(ahead.starting, 3)}"
    return removal.hold(why, "Wait", polled=True)


def slow_start(_: PlanInput, removal: Removal, ahead: Outlook) -> Hold | None:
    if not ahead.warming:
        return None
    why = f"new targets are still in slow start: {listed(ahead.warming, 3)}"
    return replace(removal.hold(why, "Wait", polled=True), routine=True)


def launching(inputs: PlanInput, removal: Removal, ahead: Outlook) -> Hold | None:
    """The first healthy member of a new fleet cannot take the whole load of the old one."""
    until = removal.lost + REPLACEMENT
    fleets = [
        record.workload.name
        for record, link in ahead.launching
        if link.since >= removal.lost - MOVE_WINDOW and record is not removal.record
    ]
    if not fleets or inputs.now >= until:
        return None
    why = f"{listed(fleets, 3)} is still launching its members"
    return replace(removal.hold(why, "Wait", until=until, polled=True), routine=True)


GROUP_GUARDS: tuple[Callable[[PlanInput, Removal, Outlook], Hold | None], ...] = (
    unreadable,
    floor,
    newcomers,
    slow_start,
    last_healthy,
    launching,
)


def _is_replacing_its_members(removal: Removal) -> bool:
    """If the last member dies while its link is held, the replacement must still be let in."""
    workload = removal.record.workload
    is_fleet = bool(workload.scaling_groups or workload.deployment)
    return is_fleet and not removal.link.withdrawn and unlaunched(removal.record) > 0


def _removes_ours(inputs: PlanInput, removal: Removal, entries: Mapping[Target, Entry]) -> bool:
    """False if its targets are all foreign or may not join: then there is nothing to guard."""
    return any(
        want.target in entries or (want.admit and not inputs.observed.of(want.target).registered)
        for want in removal.wants
    )
