"""Tasks outside a service, each a workload of its own."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from tagbind.aws.shapes import tag_map
from tagbind.core.model import Workload
from tagbind.key import Key
from tagbind.sources.ecs import hosts, tasks
from tagbind.sources.ecs.base import OPTIONS, EcsSource
from tagbind.sources.ecs.containers import task_id
from tagbind.sources.ecs.services import Services
from tagbind.sources.source import Subject, dated

if TYPE_CHECKING:
    from types_boto3_ecs.type_defs import TaskTypeDef


class Tasks(EcsSource):
    kind = tasks.KIND
    resource = ("ecs", "task")
    title = "task"
    batch = audit_batch = 100
    shares_job = True
    id_pattern = r"[\w-]+/[0-9a-f]{32}"
    can_be_member = True

    @classmethod
    def name_of(cls, key: Key) -> str:
        return key.id.rpartition("/")[2]

    def fetch(self, subjects: Sequence[Subject], now: float) -> Iterator[Workload]:
        by_cluster: dict[str, dict[str, Subject]] = defaultdict(dict)
        for subject in subjects:
            cluster, _, id = subject.key.id.partition("/")
            by_cluster[cluster][id] = subject
        for cluster, some in by_cluster.items():
            for id, task in tasks.describe(self.clients, cluster, sorted(some)).items():
                yield self._workload(some[id], cluster, task, now)

    def _workload(self, subject: Subject, cluster: str, task: TaskTypeDef, now: float) -> Workload:
        id, tags = task_id(task), tag_map(task.get("tags"))
        gone = tasks.stage(task) == tasks.STOPPED
        if service := tasks.service_of(task):
            parent = Key(self.account, Services.kind, f"{cluster}/{service}")
            copy_of = f"the service {parent.id}"
            return Workload(subject.key, id, tags, parents=(parent,), copy_of=copy_of, gone=gone)
        if gone or (self.keys.select not in tags and not subject.last and subject.notes):
            return Workload(subject.key, id, tags, gone=gone)  # A stranger's event: read no more.
        sighting = tasks.Sighting(cluster, {id: task}, (), now)
        members, notes = sighting.members(self.containers, subject.members, subject.notes)
        definition = self.containers.definition(task["taskDefinitionArn"])
        return Workload(
            subject.key,
            id,
            tags,
            types=definition.types(task.get("launchType")),
            options=OPTIONS,
            members=tuple(dated(member, subject.members.get(id), now) for member in members),
            desired=0,  # Nothing replaces it, so it is never kept waiting for a replacement.
            notes=notes,
            findings=(*self.misplaced(id, tags, definition), *hosts.findings(id, members)),
        )
