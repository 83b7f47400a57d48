"""The table, read only as far as one question needs. Before a deployment it holds nothing."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cached_property

from tagbind.controllers import links, names
from tagbind.core.binding.matching import Catalog
from tagbind.core.model import group_key
from tagbind.core.model.ledger import Ledger
from tagbind.core.model.records import Record
from tagbind.core.plan.hooks import desired_hooks
from tagbind.inspect.installation import Installation
from tagbind.key import Key
from tagbind.resync import members
from tagbind.resync.snapshot import Snapshot
from tagbind.store.store import RECORDS
from tagbind.workqueue.queue import JobKey

# An ordinary move is over long before this, so an older hold is waiting for a person.
LONG_HOLD = 300


def is_overdue(ledger: Ledger, now: float) -> bool:
    return ledger.held_since is not None and now > ledger.held_since + LONG_HOLD


class Stored:
    """Nothing is read twice, so a later look needs a new one of these."""

    def __init__(self, aws: Installation) -> None:
        self._app = aws.app
        self._whole = None if aws.deployment else Snapshot(aws.app.keys)
        self._records: dict[Key, Record | None] = {}

    @property
    def whole(self) -> Snapshot:
        """Everything. In an account with 1,000 groups this takes a second or two."""
        self._whole = self._whole or Snapshot.take(self._app)
        return self._whole

    @cached_property
    def catalog(self) -> Catalog:
        return Catalog(self._whole.groups.values()) if self._whole else links.catalog(self._app)

    @cached_property
    def keys(self) -> Collection[Key]:
        """Of every workload that has a record."""
        return self._whole.records if self._whole else self._app.store.documents.ids(RECORDS)

    def records(self, keys: Collection[Key]) -> Mapping[Key, Record]:
        if not self._whole and (unread := set(keys) - self._records.keys()):
            self._records |= dict.fromkeys(unread) | self._app.store.records_of(unread)
        known = self._whole.records if self._whole else self._records
        return {key: record for key in keys if (record := known.get(key))}

    def record(self, key: Key) -> Record | None:
        return self.records([key]).get(key)

    def around(self, arns: Collection[str], workloads: Iterable[Key] = ()) -> Snapshot:
        """Those groups and workloads, with the other workloads that are bound to the groups."""
        app, whole = self._app, self._whole
        stored = whole.ledgers if whole else app.store.ledgers(arns)
        ledgers = {arn: stored[arn] for arn in arns if arn in stored}
        keys = {*workloads, *(*ledger.seen for ledger in ledgers.values())}
        records = self.records(keys)
        groups = {arn: group for arn in arns if (group := self.catalog.groups.get(arn))}
        wanted = {JobKey(names.TARGETS, group_key(arn)) for arn in arns}
        wanted.update(self._jobs_about(keys, records))
        jobs = whole.jobs if whole else app.jobs.get(wanted)
        return Snapshot(
            app.keys,
            whole.control if whole else app.store.control(),
            groups=groups,
            records=records,
            jobs={key: jobs[key] for key in sorted(wanted & jobs.keys())},
            ledgers=ledgers,
        )

    def _jobs_about(self, keys: Iterable[Key], records: Mapping[Key, Record]) -> Iterator[JobKey]:
        sources = self._app.sources
        yield from (JobKey(names.MEMBERS, subject) for subject in members.jobs(self._app))
        for key in filter(sources.knows, keys):
            if sources.of(key).shares_job:
                yield JobKey(names.WORKLOADS, key._replace(id=""))
            else:
                subjects = {key, *desired_hooks(records.get(key), self.catalog.groups)}
                yield from (JobKey(name, each) for name in names.CONTROLLERS for each in subjects)
