"""What has just been read from AWS, in the controllers' own way. Nothing is read twice."""

from collections.abc import Collection, Iterable
from dataclasses import replace

from tagbind.aws.shapes import chunks
from tagbind.controllers.workloads.reader import read, subjects_of
from tagbind.core.binding.matching import Catalog
from tagbind.core.findings import Code, Finding
from tagbind.core.model import Group, Workload
from tagbind.elb.groups import ARNS_PER_CALL
from tagbind.inspect.failures import TRY_AGAIN, InspectError
from tagbind.inspect.installation import Installation
from tagbind.inspect.stored import Stored
from tagbind.key import Key


class Reads:
    def __init__(self, aws: Installation) -> None:
        self.aws, self.stored = aws, Stored(aws)
        # None: it does not exist.
        self.groups: dict[str, Group | None] = {}
        self.workloads: dict[Key, Workload | None] = {}

    def catalog(self) -> Catalog:
        """The stored groups, brought up to date by those that have been read."""
        stored = self.stored.catalog
        if all(stored.groups.get(arn) == group for arn, group in self.groups.items()):
            return stored
        return Catalog(filter(None, (stored.groups | self.groups).values()))

    def read_groups(self, arns: Collection[str] | None = None) -> None:
        """Those groups, or all of the Region's, opted in or not."""
        known = self.stored.catalog.groups
        unread = None if arns is None else [arn for arn in arns if arn not in self.groups]
        self.groups |= dict.fromkeys(known if unread is None else unread)
        self.groups |= described(self.aws, unread, known)

    def workload(self, key: Key) -> Workload | None:
        self.read_workloads([key])
        return self.workloads[key]

    def read_workloads(self, keys: Iterable[Key]) -> None:
        for failure in self._read([key for key in keys if key not in self.workloads]):
            raise InspectError(f"{failure.message} {failure.fix}", failure)

    def try_workloads(self, keys: Iterable[Key]) -> list[Finding]:
        """Reads all that can be read, and returns the failures."""
        batches = [batch for _, batch in self.aws.app.sources.batches(sorted(keys))]
        return [*self._read(batch) for batch in self.aws.track(batches, "Reading workloads")]

    def _read(self, keys: Collection[Key]) -> list[Finding]:
        app, records = self.aws.app, self.stored.records(keys)
        reading = read(app, subjects_of(keys, records), self.aws.now)
        for key, workload in reading.found.items():
            if workload and app.sources.of(key).resolves and not app.settings.resolve_names:
                workload = self._unresolved(
                    workload, records[key].workload if key in records else None
                )
            self.workloads[key] = workload
        # The deployment's advice is about its own role and its own retries.
        return [replace(failure, fix=TRY_AGAIN) for failure in reading.failed.values()]

    def _unresolved(self, workload: Workload, last: Workload | None) -> Workload:
        """What DNS said is known only from the deployment, which may not have asked yet."""
        if last:
            return replace(workload, findings=last.findings)
        if workload.copy_of or not (workload.host or self.aws.app.keys.select in workload.tags):
            return workload
        message = f"The deployment has not resolved {workload.name} yet."
        finding = Finding(Code.NOT_READY, workload.name, message, "Wait, or run tagbind sync.")
        return replace(workload, members=(), findings=(finding,))


def described(
    aws: Installation, arns: Collection[str] | None, known: dict[str, Group]
) -> dict[str, Group]:
    groups: dict[str, Group] = {}
    batches = list(chunks(aws.app.groups.describe(arns), ARNS_PER_CALL))
    for batch in aws.track(batches, "Reading target groups"):
        groups |= aws.app.groups.with_tags(batch, known)
    return groups
