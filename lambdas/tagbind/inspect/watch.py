"""One resource, looked at again and again until it meets a goal."""

from collections.abc import Iterator

from tagbind.core.findings import Code, Finding
from tagbind.core.plan.report import timestamp
from tagbind.inspect import rollouts
from tagbind.inspect.checklist.accounts import unseen
from tagbind.inspect.focus import Focus, Leads, focus, has_moved, search
from tagbind.inspect.goal import Goal
from tagbind.inspect.installation import Installation
from tagbind.inspect.naming.lookup import Unknown, bare_name, find
from tagbind.inspect.naming.resource import Resource
from tagbind.inspect.reads import Reads
from tagbind.inspect.stored import Stored

# Seconds for a member account's event to reach the table, which is all that we can see of it.
_MEMBER_LAG = 10


class Watch:
    def __init__(self, aws: Installation, text: str, goal: Goal) -> None:
        aws.require()
        self._aws, self._text, self._goal = aws, text, goal
        self._leads = Leads()
        self._resource: Resource | None = None
        self._last: Focus | None = None
        # The workloads whose rollouts were sound at some look. Any other failure is an old one.
        self._sound: set[str] = set()
        self.name = bare_name(aws, text)
        self.deleted = False  # Nothing of it is left, in AWS or in the table.
        self.hopeless = False  # A rollout has failed, so waiting longer is of no use.
        try:
            account = self._find().key.account
        except Unknown as unknown:
            # The history tells what has been deleted from what is misspelt.
            self.deleted = goal.drained and bool(aws.app.history.of(self.name, aws.now))
            if not (self.deleted or (unknown.member and not goal.drained)):
                raise
            account = unknown.member or aws.app.settings.account
        # How long to wait before the first look, so that it does not judge the last release.
        self.lag = 0 if account == aws.app.settings.account else _MEMBER_LAG

    def look(self) -> list[Finding]:
        """What is still missing. Only a look that finds nothing missing reads beyond the focus."""
        aws, resource = self._aws, self._resource
        if resource is None and not self.deleted:
            if self.name not in (Resource.of(aws, key).name for key in Stored(aws).keys):
                return [unseen(self.name, aws.app.keys.select)]
            resource = self._find()
        unmet = self._unmet(resource) if resource else []
        return unmet or (list(self._still_sent_to()) if self._goal.drained else [])

    def with_guesses(self, unmet: list[Finding]) -> list[Finding]:
        """What the last look found missing, with any typo that may be the cause."""
        if self._last is None or self.hopeless:
            return unmet
        return self._goal.unmet(self._last, guess=True) or unmet

    def _find(self) -> Resource:
        reads = Reads(self._aws)
        self._resource = resource = find(reads, self._text)
        self.name = resource.name
        if not resource.is_group:
            record = reads.stored.record(resource.key)
            if self._goal.drained or (record and has_moved(record, self._aws.now)):
                self._leads = search(reads, resource)
        return resource

    def _unmet(self, resource: Resource) -> list[Finding]:
        reads = Reads(self._aws)
        if unmet := self._judge(reads, resource):
            return unmet
        # What was tagged a moment ago is not in the table yet, and may not be in the index.
        if resource.is_group:
            self._leads.workloads |= search(reads, resource).workloads
        else:
            reads.read_groups()
        return self._judge(reads, resource)

    def _judge(self, reads: Reads, resource: Resource) -> list[Finding]:
        self._last = view = focus(reads, resource, self._leads)
        # Its targets may go on draining from a group after its record has forgotten the group.
        self._leads.groups.update(view.forecasts)
        # After a rollback the old release is healthy, which must not pass for success.
        failures = [] if self._goal.drained else self._new_failures(view)
        self.hopeless = bool(failures)
        return failures or self._goal.unmet(view)

    def _new_failures(self, view: Focus) -> list[Finding]:
        names = {view.preview.records[key].workload.name for key in view.linked}
        findings = rollouts.of(view.preview.snapshot.findings(), names)
        failed = [finding for finding in findings if finding.code == Code.ROLLOUT_FAILED]
        self._sound |= names - {finding.resource for finding in failed}
        return [finding for finding in failed if finding.resource in self._sound]

    def _still_sent_to(self) -> Iterator[Finding]:
        """A load balancer goes on sending requests for a while, however short the group's delay."""
        aws = self._aws
        groups = {group.name: group for group in Stored(aws).catalog.groups.values()}
        changes = aws.app.history.of(self.name, aws.now)
        left = {name: change.at for name, change in changes if change.action == "deregistered"}
        for name in sorted(left.keys() & groups.keys()):
            quiet = left[name] + groups[name].lingers
            if aws.now < quiet:
                message = f"{name} may be sending it requests until {timestamp(quiet)}."
                yield Finding(Code.DRAINING, self.name, message, "Wait longer.")
