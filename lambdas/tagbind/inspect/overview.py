"""What the table says, beside what ELB shows now for as many groups as one screen can hold."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from tagbind.aws.errors import FAILURES, is_gone, read_failed
from tagbind.core.findings import Code, Finding
from tagbind.core.model import ABSENT, Group, Health, Target, group_name
from tagbind.core.model.ledger import Ledger
from tagbind.core.plan import report
from tagbind.core.problems import is_problem, ranked
from tagbind.elb.groups import ARNS_PER_CALL
from tagbind.inspect import near_misses
from tagbind.inspect.failures import InspectError
from tagbind.inspect.installation import Installation
from tagbind.inspect.naming.lookup import find_groups
from tagbind.inspect.reads import Reads
from tagbind.inspect.stored import is_overdue
from tagbind.resync.snapshot import Snapshot
from tagbind.store.store import Control

# This many are read with no wait for ELB's rate. Among more, only a few that are in trouble are.
FEW_GROUPS, _TROUBLED = 20, 3
_MISSED_SWEEPS = 5


class TargetStatus(NamedTuple):
    target: str
    owned: bool
    workload: str | None
    health: str | None  # None: ELB was not asked.
    reason: str | None


@dataclass(frozen=True, slots=True)
class GroupStatus:
    group: Group
    observed: bool
    read: bool  # Whether ELB was asked. If not, only the targets that tagbind owns are known.
    targets: list[TargetStatus]


@dataclass(frozen=True, slots=True)
class Status:
    control: Control
    observing: bool
    audit_setting: int  # The period that was asked for.
    dead_letters: int
    groups: list[GroupStatus]
    urgent: list[Finding]  # These need a person. The gravest come first.
    notes: list[Finding]
    complete: bool  # False: some reads failed.
    brief: bool  # There are too many groups to read them all.

    @property
    def stretched(self) -> bool:
        """Whether ELB's rate makes the audit take longer than was asked for."""
        return self.control.sweep.audit_seconds > self.audit_setting


def status(aws: Installation, text: str | None = None, *, everything: bool = False) -> Status:
    """Of the groups that the text names, or of the whole installation."""
    deployment, reads = aws.require(), Reads(aws)
    snapshot = reads.stored.whole if text is None else _of_some(reads, text)
    dead_letters = _length(aws, deployment.settings.dead_letters)
    brief = len(snapshot.groups) > FEW_GROUPS and not everything
    held = {
        finding
        for arn, ledger in snapshot.ledgers.items()
        if is_overdue(ledger, aws.now)
        for finding in ledger.findings
        if finding.code == Code.REMOVAL_HELD
    }
    detailed = set(_troubled(snapshot, held) if brief else snapshot.groups)
    health, failures = _health(aws, sorted(detailed))

    findings = [*failures, *_of_the_deployment(aws, snapshot.control, dead_letters)]
    findings += snapshot.control.sweep.findings
    findings += _sharpened(reads, snapshot, _TROUBLED if brief else near_misses.MOST_GUESSES)
    # The pause is said once, and not again for each group.
    findings = [f for f in ranked(findings) if f.code != Code.PAUSED or f.resource == aws.stack]
    urgent = [finding for finding in findings if is_problem(finding) or finding in held]
    observing = deployment.settings.observe
    return Status(
        snapshot.control,
        observing,
        deployment.settings.audit_seconds,
        dead_letters,
        [
            GroupStatus(
                group,
                observed=observing or group.policy.observe,
                read=group.arn in health,
                targets=_targets(snapshot.ledgers.get(group.arn, Ledger()), health.get(group.arn)),
            )
            for group in sorted(snapshot.groups.values(), key=lambda group: group.name)
            if group.arn in health or group.arn not in detailed
        ],
        urgent,
        [finding for finding in findings if not is_problem(finding) and finding not in held],
        complete=not failures,
        brief=brief,
    )


def _of_some(reads: Reads, text: str) -> Snapshot:
    arns = find_groups(reads, text)
    if not (snapshot := reads.stored.around(arns)).groups:
        name = group_name(arns[0])
        raise InspectError(
            f"tagbind does not manage {name}. See why: tagbind explain group:{name}."
        )
    return snapshot


def _troubled(snapshot: Snapshot, held: set[Finding]) -> list[str]:
    codes = {
        arn: {f.code for f in report.of_ledger("", ledger) if is_problem(f) or f in held}
        for arn, ledger in snapshot.ledgers.items()
        if arn in snapshot.groups
    }
    troubled = (arn for arn in sorted(codes) if codes[arn])
    return sorted(troubled, key=lambda arn: Code.NO_HEALTHY_TARGET not in codes[arn])[:_TROUBLED]


def _health(
    aws: Installation, arns: list[str]
) -> tuple[dict[str, Mapping[Target, Health]], list[Finding]]:
    health: dict[str, Mapping[Target, Health]] = {}
    failures = []
    for arn in aws.track(arns, "Reading targets"):
        try:
            health[arn] = aws.app.groups.health(arn)
        except FAILURES as error:
            failures += [] if is_gone(error) else [read_failed(group_name(arn), error)]
    return health, failures


def _targets(ledger: Ledger, health: Mapping[Target, Health] | None) -> list[TargetStatus]:
    owners = {entry.target: entry.name for entry in ledger.entries}
    wanted = [entry.target for entry in ledger.entries if entry.wanted]
    if health is None:
        return sorted(
            TargetStatus(str(target), True, owners[target], None, None) for target in wanted
        )
    return sorted(
        TargetStatus(
            str(target),
            target in owners,
            owners.get(target),
            "missing" if each.reason == ABSENT.reason else each.state,
            each.reason,
        )
        for target, each in {**dict.fromkeys(wanted, ABSENT), **health}.items()
    )


def _sharpened(reads: Reads, snapshot: Snapshot, most: int) -> Iterator[Finding]:
    """The table has only groups that have opted in, so its NoMatch may hide a near miss."""
    records = [record for record in snapshot.records.values() if record.findings]
    if not records:
        return snapshot.findings()
    selectors = {binding.selector: own for own, binding in near_misses.unmatched(records)}
    reads.read_groups(
        {
            *islice(near_misses.suggested(reads.aws, selector, own), ARNS_PER_CALL)
            for selector, own in islice(selectors.items(), most)
        }
    )
    return near_misses.sharpened(snapshot.findings(), records, reads.catalog(), snapshot.keys)


def _of_the_deployment(aws: Installation, control: Control, dead: int) -> Iterator[Finding]:
    deployment, stack = aws.require(), aws.stack
    last = max(control.sweep.succeeded, deployment.since)
    if aws.now > last + _MISSED_SWEEPS * deployment.settings.sweep_seconds:
        message = f"No sweep has succeeded since {report.timestamp(last)}, so drift goes unnoticed."
        yield Finding(Code.READ_FAILED, stack, message, f"Read the log of {deployment.sweeper}.")
    if dead:
        queue = deployment.settings.dead_letters.rpartition("/")[2]
        message = f"The queue {queue} holds what could not be handled: {dead:,} in all."
        fix = "Read the messages, then purge it. The sweep covers what they missed."
        yield Finding(Code.READ_FAILED, stack, message, fix)
    if control.paused:
        message = "tagbind is paused, so every group is left as it is."
        yield Finding(Code.PAUSED, stack, message, "Run tagbind resume.")


def _length(aws: Installation, queue: str) -> int:
    reply = aws.app.clients.sqs.get_queue_attributes(
        QueueUrl=queue, AttributeNames=["ApproximateNumberOfMessages"]
    )
    return int(reply["Attributes"]["ApproximateNumberOfMessages"])
