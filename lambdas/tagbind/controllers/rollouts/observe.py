"""Reads how a service's tasks are doing in its groups."""

import time
from collections.abc import Mapping

from tagbind.aws.errors import unless_gone
from tagbind.controllers.rollouts.step import Step
from tagbind.core.model import Group
from tagbind.core.model.ledger import Ledger, WarmUp
from tagbind.core.model.records import Record
from tagbind.core.plan.desired import ObservedGroup
from tagbind.core.rollouts import timing, waves
from tagbind.core.rollouts.health import GroupHealth, assess
from tagbind.core.rollouts.state import Progress

# Seconds from a deployment's start after which the first look no longer waits for every group.
_SLOW_GROUP = 120


def is_worth_observing(step: Step, record: Record, ledgers: Mapping[str, Ledger]) -> bool:
    """Whether anything that ELB could say would change the plan. In a burst, calls are scarce."""
    state, service = step.state, step.service
    if not state.waiting:
        # The end of a drain is not watched for successors that fail.
        return max(step.drains_end, default=0) > time.time() + waves.SHORT_DRAIN
    if waves.floor(service) < len(service.old):
        return True
    # The first look leaves the ELB rate to the groups, until they have registered the new tasks.
    current = record.digest()
    seen = [ledger.seen.get(service.key) == current for ledger in ledgers.values()]
    is_seen = any(seen) and (all(seen) or time.time() > state.started + _SLOW_GROUP)
    return bool(service.new) and (is_seen or bool(state.groups))


def observe(step: Step, ledgers: Mapping[str, Ledger], *, in_full: bool) -> bool:
    """Returns whether it has read every group. If not, nothing may be decided."""
    state, service = step.state, step.service
    groups = {group.arn: group for group in service.groups}
    slowest = None if in_full else timing.bottleneck(state, service, time.time())
    step.ctx.admit(1 if slowest else len(groups) + len(groups.keys() - state.groups))
    probe = _read(step, groups[slowest], ledgers) if slowest else None
    if slowest and probe:
        last = state.groups[slowest]
        if (probe.progress.ready, probe.progress.healthy) == (last.ready, last.healthy):
            step.groups = [probe]
            return False
    read = (probe if arn == slowest else _read(step, groups[arn], ledgers) for arn in groups)
    found = [each for each in read if each]
    # A group that no load balancer uses has nothing to wait for.
    step.groups = [each for each in found if each.progress.in_use]
    step.state = timing.after_look(state, service, found, time.time())
    return True


def _read(step: Step, group: Group, ledgers: Mapping[str, Ledger]) -> GroupHealth | None:
    elb = step.ctx.app.groups
    with unless_gone():
        if (last := step.state.groups.get(group.arn)) is None:
            attributes = elb.attributes(group.arn)
            last = Progress(attributes, WarmUp(attributes.slow_start))
        observed = ObservedGroup(group, elb.health(group.arn))
        return assess(observed, ledgers.get(group.arn, Ledger()), last, step.service, time.time())
    return None
