"""What the table holds at one moment, for the sweep and for the command."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from tagbind.app import App
from tagbind.controllers import names
from tagbind.controllers.context import findings_of
from tagbind.controllers.followers import FOLLOWERS
from tagbind.controllers.rollouts.instance_refresh import RefreshState
from tagbind.core.findings import Code, Finding
from tagbind.core.model import Group, group_name
from tagbind.core.model.ledger import Ledger
from tagbind.core.model.records import Record
from tagbind.core.plan import report
from tagbind.core.tags.keys import TagKeys
from tagbind.key import Key
from tagbind.sources.registry import KINDS
from tagbind.store.documents import Collection
from tagbind.store.store import GROUPS, LEDGERS, RECORDS, Control, state_of
from tagbind.workqueue.jobs import Job
from tagbind.workqueue.queue import JobKey


@dataclass(frozen=True)
class Snapshot:
    keys: TagKeys
    control: Control = field(default_factory=Control)
    groups: Mapping[str, Group] = field(default_factory=dict)
    records: Mapping[Key, Record] = field(default_factory=dict)
    jobs: Mapping[JobKey, Job] = field(default_factory=dict)
    ledgers: Mapping[str, Ledger] = field(default_factory=dict)
    followed: Mapping[str, Mapping[Key, Any]] = field(default_factory=dict)  # By controller.
    skipped: tuple[str, ...] = ()  # Items that this version cannot make sense of.

    @classmethod
    def take(cls, app: App, *, consistent: bool = True) -> Snapshot:
        control, heads = app.store.everything(consistent=consistent)
        # Jobs last: whatever the documents show has by then marked its job, or been acted on.
        jobs = app.jobs.all()
        collections: list[Collection[Any, Any]] = [GROUPS, RECORDS, LEDGERS]
        collections += [state_of(follower.name, follower.state) for follower in FOLLOWERS]
        collections.append(state_of(names.REFRESH, RefreshState))
        opened = {c.name: app.store.documents.open(c, heads, lenient=True) for c in collections}
        skipped = [head["sk"] for head in heads if head["sk"].partition("/")[0] not in opened]
        skipped += [*each.unreadable for each in opened.values()]
        skipped += [str(key) for key in opened[RECORDS.name] if key.kind not in KINDS]
        skipped += [str(key) for key in jobs if key.controller not in names.CONTROLLERS]
        return cls(
            app.keys,
            control,
            groups=opened[GROUPS.name],
            records={key: each for key, each in opened[RECORDS.name].items() if key.kind in KINDS},
            jobs={key: job for key, job in jobs.items() if key.controller in names.CONTROLLERS},
            ledgers=opened[LEDGERS.name],
            followed={follower.name: opened[follower.name] for follower in FOLLOWERS},
            skipped=tuple(skipped),
        )

    def states[T](self, controller: str, shape: type[T]) -> Mapping[Key, T]:
        """What a controller keeps for each of its subjects."""
        return self.followed.get(controller, {})

    def is_busy(self, controller: str, subject: Key) -> bool:
        job = self.jobs.get(JobKey(controller, subject))
        return bool(job and job.is_busy())

    @cached_property
    def linked(self) -> dict[str, list[Record]]:
        """The records that have a link to each group."""
        linked = defaultdict(list)
        for record in self.records.values():
            for arn in record.groups:
                linked[arn].append(record)
        return dict(linked)

    def findings(self) -> Iterator[Finding]:
        """All that are open, except the sweep's own."""
        for name in self.skipped:
            message = f"The table's item {name} is of a kind that this version does not know."
            fix = "It is skipped. Deploy the version that wrote it, or delete it."
            yield Finding(Code.UNSUPPORTED, name, message, fix)
        for job in self.jobs.values():
            yield from findings_of(job)
        for group in self.groups.values():
            yield from group.policy.findings
        for record in self.records.values():
            yield from record.findings
            parents = (self.records[key] for key in record.workload.parents if key in self.records)
            if finding := report.misplaced(
                record.workload, (parent.workload for parent in parents), self.keys
            ):
                yield finding
        for arn, ledger in self.ledgers.items():
            yield from report.of_ledger(group_name(arn), ledger)
