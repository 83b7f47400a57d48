"""The findings of one plan: what a person should know about the group as the plan leaves it."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from tagbind.core.findings import Code, Finding, listed
from tagbind.core.model import Target
from tagbind.core.model.ledger import Entry, Hold, Stage
from tagbind.core.model.records import GRACE
from tagbind.core.plan.desired import DesiredTarget
from tagbind.core.plan.inputs import PlanInput
from tagbind.core.plan.report import timestamp

# A member that fails its checks for this many seconds is no longer just starting or restarting.
UNHEALTHY_FOR = 600

_CHECK = "Check the workload, its port and its security groups: tagbind explain {}."
_SPREAD = "Spread them over several groups."


def findings(
    inputs: PlanInput,
    kept: Mapping[Target, DesiredTarget],
    entries: Mapping[Target, Entry],
    holds: Sequence[Hold],
    unclaimed: Iterable[DesiredTarget],
    left_to_drain: Collection[Target],
) -> Iterator[Finding]:
    group = inputs.observed.group.name
    if inputs.idle:
        yield inputs.idle
    if inputs.turned_away:
        message = f"{inputs.turned_away} more workloads select {group} than tagbind can track."
        yield Finding(Code.QUOTA_FULL, group, message, _SPREAD)
    yield from (_held(group, hold) for hold in holds if hold.targets)
    yield from _unclaimed(inputs, unclaimed)
    for name, targets in _by_workload(entries[target] for target in left_to_drain):
        message = f"Something else is draining {targets} of {name} from {group}."
        fix = f"Nothing: it is put back afterwards. To keep it out, use {inputs.keys.drain}."
        yield Finding(Code.DRAINING, name, message, fix)
    if inputs.idle or not inputs.observed.in_use:
        return
    yield from _out_of_zone(inputs, entries.values())
    if (kept or _is_bound(inputs, entries)) and not _has_hope(inputs, entries):
        message = f"A load balancer uses {group}, and none of its targets is healthy."
        yield Finding(Code.NO_HEALTHY_TARGET, group, message, _CHECK.format(group))
    else:
        yield from _unhealthy(inputs, entries.values(), holds)


def _held(group: str, hold: Hold) -> Finding:
    limit = f"until {timestamp(hold.until)} at most" if hold.until else "for as long as that is so"
    return Finding(
        Code.REMOVAL_HELD,
        hold.workload,
        f"{listed(hold.targets, 3)} of {hold.workload} stays in {group}: {hold.why}. "
        f"It waits {limit}.",
        f"{hold.fix}, or remove it now: tagbind approve {group}.",
    )


def _unclaimed(inputs: PlanInput, unclaimed: Iterable[DesiredTarget]) -> Iterator[Finding]:
    observed, group = inputs.observed, inputs.observed.group.name
    left_out = defaultdict(list)
    for want in unclaimed:
        left_out[want.record.workload.name, observed.of(want.target).registered].append(want.target)
    for (name, foreign), targets in left_out.items():
        if foreign:
            # While observing this is expected. Otherwise it is what a lost table looks like.
            yield Finding(
                Code.FOREIGN,
                name,
                f"{listed(targets, 3)} was in {group} before {name} asked for it, "
                "so it will not be removed when it stops.",
                f"Hand it over with tagbind adopt {group}, or deregister it.",
                escalated=not inputs.idle,
            )
        else:
            message = f"{len(targets)} targets of {name} are beyond what {group} can hold."
            yield Finding(Code.QUOTA_FULL, name, message, _SPREAD)


def _out_of_zone(inputs: PlanInput, entries: Iterable[Entry]) -> Iterator[Finding]:
    """In a group that is in use, "not in use" can only mean the target's zone."""
    observed, group = inputs.observed, inputs.observed.group.name
    for name, targets in _by_workload(
        e for e in entries if e.wanted and observed.of(e.target).idle
    ):
        yield Finding(
            Code.ZONE_NOT_SERVED,
            name,
            f"{targets} of {name} gets no requests: the load balancer of {group} does not serve "
            "its Availability Zone.",
            "Add a subnet in that zone to the load balancer, or keep the workload out of it.",
        )


def _unhealthy(
    inputs: PlanInput, entries: Iterable[Entry], holds: Iterable[Hold]
) -> Iterator[Finding]:
    group = inputs.observed.group.name
    # A workload whose old targets wait for these has been reported already, with the better fix.
    reported = {hold.workload for hold in holds if hold.polled and not hold.routine}
    for name, targets in _by_workload(
        entry
        for entry in entries
        if entry.wanted
        and 0 < entry.failing_since <= inputs.now - UNHEALTHY_FOR
        and entry.name not in reported
    ):
        minutes = UNHEALTHY_FOR // 60
        message = f"{targets} of {name} has been unhealthy in {group} for over {minutes} minutes."
        yield Finding(Code.UNHEALTHY, name, message, _CHECK.format(group))


def _is_bound(inputs: PlanInput, entries: Mapping[Target, Entry]) -> bool:
    return any(
        link.group == inputs.observed.group.arn
        and link.lost is None
        # A first member that is still starting is no outage.
        and (entries or inputs.now >= link.since + GRACE)
        for record in inputs.records.values()
        if not record.drained
        for link in record.links
    )


def _has_hope(inputs: PlanInput, entries: Mapping[Target, Entry]) -> bool:
    """Whether a target that is staying is healthy, or has yet to be checked."""
    return any(
        (health.serving or health.state == "initial")
        and (target not in entries or entries[target].wanted)
        for target, health in inputs.observed.health.items()
    ) or any(
        entry.stage == Stage.CLAIMED and not entry.refusal and not entry.strikes
        for entry in entries.values()
    )


def _by_workload(entries: Iterable[Entry]) -> list[tuple[str, str]]:
    """Each workload's name, with its targets listed for a sentence."""
    targets = defaultdict(list)
    for entry in entries:
        targets[entry.name].append(entry.target)
    return [(name, listed(targets[name], 3)) for name in sorted(targets)]
