"""The reads that a group's plan needs. The reconciler, the audit and the command share them."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial

from tagbind.app import App
from tagbind.aws.errors import FAILURES
from tagbind.core.model import Group
from tagbind.core.model.ledger import Ledger, WarmUp
from tagbind.core.model.records import GRACE, Record
from tagbind.core.plan import report
from tagbind.core.plan.desired import Network, ObservedGroup, needs_subnets
from tagbind.core.plan.inputs import PlanInput, links_here
from tagbind.core.plan.readiness import needs_slow_start

# A pass reads the record of every linked workload, and has to do so well within its deadline.
MAX_WORKLOADS = 3000

type Subnets = Callable[[Group], tuple[Network, ...] | None]


def observe(
    app: App,
    group: Group,
    ledger: Ledger,
    records: Iterable[Record],
    now: float,
    *,
    paused: bool = False,
    groups: Mapping[str, Group] | None = None,
    subnets: Subnets | None = None,
    hurry: bool = False,
) -> PlanInput:
    """`groups` is where to look up those that workloads are moving to: by default, the table.

    `subnets` supplies a group's in place of a call to EC2. In a `hurry` those other groups are not
    read, so that the moves stay held and a dead target waits for nothing.
    """
    subnets = subnets or partial(_read_subnets, app)
    linked = sorted(
        (record for record in records if group.arn in record.groups),
        key=lambda record: (record.workload.key not in ledger.seen, record.workload.key),
    )
    by_id = {record.workload.key: record for record in linked[:MAX_WORKLOADS]}
    inputs = PlanInput(
        _observe_group(app, group, by_id.values(), subnets),
        ledger,
        dict(sorted(by_id.items())),
        now,
        idle=report.idle(group, app.keys, paused=paused, observe=app.settings.observe),
        turned_away=max(len(linked) - MAX_WORKLOADS, 0),
        traffic=ledger.traffic,
        warm_up=ledger.warm_up,
        keys=app.keys,
    )
    if ledger.warm_up is None and needs_slow_start(inputs):
        # If it cannot be read, a successor counts as soon as it is healthy.
        with suppress(*FAILURES):
            inputs = replace(inputs, warm_up=WarmUp(app.groups.attributes(group.arn).slow_start))
    if hurry:
        return inputs
    movers: dict[str, list[Record]] = {}
    for record, link in links_here(inputs):
        if link.lost is not None and not link.withdrawn and now >= link.lost + GRACE:
            for successor in record.successors(link):
                movers.setdefault(successor.group, []).append(record)
    movers.pop(group.arn, None)
    if movers and groups is None:
        groups = app.store.load(groups=movers).groups
    elsewhere = {}
    for arn, moving in movers.items():
        with suppress(*FAILURES):
            if groups and arn in groups:
                elsewhere[arn] = _observe_group(app, groups[arn], moving, subnets)
    return replace(inputs, elsewhere=elsewhere)


def _observe_group(
    app: App, group: Group, records: Iterable[Record], subnets: Subnets
) -> ObservedGroup:
    observed = ObservedGroup(group, app.groups.health(group.arn))
    idle = any(health.idle for health in observed.health.values())
    if group.in_use and idle and not observed.is_checked:
        # ELB gives one reason for both "no load balancer" and "not in one of its zones".
        observed = replace(observed, attached=True)
        with suppress(*FAILURES):
            attached = any(fresh.in_use for fresh in app.groups.describe([group.arn]))
            observed = replace(observed, attached=attached)
    if any(needs_subnets(group, record) for record in records):
        return replace(observed, subnets=subnets(group))
    return observed


def _read_subnets(app: App, group: Group) -> tuple[Network, ...] | None:
    """Without them nothing from outside the VPC joins, but the dead can still leave."""
    with suppress(*FAILURES):
        return app.groups.subnets(group.vpc)
    return None
