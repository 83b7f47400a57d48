"""Every group's next pass, from live reads, with nothing written."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from tagbind.aws.errors import FAILURES, read_failed
from tagbind.core.binding.links import named_hosts
from tagbind.core.binding.matching import match
from tagbind.core.findings import Finding
from tagbind.core.model import Life, Target, group_name
from tagbind.core.model.ledger import Stage
from tagbind.core.model.records import Link, Record
from tagbind.core.plan.desired import wanted
from tagbind.core.problems import is_problem, ranked
from tagbind.inspect import misplaced
from tagbind.inspect.installation import Installation
from tagbind.inspect.near_misses import sharpened
from tagbind.inspect.preview import Forecast, Preview
from tagbind.inspect.reads import Reads
from tagbind.inspect.stored import is_overdue
from tagbind.resync import discovery

type _Native = list[tuple[Record, Link]]


class PendingChange(NamedTuple):
    action: str  # register, deregister or hold
    group: str
    target: str
    workload: str
    reason: str


class Comparison(NamedTuple):
    """In a group that AWS fills: the targets that tagbind would register, against AWS's."""

    group: str
    workloads: list[str]
    both: list[str]
    only_tagbind: list[str]
    only_aws: list[str]


@dataclass(frozen=True, slots=True)
class Pending:
    changes: list[PendingChange]
    comparisons: list[Comparison]
    findings: list[Finding]
    groups: int  # How many are bound.
    complete: bool  # False: some reads failed.
    needs_a_person: bool


def plan(aws: Installation) -> Pending:
    reads = Reads(aws)
    snapshot = reads.stored.whole
    reads.read_groups()
    aws.progress("Listing workloads")
    found = discovery.find(aws.app, snapshot)
    hosts = named_hosts(filter(None, reads.groups.values()))
    keys = filter(aws.app.sources.knows, {*found.workloads, *snapshot.records, *hosts})
    failures = reads.try_workloads(keys)
    preview = Preview(reads, snapshot)
    slips = list(_slips(preview))
    with found.listing("the list of task definitions"):
        slips += misplaced.on_task_definitions(preview)

    forecasts, native = [], _natively_attached(preview)
    bound = (preview.linked.keys() | snapshot.ledgers.keys()) & preview.catalog.groups.keys()
    for arn in aws.track(sorted(bound | native.keys()), "Reading targets"):
        try:
            forecasts.append(preview.forecast(arn))
        except FAILURES as error:
            failures.append(read_failed(group_name(arn), error))
    failures += found.failures
    records = list(preview.records.values())
    foreseen = sharpened(preview.findings(forecasts), records, preview.catalog, preview.keys)
    findings = ranked([*failures, *slips, *foreseen])
    overdue = any(is_overdue(each.plan.ledger, aws.now) for each in forecasts)
    return Pending(
        [*_changes(each) for each in forecasts],
        [_compared(each, native[each.group.arn]) for each in forecasts if each.group.arn in native],
        findings,
        groups=len(bound),
        complete=not failures,
        needs_a_person=overdue or any(is_problem(finding) for finding in findings),
    )


def _slips(preview: Preview) -> Iterator[Finding]:
    """Mistakes that the deployment does not look for."""
    for group in preview.catalog.groups.values():
        yield from misplaced.on_a_group(group, preview.keys)
    for workload in (record.workload for record in preview.records.values()):
        yield from preview.keys.misspelt(workload.name, filter(preview.keys.is_ours, workload.tags))


def _changes(forecast: Forecast) -> Iterator[PendingChange]:
    """The writes of the next pass, and those that wait for a retry or a hold."""
    plan, group = forecast.plan, forecast.group.name
    entries = {e.target: e for e in (*plan.ledger.entries, *plan.deregister, *plan.register)}
    for stage, action in ((Stage.RELEASING, "deregister"), (Stage.CLAIMED, "register")):
        for entry in entries.values():
            if entry.stage == stage:
                yield PendingChange(action, group, str(entry.target), entry.name, entry.reason)
    for hold in forecast.holds:
        for target in hold.targets:
            yield PendingChange("hold", group, str(target), hold.workload, hold.why)


def _natively_attached(preview: Preview) -> dict[str, _Native]:
    """For each group, the links that it would have if AWS were not filling it."""
    links = defaultdict(list)
    for record in preview.records.values():
        detached = replace(record.workload, native=())
        for rule in record.rules if record.workload.native else ():
            for group in match(detached, rule.binding, preview.catalog, preview.keys).groups:
                if group.arn in record.workload.native:
                    links[group.arn].append((record, Link(group.arn, rule.binding, rule.since)))
    return dict(links)


def _compared(forecast: Forecast, links: _Native) -> Comparison:
    observed = forecast.inputs.observed
    wants = (*wanted(record, link, observed)[0] for record, link in links)
    ours = {want.target for want in wants if want.member.life == Life.SERVING}
    owned = {entry.target for entry in forecast.inputs.ledger.entries}
    theirs = {target for target, health in observed.health.items() if health.registered} - owned

    def texts(targets: set[Target]) -> list[str]:
        return sorted(map(str, targets))

    names = sorted({record.workload.name for record, _ in links})
    return Comparison(
        forecast.group.name, names, texts(ours & theirs), texts(ours - theirs), texts(theirs - ours)
    )
