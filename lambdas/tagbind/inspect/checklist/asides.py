"""Holds, and the deployment's own troubles, which matter however far the checklist got."""

from collections.abc import Iterator

from tagbind.core.findings import Code, listed
from tagbind.core.model import group_name
from tagbind.inspect import rollouts
from tagbind.inspect.checklist.steps import Mark, Step
from tagbind.inspect.focus import Focus
from tagbind.inspect.preview import Forecast
from tagbind.inspect.stored import is_overdue

# The checklist has a place for each of these, and leaves one out only after an earlier failure.
_CHECKED = {
    *(Code.TAG_MISSPELT, Code.TAG_MISPLACED, Code.TAG_INVALID, Code.UNSUPPORTED),
    *(Code.NO_MATCH, Code.AMBIGUOUS, Code.NOT_OPTED_IN, Code.NOT_ACCEPTED),
    *(Code.TYPE_MISMATCH, Code.VPC_MISMATCH, Code.PORT_UNRESOLVED, Code.NOT_READY),
    *(Code.NO_HEALTHY_TARGET, Code.FOREIGN, Code.DRAINING, Code.REMOVAL_HELD),
    *(Code.UNHEALTHY, Code.ZONE_NOT_SERVED, Code.OBSERVING, Code.PAUSED),
}


def of(focus: Focus) -> Iterator[Step]:
    for forecast in focus.forecasts.values():
        yield from _on_the_way_out(focus, forecast)
        if focus.resource.is_group:
            yield from _foreign(forecast)
        if forecast.inputs.idle:
            yield Step.of("Writes", forecast.inputs.idle, Mark.NOTE)
    yield from _reported(focus)
    aws = focus.preview.aws
    # Somebody who came from a load balancer's alarm is looking for its groups.
    if not focus.record and (behind := aws.app.groups.behind(focus.resource.key.id)):
        text = f"It sends requests to {listed(map(group_name, behind))}."
        yield Step(Mark.NOTE, "Routes to", text, "Explain one of those instead.")
    if not aws.deployment:
        text = f"There is no stack {aws.stack} in {aws.region}, so every target counts as foreign."
        yield Step(Mark.NOTE, "Deployed", text, "Deploy it, or pass --stack or --region.")
    if focus.skipped:
        text = f"To save calls, these were not read afresh: {listed(focus.skipped)}."
        yield Step(Mark.NOTE, "Unread", text, "Explain one by name, or run tagbind plan.")


def _on_the_way_out(focus: Focus, forecast: Forecast) -> Iterator[Step]:
    resource, group = focus.resource, forecast.group.name
    overdue = is_overdue(forecast.plan.ledger, focus.preview.aws.now)
    for finding in forecast.findings:
        its = resource.is_group or finding.resource == resource.whole
        if finding.code == Code.REMOVAL_HELD and its:
            yield Step.of("Held", finding, Mark.FAILED if overdue else None)
    if leaving := [entry for entry in forecast.plan.deregister if resource.owns(entry)]:
        text = f"Due to leave {group}: {listed((entry.target for entry in leaving), 3)}"
        yield Step(Mark.WAITING, "Leaving", f"{text} ({leaving[0].reason}).")
    health = forecast.inputs.observed.of
    entries = filter(resource.owns, forecast.inputs.ledger.entries)
    if draining := [e.target for e in entries if health(e.target).state == "draining"]:
        yield Step(Mark.WAITING, "Leaving", f"Draining from {group}: {listed(draining, 3)}.")


def _foreign(forecast: Forecast) -> Iterator[Step]:
    owned = {entry.target for entry in forecast.inputs.ledger.entries}
    health = forecast.inputs.observed.health
    if theirs := [t for t in health.keys() - owned if health[t].registered]:
        yield Step(Mark.NOTE, "Foreign", f"Not tagbind's, so left alone: {listed(theirs, 3)}.")


def _reported(focus: Focus) -> Iterator[Step]:
    preview, resource, workload = focus.preview, focus.resource, focus.workload
    names = {resource.whole, *(each.group.name for each in focus.forecasts.values())}
    names.update(workload.scaling_groups if workload else ())
    for record in preview.linked.get(resource.key.id, ()):
        names.update((record.workload.name, record.workload.key.account))
    seen = {*each.findings for each in focus.forecasts.values()}
    seen |= {*record.findings for record in preview.records.values()}
    for finding in preview.findings(focus.forecasts.values()):
        if finding.resource in names and not (finding in seen and finding.code in _CHECKED):
            check = "Rollout" if finding.code in rollouts.CODES else "Reported"
            yield Step.of(check, finding, Mark.NOTE if finding.code == Code.NOT_HELD else None)
    if workload:
        yield from (Step.of("Reported", finding) for finding in workload.findings)
    if workload and focus.record:
        misspelt = preview.keys.misspelt(workload.name, workload.tags)
        yield from (Step.of("Warning", finding, Mark.NOTE) for finding in misspelt)
        yield from (Step(Mark.NOTE, "Warning", warning) for warning in workload.warnings)
