"""A person's word that a group's held removals, and any rollout in it, may go ahead.

It shows the deployment's own view of the tags, because that is the view that the pass acts on.
"""

from tagbind.controllers.outbox import Outbox
from tagbind.core.findings import Finding
from tagbind.core.model import group_name
from tagbind.core.model.ledger import Hold
from tagbind.core.model.requests import ReconcileRequest
from tagbind.inspect import rollouts
from tagbind.inspect.installation import Installation
from tagbind.inspect.naming.lookup import find_group
from tagbind.inspect.preview import Preview
from tagbind.inspect.reads import Reads


class Approval:
    """What approving one group would let go ahead. Nothing is written until `send`."""

    def __init__(self, aws: Installation, text: str) -> None:
        aws.require()
        reads = Reads(aws)
        self._aws, self._arn = aws, find_group(reads, text)
        self.group = group_name(self._arn)
        self.holds: list[Hold] = []
        self.healthy_afterwards = 0
        self.idle: Finding | None = None  # Why the pass will write nothing, if that is so.
        preview = Preview(Reads(aws), reads.stored.around([self._arn]))
        names = {record.workload.name for record in preview.linked.get(self._arn, ())}
        findings = rollouts.of(preview.snapshot.findings(), names)
        self.rollouts = list(filter(rollouts.is_approvable, findings))
        if self._arn in preview.catalog.groups:
            forecast = preview.forecast(self._arn)
            self.holds, self.idle = forecast.holds, forecast.inputs.idle
            going = {*hold.targets for hold in self.holds}
            health = forecast.inputs.observed.health
            self.healthy_afterwards = sum(health[each].serving for each in health.keys() - going)
        self._shown_at = aws.now

    def send(self) -> None:
        # It covers whatever began by this time, so not what began while the question stood.
        newest = max([self._shown_at if self.rollouts else 0, *(hold.since for hold in self.holds)])
        outbox = Outbox(self._aws.app)
        outbox.reconcile(self._arn, ReconcileRequest(approve=newest, at=self._aws.now))
        outbox.send(self._aws.now)
