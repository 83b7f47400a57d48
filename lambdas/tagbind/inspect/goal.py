"""What `tagbind wait` waits for. Only live tags and DescribeTargetHealth can satisfy it."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

from tagbind.core.findings import Code, Finding, listed
from tagbind.core.model import Life, Target
from tagbind.core.model.records import Record
from tagbind.core.plan.desired import DesiredTarget, wanted
from tagbind.inspect.checklist import tags
from tagbind.inspect.checklist.steps import Mark
from tagbind.inspect.checklist.targets import unused
from tagbind.inspect.focus import Focus
from tagbind.inspect.preview import Forecast
from tagbind.inspect.rollouts import outgoing
from tagbind.sources.functions.permissions import Permissions


@dataclass(frozen=True, slots=True)
class Quantity:
    """A number of members, or a percentage of those that there should be."""

    number: int
    percent: bool = False

    def of(self, expected: int) -> int:
        return math.ceil(max(expected, 1) * self.number / 100) if self.percent else self.number


@dataclass(frozen=True, slots=True)
class Goal:
    registered: Quantity | None = None
    healthy: Quantity | None = None
    drained: bool = False
    groups: int | None = None

    def unmet(self, focus: Focus, *, guess: bool = False) -> list[Finding]:
        """What is still missing. Empty once the goal is reached."""
        if self.drained:
            return [*_undrained(focus, each) for each in focus.forecasts.values()]
        if failed := [
            step.finding
            for step in tags.checklist(focus, guess=guess)
            if step.finding and step.check in tags.TAG_CHECKS and step.mark is not Mark.NOTE
        ]:
            return failed
        matched = [each for arn, each in focus.forecasts.items() if any(focus.links(arn))]
        name, least = focus.resource.name, self.groups or 1
        if len(matched) < least:
            message = f"{name} matches {len(matched)} of the {least} groups that it should."
            return [Finding(Code.NO_MATCH, name, message, _explain(focus))]
        workloads = (focus.preview.records[key].workload for key in focus.linked)
        old = {*outgoing(focus.preview, each) for each in workloads}
        unmet = [*self._short(focus, forecast, old) for forecast in matched]
        unmet += [*_unsound(focus, forecast) for forecast in matched]
        if not (self.registered or self.healthy):
            unmet += [*_left_over(focus, each) for each in focus.forecasts.values()]
        return list(dict.fromkeys(unmet))

    def _short(self, focus: Focus, forecast: Forecast, old: set[str]) -> Iterator[Finding]:
        """Members are counted, not targets, and apart for each port that is asked for."""
        observed, name, group = forecast.inputs.observed, focus.resource.name, forecast.group.name
        asked = self.healthy or self.registered
        by_route: dict[str, list[DesiredTarget]] = defaultdict(list)
        expected: dict[str, dict[object, int]] = defaultdict(dict)
        for record, link in focus.links(forecast.group.arn):
            wants, findings = wanted(record, link, observed)
            route = "" if focus.resource.is_group else link.route
            by_route[route] += [w for w in wants if w.member.life == Life.SERVING]
            expected[route][record.workload.key] = (
                1 if focus.resource.member else _expected(record, old)
            )
            if not asked:
                yield from (finding for finding in findings if finding.code != Code.DRAINING)
        for route, wants in by_route.items():
            members = {want.member.id for want in wants} - old
            behind = {
                want.member.id
                for want in wants
                if not (health := observed.of(want.target)).registered
                or (self.healthy and not health.serving)
            }
            needed = asked.of(sum(expected[route].values())) if asked else max(len(members), 1)
            if (ready := len(members - behind)) >= needed:
                continue
            if self.healthy and not observed.in_use:
                yield Finding(Code.NOT_READY, name, *unused(group))
                continue
            message = (
                f"{ready} of {needed} are {'healthy' if self.healthy else 'registered'} in {group}."
            )
            if any(want.member.id in old for want in wants):
                message += " Those that a rollout is replacing do not count."
            yield Finding(Code.NOT_READY, name, message, _explain(focus))


def _expected(record: Record, old: set[str]) -> int:
    """How many of its members should be in service: those not yet launched are among them."""
    workload = record.workload
    serving = {m.id for m in workload.members if m.life == Life.SERVING} - old
    drained = len(serving.intersection(record.drained_members))
    return 0 if record.drained else max(workload.desired, len(serving)) - drained


def _unsound(focus: Focus, forecast: Forecast) -> Iterator[Finding]:
    """What ELB's health does not show: an invalid tag, or a function that it may not invoke."""
    app, group, ledger = focus.preview.aws.app, forecast.group, forecast.inputs.ledger
    for record, _ in focus.links(group.arn):
        yield from (finding for finding in record.findings if finding.code == Code.TAG_INVALID)
    for entry in filter(focus.resource.owns, ledger.entries if ledger.grants else ()):
        function = entry.target.id
        if entry.wanted and not Permissions(app.clients, app.keys, group.arn).is_granted(function):
            message = f"{group.name} may not invoke {function} yet."
            yield Finding(Code.NOT_READY, entry.name, message, "Wait, or run tagbind sync.")


def _left_over(focus: Focus, forecast: Forecast) -> Iterator[Finding]:
    """Its targets that today's tags no longer ask for."""
    observed = forecast.inputs.observed
    owned = {e.target for e in forecast.inputs.ledger.entries if focus.resource.owns(e)}
    going = {entry.target for entry in forecast.plan.ledger.entries if not entry.wanted}
    going.update(entry.target for entry in forecast.plan.deregister)
    going |= {*hold.targets for hold in forecast.holds}
    if targets := [target for target in owned & going if observed.of(target).registered]:
        message = f"Still in {forecast.group.name}: {listed(targets, 3)}."
        yield Finding(Code.REMOVAL_HELD, focus.resource.name, message, _explain(focus))


def _undrained(focus: Focus, forecast: Forecast) -> Iterator[Finding]:
    observed, name, group = forecast.inputs.observed, focus.resource.name, forecast.group.name
    entries = [entry for entry in forecast.inputs.ledger.entries if focus.resource.owns(entry)]
    its: set[Target] = {entry.target for entry in entries}
    for record, link in focus.links(forecast.group.arn):
        if any(want.member.life == Life.SERVING for want in wanted(record, link, observed)[0]):
            keys = focus.preview.keys
            message = f"The tags of {record.workload.name} still ask for a place in {group}."
            yield Finding(Code.NOT_READY, name, message, f"Set {keys.drain} to true.")
            return
        # A foreign target takes traffic too, though tagbind will never remove it.
        undrained = replace(record, drained=False, drained_members=())
        its.update(want.target for want in wanted(undrained, link, observed)[0])
    # A claim that ELB does not show yet may be landing at this moment.
    claimed = {entry.target for entry in entries if entry.wanted}
    if targets := (its & observed.health.keys()) | claimed:
        message = f"Not yet drained from {group}: {listed(targets, 3)}."
        yield Finding(Code.DRAINING, name, message, _explain(focus))


def _explain(focus: Focus) -> str:
    return f"Wait longer, or see why: tagbind explain {focus.resource.unambiguous}."
