"""The guard on a group's last targets. Emptying a group that has traffic takes intent.

A lost tag looks the same whether it was meant or not, so the group's traffic decides. A quiet group
is emptied after a wait. A busy one is emptied only by something that nobody does by accident: a
drain tag (those targets never reach a guard), `accept = none`, or `tagbind approve`.
"""

from dataclasses import replace

from tagbind.core.findings import listed
from tagbind.core.model.ledger import Hold
from tagbind.core.model.records import GRACE, MOVE_WINDOW
from tagbind.core.plan.inputs import PlanInput, Removal
from tagbind.core.plan.outlook import Outlook

# How long a quiet group keeps its last targets. CloudWatch shows requests a few minutes late, so
# this wait also lets it catch up with those that arrived just before the tag was lost.
LAST_HEALTHY = 300

_NONE_LEFT = "the group would be left with no healthy target"
_MAY_BE_ITS_OWN = "its load balancer has traffic, which CloudWatch does not break down by group"


def last_healthy(inputs: PlanInput, removal: Removal, ahead: Outlook) -> Hold | None:
    if ahead.healthy or not ahead.in_use:
        return None
    if failing := [e.target for e in ahead.failing if e.at >= removal.lost - MOVE_WINDOW]:
        why = f"{_NONE_LEFT}, and its newcomers are failing: {listed(failing, 3)}"
        return removal.hold(why, "Make them pass the health check", polled=True)
    until = removal.since + LAST_HEALTHY
    wait = removal.hold(_NONE_LEFT, "Add a healthy target", until=until, polled=True)
    if _is_meant(inputs, removal):
        return wait if inputs.now < until else None

    traffic = inputs.traffic
    if traffic is None or traffic.at < removal.lost:
        return _busy(inputs, removal, "it may have traffic", due=inputs.now)
    if traffic.failed:
        return _busy(inputs, removal, "its traffic could not be read", due=traffic.expires)
    if traffic.busy:
        why = _MAY_BE_ITS_OWN if traffic.shared else "it has traffic"
        hold = _busy(inputs, removal, why, due=traffic.expires)
        # After an ordinary move the requests follow within minutes, and the hold then runs out.
        moved = bool(removal.record.successors(removal.link))
        return replace(hold, routine=moved and traffic.last < removal.lost + MOVE_WINDOW)
    if inputs.now < until:
        return replace(wait, traffic_due=until)
    if traffic.at < until or inputs.now >= traffic.expires:
        return _busy(inputs, removal, "it may have traffic", due=inputs.now)
    return None


def _is_meant(inputs: PlanInput, removal: Removal) -> bool:
    """Whether the group's owner has said, with `accept = none`, that it is to be emptied."""
    closed = inputs.ledger.edits.closed
    if removal.record.workload.host:
        # A DNS name needs no consent, so its group may have accepted nothing all along.
        return closed > max(removal.link.since + GRACE, removal.lost - GRACE)
    return closed > 0


def _busy(inputs: PlanInput, removal: Removal, why: str, *, due: float) -> Hold:
    workload, keys = removal.record.workload, inputs.keys
    ways = [] if workload.host else [f"tag {workload.name} {keys.drain} = true"]
    if not inputs.ledger.edits.closed:
        ways.append(f"set {keys.accept} to none")
    fix = f"{_restore(inputs, removal)}. If this is meant, " + ", ".join(
        ["stop the traffic", *ways]
    )
    return replace(removal.hold(f"{_NONE_LEFT}, and {why}", fix, polled=True), traffic_due=due)


def _restore(inputs: PlanInput, removal: Removal) -> str:
    """How to undo the loss, for somebody who may not know what it was."""
    group, keys = inputs.observed.group, inputs.keys
    record, binding, name = removal.record, removal.link.binding, removal.record.workload.name
    if not group.policy.opted_in:
        return f"Restore {keys.accept} = {group.policy.accept_text} on {group.name}"
    if record.workload.host:
        return f"Restore {name} to {keys.dns} on {group.name}"
    if record.deleted:
        selector = " + ".join(str(rule.binding) for rule in record.deleted)
        return f"Restore {keys.select} = {selector} on {name}"
    if all(rule.binding != binding for rule in record.rules):
        return f"Restore {str(binding)!r} to {keys.select} on {name}"
    if removal.link.withdrawn:
        return f"Restore the tags by which {keys.accept} on {group.name} admitted {name}"
    return f"Restore the tags by which {str(binding.selector)!r} matched {group.name}"
