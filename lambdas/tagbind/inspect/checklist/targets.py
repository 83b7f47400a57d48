"""The second half of the checklist: from a match to healthy targets in one group."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from tagbind.core.findings import Code, Finding, listed
from tagbind.core.model import Health, Life, Target
from tagbind.core.plan.desired import DesiredTarget, wanted
from tagbind.inspect.checklist.steps import Mark, Step
from tagbind.inspect.focus import Focus
from tagbind.inspect.preview import Forecast

_OBSTACLES = (Code.REJECTED, Code.QUOTA_FULL, Code.SLOT_TAKEN, Code.CONFLICT, Code.DRAINING)
_HEALTH_FIXES = {
    "Target.Timeout": "Let the load balancer reach the port: check the security groups.",
    "Target.ResponseCodeMismatch": "Make the health check's path answer with the expected code.",
    "Target.NotInUse": "Enable the target's zone on the load balancer.",
    "Target.InvalidState": "Start it.",
}
_HEALTH_FIX = "Check that it listens on that port, and that the security groups allow the check."


def in_group(focus: Focus, arn: str) -> Iterator[Step]:
    forecast, links = focus.forecasts[arn], list(focus.links(arn))
    wants: list[DesiredTarget] = []
    unfit: list[Finding] = []
    for record, link in links:
        some, findings = wanted(record, link, forecast.inputs.observed)
        wants += [want for want in some if want.member.life == Life.SERVING]
        unfit += findings
    yield from (Step.of("In service", finding) for finding in dict.fromkeys(unfit))
    if links and not wants and not unfit:
        yield _nobody(focus, forecast)
    if wants:
        registration = list(_registered(focus, forecast, wants))
        yield from registration
        if registration[0].mark is Mark.OK:
            yield _healthy(focus, forecast, {want.target for want in wants})


def _nobody(focus: Focus, forecast: Forecast) -> Step:
    name = focus.resource.name
    workloads = [record.workload for record, _ in focus.links(forecast.group.arn)]
    members = [*workload.members for workload in workloads]
    if own := [f for each in workloads for f in each.findings if f.code == Code.NOT_READY]:
        return Step.of("In service", own[0])
    if focus.resource.member:
        message = f"{name} is {members[0].state if members else 'not a running member'}."
    else:
        states = listed(member.state for member in members)
        who = listed(workload.name for workload in workloads)
        message = f"{who} has no member in service{f' (only {states})' if states else ''}."
    leaving = any(member.life == Life.LEAVING for member in members)
    fix = "Nothing: it is on its way out." if leaving else "Members join once they are in service."
    expected = leaving or not any(workload.desired for workload in workloads)
    finding = Finding(Code.NOT_READY, name, message, fix)
    return Step.of("In service", finding, Mark.WAITING if expected else None)


def _registered(focus: Focus, forecast: Forecast, wants: Sequence[DesiredTarget]) -> Iterator[Step]:
    inputs, group = forecast.inputs, forecast.group.name
    names = {want.record.workload.name for want in wants}
    own = [finding for finding in forecast.findings if finding.resource in names]
    missing = [want.target for want in wants if not inputs.observed.of(want.target).registered]
    if not missing:
        yield Step(Mark.OK, "Registered", f"{listed((w.target for w in wants), 3)} in {group}")
        yield from (Step.of("Not owned", f, Mark.NOTE) for f in own if f.code == Code.FOREIGN)
    elif obstacles := [finding for finding in own if finding.code in _OBSTACLES]:
        yield from (Step.of("Registered", finding) for finding in obstacles)
    elif inputs.idle:
        yield Step.of("Registered", inputs.idle)
    elif focus.preview.aws.deployment:
        text = f"Not in {group} yet: {listed(missing, 3)}."
        yield Step(Mark.WAITING, "Registered", text, "Wait a moment, or run tagbind sync.")
    else:
        text = f"{listed(missing, 3)} would join {group}, but tagbind is not deployed."
        yield Step(Mark.WAITING, "Registered", text, "Deploy it: cdk deploy.")


def _healthy(focus: Focus, forecast: Forecast, targets: Collection[Target]) -> Step:
    """One verdict for the group, which is that of its worst target."""
    observed, group = forecast.inputs.observed, forecast.group.name
    others: dict[Health, list[Target]] = defaultdict(list)
    for target in targets:
        if not (health := observed.of(target)).serving:
            others[health].append(target)
    healthy = len(targets) - sum(map(len, others.values()))
    share = f"{healthy} of {len(targets)} in {group}"
    if not others:
        checked = all(observed.of(target).state == "healthy" for target in targets)
        return Step(Mark.OK, "Healthy", share if checked else f"{share}, which has no health check")
    if not observed.in_use:
        return Step(Mark.WAITING, "Healthy", *unused(group))
    if not (failing := [health for health in others if health.state != "initial"]):
        return Step(Mark.WAITING, "Healthy", f"{share}: the first checks are under way.")
    if all(health.idle for health in failing):
        zones = (f for f in forecast.findings if f.code == Code.ZONE_NOT_SERVED)
        if finding := next(
            (f for f in zones if focus.resource.is_group or f.resource == focus.resource.whole),
            None,
        ):
            return Step.of("Healthy", finding)
    faults = (f"{len(others[h])} {h.state} ({h.reason}): {listed(others[h], 3)}." for h in failing)
    anyone_serves = any(health.serving for health in observed.health.values())
    finding = Finding(
        Code.NOT_READY if anyone_serves else Code.NO_HEALTHY_TARGET,
        focus.resource.name,
        f"{healthy} of {len(targets)} are healthy in {group}. {' '.join(sorted(faults))}",
        " ".join(sorted({_HEALTH_FIXES.get(health.reason, _HEALTH_FIX) for health in failing})),
    )
    return Step.of("Healthy", finding)


def unused(group: str) -> tuple[str, str]:
    """What to say of a group that no load balancer uses, and the fix."""
    return (
        f"No load balancer uses {group}, so ELB checks no health there and sends no traffic.",
        "Route a listener to it. A weight of 0 will do.",
    )
