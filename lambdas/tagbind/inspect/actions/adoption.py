"""A person's word that tagbind may own the foreign targets that its bindings want."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace

from tagbind.controllers.outbox import Outbox
from tagbind.core.findings import Code
from tagbind.core.model import Target, group_key, group_name
from tagbind.core.model.ledger import Entry, Stage
from tagbind.core.model.requests import ReconcileRequest
from tagbind.core.plan.planner import decide
from tagbind.inspect.failures import InspectError
from tagbind.inspect.focus import BUDGET, focus, search
from tagbind.inspect.installation import Installation
from tagbind.inspect.naming.lookup import find_groups
from tagbind.inspect.naming.resource import Resource
from tagbind.inspect.preview import Forecast, Preview
from tagbind.inspect.reads import Reads
from tagbind.resync.snapshot import Snapshot

_POLL = 3
# A tag that has no event is found by a sweep.
_SWEEPS_TO_WAIT = 2


class Adoption:
    """What there is to adopt. Nothing is written until `send`."""

    def __init__(self, aws: Installation, texts: Sequence[str] | None) -> None:
        """In the groups that the texts name or, with None, in every group."""
        aws.require()
        self._aws, reads = aws, Reads(aws)
        if texts is None:
            # Each group's last pass says whether it has any, so the others cost no call to ELB.
            arns = [
                arn
                for arn, ledger in sorted(reads.stored.whole.ledgers.items())
                if any(finding.code == Code.FOREIGN for finding in ledger.findings)
            ]
            self.entries = _stored(aws, reads.stored.whole, arns)
        else:
            arns = sorted({*find_groups(reads, text) for text in texts})
            self.entries = _once_seen(aws, {arn: _live(reads, arn) for arn in arns})
        self.groups = [group_name(arn) for arn in arns]

    def send(self) -> None:
        outbox, now = Outbox(self._aws.app), self._aws.now
        for rank, (arn, entries) in enumerate(self.entries.items()):
            request = ReconcileRequest(adopt=tuple(entry.target for entry in entries), at=now)
            outbox.reconcile(arn, request, rank=rank)
        outbox.send(now)


def _once_seen(aws: Installation, due: Mapping[str, set[Target]]) -> dict[str, list[Entry]]:
    """A pass adopts only what it knows to be wanted, so a tag that is new has to be waited for."""
    deadline = time.monotonic() + _SWEEPS_TO_WAIT * aws.require().settings.sweep_seconds
    while True:
        entries = _stored(aws, Reads(aws).stored.around(due), list(due))
        behind = (arn for arn in due if due[arn] - {e.target for e in entries.get(arn, ())})
        if (arn := next(behind, None)) is None:
            return entries
        if time.monotonic() >= deadline:
            raise InspectError(
                f"The deployment has not seen the tags that bind {group_name(arn)}. "
                "Check it with tagbind status, and run this again."
            )
        aws.progress(f"Waiting for the deployment to see the tags that bind {group_name(arn)}")
        time.sleep(_POLL)


def _live(reads: Reads, arn: str) -> set[Target]:
    """By the tags as they are now."""
    group, budget = Resource.of(reads.aws, group_key(arn)), reads.aws.calls + BUDGET
    forecast = focus(reads, group, search(reads, group, budget), budget).forecasts[arn]
    return {entry.target for entry in _adoptable(forecast)}


def _stored(aws: Installation, snapshot: Snapshot, arns: Sequence[str]) -> dict[str, list[Entry]]:
    """By the deployment's own view of the tags, which is the one that the pass acts on."""
    preview = Preview(Reads(aws), snapshot)
    return {
        arn: entries
        for arn in aws.track(arns, "Reading targets")
        if arn in preview.catalog.groups and (entries := _adoptable(preview.forecast(arn)))
    }


def _adoptable(forecast: Forecast) -> list[Entry]:
    inputs, owned = forecast.inputs, {entry.target for entry in forecast.plan.ledger.entries}
    greedy = decide(replace(inputs, adopt=frozenset(inputs.observed.health))).ledger
    return [e for e in greedy.entries if e.target not in owned and e.stage == Stage.REGISTERED]
